//! Whole records, ready for a kernel.

use std::sync::Arc;

use weir_ir::Source;

use super::Input;
use super::stream::Head;
use crate::format::{self, Format};
use crate::kernel::Bitmaps;
use crate::row::{PADDING, Position};
use crate::topic::Parcel;
use crate::{Error, Result};

/// What was settled about a file when it was opened.
#[derive(Clone, Debug)]
pub struct FileInfo {
    /// The name, and then padding.
    padded_name: String,
    pub format: Arc<dyn Format>,
    pub signature: Arc<str>,
    /// The bytes, and the lines, before the first record.
    pub skipped_bytes: usize,
    pub skipped_lines: u64,
    /// When it last changed, in nanoseconds from the epoch. `None` for a pipe.
    pub modified: Option<i64>,
}

impl FileInfo {
    pub(super) fn detect(input: &Input, head: &Head, source: &Source) -> Result<Self> {
        Ok(Self {
            modified: input.modified(),
            ..Self::of(input.name(), head, source)?
        })
    }

    pub(super) fn of(name: &str, head: &Head, source: &Source) -> Result<Self> {
        let detected = format::detect(&head.bytes, head.complete, name, source);
        let detected = detected.map_err(|why| Error::Input(format!("{name}: {why}")))?;
        let skipped = &head.bytes[..detected.skip.min(head.bytes.len())];
        Ok(Self {
            padded_name: name.to_owned() + &"\0".repeat(PADDING),
            signature: detected.format.signature().into(),
            format: detected.format,
            skipped_bytes: skipped.len(),
            skipped_lines: memchr::memchr_iter(b'\n', skipped).count() as u64,
            modified: None,
        })
    }

    pub(crate) fn of_lines(name: &str, lines: &[u8], source: &Source) -> Result<Self> {
        let (bytes, complete) = (lines.to_vec(), true);
        Self::of(name, &Head { bytes, complete }, source)
    }

    /// The same file, in a later section.
    pub(super) fn with_format(&self, format: Arc<dyn Format>) -> Self {
        Self {
            padded_name: self.padded_name.clone(),
            signature: format.signature().into(),
            format,
            ..*self
        }
    }

    pub fn name(&self) -> &str {
        &self.padded_name[..self.padded_name.len() - PADDING]
    }
}

/// Whole records in valid UTF-8, the last ending in `\n`, with padding behind them.
pub struct Chunk<'a> {
    text: &'a str,
    pub file: &'a FileInfo,
    /// The position of the first byte.
    pub base: Position,
    /// In a topic, the messages that its lines are.
    pub parcel: Option<&'a Parcel>,
}

impl<'a> Chunk<'a> {
    /// `padded` is the records and then [`PADDING`] more bytes. Invalid UTF-8 is repaired in a copy.
    pub fn new(
        padded: &'a [u8],
        file: &'a FileInfo,
        base: Position,
        bitmaps: &mut Bitmaps,
        repaired: &'a mut String,
    ) -> Self {
        let bytes = &padded[..padded.len() - PADDING];
        let text = if bitmaps.renew(bytes) {
            // SAFETY: the bytes have just been seen to be ASCII.
            unsafe { str::from_utf8_unchecked(bytes) }
        } else if let Ok(text) = simdutf8::basic::from_utf8(bytes) {
            text
        } else {
            *repaired = String::from_utf8_lossy(bytes).into_owned();
            repaired.reserve(PADDING);
            bitmaps.renew(repaired.as_bytes());
            repaired
        };
        Self {
            text,
            file,
            base,
            parcel: None,
        }
    }

    pub fn text(&self) -> &'a str {
        self.text
    }

    pub fn bytes(&self) -> &'a [u8] {
        self.text.as_bytes()
    }

    /// Where the record with this position starts, if it is in this chunk.
    pub fn offset_of(&self, position: Position) -> Option<usize> {
        let offset = usize::try_from(position.checked_sub(self.base)?).ok()?;
        (offset < self.text.len()).then_some(offset)
    }

    /// The records, without decoding them, for as long as each is one line.
    pub fn lines(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.text.split_inclusive('\n')
    }
}
