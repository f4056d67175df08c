//! The joins that are not a probe of a lookup.

use super::{Operator, Workshop};
use crate::Result;

pub fn build(_: &weir_ir::Join, workshop: &Workshop<'_>) -> Result<Box<dyn Operator>> {
    workshop.unsupported()
}
