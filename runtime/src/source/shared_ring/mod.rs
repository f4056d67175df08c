//! A ring of records in a file, which one process writes and another reads.
//!
//! Two counts that only rise say which bytes are in it. The writer raises `written` once a whole
//! record is in place, and the reader raises `read` once it is done with whole records. So
//! whenever either dies, the counts still lie between records.

mod reader;
mod writer;

use std::fs::{File, Metadata};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Acquire};
use std::time::Duration;

use memmap2::MmapRaw;
pub use reader::Receipt;
pub(super) use reader::RingReader;
pub use writer::RingWriter;

const MAGIC: &[u8; 8] = b"\x89weirng1";
/// The records start here.
const HEADER_BYTES: usize = 4096;
const SMALLEST_CAPACITY: usize = 4096;

/// The offsets of the header's words. What each side writes has a cache line of its own.
const CAPACITY: usize = 8;
const PREAMBLE_LENGTH: usize = 16;
const CHECKSUM: usize = 24;
const WRITTEN: usize = 128;
const IS_CLOSED: usize = 136;
const READ: usize = 256;
const PREAMBLE: usize = 384;

/// No system call tells one side what the other has done, so a side that waits looks this often.
pub const POLL: Duration = Duration::from_millis(1);

#[derive(Clone, Copy)]
enum Side {
    Writer,
    Reader,
}

/// An open ring, whose header has been checked, and one side of which is ours.
struct RingFile {
    file: File,
    map: MmapRaw,
    /// A power of two. It is read once, so no later damage can move an access out of bounds.
    capacity: u64,
    /// What every reader is given first, such as a CSV header.
    preamble: Vec<u8>,
}

/// Whether a file is as long as some ring is, and so worth opening to see.
pub(super) fn has_ring_size(metadata: &Metadata) -> bool {
    let capacity = metadata.len().saturating_sub(HEADER_BYTES as u64);
    metadata.is_file() && capacity.is_power_of_two()
}

pub(super) fn starts_ring(head: &[u8]) -> bool {
    head.starts_with(MAGIC)
}

impl RingFile {
    /// Makes an empty ring, unless there is a file at `path`. No one ever sees half of it.
    fn create(path: &Path, capacity: usize, preamble: &[u8]) -> io::Result<()> {
        static ATTEMPTS: AtomicU64 = AtomicU64::new(0);
        let mut header = vec![0; HEADER_BYTES];
        header[..MAGIC.len()].copy_from_slice(MAGIC);
        header[PREAMBLE..][..preamble.len()].copy_from_slice(preamble);
        for (offset, word) in [
            (CAPACITY, capacity as u64),
            (PREAMBLE_LENGTH, preamble.len() as u64),
            (CHECKSUM, checksum(capacity as u64, preamble)),
        ] {
            header[offset..][..8].copy_from_slice(&word.to_ne_bytes());
        }
        let attempt = ATTEMPTS.fetch_add(1, Acquire);
        let draft = path.with_added_extension(format!("{}-{attempt}", std::process::id()));
        let mut file = File::create_new(&draft)?;
        // Every block is written now, since a store to a hole in a full disk would kill the host.
        let outcome = (file.write_all(&header))
            .and_then(|()| {
                io::copy(
                    &mut io::Read::take(io::repeat(0), capacity as u64),
                    &mut file,
                )
            })
            .and_then(|_| std::fs::hard_link(&draft, path));
        std::fs::remove_file(&draft)?;
        match outcome {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            outcome => outcome,
        }
    }

    fn open(path: &Path, side: Side) -> io::Result<Self> {
        let file = File::options().read(true).write(true).open(path)?;
        let mut header = [0; HEADER_BYTES];
        let len = file.read_at(&mut header, 0)?;
        if !starts_ring(&header[..len]) {
            return Err(io::Error::other("the file is not a ring"));
        }
        let word =
            |at: usize| u64::from_ne_bytes(*header[at..].first_chunk().expect("in the header"));
        let capacity = word(CAPACITY);
        let preamble = (header[PREAMBLE..].get(..word(PREAMBLE_LENGTH) as usize))
            .filter(|preamble| checksum(capacity, preamble) == word(CHECKSUM))
            .filter(|_| capacity.is_power_of_two() && capacity >= SMALLEST_CAPACITY as u64)
            .ok_or_else(|| corrupt("its header is damaged"))?;
        take_side(&file, side)?;
        let ring = Self {
            map: MmapRaw::map_raw(&file)?,
            file,
            capacity,
            preamble: preamble.into(),
        };
        ring.check_size(ring.map.len() as u64)?;
        let read = ring.word(READ).load(Acquire);
        let written = ring.word(WRITTEN).load(Acquire);
        // The other side may have gone on between the two loads, which only narrows the gap.
        ring.check_counts(
            ring.word(READ).load(Acquire).min(written).max(read),
            written,
        )?;
        Ok(ring)
    }

    fn word(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: the offsets are aligned and inside the header, which `open` saw to be mapped
        // before it asked for any, and both sides reach these words only as atomics.
        unsafe { AtomicU64::from_ptr(self.map.as_mut_ptr().add(offset).cast()) }
    }

    fn check_size(&self, size: u64) -> io::Result<()> {
        match size.checked_sub(HEADER_BYTES as u64) == Some(self.capacity) {
            true => Ok(()),
            false => Err(corrupt("the file is not as long as its header says")),
        }
    }

    fn check_counts(&self, read: u64, written: u64) -> io::Result<()> {
        match read <= written && written - read <= self.capacity && written < 1 << 63 {
            true => Ok(()),
            false => Err(corrupt("its counts of bytes written and read disagree")),
        }
    }

    /// Where in the file the byte with this count is, and how many bytes follow before the wrap.
    fn place(&self, count: u64) -> (usize, usize) {
        let offset = count & (self.capacity - 1);
        (
            HEADER_BYTES + offset as usize,
            (self.capacity - offset) as usize,
        )
    }
}

fn checksum(capacity: u64, preamble: &[u8]) -> u64 {
    let mut crc = flate2::Crc::new();
    crc.update(&capacity.to_ne_bytes());
    crc.update(preamble);
    crc.sum().into()
}

fn corrupt(why: &str) -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidData,
        format!("the ring is corrupt: {why}"),
    )
}

/// Locks the byte that stands for `side`. The system lets go when the file is closed, or we die.
fn take_side(file: &File, side: Side) -> io::Result<()> {
    // SAFETY: the structure is only integers.
    let mut lock: libc::flock = unsafe { std::mem::zeroed() };
    (lock.l_type, lock.l_start, lock.l_len) = (libc::F_WRLCK as _, side as _, 1);
    // SAFETY: the descriptor is open, and this command reads one `flock`.
    if unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &lock) } == 0 {
        return Ok(());
    }
    let error = io::Error::last_os_error();
    Err(match (error.kind(), side) {
        (io::ErrorKind::WouldBlock, Side::Writer) => {
            io::Error::other("the ring has a writer already")
        }
        (io::ErrorKind::WouldBlock, Side::Reader) => {
            io::Error::other("the ring has a reader already")
        }
        _ => error,
    })
}
