//! Carries one step after another from the input to the commit.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;

use weir_ir::SourceId;
use weir_ir::program::{PipelineId, Program, Target};

use super::code::ScanKey;
use super::commit::{Delivery, Encoding, Outcome, Read};
use super::node::border::Border;
use super::pace::Newest;
use super::rejections::{Rejections, damage, locator, overlong};
use super::run::{Run, Seat, Stage};
use super::scan::{Scanner, Tally};
use super::supply::{Promise, Work};
use super::typed::{Given, TypedScanner};
use crate::kernel::{Bitmaps, Effects, Instance};
use crate::operator::{END, Pulled, horizon};
use crate::row::{Batch, Header, Position};
use crate::source::{Block, Chunk, Slot};
use crate::{Reject, RejectedRecord, Result};

/// Windows that hold this much are worth a second pass over the files, to close them early.
pub const SCOUTING_BYTES: usize = 40 << 20;

/// A thread of the pool, or a host's own, at its desk.
pub struct Worker<'w, 'a> {
    pub(super) run: &'w Run<'a>,
    pub(super) desk: &'w mut Desk,
}

/// What a worker keeps from one step to the next.
pub struct Desk {
    index: usize,
    scanners: HashMap<ScanKey, Scanner>,
    /// By pipeline.
    pub(super) lanes: Vec<Lane>,
    bitmaps: Bitmaps,
    pub(super) rejections: Rejections,
    pub(super) border: Border,
}

/// A block whose scans have run.
pub(super) struct Scanned<'c> {
    chunk: Chunk<'c>,
    pub read: Read,
    /// What is wrong before its records, and after them.
    pub overlong: Option<Reject>,
    pub damage: Option<Reject>,
}

/// A pipeline, and what it has given in this step.
#[derive(Default)]
pub(super) struct Lane {
    instance: Option<Instance>,
    pub rows: Batch,
    pub watermark: Option<i64>,
    /// Rows of this step that are not after this come too late.
    pub horizon: Option<i64>,
    /// Its source has just proved live.
    pub hurries: bool,
    /// The size of its last batch, as a guess at the next.
    usual_size: usize,
}

impl Desk {
    pub fn new(program: &Program, index: usize) -> Self {
        Self {
            index,
            scanners: HashMap::new(),
            lanes: program.pipelines.iter().map(|_| Lane::default()).collect(),
            bitmaps: Bitmaps::default(),
            rejections: Rejections::default(),
            border: Border::default(),
        }
    }
}

impl<'w, 'a> Worker<'w, 'a> {
    pub fn new(run: &'w Run<'a>, desk: &'w mut Desk) -> Self {
        Self { run, desk }
    }

    /// `None` if the run has been abandoned.
    pub fn step(&mut self, step: u64, work: Work, slot: &mut Slot<'_>) -> Result<Option<Outcome>> {
        self.note(work.promises, work.hurries);
        if let Some((source, block)) = work.block {
            return self.step_over(step, source, block, slot);
        }
        let Some(mut outcome) = self.carry(step, true)? else {
            return Ok(None);
        };
        outcome.rejects = self.desk.rejections.take(|_| None);
        Ok(Some(outcome))
    }

    /// Notes what the next step knows of time, and the source that has just proved live.
    pub fn note(&mut self, promises: Vec<Promise>, hurries: Option<SourceId>) {
        for promise in promises {
            let lane = &mut self.desk.lanes[promise.scan.0];
            (lane.watermark, lane.horizon) = (Some(promise.watermark), Some(promise.horizon));
        }
        let program = self.run.code.program;
        for scan in hurries.into_iter().flat_map(|it| program.scans_of(it)) {
            self.desk.lanes[scan.0].hurries = true;
            self.run.is_live.store(true, Relaxed);
        }
    }

    /// As [`Self::step`], over a host's rows, the first of which has the position `base`.
    pub fn step_over_typed(
        &mut self,
        step: u64,
        source: SourceId,
        scanners: &mut [TypedScanner],
        given: &Given<'_>,
        base: Position,
    ) -> Result<Option<Outcome>> {
        let (code, rows) = (&self.run.code, given.len() as u64);
        for scanner in scanners {
            self.run_pipeline(scanner.pipeline, |_, effects| {
                scanner.scan(code, given, base, effects)
            })?;
        }
        let Some(mut outcome) = self.carry(step, false)? else {
            return Ok(None);
        };
        outcome.rejects = self.desk.rejections.take(|position| {
            let row = position.checked_sub(base).filter(|&row| row < rows)?;
            Some(RejectedRecord {
                source: code.program.sources[source.index()].name.clone(),
                line: row + 1,
                message: None,
                text: given.text_of(row as usize),
            })
        });
        outcome.read = Some(Read {
            source,
            bookmark: None,
            ends_file: false,
            bytes: 0,
            tally: Tally {
                lines: rows,
                records: rows,
                speculated: 0,
            },
            receipt: None,
        });
        Ok(Some(outcome))
    }

    fn step_over(
        &mut self,
        step: u64,
        source: SourceId,
        mut block: Block,
        slot: &mut Slot<'_>,
    ) -> Result<Option<Outcome>> {
        self.scan_block(source, &mut block, slot, |worker, scanned| {
            let Some(mut outcome) = worker.carry(step, false)? else {
                return Ok(None);
            };
            let mut rejections = std::mem::take(&mut worker.desk.rejections);
            let rejects = rejections.take(worker.locator(&scanned));
            let rejects = scanned.overlong.into_iter().chain(rejects);
            outcome.rejects.extend(rejects.chain(scanned.damage));
            outcome.read = Some(scanned.read);
            Ok(Some(outcome))
        })
    }

    /// Runs the scans of `source` on a block's whole records, and `then` while those are at hand.
    pub(super) fn scan_block<T>(
        &mut self,
        source: SourceId,
        block: &mut Block,
        slot: &mut Slot<'_>,
        then: impl FnOnce(&mut Self, Scanned<'_>) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        block.fetch(slot)?;
        let (spill, repaired) = (&mut Vec::new(), &mut String::new());
        let framer = &self.run.framers[source.index()];
        let Some(framed) = framer.pass(block.number, |framer| framer.frame(block, slot, spill))
        else {
            return Ok(None);
        };
        let mut chunk = Chunk::new(
            framed.padded,
            &block.file,
            framed.base,
            &mut self.desk.bitmaps,
            repaired,
        );
        chunk.parcel = block.parcel.as_deref();
        self.run.code.look_for_expected(source, &chunk);
        let mut tally = self.scan(source, &chunk)?;
        let lines_before = u64::from(framed.overlong.is_some());
        (tally.lines, tally.records) = (tally.lines + lines_before, tally.records + lines_before);
        let scanned = Scanned {
            chunk,
            overlong: framed.overlong.map(|text| overlong(block, text)),
            damage: damage(block, tally.lines),
            read: Read {
                source,
                bookmark: Some(block.bookmark.clone()),
                ends_file: block.ends_file(),
                bytes: block.size() as u64,
                tally,
                receipt: block.receipt.clone().map(|it| it.keeping(framed.held)),
            },
        };
        then(self, scanned)
    }

    /// Finds the records of a block that has just been scanned, by rising positions.
    pub(super) fn locator(
        &mut self,
        Scanned {
            chunk,
            read,
            overlong,
            ..
        }: &Scanned<'_>,
    ) -> impl FnMut(Position) -> Option<RejectedRecord> {
        let code = &self.run.code;
        let scan = code.program.scans_of(read.source).next();
        let scan = scan.map(|scan| (scan, chunk.file.signature.clone()));
        let mut scanner = scan.and_then(|scan| self.desk.scanners.get_mut(&scan));
        let are_lines = read.tally.lines == read.tally.records;
        let record_at = move |at: usize, line| match scanner.as_mut().filter(|_| !are_lines) {
            Some(scanner) => scanner.record_at(code, chunk, at, line).to_owned(),
            None => chunk.text()[at..].lines().next().unwrap_or("").to_owned(),
        };
        locator(chunk, overlong.is_some().into(), record_at)
    }

    fn scan(&mut self, source: SourceId, chunk: &Chunk<'_>) -> Result<Tally> {
        let (code, mut tally) = (&self.run.code, Tally::default());
        for pipeline in code
            .program
            .scans_of(source)
            .filter(|_| !chunk.text().is_empty())
        {
            tally = self.run_pipeline(pipeline, |worker, effects| {
                let scanner = worker
                    .desk
                    .scanners
                    .entry((pipeline, chunk.file.signature.clone()));
                let scanner = scanner.or_insert_with(|| Scanner::new(code, pipeline, chunk.file));
                scanner.scan(code, chunk, &mut worker.desk.bitmaps, effects)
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
        let (run, index) = (self.run, self.desk.index);
        let stage = match run.code.program.pipeline(pipeline).target() {
            Some(Target::Operator { operator, .. }) => Some(&run.stages[operator.0]),
            _ => None,
        };
        let horizon = self.desk.lanes[pipeline.0].horizon.unwrap_or(i64::MIN);
        let newest = run.code.newest(pipeline);
        let mut effects = Effects {
            horizon,
            newest: if newest == Newest::UNTRACKED {
                newest
            } else {
                Newest::default()
            },
            ..Effects::default()
        };
        let result = if let Some((stage, groups)) =
            stage.and_then(|stage| Some((stage, stage.groups.as_ref()?)))
        {
            if groups.is_windowed() && stage.meter.bytes() > SCOUTING_BYTES {
                run.wants_watermark.store(true, Relaxed);
            }
            groups.update(index, &mut effects, |effects| feed(self, effects))?
        } else {
            let lane = &mut self.desk.lanes[pipeline.0];
            effects.rows = std::mem::take(&mut lane.rows);
            effects.rows.reserve(lane.usual_size + lane.usual_size / 16);
            feed(self, &mut effects)?
        };
        let lane = &mut self.desk.lanes[pipeline.0];
        (lane.usual_size, lane.rows) = (effects.rows.size(), effects.rows);
        self.desk.rejections.pending.append(&mut effects.rejections);
        run.code.note_newest(pipeline, effects.newest);
        Ok(result)
    }

    /// Takes what the scans gave through the operators, and encodes what comes out. A step that is
    /// `draining` visits even the operators that it has nothing for.
    pub(super) fn carry(&mut self, step: u64, draining: bool) -> Result<Option<Outcome>> {
        let code = &self.run.code;
        for (index, stage) in self.run.stages.iter().enumerate() {
            let has_news = |feeder: &PipelineId| self.desk.lanes[feeder.0].has_news();
            // An operator with no input must wait, as a source does, for the lookups ahead of it.
            let is_early = stage.feeders.is_empty()
                && stage.reader.is_some_and(|it| !code.has_lookups_for(it));
            let is_barred = is_early || self.desk.border.bars(index);
            if is_barred || !(draining || stage.feeders.iter().any(has_news)) {
                stage.operator.skip(step);
                continue;
            }
            if let Some(groups) = &stage.groups
                && self.desk.lanes[stage.feeders[0].0].watermark == Some(END)
            {
                groups.flush(self.desk.index)?;
            }
            let Some(pulled) = stage.operator.pass(step, |seat| self.visit(stage, seat)) else {
                return Ok(None);
            };
            match self.desk.border.crossing(index) {
                None => self.follow(stage, pulled?)?,
                Some(crossing) => self.export(stage, crossing, pulled?)?,
            }
        }
        let mut outcome = Outcome::default();
        for pipeline in code.program.pipeline_ids() {
            if let Some(Target::Output(output)) = code.program.pipeline(pipeline).target() {
                self.encode(pipeline, output, &mut outcome);
            }
        }
        Ok(Some(outcome))
    }

    fn visit(&mut self, stage: &Stage, seat: &mut Seat) -> Result<Pulled> {
        let mut hurries = false;
        for (port, feeder) in stage.feeders.iter().enumerate() {
            let lane = &mut self.desk.lanes[feeder.0];
            if std::mem::take(&mut lane.hurries) {
                (hurries, seat.is_hurried) = (true, true);
                seat.operator.hurry();
            }
            if !lane.rows.is_empty() {
                seat.operator.push(port, std::mem::take(&mut lane.rows))?;
            }
            if let Some(watermark) = lane.watermark.take() {
                seat.operator.advance(port, watermark)?;
            }
        }
        let pulled = seat.operator.pull()?;
        self.run.code.environment.functions.check()?;
        self.run.owed.fetch_add(pulled.more.into(), Relaxed);
        let program = self.run.code.program;
        if let Some(reader) = stage
            .reader
            .filter(|&reader| !program.pipeline(reader).has_clock())
        {
            let lane = &mut self.desk.lanes[reader.0];
            (lane.hurries, lane.horizon) = (
                hurries,
                Some(horizon(program, reader, seat.watermark, seat.is_hurried)),
            );
            seat.watermark = pulled
                .watermark
                .map_or(seat.watermark, |watermark| watermark.max(seat.watermark));
        }
        Ok(pulled)
    }

    /// Runs the pipeline behind an operator on what that gave.
    pub(super) fn follow(&mut self, stage: &Stage, mut pulled: Pulled) -> Result<()> {
        let (code, Some(pipeline)) = (&self.run.code, stage.reader) else {
            return Ok(());
        };
        self.desk.rejections.pending.append(&mut pulled.rejections);
        if code.program.outputs.len() == 1 {
            self.desk.rejections.cutoff = self.desk.rejections.cutoff.or(pulled.cutoff);
        }
        // A new clock makes the old one's watermark meaningless.
        let keeps_clock = !code.program.pipeline(pipeline).has_clock();
        self.desk.lanes[pipeline.0].watermark =
            pulled.watermark.filter(|&time| keeps_clock || time == END);
        let mut rows = pulled.rows.into_batch()?;
        if rows.is_empty() {
            return Ok(());
        }
        if code.program.pipeline(pipeline).changes_nothing() {
            self.desk.lanes[pipeline.0].rows = rows;
            return Ok(());
        }
        self.run_pipeline(pipeline, |worker, effects| {
            code.instance(pipeline, &mut worker.desk.lanes[pipeline.0].instance)?
                .run_rows(&mut rows, effects)
        })
    }

    fn encode(&mut self, pipeline: PipelineId, output: usize, outcome: &mut Outcome) {
        let lane = &mut self.desk.lanes[pipeline.0];
        if lane.watermark.take() == Some(END) {
            outcome.ended.push(output);
        }
        if lane.rows.is_empty() {
            return;
        }
        if self.run.is_live.load(Relaxed) {
            outcome.corrections += lane
                .rows
                .rows()
                .filter(|row| row.header().weight == Header::CORRECTION)
                .count() as u64;
        }
        let Some(encoding) = &self.run.commit.encoders[output] else {
            return outcome
                .deliveries
                .push((output, Delivery::Rows(std::mem::take(&mut lane.rows))));
        };
        let columns = &self.run.code.program.outputs[output].columns;
        let keeps_late_keys = match encoding {
            Encoding::Lines(encoder) => encoder.keeps_late_keys(),
            Encoding::Messages(encoder) => encoder.keeps_late_keys(),
        };
        for spread in (0..columns.len()).filter(|&at| columns[at].spread && !keeps_late_keys) {
            self.desk.rejections.note_late_keys(&lane.rows, spread);
        }
        let delivery = match encoding {
            Encoding::Lines(encoder) => {
                let mut bytes = self.run.commit.buffer();
                encoder.encode(&lane.rows, &mut bytes);
                Delivery::Bytes(bytes)
            }
            Encoding::Messages(encoder) => Delivery::Messages(encoder.encode(&lane.rows)),
        };
        lane.rows.clear();
        outcome.deliveries.push((output, delivery));
    }
}

impl Lane {
    fn has_news(&self) -> bool {
        !self.rows.is_empty() || self.watermark.is_some()
    }
}
