//! The windows that take rows in order: sessions, batches and frames.

use super::{Operator, Workshop};
use crate::Result;

pub fn build(workshop: &Workshop<'_>) -> Result<Box<dyn Operator>> {
    workshop.unsupported()
}
