//! A thread beside each consumer, for the questions that must wait for an answer: whether the
//! brokers are there, and how many partitions there are now. It also commits offsets.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use rdkafka::Offset;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use weir_runtime::topic::{Acknowledgement, Offsets};

use super::bell::Bell;
use crate::client::{Context, PATIENCE, is_passing};
use crate::layout;

const PERIOD: Duration = Duration::from_secs(2);

/// The number of partitions, if the leaders of all have answered.
pub type Survey = Option<i32>;

pub struct Watch {
    pub surveys: Receiver<Survey>,
    orders: Sender<Order>,
    has_committed: bool,
}

enum Order {
    Commit(Offsets),
    Stop,
}

struct Watcher {
    consumer: Arc<BaseConsumer<Context>>,
    topic: String,
    has_complained: bool,
}

impl Watch {
    pub fn start(
        consumer: Arc<BaseConsumer<Context>>,
        topic: &str,
        bell: Arc<Bell>,
    ) -> io::Result<Self> {
        let ((orders, inbox), (reports, surveys)) = (mpsc::channel(), mpsc::channel());
        let watcher = Watcher {
            consumer,
            topic: topic.into(),
            has_complained: false,
        };
        std::thread::Builder::new().spawn(move || watcher.run(&inbox, reports, &bell))?;
        Ok(Self {
            surveys,
            orders,
            has_committed: false,
        })
    }

    /// What has the thread commit `offsets`.
    pub fn commit_later(&mut self, offsets: Offsets) -> Acknowledgement {
        self.has_committed = true;
        let orders = self.orders.clone();
        Box::new(move || _ = orders.send(Order::Commit(offsets)))
    }
}

/// The last commit is waited for, though not for long: it is the checkpoint that counts.
impl Drop for Watch {
    fn drop(&mut self) {
        let _ = self.orders.send(Order::Stop);
        let deadline = Instant::now() + PATIENCE;
        let left = || deadline.saturating_duration_since(Instant::now());
        while self.has_committed && self.surveys.recv_timeout(left()).is_ok() {}
    }
}

impl Watcher {
    fn run(mut self, orders: &Receiver<Order>, reports: Sender<Survey>, bell: &Bell) {
        let (mut due, mut uncommitted) = (Instant::now() + PERIOD, None);
        loop {
            match orders.recv_timeout(due.saturating_duration_since(Instant::now())) {
                Ok(Order::Commit(offsets)) => uncommitted = Some(offsets),
                Ok(Order::Stop) | Err(RecvTimeoutError::Disconnected) => break,
                Err(RecvTimeoutError::Timeout) => {
                    let survey = self.survey();
                    let _ = reports.send(survey);
                    bell.ring();
                    if survey.is_some() {
                        uncommitted = uncommitted.filter(|offsets| !self.commit(offsets));
                    }
                    due = Instant::now() + PERIOD;
                }
            }
        }
        uncommitted
            .iter()
            .for_each(|offsets| _ = self.commit(offsets));
        drop(reports);
    }

    fn survey(&self) -> Survey {
        let ask = || -> KafkaResult<i32> {
            let count = layout::partitions(self.consumer.client(), &self.topic)?;
            let count = count.ok_or(KafkaError::MetadataFetch(Code::UnknownTopicOrPartition))?;
            layout::offsets(&self.consumer, &self.topic, count, Offset::End).map(|_| count)
        };
        let (answer, context) = (ask(), self.consumer.context());
        match &answer {
            Ok(_) => context.note_answer(),
            Err(error) => context.note_waiting(error.rdkafka_error_code().unwrap_or(Code::Unknown)),
        }
        answer.ok()
    }

    /// Returns whether there is no more to be done about it.
    fn commit(&mut self, offsets: &Offsets) -> bool {
        let list = layout::list_of(&self.topic, offsets);
        let Err(error) = list.and_then(|list| self.consumer.commit(&list, CommitMode::Sync)) else {
            return true;
        };
        if error.rdkafka_error_code().is_some_and(is_passing) {
            return false;
        }
        if !std::mem::replace(&mut self.has_complained, true) {
            let text = format!("the group was not told the offsets, which --state has: {error}");
            self.consumer.context().notice(text);
        }
        true
    }
}
