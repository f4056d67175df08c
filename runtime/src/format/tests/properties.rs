//! Seeded properties: framing and layouts agree with decoders, and the JSON grammar with jiter's.

use fastrand::Rng;
use weir_ir::{Field, SchemaColumn, Source};

use super::{decode, decode_all, fields, matcher, open};
use crate::format::{detect, skip_json};
use crate::time::Calendar;

fn pick<'a>(rng: &mut Rng, choices: &'a str) -> &'a str {
    rng.choice(Vec::from_iter(choices.split('¦'))).unwrap()
}

fn joined(rng: &mut Rng, max: usize, by: &str, item: impl Fn(&mut Rng) -> String) -> String {
    let items: Vec<_> = (0..rng.usize(..=max)).map(|_| item(rng)).collect();
    items.join(by)
}

/// `line` with a few characters added, dropped or copied from elsewhere in it.
fn mutate(rng: &mut Rng, line: &str) -> String {
    let mut text: Vec<char> = line.chars().collect();
    for _ in 0..rng.usize(1..3) {
        let span = |rng: &mut Rng, len: usize| {
            let start = rng.usize(..=len);
            start..len.min(start + rng.usize(..12).saturating_sub(3))
        };
        let added = match rng.u8(..3) {
            0 => text[span(rng, text.len())].to_vec(),
            1 => Vec::new(),
            _ => Vec::from_iter(
                rng.choice("\"\"\\,;: \t\r\n{}[]?-.e01é".chars().collect::<Vec<_>>()),
            ),
        };
        let removed = span(rng, text.len());
        text.splice(removed, added);
    }
    text.into_iter().collect()
}

fn json_value(rng: &mut Rng, depth: usize) -> String {
    let scalars = r#"1¦-20¦1.50¦1e5¦1e-3¦99999999999999999999¦""¦"x"¦"\n\u00e9"¦null¦true¦false"#;
    match rng.u8(..if depth > 2 { 4 } else { 6 }) {
        4 => format!(
            "[{}]",
            joined(rng, 2, ",", |rng| json_value(rng, depth + 1))
        ),
        5 => json_object(rng, depth),
        _ => pick(rng, scalars).into(),
    }
}

fn json_object(rng: &mut Rng, depth: usize) -> String {
    let member = |rng: &mut Rng| {
        let key = pick(rng, r"a¦a¦b¦b¦c¦d¦\u0061");
        format!("\"{key}\":{}", json_value(rng, depth + 1))
    };
    format!("{{{}}}", joined(rng, 4, ",", member))
}

fn csv_row(rng: &mut Rng, separator: &str) -> String {
    let cells = r#"¦¦1¦-2¦1.5¦1,5¦010¦a¦b¦c¦x y¦true¦"False"¦1.234¦NA¦""¦"1"¦"x,""y"""#;
    [(); 3].map(|()| pick(rng, cells)).join(separator)
}

fn access_entry(rng: &mut Rng) -> String {
    [
        "::1 - -¦::1 - -¦- i bo¦h:80 ::1 - -¦h:80 ::1 - [x¦::1, ::2 - -",
        "[1/Mar/2026:10:00:00 +0000]¦[1/Mar/2026:10:00:00 -0700]¦[2026-03-01T10:00:00Z]",
        r#""GET /a HTTP/1.1"¦"PUT /a?x[]=1?y HTTP/2"¦"-"¦"\x16\"""#,
        r#"200 5¦304 -¦200 5 rt=1¦200 5 "-" "-"¦200 5 "r" "a \"b\""¦200 5 "r" "a" "x" y"#,
    ]
    .map(|choices| pick(rng, choices))
    .join(" ")
}

/// Learns from a few of the lines that `line` makes, and then tries others, and broken ones.
fn check_layouts(name: &str, header: &str, paths: &str, line: fn(&mut Rng) -> String) {
    let mut matches = 0;
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let line = |rng: &mut Rng| line(rng) + pick(rng, "\n¦\n¦\n¦\r\n");
        let sample: Vec<_> = (0..1 << rng.u8(..6)).map(|_| line(rng)).collect();
        let (format, _) = open(name, header);
        let mut list = String::new();
        for path in paths.split(' ') {
            if rng.u8(..5) < 2 {
                let reading = pick(rng, "¦¦:exact¦:text¦:raw");
                list += &format!(
                    "{path}{} ",
                    if path.contains(['*', ':']) {
                        ""
                    } else {
                        reading
                    }
                );
            }
        }
        let fields = fields(&list);
        let Some(layout) = format.learn(&fields, &Vec::from_iter(sample.iter().map(|it| &**it)))
        else {
            continue;
        };
        let mut decoder = format.decoder(&fields);
        for _ in 0..100 {
            let seen = &sample[rng.usize(..sample.len())];
            let text = match rng.u8(..8) {
                0 => seen.clone(),
                1 => header.into(),
                2..5 => line(rng),
                _ => mutate(rng, seen) + "\n",
            };
            let decoded = decode(&mut *decoder, fields.len(), &text);
            if let Some(matched) = matcher::run(&layout, fields.len(), &text) {
                assert_eq!(
                    matched, decoded,
                    "seed {seed}: {list}of {text:?} by\n{layout}"
                );
                matches += 1;
            }
        }
    }
    assert!(matches > 1000, "only {matches} lines matched");
}

#[test]
fn json_layouts_agree_with_the_decoder() {
    check_layouts("a.jsonl", "{}\n", "a a.a a.b b c.a *a,b,c", |rng| {
        json_object(rng, 0)
    });
}

#[test]
fn csv_layouts_agree_with_the_decoder() {
    check_layouts("a.csv", "a,b,c\n", "a b c", |rng| csv_row(rng, ","));
    check_layouts("a.csv", "a;b;\"1\"\nx;1;x\n", "a b 1", |rng| {
        csv_row(rng, ";")
    });
    check_layouts("a.csv", "a;b;c\n1,5;1.234;x\n", "a b c", |rng| {
        csv_row(rng, ";")
    });
    check_layouts("a.csv", "a, b, c\n", "a b c", |rng| csv_row(rng, ", "));
    check_layouts("a.tsv", "a\tb\tc\n", "a b c", |rng| {
        csv_row(rng, "\t") + "\t"
    });
    check_layouts("a.csv", "a\n", "a", |rng| pick(rng, "¦ ¦1¦a¦\"\"").into());
}

#[test]
fn access_layouts_agree_with_the_decoder() {
    let paths = "client_ip ident remote_user ts request method path query protocol status bytes \
        referer user_agent";
    let first = "::1 - - [1/Mar/2026:10:00:00 +0000] \"-\" 200 5\n";
    check_layouts("a.log", first, paths, access_entry);
}

/// One of the choices for each of `parts`, in a row.
fn sentence(rng: &mut Rng, parts: &[&str]) -> String {
    parts.iter().map(|choices| pick(rng, choices)).collect()
}

#[test]
fn logfmt_layouts_agree_with_the_decoder() {
    check_layouts("a.log", "a=1\n", "a b c.d *a,b,c.d", |rng| {
        let values = r#"¦1¦-2.5¦010¦x¦true¦x=y¦c:\d¦""¦"1"¦"x \"y\""¦"\u0074rue""#;
        let pair = |rng: &mut Rng| sentence(rng, &[" b=¦ b=¦ c.d=¦ e=¦ a=¦ f", values]);
        sentence(rng, &["a=¦a=¦a=¦b=", values]) + &joined(rng, 2, "", pair)
    });
}

#[test]
fn syslog_layouts_agree_with_the_decoder() {
    let paths = "ts:text host:text app:text pid message:text severity:text";
    check_layouts("a.log", "Mar  1 10:00:00 h a: m\n", paths, |rng| {
        sentence(
            rng,
            &[
                "¦¦¦<13>",
                "Mar  1 10:00:00¦Dec 31 10:00:00¦2026-03-01T10:00:00Z",
                " h¦ h¦ ",
                " a[1]:¦ a:b[20]:¦ kernel:¦ a[x]:¦ a",
                r#" up¦ [1] "x": y¦ "#,
            ],
        )
    });
    check_layouts("a.log", "<13>1 - - - - - -\n", paths, |rng| {
        sentence(
            rng,
            &[
                "<13>1 ¦<191>1 ",
                "- ¦2026-03-01T10:00:00Z ",
                "h a 1¦- - -¦h a x",
                " id ",
                "-¦-¦[a b=\"]\"]",
                " up¦ \u{feff}a b¦",
            ],
        )
    });
}

#[test]
fn w3c_layouts_agree_with_the_decoder() {
    check_layouts(
        "a.log",
        "#Fields: date time a b\n",
        "date time ts:text a b",
        |rng| {
            let values = r#" 1¦ 1¦ 1.5¦ -¦ /x¦ true¦ "x y""#;
            sentence(
                rng,
                &[
                    "2026-03-01 10:00:00¦2026-03-01 10:00:00¦- -",
                    values,
                    values,
                ],
            )
        },
    );
}

#[test]
fn template_layouts_agree_with_the_decoder() {
    let name = r#"a.log log_format=$a [$time_local] "$b" $upstream_c $d"#;
    check_layouts(name, "\n", "a time_local:text b upstream_c d", |rng| {
        sentence(
            rng,
            &[
                "::1¦-¦1",
                " [1/Mar/2026:10:00:00 +0000] ",
                r#""x y"¦"-"¦"1"¦"\"x\" \\""#,
                " 0.5¦ -¦ 0.5, 2¦ h:80",
                " 200¦ -¦ x y",
            ],
        )
    });
    check_layouts(
        "a.log log_format=%h|%s;%b",
        "\n",
        "client_ip status bytes",
        |rng| sentence(rng, &["::1|¦-|", "200;¦x;", "5¦1.5¦5;x"]),
    );
}

#[test]
fn stamped_frames_agree_with_the_decoder_at_every_cut() {
    let (format, _) = open("a.log", "2026-03-01 10:00:00 INFO up\n");
    let fields = fields("ts level message");
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let lines = "2026-03-01 10:00:00 INFO up¦2026-03-01 10:00:00¦2026-03-01 10:00:001¦\tat a¦";
        let text = joined(rng, 8, "\n", |rng| pick(rng, lines).into()) + "\n";
        let whole = decode_all(&*format, &fields, &text);
        for cut in 0..=text.len() {
            let (front, back) = text.split_at(format.frame(&text.as_bytes()[..cut]));
            let parts = [front, back].map(|part| decode_all(&*format, &fields, part));
            assert_eq!(parts.concat(), whole, "seed {seed}, cut at {cut}");
        }
    }
}

#[test]
fn text_layouts_agree_with_the_decoder() {
    check_layouts("a.log", "one\n", "line", |rng| {
        pick(rng, "¦a \"b\"¦\tat c").into()
    });
}

/// However the input is cut into blocks, the records are those of the whole.
#[test]
fn csv_frames_agree_with_the_decoder_at_every_cut() {
    let (format, _) = open("a.csv", "a,b,c\n");
    let fields = fields("a b c");
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let faults = rng.u8(..8);
        let row = |rng: &mut Rng| {
            let cells =
                [(); 3].map(|()| pick(rng, "x¦¦\"\"¦\"1,\n2\"¦\"\"\"a\"\"\r\n\"¦\"long enough\""));
            let row = cells.join(",") + pick(rng, "\n¦\r\n");
            if rng.u8(..16) < faults {
                mutate(rng, &row)
            } else {
                row
            }
        };
        let text = joined(rng, 16, "", row) + "\n";
        let whole = decode_all(&*format, &fields, &text);
        for cut in 0..=text.len() {
            let (front, back) = text.split_at(format.frame(&text.as_bytes()[..cut]));
            let parts = [front, back].map(|part| decode_all(&*format, &fields, part));
            assert_eq!(parts.concat(), whole, "seed {seed}, cut at {cut}");
            // Only a quote that is still open may hold a finished record back.
            let next = parts[1]
                .first()
                .filter(|(_, shown)| !shown.contains("never closed"));
            assert!(next.is_none_or(|(record, _)| front.len() + record.len() > cut));
        }
    }
}

#[test]
fn a_quote_that_stays_open_holds_back_a_bounded_amount() {
    let (format, _) = open("a.csv", "a,b\n");
    let text = format!("1,\"x\n{}", "2,y\n".repeat(5 << 20));
    assert_eq!(format.frame(&text.as_bytes()[..1000]), 0);
    assert_eq!(format.frame(text.as_bytes()), text.len());
}

#[test]
fn skipping_json_agrees_with_jiter() {
    let rng = &mut Rng::with_seed(0);
    for _ in 0..20_000 {
        let value = json_object(rng, 0);
        let text = mutate(rng, &value).replace('\n', " ");
        let text = text.trim_ascii();
        let mut jiter = jiter::Jiter::new(text.as_bytes());
        let is_valid = jiter.next_skip().is_ok() && jiter.finish().is_ok();
        assert_eq!(skip_json(text, 0) == Some(text.len()), is_valid, "{text}");
    }
}

/// Whatever a file is taken for, its records add up to its text.
#[test]
fn broken_files_are_read_to_their_end() {
    let files = [
        "[Sun Mar 01 10:00:00.5 2026] [core:error] no\n\tat a\n",
        "INFO [a] 2026-03-01 10:00:00 +01:00 up\n",
        "E0301 10:00:00.5 7 a.cc:1] no\n",
        "<165>1 - h a - id [x k=\"]\"] up\nMar  1 10:00:00 h a[1]: up\n",
        "#Fields: date time a\n2026-03-01 10:00:00 \"x y\"\n#Fields: b\n1\n",
        "a=1 b=\"x \\\"y\" c\n",
        "a;b\n25/03/2026;1.234,5\n3 Apr 2026;1 000\n",
    ];
    let calendar = Calendar::default();
    for seed in 0..3000 {
        let rng = &mut Rng::with_seed(seed);
        let file = files[rng.usize(..files.len())];
        let content = [rng.choice([file, ""]).unwrap(), &mutate(rng, file), "\n"].concat();
        let Ok(detected) = detect(content.as_bytes(), true, "-", &Source::default()) else {
            continue;
        };
        let text = &content[detected.skip..];
        let columns = detected.format.survey(text, &calendar).columns.into_iter();
        let field = |it: SchemaColumn| Field::Value {
            reading: it.guess.reading(),
            path: it.path,
        };
        let records = decode_all(&*detected.format, &Vec::from_iter(columns.map(field)), text);
        assert!(
            records.iter().all(|(record, _)| record.ends_with('\n')),
            "{content:?}"
        );
    }
}
