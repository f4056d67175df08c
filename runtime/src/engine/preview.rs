//! Shows a host what a run would give if its input ended now, by ending a copy of it.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use weir_ir::program::{OperatorId, Program};
use weir_ir::{Change, Operation};

use super::feed::{Claim, Feed};
use super::run::Run;
use super::saving::Lookups;
use super::supply::{Circumstances, Work};
use super::worker::{Desk, Worker};
use super::{Consumers, Sink};
use crate::group::StateLayout;
use crate::kernel::{Compiler, Kernel, Request};
use crate::row::{Batch, Header};
use crate::source::{Reader, Ring};
use crate::value::Value;
use crate::{Error, Result};

const INTERVAL: Duration = Duration::from_millis(250);
/// Previews take at most one part in so many of the time.
const SHARE: u32 = 20;
/// The run waits while it is copied, so neither large state nor a large result gets a preview.
const MOST_BYTES: usize = 64 << 20;
const LONGEST: Duration = Duration::from_secs(1);

/// Takes each preview of the first output, or `None` if there can be none for now.
pub type PreviewCallback<'a> = Box<dyn FnMut(Option<&Preview>) + Send + 'a>;

/// The rows that an output has still to give.
#[derive(Default)]
pub struct Preview {
    rows: Batch,
    cells: usize,
    pub count: usize,
}

impl Preview {
    pub fn visit(&self, range: Range<usize>, mut visit: impl FnMut(&[Value<'_>])) {
        for row in self.rows.rows().take(range.end).skip(range.start) {
            visit(&Vec::from_iter((0..self.cells).map(|cell| row.get(cell))));
        }
    }

    /// A correction is left out, since it stands for a row that has been given.
    fn add(&mut self, cells: &[Value<'_>], weight: i32) {
        if weight != Header::CORRECTION {
            (self.rows).push_values(Header::new(0, 0), cells.iter().copied());
            (self.cells, self.count) = (cells.len(), self.count + 1);
        }
    }
}

pub(super) struct Previewer<'a> {
    callback: Mutex<PreviewCallback<'a>>,
    kernels: Kernels<'a>,
    /// Time alone can change the result.
    is_clocked: bool,
    has_news: AtomicBool,
    due: Instant,
}

impl<'a> Previewer<'a> {
    pub fn new(
        callback: PreviewCallback<'a>,
        program: &Program,
        compiler: &'a dyn Compiler,
    ) -> Self {
        use Change::{During, Hold, Retain};
        let is_clocked = |it| {
            matches!(
                it,
                &Operation::Change(During { .. } | Hold { .. } | Retain { .. })
            )
        };
        Self {
            callback: Mutex::new(callback),
            kernels: Kernels {
                compiler,
                made: (Request::all(program)
                    .into_iter()
                    .map(|it| (it, Mutex::default())))
                .collect(),
            },
            is_clocked: program.operators.iter().any(|it| is_clocked(&it.operation)),
            has_news: AtomicBool::new(true),
            due: Instant::now() + INTERVAL,
        }
    }

    pub fn note_news(&self) {
        self.has_news.store(true, Relaxed);
    }

    pub fn note_time(&self) {
        self.has_news.fetch_or(self.is_clocked, Relaxed);
    }

    /// How long until a preview is due, if it could differ from the last.
    pub fn patience(&self) -> Option<Duration> {
        let left = self.due.saturating_duration_since(Instant::now());
        self.has_news.load(Relaxed).then_some(left)
    }

    /// The run is quiet. Whatever goes wrong with the copy is nothing to it.
    pub fn show(&mut self, run: &mut Run<'_>, feed: &mut Feed) {
        let began = Instant::now();
        let preview = can_copy(run).then(|| self.end_copy(run, feed, began + LONGEST));
        self.callback.get_mut()(preview.and_then(Result::ok).as_ref());
        *self.has_news.get_mut() = false;
        self.due = began + INTERVAL.max(began.elapsed() * SHARE);
    }

    fn end_copy(&self, run: &mut Run<'_>, feed: &mut Feed, deadline: Instant) -> Result<Preview> {
        let saved = run.save(feed, Lookups::Reloaded)?.run;
        let (code, mut preview) = (run.code.copy(&self.kernels), Preview::default());
        let sources = code.program.sources.iter();
        let readers = sources.map(|source| Reader::new(source, Vec::new()));
        let mut feed = Feed::hosted(&code, readers.collect())?;
        let mut sinks = vec![Sink::Rows(Box::new(|cells, weight| {
            preview.add(cells, weight)
        }))];
        sinks.resize_with(code.program.outputs.len(), || {
            Sink::Rows(Box::new(|_, _| {}))
        });
        let consumers = Consumers {
            sinks,
            on_reject: Box::new(|_| {}),
            on_preview: None,
            stopper: None,
        };
        let mut copy = Run::new(code, consumers, 1)?;
        saved.iter().try_for_each(|it| copy.load(&mut feed, it))?;
        end(copy, feed, deadline)?;
        Ok(preview)
    }
}

/// A copy would start its own process for each function that has one.
fn can_copy(run: &Run<'_>) -> bool {
    let program = run.code.program;
    let stages = (0..).map(OperatorId).zip(&run.stages);
    let copied = stages.filter(|(id, _)| !program.serves_lookup(*id));
    let bytes: usize = copied.map(|(_, stage)| stage.meter.bytes()).sum();
    let mut operations = program.operators.iter().map(|it| &it.operation);
    bytes <= MOST_BYTES.min(run.budget.limit / 4)
        && !operations.any(|it| matches!(it, Operation::Apply(_)))
}

/// Takes every step of a run whose sources have nothing more.
fn end(run: Run<'_>, mut feed: Feed, deadline: Instant) -> Result<()> {
    let (ring, mut desk) = (Ring::new(1, 1)?, Desk::new(run.code.program, 0));
    let circumstances = Circumstances {
        is_settled: true,
        is_overfull: false,
    };
    while Instant::now() < deadline {
        let (step, slot) = (feed.next_step, &mut ring.lease(0));
        let is_owed = run.take_owed();
        let work = match is_owed {
            true => Work::default(),
            false => match feed.claim(&run.code, slot, circumstances)? {
                Claim::Work(work) => work,
                _ => continue,
            },
        };
        // An output that had ended before it was copied does not end again.
        let is_last = !is_owed && work.promises.is_empty();
        let outcome = Worker::new(&run, &mut desk).step(step, work, slot)?;
        if run.submit(step, outcome.expect("only a pool abandons a run"))?
            || is_last && run.owed.load(Relaxed) == 0
        {
            return Ok(());
        }
        feed.next_step += 1;
    }
    Err(Error::Limit("the preview took too long".into()))
}

/// Compiles each kernel once for all the copies.
struct Kernels<'a> {
    compiler: &'a dyn Compiler,
    made: Vec<(Request<'static>, Mutex<Option<Arc<Kernel>>>)>,
}

impl Compiler for Kernels<'_> {
    fn kernel(&self, request: Request<'_>) -> Result<Arc<Kernel>> {
        let Some((_, made)) = self.made.iter().find(|it| it.0 == request) else {
            return self.compiler.kernel(request);
        };
        match &mut *made.lock() {
            Some(kernel) => Ok(kernel.clone()),
            none => Ok(none.insert(self.compiler.kernel(request)?).clone()),
        }
    }

    fn state_layout(&self, operator: OperatorId) -> StateLayout {
        self.compiler.state_layout(operator)
    }
}
