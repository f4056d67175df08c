//! Writes a topic.

use std::pin::pin;
use std::task::{self, Poll, Waker};
use std::time::{Duration, Instant};

use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use weir_runtime::topic::{KeyedSink, Message};
use weir_runtime::{Error, Result};

use crate::client::{Context, PATIENCE};
use crate::layout;
use crate::settings::{PRODUCER, Settings};

/// How long to listen for acknowledgements at a time.
const MOMENT: Duration = Duration::from_millis(2);
/// Stands for the broker's own default.
const UNSAID: i32 = -1;

pub struct TopicSink {
    producer: BaseProducer<Context>,
    topic: String,
}

impl TopicSink {
    /// Waits for a broker.
    pub fn open(settings: &Settings, may_create: bool) -> Result<Self> {
        let mut config = settings.client(&PRODUCER)?;
        config.set("delivery.report.only.error", "true");
        let producer: BaseProducer<_> = settings.context().create(&config)?;
        let topic = settings.topic.clone();
        let count = producer.context().insist(
            || producer.poll(MOMENT),
            || layout::partitions(producer.client(), &topic),
        )?;
        match (count, may_create) {
            (Some(_), _) => {}
            (None, true) => create(settings, producer.context())?,
            (None, false) => {
                return Err(Error::Usage(format!(
                    "there is no topic `{topic}`; to create it, start with SET autocreate = true;"
                )));
            }
        }
        Ok(Self { producer, topic })
    }
}

impl KeyedSink for TopicSink {
    fn send(&mut self, message: Message<'_>) -> Result<()> {
        let mut record = BaseRecord::<[u8], [u8]> {
            key: message.key,
            payload: message.value,
            timestamp: message.timestamp,
            ..BaseRecord::to(&self.topic)
        };
        let mut since = None;
        loop {
            match self.producer.send(record) {
                Ok(()) => break,
                Err((KafkaError::MessageProduction(Code::QueueFull), unsent)) => {
                    record = unsent;
                    wait(&self.producer, *since.get_or_insert_with(Instant::now))?;
                }
                Err((error, _)) => {
                    self.producer.poll(MOMENT);
                    let context = self.producer.context();
                    context.check()?;
                    return Err(context.fault(format!("a message was not taken: {error}")));
                }
            }
        }
        since
            .iter()
            .for_each(|_| self.producer.context().note_answer());
        Ok(())
    }

    fn check(&mut self) -> Result<()> {
        self.producer.poll(Duration::ZERO);
        self.producer.context().check()
    }

    fn flush(&mut self) -> Result<()> {
        let since = Instant::now();
        while self.producer.flush(Duration::ZERO).is_err() {
            wait(&self.producer, since)?;
        }
        self.producer.context().check()?;
        self.producer.context().note_answer();
        Ok(())
    }
}

/// Takes reports for a moment, and says so if the wait has been long.
fn wait(producer: &BaseProducer<Context>, since: Instant) -> Result<()> {
    producer.poll(MOMENT);
    if since.elapsed() > PATIENCE {
        (producer.context()).note_waiting("messages have not been acknowledged");
    }
    producer.context().check()
}

fn create(settings: &Settings, context: &Context) -> Result<()> {
    let mut topic = NewTopic::new(&settings.topic, UNSAID, TopicReplication::Fixed(UNSAID));
    for (name, value) in settings.of_new_topic() {
        let count = || {
            let complaint = format!("a new topic's `{name}` is a number, and not `{value}`");
            value.parse().map_err(|_| Error::Usage(complaint))
        };
        match name {
            "autocreate" => {}
            "partitions" => topic.num_partitions = count()?,
            "replication" => topic.replication = TopicReplication::Fixed(count()?),
            _ => topic = topic.set(name, value),
        }
    }
    let admin: AdminClient<_> = settings.context().create(&settings.client(&PRODUCER)?)?;
    let ask = || answer(admin.create_topics([&topic], &AdminOptions::new()));
    match context.insist(|| (), ask)?.pop() {
        Some(Err((_, code))) if code != Code::TopicAlreadyExists => {
            Err(context.fault(format!("it could not be created: {code}")))
        }
        _ => Ok(()),
    }
}

/// The admin client has a thread of its own, so its futures need no executor.
fn answer<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    loop {
        match future
            .as_mut()
            .poll(&mut task::Context::from_waker(Waker::noop()))
        {
            Poll::Ready(answer) => return answer,
            Poll::Pending => std::thread::sleep(MOMENT),
        }
    }
}
