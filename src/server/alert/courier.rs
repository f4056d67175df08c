//! A thread for each action of each alert, which performs it for one row after another.
//!
//! Each keeps a mark of how far it has come, so what is undone at a crash is done after it.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;

use super::action::Action;
use super::{Alert, COLUMNS, MOST_ROWS};
use crate::cli::message;
use crate::server::cells::{self, Reader};
use crate::server::json::ObjectWriter;
use crate::server::metrics::Metrics;
use crate::server::store::{Marks, Record, Store, Write};
use crate::{RunError, Value};

const MARK: &str = "delivered/";

#[derive(Default)]
pub struct Couriers(Vec<Route>);

struct Route {
    alert: String,
    /// The rows with lower numbers have been seen to.
    first: i64,
    queue: SyncSender<Record>,
    metrics: Arc<Metrics>,
}

struct Courier {
    title: String,
    action: Action,
    mark: String,
    store: Store,
    metrics: Arc<Metrics>,
}

type NewMarks = Vec<(String, Vec<u8>)>;

impl Couriers {
    /// An action that is new starts at the row `next_number`. Also gives the marks to be written.
    pub fn hire<'a>(
        alerts: impl Iterator<Item = &'a Alert>,
        marks: &Marks,
        next_number: i64,
        store: &Store,
        metrics: &Arc<Metrics>,
    ) -> Result<(Self, NewMarks), RunError> {
        let old = marks.keys().filter(|name| name.starts_with(MARK));
        let (mut routes, mut written) = (
            Vec::new(),
            Vec::from_iter(old.map(|it| (it.clone(), Vec::new()))),
        );
        for alert in alerts {
            for (index, action) in alert.actions.iter().enumerate() {
                let mark = format!("{MARK}{index}/{}", alert.name);
                let first = marks
                    .get(&mark)
                    .and_then(|it| Reader(it).integer())
                    .unwrap_or(next_number);
                written.push((mark.clone(), first.to_le_bytes().into()));
                let courier = Courier {
                    title: format!("the {} of alert `{}`", action.kind(), alert.name),
                    action: action.clone(),
                    mark,
                    store: store.clone(),
                    metrics: metrics.clone(),
                };
                let (queue, rows) = mpsc::sync_channel(MOST_ROWS);
                let thread = thread::Builder::new()
                    .name("courier".into())
                    .spawn(|| courier.run(rows));
                thread.map_err(RunError::io("starting a thread"))?;
                routes.push(Route {
                    alert: alert.name.clone(),
                    first,
                    queue,
                    metrics: metrics.clone(),
                });
            }
        }
        Ok((Self(routes), written))
    }

    /// Takes a row of `LVAlerts` that is on disk, and never waits.
    pub fn send(&self, record: &Record) {
        let name = cells::values(record.cells()).nth(1);
        for route in &self.0 {
            if name == Some(Value::Text(&route.alert))
                && record.number() >= route.first
                && route.queue.try_send(record.clone()).is_err()
            {
                route.metrics.failed_actions.add(1);
            }
        }
    }
}

impl Courier {
    fn run(self, rows: Receiver<Record>) {
        let objects = ObjectWriter::new(COLUMNS.map(|column| column.0));
        for record in rows {
            let mut json = String::new();
            objects.write(record.cells(), &mut json);
            json.push('\n');
            match self.action.perform(record.number(), &json) {
                Ok(()) => self.metrics.actions.add(1),
                Err(why) => {
                    self.metrics.failed_actions.add(1);
                    message::warning(format!("{} failed: {why}", self.title));
                }
            }
            let next = (record.number() + 1).to_le_bytes().into();
            if self
                .store
                .write(Write::of_mark(self.mark.clone(), next))
                .wait()
                .is_err()
            {
                return;
            }
        }
    }
}
