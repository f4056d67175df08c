//! Makes a server's events into the rows of a query, which are then printed as any others are.

use std::io::{BufRead, BufReader, Read};
use std::sync::mpsc::{self, SyncSender};
use std::thread;

use weir_ir::Behavior;
use weir_runtime::time::Calendar;
use weir_runtime::value::json::{self, Node};

use super::server::{Field, elements, fields, text_of};
use super::statement;
use crate::run::Fact;
use crate::{Motion, Query, Ranking, RunError, Stopper, Type, Value};

/// A record of 64 MiB, with each byte escaped.
const LONGEST_LINE: u64 = 6 * (64 << 20);
const ROWS_AT_A_TIME: usize = 1024;
const LEADING_COLUMNS: [(&str, Type); 2] = [("_op", Type::Varchar), ("_time", Type::Timestamp)];

/// Some rows, or `None` when there are no more.
type Delivery = Option<Result<Vec<Vec<Fact>>, RunError>>;

/// An answer whose columns are known.
pub struct Answer<R> {
    events: BufReader<R>,
    columns: Vec<Field>,
    behavior: Behavior,
}

impl<R: Read + Send + 'static> Answer<R> {
    /// A result that `is_live` is given as changes, dated when they arrive.
    pub fn begin(body: R, sql: &str, is_live: bool) -> Result<Self, RunError> {
        let mut events = BufReader::with_capacity(64 << 10, body);
        let (name, data) = loop {
            if let Some(event) = next_event(&mut events)? {
                break event;
            }
        };
        if name != "snapshot_begin" {
            return Err(nonsense());
        }
        let (columns, mut behavior) = (fields(Node(&data)), Behavior::default());
        let leading = if is_live { LEADING_COLUMNS.len() } else { 0 };
        behavior.measure = measure(&columns, sql).map(|column| leading + column);
        if is_live {
            behavior.motion = Motion::Changes;
            behavior.key = Some(vec![leading + columns.len()]);
            behavior.order = elements(Node(&data).member("order"), |term| {
                let name = text_of(term.member("column")?)?;
                let is_set = |flag| term.member(flag) == Some(Node("true"));
                Some(Ranking {
                    column: leading + columns.iter().position(|it| it.name == name)?,
                    descending: is_set("descending"),
                    nulls_first: is_set("nulls_first"),
                })
            });
        }
        Ok(Self {
            events,
            columns,
            behavior,
        })
    }

    /// A read cannot be cut short, so one thread waits for the server and another for `stopper`.
    pub fn into_query(self, stopper: Stopper) -> Result<Query, RunError> {
        let leading = LEADING_COLUMNS.into_iter().filter(|_| self.is_live());
        let columns = leading.chain(self.columns.iter().map(|it| (&*it.name, Type::Any)));
        let (sender, deliveries) = mpsc::sync_channel::<Delivery>(4);
        let rows = deliveries.into_iter().map_while(|it| it);
        let query = Query::of_relay(&Vec::from_iter(columns), self.behavior.clone(), rows);
        let ender = sender.clone();
        let relay = move || _ = sender.send(self.relay(&sender).err().map(Err));
        let end = move || _ = (stopper.wait(), ender.send(None));
        (thread::Builder::new().spawn(relay))
            .and_then(|_| thread::Builder::new().spawn(end))
            .map_err(RunError::io("starting a thread"))?;
        Ok(query)
    }

    fn is_live(&self) -> bool {
        self.behavior.motion == Motion::Changes
    }

    fn relay(mut self, sender: &SyncSender<Delivery>) -> Result<(), RunError> {
        loop {
            let mut rows = Vec::new();
            let has_more = self.read_arrived(&mut rows);
            if sender.send(Some(Ok(rows))).is_err() || !has_more? {
                return Ok(());
            }
        }
    }

    /// Returns whether more is to come.
    fn read_arrived(&mut self, rows: &mut Vec<Vec<Fact>>) -> Result<bool, RunError> {
        let calendar = Calendar::default();
        loop {
            if let Some((name, data)) = next_event(&mut self.events)? {
                match name.as_str() {
                    "add" | "update" | "remove" => {
                        rows.push(self.row(name, Node(&data), &calendar)?)
                    }
                    "snapshot_end" if !self.is_live() => return Ok(false),
                    _ => {}
                }
            }
            if self.events.buffer().is_empty() || rows.len() >= ROWS_AT_A_TIME {
                return Ok(true);
            }
        }
    }

    fn row(&self, op: String, data: Node<'_>, calendar: &Calendar) -> Result<Vec<Fact>, RunError> {
        let mut values = Vec::from_iter(self.columns.iter().map(|_| Fact::new(Value::Null)));
        let (mut next, mut scratch) = (0, String::new());
        data.member("row")
            .ok_or_else(nonsense)?
            .each_member(|name, node| {
                let mut places = (next..self.columns.len()).chain(0..next);
                let Some(at) = places.find(|&at| self.columns[at].name == name) else {
                    return;
                };
                let ty = self.columns[at].ty.as_str();
                values[at] = Fact::new(match node.value(&mut scratch) {
                    Value::Text(text)
                        if ty == "TIMESTAMP"
                            && let Some(time) = calendar.parse(text) =>
                    {
                        Value::Timestamp(time.nanos)
                    }
                    Value::Double(_) if ty.starts_with("DECIMAL") => json::number(node.0, true),
                    value => value,
                });
                next = at + 1;
            });
        if self.is_live() {
            let key = Fact::Text(data.member("key").ok_or_else(nonsense)?.0.into());
            let now = Fact::new(Value::Timestamp(calendar.now()));
            values.splice(..0, [Fact::Text(op), now]);
            values.push(key);
        }
        Ok(values)
    }
}

/// The last number that a grouped query does not group by.
fn measure(columns: &[Field], sql: &str) -> Option<usize> {
    let after = statement::names(sql).skip_while(|it| it != "group");
    let keys = Vec::from_iter(after.take_while(|it| it != "order" && it != "having"));
    let is_amount = |it: &Field| it.ty != "VARCHAR" && !keys.contains(&it.name.to_lowercase());
    columns
        .iter()
        .rposition(is_amount)
        .filter(|_| !keys.is_empty())
}

/// The name and the JSON of what comes before the next empty line, unless that is only a comment.
fn next_event(events: &mut impl BufRead) -> Result<Option<(String, String)>, RunError> {
    let (mut name, mut data, mut line) = (String::new(), String::new(), String::new());
    loop {
        line.clear();
        let room = LONGEST_LINE.saturating_sub(data.len() as u64);
        let read = events.by_ref().take(room).read_line(&mut line);
        if read.is_err() || !line.ends_with('\n') {
            return Err(RunError::Input(
                "the connection to the server was lost".into(),
            ));
        }
        match line.trim_end().split_once(':') {
            Some(("event", value)) => name = value.trim().into(),
            Some(("data", value)) => data += value,
            None if line.trim_end().is_empty() => break,
            _ => {}
        }
    }
    if name.is_empty() {
        return Ok(None);
    }
    let data = json::validate(data.trim()).ok_or_else(nonsense)?;
    if name == "error" {
        let message = Node(&data).member("message").and_then(text_of);
        return Err(message.map_or_else(nonsense, RunError::Input));
    }
    Ok(Some((name, data.into())))
}

fn nonsense() -> RunError {
    RunError::Input("the server's answer is not one that weir gives".into())
}
