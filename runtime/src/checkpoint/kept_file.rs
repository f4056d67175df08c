//! A file that gets each byte exactly once, however often its run is killed and resumed.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{Keeper, decode, encode};
use crate::{Error, Result};

/// The file is known again by so many bytes before the length that was marked.
const TAIL_BYTES: u64 = 4096;

/// Every clone writes to the same file. What was written after the last checkpoint is cut off at
/// the first write or flush, so a run that fails before that leaves the file as it was.
#[derive(Clone)]
pub struct KeptFile(Arc<Shared>);

struct Shared {
    file: File,
    path: String,
    /// The length so far, and whether the file has been cut to it.
    end: Mutex<(u64, bool)>,
}

#[derive(Serialize, Deserialize)]
struct Mark {
    path: String,
    length: u64,
    tail_sum: u32,
}

impl KeptFile {
    /// Goes on from `mark` if that is of this file. Any other file is replaced, or `is_appended` to.
    pub fn open(path: &Path, mark: Option<&[u8]>, is_appended: bool) -> Result<Self> {
        let failed = || Error::io(path.display());
        let absolute = std::path::absolute(path).map_err(failed())?;
        let absolute = absolute.display().to_string();
        let mark: Option<Mark> = mark.map(decode).transpose()?;
        let is_intact = |mark: &Mark| {
            let sum = File::open(path).and_then(|file| tail_sum(&file, mark.length));
            sum.is_ok_and(|sum| sum == mark.tail_sum)
        };
        let length = match mark {
            Some(mark) if mark.length == 0 => (mark.path == absolute).then_some(0),
            Some(mark) if is_intact(&mark) => Some(mark.length),
            Some(mark) if mark.path == absolute => {
                return Err(Error::State(format!(
                    "{} no longer holds what earlier runs wrote to it; put that back, \
                     or write to a file of another name",
                    path.display()
                )));
            }
            _ => None,
        };
        let mut options = OpenOptions::new();
        let file = options.read(true).write(true).create(true).open(path);
        let file = file.map_err(failed())?;
        let size = file.metadata().map_err(failed())?.len();
        let end = Mutex::new((length.unwrap_or(if is_appended { size } else { 0 }), false));
        let path = absolute;
        Ok(Self(Arc::new(Shared { file, path, end })))
    }

    /// Whether nothing has been written to it, by this run or by those before.
    pub fn is_empty(&self) -> bool {
        self.0.end.lock().0 == 0
    }
}

fn tail_sum(file: &File, length: u64) -> io::Result<u32> {
    let mut tail = vec![0; length.min(TAIL_BYTES) as usize];
    file.read_exact_at(&mut tail, length.saturating_sub(TAIL_BYTES))?;
    Ok(crc32fast::hash(&tail))
}

impl Write for KeptFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.flush()?;
        let (length, _) = &mut *self.0.end.lock();
        let len = self.0.file.write_at(bytes, *length)?;
        *length += len as u64;
        Ok(len)
    }

    fn flush(&mut self) -> io::Result<()> {
        let (length, is_cut) = &mut *self.0.end.lock();
        if !*is_cut {
            self.0.file.set_len(*length)?;
            *is_cut = true;
        }
        Ok(())
    }
}

impl Keeper for KeptFile {
    fn mark(&self) -> Result<Vec<u8>> {
        let Shared { file, path, end } = &*self.0;
        let length = end.lock().0;
        encode(&Mark {
            path: path.clone(),
            length,
            tail_sum: tail_sum(file, length).map_err(Error::io(path))?,
        })
    }

    fn sync(&self) -> Result<()> {
        self.0.file.sync_data().map_err(Error::io(&self.0.path))
    }
}
