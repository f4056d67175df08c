use super::*;
use crate::value::Value;

fn check(calendar: &Calendar, cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        let parsed = calendar.parse(text);
        let printed = parsed.map_or(Value::Null, |time| Value::Timestamp(time.nanos));
        assert_eq!(printed.to_string(), *expected, "{text}");
        if let Some(at) = parsed.and_then(|time| time.seconds_at) {
            let moved = 59 - text[at..at + 2].parse::<i64>().unwrap();
            let later = calendar.parse(&format!("{}59{}", &text[..at], &text[at + 2..]));
            let difference = later.unwrap().nanos - parsed.unwrap().nanos;
            assert_eq!(difference, moved * Interval::SECOND, "{text}");
        }
    }
}

#[test]
fn reads_what_logs_write() {
    let spellings = [
        "2026-03-01T10:00:00Z",
        "2026-03-01 10:00",
        "2026-03-01t11:00:00.000+01:00",
        "2026-03-01 05:00:00,000 -0500",
        "2026-03-01 11:00:00+01",
        "2026-03-01 11:00:00 +0100 CET",
        "2026-03-01T11:00:00+01:00[Europe/Berlin]",
        "2026-03-01T10:00:00Z[UTC]",
        "2026-03-01 11:00:00 Europe/Berlin",
        "2026-03-01 02:00:00 PST",
        "20260301T100000Z",
        "2026/03/01 10:00:00",
        "01/Mar/2026:15:30:00 +0530",
        "[01/Mar/2026:10:00:00 +0000]",
        "Sun, 1 Mar 2026 10:00:00 GMT",
        "Sun Mar 01 10:00:00.000000 2026",
        "Sun Mar  1 11:00:00 CET 2026",
        "Sun Mar 01 2026 11:00:00 GMT+0100",
        "Mar  1 10:00:00",
        "March 1, 2026 10:00:00 AM",
        "1 Mar 2026 1:00 pm +03",
        "01.03.2026 10:00:00",
    ];
    let cases = spellings.map(|text| (text, "2026-03-01T10:00:00Z"));
    check(&Calendar::default().with_year(2026), &cases);
}

#[test]
fn refuses_what_is_doubtful_or_impossible() {
    let texts = [
        "",
        "2026-03-01",
        "2026-02-29 10:00:00",
        "2026-00-00 10:00:00",
        "2026-03-01 24:00:00",
        "2026-03-01 10:00:00 IST",
        "2026-03-01 10:00:00 INFO",
        "2026-03-01 10:00:00é",
        "2026-03-01 13:00:00 AM",
        "03/01/2026 10:00:00",
        "2262-04-12T00:00:00Z",
        "1772359200",
    ];
    check(&Calendar::default(), &texts.map(|text| (text, "")));
}

#[test]
fn reads_edges() {
    let cases = [
        ("03/25/2026 12:00:01 AM", "2026-03-25T00:00:01Z"),
        ("25/03/2026 12:00:01 PM", "2026-03-25T12:00:01Z"),
        ("2016-12-31T23:59:60Z", "2016-12-31T23:59:59Z"),
        (
            "1677-09-21 00:12:43.1452241929",
            "1677-09-21T00:12:43.145224192Z",
        ),
    ];
    check(&Calendar::default(), &cases);
}

#[test]
fn follows_the_zone() {
    let cases = [
        ("2026-03-08 02:30:00", "2026-03-08T08:30:00Z"),
        ("2026-11-01 01:30:00", "2026-11-01T06:30:00Z"),
        ("2026-11-01 01:30:00 CST", "2026-11-01T07:30:00Z"),
        ("2026-11-01 01:30:00Z", "2026-11-01T01:30:00Z"),
    ];
    check(&Calendar::new("America/Chicago").unwrap(), &cases);
    assert!(Calendar::new("Mars/Olympus").is_err());
}

#[test]
fn a_missing_year_rolls_over() {
    let cases = [
        ("Dec 31 23:59:59", "2025-12-31T23:59:59Z"),
        ("Jan  1 00:00:01", "2026-01-01T00:00:01Z"),
    ];
    let changed = Zone::UTC.instant(Civil::date(2026, 1, 5)).unwrap();
    check(&Calendar::default().with_last_change(changed), &cases);
    check(&Calendar::default().with_first_month(2025, 12), &cases);
}

#[test]
fn a_given_format_comes_first() {
    let cases = [
        ("03/04/26 10:00:00.5", "2026-04-03T10:00:00.500Z"),
        ("2026-03-01T10:00:00Z", "2026-03-01T10:00:00Z"),
        ("31/04/26 10:00:00.5", ""),
    ];
    for format in ["%d/%m/%y %T.%f", "dd/MM/yy HH:mm:ss.S"] {
        check(&Calendar::default().with_format(format).unwrap(), &cases);
    }
}
