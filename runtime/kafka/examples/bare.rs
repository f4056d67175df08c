//! The yardstick of `tests/e2e/kafka.d/bench`: takes so many messages and does nothing with them.
//!
//! Usage: `bare SERVERS TOPIC PARTITIONS MESSAGES`

use std::error::Error;
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [servers, topic, partitions, messages] = arguments.as_slice() else {
        return Err("usage: bare SERVERS TOPIC PARTITIONS MESSAGES".into());
    };
    // It fetches as weir does, which is much faster than with librdkafka's defaults.
    let consumer: BaseConsumer = ClientConfig::new()
        .set("bootstrap.servers", servers)
        .set("group.id", "bare")
        .set("enable.auto.commit", "false")
        .set("enable.auto.offset.store", "false")
        .set("fetch.wait.max.ms", "100")
        .set("fetch.queue.backoff.ms", "5")
        .create()?;
    consumer.fetch_metadata(Some(topic), Duration::from_secs(10))?;
    let mut all = TopicPartitionList::new();
    all.add_partition_range(topic, 0, partitions.parse::<i32>()? - 1);
    all.set_all_offsets(Offset::Offset(0))?;
    consumer.assign(&all)?;
    let mut bytes = 0;
    for message in consumer.iter().take(messages.parse()?) {
        bytes += message?.payload().map_or(0, <[u8]>::len);
    }
    println!("{bytes}");
    // Closing the consumer is no part of what is measured.
    std::process::exit(0)
}
