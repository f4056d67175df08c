//! `weir serve`, through its HTTP API. Each step waits for an answer or a condition.

mod alerts;
mod client;
mod durability;
mod files;
mod guards;
mod requests;
mod subscriptions;

use std::time::{Duration, Instant};

use serde_json::Value;

use crate::program::Folder;
use client::{Feed, PATIENCE, Server};

const ITEMS: &str = "CREATE TABLE items (id VARCHAR PRIMARY KEY, shelf VARCHAR, qty BIGINT);\n";

fn serve(script: &str, arguments: &[&str]) -> (Folder, Server) {
    let folder = Folder::new();
    let server = restart(&folder, script, arguments).unwrap();
    (folder, server)
}

fn restart(folder: &Folder, script: &str, arguments: &[&str]) -> Result<Server, String> {
    folder.write("app.sql", script);
    Server::start(&folder.path(""), arguments)
}

/// Waits until `look` gives what is wanted.
#[track_caller]
fn eventually<T: PartialEq<W> + std::fmt::Debug, W>(wanted: W, mut look: impl FnMut() -> T) {
    let began = Instant::now();
    while let Some(got) = Some(look()).filter(|got| *got != wanted) {
        assert!(began.elapsed() < PATIENCE, "it is still {got:?}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

/// The body of a success, or else the status and the message.
fn outcome((status, body): (u16, String)) -> String {
    match status {
        200 => body.trim_end().to_owned(),
        _ => format!(
            "{status} {}",
            json(&body)["error"]["message"].as_str().unwrap()
        ),
    }
}

impl Server {
    fn ask(&self, request: &str, body: &str) -> String {
        outcome(self.connect().ask(request, "", body))
    }

    fn try_publish(&self, table: &str, rows: &str) -> String {
        self.ask(&format!("POST /api/tables/{table}/rows"), rows)
    }

    #[track_caller]
    fn publish(&self, table: &str, rows: &str) {
        let answer = self.try_publish(table, rows);
        assert!(answer.starts_with("{\"rows\":"), "{answer}");
    }

    /// The rows as CSV with no header, and a space between them.
    fn query(&self, sql: &str) -> String {
        match self.connect().ask("POST /api/query?format=csv", "", sql) {
            (200, csv) => Vec::from_iter(csv.lines().skip(1)).join(" "),
            refusal => outcome(refusal),
        }
    }

    fn subscribe(&self, sql: &str) -> Feed {
        self.try_subscribe(sql, "").unwrap()
    }
}

impl Feed {
    /// Checks the next events. `[` and `]` are around a snapshot, and `+`, `~` or `-` is before
    /// a row's values, in order of their names.
    #[track_caller]
    fn expect(&mut self, events: &str) {
        let spell = |(name, data): (String, String)| {
            let sign = match name.as_str() {
                "snapshot_begin" => return "[".into(),
                "snapshot_end" => return "]".into(),
                "add" => '+',
                "update" => '~',
                "remove" => '-',
                _ => return name,
            };
            let data = json(&data);
            let values = data["row"].as_object().unwrap().values();
            format!(
                "{sign}{}",
                Vec::from_iter(values.map(Value::to_string))
                    .join(",")
                    .replace('"', "")
            )
        };
        let got: Vec<_> = self
            .take(events.split_whitespace().count())
            .map(spell)
            .collect();
        assert_eq!(got.join(" "), events);
    }
}
