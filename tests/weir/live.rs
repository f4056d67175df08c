//! Pipes that stay open. Each test waits for output, and never for a length of time.

use std::io::Write;

use crate::program::{Folder, Outcome, next_line, start_on_pipe};

const MINUTES: &str =
    "SELECT STREAM minute(WINDOW_START) AS m, COUNT(*) AS n FROM s GROUP BY TUMBLE(1, m)";

fn records(times: &[&str]) -> String {
    times
        .iter()
        .map(|time| format!("{{\"ts\":\"2026-03-01T{time}Z\"}}\n"))
        .collect()
}

/// Sends `first`, expects `at_once` while the pipe is open, and then sends `late` and closes it.
fn converse(arguments: &[&str], first: &[&str], at_once: &[&str], late: &[&str]) -> Outcome {
    let folder = Folder::new();
    let mut child = start_on_pipe(&folder, arguments, &records(first));
    for line in at_once {
        assert_eq!(next_line(child.stdout.as_mut().unwrap()).trim_end(), *line);
    }
    child
        .stdin
        .as_mut()
        .unwrap()
        .write_all(records(late).as_bytes())
        .unwrap();
    child.wait_with_output().unwrap().into()
}

const TWO_MINUTES: &[&str] = &["10:00:10", "10:01:05", "10:01:06"];
const FIRST_MINUTE: &[&str] = &[r#"{"m":0,"n":1}"#];

#[test]
fn a_late_row_corrects_its_window() {
    let outcome = converse(&[MINUTES], TWO_MINUTES, FIRST_MINUTE, &["10:00:20"]);
    assert_eq!(
        outcome.stdout,
        "{\"_op\":\"update\",\"m\":0,\"n\":2}\n{\"m\":1,\"n\":2}\n"
    );
    assert!(outcome.stderr.contains("corrected: 1 row"), "{outcome:?}");
    assert_eq!(outcome.status, Some(0));
}

#[test]
fn a_row_that_cannot_be_applied_is_a_reject() {
    for (arguments, late) in [
        (&[MINUTES, "--lateness", "1s"][..], "10:00:20"),
        (&[MINUTES], "08:59:00"),
    ] {
        let outcome = converse(arguments, TWO_MINUTES, FIRST_MINUTE, &[late]);
        assert_eq!(
            (outcome.stdout.as_str(), outcome.status),
            ("{\"m\":1,\"n\":2}\n", Some(3))
        );
        assert!(
            outcome.stderr.contains("stdin:4: it came too late"),
            "{outcome:?}"
        );
    }
}

#[test]
fn per_row_results_do_not_wait_and_take_late_rows() {
    let sql = "SELECT second(ROWTIME) AS s FROM s";
    let outcome = converse(
        &[sql],
        &["10:00:30", "10:00:10"],
        &[r#"{"s":10}"#, r#"{"s":30}"#],
        &["10:00:05"],
    );
    assert_eq!(
        (outcome.stdout.as_str(), outcome.status),
        ("{\"s\":5}\n", Some(0))
    );
}

#[test]
fn one_row_far_ahead_closes_nothing() {
    let outcome = converse(
        &[MINUTES, "--lateness", "1s"],
        &[TWO_MINUTES, &["23:07:00"]].concat(),
        FIRST_MINUTE,
        &["10:01:07"],
    );
    assert_eq!(
        (outcome.stdout.as_str(), outcome.status),
        ("{\"m\":1,\"n\":3}\n{\"m\":7,\"n\":1}\n", Some(0))
    );
}

#[test]
fn live_records_with_no_time_have_that_of_their_arrival() {
    let (folder, sql) = (Folder::new(), "SELECT ROWTIME >= now() AS fresh FROM s");
    let mut child = start_on_pipe(&folder, &[sql], "{\"n\":1}\n");
    assert_eq!(
        next_line(child.stdout.as_mut().unwrap()),
        "{\"fresh\":true}\n"
    );
    assert!(child.wait().unwrap().success());
}
