//! Times the `weir` program on live input: how soon a line is printed, what waiting costs, and what
//! checkpoints cost.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

const LINES: usize = 3000;
const GAP: Duration = Duration::from_millis(1);
const IDLE: Duration = Duration::from_secs(5);
const ROWS: u64 = 40_000_000;
const RUNS: usize = 3;

const FILTER: &str = "SELECT n FROM s WHERE level = 'error'";

const CHECKPOINTED: [(&str, &str); 3] = [
    ("filter", "SELECT n FROM s WHERE k = 7"),
    ("100,000 groups", "SELECT k, SUM(n) FROM s GROUP BY k"),
    (
        "1,000 sliding frames",
        "SELECT STREAM n FROM (SELECT STREAM n, SUM(n) OVER (PARTITION BY k % 1000 ROWS 9 PRECEDING) AS t FROM s) \
         WHERE t % 1000 = 7",
    ),
];

fn weir(folder: &Path, arguments: &[&str]) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_weir"));
    command.args(arguments).current_dir(folder);
    let command = command.stdin(Stdio::piped()).stdout(Stdio::piped());
    command.spawn().unwrap()
}

/// The time that a process has spent on a core, with all its threads that are still there.
fn cpu_time(child: &Child) -> Duration {
    let threads = fs::read_dir(format!("/proc/{}/task", child.id())).unwrap();
    let nanos = threads.filter_map(|thread| {
        let counts = fs::read_to_string(thread.ok()?.path().join("schedstat")).ok()?;
        counts.split(' ').next()?.parse::<u64>().ok()
    });
    Duration::from_nanos(nanos.sum())
}

fn converse(name: &str, mut child: Child, mut input: impl Write) {
    let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut delay = |n| {
        sleep(GAP);
        let began = Instant::now();
        let line =
            format!("{{\"level\":\"error\",\"n\":{n},\"msg\":\"payment gateway timed out\"}}\n");
        input.write_all(line.as_bytes()).unwrap();
        assert_eq!(output.next().unwrap().unwrap(), format!("{{\"n\":{n}}}"));
        began.elapsed()
    };
    // The first line is the sample.
    delay(0);
    let mut delays: Vec<_> = (1..=LINES).map(delay).collect();
    delays.sort();
    sleep(Duration::from_secs(2));
    let before = cpu_time(&child);
    sleep(IDLE);
    let share = cpu_time(&child)
        .saturating_sub(before)
        .div_duration_f64(IDLE);
    let [median, tail] = [50, 99].map(|percent| delays[LINES * percent / 100].as_micros());
    println!(
        "{name:<24} median {median:>4} µs, 99% {tail:>5} µs; idle {:.3}% of a core",
        100.0 * share
    );
    child.kill().unwrap();
    child.wait().unwrap();
}

fn time_run(folder: &Path, sql: &str, options: &[&str]) -> f64 {
    _ = fs::remove_dir_all(folder.join("state"));
    let began = Instant::now();
    let arguments = [&[sql, "rows.csv", "-o", "out.csv"], options].concat();
    assert!(weir(folder, &arguments).wait().unwrap().success());
    began.elapsed().as_secs_f64()
}

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let mut piped = weir(folder, &[FILTER]);
    let pipe = piped.stdin.take().unwrap();
    converse("pipe", piped, pipe);
    for options in [&["--follow"][..], &["--follow", "--state", "state"]] {
        let file = File::create(folder.join("app.log")).unwrap();
        let follower = weir(folder, &[&[FILTER, "app.log"], options].concat());
        converse(&options.join(" "), follower, file);
    }

    let mut rows = BufWriter::new(File::create(folder.join("rows.csv")).unwrap());
    let mut rng = fastrand::Rng::with_seed(1);
    writeln!(rows, "ts,k,n").unwrap();
    for n in 0..ROWS {
        writeln!(rows, "{},{},{n}", 1_772_359_200_000 + n, rng.u32(..100_000)).unwrap();
    }
    rows.into_inner().unwrap().sync_all().unwrap();
    for (name, sql) in CHECKPOINTED {
        let (mut plain, mut kept) = (f64::MAX, f64::MAX);
        for _ in 0..RUNS {
            plain = plain.min(time_run(folder, sql, &[]));
            kept = kept.min(time_run(folder, sql, &["--state", "state"]));
        }
        let cost = 100.0 * (kept / plain - 1.0);
        println!("{name:<24} {plain:.3} s, and {kept:.3} s with --state: {cost:+.1}%");
    }
}
