//! Finds where records end in the middle of a plain file, without reading all that comes before.

use std::ops::Range;

use memchr::memchr;
use weir_ir::Source;

use super::input::{Handle, Origin, read_fully_at};
use super::open::Open;
use super::{FileInfo, Input, LONGEST_RECORD};
use crate::format::line;
use crate::{Error, Result};

/// How far back the start of a record is looked for: first a little, and then a lot.
const LOOK_BACK: [u64; 2] = [4 << 10, 256 << 10];
/// So many bytes are framed at a time, which stay in cache.
const STRIDE: u64 = 256 << 10;

/// A file that can be read from any record on.
pub struct Cutter {
    handle: Handle,
    info: FileInfo,
    /// From its first record, or the first that is still to be read.
    pub records: Range<u64>,
}

impl Cutter {
    /// `None` if the input must be read from its start: it is compressed, say, or has sections.
    pub fn new(input: &Input, source: &Source) -> Result<Option<Self>> {
        let (Some(mut again), Origin::File { handle, start, end }) = (input.again(), &input.origin)
        else {
            return Ok(None);
        };
        let Some(head) = again.plain_head(source)? else {
            return Ok(None);
        };
        let info = FileInfo::detect(input, &head, source)?;
        Ok((!info.format.has_sections()).then(|| Self {
            records: start + info.skipped_bytes as u64..*end,
            handle: handle.clone(),
            info,
        }))
    }

    /// The same file from a later record, whose lines are counted elsewhere.
    pub fn resumed(mut self, records: Range<u64>) -> Self {
        self.info.skipped_lines = 0;
        Self { records, ..self }
    }

    /// Whether a [guess](Self::guess) is always right. Where quotes can hold line breaks, only
    /// [framing](Self::frame) from a known boundary can tell.
    pub fn guesses_right(&self) -> bool {
        !self.info.format.quotes_line_breaks()
    }

    /// Where the last whole record before `mark` seems to end, unless that is far back.
    pub fn guess(&self, mark: u64) -> Result<Option<u64>> {
        for distance in LOOK_BACK {
            let from = mark.saturating_sub(distance).max(self.records.start);
            let mut bytes = Vec::new();
            self.read(from..mark, &mut bytes)?;
            let cut_line = match from == self.records.start {
                true => 0,
                false => memchr(b'\n', &bytes).map_or(bytes.len(), |at| at + 1),
            };
            let (format, lines) = (&self.info.format, &bytes[cut_line..]);
            let len = format.frame(lines);
            // All the lines are given as records if none of them starts one.
            let has_start = !format.holds_last_record() || len < line::frame(lines);
            if has_start && (len > 0 || from == self.records.start) {
                return Ok(Some(from + (cut_line + len) as u64));
            }
        }
        Ok(None)
    }

    /// Where the last whole record before `mark` ends, given that one starts at `from`. `None` if
    /// there is one too long to be a record, after which only a reader from the start can go on.
    pub fn frame(&self, mut from: u64, mark: u64) -> Result<Option<u64>> {
        let (mut bytes, mut at) = (Vec::new(), from);
        while at < mark {
            let until = mark.min(at + STRIDE.max(bytes.len() as u64));
            self.read(std::mem::replace(&mut at, until)..until, &mut bytes)?;
            let len = self.info.format.frame(&bytes);
            bytes.drain(..len);
            from += len as u64;
            if bytes.len() > LONGEST_RECORD / 2 {
                return Ok(None);
            }
        }
        Ok(Some(from))
    }

    fn read(&self, range: Range<u64>, bytes: &mut Vec<u8>) -> Result<()> {
        let known = bytes.len();
        bytes.resize(known + range.end.saturating_sub(range.start) as usize, 0);
        let len = (self.handle.open())
            .and_then(|it| read_fully_at(&it, &mut bytes[known..], range.start));
        bytes.truncate(known + len.map_err(Error::io(self.info.name()))?);
        Ok(())
    }

    /// Opens some whole records as if they were a file.
    pub(super) fn open(&self, range: Range<u64>, is_first: bool) -> Result<Open> {
        let mut info = self.info.clone();
        info.skipped_bytes = 0;
        info.skipped_lines *= u64::from(is_first);
        let (handle, Range { start, end }) = (self.handle.clone(), range);
        Open::new(Origin::File { handle, start, end }, info)
    }
}
