//! Reads a topic.

mod bell;
mod sample;
mod watch;

use std::collections::{BTreeMap, VecDeque};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::message::BorrowedMessage;
use rdkafka::{Message as _, Offset, TopicPartitionList};
use weir_runtime::time::Calendar;
use weir_runtime::topic::{Acknowledgement, Event, Message, Offsets, PartitionedSource, Share};
use weir_runtime::{Error, Result};

use self::bell::Bell;
use self::watch::{Survey, Watch};
use crate::client::{Context, PATIENCE, is_passing};
use crate::layout;
use crate::settings::{CONSUMER, GROUP, Settings, Start};

const SKIP_ADVICE: &str = "to go on without them, give --kafka-option skip_deleted=true";

pub struct TopicSource {
    /// Dropped before the watch, whose thread is then left to close it.
    consumer: Arc<BaseConsumer<Context>>,
    watch: Option<Watch>,
    bell: Arc<Bell>,
    topic: String,
    cluster: String,
    stops_at_end: bool,
    may_skip: bool,
    has_group: bool,
    /// Of all the partitions, when the topic was opened.
    firsts: Offsets,
    starts: Offsets,
    ends: Offsets,
    share: Share,
    /// Those of its share that are still read.
    partitions: BTreeMap<i32, Partition>,
    /// How many the topic is known to have.
    count: i32,
    news: VecDeque<Event<'static>>,
    /// How many surveys must yet succeed before silence means that there is nothing to read.
    doubts: u8,
}

struct Partition {
    /// Where it ended when the run began, until that has been reached.
    first_end: Option<i64>,
    /// librdkafka has said so, which it does once for each end, and no message has come since.
    is_at_end: bool,
}

impl TopicSource {
    /// Waits for a broker.
    pub fn open(settings: &Settings, calendar: &Calendar) -> Result<Self> {
        let start = settings.start(calendar)?;
        let mut consumer: BaseConsumer<_> =
            settings.context().create(&settings.client(&CONSUMER)?)?;
        let bell = Arc::new(Bell::new().map_err(Error::io("a socket"))?);
        let ringer = bell.clone();
        consumer.set_nonempty_callback(move || ringer.ring());
        let mut source = Self {
            consumer: Arc::new(consumer),
            watch: None,
            bell,
            topic: settings.topic.clone(),
            cluster: String::new(),
            stops_at_end: settings.stops_at_end()?,
            may_skip: settings.may_skip(),
            has_group: settings.of_consumer(GROUP).is_some(),
            firsts: Offsets::new(),
            starts: Offsets::new(),
            ends: Offsets::new(),
            share: Share::ALL,
            partitions: BTreeMap::new(),
            count: 0,
            news: VecDeque::new(),
            doubts: 0,
        };
        source.locate(start, settings.get("start_at").is_none())?;
        Ok(source)
    }

    /// For use while no partition is assigned.
    fn insist<T>(&self, ask: impl Fn() -> KafkaResult<T>) -> Result<T> {
        let serve = || while self.consumer.poll(Duration::from_millis(1)).is_some() {};
        self.consumer.context().insist(serve, ask)
    }

    fn offsets(&self, place: Offset) -> Result<Offsets> {
        self.insist(|| layout::offsets(&self.consumer, &self.topic, self.count, place))
    }

    /// Finds the partitions, and where each begins, is first read, and ends.
    fn locate(&mut self, start: Option<Start>, follows_group: bool) -> Result<()> {
        let count = self.insist(|| layout::partitions(self.consumer.client(), &self.topic))?;
        let missing = || Error::Usage(format!("there is no topic `{}`", self.topic));
        self.count = count.ok_or_else(missing)?;
        self.cluster = self
            .consumer
            .client()
            .fetch_cluster_id(PATIENCE)
            .unwrap_or_default();
        self.firsts = self.offsets(Offset::Beginning)?;
        self.ends = self.offsets(Offset::End)?;
        let mut starts = self.ends.clone();
        match start.unwrap_or(Start::Beginning) {
            Start::Beginning => starts.clone_from(&self.firsts),
            Start::End => {}
            Start::Time(millis) => starts.extend(self.offsets(Offset::Offset(millis))?),
        }
        if self.has_group && follows_group {
            starts.extend(self.insist(|| {
                let all =
                    layout::list(&self.topic, (0..self.count).map(|it| (it, Offset::Invalid)));
                layout::absolute(&self.consumer.committed_offsets(all?, PATIENCE)?)
            })?);
        }
        self.starts = starts;
        Ok(())
    }

    fn fault(&self, error: KafkaError) -> Error {
        self.consumer.context().fault(error)
    }

    fn assign(&self, list: KafkaResult<TopicPartitionList>) -> Result<()> {
        let assigned = list.and_then(|list| self.consumer.incremental_assign(&list));
        assigned.map_err(|error| self.fault(error))
    }

    fn unassign(&self, partition: i32) -> Result<()> {
        let list = layout::list(&self.topic, [(partition, Offset::Invalid)]);
        let unassigned = list.and_then(|list| self.consumer.incremental_unassign(&list));
        unassigned.map_err(|error| self.fault(error))
    }

    /// Fails unless librdkafka will get over `error` by itself.
    fn is_outage(&self, error: KafkaError) -> Result<bool> {
        let context = self.consumer.context();
        context.check()?;
        match (&error, error.rdkafka_error_code().unwrap_or(Code::Unknown)) {
            (KafkaError::MessageConsumptionFatal(code), _) => {
                Err(context.fault(context.complaint(code)))
            }
            (_, Code::AutoOffsetReset | Code::LogTruncation) => Err(context.fault(format!(
                "messages were deleted before they had been read ({}); {SKIP_ADVICE}",
                context.complaint(&error)
            ))),
            (_, Code::GroupAuthorizationFailed) if !self.has_group => Ok(false),
            (_, code) if is_passing(code) => Ok(code == Code::AllBrokersDown),
            (_, code) => Err(context.fault(context.complaint(code))),
        }
    }

    /// Where to read a partition from, given that `wanted` is next.
    fn checked(&self, partition: i32, wanted: i64) -> Result<i64> {
        let first = self.firsts[&partition];
        // An offset past the end may only be past an open transaction, so librdkafka judges that.
        if wanted >= first {
            return Ok(wanted);
        }
        let last = first - 1;
        let loss = format!(
            "offsets {wanted} to {last} of partition {partition} were deleted before they had been read"
        );
        let context = self.consumer.context();
        if !self.may_skip {
            return Err(context.fault(format!("{loss}; {SKIP_ADVICE}")));
        }
        context.notice(loss);
        Ok(first)
    }

    fn add_partition(&mut self, partition: i32, first_end: Option<i64>) {
        let is_at_end = false;
        self.partitions.insert(
            partition,
            Partition {
                first_end,
                is_at_end,
            },
        );
        self.news.push_back(Event::Behind(partition));
    }

    /// After all that has been polled. A transaction's marker is no message, but these pass it.
    fn positions(&self) -> Offsets {
        let positions = self.consumer.position();
        positions
            .and_then(|it| layout::absolute(&it))
            .unwrap_or_default()
    }

    /// A partition has given all that it had when the run began.
    fn reach_first_end(&mut self, partition: i32, end: i64) -> Result<()> {
        self.news.push_back(Event::CaughtUp(partition));
        if self.stops_at_end {
            let reached = self.positions().remove(&partition);
            self.news
                .extend(reached.map(|it| Event::Reached(partition, it.min(end))));
            self.partitions.remove(&partition);
            self.unassign(partition)?;
            self.news
                .extend(self.partitions.is_empty().then_some(Event::End));
        }
        Ok(())
    }

    fn note_end(&mut self, number: i32) -> Result<()> {
        let Some(partition) = self.partitions.get_mut(&number) else {
            return Ok(());
        };
        partition.is_at_end = true;
        match partition.first_end.take() {
            Some(end) => self.reach_first_end(number, end)?,
            None => self.news.push_back(Event::CaughtUp(number)),
        }
        Ok(())
    }

    fn note_survey(&mut self, survey: Survey) -> Result<()> {
        let Some(count) = survey else {
            // The second success leaves time for the fetches that an outage has held up.
            self.doubts = 2;
            self.news
                .extend(self.partitions.keys().map(|&it| Event::Behind(it)));
            return Ok(());
        };
        if self.doubts == 1 {
            let at_end = self.partitions.iter().filter(|it| it.1.is_at_end);
            self.news.extend(at_end.map(|it| Event::CaughtUp(*it.0)));
        }
        self.doubts = self.doubts.saturating_sub(1);
        if self.stops_at_end {
            return Ok(());
        }
        let is_at_end = |number: &i32| self.partitions.get(number).is_some_and(|it| it.is_at_end);
        let positions = self.positions().into_iter().filter(|it| is_at_end(&it.0));
        self.news
            .extend(positions.map(|it| Event::Reached(it.0, it.1)));
        let new: Vec<_> = (self.count..count)
            .filter(|&it| self.share.has(it))
            .collect();
        self.count = self.count.max(count);
        new.iter().for_each(|&it| self.add_partition(it, None));
        match new.is_empty() {
            true => Ok(()),
            false => self.assign(layout::list(
                &self.topic,
                new.iter().map(|&it| (it, Offset::Beginning)),
            )),
        }
    }

    /// Returns whether `take` wants more.
    fn give(
        &mut self,
        message: &BorrowedMessage<'_>,
        take: &mut dyn FnMut(Event<'_>) -> bool,
    ) -> Result<bool> {
        let (number, offset) = (message.partition(), message.offset());
        let Some(partition) = self.partitions.get_mut(&number) else {
            return Ok(true);
        };
        partition.is_at_end = false;
        let reached = partition.first_end.take_if(|end| offset + 1 >= *end);
        let is_past_stop = self.stops_at_end && reached.is_some_and(|end| offset >= end);
        let content = Message {
            key: message.key(),
            value: message.payload(),
            timestamp: message.timestamp().to_millis(),
        };
        let wants_more = is_past_stop || take(Event::Message(number, offset, content));
        if let Some(end) = reached {
            self.reach_first_end(number, end)?;
        }
        Ok(wants_more)
    }
}

impl PartitionedSource for TopicSource {
    fn lineage(&self) -> String {
        format!("topic {} of cluster {}", self.topic, self.cluster)
    }

    fn is_finite(&self) -> bool {
        self.stops_at_end
    }

    fn sample(&mut self, waits: bool) -> Result<Vec<Vec<u8>>> {
        self.take_sample(waits)
    }

    fn start(&mut self, share: Share, saved: Option<&Offsets>) -> Result<Offsets> {
        self.share = share;
        if let Some((lost, _)) = saved.and_then(|it| it.range(self.count..).next()) {
            let why = format!("partition {lost} is gone, so this is not the topic that was read");
            return Err(self.consumer.context().fault(why));
        }
        let mut offsets = Offsets::new();
        for partition in (0..self.count).filter(|&it| share.has(it)) {
            let wanted = saved.unwrap_or(&self.starts).get(&partition);
            let offset = self.checked(partition, *wanted.unwrap_or(&self.firsts[&partition]))?;
            offsets.insert(partition, offset);
            self.add_partition(partition, Some(self.ends[&partition].max(offset)));
        }
        self.news
            .extend((self.stops_at_end && offsets.is_empty()).then_some(Event::End));
        self.assign(layout::list_of(&self.topic, &offsets))?;
        let watch = Watch::start(self.consumer.clone(), &self.topic, self.bell.clone());
        self.watch = Some(watch.map_err(Error::io("a thread"))?);
        Ok(offsets)
    }

    fn poll(&mut self, take: &mut dyn FnMut(Event<'_>) -> bool) -> Result<()> {
        self.bell.hush();
        while let Some(survey) = self
            .watch
            .as_ref()
            .and_then(|it| it.surveys.try_recv().ok())
        {
            self.note_survey(survey)?;
        }
        let (consumer, mut wants_more) = (self.consumer.clone(), true);
        loop {
            while let Some(event) = self.news.pop_front() {
                wants_more &= take(event);
            }
            match wants_more.then(|| consumer.poll(Duration::ZERO)).flatten() {
                None if wants_more && consumer.context().has_logged() => {}
                None => return Ok(()),
                Some(Ok(message)) => wants_more = self.give(&message, take)?,
                Some(Err(KafkaError::PartitionEOF(partition))) => self.note_end(partition)?,
                Some(Err(error)) => {
                    if self.is_outage(error)? {
                        self.note_survey(None)?;
                    }
                }
            }
        }
    }

    fn descriptor(&self) -> Option<Arc<OwnedFd>> {
        Some(self.bell.descriptor.clone())
    }

    fn acknowledgement(&mut self, offsets: &Offsets) -> Option<Acknowledgement> {
        let is_wanted = self.has_group && !offsets.is_empty();
        let watch = self.watch.as_mut().filter(|_| is_wanted)?;
        Some(watch.commit_later(offsets.clone()))
    }
}
