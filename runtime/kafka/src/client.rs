//! What consumers and producers share: their errors, their notices, and waiting for a broker.

use std::fmt::Display;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use rdkafka::config::{FromClientConfigAndContext, RDKafkaLogLevel};
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::producer::{DeliveryResult, ProducerContext};
use rdkafka::{ClientConfig, ClientContext};
use weir_runtime::{Error, Result};

use crate::Notify;

/// How long a broker may take to answer before it is said to be away.
pub const PATIENCE: Duration = Duration::from_secs(3);
/// Between two tries at anything.
pub const PAUSE: Duration = Duration::from_millis(100);

/// All that a client says passes through here, so that no secret gets out.
pub struct Context {
    subject: String,
    secrets: Vec<String>,
    notify: Notify,
    /// The user has asked for librdkafka's log.
    logs: bool,
    has_logged: AtomicBool,
    health: Mutex<Health>,
}

#[derive(Default)]
struct Health {
    /// What librdkafka last complained of, in its own words.
    complaint: Option<String>,
    /// No retry will mend this.
    failure: Option<String>,
    has_connected: bool,
    is_waiting: bool,
}

impl Context {
    pub fn new(subject: String, secrets: Vec<String>, logs: bool, notify: Notify) -> Self {
        Self {
            subject,
            secrets,
            notify,
            logs,
            has_logged: AtomicBool::new(false),
            health: Mutex::default(),
        }
    }

    pub fn create<T: FromClientConfigAndContext<Self>>(self, config: &ClientConfig) -> Result<T> {
        let secrets = self.secrets.clone();
        config.create_with_context(self).map_err(|error| {
            let why = match error {
                KafkaError::ClientConfig(_, why, name, _) => format!("setting `{name}`: {why}"),
                KafkaError::ClientCreation(why) => format!("settings: {why}"),
                _ => "settings: one has a zero byte in it".into(),
            };
            Error::Usage(masked(&secrets, format!("in Kafka's {why}")))
        })
    }

    pub fn notice(&self, text: impl Display) {
        (self.notify)(&masked(&self.secrets, format!("{}: {text}", self.subject)));
    }

    pub fn fault(&self, why: impl Display) -> Error {
        Error::io(&self.subject)(io::Error::other(masked(&self.secrets, why.to_string())))
    }

    /// Whether a line has been logged since this was last asked. A poll that meets one gives nothing.
    pub fn has_logged(&self) -> bool {
        self.has_logged.swap(false, Relaxed)
    }

    pub fn check(&self) -> Result<()> {
        let failure = self.health.lock().failure.clone();
        failure.map_or(Ok(()), |why| Err(self.fault(why)))
    }

    /// What librdkafka said of the last error, or else `otherwise`.
    pub fn complaint(&self, otherwise: impl Display) -> String {
        let complaint = self.health.lock().complaint.take();
        complaint.unwrap_or_else(|| otherwise.to_string())
    }

    /// Says so once for each time that the broker goes away.
    pub fn note_waiting(&self, why: impl Display) {
        if !std::mem::replace(&mut self.health.lock().is_waiting, true) {
            self.notice(format_args!(
                "waiting for the broker ({})",
                self.complaint(why)
            ));
        }
    }

    pub fn note_answer(&self) {
        let mut health = self.health.lock();
        health.has_connected = true;
        if std::mem::take(&mut health.is_waiting) {
            drop(health);
            self.notice("the broker is back");
        }
    }

    /// Asks until there is an answer. `serve` lets the client report its errors.
    pub fn insist<T>(&self, serve: impl Fn(), ask: impl Fn() -> KafkaResult<T>) -> Result<T> {
        loop {
            let error = match ask() {
                Ok(answer) => {
                    self.note_answer();
                    return Ok(answer);
                }
                Err(error) => error,
            };
            serve();
            self.check()?;
            match error.rdkafka_error_code() {
                Some(code) if is_passing(code) => self.note_waiting(code),
                Some(code) => return Err(self.fault(code)),
                None => return Err(self.fault(error)),
            }
            std::thread::sleep(PAUSE);
        }
    }
}

/// Whether a broker's return, or an election, will mend it.
pub fn is_passing(code: Code) -> bool {
    matches!(
        code,
        Code::AllBrokersDown
            | Code::Authentication
            | Code::BrokerNotAvailable
            | Code::BrokerTransportFailure
            | Code::CoordinatorLoadInProgress
            | Code::CoordinatorNotAvailable
            | Code::FencedLeaderEpoch
            | Code::KafkaStorageError
            | Code::LeaderNotAvailable
            | Code::NetworkException
            | Code::NotCoordinator
            | Code::NotLeaderForPartition
            | Code::OffsetNotAvailable
            | Code::OperationTimedOut
            | Code::ReplicaNotAvailable
            | Code::RequestTimedOut
            | Code::Resolve
            | Code::SSL
            | Code::TimedOutQueue
            | Code::UnknownLeaderEpoch
            | Code::UnknownPartition
            | Code::UnknownTopicOrPartition
            | Code::WaitingForCoordinator
    )
}

fn masked(secrets: &[String], text: String) -> String {
    let secrets = secrets.iter().filter(|secret| !secret.is_empty());
    secrets.fold(text, |text, secret| text.replace(secret, "***"))
}

impl ClientContext for Context {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        self.has_logged.store(true, Relaxed);
        if self.logs {
            self.notice(format_args!("{facility}: {message}"));
        }
    }

    fn stats_raw(&self, _: &[u8]) {}

    /// Credentials that have worked once are tried again, as a starting broker may refuse them.
    fn error(&self, error: KafkaError, reason: &str) {
        let health = &mut *self.health.lock();
        match error.rdkafka_error_code() {
            Some(Code::PartitionEOF | Code::AllBrokersDown) => {}
            Some(Code::Authentication | Code::SSL) if !health.has_connected => {
                health.failure.get_or_insert(reason.into());
            }
            Some(Code::Fatal) => health.failure = Some(reason.into()),
            _ => health.complaint = Some(reason.into()),
        }
    }
}

impl ConsumerContext for Context {}

impl ProducerContext for Context {
    type DeliveryOpaque = ();

    /// librdkafka reports a failure only when it has given up.
    fn delivery(&self, result: &DeliveryResult<'_>, (): ()) {
        if let Err((error, _)) = result {
            let code = error.rdkafka_error_code().unwrap_or(Code::Unknown);
            let failure = &mut self.health.lock().failure;
            failure.get_or_insert_with(|| format!("a message was not taken: {code}"));
        }
    }
}
