//! Chooses among scan kernels that were compiled beforehand, by how often each misses.

use std::sync::Arc;

use weir_ir::layout::Marks;

use crate::kernel::Kernel;

/// A kernel that misses no more than this share of records is not worth leaving.
const TOLERATED: f64 = 0.1;
/// What is kept of the other kernels' misses after each bad trial, so that they are tried again.
const MEMORY: f64 = 0.9;

pub struct Repertoire {
    scans: Vec<(Arc<Kernel>, Marks)>,
    trials: Trials,
}

struct Trials {
    /// How many records make a trial.
    length: u64,
    current: usize,
    records: u64,
    misses: u64,
    /// The share that each kernel missed in its last trial, fading.
    shares: Vec<f64>,
}

impl Repertoire {
    pub fn new(scans: Vec<(Arc<Kernel>, Marks)>, trial: u64) -> Self {
        let trials = Trials::new(scans.len(), trial);
        Self { scans, trials }
    }

    pub fn current(&self) -> Option<&(Arc<Kernel>, Marks)> {
        self.scans.get(self.trials.current)
    }

    /// Notes how `kernel` did on a chunk. It may have been replaced since that began.
    pub fn note(&mut self, kernel: &Arc<Kernel>, matches: u64, misses: u64) {
        if self.current().is_some_and(|it| Arc::ptr_eq(&it.0, kernel)) {
            self.trials.note(matches, misses);
        }
    }
}

impl Trials {
    fn new(kernels: usize, length: u64) -> Self {
        Self {
            length,
            current: 0,
            records: 0,
            misses: 0,
            shares: vec![0.0; kernels],
        }
    }

    fn note(&mut self, matches: u64, misses: u64) {
        self.records += matches + misses;
        self.misses += misses;
        if self.records < self.length {
            return;
        }
        let share = self.misses as f64 / self.records as f64;
        (self.records, self.misses) = (0, 0);
        if share > TOLERATED {
            self.shares.iter_mut().for_each(|share| *share *= MEMORY);
            self.shares[self.current] = share;
            let by_share = |a: &usize, b: &usize| self.shares[*a].total_cmp(&self.shares[*b]);
            self.current = (0..self.shares.len()).min_by(by_share).unwrap_or(0);
        }
    }
}

#[cfg(test)]
mod tests {
    /// How many of 100 trials each kernel gets, if it misses this many records in 100.
    fn turns(misses: [u64; 2]) -> [u32; 2] {
        let (mut trials, mut turns) = (super::Trials::new(2, 100), [0; 2]);
        for _ in 0..100 {
            turns[trials.current] += 1;
            trials.note(100 - misses[trials.current], misses[trials.current]);
        }
        turns
    }

    #[test]
    fn settles_on_the_first_kernel_that_is_good_enough_or_else_on_the_best() {
        assert_eq!(turns([5, 0]), [100, 0]);
        assert_eq!(turns([100, 2]), [1, 99]);
        assert!(turns([100, 20])[1] > 90);
        assert!(turns([20, 100])[0] > 90);
    }
}
