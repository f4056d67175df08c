//! Runs a program as one node of a cluster, with the steps and the operators of any other run.
//!
//! Each node scans its share of the input (`sharing`, `reading`). What the scans give is taken to
//! the nodes that need it, in the order of the source (`scatter`). An operator with keys runs on
//! every node, and its rows are brought to node 0 in order (`gather`). `placement` says which do.
//!
//! One thread takes all the steps that visit operators (`turns`), and never waits for another
//! node while it has anything else to do. The [`Network`] tracks how far all the nodes have come.

pub(super) mod border;
mod clock;
mod deal;
mod gather;
mod load;
mod merge;
mod network;
mod placement;
mod post;
mod reading;
mod reloading;
mod resting;
mod scatter;
mod sharing;
mod turns;

use std::hash::{BuildHasher, RandomState};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

pub use network::{Credentials, Network, Parcel, Stamp};
use parking_lot::Mutex;
use weir_ir::SourceId;
use weir_ir::program::{End, OperatorId, PipelineId, Program};

use super::code::Code;
use super::feed::Feed;
use super::reload::LookupFiles;
use super::run::Run;
use super::worker::Desk;
use super::{Consumers, Settings, Stopper, Summary};
use crate::checkpoint::{Checkpoint, State, encode};
use crate::kernel::Compiler;
use crate::memory::Meter;
use crate::source::{Input, Ring};
use crate::{Error, Result};
use border::Crossing;
use gather::Gather;
use placement::{Placement, cells_of};
use post::{Call, Flow, Halt, Post};
use reading::{Crew, Cursor, Herald, Reading};
use reloading::Reloading;
use resting::{NodeKeeping, Saved};
use scatter::{Lane, Scatter};
use sharing::{Means, PIECE_BLOCKS, Sharing};

/// A channel may have what so many bursts have read outstanding.
const BURSTS_AHEAD: usize = 3;

/// Messages of different partitions have no order, so each node numbers its own.
const POSITIONS_OF_A_NODE: u64 = 1 << 50;

/// What makes a run one node of a cluster.
pub struct Membership<'a> {
    pub network: &'a mut dyn Network,
    /// The version, and the query and its options. The inputs and the plan are added here.
    pub credentials: Credentials,
}

struct Node<'a> {
    run: Run<'a>,
    feed: Feed,
    crew: Crew,
    post: Post<'a>,
    /// For each source that is scanned.
    readings: Vec<Reading>,
    /// The lookups that an operator of node 0 fills, each with that operator.
    lookups: Vec<(OperatorId, Scatter)>,
    /// By team.
    gathers: Vec<Gather>,
    /// The operators that every node has the whole of.
    homes: Vec<OperatorId>,
    /// The host's. With state, the run's own is raised only once the nodes have agreed on a cut.
    stopper: Stopper,
    made_calls: Vec<Call>,
    /// Some node holds too much to wait any longer for input to prove live.
    is_overfull: bool,
    keeping: Option<NodeKeeping>,
    reloading: Option<Reloading>,
}

/// As [`run`](super::run). Only node 0's consumers are given anything, and only its summary counts
/// the input. Every node ends when it does, and fails if any does.
///
/// # Safety
/// `compiler` compiles this program.
pub unsafe fn run(
    program: &Program,
    compiler: &dyn Compiler,
    inputs: Vec<Vec<Input>>,
    settings: &Settings,
    mut consumers: Consumers<'_>,
    state: Option<State>,
    membership: Membership<'_>,
) -> Result<Summary> {
    consumers.check(program, inputs.len())?;
    if program.outputs.is_empty() {
        return Ok(Summary::default());
    }
    let goes_on = settings.follows || state.is_some();
    let calendar =
        (!settings.takes_years_from_files).then(|| settings.calendar.clone().with_now(0));
    let credentials = (membership.credentials)
        .with_term("--follow", &[settings.follows.into()])
        .with_term("--state", &[state.is_some().into()])
        .with_term("--year", format!("{calendar:?}").as_bytes())
        .with_term("input", &describe(program, &inputs, goes_on)?)
        .with_term("block size", &encode(&settings.block_bytes)?)
        .with_term("plan for the query", &encode(program)?);
    let stopper = consumers.stopper.take().map_or_else(new_stopper, Ok)?;
    let network = membership.network;
    network.join(&credentials, &stopper)?;
    consumers.stopper = Some(stopper);
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        match take_part(
            program, compiler, inputs, settings, consumers, state, network,
        ) {
            Ok(summary) => Ok(summary),
            Err(Halt::Over) => Ok(Summary::default()),
            Err(Halt::Failed(error)) => Err(error),
        }
    }));
    match &outcome {
        Ok(outcome) => network.leave(outcome.as_ref().err()),
        Err(panic) => network.leave(Some(&Error::of_panic(&**panic))),
    }
    outcome.unwrap_or_else(|panic| resume_unwind(panic))
}

fn new_stopper() -> Result<Stopper> {
    Stopper::new().map_err(Error::io("a pipe"))
}

/// Files that go on may be growing, and are compared as they are dealt out.
fn describe(program: &Program, inputs: &[Vec<Input>], goes_on: bool) -> Result<Vec<u8>> {
    let mut facts = Vec::new();
    for (id, inputs) in (0..).map(SourceId).zip(inputs) {
        let are_files = inputs.iter().all(|it| it.size().is_some());
        facts.push((None, are_files.then_some(0), 0));
        if are_files && (!goes_on || program.is_lookup_source(id)) {
            for input in inputs {
                facts.push((Some(input.name()), input.size(), input.fingerprint()?));
            }
        }
    }
    encode(&facts)
}

fn take_part(
    program: &Program,
    compiler: &dyn Compiler,
    inputs: Vec<Vec<Input>>,
    settings: &Settings,
    consumers: Consumers<'_>,
    mut state: Option<State>,
    network: &mut dyn Network,
) -> Flow<Summary> {
    let mut settings = settings.clone();
    let window = BURSTS_AHEAD * PIECE_BLOCKS * settings.block_bytes.get();
    let mut post = Post::new(network, window, settings.threads.get());
    let is_complete = post.adopt(state.as_ref().is_some_and(|it| it.last.is_complete()))?;
    let nothing = is_complete.then(Checkpoint::default);
    state.take_if(|_| is_complete);
    let saved = state
        .as_mut()
        .map(|it| Saved::agree(it, &mut post))
        .transpose()?;
    let seeds = state.as_ref().and_then(|state| state.last.seeds());
    let seeds = seeds.unwrap_or_else(|| [0, 1].map(|n| RandomState::new().hash_one(n)));
    let (seeds, now) = post.adopt((seeds, settings.calendar.now()))?;
    settings.calendar = settings.calendar.with_now(now);
    let stopper = consumers.stopper.clone().filter(|_| state.is_none());
    let stopper = Some(stopper.map_or_else(new_stopper, Ok)?);
    let code = Code::new(program, compiler, &settings, stopper, Some(seeds))?;
    let last = state.as_ref().map(|state| &state.last).or(nothing.as_ref());
    let mut node = Node::new(code, inputs, consumers, last, post)?;
    if let Some((state, saved)) = state.zip(saved) {
        node.resume(state, saved)?;
    }
    if is_complete && node.post.node == 0 {
        node.run.commit.end_outputs(|_| true)?;
        return node.finish();
    }
    node.spread();
    match node.work() {
        Err(Halt::Over) => node.finish(),
        Err(failure) => Err(failure),
    }
}

impl<'a> Node<'a> {
    fn new(
        code: Code<'a>,
        inputs: Vec<Vec<Input>>,
        consumers: Consumers<'a>,
        last: Option<&Checkpoint>,
        post: Post<'a>,
    ) -> Flow<Self> {
        let (program, settings) = (code.program, code.settings);
        let threads = settings.threads.get();
        let desks = (0..threads).map(|index| Mutex::new(Desk::new(program, index)));
        let operators = (0..program.operators.len()).map(OperatorId);
        let lookup_files =
            (settings.follows && post.node == 0).then(|| LookupFiles::new(program, &inputs));
        let mut node = Self {
            feed: Feed::default(),
            crew: Crew {
                ring: Ring::new(threads, settings.block_bytes.get())?,
                desks: desks.collect(),
            },
            post,
            readings: Vec::new(),
            lookups: Vec::new(),
            gathers: Vec::new(),
            homes: (operators.filter(|&id| program.operator(id).is_lookup)).collect(),
            stopper: consumers.stopper.clone().map_or_else(new_stopper, Ok)?,
            made_calls: Vec::new(),
            is_overfull: false,
            keeping: None,
            reloading: lookup_files.flatten().map(|files| Reloading {
                files,
                has_called: false,
            }),
            run: Run::new(code, consumers, threads)?,
        };
        let placement = Placement::new(&node.run.code);
        for (id, inputs) in (0..).map(SourceId).zip(inputs) {
            let base = last.map_or(0, |last| last.positions(id));
            let means = Means {
                id,
                inputs,
                place: last.map(|last| last.place(id.index())),
                base: node.post.adopt(base)?,
                is_shared: placement.can_share(id),
            };
            node.add_source(means, &placement)?;
        }
        node.place_operators(placement)?;
        Ok(node)
    }

    fn add_source(&mut self, means: Means<'_>, placement: &Placement<'_>) -> Flow<()> {
        let (source, program) = (means.id, self.run.code.program);
        let (sharing, Some(supply)) = Sharing::new(&self.run.code, means, &mut self.post)? else {
            return Ok(());
        };
        self.feed.add(supply);
        if sharing.is_topic {
            let framer = self.run.framers[source.index()].get_mut();
            framer.positions = self.post.node as u64 * POSITIONS_OF_A_NODE;
        }
        let lanes = program.scans_of(source).map(|it| self.lane(it, placement));
        let reading = Reading {
            source,
            scatter: Scatter::new(lanes.collect::<Result<_>>()?, &mut self.post),
            cursor: Cursor::new(sharing.first),
            has_scanned: false,
            herald: Herald::default(),
            sharing,
            teams: placement.teams_fed_by(source),
        };
        reading.move_to(reading.cursor.next, &mut self.post);
        self.readings.push(reading);
        Ok(())
    }

    fn lane(&mut self, pipeline: PipelineId, placement: &Placement<'_>) -> Result<Lane> {
        let program = self.run.code.program;
        let groups = match program.pipeline(pipeline).end {
            End::Group { operator, .. } if !placement.is_pinned(operator) => {
                let meter = self.add_meter(operator);
                self.run.split_aggregate(operator, meter)?
            }
            _ => None,
        };
        Ok(Lane {
            pipeline,
            route: placement.route(pipeline),
            cells: cells_of(program, pipeline),
            is_traced: placement.is_traced(pipeline),
            late_keys: placement.late_keys(pipeline),
            groups,
        })
    }

    fn add_meter(&mut self, id: OperatorId) -> Meter {
        let name = self.run.code.program.operator(id).operation.name();
        let meters = &mut self.run.budget.meters;
        meters.push_mut((name, Meter::default())).1.clone()
    }

    fn place_operators(&mut self, placement: Placement<'_>) -> Flow<()> {
        let program = self.run.code.program;
        let mut crossings = vec![None; program.operators.len()];
        for (operator, reader) in placement.lookup_feeders() {
            crossings[operator.0] = Some(Crossing::Read);
            let mut lane = self.lane(reader, &placement)?;
            lane.is_traced = false;
            let scatter = Scatter::new(vec![lane], &mut self.post);
            if self.post.node != 0 {
                self.post.close(scatter.channel);
            }
            self.lookups.push((operator, scatter));
        }
        for team in placement.teams {
            crossings[team.operator.0] = Some(match team.is_read_first {
                true => Crossing::Read,
                false => Crossing::Unread,
            });
            let meter = self.add_meter(team.operator);
            (self.gathers).push(Gather::new(program, team, &meter, &mut self.post));
        }
        let border = &mut self.crew.desks[0].get_mut().border;
        (border.barred, border.crossings) = (vec![false; crossings.len()], crossings);
        Ok(())
    }

    /// Done once the operators have their state, and before they have any row.
    fn spread(&mut self) {
        for member in self.gathers.iter().flat_map(|it| it.team.members()) {
            let seat = self.run.stages[member.0].operator.get_mut();
            seat.operator.spread();
        }
    }

    fn finish(mut self) -> Flow<Summary> {
        if self.post.node == 0 && !self.run.commit.is_broken() {
            (self.keeping.iter()).try_for_each(|it| it.keeping.conclude())?;
        }
        let mut summary = self.run.finish()?;
        if self.post.node == 0 {
            self.post.finish()?;
        }
        summary.exchanged = self.post.sent_bytes();
        Ok(summary)
    }
}
