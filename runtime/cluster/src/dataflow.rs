//! A node's [`Network`], as one worker of timely dataflow.
//!
//! Each channel is an input, an exchange and a sink. A node's stamp is its capability for the input,
//! so the frontier at the sink is what all the nodes, and all the parcels on their way, allow.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io;
use std::mem::ManuallyDrop;
use std::ops::ControlFlow;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use timely::WorkerConfig;
use timely::communication::allocator::ProcessBuilder;
use timely::communication::allocator::zero_copy::initialize::initialize_networking_from_sockets;
use timely::communication::{Allocator, Hooks};
use timely::container::CapacityContainerBuilder;
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::core::unordered_input::{UnorderedHandle, UnorderedInput};
use timely::dataflow::operators::{ActivateCapability, Operator};
use timely::worker::{ProgressMode, Worker};
use weir_runtime::engine::Stopper;
use weir_runtime::engine::node::{Credentials, Network, Parcel, Stamp};
use weir_runtime::{Error, Result};

use crate::Roster;
use crate::meeting::meet;
use crate::socket::Socket;
use crate::stamp::Time;
use crate::watch::{Board, Verdict, Watch};

/// So many steps of the worker take a parcel from an input, and then a frontier, to a sink.
const STEPS: usize = 3;

/// This process, as a node of a cluster. Timely's threads last until the process ends.
pub struct Dataflow {
    roster: Roster,
    board: Board,
    sent: Arc<AtomicU64>,
    watches: Vec<Watch>,
    /// Never dropped, since that would wait for the peers.
    worker: Option<ManuallyDrop<Worker>>,
    channels: Vec<Channel>,
}

type Envelopes = CapacityContainerBuilder<Vec<Envelope>>;

struct Channel {
    input: UnorderedHandle<Time, Envelopes>,
    capability: ActivateCapability<Time>,
    /// Sent together, since each message costs the other threads a wake-up.
    unsent: Vec<Envelope>,
    arrivals: Rc<RefCell<Arrivals>>,
}

impl Channel {
    fn flush(&mut self) {
        if !self.unsent.is_empty() {
            let (mut input, mut envelopes) =
                (self.input.activate(), std::mem::take(&mut self.unsent));
            input
                .session(&self.capability)
                .give_container(&mut envelopes);
        }
    }
}

#[derive(Default)]
struct Arrivals {
    parcels: VecDeque<Parcel>,
    frontier: Stamp,
}

#[derive(Clone, Serialize, Deserialize)]
struct Envelope {
    from: u32,
    to: u32,
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
}

impl Dataflow {
    /// Nothing is connected until the run begins.
    pub fn new(roster: Roster) -> Self {
        Self {
            roster,
            board: Board::new(),
            sent: Arc::default(),
            watches: Vec::new(),
            worker: None,
            channels: Vec::new(),
        }
    }

    fn start(&mut self, sockets: Vec<Option<Socket>>) -> io::Result<()> {
        let hooks = Hooks::default();
        let local = ProcessBuilder::new_typed_vector(1, hooks.refill.clone(), None);
        let (mut builders, guard) =
            initialize_networking_from_sockets(local, sockets, self.roster.own, 1, hooks)?;
        std::mem::forget(guard);
        // A node that is ahead says so at once, as it may be deep in a scan when that matters.
        let config = WorkerConfig::default().progress_mode(ProgressMode::Eager);
        let config = config.idle_spin(Duration::ZERO);
        let allocator = Allocator::Tcp(builders.remove(0).build());
        self.worker = Some(ManuallyDrop::new(Worker::new(config, allocator, None)));
        Ok(())
    }

    fn worker(&mut self) -> &mut Worker {
        self.worker.as_mut().expect("the node has joined")
    }
}

impl Network for Dataflow {
    fn node(&self) -> usize {
        self.roster.own
    }

    fn nodes(&self) -> usize {
        self.roster.addresses.len()
    }

    fn join(&mut self, credentials: &Credentials, stopper: &Stopper) -> Result<()> {
        let (peers, mut sockets) = (meet(&self.roster, credentials, stopper)?, Vec::new());
        for (node, peer) in peers.into_iter().enumerate() {
            let Some(peer) = peer else {
                sockets.push(None);
                continue;
            };
            let (name, board) = (self.roster.name(node), self.board.clone());
            let watch = Watch::start(peer.watch, name.clone(), self.roster.timeout, board);
            self.watches.push(watch.map_err(Error::io(&name))?);
            sockets.push(Some(Socket {
                stream: Arc::new(peer.data),
                peer: name,
                board: self.board.clone(),
                sent: self.sent.clone(),
            }));
        }
        self.start(sockets).map_err(Error::io("the cluster"))
    }

    fn open(&mut self, channel: usize) {
        let arrivals = Rc::new(RefCell::new(Arrivals::default()));
        let shared = arrivals.clone();
        let (input, capability) = self.worker().dataflow::<Time, _, _>(|scope| {
            let (handles, stream) = scope.new_unordered_input::<Envelopes>();
            let pact = Exchange::new(|envelope: &Envelope| envelope.to.into());
            stream.sink(pact, "Arrivals", move |(input, frontier)| {
                let mut arrivals = shared.borrow_mut();
                input.for_each(|times, envelopes| {
                    let stamp = Stamp::meet(times.stamp().iter().map(|time| &time.0));
                    let parcel = |envelope: Envelope| Parcel {
                        from: envelope.from as usize,
                        stamp: stamp.clone(),
                        bytes: envelope.bytes,
                    };
                    arrivals.parcels.extend(envelopes.drain(..).map(parcel));
                });
                arrivals.frontier = Stamp::meet(frontier.frontier().iter().map(|time| &time.0));
            });
            handles
        });
        let new = Channel {
            input,
            capability,
            unsent: Vec::new(),
            arrivals,
        };
        // Timely retires a dataflow once every node has dropped its capability.
        match self.channels.get_mut(channel) {
            Some(old) => std::mem::replace(old, new).flush(),
            None => self.channels.push(new),
        }
    }

    fn send(&mut self, channel: usize, to: usize, bytes: Vec<u8>) {
        let (from, to) = (self.roster.own as u32, to as u32);
        (self.channels[channel].unsent).push(Envelope { from, to, bytes });
    }

    fn advance(&mut self, channel: usize, stamp: &Stamp) {
        let channel = &mut self.channels[channel];
        if channel.capability.time().0 != *stamp {
            channel.flush();
            channel.capability.downgrade(&Time(stamp.clone()));
        }
    }

    fn receive(&mut self, channel: usize) -> Option<Parcel> {
        let mut arrivals = self.channels[channel].arrivals.borrow_mut();
        arrivals.parcels.pop_front()
    }

    fn frontier(&self, channel: usize) -> Stamp {
        self.channels[channel].arrivals.borrow().frontier.clone()
    }

    fn exchange(&mut self, patience: Duration) -> Result<ControlFlow<()>> {
        self.channels.iter_mut().for_each(Channel::flush);
        self.worker().step_or_park(Some(patience));
        (0..STEPS).for_each(|_| _ = self.worker().step());
        match self.board.verdict() {
            None => Ok(ControlFlow::Continue(())),
            Some(Verdict::Done) => Ok(ControlFlow::Break(())),
            Some(Verdict::Failed(why)) => Err(Error::Cluster(why.clone())),
        }
    }

    fn leave(&mut self, failure: Option<&Error>) {
        let name = self.roster.name(self.roster.own);
        let verdict = failure.map_or(Verdict::Done, |error| {
            Verdict::Failed(format!("{name} failed: {error}"))
        });
        Watch::part(&self.watches, self.board.post(verdict));
    }

    fn sent_bytes(&self) -> u64 {
        self.sent.load(Relaxed)
    }
}
