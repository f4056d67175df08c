//! Notices when the files of a followed run's lookups have changed.

use std::time::{Duration, Instant};

use weir_ir::SourceId;
use weir_ir::program::Program;

use crate::source::{Found, Input, Selection};

/// Files are looked at this often, and loaded once they have stayed the same from one look to the next.
const INTERVAL: Duration = Duration::from_millis(200);

pub struct LookupFiles {
    sources: Vec<(SourceId, Selection)>,
    /// By source: the files as they were loaded, and as they were last seen.
    loaded: Vec<Vec<Found>>,
    seen: Vec<Vec<Found>>,
    due: Instant,
}

impl LookupFiles {
    /// `None` if there are no lookups, or one could not be read again. `inputs` are by source.
    pub fn new(program: &Program, inputs: &[Vec<Input>]) -> Option<Self> {
        let sources = (0..).map(SourceId).zip(inputs);
        let sources: Vec<_> = (sources.filter(|(id, _)| program.is_lookup_source(*id)))
            .map(|(id, inputs)| Some((id, Selection::of(inputs)?)))
            .collect::<Option<_>>()?;
        let mut files = Self {
            sources,
            loaded: Vec::new(),
            seen: Vec::new(),
            due: Instant::now() + INTERVAL,
        };
        files.loaded = files.list()?;
        (!files.sources.is_empty()).then_some(files)
    }

    /// `None` while a source has no file, as it may for a moment when one is replaced.
    fn list(&self) -> Option<Vec<Vec<Found>>> {
        let list = |(_, it): &(_, Selection)| it.wanted().ok().filter(|files| !files.is_empty());
        self.sources.iter().map(list).collect()
    }

    pub fn patience(&self) -> Duration {
        self.due.saturating_duration_since(Instant::now())
    }

    /// Once this is true, it stays so until the inputs are taken.
    pub fn have_changed(&mut self) -> bool {
        if !self.patience().is_zero() {
            return false;
        }
        let now = self.list().unwrap_or_default();
        let is_steady = !now.is_empty() && are_same(&now, &self.seen);
        self.seen = now;
        if is_steady && !are_same(&self.seen, &self.loaded) {
            return true;
        }
        self.due = Instant::now() + INTERVAL;
        false
    }

    pub fn take_inputs(&mut self) -> Vec<(SourceId, Vec<Input>)> {
        self.loaded = std::mem::take(&mut self.seen);
        let sources = std::iter::zip(&self.sources, &self.loaded);
        (sources.map(|((id, _), files)| (*id, files.iter().map(Found::input).collect()))).collect()
    }
}

fn are_same(left: &[Vec<Found>], right: &[Vec<Found>]) -> bool {
    let (left, right) = (left.concat(), right.concat());
    left.len() == right.len() && std::iter::zip(&left, &right).all(|(a, b)| a.is_unchanged_from(b))
}
