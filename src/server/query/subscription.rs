//! A client's live query, as a task that turns commits into events.
//!
//! It follows the commits whether or not the client reads. While the client does not, changes to a
//! key replace each other, and if even that takes too much memory the subscription is dropped.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashSet;
use tokio::sync::{mpsc, watch};
use tokio::task::block_in_place;
use tokio::time::sleep_until;

use super::{Budget, Compiled, Watch};
use crate::cli::message;
use crate::hosted::Key;
use crate::server::events::{Events, KEEP_ALIVE};
use crate::server::metrics::Metrics;
use crate::server::refusal::Refusal;
use crate::server::store::{Inbox, News, Store};
use crate::{Change, Ranking};

/// The changes that may wait for a client that is not reading.
const MOST_UNSENT: usize = 16 << 20;
/// Up to so many commits that come together are each shown. More are shown as one.
const MOST_SINGLES: usize = 4;
/// Work that is likely to be quicker than this stays on the thread that serves connections.
const QUICK: Duration = Duration::from_millis(2);
const QUICK_BYTES: usize = 256 << 10;
const IDLE: Duration = Duration::from_secs(3);

pub struct Subscription {
    watch: Watch,
    inbox: Arc<Inbox>,
    events: Events,
    /// The client's `LIMIT`, and how many rows it has.
    guard: Option<u64>,
    rows: u64,
    /// For a client that took no snapshot, the keys that it has been sent.
    known: Option<HashSet<i64>>,
    /// Changes wait until then, under `EMIT CHANGES EVERY`.
    period: Option<(Duration, Instant)>,
    /// A stream has late rows in the ordinary way of things, so a reject does not end it.
    reads_streams: bool,
    /// How many rows were left out that the client has not heard of, and why the first was.
    untold: Option<(usize, String)>,
    usual_cost: Duration,
    /// Why it must end, once its events have been sent.
    end: Option<Refusal>,
    metrics: Arc<Metrics>,
}

impl Subscription {
    /// Computes the snapshot, and so blocks its thread.
    pub fn open(
        query: &Compiled,
        sends_snapshot: bool,
        store: &Store,
        budget: Budget,
        metrics: Arc<Metrics>,
    ) -> Result<Self, Refusal> {
        let shape = &query.shape;
        let inbox = Arc::new(Inbox::new(
            query.tables(),
            shape.is_clocked || shape.period.is_some(),
        ));
        let snapshot = store
            .snapshot(query.tables(), Arc::downgrade(&inbox))
            .wait()?;
        let began = Instant::now();
        let watch = Watch::start(query, &snapshot, budget)?;
        watch.check_rejects()?;
        let period = shape
            .period
            .map(|nanos| Duration::from_nanos(nanos.unsigned_abs()));
        let mut subscription = Self {
            watch,
            inbox,
            events: Events::new(&query.columns()),
            guard: shape.guard,
            rows: 0,
            known: (!sends_snapshot && shape.key != Key::None).then(HashSet::default),
            period: period.map(|period| (period, began + period)),
            reads_streams: shape.feeds.iter().any(|feed| !feed.is_signed),
            untold: None,
            usual_cost: began.elapsed(),
            end: None,
            metrics,
        };
        subscription.events.begin_snapshot(&shape.order);
        match sends_snapshot {
            true => subscription.render(&shape.order),
            false => subscription.watch.drain(|_| {}),
        }
        if subscription.end.is_none() {
            subscription.events.end_snapshot();
        }
        Ok(subscription)
    }

    /// Runs until the client goes or the subscription ends. Gives its last events, if it has any.
    pub async fn run(
        mut self,
        client: &mpsc::Sender<String>,
        mut closing: watch::Receiver<bool>,
    ) -> Option<String> {
        let mut idle = std::pin::pin!(sleep_until((Instant::now() + IDLE).into()));
        let mut closed = std::pin::pin!(async {
            tokio::select! {
                () = client.closed() => false,
                _ = closing.wait_for(|is_closing| *is_closing) => true,
            }
        });
        while self.end.is_none() {
            tokio::select! {
                biased;
                room = client.reserve(), if self.has_events() => {
                    let room = room.ok()?;
                    self.spend(self.watch.pending_bytes(), Self::render_if_due);
                    if self.events.len() > 0 {
                        room.send(self.events.take());
                    }
                }
                is_closing = &mut closed => self.end = Some(is_closing.then(Refusal::shutting_down)?),
                news = self.inbox.take() => {
                    let is_reading = client.capacity() > 0;
                    self.spend(news.bytes, |it| it.end = it.follow(&news, is_reading).err().or(it.end.take()));
                }
                () = &mut idle => {
                    let _ = client.try_send(KEEP_ALIVE.into());
                    idle.as_mut().reset((Instant::now() + IDLE).into());
                }
            }
        }
        self.events.error(self.end.as_ref()?);
        Some(self.events.take())
    }

    fn has_events(&self) -> bool {
        self.events.len() > 0 || self.untold.is_some() || self.is_due() && self.watch.has_changes()
    }

    fn is_due(&self) -> bool {
        self.period.is_none_or(|(_, due)| Instant::now() >= due)
    }

    /// Does work on so many bytes, off the connections' thread unless it looks quick.
    fn spend(&mut self, bytes: usize, work: impl FnOnce(&mut Self)) {
        let began = Instant::now();
        match self.usual_cost < QUICK && bytes < QUICK_BYTES {
            true => work(self),
            false => block_in_place(|| work(self)),
        }
        // An average, since quick work that was preempted also looks slow.
        self.usual_cost = (self.usual_cost * 15 + began.elapsed()) / 16;
    }

    fn follow(&mut self, news: &News, is_reading: bool) -> Result<(), Refusal> {
        let dropped = |why: &str| {
            self.metrics.dropped_subscribers.add(1);
            Err(Refusal::limit(format!("{why}, and has been dropped")).passing())
        };
        if news.has_overflowed {
            return dropped("the subscription's query cannot keep up with the changes");
        }
        if !is_reading && self.watch.pending_bytes() > MOST_UNSENT {
            return dropped("the subscriber is too slow");
        }
        let mut commits = news.commits.as_slice();
        while is_reading && (2..=MOST_SINGLES).contains(&commits.len()) {
            self.watch.follow(&commits[..1], commits[0].time)?;
            self.render_if_due();
            commits = &commits[1..];
        }
        self.watch.follow(commits, news.time)?;
        if !self.reads_streams {
            return self.watch.check_rejects();
        }
        if let Some((rows, reason)) = self.watch.take_rejects() {
            self.metrics.rejects.add(rows);
            self.untold.get_or_insert((0, reason)).0 += rows;
        }
        Ok(())
    }

    fn render_if_due(&mut self) {
        if let Some((rows, reason)) = self.untold.take() {
            let count = message::count(rows as u64, "row");
            self.events.warning(&format!("{count} left out: {reason}"));
        }
        if self.is_due() {
            self.period = self
                .period
                .map(|(period, _)| (period, Instant::now() + period));
            self.render(&[]);
        }
    }

    fn render(&mut self, order: &[Ranking]) {
        let mut sent = 0;
        self.watch.drain_in_order(order, |event| {
            let change = match (&mut self.known, event.change) {
                _ if self.end.is_some() => return,
                (None, change) => change,
                (Some(known), Change::Remove) => match known.remove(&event.key) {
                    true => Change::Remove,
                    false => return,
                },
                (Some(known), _) => match known.insert(event.key) {
                    true => Change::Add,
                    false => Change::Update,
                },
            };
            match change {
                Change::Add if Some(self.rows) == self.guard => {
                    let message =
                        format!("the result has more rows than its LIMIT of {}", self.rows);
                    return self.end = Some(Refusal::limit(message));
                }
                Change::Add => self.rows += 1,
                Change::Remove => self.rows -= 1,
                Change::Update => {}
            }
            self.events.change(change, event.key, event.cells);
            sent += 1;
        });
        self.metrics.events.add(sent);
    }
}
