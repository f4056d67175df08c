//! Topics: partitioned logs of messages, such as Kafka's.
//!
//! These traits are all that the runtime knows of them, so it needs no client library, and a test
//! needs no broker.

mod parcel;
mod reader;

use std::collections::BTreeMap;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use weir_ir::Source;

pub use parcel::Parcel;
pub(crate) use reader::TopicReader;

use crate::Result;
use crate::time::Calendar;

/// Opens topics, given their [names](Source::topic) and options.
pub trait Broker: Send + Sync {
    /// Whether a name is a topic if nothing says what else it is.
    fn takes_any_name(&self) -> bool;

    /// `calendar` reads any time among the options.
    fn read(&self, source: &Source, calendar: &Calendar) -> Result<Box<dyn PartitionedSource>>;

    /// Opens the target of an `INSERT INTO`.
    fn write(&self, target: &Source, may_create: bool) -> Result<Box<dyn KeyedSink>>;
}

/// By partition, the offset to read next. There may be no message with that very offset.
pub type Offsets = BTreeMap<i32, i64>;

pub type Acknowledgement = Box<dyn FnOnce() + Send>;

/// A topic to be read.
pub trait PartitionedSource: Send {
    /// Equal in two runs if the offsets of one mean the same to the other.
    fn lineage(&self) -> String;

    /// Whether it will come to an [`Event::End`].
    fn is_finite(&self) -> bool;

    /// Some values, which stay to be read. If `waits`, only a finite topic gives none.
    fn sample(&mut self, waits: bool) -> Result<Vec<Vec<u8>>>;

    /// Starts to read its `share` of the partitions, without waiting. A run that resumes gives what
    /// it `saved`, and a partition that is not there is read from its beginning. Returns where
    /// each starts. All are taken to be [behind](Event::Behind).
    fn start(&mut self, share: Share, saved: Option<&Offsets>) -> Result<Offsets>;

    /// Gives `take` what has happened, in order, until it answers false or there is no more.
    fn poll(&mut self, take: &mut dyn FnMut(Event<'_>) -> bool) -> Result<()>;

    /// Becomes readable when there is more to poll.
    fn descriptor(&self) -> Option<Arc<OwnedFd>> {
        None
    }

    /// What is to be called once all before these offsets has had its effect for good.
    fn acknowledgement(&mut self, _offsets: &Offsets) -> Option<Acknowledgement> {
        None
    }
}

/// What happens in a partition, which is named by its number.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// Its offsets rise, perhaps with gaps. There may be more behind it.
    Message(i32, i64, Message<'a>),
    /// It may have messages that have not been given.
    Behind(i32),
    /// It has none.
    CaughtUp(i32),
    /// There is no more to give before this offset.
    Reached(i32, i64),
    /// No partition will give any more.
    End,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Message<'a> {
    pub key: Option<&'a [u8]>,
    /// `None` in a tombstone, which removes its key.
    pub value: Option<&'a [u8]>,
    /// In milliseconds from the epoch.
    pub timestamp: Option<i64>,
}

/// The partitions that one of several processes reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share {
    /// From 0.
    pub node: usize,
    pub nodes: usize,
}

impl Share {
    pub const ALL: Self = Self { node: 0, nodes: 1 };

    pub fn has(self, partition: i32) -> bool {
        partition as usize % self.nodes == self.node
    }
}

/// A topic to be written.
pub trait KeyedSink: Send {
    /// Messages with one key stay in order. This waits only while too many are on their way.
    fn send(&mut self, message: Message<'_>) -> Result<()>;

    /// Fails if a message that was sent is known to have been refused.
    fn check(&mut self) -> Result<()> {
        Ok(())
    }

    /// Waits until all that was sent has been acknowledged.
    fn flush(&mut self) -> Result<()>;
}
