//! Takes a quiet run apart into a checkpoint, and puts one together from it.
//!
//! A run is *quiet* when every step that was claimed has committed, and none is owed.

use std::sync::atomic::Ordering::Relaxed;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use weir_ir::SourceId;
use weir_ir::program::OperatorId;

use super::feed::Feed;
use super::pace::Newest;
use super::run::Run;
use super::supply::Standing;
use crate::checkpoint::{Checkpoint, damaged};
use crate::{Error, Result};

/// No run comes near so many bytes or records, and counting on from it cannot overflow.
const MOST_COUNTED: u64 = 1 << 62;

#[derive(Serialize, Deserialize)]
pub struct SavedRun {
    /// Rows hold their hashes, so the next run must hash alike.
    pub(crate) seeds: [u64; 2],
    is_live: bool,
    sources: Vec<Option<SavedSource>>,
    /// By operator. As with sources, what serves a lookup may be left out.
    stages: Vec<Option<SavedStage>>,
}

#[derive(Serialize, Deserialize)]
struct SavedSource {
    positions: u64,
    /// The typed rows, the records, and those that could not be used.
    counts: [u64; 3],
    /// `None` if it has ended.
    standing: Option<Standing>,
    /// For each scan, the two latest times.
    newest: Vec<[i64; 2]>,
}

#[derive(Serialize, Deserialize)]
struct SavedStage {
    watermark: i64,
    is_hurried: bool,
    state: ByteBuf,
}

/// Whether lookups are saved with the rest, or loaded again from their sources by each run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lookups {
    Saved,
    Reloaded,
}

impl Run<'_> {
    /// All of a checkpoint but its identity and its marks.
    pub fn save(&mut self, feed: &mut Feed, lookups: Lookups) -> Result<Checkpoint> {
        let program = self.code.program;
        let (mut places, mut sources) = (Vec::new(), Vec::new());
        for id in (0..program.sources.len() as u32).map(SourceId) {
            let is_saved = lookups == Lookups::Saved || !program.is_lookup_source(id);
            let mut supply = feed.supply(id).filter(|_| is_saved);
            let place = supply.as_mut().map(|it| it.reader.save()).transpose()?;
            places.push(place.unwrap_or_default().into());
            let newest = program.scans_of(id).map(|scan| self.code.newest(scan));
            sources.push(is_saved.then(|| SavedSource {
                positions: self.framers[id.index()].get_mut().positions,
                counts: self.commit.counts(id),
                standing: supply.map(|it| it.standing()),
                newest: newest.map(|it| [it.first, it.second]).collect(),
            }));
        }
        let mut stages = Vec::new();
        for (id, stage) in (0..).map(OperatorId).zip(&mut self.stages) {
            let (seat, mut state) = (stage.operator.get_mut(), Vec::new());
            let is_saved = lookups == Lookups::Saved || !program.serves_lookup(id);
            if is_saved {
                seat.operator.save(&mut state)?;
            }
            stages.push(is_saved.then(|| SavedStage {
                watermark: seat.watermark,
                is_hurried: seat.is_hurried,
                state: state.into(),
            }));
        }
        let run = SavedRun {
            seeds: self.code.environment.seeds,
            is_live: self.is_live.load(Relaxed),
            sources,
            stages,
        };
        Ok(Checkpoint {
            places,
            run: Some(run),
            ..Checkpoint::default()
        })
    }

    /// Takes up `saved` in a run that is new, and that was made with its seeds.
    pub fn load(&mut self, feed: &mut Feed, saved: &SavedRun) -> Result<()> {
        let program = self.code.program;
        if (saved.sources.len(), saved.stages.len()) != (self.framers.len(), self.stages.len()) {
            return Err(Error::State(
                "the checkpoint is of another plan, as when only one of the runs has --follow"
                    .into(),
            ));
        }
        self.is_live.store(saved.is_live, Relaxed);
        for (id, source) in (0..).map(SourceId).zip(&saved.sources) {
            let Some(source) = source else { continue };
            if source.counts.iter().fold(source.positions, |a, b| a | b) >= MOST_COUNTED {
                return Err(damaged());
            }
            self.framers[id.index()].get_mut().positions = source.positions;
            self.commit.set_counts(id, source.counts);
            for (scan, &[first, second]) in program.scans_of(id).zip(&source.newest) {
                self.code.note_newest(scan, Newest { first, second });
            }
            if let Some(supply) = feed.supply(id) {
                supply.resume(source.standing.as_ref());
            }
        }
        for (stage, saved) in std::iter::zip(&mut self.stages, &saved.stages) {
            let Some(saved) = saved else { continue };
            let seat = stage.operator.get_mut();
            (seat.watermark, seat.is_hurried) = (saved.watermark, saved.is_hurried);
            seat.operator.load(&saved.state)?;
        }
        self.budget.check()
    }
}

impl SavedRun {
    pub(crate) fn positions(&self, source: SourceId) -> u64 {
        let saved = self.sources.get(source.index()).and_then(Option::as_ref);
        saved.map_or(0, |saved| saved.positions.min(MOST_COUNTED))
    }

    pub(super) fn has_records(&self) -> bool {
        (self.sources.iter().flatten()).any(|source| source.counts[1] > 0)
    }
}
