//! Times compilation, each format and each operator, on one thread and on generated files.
//!
//! `cargo bench -- WORD` runs the cases whose table or name holds the word. Times are the
//! processor's, and each ratio is between runs that took turns, so a busy machine does little harm.

mod data;

use std::io::Read;
use std::time::{Duration, Instant};
use std::{env, fs, io};

use weir::{Options, OutputFormat, Query, Report, Sink, Speculation};

const RECORDS: u64 = 1_000_000;
const ROUNDS: usize = 3;

/// A file, and the column to group it by.
const FORMATS: &[(&str, &str)] = &[
    ("log.csv", "path"),
    ("log.tsv", "path"),
    ("log.jsonl", "path"),
    ("shuffled.jsonl", "path"),
    ("array.json", "path"),
    ("indented.json", "path"),
    ("docker.log", "path"),
    ("cri.log", "path"),
    ("compose.log", "path"),
    ("w3c.log", "path"),
    ("log.logfmt", "path"),
    ("access.log", "path"),
    ("syslog", "host"),
    ("app.log", "level"),
    ("template", "request"),
    ("pattern", "request"),
];

/// The two other ways to read `access.log`.
const DECLARATIONS: &str = r#"
    CREATE STREAM template WITH (path = 'access.log',
        log_format = '$remote_addr - $remote_user [$time_local] "$request" $status $bytes "$referer" "$agent"');
    CREATE STREAM pattern WITH (path = 'access.log',
        pattern = '^(?<ip>\S+) \S+ \S+ \[(?<ts>[^\]]+)\] "(?<request>[^"]*)" (?<status>\d+)');"#;

/// Reads what most of the operators do, and keeps no state to speak of.
const SCAN: &str = "SELECT MAX(ts), MAX(usr), SUM(bytes) FROM 'log.csv'";

#[rustfmt::skip]
const OPERATORS: &[(&str, &str)] = &[
    ("filter", "SELECT ts, path FROM 'log.csv' WHERE status = 500 AND bytes < 1000"),
    ("project", "SELECT ts, UPPER(service), bytes / 1024.0 FROM 'log.csv'"),
    ("few groups", "SELECT service, COUNT(*), AVG(bytes) FROM 'log.csv' GROUP BY service"),
    ("many groups", "SELECT usr, COUNT(*), AVG(bytes) FROM 'log.csv' GROUP BY usr"),
    ("count distinct", "SELECT service, COUNT(DISTINCT usr) FROM 'log.csv' GROUP BY service"),
    ("percentile", "SELECT service, MEDIAN(bytes) FROM 'log.csv' GROUP BY service"),
    ("sort", "SELECT usr, bytes FROM 'log.csv' ORDER BY bytes"),
    ("top 10", "SELECT usr, bytes FROM 'log.csv' ORDER BY bytes DESC LIMIT 10"),
    ("tumble", "SELECT service, SUM(bytes) FROM 'log.csv' GROUP BY TUMBLE(1, m), service"),
    ("hop", "SELECT service, SUM(bytes) FROM 'log.csv' GROUP BY HOP(60, s, 10, s), service"),
    ("session", "SELECT path, SUM(bytes) FROM 'log.csv' GROUP BY SESSION(2, m), path"),
    ("over", "SELECT MAX(bytes) OVER (PARTITION BY service RANGE INTERVAL '1' MINUTE PRECEDING) FROM 'log.csv'"),
    ("lookup join", "SELECT region, SUM(bytes) FROM 'log.csv' l JOIN 'users.csv' u ON l.usr = u.id GROUP BY region"),
    ("interval join", "SELECT STREAM a.usr, b.bytes FROM 'log.csv' a JOIN 'log.tsv' OVER (RANGE INTERVAL '1' SECOND FOLLOWING) b ON a.usr = b.usr"),
    ("pattern", "SELECT * FROM 'log.csv' MATCH_RECOGNIZE (PARTITION BY service ORDER BY ts MEASURES ok.ts AS at \
        PATTERN (bad{2,} ok) WITHIN INTERVAL '1' MINUTE DEFINE bad AS status = 500, ok AS status = 200)"),
    ("changes", "SELECT service, SUM(bytes) FROM 'log.csv' GROUP BY service EMIT CHANGES"),
];

struct Run {
    /// Sampling, binding and planning.
    preparing: Duration,
    total: Duration,
    report: Report,
}

struct Bench {
    filter: String,
    rounds: usize,
}

fn main() -> Result<(), weir::Error> {
    // `cargo test --benches` passes no `--bench`, and only checks that each case runs.
    let is_measuring = env::args().any(|it| it == "--bench");
    let (records, rounds) = if is_measuring {
        (RECORDS, ROUNDS)
    } else {
        (100, 1)
    };
    let filter = env::args()
        .skip(1)
        .find(|it| !it.starts_with('-'))
        .unwrap_or_default();
    let folder = tempfile::tempdir().expect("there is a folder for temporary files");
    data::write(folder.path(), records);
    env::set_current_dir(&folder).expect("it was just made");
    let bench = Bench { filter, rounds };
    bench.formats()?;
    bench.gzip()?;
    bench.operators()
}

impl Bench {
    fn formats(&self) -> Result<(), weir::Error> {
        heading(
            "formats",
            [
                "M rows/s",
                "GB/s",
                "fast path %",
                "general/fast",
                "codegen ms",
            ],
        );
        for (file, key) in self.chosen("formats", FORMATS) {
            let (source, size) = match fs::metadata(file) {
                Ok(facts) => (format!("'{file}'"), Some(facts.len())),
                Err(_) => (file.to_owned(), None),
            };
            let sql = format!("{DECLARATIONS} SELECT {key}, COUNT(*) FROM {source} GROUP BY 1");
            let [fast, general] =
                self.race([(&sql, Speculation::Adaptive), (&sql, Speculation::Off)])?;
            let Report {
                bytes,
                records,
                speculated,
                compile_time,
                ..
            } = fast.report;
            line(
                file,
                [
                    fast.rate(records) / 1e6,
                    fast.rate(size.unwrap_or(bytes)) / 1e9,
                    100.0 * speculated as f64 / records as f64,
                    general.total.div_duration_f64(fast.total),
                    millis(compile_time),
                ],
            );
        }
        Ok(())
    }

    /// Inflating has a thread of its own, so this is by the wall clock, and needs an idle core.
    fn gzip(&self) -> Result<(), weir::Error> {
        heading("archives", ["inflate GB/s", "query/inflate"]);
        for (name, file) in self.chosen("archives", &[("gzip", data::ARCHIVE)]) {
            let sql = format!("SELECT path, COUNT(*) FROM '{file}' GROUP BY 1");
            let (mut alone, mut query, mut bytes) = (Duration::MAX, Duration::MAX, 0);
            for _ in 0..self.rounds {
                alone = alone.min(time_inflating(file).expect("it was just written"));
                let began = Instant::now();
                bytes = Run::of((&sql, Speculation::Adaptive))?.report.bytes;
                query = query.min(began.elapsed());
            }
            let rate = bytes as f64 / alone.as_secs_f64();
            line(name, [rate / 1e9, query.div_duration_f64(alone)]);
        }
        Ok(())
    }

    fn operators(&self) -> Result<(), weir::Error> {
        heading(
            "operators",
            ["M rows/s", "time/scan", "prepare ms", "codegen ms"],
        );
        for (name, sql) in self.chosen("operators", OPERATORS) {
            let [run, scan] = self.race([sql, SCAN].map(|sql| (sql, Speculation::Adaptive)))?;
            line(
                name,
                [
                    run.rate(run.report.records) / 1e6,
                    run.total.div_duration_f64(scan.total),
                    millis(run.preparing),
                    millis(run.report.compile_time),
                ],
            );
        }
        Ok(())
    }

    fn chosen<'a>(&self, table: &str, cases: &[(&'a str, &'a str)]) -> Vec<(&'a str, &'a str)> {
        let is_chosen = |name: &str| table.contains(&self.filter) || name.contains(&self.filter);
        cases.iter().copied().filter(|it| is_chosen(it.0)).collect()
    }

    /// The quickest run of each of two queries that take turns.
    fn race(&self, rivals: [(&str, Speculation); 2]) -> Result<[Run; 2], weir::Error> {
        let mut best = [Run::of(rivals[0])?, Run::of(rivals[1])?];
        for side in [0, 1].repeat(self.rounds - 1) {
            let run = Run::of(rivals[side])?;
            if run.total < best[side].total {
                best[side] = run;
            }
        }
        Ok(best)
    }
}

impl Run {
    fn of((sql, speculation): (&str, Speculation)) -> Result<Self, weir::Error> {
        let options = Options {
            speculation,
            strict: true,
            ..Options::default()
        };
        let began = processor_time();
        let query = Query::builder(sql)
            .allow_files()
            .options(options)
            .prepare()?;
        let preparing = processor_time() - began;
        let report = query.run(Sink::writer(io::sink(), OutputFormat::Csv))?;
        Ok(Self {
            preparing,
            total: processor_time() - began,
            report,
        })
    }

    fn rate(&self, count: u64) -> f64 {
        count as f64 / self.total.as_secs_f64()
    }
}

fn time_inflating(file: &str) -> io::Result<Duration> {
    let began = Instant::now();
    let mut plain = flate2::read::GzDecoder::new(fs::File::open(file)?);
    let mut buffer = vec![0; 256 << 10];
    while plain.read(&mut buffer)? > 0 {}
    Ok(began.elapsed())
}

/// That of every thread so far, since a wrapper is taken off on one of its own.
fn processor_time() -> Duration {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: it writes only to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

fn heading<const N: usize>(table: &str, columns: [&str; N]) {
    println!(
        "\n{table:16}{}",
        columns.map(|it| format!("{it:>14}")).concat()
    );
}

fn line<const N: usize>(name: &str, figures: [f64; N]) {
    println!(
        "{name:16}{}",
        figures.map(|it| format!("{it:14.2}")).concat()
    );
}
