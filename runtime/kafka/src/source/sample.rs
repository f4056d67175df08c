//! Looks at some of a topic's values, before it is read.

use std::collections::BTreeMap;

use rdkafka::consumer::Consumer;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::{Message, Offset};
use weir_runtime::Result;
use weir_runtime::topic::Offsets;

use super::TopicSource;
use crate::client::PAUSE;
use crate::layout;

/// A sample is so many messages from each of so many partitions.
const SAMPLED_MESSAGES: i64 = 200;
const SAMPLED_PARTITIONS: usize = 8;

impl TopicSource {
    pub(super) fn take_sample(&self, waits: bool) -> Result<Vec<Vec<u8>>> {
        let (mut ends, mut has_said) = (self.ends.clone(), false);
        loop {
            let values = self.read_sample(&ends)?;
            if !waits || self.stops_at_end || values.iter().any(|value| !value.is_empty()) {
                return Ok(values);
            }
            if !std::mem::replace(&mut has_said, true) {
                let context = self.consumer.context();
                context.notice("waiting for a first message, to learn its columns");
            }
            let sampled = ends.clone();
            while ends == sampled {
                std::thread::sleep(PAUSE);
                ends = self.offsets(Offset::End)?;
            }
        }
    }

    /// The first values that will be read, or the last before those if there are few. They are in
    /// order of partition, so that every process which reads a share sees the same.
    fn read_sample(&self, ends: &Offsets) -> Result<Vec<Vec<u8>>> {
        let from = ends.iter().filter_map(|(partition, &end)| {
            let (&first, &start) = (self.firsts.get(partition)?, self.starts.get(partition)?);
            (first < end).then(|| (*partition, start.min(end - SAMPLED_MESSAGES).max(first)))
        });
        let mut open: Offsets = from.take(SAMPLED_PARTITIONS).collect();
        let mut values = BTreeMap::<i32, Vec<Vec<u8>>>::new();
        self.assign(layout::list_of(&self.topic, &open))?;
        while !open.is_empty() {
            let done = match self.consumer.poll(PAUSE) {
                Some(Ok(message)) if open.contains_key(&message.partition()) => {
                    let partition = message.partition();
                    let own = values.entry(partition).or_default();
                    own.extend(message.payload().map(<[u8]>::to_vec));
                    let is_last = message.offset() + 1 >= ends[&partition];
                    (is_last || own.len() as i64 == SAMPLED_MESSAGES).then_some(partition)
                }
                Some(Err(KafkaError::PartitionEOF(partition))) => Some(partition),
                Some(Err(error)) => {
                    if self.is_outage(error)? {
                        self.consumer.context().note_waiting(Code::AllBrokersDown);
                    }
                    None
                }
                Some(Ok(_)) | None => None,
            };
            if let Some(partition) = done.filter(|it| open.remove(it).is_some()) {
                self.unassign(partition)?;
            }
        }
        Ok(values.into_values().flatten().collect())
    }
}
