//! The typed plans, passes and programs of weir.
