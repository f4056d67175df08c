//! A program's kernels, as machine code.
//!
//! There is one lowering, and it cannot tell whether its code will run now or be kept:
//!
//! - [`asm`] wraps Cranelift, so that an emitter reads like the code it emits.
//! - [`val`] is a SQL value in registers, with the kinds that it is known to be among.
//! - [`expr`], [`aggregate`] and [`layout`] emit expressions, accumulators and record parsers.
//! - [`pipeline`] fuses those into a loop, and [`kernel`] compiles one function for a request.
//!
//! A pipeline's body is emitted twice by the same code. Behind a layout most kinds are constant,
//! and the tests on them fold away as they are emitted. Behind the general decoder they are not.

#![deny(unsafe_code)]

mod aggregate;
mod asm;
mod columns;
mod expr;
mod fan_out;
mod group;
mod image;
#[allow(unsafe_code)]
mod jit;
mod kernel;
mod layout;
mod pipeline;
mod sieve;
mod val;

pub use image::build_image;
pub use jit::Jit;
pub use kernel::{Cpu, Listing};
