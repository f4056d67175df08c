//! Learns a file's future: a pass over only its times gives each block a perfect watermark.

use std::ops::ControlFlow;

use parking_lot::Mutex;
use weir_ir::program::PipelineId;

use super::code::Code;
use super::pool::in_parallel;
use super::scan::Scanner;
use super::turnstile::Turnstile;
use crate::Result;
use crate::kernel::{Bitmaps, Effects};
use crate::operator::END;
use crate::source::{Chunk, Framer, Next, Reader, Ring};

/// For each block of a source, the earliest time in all the blocks after it.
pub struct Forecast(Vec<i64>);

impl Forecast {
    /// `None` if no later block has a row.
    pub fn after(&self, block: u64) -> Option<i64> {
        self.0
            .get(block as usize)
            .copied()
            .filter(|&time| time != END)
    }

    /// Runs `scout` over a second reading of the source.
    pub fn make(code: &Code<'_>, scout: PipelineId, reader: Reader) -> Result<Self> {
        let threads = code.settings.threads.get();
        let pass = Pass {
            code,
            scout,
            ring: Ring::new(threads, code.settings.block_bytes.get())?,
            reader: Mutex::new(reader),
            framer: Turnstile::new(Framer::default()),
            earliest: Mutex::default(),
        };
        in_parallel(
            threads,
            |worker| pass.work(worker),
            || pass.framer.progress.abandon(),
        )?;
        let (mut times, mut later) = (pass.earliest.into_inner(), END);
        for time in times.iter_mut().rev() {
            later = later.min(std::mem::replace(time, later));
        }
        Ok(Self(times))
    }
}

struct Pass<'a> {
    code: &'a Code<'a>,
    scout: PipelineId,
    ring: Ring,
    reader: Mutex<Reader>,
    framer: Turnstile<Framer>,
    /// By block.
    earliest: Mutex<Vec<i64>>,
}

#[derive(Default)]
struct Tools {
    scanner: Option<(std::sync::Arc<str>, Scanner)>,
    bitmaps: Bitmaps,
    spill: Vec<u8>,
    repaired: String,
}

impl Pass<'_> {
    fn work(&self, worker: usize) -> Result<()> {
        let mut tools = Tools::default();
        while self.step(worker, &mut tools)?.is_continue() {}
        Ok(())
    }

    fn step(&self, worker: usize, tools: &mut Tools) -> Result<ControlFlow<()>> {
        let mut slot = self.ring.lease(worker as u64);
        let Next::Block(mut block) = self.reader.lock().next(&mut slot)? else {
            return Ok(ControlFlow::Break(()));
        };
        block.fetch(&mut slot)?;
        let (slot, spill) = (&mut slot, &mut tools.spill);
        let framed = self
            .framer
            .pass(block.number, |framer| framer.frame(&block, slot, spill));
        let Some(framed) = framed.filter(|_| !self.code.is_stopped()) else {
            return Ok(ControlFlow::Break(()));
        };
        let chunk = Chunk::new(
            framed.padded,
            &block.file,
            framed.base,
            &mut tools.bitmaps,
            &mut tools.repaired,
        );
        tools
            .scanner
            .take_if(|(signature, _)| *signature != block.file.signature);
        let new = || {
            (
                block.file.signature.clone(),
                Scanner::new(self.code, self.scout, &block.file),
            )
        };
        let mut effects = Effects::default();
        tools.scanner.get_or_insert_with(new).1.scan(
            self.code,
            &chunk,
            &mut tools.bitmaps,
            &mut effects,
        )?;
        let (mut earliest, block) = (self.earliest.lock(), block.number as usize);
        if earliest.len() <= block {
            earliest.resize(block + 1, END);
        }
        earliest[block] = effects.earliest;
        Ok(ControlFlow::Continue(()))
    }
}
