//! What a user sees on a terminal. Each test waits for a screen, and never for a length of time.

use std::fs::{self, File, OpenOptions};
use std::io::Write;

use crate::program::{Folder, WEIR, next_line, start_on_pipe};
use crate::pty::Terminal;

const CTRL_C: &str = "\x03";
const COUNTS: &str = "SELECT k, COUNT(*) AS n FROM s GROUP BY k";

/// A query on a terminal, which reads a pipe that stays open.
struct Watch {
    terminal: Terminal,
    pipe: Option<File>,
    _folder: Folder,
}

impl Watch {
    fn start(size: (u16, u16), sql: &str) -> Self {
        let folder = Folder::new();
        folder.write("query.sql", sql);
        folder.run("mkfifo", &["pipe"], &[]);
        let script = "echo before; exec \"$WEIR\" -f query.sql < pipe";
        Self {
            terminal: Terminal::start(&folder, size, script),
            pipe: OpenOptions::new()
                .write(true)
                .open(folder.path("pipe"))
                .ok(),
            _folder: folder,
        }
    }

    /// Sends lines, and waits for the screen to be `expected`, under what was there before.
    #[track_caller]
    fn check(&mut self, lines: &str, expected: &[&str]) {
        self.pipe
            .as_ref()
            .unwrap()
            .write_all(lines.as_bytes())
            .unwrap();
        self.terminal.shows(&[&["before"], expected].concat());
    }

    #[track_caller]
    fn end(mut self, status: i32, expected: &[&str]) {
        self.pipe = None;
        assert_eq!(self.terminal.finish(), Some(status));
        self.terminal.shows(&[&["before"], expected].concat());
    }
}

fn keys(keys: &str) -> String {
    keys.chars()
        .map(|it| format!("{{\"k\":\"{it}\"}}\n"))
        .collect()
}

fn times(times: &str) -> String {
    let record = |time| format!("{{\"ts\":\"2026-03-01T10:{time}Z\"}}\n");
    times.split(' ').map(record).collect()
}

#[test]
#[rustfmt::skip]
fn a_final_table_is_redrawn_as_its_input_comes() {
    let mut watch = Watch::start((38, 24), &format!("{COUNTS} ORDER BY n DESC"));
    watch.check(&keys("aab"), &[
        "k  n  n                            2",
        "─  ─  ──────────────────────────────",
        "a  2  ██████████████████████████████",
        "b  1  ███████████████",
        "live · 2 rows so far · Ctrl-C stops",
    ]);
    let table = [
        "warning: stdin:6: not a JSON object",
        "k  n  n                            5",
        "─  ─  ──────────────────────────────",
        "b  3  ██████████████████",
        "a  2  ████████████",
    ];
    let caption = ["live · 2 rows so far · Ctrl-C stops"];
    watch.check(&(keys("bb") + "oops\n"), &[&table[..], &caption].concat());
    watch.end(3, &[&table[..], &["warning: 1 record rejected"]].concat());
}

#[test]
#[rustfmt::skip]
fn a_live_table_fits_the_terminal_and_leaves_all_its_rows() {
    let mut watch = Watch::start((60, 7), "SELECT DISTINCT k, 1000000000000000 AS wide FROM s");
    let header = ["k              wide", "─  ────────────────"];
    let rows = ["a", "b", "c", "d"].map(|it| format!("{it}  1000000000000000"));
    let rows = rows.each_ref().map(String::as_str);
    let caption = ["live · 2 of 4 rows so far · Ctrl-C stops"];
    watch.check(&keys("abcd"), &[&header[..], &rows[..2], &caption].concat());
    watch.terminal.resize(16, 8);
    watch.check("", &["k", "─", "a", "b", "c", "live · 3 of 4 r…"]);
    watch.terminal.resize(60, 8);
    watch.terminal.ends_with("live · 3 of 4 rows so far · Ctrl-C stops");
    watch.terminal.press(CTRL_C);
    watch.terminal.ends_with(rows[3]);
    watch.end(0, &[&header[..], &rows].concat());
}

#[test]
#[rustfmt::skip]
fn changes_keep_a_ranked_table_whose_key_is_not_selected() {
    let sql = "SELECT upper(k) AS key, -COUNT(*) AS m FROM s GROUP BY k ORDER BY m LIMIT 2 EMIT CHANGES";
    let mut watch = Watch::start((40, 24), sql);
    let caption = "live · 2 rows · Ctrl-C stops";
    watch.check(&keys("aAA"), &["key   m", "───  ──", "A    -2", "A    -1", caption]);
    watch.check(&keys("ccc"), &["key   m", "───  ──", "C    -3", "A    -2", caption]);
    watch.end(0, &["key   m", "───  ──", "C    -3", "A    -2"]);
}

#[test]
#[rustfmt::skip]
fn windows_are_shown_while_open_and_corrected_in_place() {
    let sql = "SELECT minute(WINDOW_START) AS m, COUNT(*) AS n FROM s GROUP BY TUMBLE(1, m)";
    // There is no room for bars, and only for three rows.
    let mut watch = Watch::start((15, 8), sql);
    let caption = "live · 1 row i…";
    watch.check(&times("00:10 01:05 01:06"), &["m  n", "─  ─", "0  1", "1  2", caption]);
    watch.check(&times("00:20 01:07"), &["m  n", "─  ─", "0  2", "1  3", caption]);
    let scrolled = ["m  n", "─  ─", "0  2", "1  3"];
    watch.check(&times("03:10 04:10 04:11"), &[&scrolled[..], &["3  1", "4  2", caption]].concat());
    let rest = ["2  1", "3  1", "4  2", caption];
    watch.check(&times("02:30"), &[&scrolled[..], &rest].concat());
    watch.check(&times("00:30"), &[&scrolled[..], &["0  3  corrected"], &rest].concat());
    watch.pipe = None;
    watch.terminal.wait_until("no caption", |it| it.contains("4  2\ncorrected: "));
}

#[test]
fn a_preview_meets_lookups_and_leaves_the_result_alone() {
    let sql = "SELECT name, MEDIAN(-v) AS m FROM s JOIN (VALUES ('a', 'x\u{1b}[2J')) t(k, name) \
        USING (k) GROUP BY name";
    let mut watch = Watch::start((40, 24), sql);
    let header = ["name           m", "──────────  ────"];
    let caption = "live · 1 row so far · Ctrl-C stops";
    for (v, row) in [(1, "x\\u001b[2J  -1.0"), (2, "x\\u001b[2J  -1.5")] {
        let record = format!("{{\"k\":\"a\",\"v\":{v}}}\n");
        watch.check(&record, &[&header[..], &[row, caption]].concat());
    }
    watch.end(0, &[&header[..], &["x\\u001b[2J  -1.5"]].concat());
}

#[test]
fn a_followed_file_keeps_its_table() {
    let folder = Folder::new();
    folder.write("a.log", keys("ab"));
    let script = format!("exec \"$WEIR\" -F '{COUNTS}' a.log");
    let mut terminal = Terminal::start(&folder, (15, 24), &script);
    terminal.shows(&["k  n", "─  ─", "a  1", "b  1", "live · 2 rows …"]);
    let mut log = OpenOptions::new().append(true).open(folder.path("a.log"));
    log.as_mut()
        .unwrap()
        .write_all(keys("a").as_bytes())
        .unwrap();
    terminal.shows(&["k  n", "─  ─", "a  2", "b  1", "live · 2 rows …"]);
    terminal.press(CTRL_C);
    assert_eq!(terminal.finish(), Some(0));
    terminal.shows(&["k  n", "─  ─", "a  2", "b  1"]);
}

#[test]
fn a_file_gets_bars_unless_a_plain_table_is_asked_for() {
    let folder = Folder::new();
    folder.write("a.log", keys("aab"));
    let bars = [
        "k  n  n        2",
        "─  ─  ──────────",
        "a  2  ██████████",
        "b  1  █████",
    ];
    let plain = ["k  n", "─  ─", "a  2", "b  1"];
    for (options, expected) in [("", bars), ("--output-format table", plain)] {
        let script = format!("\"$WEIR\" '{COUNTS}' a.log {options}");
        let mut terminal = Terminal::start(&folder, (16, 24), &script);
        assert_eq!(terminal.finish(), Some(0));
        terminal.shows(&expected);
    }
}

/// The function is a process that answers once it is let, which makes the run long.
#[test]
fn a_long_run_has_a_bar_that_goes_away() {
    let folder = Folder::new();
    folder.write("a.log", keys("a"));
    folder.run("mkfifo", &["gate"], &[]);
    folder.write("slow.sh", "read row; cat gate; cat > /dev/null");
    let sql = "CREATE FUNCTION slow(k VARCHAR) RETURNS BIGINT LANGUAGE PROCESS AS 'sh slow.sh';
        SELECT slow(k) AS n FROM 'a.log'";
    folder.write("query.sql", sql);
    let mut terminal = Terminal::start(&folder, (80, 24), "\"$WEIR\" -f query.sql");
    terminal.wait_until("a bar", |it| it.starts_with("100%  ▕███"));
    fs::write(folder.path("gate"), "7\n").unwrap();
    assert_eq!(terminal.finish(), Some(0));
    terminal.shows(&["n", "─", "7"]);
}

#[test]
fn a_quiet_pipe_gets_a_hint_if_its_result_must_wait() {
    let folder = Folder::new();
    let [mut waiting, other] =
        [COUNTS, "SELECT k FROM s"].map(|sql| start_on_pipe(&folder, &[sql], &keys("a")));
    assert!(next_line(waiting.stderr.as_mut().unwrap()).contains("EMIT CHANGES"));
    for child in [waiting, other] {
        assert_eq!(child.wait_with_output().unwrap().stderr, b"");
    }
    assert_eq!(folder.run(WEIR, &[COUNTS], keys("a").as_bytes()).stderr, "");
}
