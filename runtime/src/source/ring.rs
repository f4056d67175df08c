//! The memory that blocks are read into: a ring of slots in one anonymous mapping.
//!
//! Step `n` of a run uses slot `n` modulo their number. No step may begin until the one that last
//! used its slot has committed, so a full ring is back-pressure.

use memmap2::{MmapMut, MmapRaw};
use parking_lot::{Mutex, MutexGuard};
use rustix::mm::{MprotectFlags, mprotect};

use crate::row::PADDING;
use crate::{Error, Result};

/// The room before a block for the start of a record that the block before it cut.
const HEADROOM: usize = 64 << 10;

pub struct Ring {
    map: MmapRaw,
    leases: Vec<Mutex<()>>,
    block_bytes: usize,
    /// From one slot to the next. Each ends with a page that cannot be read, so that a kernel that
    /// overran its padding would be caught at once.
    stride: usize,
    page: usize,
}

/// Headroom, a block, a byte for a missing line ending, and padding.
pub struct Slot<'a> {
    bytes: &'a mut [u8],
    _lease: MutexGuard<'a, ()>,
}

impl Ring {
    pub fn new(slots: usize, block_bytes: usize) -> Result<Self> {
        // SAFETY: it only reads a setting. rustix would look at the vDSO, which valgrind unmaps.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let stride = Self::slot_bytes(block_bytes).next_multiple_of(page) + page;
        let failed = || Error::io("the ring buffer");
        let map = MmapRaw::from(MmapMut::map_anon(slots * stride).map_err(failed())?);
        for slot in 1..=slots {
            let guard = map.as_mut_ptr().wrapping_add(slot * stride - page);
            // SAFETY: the page is inside the mapping, and part of no slot.
            let protected = unsafe { mprotect(guard.cast(), page, MprotectFlags::empty()) };
            protected.map_err(|errno| failed()(errno.into()))?;
        }
        Ok(Self {
            map,
            leases: (0..slots).map(|_| Mutex::new(())).collect(),
            block_bytes,
            stride,
            page,
        })
    }

    fn slot_bytes(block_bytes: usize) -> usize {
        HEADROOM + block_bytes + 2 * PADDING
    }

    pub fn slots(&self) -> usize {
        self.leases.len()
    }

    pub fn lease(&self, step: u64) -> Slot<'_> {
        let index = (step % self.leases.len() as u64) as usize;
        let (lease, len) = (
            self.leases[index].lock(),
            Self::slot_bytes(self.block_bytes),
        );
        let start = self
            .map
            .as_mut_ptr()
            .wrapping_add((index + 1) * self.stride - self.page - len);
        // SAFETY: the range is inside the mapping, and the lease makes it this slot's alone.
        let bytes = unsafe { std::slice::from_raw_parts_mut(start, len) };
        Slot {
            bytes,
            _lease: lease,
        }
    }
}

impl Slot<'_> {
    pub fn block(&mut self) -> &mut [u8] {
        let end = self.bytes.len() - 2 * PADDING;
        &mut self.bytes[HEADROOM..end]
    }

    /// Puts `before` in front of the block, if there is room, and returns all from there on.
    pub(super) fn prefixed(&mut self, before: &[u8]) -> Option<&mut [u8]> {
        let bytes = &mut self.bytes[HEADROOM.checked_sub(before.len())?..];
        bytes[..before.len()].copy_from_slice(before);
        Some(bytes)
    }
}
