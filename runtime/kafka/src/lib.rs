//! Kafka's topics, as the sources and the sinks of weir, through librdkafka.
//!
//! weir keeps its own offsets and assigns partitions to itself, so it joins no consumer group and
//! meets no rebalance.

#![forbid(unsafe_code)]

mod client;
mod layout;
mod settings;
mod sink;
mod source;

use std::sync::Arc;

use weir_ir::Source;
use weir_runtime::Result;
use weir_runtime::time::Calendar;
use weir_runtime::topic::{Broker, KeyedSink, PartitionedSource};

use settings::Settings;
use sink::TopicSink;
use source::TopicSource;

type Notify = Arc<dyn Fn(&str) + Send + Sync>;

/// Opens topics. It connects to nothing until it is asked for one.
#[derive(Clone)]
pub struct Kafka {
    defaults: Vec<(String, String)>,
    notify: Notify,
}

impl Default for Kafka {
    /// Only a declaration with a `topic` and its own `bootstrap.servers` can be opened.
    fn default() -> Self {
        Self {
            defaults: Vec::new(),
            notify: Arc::new(|_| {}),
        }
    }
}

impl Kafka {
    /// With these brokers, as in `host:9092,other:9092`, any name that has no other input or
    /// output is a topic.
    pub fn at(servers: &str) -> Self {
        Self::default().set(settings::SERVERS, servers)
    }

    /// A setting of librdkafka's, or one of weir's such as `start_at`, for each topic that the
    /// script does not give its own.
    #[must_use]
    pub fn set(mut self, name: &str, value: &str) -> Self {
        self.defaults.push((name.into(), value.into()));
        self
    }

    /// Calls `callback` with what is worth knowing and is no error, such as that a broker is down.
    #[must_use]
    pub fn on_notice(mut self, callback: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.notify = Arc::new(callback);
        self
    }

    fn settings(&self, source: &Source) -> Result<Settings> {
        Settings::new(source, &self.defaults, self.notify.clone())
    }
}

impl Broker for Kafka {
    fn takes_any_name(&self) -> bool {
        self.defaults.iter().any(|it| it.0 == settings::SERVERS)
    }

    fn read(&self, source: &Source, calendar: &Calendar) -> Result<Box<dyn PartitionedSource>> {
        Ok(Box::new(TopicSource::open(
            &self.settings(source)?,
            calendar,
        )?))
    }

    fn write(&self, target: &Source, may_create: bool) -> Result<Box<dyn KeyedSink>> {
        Ok(Box::new(TopicSink::open(
            &self.settings(target)?,
            may_create,
        )?))
    }
}
