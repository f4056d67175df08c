//! A worker's steps, where rows leave for other nodes and arrive from them.
//!
//! A step that scans a block ends there. Its rows go through the operators in later steps, on
//! whichever nodes they are taken to.

use weir_ir::SourceId;
use weir_ir::program::{Input, PipelineId};

use super::load::Trail;
use super::scatter::Lane;
use crate::Result;
use crate::engine::commit::Outcome;
use crate::engine::run::Stage;
use crate::engine::supply::Promise;
use crate::engine::worker::{Scanned, Worker};
use crate::operator::{Pulled, Rows, horizon};
use crate::row::{Batch, Position};
use crate::source::{Block, Slot};
use crate::value::Value;

/// Which stages a step visits, and which give rows to other nodes. It is empty outside a cluster.
#[derive(Default)]
pub struct Border {
    /// By stage.
    pub barred: Vec<bool>,
    pub crossings: Vec<Option<Crossing>>,
    /// What has been given in this step.
    pub exports: Vec<Export>,
}

/// Whether an operator's rows leave before the pipeline behind it has run on them, or after.
#[derive(Clone, Copy)]
pub enum Crossing {
    Unread,
    Read,
}

pub struct Export {
    pub reader: PipelineId,
    pub rows: Batch,
    pub watermark: Option<i64>,
    pub hurries: bool,
}

/// What a step takes in.
#[derive(Default)]
pub struct Arrival {
    /// Pipelines, with the rows and the watermark of each.
    pub lanes: Vec<(PipelineId, Batch, Option<i64>)>,
    /// Present if the pipeline has yet to run on them: the watermark before, and whether the input
    /// has been live.
    pub unread: Option<(i64, bool)>,
    pub hurries: bool,
    pub trail: Option<Box<Trail>>,
    pub rejects: Vec<crate::Reject>,
}

impl Border {
    pub fn bars(&self, stage: usize) -> bool {
        self.barred.get(stage) == Some(&true)
    }

    pub fn crossing(&self, stage: usize) -> Option<Crossing> {
        *self.crossings.get(stage)?
    }
}

impl Worker<'_, '_> {
    /// Sets aside what an operator has given, for another node.
    pub(in crate::engine) fn export(
        &mut self,
        stage: &Stage,
        crossing: Crossing,
        mut pulled: Pulled,
    ) -> Result<()> {
        let Some(reader) = stage.reader else {
            return Ok(());
        };
        let (rows, watermark) = match crossing {
            Crossing::Unread => {
                self.desk.rejections.pending.append(&mut pulled.rejections);
                (pulled.rows.into_batch()?, pulled.watermark)
            }
            Crossing::Read => {
                self.follow(stage, pulled)?;
                let lane = &mut self.desk.lanes[reader.0];
                (std::mem::take(&mut lane.rows), lane.watermark.take())
            }
        };
        self.desk.border.exports.push(Export {
            reader,
            rows,
            watermark,
            hurries: std::mem::take(&mut self.desk.lanes[reader.0].hurries),
        });
        Ok(())
    }

    /// Notes which rows of the next scan are late. Watermarks are for whoever takes the rows.
    pub(super) fn note_horizons(&mut self, promises: &[Promise]) {
        for promise in promises {
            self.desk.lanes[promise.scan.0].horizon = Some(promise.horizon);
        }
    }

    /// Scans a block, and returns each lane's rows. `None` if the run has been abandoned.
    pub(super) fn scan_for_others(
        &mut self,
        source: SourceId,
        lanes: &[Lane],
        mut block: Block,
        slot: &mut Slot<'_>,
    ) -> Result<Option<(Vec<Batch>, Trail)>> {
        let file = block.rank.and_then(|rank| {
            let skipped = rank.base.map(|_| block.bookmark.pass_lines(0));
            Some((rank.file?, skipped))
        });
        self.scan_block(source, &mut block, slot, |worker, scanned| {
            let take = |lane: &Lane| std::mem::take(&mut worker.desk.lanes[lane.pipeline.0].rows);
            let rows = Vec::from_iter(lanes.iter().map(take));
            let rejections = std::mem::take(&mut worker.desk.rejections.pending);
            let mut positions = Vec::from_iter(rejections.iter().map(|it| it.position));
            std::iter::zip(lanes, &rows).for_each(|(lane, rows)| lane.trace(rows, &mut positions));
            positions.sort_unstable();
            positions.dedup();
            let newest = |lane: &Lane| worker.run.code.newest(lane.pipeline);
            let newest = lanes.iter().map(newest).map(|it| [it.first, it.second]);
            let newest = newest.collect();
            let mut locate = worker.locator(&scanned);
            let records = (positions.into_iter()).filter_map(|it| Some((it, locate(it)?)));
            let records = records.collect();
            drop(locate);
            let Scanned {
                read,
                overlong,
                damage,
                ..
            } = scanned;
            let trail = Trail {
                bytes: read.bytes,
                tally: read.tally,
                read: Some(read),
                file,
                newest,
                rejections,
                records,
                overlong,
                damage,
            };
            Ok(Some((rows, trail)))
        })
    }

    /// A step that takes what has arrived through the operators.
    pub(super) fn step_with(&mut self, step: u64, arrival: Arrival) -> Result<Outcome> {
        let has_rows = arrival.lanes.iter().any(|lane| !lane.1.is_empty());
        let is_draining = arrival.hurries || !(has_rows || arrival.trail.is_some());
        for (pipeline, rows, watermark) in arrival.lanes {
            let lane = &mut self.desk.lanes[pipeline.0];
            lane.hurries = arrival.hurries;
            match arrival.unread {
                Some(before) => self.read(pipeline, rows, watermark, before)?,
                None => (lane.rows, lane.watermark) = (rows, watermark),
            }
        }
        let mut trail = arrival.trail;
        let pending = &mut self.desk.rejections.pending;
        pending.splice(..0, trail.iter_mut().flat_map(|it| it.rejections.drain(..)));
        let mut outcome = self.carry(step, is_draining)?.unwrap_or_default();
        outcome.rejects = arrival.rejects;
        let Some(trail) = trail else {
            outcome.rejects.extend(self.desk.rejections.take(|_| None));
            return Ok(outcome);
        };
        let mut records = trail.records.into_iter().peekable();
        let locate = |position| {
            while records.next_if(|it| it.0 < position).is_some() {}
            Some(records.next_if(|it| it.0 == position)?.1)
        };
        outcome.rejects.extend(trail.overlong);
        outcome.rejects.extend(self.desk.rejections.take(locate));
        outcome.rejects.extend(trail.damage);
        outcome.read = trail.read;
        Ok(outcome)
    }

    /// Runs a pipeline on the gathered rows of the operator before it.
    fn read(
        &mut self,
        pipeline: PipelineId,
        rows: Batch,
        watermark: Option<i64>,
        (before, is_hurried): (i64, bool),
    ) -> Result<()> {
        let (run, program) = (self.run, self.run.code.program);
        let Input::Operator(operator) = program.pipeline(pipeline).input else {
            return Ok(());
        };
        if !program.pipeline(pipeline).has_clock() {
            let horizon = horizon(program, pipeline, before, is_hurried);
            self.desk.lanes[pipeline.0].horizon = Some(horizon);
        }
        let pulled = Pulled {
            rows: Rows::Ready(rows),
            watermark,
            ..Pulled::default()
        };
        self.follow(&run.stages[operator.0], pulled)
    }
}

impl Lane {
    /// Adds the positions of those of its rows that node 0 may reject.
    fn trace(&self, rows: &Batch, positions: &mut Vec<Position>) {
        if self.is_traced || !self.late_keys.is_empty() {
            let rows = rows.rows().filter(|row| {
                let has_keys = |&cell: &usize| matches!(row.get(cell), Value::Json(_));
                self.is_traced || self.late_keys.iter().any(has_keys)
            });
            positions.extend(rows.map(|row| row.header().position));
        }
    }
}
