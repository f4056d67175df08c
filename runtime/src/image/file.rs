//! Data at the end of an executable, where the system's loader does not look.
//!
//! After the executable come the writer's stamp and the data, both in postcard's encoding; then
//! their length in 8 bytes, their CRC-32 in 4, and [`MAGIC`]. Numbers are little-endian.

use std::fmt;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

pub const MAGIC: [u8; 8] = *b"weir-img";
const TRAILER: usize = 12 + MAGIC.len();

/// Why an executable's data cannot be read.
#[derive(Debug)]
pub enum Fault {
    Absent,
    Damaged,
    /// It has this other stamp.
    Foreign(String),
    Io(io::Error),
}

/// Whether `executable` was built with `stamp`, and so will read what is appended with it.
pub fn bears(executable: &[u8], stamp: &str) -> bool {
    memchr::memmem::find(executable, stamp.as_bytes()).is_some()
}

pub fn append(executable: &mut Vec<u8>, stamp: &str, data: &impl Serialize) -> Result<()> {
    let bytes = postcard::to_stdvec(&(stamp, data));
    let bytes = bytes.map_err(|error| Error::Internal(error.to_string()))?;
    executable.extend(&bytes);
    executable.extend((bytes.len() as u64).to_le_bytes());
    executable.extend(crc32fast::hash(&bytes).to_le_bytes());
    executable.extend(MAGIC);
    Ok(())
}

pub fn read<T: DeserializeOwned>(executable: &File, stamp: &str) -> Result<T, Fault> {
    let size = executable.metadata()?.len();
    let end = size.checked_sub(TRAILER as u64).ok_or(Fault::Absent)?;
    let mut trailer = [0; TRAILER];
    executable.read_exact_at(&mut trailer, end)?;
    let [a, b, c, d, e, f, g, h, w, x, y, z, magic @ ..] = trailer;
    if magic != MAGIC {
        return Err(Fault::Absent);
    }
    let len = u64::from_le_bytes([a, b, c, d, e, f, g, h]);
    let start = end.checked_sub(len).ok_or(Fault::Damaged)?;
    let mut bytes = vec![0; len as usize];
    executable.read_exact_at(&mut bytes, start)?;
    if crc32fast::hash(&bytes).to_le_bytes() != [w, x, y, z] {
        return Err(Fault::Damaged);
    }
    match postcard::take_from_bytes::<&str>(&bytes).or(Err(Fault::Damaged))? {
        (own, data) if own == stamp => postcard::from_bytes(data).or(Err(Fault::Damaged)),
        (other, _) => Err(Fault::Foreign(other.into())),
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent => f.write_str(
                "this program holds no query, or was cut short or stripped; \
                 make one with `weir compile`",
            ),
            Self::Damaged => f.write_str("this program is damaged; copy or compile it again"),
            Self::Foreign(stamp) => write!(
                f,
                "this program's query is from another build, {stamp}; compile it again"
            ),
            Self::Io(error) => write!(f, "this program cannot read itself: {error}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn read_back(bytes: &[u8], stamp: &str) -> Result<Vec<u32>, Fault> {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(bytes).unwrap();
        read(&file, stamp)
    }

    #[test]
    fn reads_only_what_was_written_whole_and_with_its_stamp() {
        let mut bytes = b"ELF".to_vec();
        append(&mut bytes, "one", &vec![7_u32, 70_000]).unwrap();
        assert_eq!(read_back(&bytes, "one").unwrap(), [7, 70_000]);
        assert!(matches!(read_back(&bytes, "two"), Err(Fault::Foreign(it)) if it == "one"));
        for at in 3..bytes.len() {
            let mut flipped = bytes.clone();
            flipped[at] ^= 0x10;
            assert!(read_back(&flipped, "one").is_err(), "flipped at {at}");
            assert!(matches!(read_back(&bytes[..at], "one"), Err(Fault::Absent)));
        }
    }
}
