//! Carries one step after another from the input to the commit.

use std::collections::HashMap;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustix::event::{PollFd, PollFlags};
use weir_ir::SourceId;
use weir_ir::program::{PipelineId, Target};

use super::commit::{Delivery, Outcome, Read};
use super::feed::{Claim, Work};
use super::run::{Run, ScanKey, Stage};
use super::scan::{Scanner, Tally};
use crate::kernel::{Bitmaps, Effects, Instance, Rejection};
use crate::operator::{END, Operator, Pulled};
use crate::row::{Batch, Position};
use crate::source::{Block, Chunk, LONGEST_RECORD, Slot, wait_readable};
use crate::value::Value;
use crate::{Error, Reject, RejectedRecord, Result};

/// Windows that hold this much are worth a second pass over the files, to close them early.
const SCOUTING_BYTES: usize = 24 << 20;

pub struct Worker<'a, 'c> {
    run: &'a Run<'a, 'c>,
    index: usize,
    scanners: HashMap<ScanKey, Scanner>,
    /// By pipeline.
    lanes: Vec<Lane>,
    bitmaps: Bitmaps,
    rejections: Vec<Rejection>,
    /// The rows past this position have made no difference to the result.
    cutoff: Option<Position>,
}

/// A pipeline, and what it has given in this step.
#[derive(Default)]
struct Lane {
    instance: Option<Instance>,
    rows: Batch,
    watermark: Option<i64>,
    /// The size of its last batch, as a guess at the next.
    usual_size: usize,
}

/// Room for records that do not fit a slot, or that need repair.
#[derive(Default)]
struct Overflow {
    spill: Vec<u8>,
    repaired: String,
}

impl<'a, 'c> Worker<'a, 'c> {
    pub fn new(run: &'a Run<'a, 'c>, index: usize) -> Self {
        let lanes = run
            .code
            .program
            .pipelines
            .iter()
            .map(|_| Lane::default())
            .collect();
        let (scanners, bitmaps) = (HashMap::new(), Bitmaps::default());
        Self {
            run,
            index,
            scanners,
            lanes,
            bitmaps,
            rejections: Vec::new(),
            cutoff: None,
        }
    }

    pub fn work(mut self) -> Result<()> {
        while let Some((step, work, mut slot)) = self.claim()? {
            let Some(outcome) = self.step(step, work, &mut slot)? else {
                break;
            };
            drop(slot);
            self.run.budget.check()?;
            if self.run.commit.submit(step, outcome)? {
                self.run.end();
            }
        }
        Ok(())
    }

    /// The next step, or `None` when the run is over.
    fn claim(&self) -> Result<Option<(u64, Work, Slot<'a>)>> {
        let run = self.run;
        loop {
            let mut feed = run.feed.lock();
            let step = feed.next_step;
            if !run
                .commit
                .progress
                .wait_for((step + 1).saturating_sub(run.ring.slots() as u64))
            {
                return Ok(None);
            }
            if run.wants_watermark.load(Relaxed) {
                feed.scout(run.code)?;
            }
            let mut slot = run.ring.lease(step);
            let is_owed = run
                .owed
                .try_update(Relaxed, Relaxed, |owed| owed.checked_sub(1))
                .is_ok();
            let work = match if is_owed {
                Claim::Exhausted
            } else {
                feed.claim(run.code, &mut slot)?
            } {
                Claim::Work(work) => work,
                // With nothing to read, steps go on so that the operators can give what they hold.
                Claim::Exhausted => Work::default(),
                Claim::Idle(descriptors) => {
                    drop((slot, feed));
                    self.wait_for_input(&descriptors)?;
                    continue;
                }
            };
            feed.next_step += 1;
            return Ok(Some((step, work, slot)));
        }
    }

    fn wait_for_input(&self, descriptors: &[Arc<OwnedFd>]) -> Result<()> {
        let Some(_watch) = self.run.watch.try_lock() else {
            // Another worker is watching, and what this one knows will be stale when it is done.
            drop(self.run.watch.lock());
            return Ok(());
        };
        let stoppers = self.run.code.stopper.iter().chain([&self.run.over]);
        let mut watched: Vec<_> = stoppers
            .map(|stopper| PollFd::new(stopper.descriptor(), PollFlags::IN))
            .collect();
        watched.extend(
            descriptors
                .iter()
                .map(|descriptor| PollFd::new(descriptor, PollFlags::IN)),
        );
        wait_readable(&mut watched, None)
            .map(drop)
            .map_err(Error::io("waiting for input"))
    }

    /// `None` if the run has been abandoned.
    fn step(&mut self, step: u64, work: Work, slot: &mut Slot<'_>) -> Result<Option<Outcome>> {
        for &(pipeline, watermark) in &work.watermarks {
            self.lanes[pipeline.0].watermark = Some(watermark);
        }
        let mut outcome = Outcome::default();
        let Some((source, mut block)) = work.block else {
            let finished = self.carry(step, true, &mut outcome)?;
            self.locate_rejections(None, 0, &mut outcome.rejects);
            return Ok(finished.then_some(outcome));
        };
        block.fetch(slot)?;
        let Overflow { spill, repaired } = &mut Overflow::default();
        let framer = &self.run.framers[source.index()];
        let Some(framed) = framer.pass(block.number, |framer| framer.frame(&block, slot, spill))
        else {
            return Ok(None);
        };
        let chunk = Chunk::new(
            framed.padded,
            &block.file,
            block.number,
            &mut self.bitmaps,
            repaired,
        );
        let mut tally = self.scan(source, &chunk)?;
        let finished = self.carry(step, false, &mut outcome)?;
        let lines_before = u64::from(framed.overlong.is_some());
        outcome
            .rejects
            .extend(framed.overlong.map(|text| overlong(&block, text)));
        self.locate_rejections(Some((source, &chunk)), lines_before, &mut outcome.rejects);
        (tally.lines, tally.records) = (tally.lines + lines_before, tally.records + lines_before);
        let (file, bytes) = (block.file.clone(), block.size() as u64);
        outcome.read = Some(Read {
            source,
            file,
            starts_file: block.starts_file,
            bytes,
            tally,
        });
        Ok(finished.then_some(outcome))
    }

    fn scan(&mut self, source: SourceId, chunk: &Chunk<'_>) -> Result<Tally> {
        let (code, mut tally) = (self.run.code, Tally::default());
        for pipeline in code
            .program
            .scans_of(source)
            .filter(|_| !chunk.text().is_empty())
        {
            tally = self.run_pipeline(pipeline, |worker, effects| {
                let scanner = worker
                    .scanners
                    .entry((pipeline, chunk.file.signature.clone()));
                let scanner = scanner.or_insert_with(|| Scanner::new(code, pipeline, chunk.file));
                scanner.scan(code, chunk, &mut worker.bitmaps, effects)
            })?;
        }
        Ok(tally)
    }

    /// Has `feed` run the pipeline's kernels, and keeps what they give.
    fn run_pipeline<T>(
        &mut self,
        pipeline: PipelineId,
        feed: impl FnOnce(&mut Self, &mut Effects) -> Result<T>,
    ) -> Result<T> {
        let (run, index) = (self.run, self.index);
        let stage = match run.code.program.pipeline(pipeline).target() {
            Some(Target::Operator { operator, .. }) => Some(&run.stages[operator.0]),
            _ => None,
        };
        let mut effects = Effects::default();
        let result = if let Some((stage, groups)) =
            stage.and_then(|stage| Some((stage, stage.groups.as_ref()?)))
        {
            if groups.is_windowed() && stage.meter.bytes() > SCOUTING_BYTES {
                run.wants_watermark.store(true, Relaxed);
            }
            groups.update(index, &mut effects, |effects| feed(self, effects))?
        } else {
            let lane = &mut self.lanes[pipeline.0];
            effects.rows = std::mem::take(&mut lane.rows);
            effects.rows.reserve(lane.usual_size + lane.usual_size / 16);
            feed(self, &mut effects)?
        };
        let lane = &mut self.lanes[pipeline.0];
        (lane.usual_size, lane.rows) = (effects.rows.size(), effects.rows);
        self.rejections.append(&mut effects.rejections);
        Ok(result)
    }

    /// Takes what the scans gave through the operators, and encodes what comes out. A step that is
    /// `draining` visits even the operators that it has nothing for.
    fn carry(&mut self, step: u64, draining: bool, outcome: &mut Outcome) -> Result<bool> {
        for stage in &self.run.stages {
            let has_news = |feeder: &PipelineId| self.lanes[feeder.0].has_news();
            if !draining && !stage.feeders.iter().any(has_news) {
                stage.operator.skip(step);
                continue;
            }
            if let Some(groups) = &stage.groups
                && self.lanes[stage.feeders[0].0].watermark == Some(END)
            {
                groups.flush(self.index)?;
            }
            let Some(pulled) = stage
                .operator
                .pass(step, |operator| self.visit(stage, operator.as_mut()))
            else {
                return Ok(false);
            };
            self.follow(stage, pulled?)?;
        }
        for pipeline in self.run.code.program.pipeline_ids() {
            if let Some(Target::Output(output)) = self.run.code.program.pipeline(pipeline).target()
            {
                self.encode(pipeline, output, outcome);
            }
        }
        Ok(true)
    }

    fn visit(&mut self, stage: &Stage, operator: &mut dyn Operator) -> Result<Pulled> {
        for (port, feeder) in stage.feeders.iter().enumerate() {
            let lane = &mut self.lanes[feeder.0];
            if !lane.rows.is_empty() {
                operator.push(port, std::mem::take(&mut lane.rows))?;
            }
            if let Some(watermark) = lane.watermark.take() {
                operator.advance(port, watermark)?;
            }
        }
        let pulled = operator.pull()?;
        self.run.owed.fetch_add(pulled.more.into(), Relaxed);
        Ok(pulled)
    }

    /// Runs the pipeline behind an operator on what that gave.
    fn follow(&mut self, stage: &Stage, mut pulled: Pulled) -> Result<()> {
        let (code, Some(pipeline)) = (self.run.code, stage.reader) else {
            return Ok(());
        };
        self.rejections.append(&mut pulled.rejections);
        if code.program.outputs.len() == 1 {
            self.cutoff = self.cutoff.or(pulled.cutoff);
        }
        // A new clock makes the old one's watermark meaningless.
        let keeps_clock = !code.program.pipeline(pipeline).has_clock();
        self.lanes[pipeline.0].watermark =
            pulled.watermark.filter(|&time| keeps_clock || time == END);
        let mut rows = pulled.rows.into_batch()?;
        if rows.is_empty() {
            return Ok(());
        }
        if code.program.pipeline(pipeline).changes_nothing() {
            self.lanes[pipeline.0].rows = rows;
            return Ok(());
        }
        self.run_pipeline(pipeline, |worker, effects| {
            code.instance(pipeline, &mut worker.lanes[pipeline.0].instance)?
                .run_rows(&mut rows, effects)
        })
    }

    fn encode(&mut self, pipeline: PipelineId, output: usize, outcome: &mut Outcome) {
        let lane = &mut self.lanes[pipeline.0];
        if lane.watermark.take() == Some(END) {
            outcome.ended.push(output);
        }
        if lane.rows.is_empty() {
            return;
        }
        let Some(encoder) = &self.run.commit.encoders[output] else {
            return outcome
                .deliveries
                .push((output, Delivery::Rows(std::mem::take(&mut lane.rows))));
        };
        let columns = &self.run.code.program.outputs[output].columns;
        if let Some(spread) = columns
            .iter()
            .position(|column| column.spread && !encoder.keeps_late_keys())
        {
            self.rejections.extend(
                lane.rows
                    .rows()
                    .filter_map(|row| late_keys(row.get(spread), row.header().position)),
            );
        }
        let mut bytes = self.run.commit.buffer();
        encoder.encode(&lane.rows, &mut bytes);
        lane.rows.clear();
        outcome.deliveries.push((output, Delivery::Bytes(bytes)));
    }

    /// Traces the step's rejections to their lines, counted from the start of what it read.
    fn locate_rejections(
        &mut self,
        read: Option<(SourceId, &Chunk<'_>)>,
        mut lines: u64,
        rejects: &mut Vec<Reject>,
    ) {
        let code = self.run.code;
        let cutoff = self.cutoff.take().unwrap_or(Position::MAX);
        self.rejections
            .sort_by_key(|rejection| (rejection.position, rejection.kept));
        self.rejections.dedup_by_key(|rejection| rejection.position);
        let mut counted = 0;
        for Rejection {
            position,
            reason,
            kept,
        } in self.rejections.drain(..).filter(|it| it.position <= cutoff)
        {
            let record = read.and_then(|(source, chunk)| {
                let at = chunk.offset_of(position)?;
                lines += memchr::memchr_iter(b'\n', &chunk.bytes()[counted..at]).count() as u64;
                counted = at;
                let scan = (
                    code.program.scans_of(source).next()?,
                    chunk.file.signature.clone(),
                );
                let text = self
                    .scanners
                    .get_mut(&scan)?
                    .record_at(code, chunk, at)
                    .into();
                Some(RejectedRecord {
                    source: chunk.file.name().into(),
                    line: lines + 1,
                    text,
                })
            });
            rejects.push(Reject {
                record,
                reason,
                kept,
            });
        }
    }
}

impl Lane {
    fn has_news(&self) -> bool {
        !self.rows.is_empty() || self.watermark.is_some()
    }
}

fn overlong(block: &Block, text: String) -> Reject {
    let record = Some(RejectedRecord {
        source: block.file.name().into(),
        line: 1,
        text,
    });
    Reject {
        record,
        reason: format!("the record is longer than {} MiB", LONGEST_RECORD >> 20),
        kept: false,
    }
}

fn late_keys(spread: Value<'_>, position: Position) -> Option<Rejection> {
    let Value::Json(object) = spread else {
        return None;
    };
    let mut names = Vec::new();
    crate::value::json::Node(object).each_member(|name, _| names.push(format!("{name:?}")));
    let reason = format!(
        "the header has no column for {}; name it in the query, or print JSON",
        names.join(", ")
    );
    Some(Rejection {
        position,
        reason,
        kept: true,
    })
}
