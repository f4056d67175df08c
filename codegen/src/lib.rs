//! The Cranelift code generator of weir.
