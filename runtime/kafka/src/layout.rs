//! Questions to a broker about a topic's partitions.

use rdkafka::client::Client;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::{Offset, TopicPartitionList};
use weir_runtime::topic::Offsets;

use crate::client::{Context, PATIENCE};

/// How many partitions the topic has. `None` if there is no such topic.
pub fn partitions(client: &Client<Context>, topic: &str) -> KafkaResult<Option<i32>> {
    let metadata = client.fetch_metadata(Some(topic), PATIENCE)?;
    let Some(found) = metadata.topics().first() else {
        return Ok(None);
    };
    match found.error().map(Code::from) {
        None => Ok(Some(found.partitions().len() as i32)),
        Some(Code::UnknownTopicOrPartition) => Ok(None),
        Some(code) => Err(KafkaError::MetadataFetch(code)),
    }
}

/// The offset of each of the first `count` partitions at its beginning, at its end, or at a time
/// that is given as an offset. One with nothing so late is left out.
pub fn offsets(
    consumer: &BaseConsumer<Context>,
    topic: &str,
    count: i32,
    place: Offset,
) -> KafkaResult<Offsets> {
    let asked = list(topic, (0..count).map(|partition| (partition, place)))?;
    absolute(&consumer.offsets_for_times(asked, PATIENCE)?)
}

pub fn list(
    topic: &str,
    places: impl IntoIterator<Item = (i32, Offset)>,
) -> KafkaResult<TopicPartitionList> {
    let mut list = TopicPartitionList::new();
    for (partition, offset) in places {
        list.add_partition(topic, partition).set_offset(offset)?;
    }
    Ok(list)
}

pub fn list_of(topic: &str, offsets: &Offsets) -> KafkaResult<TopicPartitionList> {
    list(
        topic,
        offsets.iter().map(|it| (*it.0, Offset::Offset(*it.1))),
    )
}

/// Those of the list's offsets that are numbers.
pub fn absolute(list: &TopicPartitionList) -> KafkaResult<Offsets> {
    let mut offsets = Offsets::new();
    for element in list.elements() {
        element.error()?;
        if let Offset::Offset(offset) = element.offset() {
            offsets.insert(element.partition(), offset);
        }
    }
    Ok(offsets)
}
