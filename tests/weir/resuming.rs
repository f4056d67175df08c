//! `--state`: runs that go on from where another stopped, or was killed.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::time::Duration;

use fastrand::Rng;

use crate::program::{Folder, WEIR, check_all, next_line, start_on_pipe};

/// `q SQL ...` is one more run with the same state. `at` writes records at these times.
const PRELUDE: &str = r#"
q() { weir "$@" --state st --output-format raw 2>&1; echo "=$?"; }
at() { for time; do echo "{\"ts\":\"2026-03-01T${time}Z\"}"; done; }
rows() { for row; do echo "{\"n\":$row}"; done; }
n="SELECT n FROM 'a.log'"
minutes="SELECT minute(WINDOW_START), COUNT(*) FROM 'a.log' GROUP BY TUMBLE(1, m)"
"#;

/// A name, a script, and what it prints, with spaces for tabs and line endings.
const SCRIPTS: &[(&str, &str, &str)] = &[
    (
        "only what is new is read, and half a line waits",
        r#"rows 1 2 > a.log; printf '{"n"' >> a.log; q "$n"; q "$n"; echo ':3}' >> a.log; q "$n""#,
        "1 2 =0 =0 3 =0",
    ),
    (
        "totals carry on, and replace their file",
        r#"for i in 1 2 ''; do rows $i >> a.log; weir "SELECT SUM(n) AS s FROM 'a.log'" --state st -o s.csv; cat s.csv; done"#,
        "s 1 s 3 s 3",
    ),
    (
        "rows are added to their file, under one header",
        r#": > a.log; for i in '' 1 '' 2; do rows $i >> a.log; weir "$n" --state st -o n.csv; done; cat n.csv"#,
        "n 1 2",
    ),
    (
        "open windows wait, and closed ones are corrected",
        r#"at 10:00:10 10:01:10 > a.log; q "$minutes"; at 10:01:20 10:00:20 10:02:30 >> a.log; q "$minutes""#,
        "0 1 =0 0 2 1 2 corrected: 1 row that late records changed =0",
    ),
    (
        "each run's rows are in order of time, and none is too late",
        r#"s="SELECT second(ROWTIME) FROM 'a.log'"; at 10:00:30 10:00:20 > a.log; q "$s"
           at 10:00:50 10:00:10 10:00:40 >> a.log; q "$s" --block-bytes 20"#,
        "20 30 =0 10 40 50 =0",
    ),
    (
        "what was written before a rotation is found after it, and older files are left alone",
        r#"rows 0 > a.log.1; rows 1 > a.log; q "$n"; rows 2 >> a.log
           mv a.log.1 a.log.3; gzip < a.log > a.log.2.gz; rows 3 > a.log.1; rows 4 > a.log; q "$n""#,
        "1 =0 2 3 4 =0",
    ),
    (
        "a rotated file's last line needs no ending",
        r#"printf '{"n":1}' > a.log; q "$n"; mv a.log a.log.1; rows 2 > a.log; q "$n""#,
        "=0 1 2 =0",
    ),
    (
        "files that start alike are told apart",
        r#"s="SELECT n FROM '*.log'"; rows 1 > a.log; rows 1 > b.log; q "$s"
           rows 2 >> a.log; rows 1 3 > c.log; mv b.log b.log.1; rows 1 > b.log; q "$s""#,
        "1 1 =0 2 1 1 3 =0",
    ),
    (
        "a header is no identity",
        r#"s="SELECT n FROM 'a.csv'"; printf 'n,k\n1,a\n' > a.csv; q "$s"; printf 'n,k\n2,a\n3,a\n' > a.csv; q "$s""#,
        "1 =0 2 3 =0",
    ),
    (
        "the zeros that a truncation leaves are not content",
        r#"rows 1 > a.log; q "$n"; head -c 5000 /dev/zero > a.log; rows 2 >> a.log; q "$n""#,
        "1 =0 2 =0",
    ),
    (
        "a later file need not show the columns again",
        r#"s="SELECT COUNT(e) FROM 'a.log'"; echo '{"e":1}' > a.log; q "$s"; rows 1 > a.log; q "$s""#,
        "1 =0 1 =0",
    ),
    (
        "lookups are read again",
        r#"s="SELECT v FROM 'a.log' JOIN 'k.csv' USING (n)"; printf 'n,v\n1,a' > k.csv; rows 1 > a.log; q "$s"
           printf 'n,v\n1,b' > k.csv; rows 1 >> a.log; q "$s""#,
        "a =0 b =0",
    ),
    (
        "rejects keep their lines, and are written once",
        r#"rows 1 2 > a.log; for i in x '' y; do echo $i >> a.log; weir "$n" --state st --rejects r.jsonl > /dev/null 2>&1; done
           weir "SELECT line, raw FROM 'r.jsonl'" --output-format raw"#,
        "3 x 5 y",
    ),
    (
        "a limit counts the rows of all runs",
        r#"for i in 1 '2 3' 4; do rows $i >> a.log; q "$n LIMIT 2"; done"#,
        "1 =0 2 =0 =0",
    ),
    (
        "a log that is joined as a lookup is pointed out",
        r#"printf 'k\n1\n' > k.csv; at 10:00:00 > a.log; q "SELECT k FROM 'k.csv', 'a.log' WHERE ts IS NOT NULL" | cut -c-28"#,
        "warning: `a.log` is a lookup 1 =0",
    ),
    (
        "a pipe is new each time",
        r#"for i in 1 2; do rows $i | q "SELECT SUM(n) FROM s"; done"#,
        "1 =0 3 =0",
    ),
    (
        "spacing and comments make no other query, but words and options do",
        r#"rows 1 > a.log; q "$n"; q " $n; -- again"; q "$n WHERE n > 0" | cut -c-53; q "$n" --timezone CET | cut -c-58"#,
        "1 =0 =0 error: st holds the state of a run with another query =2 \
         error: st holds the state of a run with another --timezone =2",
    ),
    (
        "damage is refused",
        r#"rows 1 > a.log; q "$n"; truncate -s -1 st/checkpoint; q "$n""#,
        "1 =0 error: st: the checkpoint is damaged; to start afresh, remove that folder =1",
    ),
    (
        "an output that has lost rows is refused",
        r#"rows 1 > a.log; q "$n" -o out; : > out; q "$n" -o out | cut -c-26; rows 2 >> a.log; q "$n" -o new; cat new"#,
        "=0 error: out no longer holds =1 =0 2",
    ),
    (
        "a full disk leaves the last checkpoint good",
        r#"trap '' XFSZ; rows 1 > a.log; q "$n" -o out; rows $(seq 2 2000) >> a.log
           (ulimit -f 1; q "$n" -o out | cut -c-26); q "$n" -o out; seq 2000 | cmp - out"#,
        "=0 error: out: File too large =1 =0",
    ),
    (
        "so does one that cannot take the checkpoint",
        r#"trap '' XFSZ; s="SELECT COUNT(DISTINCT n) FROM 'a.log'"; rows 1 > a.log; q "$s"; rows $(seq 2000) >> a.log
           (ulimit -f 1; q "$s" | cut -c-36); q "$s"; ls -A st"#,
        "1 =0 error: st/checkpoint: File too large =1 2000 =0 checkpoint",
    ),
    (
        "an output that the glob would read next time is refused",
        r#"rows 1 > a.log; q "SELECT n FROM '*.log'" -o b.log"#,
        "error: b.log is also an input; write to another file =2",
    ),
];

#[test]
fn runs_go_on_from_each_other() {
    check_all(SCRIPTS, |(name, script, expected)| {
        let outcome = Folder::new().shell("", &format!("{PRELUDE}{script}"), b"");
        let printed = Vec::from_iter(outcome.stdout.split_whitespace()).join(" ");
        (printed != *expected || !outcome.stderr.is_empty()).then(|| format!("{name}: {outcome:?}"))
    });
}

#[test]
fn state_that_is_in_use_is_refused() {
    let (folder, arguments) = (Folder::new(), ["SELECT n FROM s", "--state", "st"]);
    let mut first = start_on_pipe(&folder, &arguments, "{\"n\":1}\n");
    next_line(first.stdout.as_mut().unwrap());
    let second = folder.run(WEIR, &arguments, b"{\"n\":2}\n");
    assert_eq!(second.stderr, "error: st is in use by another run\n");
    assert!(first.wait().unwrap().success());
}

/// One for each kind of operator.
const QUERIES: &[&str] = &[
    "SELECT n, k FROM a WHERE n % 3 = 0",
    "SELECT k, SUM(n), COUNT(DISTINCT n % 7), MEDIAN(n) FROM a GROUP BY k",
    "SELECT n FROM a ORDER BY k, n DESC",
    "SELECT n FROM a LIMIT 100000 OFFSET 500",
    "SELECT WINDOW_START, k, MAX(n) FROM a GROUP BY TUMBLE(1, m), k",
    "SELECT WINDOW_START, k, SUM(n) FROM a GROUP BY HOP(2, m, 1, m), k",
    "SELECT WINDOW_START, k, COUNT(*) FROM a GROUP BY SESSION(10, s), k",
    "SELECT STREAM n, SUM(n) OVER (PARTITION BY k ROWS 9 PRECEDING), LEAD(n) OVER (PARTITION BY k) FROM a",
    "CREATE JUMPING WINDOW w OVER a KEEP 70 ROWS; SELECT SUM(n) FROM w",
    "CREATE WINDOW w OVER a KEEP WITHIN 30 SECOND; SELECT k, MIN(n) FROM w GROUP BY k",
    "SELECT STREAM k, COUNT(*) AS c FROM a GROUP BY k ORDER BY c DESC, k LIMIT 3",
    "SELECT STREAM x.n, y.n FROM a AS x JOIN a AS y WITHIN 5s ON x.k = y.k",
    "SELECT n, v FROM a JOIN 'names.csv' USING (k)",
    "SELECT STREAM ROWTIME, n FROM a WHERE k = 1 UNION ALL SELECT STREAM ROWTIME, -n FROM a WHERE k = 2",
    "SELECT * FROM a MATCH_RECOGNIZE (PARTITION BY k MEASURES A.n AS x, B.n AS y PATTERN (A B) \
     DEFINE A AS n % 2 = 0, B AS n % 2 = 1)",
];

fn events(rng: &mut Rng) -> String {
    let mut text = String::from("ts,k,n\n");
    for n in 0..4000 {
        let time = 1_772_359_200 + n + rng.u64(..5);
        writeln!(text, "{time},{},{n}", rng.u8(..10)).unwrap();
    }
    text
}

/// Waits for a run to take so many checkpoints, and kills it. False if it ends first.
fn kill_after(folder: &Folder, arguments: &[&str], checkpoints: u8) -> bool {
    let (mut child, path) = (folder.start(WEIR, arguments), folder.path("st/checkpoint"));
    let (mut last, mut seen) = (fs::read(&path).ok(), 0);
    while seen < checkpoints && child.try_wait().unwrap().is_none() {
        let now = fs::read(&path).ok();
        seen += u8::from(std::mem::replace(&mut last, now) != last);
        std::thread::sleep(Duration::from_micros(200));
    }
    child.kill().unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    !output.status.success()
}

#[test]
fn killed_runs_write_what_an_unbroken_one_does() {
    let cases =
        Vec::from_iter(crate::seeds(1).flat_map(|seed| QUERIES.iter().map(move |sql| (seed, sql))));
    check_all(&cases, |&(seed, sql)| {
        let (folder, mut rng) = (Folder::new(), Rng::with_seed(seed));
        folder.write("a.csv", events(&mut rng));
        folder.write("names.csv", "k,v\n1,one\n2,two\n");
        let unbroken = folder.run(
            WEIR,
            &[sql, "a=a.csv", "--state", "own", "-o", "whole.csv"],
            b"",
        );
        let options = "a=a.csv --state st -o broken.csv --block-bytes 100 --checkpoint-millis 0";
        let arguments = Vec::from_iter([*sql].into_iter().chain(options.split(' ')));
        let kills = (0..4).take_while(|_| kill_after(&folder, &arguments, rng.u8(1..4)));
        let kills = kills.count();
        let resumed = folder.run(WEIR, &arguments, b"");
        let [whole, broken] =
            ["whole.csv", "broken.csv"].map(|it| fs::read(folder.path(it)).unwrap_or_default());
        let is_right = whole == broken && whole.len() > 50 && resumed == unbroken;
        (!is_right).then(|| format!("{sql}, seed {seed}, {kills} kills: {unbroken:?} {resumed:?}"))
    });
}

#[test]
fn stored_state_still_goes_on() {
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/state");
    let sets = fs::read_dir(&stored).unwrap().map(|it| it.unwrap().path());
    let next = fs::read_to_string(stored.join("next.sh")).unwrap();
    check_all(&Vec::from_iter(sets.filter(|it| it.is_dir())), |set| {
        let script = format!("cp -R '{}/.' .\n{next}", set.display());
        let outcome = Folder::new().shell("", &script, b"");
        (outcome.stdout != "m,n\n0,1\n1,2\n").then(|| format!("{set:?}: {outcome:?}"))
    });
}
