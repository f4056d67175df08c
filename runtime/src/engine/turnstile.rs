//! Lets numbered steps at a value one at a time, in order.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

/// Most waits are shorter than putting a thread to sleep and waking it takes.
const SPIN: Duration = Duration::from_micros(200);

/// A count that only rises, and that threads can wait on.
#[derive(Default)]
pub struct Progress {
    count: AtomicU64,
    /// Steps past `count` that are done already.
    early: Mutex<BTreeSet<u64>>,
    risen: Condvar,
}

impl Progress {
    const ABANDONED: u64 = u64::MAX;

    pub fn has_reached(&self, count: u64) -> bool {
        self.count.load(Ordering::Acquire) >= count
    }

    /// Waits until the first `count` steps are done. False if the run has been abandoned.
    pub fn wait_for(&self, count: u64) -> bool {
        let now = || self.count.load(Ordering::Acquire);
        if now() < count {
            let start = Instant::now();
            while now() < count && start.elapsed() < SPIN {
                std::thread::yield_now();
            }
            self.risen
                .wait_while(&mut self.early.lock(), |_| now() < count);
        }
        now() != Self::ABANDONED
    }

    /// Notes that `step` is done, whether or not those before it are.
    pub fn complete(&self, step: u64) {
        let mut early = self.early.lock();
        let mut count = self.count.load(Ordering::Relaxed);
        if step != count {
            early.insert(step);
            return;
        }
        count += 1;
        while early.remove(&count) {
            count += 1;
        }
        self.count.store(count, Ordering::Release);
        self.risen.notify_all();
    }

    /// Ends every wait, now and from now on.
    pub fn abandon(&self) {
        let _early = self.early.lock();
        self.count.store(Self::ABANDONED, Ordering::Release);
        self.risen.notify_all();
    }
}

pub struct Turnstile<T> {
    pub progress: Progress,
    value: Mutex<T>,
}

impl<T> Turnstile<T> {
    pub fn new(value: T) -> Self {
        Self {
            progress: Progress::default(),
            value: Mutex::new(value),
        }
    }

    /// Waits for the turn of `step`, and takes it. `None` if the run has been abandoned.
    pub fn pass<R>(&self, step: u64, visit: impl FnOnce(&mut T) -> R) -> Option<R> {
        let outcome = self
            .progress
            .wait_for(step)
            .then(|| visit(&mut self.value.lock()));
        self.progress.complete(step);
        outcome
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }

    /// Gives up the turn of `step`, without waiting for it.
    pub fn skip(&self, step: u64) {
        self.progress.complete(step);
    }
}
