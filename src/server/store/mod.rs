//! The tables. One thread, the [`keeper`], owns them, and so puts all changes in one order.
//! Everyone else sends it orders through a [`Store`], and sees only what is in the journal.

mod batch;
mod inbox;
mod keeper;
mod record;
mod recovery;
mod rows;
mod standing;
mod table;

use std::collections::BTreeMap;
use std::sync::{Arc, Weak, mpsc};

use tokio::sync::oneshot;

pub use batch::Batch;
pub use inbox::{Inbox, News};
pub use keeper::Keeper;
pub use record::{Commit, Delta, Record};
pub use rows::Rows;

use super::refusal::Refusal;

/// Small values that are kept with the tables, by name: saved queries, and how far files have been
/// read and alerts delivered.
pub type Marks = BTreeMap<String, Arc<[u8]>>;

/// Changes that are made together, or not at all.
#[derive(Default)]
pub struct Write {
    pub change: Option<(usize, Change)>,
    /// An empty value removes the mark.
    pub mark: Option<(String, Vec<u8>)>,
}

pub enum Change {
    Rows(Batch),
    /// The same, except that a row which is wrong is passed over.
    Records(Batch),
    /// Removes the rows with these numbers, unless they have changed since a snapshot at this time.
    Delete(Vec<i64>, i64),
}

impl Write {
    pub fn of_table(table: usize, change: Change) -> Self {
        Self {
            change: Some((table, change)),
            mark: None,
        }
    }

    pub fn of_mark(name: String, value: Vec<u8>) -> Self {
        Self {
            change: None,
            mark: Some((name, value)),
        }
    }
}

/// Some of the tables, as they stood at one time.
#[derive(Clone)]
pub struct Snapshot {
    pub time: i64,
    /// By table. Those that were not asked for are empty.
    pub tables: Vec<Rows>,
}

/// What there is, without the rows themselves.
pub struct Census {
    /// By table.
    pub rows: Vec<usize>,
    pub footprints: Vec<usize>,
    pub marks: Marks,
    pub bytes_on_disk: u64,
}

enum Order {
    Write(Write, oneshot::Sender<Result<usize, Refusal>>),
    Read(Reading),
    Stop,
}

enum Reading {
    /// The inbox gets every commit after the snapshot, and no other.
    Snapshot(Vec<usize>, Weak<Inbox>, oneshot::Sender<Snapshot>),
    Census(oneshot::Sender<Census>),
}

#[derive(Clone)]
pub struct Store(mpsc::Sender<Order>);

/// The keeper's answer, which does not come if it has stopped.
pub struct Reply<T>(oneshot::Receiver<T>);

impl<T> Reply<T> {
    pub async fn get(self) -> Result<T, Refusal> {
        self.0.await.map_err(|_| Refusal::shutting_down())
    }

    /// For a thread that may block.
    pub fn wait(self) -> Result<T, Refusal> {
        self.0.blocking_recv().map_err(|_| Refusal::shutting_down())
    }
}

impl Store {
    /// Answers, once the write is on disk, with the number of rows that it took or deleted.
    pub fn write(&self, write: Write) -> Reply<Result<usize, Refusal>> {
        self.ask(|reply| Order::Write(write, reply))
    }

    pub fn snapshot(&self, tables: Vec<usize>, inbox: Weak<Inbox>) -> Reply<Snapshot> {
        self.ask(|reply| Order::Read(Reading::Snapshot(tables, inbox, reply)))
    }

    pub fn census(&self) -> Reply<Census> {
        self.ask(|reply| Order::Read(Reading::Census(reply)))
    }

    /// The keeper does what it has been asked so far, and returns.
    pub fn stop(&self) {
        let _ = self.0.send(Order::Stop);
    }

    fn ask<T>(&self, order: impl FnOnce(oneshot::Sender<T>) -> Order) -> Reply<T> {
        let (reply, answer) = oneshot::channel();
        // An order that no one takes drops its reply, which says as much.
        let _ = self.0.send(order(reply));
        Reply(answer)
    }
}
