//! Patterns of rows.

use super::{Operator, Workshop};
use crate::Result;

pub fn build(_: &weir_ir::RowPattern, workshop: &Workshop<'_>) -> Result<Box<dyn Operator>> {
    workshop.unsupported()
}
