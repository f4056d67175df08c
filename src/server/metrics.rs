//! Counters, and their spelling for Prometheus.

use std::fmt::Write;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::store::Census;
use crate::cli::message;
use crate::hosted::Table;

const MOST_WARNINGS: u64 = 20;

#[derive(Default)]
pub struct Counter(AtomicU64);

impl Counter {
    pub fn add(&self, amount: usize) {
        if amount > 0 {
            self.0.fetch_add(amount as u64, Relaxed);
        }
    }

    fn get(&self) -> f64 {
        self.0.load(Relaxed) as f64
    }
}

#[derive(Default)]
pub struct Metrics {
    /// By table.
    pub rows_written: Vec<Counter>,
    pub queries: Counter,
    pub refusals: Counter,
    pub events: Counter,
    pub dropped_subscribers: Counter,
    pub rejects: Counter,
    pub failed_rules: Counter,
    pub actions: Counter,
    pub failed_actions: Counter,
    pub syncs: Counter,
    pub sync_micros: Counter,
    warnings: Counter,
}

impl Metrics {
    pub fn new(tables: usize) -> Self {
        Self {
            rows_written: (0..tables).map(|_| Counter::default()).collect(),
            ..Self::default()
        }
    }

    /// Counts rows that no client waits to hear of, and warns of the first few.
    pub fn note_rejects(&self, subject: &str, rows: usize, reason: &str) {
        self.rejects.add(rows);
        if self.warnings.0.fetch_add(1, Relaxed) < MOST_WARNINGS {
            let rows = message::count(rows as u64, "row");
            message::warning(format!("{subject} rejected {rows}: {reason}"));
        }
    }

    pub fn render(&self, tables: &[Table], census: &Census, subscribers: usize) -> String {
        let mut text = String::new();
        let by_table: [(_, _, &dyn Fn(usize) -> f64); 3] = [
            ("table_rows", "Rows in a table.", &|at| {
                census.rows[at] as f64
            }),
            ("table_bytes", "Memory that a table takes.", &|at| {
                census.footprints[at] as f64
            }),
            ("rows_written_total", "Rows given to a table.", &|at| {
                self.rows_written[at].get()
            }),
        ];
        for (name, help, value) in by_table {
            heading(name, help, &mut text);
            for (at, table) in tables.iter().enumerate() {
                let label = table
                    .name
                    .replace('\\', "\\\\")
                    .replace('"', "\\\"")
                    .replace('\n', "\\n");
                let _ = writeln!(text, "weir_{name}{{table=\"{label}\"}} {}", value(at));
            }
        }
        for (name, help, value) in [
            ("subscribers", "Open subscriptions.", subscribers as f64),
            (
                "dropped_subscribers_total",
                "Subscriptions that fell too far behind.",
                self.dropped_subscribers.get(),
            ),
            (
                "events_total",
                "Changes sent to subscribers.",
                self.events.get(),
            ),
            (
                "queries_total",
                "Statements and subscriptions asked for.",
                self.queries.get(),
            ),
            (
                "refusals_total",
                "Requests that were refused.",
                self.refusals.get(),
            ),
            (
                "rejects_total",
                "Records of files, and rows of live queries, that could not be used.",
                self.rejects.get(),
            ),
            (
                "failed_rules_total",
                "Alerts and standing inserts that have stopped.",
                self.failed_rules.get(),
            ),
            (
                "actions_total",
                "Webhooks and commands that succeeded.",
                self.actions.get(),
            ),
            (
                "failed_actions_total",
                "Webhooks and commands that were given up.",
                self.failed_actions.get(),
            ),
            (
                "state_bytes",
                "Size of the state folder.",
                census.bytes_on_disk as f64,
            ),
            (
                "syncs_total",
                "Groups of writes put on disk.",
                self.syncs.get(),
            ),
            (
                "sync_seconds_total",
                "Time spent on that.",
                self.sync_micros.get() / 1e6,
            ),
        ] {
            heading(name, help, &mut text);
            let _ = writeln!(text, "weir_{name} {value}");
        }
        text
    }
}

fn heading(name: &str, help: &str, text: &mut String) {
    let kind = if name.ends_with("_total") {
        "counter"
    } else {
        "gauge"
    };
    let _ = writeln!(text, "# HELP weir_{name} {help}\n# TYPE weir_{name} {kind}");
}
