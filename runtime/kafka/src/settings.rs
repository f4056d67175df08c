//! One topic's settings: weir's own, and those that pass through to librdkafka.

use rdkafka::ClientConfig;
use rdkafka::config::RDKafkaLogLevel;
use weir_ir::Source;
use weir_runtime::time::Calendar;
use weir_runtime::{Error, Result};

use crate::Notify;
use crate::client::Context;

pub const SERVERS: &str = "bootstrap.servers";
pub const GROUP: &str = "group.id";
const RESET: &str = "auto.offset.reset";

/// Leads the settings of a topic that is to be created, as in Lenses.
const OF_NEW_TOPIC: &str = "defaults.topic.";

const OWN: &[&str] = &["start_at", "stop_at_end", "skip_deleted"];
/// The settings of librdkafka's that have no dot in their names.
const ONE_WORD: &[&str] = &["acks", "debug", "partitioner", "retries"];

type Table = &'static [(&'static str, &'static str)];

const CLIENT_DEFAULTS: Table = &[
    ("client.id", "weir"),
    ("allow.auto.create.topics", "false"),
    ("reconnect.backoff.max.ms", "2000"),
];

/// What differs between reading and writing.
pub struct Role {
    /// Leads a setting that is for this role alone.
    prefix: &'static str,
    defaults: Table,
    /// Messages could be lost without these.
    required: Table,
}

pub const CONSUMER: Role = Role {
    prefix: "consumer.",
    defaults: &[
        // librdkafka assigns nothing without a group, though this one is never joined or written.
        (GROUP, "weir"),
        // A partition's end is learned from a fetch that has waited this long for nothing.
        ("fetch.wait.max.ms", "100"),
        // With the usual second, a full queue runs dry long before it is filled again.
        ("fetch.queue.backoff.ms", "5"),
    ],
    required: &[
        ("enable.auto.commit", "false"),
        ("enable.auto.offset.store", "false"),
        ("enable.partition.eof", "true"),
    ],
};

pub const PRODUCER: Role = Role {
    prefix: "producer.",
    defaults: &[
        // This also means `acks=all`, retries without end, and no reordering.
        ("enable.idempotence", "true"),
        ("message.timeout.ms", "0"),
        ("partitioner", "murmur2_random"),
        ("queue.buffering.max.kbytes", "65536"),
    ],
    required: &[("transactional.id", "")],
};

/// Lenses' scripts tune Kafka Streams with these, which mean nothing here.
const OF_STREAMS: &[&str] = &[
    "application.id",
    "cache.max.bytes.buffering",
    "commit.interval.ms",
    "num.stream.threads",
    "state.dir",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    Beginning,
    End,
    /// The first message stamped at or after this, in milliseconds.
    Time(i64),
}

pub struct Settings {
    pub topic: String,
    /// Of two with one name, the later counts.
    given: Vec<(String, String)>,
    notify: Notify,
}

impl Settings {
    pub fn new(source: &Source, defaults: &[(String, String)], notify: Notify) -> Result<Self> {
        let is_known =
            |name: &str| name.contains('.') || OWN.iter().chain(ONE_WORD).any(|it| *it == name);
        if let Some((name, _)) = defaults.iter().find(|it| !is_known(&it.0)) {
            return Err(Error::Usage(format!("Kafka has no setting `{name}`")));
        }
        let given = defaults.iter().chain(&source.options).map(|(name, value)| {
            let name = name.strip_prefix("properties.").unwrap_or(name);
            (name.to_owned(), value.clone())
        });
        let settings = Self {
            topic: source.topic().to_owned(),
            given: given.collect(),
            notify,
        };
        let topic = &settings.topic;
        let is_allowed = |it: char| it.is_ascii_alphanumeric() || "._-".contains(it);
        if !topic.chars().all(is_allowed) || !(1..250).contains(&topic.len()) {
            return Err(Error::Usage(format!(
                "`{topic}` cannot be a topic, whose name has only letters, digits, `.`, `_` and `-`"
            )));
        }
        match settings.get(SERVERS) {
            Some(servers) if !servers.trim().is_empty() => Ok(settings),
            _ => Err(Error::Usage(format!(
                "topic {topic} needs a broker; name one with --kafka HOST:PORT"
            ))),
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        let found = self.given.iter().rfind(|setting| setting.0 == name);
        found.map(|setting| setting.1.as_str())
    }

    /// One that the consumer has, under its own name or after `consumer.`.
    pub fn of_consumer(&self, name: &str) -> Option<&str> {
        let found = self.passed(&CONSUMER).filter(|setting| setting.0 == name);
        found.last().map(|setting| setting.1)
    }

    pub fn context(&self) -> Context {
        let secrets = self.given.iter().filter(|it| weir_ir::is_secret(&it.0));
        let servers = self.get(SERVERS).unwrap_or_default();
        Context::new(
            format!("topic {} at {servers}", self.topic),
            secrets.map(|it| it.1.clone()).collect(),
            self.given.iter().any(|it| it.0.ends_with("debug")),
            self.notify.clone(),
        )
    }

    fn passed<'a>(&'a self, role: &'a Role) -> impl Iterator<Item = (&'a str, &'a str)> {
        let others = [CONSUMER.prefix, PRODUCER.prefix, OF_NEW_TOPIC];
        self.given.iter().filter_map(move |(name, value)| {
            let name = name.strip_prefix(role.prefix).unwrap_or(name);
            let is_foreign =
                OF_STREAMS.contains(&name) || others.iter().any(|it| name.starts_with(it));
            let is_passed = (name.contains('.') || ONE_WORD.contains(&name)) && !is_foreign;
            is_passed.then_some((name, value.as_str()))
        })
    }

    pub fn client(&self, role: &Role) -> Result<ClientConfig> {
        let mut config = ClientConfig::new();
        for (name, value) in CLIENT_DEFAULTS.iter().chain(role.defaults) {
            config.set(*name, *value);
        }
        for (name, value) in self.passed(role) {
            config.set(name, value);
        }
        for &(name, value) in role.required {
            if config.get(name).is_some_and(|given| given != value) {
                return Err(Error::Usage(format!(
                    "`{name}` cannot be set, since weir itself sees to it that no message is lost"
                )));
            }
            if !value.is_empty() {
                config.set(name, value);
            }
        }
        config.set(RESET, if self.may_skip() { "earliest" } else { "error" });
        // This OpenSSL is linked in, and does not know where the system keeps its certificates.
        if !config
            .config_map()
            .keys()
            .any(|it| it.starts_with("ssl.ca."))
        {
            config.set("ssl.ca.location", "probe");
        }
        config.set_log_level(match config.get("debug") {
            Some(_) => RDKafkaLogLevel::Debug,
            None => RDKafkaLogLevel::Emerg,
        });
        Ok(config)
    }

    /// Whether to go on when messages were deleted before they had been read.
    pub fn may_skip(&self) -> bool {
        self.get("skip_deleted") == Some("true")
    }

    /// `None` if nothing says.
    pub fn start(&self, calendar: &Calendar) -> Result<Option<Start>> {
        let Some(text) = self.get("start_at") else {
            let reset = self.of_consumer(RESET).map(str::to_lowercase);
            let is_end = matches!(reset.as_deref(), Some("latest" | "largest" | "end"));
            return Ok(is_end.then_some(Start::End));
        };
        Ok(Some(match text.to_lowercase().as_str() {
            "beginning" | "earliest" => Start::Beginning,
            "end" | "latest" => Start::End,
            _ => {
                let nanos = calendar.parse_time_or_date(text).ok_or_else(|| {
                    Error::Usage(format!(
                        "a topic is read from its `beginning`, its `end`, or a time such as \
                         2026-03-01T10:00:00Z, and not from `{text}`"
                    ))
                })?;
                // Kafka gives other meanings to times before the epoch.
                Start::Time((nanos.max(0) as u64).div_ceil(1_000_000) as i64)
            }
        }))
    }

    pub fn stops_at_end(&self) -> Result<bool> {
        let text = self.get("stop_at_end").unwrap_or("false");
        let complaint = |_| Error::Usage(format!("`stop_at_end` is true or false, not `{text}`"));
        text.to_lowercase().parse().map_err(complaint)
    }

    /// Those for a topic that is to be created.
    pub fn of_new_topic(&self) -> impl Iterator<Item = (&str, &str)> {
        let own = self.given.iter();
        own.filter_map(|(name, value)| Some((name.strip_prefix(OF_NEW_TOPIC)?, value.as_str())))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    fn settings(options: &[(&str, &str)]) -> Settings {
        let owned = |it: &(&str, &str)| (it.0.to_owned(), it.1.to_owned());
        let source = Source {
            name: "logs".into(),
            options: options.iter().map(owned).collect(),
            ..Source::default()
        };
        let defaults = [(SERVERS, "a:1"), ("client.id", "default")].map(|it| owned(&it));
        Settings::new(&source, &defaults, Arc::new(|_| {})).unwrap()
    }

    #[test]
    fn passes_settings_to_their_roles() {
        for (given, role, name, expected) in [
            (("client.id", "own"), &CONSUMER, "client.id", Some("own")),
            (("properties.group.id", "g"), &CONSUMER, GROUP, Some("g")),
            (
                ("consumer.client.id", "c"),
                &CONSUMER,
                "client.id",
                Some("c"),
            ),
            (
                ("consumer.client.id", "c"),
                &PRODUCER,
                "client.id",
                Some("default"),
            ),
            (("acks", "all"), &PRODUCER, "acks", Some("all")),
            (("format", "csv"), &PRODUCER, "format", None),
            (
                ("commit.interval.ms", "1"),
                &PRODUCER,
                "commit.interval.ms",
                None,
            ),
            ((RESET, "latest"), &CONSUMER, RESET, Some("error")),
            (("skip_deleted", "true"), &CONSUMER, RESET, Some("earliest")),
        ] {
            let config = settings(&[given]).client(role).unwrap();
            assert_eq!(config.get(name), expected, "{given:?}");
        }
        assert!(
            settings(&[("enable.auto.commit", "true")])
                .client(&CONSUMER)
                .is_err()
        );
    }

    #[test]
    fn knows_where_to_start() {
        for (given, expected) in [
            (("format", "csv"), Ok(None)),
            (("start_at", "END"), Ok(Some(Start::End))),
            ((RESET, "latest"), Ok(Some(Start::End))),
            (
                ("start_at", "1970-01-01T00:00:01.0001Z"),
                Ok(Some(Start::Time(1001))),
            ),
            (("start_at", "1960-01-01"), Ok(Some(Start::Time(0)))),
            (("start_at", "soon"), Err(())),
        ] {
            let start = settings(&[given]).start(&Calendar::default());
            assert_eq!(start.map_err(drop), expected, "{given:?}");
        }
    }
}
