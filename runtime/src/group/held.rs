//! A value that outlives its row, such as a running `MAX`.

use std::ptr;

use crate::row::PADDING;
use crate::value::{Cell, Value};

/// A cell that owns its text, and padding behind that. Kernels read it as any other cell, and
/// overwrite it themselves when neither the old value nor the new has text.
#[repr(transparent)]
pub struct Held(Cell);

impl Held {
    /// Returns how many more bytes it owns than before.
    pub(crate) fn replace(&mut self, value: Value<'_>) -> isize {
        let new = Self(Cell::encode(value, |text| {
            let padded = [text.as_bytes(), &[0; PADDING]].concat().into_boxed_slice();
            Box::into_raw(padded).cast::<u8>() as u64
        }));
        let old = std::mem::replace(self, new);
        self.bytes() as isize - old.bytes() as isize
    }

    pub(crate) fn value(&self) -> Value<'_> {
        // SAFETY: it owns its text.
        unsafe { self.0.value() }
    }

    fn bytes(&self) -> usize {
        if self.0.is_span() {
            self.0.extra as usize + PADDING
        } else {
            0
        }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        if self.0.is_span() {
            let text = ptr::slice_from_raw_parts_mut(self.0.bits as *mut u8, self.bytes());
            // SAFETY: `replace` made this box, with this length.
            drop(unsafe { Box::from_raw(text) });
        }
    }
}
