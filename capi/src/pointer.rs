//! Turns a caller's pointers into references, and refuses those that are seen to be wrong.

use std::ffi::{CStr, c_char};

use weir::RunError::Usage;

use crate::error::Result;

pub fn present<T>(pointer: Option<T>) -> Result<T> {
    Ok(pointer.ok_or_else(|| Usage("an argument is NULL".into()))?)
}

/// # Safety
/// `start` is NULL, or leads to a NUL, and its bytes last for `'a`.
pub unsafe fn string<'a>(start: *const c_char) -> Result<&'a str> {
    // SAFETY: the caller's promise.
    let string = (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) });
    utf8(present(string)?.to_bytes())
}

/// # Safety
/// `start` is NULL, or leads to `count` items that last for `'a`.
pub unsafe fn slice<'a, T>(start: *const T, count: usize) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    if start.is_null() || !start.is_aligned() || count > isize::MAX as usize / size_of::<T>() {
        return Err(Usage("an array is NULL, misaligned or too long".into()).into());
    }
    // SAFETY: the caller's promise.
    Ok(unsafe { std::slice::from_raw_parts(start, count) })
}

pub fn utf8(bytes: &[u8]) -> Result<&str> {
    Ok(str::from_utf8(bytes).map_err(|_| Usage("a string is not UTF-8".into()))?)
}

/// Leaves what `make` makes at `out` for the caller to own, or NULL if it fails.
///
/// # Safety
/// `out` is NULL, or can be written.
pub unsafe fn hand_over<T>(out: *mut *mut T, make: impl FnOnce() -> Result<T>) -> Result<()> {
    let out = present(std::ptr::NonNull::new(out))?;
    // SAFETY: the caller's promise.
    unsafe {
        out.write(std::ptr::null_mut());
        out.write(Box::into_raw(Box::new(make()?)));
    }
    Ok(())
}
