//! The operators over results that change.

use super::{Operator, Workshop};
use crate::Result;

pub fn build(_: &weir_ir::Change, workshop: &Workshop<'_>) -> Result<Box<dyn Operator>> {
    workshop.unsupported()
}
