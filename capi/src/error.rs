//! Errors.

use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use weir::{Error, RunError};

pub type Result<T> = std::result::Result<T, Error>;

/// The SQL is wrong.
pub const WEIR_ERROR_QUERY: i32 = 1;
/// An argument, an option or the order of calls is wrong.
pub const WEIR_ERROR_USAGE: i32 = 2;
/// An input is not what it was taken for, or a strict session met a reject.
pub const WEIR_ERROR_INPUT: i32 = 3;
/// A file could not be read or written, or a ring is corrupt.
pub const WEIR_ERROR_IO: i32 = 4;
/// A limit was reached.
pub const WEIR_ERROR_LIMIT: i32 = 5;
/// Anything else, such as a failure of a user-defined function or a bug in weir.
pub const WEIR_ERROR_OTHER: i32 = 6;

pub struct weir_error {
    code: i32,
    message: CString,
}

/// One of WEIR_ERROR_*, or 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn weir_error_code(error: Option<&weir_error>) -> i32 {
    error.map_or(0, |error| error.code)
}

/// The message, which lasts as long as the error.
#[unsafe(no_mangle)]
pub extern "C" fn weir_error_message(error: Option<&weir_error>) -> *const c_char {
    error.map_or(c"", |error| &error.message).as_ptr()
}

/// Takes the error, and frees it.
#[unsafe(no_mangle)]
pub extern "C" fn weir_error_free(error: Option<Box<weir_error>>) {
    drop(error);
}

/// Runs the body of a function, and lets no panic out of it.
pub fn guard(body: impl FnOnce() -> Result<()>) -> Option<Box<weir_error>> {
    let outcome = catch_unwind(AssertUnwindSafe(body));
    let error = outcome
        .unwrap_or_else(|panic| Err(RunError::of_panic(&*panic).into()))
        .err()?;
    let code = match &error {
        Error::Query(_) => WEIR_ERROR_QUERY,
        Error::Run(RunError::Usage(_)) => WEIR_ERROR_USAGE,
        Error::Run(RunError::Input(_) | RunError::Rejected(_)) => WEIR_ERROR_INPUT,
        Error::Run(RunError::Io { .. }) => WEIR_ERROR_IO,
        Error::Run(RunError::Limit(_)) => WEIR_ERROR_LIMIT,
        Error::Run(_) => WEIR_ERROR_OTHER,
    };
    let message = c_string(&error.to_string());
    Some(Box::new(weir_error { code, message }))
}

/// Drops `object`, and lets no panic out.
pub fn free<T>(object: T) {
    let _ = catch_unwind(AssertUnwindSafe(|| drop(object)));
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}
