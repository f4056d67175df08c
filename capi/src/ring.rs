//! Publishing to another process.

use std::ffi::{c_char, c_void};

use weir::RingWriter;

use crate::error::{free, guard, weir_error};
use crate::pointer::{hand_over, present, slice, string};

/// The writing side of a ring in a file, which `weir` reads as a source.
pub struct weir_ring {
    writer: RingWriter,
}

/// Opens a ring, or makes one of at least `capacity` bytes. Each reader is given `header` first.
/// Leaves at `ring` one that the caller owns, or NULL on an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weir_ring_open(
    path: *const c_char,
    capacity: usize,
    header: *const c_char,
    ring: *mut *mut weir_ring,
) -> Option<Box<weir_error>> {
    // SAFETY: the contract of the API.
    guard(|| unsafe {
        hand_over(ring, || {
            Ok(weir_ring {
                writer: RingWriter::open(string(path)?, capacity, string(header)?)?,
            })
        })
    })
}

/// Publishes one record, and waits for room if there is none. A missing line ending is added.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weir_ring_publish(
    ring: Option<&mut weir_ring>,
    record: *const c_void,
    length: usize,
) -> Option<Box<weir_error>> {
    guard(|| {
        // SAFETY: the contract of the API.
        let record = unsafe { slice(record.cast(), length) }?;
        Ok(present(ring)?.writer.publish(record)?)
    })
}

/// The same, but it never waits, and leaves at `published` whether there was room.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weir_ring_try_publish(
    ring: Option<&mut weir_ring>,
    record: *const c_void,
    length: usize,
    published: *mut bool,
) -> Option<Box<weir_error>> {
    // SAFETY: the contract of the API.
    guard(|| unsafe {
        let (ring, published) = (present(ring)?, present(std::ptr::NonNull::new(published))?);
        published.write(false);
        published.write(ring.writer.try_publish(slice(record.cast(), length)?)?);
        Ok(())
    })
}

/// Takes the ring and frees it, and ends its reader's input after the last record.
#[unsafe(no_mangle)]
pub extern "C" fn weir_ring_close(ring: Option<Box<weir_ring>>) {
    free(ring.map(|ring| ring.writer.close()));
}

/// Takes the ring and frees it, and leaves its reader waiting for the next writer.
#[unsafe(no_mangle)]
pub extern "C" fn weir_ring_free(ring: Option<Box<weir_ring>>) {
    free(ring);
}
