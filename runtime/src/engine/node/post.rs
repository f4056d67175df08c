//! Sends and holds a node's parcels, and keeps any node from getting far ahead of another.
//!
//! A parcel counts against its sender until the receiver has taken it up. A sender whose channel
//! has too much outstanding does other work, or waits.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::load::Load;
use super::network::{Network, Parcel, Stamp};
use crate::Error;
use crate::checkpoint::encode;
use crate::operator::END;

/// Among a stamp's counts: where in its source the sender is.
pub const ORDER: usize = 0;
/// It is 0 once the sender's input has proved live.
pub const HASTE: usize = 1;
/// The watermarks start here, one for each lane.
pub const WATERMARKS: usize = 2;

/// A node that is busy looks at the network this often.
const BUSY: Duration = Duration::from_millis(10);
/// One that has nothing to do looks up this often, to see whether it has been stopped.
pub const IDLE: Duration = Duration::from_millis(50);

/// Why a node stops what it is doing.
pub enum Halt {
    /// Every output has had its last row.
    Over,
    Failed(Error),
}

pub type Flow<T> = Result<T, Halt>;

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// What a node asks of every node, itself included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Call {
    Scout,
    Overfull,
    /// The two latest times that the caller has seen in a lane of a topic, by its reading's index.
    Heard(usize, usize, [i64; 2]),
    Stop,
    /// The caller has read all that this run will, and the next is to go on from there.
    Spent,
    Rest(Rest),
}

/// Why the nodes all come to rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Rest {
    Checkpoint,
    /// To stop reading with no piece left out.
    Stop,
    Pause,
    Reload,
}

#[derive(Serialize, Deserialize)]
enum Notice {
    Taken {
        channel: usize,
        bytes: usize,
    },
    Call(Call),
    Share(ByteBuf),
    /// From node 0. Each other node answers with the bytes that it has sent.
    Over,
    Sent(u64),
}

pub struct Post<'n> {
    network: &'n mut dyn Network,
    pub node: usize,
    pub nodes: usize,
    /// How many bytes a channel may have outstanding, here and on a node of one thread.
    window: usize,
    least_window: usize,
    /// By number. The first is for notices.
    channels: Vec<Channel>,
    pub calls: VecDeque<Call>,
    /// By node.
    shares: Vec<VecDeque<ByteBuf>>,
    totals: Vec<u64>,
    last_exchange: Instant,
}

struct Channel {
    lanes: usize,
    stamp: Stamp,
    outstanding: usize,
    /// By sender: what has arrived, and how many bytes have been taken since it was last told.
    arrived: Vec<VecDeque<Parcel>>,
    unanswered: Vec<usize>,
    /// The loads of this node's parcels to itself, which are sent empty.
    own: VecDeque<Load>,
    /// How many parcels this node has sent, and taken.
    counts: [u64; 2],
    /// Who is served first among senders that are level.
    turn: usize,
}

/// How one channel stands at one node.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Traffic {
    counts: [u64; 2],
    stamp: Stamp,
    frontier: Stamp,
}

impl<'n> Post<'n> {
    pub fn new(network: &'n mut dyn Network, least_window: usize, threads: usize) -> Self {
        let (node, nodes) = (network.node(), network.nodes());
        let mut post = Self {
            network,
            node,
            nodes,
            window: least_window * threads,
            least_window,
            channels: Vec::new(),
            calls: VecDeque::new(),
            shares: vec![VecDeque::new(); nodes],
            totals: Vec::new(),
            last_exchange: Instant::now(),
        };
        post.open(0);
        post
    }

    pub fn open(&mut self, lanes: usize) -> usize {
        self.channels.push(Channel {
            lanes,
            stamp: Stamp::default(),
            outstanding: 0,
            arrived: (0..self.nodes).map(|_| VecDeque::new()).collect(),
            unanswered: vec![0; self.nodes],
            own: VecDeque::new(),
            counts: [0; 2],
            turn: 0,
        });
        self.network.open(self.channels.len() - 1);
        self.channels.len() - 1
    }

    /// Has a channel start again from the least stamp. The nodes are at rest, and all do this.
    pub fn renew(&mut self, channel: usize) {
        self.channels[channel].stamp = Stamp::default();
        self.network.open(channel);
    }

    pub fn has_room(&self, channel: usize) -> bool {
        self.channels[channel].outstanding < self.window
    }

    pub fn send(&mut self, number: usize, to: usize, load: Load) -> Flow<()> {
        if load.is_empty() {
            return Ok(());
        }
        let channel = &mut self.channels[number];
        channel.outstanding += load.bytes();
        channel.counts[0] += 1;
        let bytes = if to == self.node {
            channel.own.push_back(load);
            Vec::new()
        } else {
            encode(&load)?
        };
        self.network.send(number, to, bytes);
        Ok(())
    }

    pub fn stamp(&self, channel: usize) -> &Stamp {
        &self.channels[channel].stamp
    }

    pub fn raise(&mut self, channel: usize, index: usize, to: i64) {
        let stamp = &mut self.channels[channel].stamp;
        stamp.raise(index, to);
        self.network.advance(channel, stamp);
    }

    /// This node will send no more on the channel, and holds nothing back.
    pub fn close(&mut self, channel: usize) {
        for index in 0..WATERMARKS + self.channels[channel].lanes {
            self.raise(channel, index, END);
        }
    }

    pub fn is_closed(&self, channel: usize) -> bool {
        self.stamp(channel).get(ORDER) == END
    }

    /// It precedes the stamp of each parcel that has yet to be taken.
    pub fn reach(&self, channel: usize) -> Stamp {
        let heads = self.channels[channel].arrived.iter();
        let heads = heads.filter_map(|parcels| Some(&parcels.front()?.stamp));
        Stamp::meet(heads.chain([&self.network.frontier(channel)]))
    }

    /// The stamp of the next parcel from a node.
    pub fn peek(&self, channel: usize, from: usize) -> Option<&Stamp> {
        Some(&self.channels[channel].arrived[from].front()?.stamp)
    }

    /// The node whose parcel is next in the order of the source, if that has arrived. A parcel
    /// from `limit` on holds no part of the source, and need not wait.
    pub fn next_sender(&self, channel: usize, limit: Option<u64>) -> Option<usize> {
        let order = self.reach(channel).get(ORDER);
        let is_due = |own: i64| own == order || limit.is_some_and(|limit| own >= limit as i64);
        let turns = (0..self.nodes).map(|it| (self.channels[channel].turn + it) % self.nodes);
        turns.into_iter().find(|&from| {
            self.peek(channel, from)
                .is_some_and(|it| is_due(it.get(ORDER)))
        })
    }

    pub fn take(&mut self, channel: usize, from: usize) -> Flow<Load> {
        let channel = &mut self.channels[channel];
        let load = match channel.arrived[from].pop_front() {
            Some(_) if from == self.node => channel.own.pop_front().unwrap_or_default(),
            Some(parcel) => decode(&parcel.bytes)?,
            None => return Ok(Load::default()),
        };
        channel.unanswered[from] += load.bytes();
        channel.counts[1] += 1;
        channel.turn = from + 1;
        Ok(load)
    }

    pub fn call(&mut self, call: Call) -> Flow<()> {
        (0..self.nodes).try_for_each(|to| self.notify(to, &Notice::Call(call)))
    }

    fn notify(&mut self, to: usize, notice: &Notice) -> Flow<()> {
        self.network.send(0, to, encode(notice)?);
        Ok(())
    }

    /// Gives every node `own`, and waits for what each gives. All nodes do this at the same points.
    pub fn share<T: Serialize + DeserializeOwned>(&mut self, own: &T) -> Flow<Vec<T>> {
        let notice = Notice::Share(encode(own)?.into());
        (0..self.nodes).try_for_each(|to| self.notify(to, &notice))?;
        while self.shares.iter().any(VecDeque::is_empty) {
            self.exchange(IDLE)?;
        }
        let shares = self.shares.iter_mut().filter_map(VecDeque::pop_front);
        shares.map(|bytes| decode(&bytes)).collect()
    }

    /// The same, where only what node 0 gives matters.
    pub fn adopt<T: Serialize + DeserializeOwned + Default>(&mut self, own: T) -> Flow<T> {
        let own = if self.node == 0 { own } else { T::default() };
        Ok(self.share(&own)?.swap_remove(0))
    }

    /// Looks at the network, unless that has just been done.
    pub fn glance(&mut self) -> Flow<()> {
        match self.last_exchange.elapsed() < BUSY {
            true => Ok(()),
            false => self.exchange(Duration::ZERO),
        }
    }

    pub fn exchange(&mut self, patience: Duration) -> Flow<()> {
        // What all the nodes leave unanswered is too little to hold a sender up.
        let least = self.least_window / (4 * self.nodes);
        let mut answers = Vec::new();
        for (channel, Channel { unanswered, .. }) in self.channels.iter_mut().enumerate() {
            for (to, bytes) in unanswered.iter_mut().enumerate().filter(|it| *it.1 > least) {
                let bytes = std::mem::take(bytes);
                answers.push((to, Notice::Taken { channel, bytes }));
            }
        }
        (answers.iter()).try_for_each(|(to, answer)| self.notify(*to, answer))?;
        if self.network.exchange(patience)?.is_break() {
            return Err(Halt::Over);
        }
        self.last_exchange = Instant::now();
        for (number, channel) in self.channels.iter_mut().enumerate().skip(1) {
            while let Some(parcel) = self.network.receive(number) {
                channel.arrived[parcel.from].push_back(parcel);
            }
        }
        while let Some(parcel) = self.network.receive(0) {
            self.heed(parcel.from, decode(&parcel.bytes)?)?;
        }
        Ok(())
    }

    fn heed(&mut self, from: usize, notice: Notice) -> Flow<()> {
        match notice {
            Notice::Taken { channel, bytes } => self.channels[channel].outstanding -= bytes,
            Notice::Call(call) => self.calls.push_back(call),
            Notice::Share(bytes) => self.shares[from].push_back(bytes),
            Notice::Sent(bytes) => self.totals.push(bytes),
            Notice::Over => {
                self.notify(0, &Notice::Sent(self.sent_bytes()))?;
                while self.network.exchange(IDLE)?.is_continue() {}
                return Err(Halt::Over);
            }
        }
        Ok(())
    }

    /// The bytes that this node has sent, and all that others have told it of.
    pub fn sent_bytes(&self) -> u64 {
        self.network.sent_bytes() + self.totals.iter().sum::<u64>()
    }

    /// Tells the others, as node 0, that the run is over.
    pub fn finish(&mut self) -> Flow<()> {
        (1..self.nodes).try_for_each(|to| self.notify(to, &Notice::Over))?;
        while self.totals.len() < self.nodes - 1 {
            self.exchange(IDLE)?;
        }
        Ok(())
    }

    /// By channel.
    pub fn traffic(&self) -> Vec<Traffic> {
        let channels = self.channels.iter().enumerate().skip(1);
        let traffic = |(number, channel): (usize, &Channel)| Traffic {
            counts: channel.counts,
            stamp: channel.stamp.clone(),
            frontier: self.network.frontier(number),
        };
        channels.map(traffic).collect()
    }
}

impl Traffic {
    /// Whether, by these reports of all the nodes, nothing is on its way: no parcel, and no stamp.
    pub fn is_still(reports: &[Vec<Self>]) -> bool {
        (0..reports[0].len()).all(|channel| {
            let ends = || reports.iter().map(|report| &report[channel]);
            let total = |count: usize| ends().map(|it| it.counts[count]).sum::<u64>();
            let frontier = Stamp::meet(ends().map(|it| &it.stamp));
            total(0) == total(1) && ends().all(|it| it.frontier == frontier)
        })
    }
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Flow<T> {
    let garbled = |_| Error::Cluster("another node has sent what cannot be read".into());
    Ok(postcard::from_bytes(bytes).map_err(garbled)?)
}
