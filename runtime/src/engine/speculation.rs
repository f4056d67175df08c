//! Decides when to learn a layout, and keeps the kernel compiled for it.
//!
//! The rule is that of renting skis: compile again once the misses since the last time have cost
//! about as much as compiling does. The price doubles each time, so hopeless input costs little.
//! Where there is no compiler, a [`Repertoire`] chooses among the kernels that there are.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use weir_ir::Field;
use weir_ir::layout::{Layout, Marks};
use weir_ir::program::PipelineId;

use super::Speculation;
use super::repertoire::Repertoire;
use crate::Result;
use crate::kernel::{Compiler, Kernel, Request};
use crate::source::Chunk;

/// Compiling costs about as much as decoding this many records in the general way.
const PRICE: u64 = 4000;
/// A chunk this large promises enough records to pay for a first kernel.
const PROMISING_BYTES: usize = 128 << 10;
const SAMPLED_RECORDS: usize = 600;
const KEPT_MISSES: usize = 48;
/// Wider scans take too long to compile, and spend their time elsewhere.
const MOST_FIELDS: usize = 300;

/// Shared by the workers that run one pipeline over files of one signature.
pub struct Speculator {
    pipeline: PipelineId,
    mode: Speculation,
    current: RwLock<Option<(Arc<Kernel>, Marks)>>,
    ledger: Mutex<Ledger>,
    repertoire: Option<Mutex<Repertoire>>,
}

struct Ledger {
    misses: u64,
    price: u64,
    /// The latest records that missed.
    missed: VecDeque<String>,
    layout: Option<Layout>,
    has_tried: bool,
}

impl Speculator {
    /// Given `ready` kernels, it never compiles.
    pub fn new(
        pipeline: PipelineId,
        mode: Speculation,
        ready: Option<Vec<(Arc<Kernel>, Marks)>>,
    ) -> Self {
        let price = if mode == Speculation::Eager { 1 } else { PRICE };
        let ledger = Ledger {
            misses: 0,
            price,
            missed: VecDeque::new(),
            layout: None,
            has_tried: false,
        };
        Self {
            pipeline,
            mode,
            current: RwLock::default(),
            ledger: Mutex::new(ledger),
            repertoire: ready.map(|scans| Mutex::new(Repertoire::new(scans, price))),
        }
    }

    /// The kernel to scan `chunk` with, learned from it if that is due.
    pub fn kernel(
        &self,
        chunk: &Chunk<'_>,
        fields: &[Field],
        compiler: &dyn Compiler,
    ) -> Result<Option<(Arc<Kernel>, Marks)>> {
        if self.mode == Speculation::Off {
            return Ok(None);
        }
        if let Some(repertoire) = &self.repertoire {
            return Ok(repertoire.lock().current().cloned());
        }
        // While one worker compiles, the others go on with what there is.
        if fields.len() <= MOST_FIELDS
            && let Some(mut ledger) = self.ledger.try_lock()
        {
            let promising =
                self.mode == Speculation::Eager || chunk.bytes().len() >= PROMISING_BYTES;
            if ledger.misses >= ledger.price || (promising && !ledger.has_tried) {
                self.learn(&mut ledger, chunk, fields, compiler)?;
            }
        }
        Ok(self.current.read().clone())
    }

    fn learn(
        &self,
        ledger: &mut Ledger,
        chunk: &Chunk<'_>,
        fields: &[Field],
        compiler: &dyn Compiler,
    ) -> Result<()> {
        let mut records: Vec<_> = chunk.lines().take(SAMPLED_RECORDS).collect();
        records.extend(ledger.missed.iter().map(String::as_str));
        let layout = chunk.file.format.learn(fields, &records);
        if std::mem::replace(&mut ledger.has_tried, true) {
            ledger.price = ledger.price.saturating_mul(2);
        }
        ledger.misses = 0;
        if let Some(layout) = layout.filter(|layout| ledger.layout.as_ref() != Some(layout)) {
            let kernel = compiler.kernel(Request::Scan(self.pipeline, &layout))?;
            *self.current.write() = Some((kernel, layout.marks));
            ledger.layout = Some(layout);
        }
        Ok(())
    }

    /// Notes how many of a chunk's good records `kernel` matched and missed.
    pub fn note_trial(&self, kernel: &Arc<Kernel>, matches: u64, misses: u64) {
        if let Some(repertoire) = &self.repertoire {
            repertoire.lock().note(kernel, matches, misses);
        }
    }

    /// Notes that `count` good records went to the general decoder. `examples` are a few of them.
    pub fn note_misses(&self, count: u64, examples: &[&str]) {
        let Some(mut ledger) = self.ledger.try_lock() else {
            return;
        };
        ledger.misses += count;
        ledger
            .missed
            .extend(examples.iter().map(|&record| record.to_owned()));
        let excess = ledger.missed.len().saturating_sub(KEPT_MISSES);
        ledger.missed.drain(..excess);
    }
}
