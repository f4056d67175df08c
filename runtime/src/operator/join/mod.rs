//! The joins that are not a probe of a lookup: a file for each [`JoinMethod`].
//!
//! Rows that only append stay in the batches that brought them (`held`), and rows that can be taken
//! back are copied to a `bag`. What a pair of rows must satisfy, and what it gives, is in `pair`.

mod as_of;
mod bag;
mod changing;
mod held;
mod ordinary;
mod pair;
mod within;

use weir_ir::{Join, JoinMethod};

use super::{Operator, Workshop};
use crate::Result;
use pair::Pairing;

/// The ports.
const LEFT: usize = 0;
const RIGHT: usize = 1;

pub fn build(join: &Join, workshop: &Workshop<'_>) -> Result<Box<dyn Operator>> {
    let pairing = Pairing::new(join, workshop)?;
    Ok(match join.method {
        JoinMethod::Ordinary => Box::new(ordinary::Ordinary::new(pairing, workshop)),
        JoinMethod::Within { left, right, .. } => {
            Box::new(within::Within::new([left, right], pairing, workshop))
        }
        JoinMethod::AsOf { .. } => Box::new(as_of::AsOf::new(pairing, workshop)),
        JoinMethod::Changing => Box::new(changing::Changing::new(pairing, workshop)),
    })
}
