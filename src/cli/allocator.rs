//! The programs' allocator: mimalloc, with huge pages only once they pay.
//!
//! Huge pages make a large table a third quicker to fill, but a small query would clear and hold
//! 40 MB of them for nothing. So they are off until something asks for a large block.

use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use mimalloc::MiMalloc;

const LARGE_BLOCK: usize = 1536 << 10;

pub struct Allocator;

static IS_FRUGAL: AtomicBool = AtomicBool::new(false);

impl Allocator {
    /// To be called first thing.
    pub fn start_frugal() {
        IS_FRUGAL.store(true, Relaxed);
        forbid_huge_pages(true);
    }

    #[inline]
    fn note(size: usize) {
        if size >= LARGE_BLOCK && IS_FRUGAL.swap(false, Relaxed) {
            forbid_huge_pages(false);
        }
    }
}

/// A refusal costs only speed or memory.
fn forbid_huge_pages(_forbid: bool) {
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(_forbid);
}

// SAFETY: each method passes its arguments, and so its caller's promises, straight to mimalloc.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        Self::note(layout.size());
        // SAFETY: see above.
        unsafe { MiMalloc.alloc(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        Self::note(layout.size());
        // SAFETY: see above.
        unsafe { MiMalloc.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        Self::note(size);
        // SAFETY: see above.
        unsafe { MiMalloc.realloc(block, layout, size) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: see above.
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}
