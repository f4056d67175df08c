//! Scans this node's share of a source, a burst of blocks at a time, on all its threads.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use weir_ir::SourceId;

use super::load::Load;
use super::post::{Call, Flow, HASTE, ORDER, Post};
use super::scatter::{Lane, Scatter};
use super::sharing::{PIECE_BLOCKS, Sharing};
use crate::Result;
use crate::engine::code::Code;
use crate::engine::pace::Newest;
use crate::engine::pool::in_parallel;
use crate::engine::run::Run;
use crate::engine::supply::{Circumstances, Offer, Promise, Supply, Work};
use crate::engine::worker::{Desk, Worker};
use crate::source::{Block, Ring, Slot};

/// The others are told of a topic's time at most this often.
const HERALDING: Duration = Duration::from_millis(50);

pub struct Reading {
    pub source: SourceId,
    pub scatter: Scatter,
    pub sharing: Sharing,
    /// The teams that its rows go to.
    pub teams: Vec<usize>,
    pub cursor: Cursor,
    /// It may have partial groups, since they were last all sent.
    pub has_scanned: bool,
    pub herald: Herald,
}

/// Tells the other nodes how far a topic's time has come, since their partitions may be quiet.
#[derive(Default)]
pub struct Herald {
    has_news: bool,
    last: Option<Instant>,
}

/// Where this node is among its pieces.
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    /// It is after the base of each piece that has been begun, and before that of any other.
    pub reached: u64,
    pub next: Option<u64>,
    is_inside: bool,
    /// While the nodes come to rest, no piece is begun from here on.
    pub limit: Option<u64>,
}

/// What the threads of a burst share.
struct Burst<'b> {
    supply: &'b mut Supply,
    cursor: Cursor,
    has_remainder: bool,
    is_overfull: bool,
    /// How many more blocks it may take.
    room: usize,
    /// All that its steps have promised, in order.
    news: Work,
    /// By block: the base of the piece that it starts, and a load for each node.
    blocks: Vec<(Option<u64>, Vec<Load>)>,
    /// What the supply offered last, if that was not work.
    last: Option<Offer>,
}

/// What a node's threads work with.
pub struct Crew {
    pub ring: Ring,
    pub desks: Vec<Mutex<Desk>>,
}

impl Cursor {
    pub fn new(next: Option<u64>) -> Self {
        Self {
            next,
            ..Self::default()
        }
    }

    /// A node that has nothing left may always go on, to say so.
    pub fn may_go_on(&self, has_remainder: bool) -> bool {
        let is_before = |limit| self.next.map_or(!has_remainder, |next| next < limit);
        self.is_inside || self.limit.is_none_or(is_before)
    }

    fn pass(&mut self, block: &Block) {
        if let Some(rank) = block.rank {
            self.reached = rank.base.map_or(self.reached, |base| base + 1);
            self.is_inside = rank.file.is_some() && !block.ends_file();
            self.next = rank.next;
        }
    }
}

impl Reading {
    /// Scans what there is, and sends it on. Returns what the supply offered if it had no work.
    pub fn burst(
        &mut self,
        run: &Run<'_>,
        supply: &mut Supply,
        is_overfull: bool,
        crew: &Crew,
        post: &mut Post<'_>,
    ) -> Flow<Option<Offer>> {
        let burst = Mutex::new(Burst {
            supply,
            cursor: self.cursor,
            has_remainder: self.sharing.has_remainder,
            is_overfull,
            room: PIECE_BLOCKS * crew.desks.len(),
            news: Work::default(),
            blocks: Vec::new(),
            last: None,
        });
        let place = (post.node, post.nodes);
        let scan = |worker| self.scan(run, &burst, crew, worker, place);
        // A trickle of input is not worth any thread.
        if scan(0)? && scan(0)? {
            let work = |worker| {
                while scan(worker)? {}
                Ok(())
            };
            in_parallel(crew.desks.len(), work, || run.abandon())?;
        }
        let burst = burst.into_inner();
        let has_worked = !burst.blocks.is_empty() || burst.last.is_none();
        self.cursor = burst.cursor;
        self.herald.has_news |= self.sharing.is_topic && !burst.blocks.is_empty();
        self.has_scanned |= !burst.blocks.is_empty();
        for (base, loads) in burst.blocks {
            self.move_to(base, post);
            self.scatter.send(loads, post)?;
        }
        self.announce(burst.news, post)?;
        self.move_to(self.cursor.next.filter(|_| !self.cursor.is_inside), post);
        Ok(burst.last.filter(|_| !has_worked))
    }

    /// `index` is that of this reading among the node's.
    pub fn herald(&mut self, index: usize, code: &Code<'_>, post: &mut Post<'_>) -> Flow<()> {
        if self.herald.has_news && self.herald.last.is_none_or(|it| it.elapsed() >= HERALDING) {
            (self.herald.has_news, self.herald.last) = (false, Some(Instant::now()));
            for (lane, Lane { pipeline, .. }) in self.scatter.lanes.iter().enumerate() {
                let Newest { first, second } = code.newest(*pipeline);
                post.call(Call::Heard(index, lane, [first, second]))?;
            }
        }
        Ok(())
    }

    /// Takes in the two latest times that another node has seen in a lane.
    pub fn note_newest(&self, code: &Code<'_>, lane: usize, [first, second]: [i64; 2]) {
        let pipeline = self.scatter.lanes[lane].pipeline;
        // A time that is told twice must not count as confirming itself.
        let news = match first == code.newest(pipeline).first {
            true => Newest {
                first: second,
                second: i64::MIN,
            },
            false => Newest { first, second },
        };
        code.note_newest(pipeline, news);
    }

    /// Says that this node has no more to send from before `base`.
    pub fn move_to(&self, base: Option<u64>, post: &mut Post<'_>) {
        if let Some(base) = base {
            post.raise(self.scatter.channel, ORDER, base as i64);
        }
    }

    /// Passes on what the supply has said of time.
    pub fn announce(&self, news: Work, post: &mut Post<'_>) -> Flow<()> {
        if news.hurries.is_some() {
            post.raise(self.scatter.channel, HASTE, 0);
        }
        for (index, lane) in self.scatter.lanes.iter().enumerate() {
            let promises = news.promises.iter().filter(|it| it.scan == lane.pipeline);
            let watermark = promises.map(|it| it.watermark).max();
            (self.scatter).promise(index, watermark.unwrap_or(i64::MIN), post)?;
        }
        Ok(())
    }

    /// Takes one block, and returns whether there was one.
    fn scan(
        &self,
        run: &Run<'_>,
        burst: &Mutex<Burst<'_>>,
        crew: &Crew,
        worker: usize,
        (node, nodes): (usize, usize),
    ) -> Result<bool> {
        let mut slot = crew.ring.lease(worker as u64);
        let Some((index, block, promises)) = burst.lock().claim(run, &mut slot)? else {
            return Ok(false);
        };
        let desk = &mut crew.desks[worker].lock();
        let mut worker = Worker::new(run, desk);
        worker.note_horizons(&promises);
        let lanes = &self.scatter.lanes;
        let Some((rows, trail)) = worker.scan_for_others(self.source, lanes, block, &mut slot)?
        else {
            return Ok(false);
        };
        let mut loads = Vec::from_iter((0..nodes).map(|_| Load::default()));
        for (lane, rows) in rows.into_iter().enumerate() {
            self.scatter.pack(lane, rows, node, &mut loads);
        }
        loads[0].trail = Some(Box::new(trail));
        burst.lock().blocks[index].1 = loads;
        Ok(true)
    }
}

impl Burst<'_> {
    /// The next block, with its place in the burst. Anything else that is offered ends the burst.
    fn claim(
        &mut self,
        run: &Run<'_>,
        slot: &mut Slot<'_>,
    ) -> Result<Option<(usize, Block, Vec<Promise>)>> {
        if self.room == 0 || !self.cursor.may_go_on(self.has_remainder) {
            return Ok(None);
        }
        let circumstances = Circumstances {
            is_settled: self.blocks.is_empty(),
            is_overfull: self.is_overfull,
        };
        let room = std::mem::take(&mut self.room);
        let work = match self.supply.offer(&run.code, slot, circumstances)? {
            Offer::Work(work) => work,
            other => {
                self.last = Some(other);
                return Ok(None);
            }
        };
        self.news.promises.extend(work.promises.iter().copied());
        self.news.hurries = work.hurries;
        let Some((_, block)) = work.block else {
            return Ok(None);
        };
        self.room = room - 1;
        self.cursor.pass(&block);
        let base = block.rank.and_then(|rank| rank.base);
        self.blocks.push((base, Vec::new()));
        Ok(Some((self.blocks.len() - 1, block, work.promises)))
    }
}
