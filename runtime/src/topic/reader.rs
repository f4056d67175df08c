//! Gathers a topic's messages into parcels, and knows how far each partition has come.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use weir_ir::Source;
use weir_ir::program::PipelineId;

use super::parcel::{Parcel, Times, push_lines};
use super::{Acknowledgement, Event, Offsets, PartitionedSource, Share};
use crate::source::{Block, Blocks, FileInfo, Next, Slot, Wait};
use crate::{Error, Result, checkpoint, format};

/// A topic is polled at least so often, whatever its descriptor says.
const POLL: Duration = Duration::from_millis(100);
/// A partition that has had nothing for this long no longer holds the watermark back.
const IDLE: Duration = Duration::from_secs(5);

pub(crate) struct TopicReader {
    topic: Box<dyn PartitionedSource>,
    source: Source,
    pub share: Share,
    /// It is read as far as it goes now, and no further.
    pub ends_when_caught_up: bool,
    /// The format, once some values have shown it.
    info: Option<Arc<FileInfo>>,
    has_started: bool,
    /// After the parcels that have been given. `None` until it starts or resumes.
    offsets: Option<Offsets>,
    partitions: BTreeMap<i32, Partition>,
    /// What has been polled. It counts only once the parcels ahead of it have been given.
    pending: VecDeque<Pending>,
    has_ended: bool,
}

/// What a checkpoint holds.
#[derive(Serialize, Deserialize)]
struct Place {
    lineage: String,
    offsets: Offsets,
}

#[derive(Default)]
struct Partition {
    times: Times,
    /// Since when it has been known to have no more.
    quiet_since: Option<Instant>,
    has_caught_up: bool,
}

enum Pending {
    /// With the offset after its last message.
    Parcel(Parcel, i64),
    News(Event<'static>),
}

impl TopicReader {
    /// Also gives a sample, as the lines of a file. If it `waits`, that has a record.
    pub fn open(
        mut topic: Box<dyn PartitionedSource>,
        source: &Source,
        waits: bool,
    ) -> Result<(Self, Vec<u8>)> {
        let values = topic.sample(waits)?;
        if !values.is_empty() && values.iter().all(|value| has_schema_id(value)) {
            return Err(Error::Input(format!(
                "the messages of topic {} are in a schema registry's binary form (Avro or \
                 Protobuf), and weir reads only text",
                source.topic()
            )));
        }
        let mut reader = Self {
            topic,
            source: source.clone(),
            share: Share::ALL,
            ends_when_caught_up: false,
            info: None,
            has_started: false,
            offsets: None,
            partitions: BTreeMap::new(),
            pending: VecDeque::new(),
            has_ended: false,
        };
        let (mut sample, may_be_json) = (Vec::new(), reader.may_be_json());
        for value in values.iter().filter(|value| !value.is_empty()) {
            push_lines(value, may_be_json, &mut sample);
        }
        reader.format_of(&sample)?;
        Ok((reader, sample))
    }

    pub fn is_finite(&self) -> bool {
        self.topic.is_finite()
    }

    /// Goes on from what an earlier run [saved](Blocks::save), if there was one.
    pub fn resume(&mut self, place: &[u8]) -> Result<()> {
        if place.is_empty() {
            return Ok(());
        }
        match checkpoint::decode::<Place>(place) {
            Ok(place) if place.lineage == self.topic.lineage() => {
                self.offsets = Some(place.offsets);
                Ok(())
            }
            _ => Err(Error::Usage(format!(
                "the state is that of a run which read something other than {}; \
                 name another folder, or remove that one to start afresh",
                self.topic.lineage()
            ))),
        }
    }

    fn may_be_json(&self) -> bool {
        let decided = || format::decided(self.source.topic(), &self.source).unwrap_or_default();
        let name = self.info.as_ref().map(|info| info.format.name());
        name.or_else(decided).is_none_or(|name| name == "json")
    }

    /// The first lines that are not blank settle it.
    fn format_of(&mut self, lines: &[u8]) -> Result<Arc<FileInfo>> {
        if let Some(info) = &self.info {
            return Ok(info.clone());
        }
        let info = Arc::new(FileInfo::of_lines(
            self.source.topic(),
            lines,
            &self.source,
        )?);
        self.info = (!lines.trim_ascii().is_empty()).then(|| info.clone());
        Ok(info)
    }

    fn has_ended(&self) -> bool {
        self.has_ended || self.ends_when_caught_up && !self.is_behind()
    }

    /// About `bytes` of one partition's messages, or fewer if no more have arrived.
    fn next_parcel(&mut self, bytes: usize) -> Result<Option<Parcel>> {
        self.start()?;
        loop {
            let is_fresh = self.pending.is_empty();
            if is_fresh && !self.has_ended() {
                self.poll(bytes)?;
            }
            while let Some(pending) = self.pending.pop_front() {
                match pending {
                    Pending::News(event) => self.note(event),
                    Pending::Parcel(mut parcel, next) => {
                        self.note(Event::Behind(parcel.partition));
                        self.note(Event::Reached(parcel.partition, next));
                        parcel.seal();
                        return Ok(Some(parcel));
                    }
                }
            }
            if is_fresh {
                return Ok(None);
            }
        }
    }

    fn start(&mut self) -> Result<()> {
        if !std::mem::replace(&mut self.has_started, true) {
            let offsets = self.topic.start(self.share, self.offsets.as_ref())?;
            offsets.keys().for_each(|&it| self.note(Event::Behind(it)));
            self.offsets = Some(offsets);
        }
        Ok(())
    }

    fn poll(&mut self, mut room: usize) -> Result<()> {
        let may_be_json = self.may_be_json();
        let (pending, partitions) = (&mut self.pending, &mut self.partitions);
        self.topic.poll(&mut |event| {
            let news = match event {
                Event::Message(number, offset, message) => {
                    if !matches!(pending.back(), Some(Pending::Parcel(last, _)) if last.partition == number)
                    {
                        let times = partitions.entry(number).or_default().times.clone();
                        pending.push_back(Pending::Parcel(Parcel::new(number, times), offset));
                    }
                    if let Some(Pending::Parcel(parcel, next)) = pending.back_mut() {
                        room = room.saturating_sub(parcel.push(offset, message, may_be_json));
                        *next = offset + 1;
                    }
                    return room > 0;
                }
                Event::Behind(number) => Event::Behind(number),
                Event::CaughtUp(number) => Event::CaughtUp(number),
                Event::Reached(number, offset) => Event::Reached(number, offset),
                Event::End => Event::End,
            };
            pending.push_back(Pending::News(news));
            true
        })
    }

    fn note(&mut self, event: Event<'_>) {
        match event {
            Event::Message(number, ..) | Event::Behind(number) => {
                self.partitions.entry(number).or_default().quiet_since = None;
            }
            Event::CaughtUp(number) => {
                let partition = self.partitions.entry(number).or_default();
                partition.quiet_since.get_or_insert_with(Instant::now);
                partition.has_caught_up = true;
            }
            Event::Reached(number, offset) => {
                let known = self
                    .offsets
                    .get_or_insert_default()
                    .entry(number)
                    .or_default();
                *known = offset.max(*known);
            }
            Event::End => self.has_ended = true,
        }
    }
}

impl Blocks for TopicReader {
    fn next(&mut self, slot: &mut Slot<'_>) -> Result<Next> {
        Ok(match self.next_parcel(slot.block().len())? {
            Some(parcel) => Next::Block(Block::of_parcel(self.format_of(parcel.text())?, parcel)),
            None if self.has_ended() => Next::End,
            None => Next::Idle(Wait {
                descriptor: self.topic.descriptor(),
                timeout: Some(POLL),
            }),
        })
    }

    fn is_behind(&self) -> bool {
        !self.partitions.values().all(|it| it.has_caught_up)
    }

    /// A partition that is behind stands at its newest row. One that is quiet moves on with the
    /// clock, and soon counts no more.
    fn hold_back(&self, time: i64, pipeline: PipelineId, now: Instant) -> Option<i64> {
        let mut partitions = self.partitions.values().filter(|_| !self.has_ended);
        partitions.try_fold(time, |time, partition| {
            let newest = partition.times.newest(pipeline);
            let own = match partition.quiet_since.map(|since| now - since) {
                None => newest?,
                Some(quiet) => newest
                    .filter(|_| quiet < IDLE)
                    .map_or(time, |it| it.saturating_add(quiet.as_nanos() as i64)),
            };
            Some(time.min(own))
        })
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        self.start()?;
        checkpoint::encode(&Place {
            lineage: self.topic.lineage(),
            offsets: self.offsets.clone().unwrap_or_default(),
        })
    }

    fn acknowledgement(&mut self) -> Option<Acknowledgement> {
        self.topic.acknowledgement(self.offsets.as_ref()?)
    }
}

/// A zero, and then a schema's number in four bytes, of which the first is all but surely zero too.
fn has_schema_id(value: &[u8]) -> bool {
    matches!(value, [0, 0, _, _, _, ..])
}
