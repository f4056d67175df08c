//! `--follow`. Each step waits for output, and never for a length of time.

use std::process::Child;

use crate::program::{Folder, Outcome, WEIR, check_all, next_line};

/// `rows` writes records of these numbers, and `at` at these times.
const PRELUDE: &str = r#"
at() { for time; do echo "{\"ts\":\"2026-03-01T${time}Z\"}"; done; }
rows() { for n; do echo "{\"n\":$n}"; done; }
"#;

/// Scripts, and the lines that each brings about. The first runs before weir starts.
type Steps = &'static [(&'static str, &'static [&'static str])];

const CASES: &[(&str, Steps)] = &[
    (
        "SELECT n FROM 'a.log'",
        &[
            ("rows 1 > a.log", &["1"]),
            ("printf '{\"n\":' >> a.log; mv a.log a.log.1", &[]),
            ("echo '2}' >> a.log.1; rows 3 > a.log", &["2", "3"]),
            (": > a.log; rows 4 >> a.log", &["4"]),
            ("rm a.log; rows 5 > a.log", &["5"]),
            ("mkdir old; mv a.log old; rows 6 >> old/a.log", &["6"]),
            ("exec 3> a.log; rows 7 >&3", &["7"]),
        ],
    ),
    (
        "SELECT n, _file FROM 'logs/*/*.log'",
        &[
            (
                "mkdir -p logs/x; rows 1 > logs/x/a.log",
                &["1\tlogs/x/a.log"],
            ),
            (
                "printf '{\"n\":' >> logs/x/a.log; rows 1 > logs/x/b.log",
                &["1\tlogs/x/b.log"],
            ),
            ("mkdir logs/y; rows 2 > logs/y/c.log", &["2\tlogs/y/c.log"]),
            ("echo '3}' >> logs/x/a.log", &["3\tlogs/x/a.log"]),
        ],
    ),
    (
        "SELECT * FROM 'a.csv'",
        &[
            (": > a.csv", &[]),
            ("printf 'k,n\\na,1\\n' >> a.csv", &["a\t1"]),
            ("mv a.csv a.csv.1; printf 'n,k\\n2,b\\n' > a.csv", &["b\t2"]),
        ],
    ),
    (
        "SELECT n FROM 'link.log'",
        &[
            (
                "mkdir pods; echo '2026-03-01T10:00:00Z stdout F {\"n\":1}' > pods/0.log; ln -s pods/0.log link.log",
                &["1"],
            ),
            (
                "echo '2026-03-01T10:00:00Z stdout P {\"n\"' >> pods/0.log",
                &[],
            ),
            (
                "echo '2026-03-01T10:00:00Z stdout F :2}' >> pods/0.log",
                &["2"],
            ),
        ],
    ),
    (
        "SELECT length(message) FROM 'a.log'",
        &[
            (
                "printf '2026-03-01 10:00:00 ERROR a\\n\\tb\\n' > a.log",
                &["4"],
            ),
            ("printf '2026-03-01 10:00:01 INFO cd\\n' >> a.log", &["2"]),
        ],
    ),
    (
        "SELECT minute(WINDOW_START), COUNT(*) FROM 'a.log' GROUP BY TUMBLE(1, m)",
        &[
            ("at 10:01:10 10:00:10 10:00:20 > a.log", &["0\t2"]),
            ("at 10:00:30 >> a.log", &["0\t3"]),
            ("at 10:01:59.900 >> a.log", &["1\t2"]),
        ],
    ),
];

fn start(folder: &Folder, sql: &str, options: &[&str]) -> Child {
    let arguments = [&[sql, "--follow", "--output-format", "raw"], options].concat();
    folder.start(WEIR, &arguments)
}

fn act(folder: &Folder, script: &str) {
    let outcome = folder.shell("", &format!("{PRELUDE}{script}"), b"");
    assert_eq!(outcome.status, Some(0), "{outcome:?}");
}

fn line(child: &mut Child) -> String {
    next_line(child.stdout.as_mut().unwrap()).trim_end().into()
}

fn stop(folder: &Folder, child: Child) -> Outcome {
    act(folder, &format!("kill {}", child.id()));
    child.wait_with_output().unwrap().into()
}

#[test]
fn lines_come_as_they_are_written() {
    check_all(CASES, |(sql, steps)| {
        let folder = Folder::new();
        act(&folder, steps[0].0);
        let mut child = start(&folder, sql, &[]);
        let mut printed = Vec::new();
        for (index, (script, lines)) in steps.iter().enumerate() {
            if index > 0 {
                act(&folder, script);
            }
            printed.extend(lines.iter().map(|_| line(&mut child)));
        }
        let outcome = stop(&folder, child);
        let is_right = printed.iter().eq(steps.iter().flat_map(|step| step.1))
            && (outcome.status, &*outcome.stdout) == (Some(0), "");
        (!is_right).then(|| format!("{sql}: {printed:?}, then {outcome:?}"))
    });
}

#[test]
fn a_lookup_is_loaded_again_when_it_changes() {
    let folder = Folder::new();
    act(&folder, "rows 1 > a.log; printf 'n,v\\n1,old\\n' > k.csv");
    let mut child = start(&folder, "SELECT v FROM 'a.log' JOIN 'k.csv' USING (n)", &[]);
    assert_eq!(line(&mut child), "old");
    act(&folder, "printf 'n,v\\n1,new\\n' > next; mv next k.csv");
    let mut values = std::iter::repeat_with(|| {
        act(&folder, "rows 1 >> a.log");
        line(&mut child)
    });
    assert_eq!(values.find(|value| value != "old").unwrap(), "new");
    assert_eq!(stop(&folder, child).status, Some(0));
}

#[test]
fn a_follower_goes_on_from_where_it_was_stopped() {
    let (folder, sql) = (
        Folder::new(),
        "SELECT SUM(n) OVER (ROWS 9 PRECEDING) FROM 'a.log'",
    );
    for (script, sum) in [
        ("rows 1 > a.log", "1"),
        ("rows 2 >> a.log; mv a.log a.log.1; : > a.log", "3"),
    ] {
        act(&folder, script);
        let mut child = start(&folder, sql, &["--state", "st"]);
        assert_eq!(line(&mut child), sum);
        assert_eq!(stop(&folder, child).stdout, "");
    }
}

#[test]
fn a_new_file_that_is_not_a_log_is_one_reject() {
    let folder = Folder::new();
    act(&folder, "rows 1 > a.log");
    let mut child = start(&folder, "SELECT n FROM '*.log'", &[]);
    assert_eq!(line(&mut child), "1");
    act(&folder, "printf 'PK\\003\\004\\n' > b.log; rows 2 > c.log");
    assert_eq!(line(&mut child), "2");
    let outcome = stop(&folder, child);
    assert!(
        outcome.stderr.contains("b.log:1: cannot be read as lines"),
        "{outcome:?}"
    );
    assert_eq!(outcome.status, Some(3));
}
