//! The windows that take rows in order: sessions, batches and frames.

mod batches;
mod over;
mod sessions;
mod timeline;

use weir_ir::Operation;

use super::{Operator, Workshop};
use crate::Result;

pub fn build(workshop: &Workshop<'_>) -> Result<Box<dyn Operator>> {
    Ok(match &workshop.spec.operation {
        Operation::Sessions(spec) => Box::new(sessions::Sessions::new(spec, workshop)?),
        Operation::Batches(spec) => Box::new(batches::Batches::new(spec, workshop)),
        Operation::Over(spec) => over::build(spec, workshop)?,
        _ => unreachable!("only windows are built here"),
    })
}
