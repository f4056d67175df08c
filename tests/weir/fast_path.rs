//! A kernel that is compiled for a layout gives the rows and rejects that the general decoder does.

use std::io::Cursor;
use std::num::NonZeroUsize;

use fastrand::Rng;
use weir::{Consumers, Input, Options, OutputFormat, Query, Report, Sink, Speculation};

const LINES: usize = 400;

const NUMBERS: &str = "0 -0 7 -12 1234567 12345678 123456789012 9223372036854775807 \
    9223372036854775808 -9223372036854775808 0.5 -0.25 12.125 0.1 1.10 1e3 2.5E-3 1.7e308 \
    123456789.123456789 0.000000000000000000001";
const WORDS: &[&str] = &["a", "GET", "", "café", "日本語", "12", "010", "two words"];
/// What mutations put into a line.
const SPLINTERS: &[&[u8]] = &[
    b"\"", b"\\", b",", b":", b" ", b"{", b"}", b"[", b"]", b"-", b".", b"0", b"9", b"e", b"\t",
    b"\r", b"\n", b"\0", b"\xff", b"\xc3", b"null", b"\\u00", b"\"\"", b"?", b"Z", b"+",
];

#[test]
fn json() {
    let queries = [
        "SELECT * FROM t",
        "SELECT n, http.path, http.status, tags, _line FROM t WHERE ok OR msg <> 'a'",
        "SELECT WINDOW_END, msg, COUNT(n), MIN(n), MAX(ts) FROM t GROUP BY TUMBLE(10, s), msg",
        "CREATE STREAM t (ts TIMESTAMP, n DECIMAL(38, 3), msg VARCHAR); SELECT * FROM t",
    ];
    check("t.jsonl", "", json_line, &queries);
}

#[test]
fn csv() {
    let queries = [
        "SELECT * FROM t",
        "SELECT n + 1, note FROM t WHERE id % 3 > 0",
        "SELECT WINDOW_END, note, COUNT(*), MAX(n) FROM t GROUP BY TUMBLE(10, s), note",
        "CREATE STREAM t (ts TIMESTAMP, id BIGINT, n DOUBLE, note VARCHAR); SELECT * FROM t",
    ];
    check("t.csv", "ts,id,note,n\n", csv_line, &queries);
}

#[test]
fn access() {
    let queries = [
        "SELECT * FROM t",
        "SELECT path, query, bytes FROM t WHERE status >= 300",
        "SELECT WINDOW_END, method, SUM(bytes) FROM t GROUP BY TUMBLE(10, s), method",
        "SELECT COUNT(*) FROM t",
    ];
    check("t.log", "", access_line, &queries);
}

fn check(name: &str, header: &str, line: fn(&mut Rng, usize) -> String, queries: &[&str]) {
    for seed in crate::seeds(24) {
        let rng = &mut Rng::with_seed(seed);
        let mut text = Vec::from(header);
        for index in 0..LINES {
            let mut line = line(rng, index).into_bytes();
            // The first lines stay whole, so that the format and the columns are those meant.
            while index >= LINES / 4 && rng.u8(..10) < 3 {
                mutate(&mut line, rng);
            }
            text.extend(line.into_iter().chain(*b"\n"));
        }
        let sql = queries[seed as usize % queries.len()];
        let run = |speculation, block_bytes| run(sql, name, &text, speculation, block_bytes);
        let (expected, general) = run(Speculation::Off, 1 << 20);
        let (got, fast) = run(Speculation::Eager, rng.usize(2_000..20_000));
        let place = format!("seed {seed}: {sql}");
        for (got, expected) in got.lines().zip(expected.lines()) {
            assert_eq!(got, expected, "{place}");
        }
        assert_eq!(got.len(), expected.len(), "{place}");
        assert_eq!((general.speculated, general.records), (0, fast.records));
        assert!(general.rejects > 0, "{place}: no mutation did any harm");
        assert!(3 * fast.speculated > fast.records, "{place}: {fast:?}");
    }
}

/// The rejects and then the rows.
fn run(
    sql: &str,
    name: &str,
    text: &[u8],
    speculation: Speculation,
    block_bytes: usize,
) -> (String, Report) {
    let options = Options {
        speculation,
        block_bytes: NonZeroUsize::new(block_bytes),
        ..Options::default()
    };
    let input = Input::from_reader(name, Cursor::new(text.to_vec()));
    let query = Query::builder(sql).input(input).options(options).prepare();
    let (mut rows, mut rejects) = (Vec::new(), String::new());
    let consumers = Consumers::new([Sink::writer(&mut rows, OutputFormat::Json)]);
    let consumers = consumers.on_reject(|reject| rejects += &format!("{reject:?}\n"));
    let report = query.unwrap().run(consumers).unwrap();
    (rejects + str::from_utf8(&rows).unwrap(), report)
}

fn mutate(line: &mut Vec<u8>, rng: &mut Rng) {
    let at = rng.usize(..=line.len());
    let end = line.len().min(at + rng.usize(..3));
    match rng.u8(..8) {
        0 => line.truncate(at),
        1 => line.extend_from_within(at..),
        2 | 3 => drop(line.drain(at..end)),
        _ => drop(line.splice(at..end, pick(rng, SPLINTERS).iter().copied())),
    }
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn number(rng: &mut Rng) -> String {
    match rng.u8(..4) {
        0 => pick(rng, &Vec::from_iter(NUMBERS.split(' '))).into(),
        1 => format!("{}.{}", rng.u32(..5000), rng.u32(..1000)),
        _ => (rng.i64(..) >> rng.u32(1..64)).to_string(),
    }
}

/// A word, an escape of the format's, or a run of any length around those of a vector.
fn text(rng: &mut Rng, escapes: &[&str]) -> String {
    match rng.u8(..6) {
        0 => format!("{}{}", pick(rng, WORDS), pick(rng, escapes)),
        1 => "x".repeat(rng.usize(..140)),
        _ => pick(rng, WORDS).into(),
    }
}

fn clock(index: usize) -> String {
    format!("10:{:02}:{:02}", index / 60, index % 60)
}

fn json_line(rng: &mut Rng, index: usize) -> String {
    let escapes = [r#"\""#, r"\\", r"\n", r"\u00e9", r"\ud83d\ude00", r"\ud83d"];
    let (path, status) = (text(rng, &escapes), rng.u16(200..600));
    let mut members = vec![
        format!(
            r#""ts":"2026-03-01T{}.{:03}Z""#,
            clock(index),
            rng.u16(..1000)
        ),
        format!(r#""msg":"{}""#, text(rng, &escapes)),
        format!(r#""http":{{"path":"{path}","status":{status}}}"#),
        format!(r#""n":{}"#, number(rng)),
        format!(r#""ok":{}"#, pick(rng, &["true", "false", "null"])),
    ];
    if rng.bool() {
        let tags = pick(rng, &["[]", r#"["a","b"]"#, r#"[1,{"n":[2]}]"#]);
        members.push(format!(r#""tags":{tags}"#));
    }
    match rng.u8(..30) {
        0 => rng.shuffle(&mut members),
        1 => members.push(format!(r#""n":{}"#, number(rng))),
        _ => {}
    }
    format!("{{{}}}", members.join(","))
}

fn csv_line(rng: &mut Rng, index: usize) -> String {
    let note = match rng.u8(..4) {
        0 => format!("\"{}\"", text(rng, &["\"\"", ",", "\n"])),
        _ => text(rng, &["'", "\\"]),
    };
    let n = if rng.u8(..8) > 0 {
        number(rng)
    } else {
        String::new()
    };
    format!("2026-03-01 {},{index},{note},{n}", clock(index))
}

fn access_line(rng: &mut Rng, index: usize) -> String {
    let (host, user) = (rng.u8(..), pick(rng, &["-", "-", "bo"]));
    let method = pick(rng, &["GET", "GET", "POST", "DELETE"]);
    let target = pick(rng, &["/", "/a/b.css", "/find?q=1&r=2", "/x?", "/%20"]);
    let (status, bytes) = (
        rng.u16(200..600),
        pick(rng, &["-", "0", "512", "104857600"]),
    );
    let referer = pick(rng, &["-", "https://example.com/"]);
    let agent = text(rng, &[r#"\""#, r"\x22", r"\\", r"\xc3\xa9"]);
    format!(
        "192.0.2.{host} - {user} [01/Mar/2026:{} +0100] \"{method} {target} HTTP/1.1\" \
         {status} {bytes} \"{referer}\" \"{agent}\"",
        clock(index)
    )
}
