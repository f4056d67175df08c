//! Nets the rows that a live query adds and takes back into one change for each of its keys.
//!
//! It holds a key's rows only until it is drained. So a subscriber that keeps up costs nothing
//! here, and one that does not is sent less.

use std::cmp::Ordering;

use foldhash::HashMap;
use weir_runtime::value::order;

use crate::hosted::{Key, Shape};
use crate::server::cells;
use crate::{Change, Ranking, Row, Value};

/// A guess at what the maps and the allocator spend on an entry.
const OVERHEAD: usize = 96;

pub struct Ledger {
    width: usize,
    key: Key,
    pending: HashMap<Identity, Net>,
    /// For a key of columns, the number of each row that is in the result as it was last drained.
    numbers: HashMap<Box<[u8]>, i64>,
    /// Counts the rows noted, and the numbers given.
    noted: i64,
    numbered: i64,
    pending_bytes: usize,
    number_bytes: usize,
    scratch: Vec<u8>,
}

#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Number(i64),
    Cells(Box<[u8]>),
}

/// A key's row before the pending changes, and after them. It has at least one of the two.
struct Net {
    place: i64,
    before: Option<Box<[u8]>>,
    after: Option<Box<[u8]>>,
}

pub struct Event<'a> {
    pub change: Change,
    /// It names the row from its addition to its removal.
    pub key: i64,
    /// The columns that were asked for come first.
    pub cells: &'a [u8],
}

impl Ledger {
    pub fn new(shape: &Shape) -> Self {
        Self {
            width: shape.width,
            key: shape.key.clone(),
            pending: HashMap::default(),
            numbers: HashMap::default(),
            noted: 0,
            numbered: 0,
            pending_bytes: 0,
            number_bytes: 0,
            scratch: Vec::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    pub fn pending_bytes(&self) -> usize {
        self.pending_bytes
    }

    pub fn bytes(&self) -> usize {
        self.pending_bytes + self.number_bytes
    }

    pub fn note(&mut self, row: Row<'_>, is_removal: bool) {
        self.noted += 1;
        let identity = match &self.key {
            Key::Number(at) if let Value::Integer(number) = row[*at] => Identity::Number(number),
            Key::Columns(places) => {
                Identity::Cells(encoded(places.iter().map(|&at| row[at]), &mut self.scratch))
            }
            _ => Identity::Number(self.noted),
        };
        let cells = encoded(row.values(), &mut self.scratch);
        let mut net = match self.pending.remove(&identity) {
            Some(net) => {
                self.pending_bytes -= net.bytes();
                net
            }
            None => Net {
                place: self.noted,
                before: None,
                after: None,
            },
        };
        match is_removal {
            false => net.after = Some(cells),
            true if net.after.as_ref() == Some(&cells) => net.after = None,
            true => net.before = Some(cells),
        }
        if net.before.is_some() || net.after.is_some() {
            self.pending_bytes += net.bytes();
            self.pending.insert(identity, net);
        }
    }

    /// Gives the removals, and then the rest: by `terms`, or else as they first changed.
    pub fn drain(&mut self, terms: &[Ranking], mut give: impl FnMut(Event<'_>)) {
        let mut nets: Vec<_> = self.pending.drain().collect();
        self.pending.shrink_to(256);
        self.pending_bytes = 0;
        nets.sort_unstable_by_key(|(_, net)| (net.after.is_some(), net.place));
        if !terms.is_empty() {
            nets.sort_by(|a, b| compare(terms, a.1.latest(), b.1.latest()));
        }
        for (identity, net) in nets {
            let (key, was_there) = self.number(identity, &net);
            let shown = |row| cells::prefix(row, self.width);
            let change = match (&net.before, &net.after) {
                (_, None) => Change::Remove,
                (Some(before), Some(after)) if shown(before) == shown(after) => continue,
                _ if was_there => Change::Update,
                _ => Change::Add,
            };
            give(Event {
                change,
                key,
                cells: net.latest(),
            });
        }
    }

    /// A row's number, and whether it had one. A window that is corrected is not first taken back.
    fn number(&mut self, identity: Identity, net: &Net) -> (i64, bool) {
        let cells = match identity {
            Identity::Number(number) => return (number, net.before.is_some()),
            Identity::Cells(cells) => cells,
        };
        let (known, bytes) = (self.numbers.get(&cells).copied(), cells.len() + OVERHEAD);
        match (known, &net.after) {
            (Some(_), Some(_)) => {}
            (Some(_), None) => {
                self.numbers.remove(&cells);
                self.number_bytes -= bytes;
            }
            (None, _) => {
                self.numbered += 1;
                self.numbers.insert(cells, self.numbered);
                self.number_bytes += bytes;
            }
        }
        (known.unwrap_or(self.numbered), known.is_some())
    }
}

impl Net {
    fn latest(&self) -> &[u8] {
        self.after
            .as_deref()
            .or(self.before.as_deref())
            .unwrap_or_default()
    }

    fn bytes(&self) -> usize {
        OVERHEAD
            + self
                .before
                .iter()
                .chain(&self.after)
                .map(|row| row.len())
                .sum::<usize>()
    }
}

fn encoded<'a>(values: impl Iterator<Item = Value<'a>>, scratch: &mut Vec<u8>) -> Box<[u8]> {
    scratch.clear();
    values.for_each(|value| cells::put(value, scratch));
    scratch.as_slice().into()
}

fn compare(terms: &[Ranking], a: &[u8], b: &[u8]) -> Ordering {
    let by = |term: &Ranking| {
        let [a, b] = [a, b].map(|row| cells::values(row).nth(term.column).unwrap_or_default());
        match (a.is_null(), b.is_null()) {
            (false, false) if term.descending => order(b, a),
            (false, false) => order(a, b),
            (a, b) if term.nulls_first => b.cmp(&a),
            (a, b) => a.cmp(&b),
        }
    };
    terms
        .iter()
        .map(by)
        .find(|it| it.is_ne())
        .unwrap_or(Ordering::Equal)
}
