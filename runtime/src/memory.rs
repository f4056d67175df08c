//! Counts the bytes that operators hold, against the run's limit.

use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

use crate::{Error, Result};

/// The bytes that one operator holds. Any thread may add to it.
#[derive(Clone, Debug, Default)]
pub struct Meter(Arc<AtomicIsize>);

impl Meter {
    pub fn add(&self, bytes: isize) {
        if bytes != 0 {
            self.0.fetch_add(bytes, Relaxed);
        }
    }

    pub fn bytes(&self) -> usize {
        self.0.load(Relaxed).max(0) as usize
    }
}

/// One structure's share of a [`Meter`], given back when it is dropped.
#[derive(Debug)]
pub struct Charge {
    meter: Meter,
    bytes: usize,
}

impl Charge {
    pub fn new(meter: &Meter) -> Self {
        Self {
            meter: meter.clone(),
            bytes: 0,
        }
    }

    pub fn set(&mut self, bytes: usize) {
        self.meter.add(bytes as isize - self.bytes as isize);
        self.bytes = bytes;
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.set(0);
    }
}

/// The meters of a run, each with its operator's name.
pub struct Budget {
    pub limit: usize,
    pub meters: Vec<(&'static str, Meter)>,
}

impl Budget {
    pub fn check(&self) -> Result<()> {
        let sizes = self
            .meters
            .iter()
            .map(|(name, meter)| (meter.bytes(), *name));
        if sizes.clone().map(|size| size.0).sum::<usize>() <= self.limit {
            return Ok(());
        }
        let (bytes, name) = sizes.max().unwrap_or_default();
        Err(over_limit(name, bytes, self.limit))
    }
}

pub fn over_limit(what: &str, bytes: usize, limit: usize) -> Error {
    let mebibytes = |bytes: usize| bytes as f64 / f64::from(1 << 20);
    Error::Limit(format!(
        "{what} holds {:.1} MiB, and the memory limit is {:.1} MiB; raise --memory-limit, or filter out more rows",
        mebibytes(bytes),
        mebibytes(limit),
    ))
}
