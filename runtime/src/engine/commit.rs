//! Makes steps count, in order: their output, their rejects and their lines.
//!
//! A worker leaves its step here and goes on. Whoever leaves the next one due commits it, and all
//! that were waiting behind it.

use std::collections::BTreeMap;
use std::io::{self, Write};

use parking_lot::Mutex;
use weir_ir::SourceId;
use weir_ir::program::Program;

use super::scan::Tally;
use super::turnstile::Progress;
use super::{RowCallback, Sink, Summary};
use crate::encode::{Encoder, MessageEncoder, Messages};
use crate::row::Batch;
use crate::source::{Bookmark, Receipt};
use crate::topic::KeyedSink;
use crate::{Error, Reject, Result};

/// What a step came to.
#[derive(Default)]
pub struct Outcome {
    pub read: Option<Read>,
    /// With lines counted from the start of what was read.
    pub rejects: Vec<Reject>,
    /// By the index of the output.
    pub deliveries: Vec<(usize, Delivery)>,
    pub corrections: u64,
    /// The outputs that have had their last row.
    pub ended: Vec<usize>,
}

pub struct Read {
    pub source: SourceId,
    /// Counts the file's lines. A host's typed rows have none.
    pub bookmark: Option<Bookmark>,
    pub ends_file: bool,
    pub bytes: u64,
    pub tally: Tally,
    /// Frees these records' room in a shared ring.
    pub receipt: Option<Receipt>,
}

impl Read {
    /// Of a block that another node has read.
    pub fn elsewhere(source: SourceId, bytes: u64, tally: Tally) -> Self {
        Self {
            source,
            bookmark: None,
            ends_file: false,
            bytes,
            tally,
            receipt: None,
        }
    }
}

pub enum Delivery {
    Bytes(Vec<u8>),
    Rows(Batch),
    Messages(Messages),
}

/// What the workers make of an output's rows.
pub enum Encoding {
    Lines(Encoder),
    Messages(MessageEncoder),
}

pub struct Commit<'a> {
    pub progress: Progress,
    /// By output, for those that are encoded.
    pub encoders: Vec<Option<Encoding>>,
    waiting: Mutex<Waiting>,
    ledger: Mutex<Ledger<'a>>,
    /// Buffers that have been written, to be filled again.
    spare: Mutex<Vec<Vec<u8>>>,
}

#[derive(Default)]
struct Waiting {
    next: u64,
    outcomes: BTreeMap<u64, Outcome>,
}

struct Ledger<'a> {
    outlets: Vec<Outlet<'a>>,
    on_reject: Box<dyn FnMut(&Reject) + Send + 'a>,
    strict: bool,
    sources: Vec<SourceCount>,
    summary: Summary,
    has_delivered: bool,
    /// Room in a shared ring is freed by a checkpoint, and not by a commit.
    defers_receipts: bool,
}

struct Outlet<'a> {
    to: Receiver<'a>,
    ended: bool,
    /// Its reader went away, and so has not had every row.
    is_broken: bool,
}

enum Receiver<'a> {
    /// The header is held back until there is a row, or the output ends well.
    Writer {
        writer: Box<dyn Write + Send + 'a>,
        name: String,
        header: Vec<u8>,
    },
    Callback {
        callback: RowCallback<'a>,
        columns: usize,
    },
    Topic(Box<dyn KeyedSink>),
}

#[derive(Clone, Default)]
struct SourceCount {
    /// A host's typed rows and its lines of bytes are numbered together.
    typed_rows: u64,
    lines: u64,
    records: u64,
    unusable: u64,
    is_at_end: bool,
    first_reject: Option<Reject>,
    receipt: Option<Receipt>,
}

impl<'a> Commit<'a> {
    pub fn new(
        program: &Program,
        sinks: Vec<Sink<'a>>,
        on_reject: Box<dyn FnMut(&Reject) + Send + 'a>,
        strict: bool,
    ) -> Self {
        let (encoders, outlets) = std::iter::zip(sinks, &program.outputs)
            .map(|(sink, output)| match sink {
                Sink::Rows(callback) => (
                    None,
                    Receiver::Callback {
                        callback,
                        columns: output.columns.len() + output.behavior.hidden.len(),
                    },
                ),
                Sink::Messages { encoder, topic } => {
                    (Some(Encoding::Messages(encoder)), Receiver::Topic(topic))
                }
                Sink::Bytes {
                    encoder,
                    writer,
                    name,
                    continues,
                } => {
                    let mut header = Vec::new();
                    if !continues {
                        encoder.header(&mut header);
                    }
                    (
                        Some(Encoding::Lines(encoder)),
                        Receiver::Writer {
                            writer,
                            name,
                            header,
                        },
                    )
                }
            })
            .map(|(encoder, to)| {
                (
                    encoder,
                    Outlet {
                        to,
                        ended: false,
                        is_broken: false,
                    },
                )
            })
            .unzip();
        let sources = vec![SourceCount::default(); program.sources.len()];
        let ledger = Mutex::new(Ledger {
            outlets,
            on_reject,
            strict,
            sources,
            summary: Summary::default(),
            has_delivered: false,
            defers_receipts: false,
        });
        Self {
            progress: Progress::default(),
            encoders,
            waiting: Mutex::default(),
            ledger,
            spare: Mutex::default(),
        }
    }

    pub fn buffer(&self) -> Vec<u8> {
        self.spare.lock().pop().unwrap_or_default()
    }

    /// Returns whether every output has now ended.
    pub fn submit(&self, step: u64, outcome: Outcome) -> Result<bool> {
        let mut waiting = self.waiting.lock();
        waiting.outcomes.insert(step, outcome);
        // While a step is out being committed, `next` names none, so no one else can take one.
        loop {
            let step = waiting.next;
            let Some(outcome) = waiting.outcomes.remove(&step) else {
                return Ok(false);
            };
            drop(waiting);
            if self.ledger.lock().commit(outcome, &self.spare)? {
                return Ok(true);
            }
            self.progress.complete(step);
            waiting = self.waiting.lock();
            waiting.next += 1;
        }
    }

    pub fn summary(&self) -> Summary {
        self.ledger.lock().summary
    }

    /// A source's typed rows, its records, and those of them that could not be used.
    pub fn counts(&mut self, source: SourceId) -> [u64; 3] {
        let count = &self.ledger.get_mut().sources[source.index()];
        [count.typed_rows, count.records, count.unusable]
    }

    pub fn set_counts(&mut self, source: SourceId, counts: [u64; 3]) {
        let count = &mut self.ledger.get_mut().sources[source.index()];
        [count.typed_rows, count.records, count.unusable] = counts;
    }

    pub fn has_delivered(&mut self) -> bool {
        self.ledger.get_mut().has_delivered
    }

    /// Whether some output has lost rows, so that no checkpoint may say they were given.
    pub fn is_broken(&self) -> bool {
        self.ledger.lock().outlets.iter().any(|it| it.is_broken)
    }

    /// Waits until all that was sent to topics has been acknowledged.
    pub fn flush_topics(&mut self) -> Result<()> {
        self.ledger
            .get_mut()
            .outlets
            .iter_mut()
            .try_for_each(Outlet::flush)
    }

    pub fn defer_receipts(&mut self) {
        self.ledger.get_mut().defers_receipts = true;
    }

    pub fn take_receipts(&mut self) -> Vec<Receipt> {
        let sources = self.ledger.get_mut().sources.iter_mut();
        sources.filter_map(|it| it.receipt.take()).collect()
    }

    pub fn check_usable(&mut self) -> Result<()> {
        self.ledger.get_mut().check_usable()
    }

    /// Ends the outputs that `is_over` picks, as they stand. Returns whether all have now ended.
    pub fn end_outputs(&mut self, is_over: impl Fn(usize) -> bool) -> Result<bool> {
        let ended = (0..self.encoders.len()).filter(|&output| is_over(output));
        let outcome = Outcome {
            ended: ended.collect(),
            ..Outcome::default()
        };
        self.ledger.get_mut().commit(outcome, &self.spare)
    }

    /// The totals, and the sources that were read to the end of their last file.
    pub fn finish(self) -> (Summary, Vec<SourceId>) {
        let ledger = self.ledger.into_inner();
        let sources = (0..).map(SourceId).zip(ledger.sources);
        (
            ledger.summary,
            sources
                .filter_map(|(id, source)| source.is_at_end.then_some(id))
                .collect(),
        )
    }
}

impl Ledger<'_> {
    fn commit(&mut self, mut outcome: Outcome, spare: &Mutex<Vec<Vec<u8>>>) -> Result<bool> {
        if let Some(read) = &outcome.read {
            self.count(read, &mut outcome.rejects);
        }
        self.summary.corrections += outcome.corrections;
        for reject in outcome.rejects {
            self.summary.rejects += 1;
            (self.on_reject)(&reject);
            if self.strict {
                return Err(Error::Rejected(Box::new(reject)));
            }
        }
        if !outcome.ended.is_empty()
            && self.outlets.iter().filter(|outlet| !outlet.ended).count() == 1
        {
            self.check_usable()?;
        }
        for (output, delivery) in outcome.deliveries {
            self.has_delivered = true;
            self.outlets[output].deliver(&delivery)?;
            if let Delivery::Bytes(mut buffer) = delivery {
                buffer.clear();
                spare.lock().push(buffer);
            }
        }
        for output in outcome.ended {
            self.outlets[output].deliver(&Delivery::Bytes(Vec::new()))?;
            self.outlets[output].flush()?;
            self.outlets[output].ended = true;
        }
        let is_over = self.outlets.iter().all(|outlet| outlet.ended);
        // A limit or a closed pipe may have left some of these records unused.
        if let Some(read) = outcome.read.filter(|_| !is_over)
            && let Some(receipt) = read.receipt
        {
            match self.defers_receipts {
                true => self.sources[read.source.index()].receipt = Some(receipt),
                false => receipt.redeem().map_err(Error::io("a shared ring"))?,
            }
        }
        Ok(is_over)
    }

    /// Gives the rejects their lines in the file.
    fn count(&mut self, read: &Read, rejects: &mut [Reject]) {
        let source = &mut self.sources[read.source.index()];
        source.lines =
            (read.bookmark.as_ref()).map_or(source.lines, |it| it.pass_lines(read.tally.lines));
        let lines_before = source.lines.saturating_add(source.typed_rows);
        match read.bookmark {
            Some(_) => source.lines = source.lines.saturating_add(read.tally.lines),
            None => source.typed_rows += read.tally.lines,
        }
        for reject in rejects {
            let Some(record) = &mut reject.record else {
                continue;
            };
            record.line = record.line.saturating_add(lines_before);
            if !reject.kept {
                source.unusable += 1;
                source.first_reject.get_or_insert_with(|| reject.clone());
            }
        }
        source.is_at_end = read.ends_file;
        source.records += read.tally.records;
        self.summary.bytes += read.bytes;
        self.summary.records += read.tally.records;
        self.summary.speculated += read.tally.speculated;
    }

    /// A source of nothing but rejects was taken for something else, and has no honest answer.
    fn check_usable(&self) -> Result<()> {
        let hopeless = self
            .sources
            .iter()
            .filter(|source| source.unusable >= source.records);
        match hopeless
            .filter_map(|source| source.first_reject.as_ref())
            .next()
        {
            Some(first) => Err(Error::Input(format!(
                "no record could be used; the first is {first}"
            ))),
            None => Ok(()),
        }
    }
}

impl Outlet<'_> {
    fn flush(&mut self) -> Result<()> {
        match &mut self.to {
            Receiver::Topic(topic) => topic.flush(),
            _ => Ok(()),
        }
    }

    fn deliver(&mut self, delivery: &Delivery) -> Result<()> {
        match (&mut self.to, delivery) {
            _ if self.ended => {}
            (
                Receiver::Writer {
                    writer,
                    name,
                    header,
                },
                Delivery::Bytes(bytes),
            ) => {
                let written = (writer.write_all(&std::mem::take(header)))
                    .and_then(|()| writer.write_all(bytes))
                    .and_then(|()| writer.flush());
                match written {
                    // Whoever was reading has seen enough.
                    Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                        (self.ended, self.is_broken) = (true, true)
                    }
                    other => other.map_err(Error::io(name))?,
                }
            }
            (Receiver::Topic(topic), Delivery::Messages(messages)) => {
                messages
                    .iter()
                    .try_for_each(|message| topic.send(message))?;
                topic.check()?;
            }
            (Receiver::Callback { callback, columns }, Delivery::Rows(rows)) => {
                let mut values = Vec::with_capacity(*columns);
                for row in rows.rows() {
                    values.clear();
                    values.extend((0..*columns).map(|column| row.get(column)));
                    callback(&values, row.header().weight);
                }
            }
            _ => {}
        }
        Ok(())
    }
}
