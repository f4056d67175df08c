//! Layers that turn text into other text as it passes.

use std::io::{self, Cursor, Read};

use super::Bytes;

pub trait Rewrite: Send {
    /// Appends to `out` all that `input` settles. The input is cut anywhere.
    fn push(&mut self, input: &[u8], out: &mut Vec<u8>);

    /// Appends what is still held at the end of the input.
    fn finish(&mut self, _out: &mut Vec<u8>) {}
}

pub struct Rewritten<R> {
    /// `None` once it has ended.
    bytes: Option<Bytes>,
    rewrite: R,
    input: Vec<u8>,
    output: Cursor<Vec<u8>>,
}

impl<R> Rewritten<R> {
    pub fn new(bytes: Bytes, rewrite: R) -> Self {
        Self {
            bytes: Some(bytes),
            rewrite,
            input: vec![0; 64 << 10],
            output: Cursor::default(),
        }
    }
}

impl<R: Rewrite> Read for Rewritten<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let len = self.output.read(buffer)?;
            let Some(bytes) = self
                .bytes
                .as_mut()
                .filter(|_| len == 0 && !buffer.is_empty())
            else {
                return Ok(len);
            };
            self.output.set_position(0);
            let out = self.output.get_mut();
            out.clear();
            match bytes.read(&mut self.input)? {
                0 => {
                    self.rewrite.finish(out);
                    self.bytes = None;
                }
                len => self.rewrite.push(&self.input[..len], out),
            }
        }
    }
}

/// Whether lines end in a carriage return alone. A spreadsheet that writes them so may still put
/// line feeds inside quotes.
pub fn has_lone_returns(head: &[u8]) -> bool {
    let first_line = &head[..memchr::memchr(b'\n', head).unwrap_or(head.len())];
    let is_quoted = || memchr::memchr_iter(b'"', first_line).count() % 2 == 1;
    first_line.trim_ascii_end().contains(&b'\r') && (first_line.len() == head.len() || is_quoted())
}

/// Makes each carriage return, with any line feed after it, a line feed.
#[derive(Default)]
pub struct Returns {
    previous: u8,
}

impl Rewrite for Returns {
    fn push(&mut self, input: &[u8], out: &mut Vec<u8>) {
        out.extend(input.iter().filter_map(|&byte| {
            match (std::mem::replace(&mut self.previous, byte), byte) {
                (b'\r', b'\n') => None,
                (_, b'\r') => Some(b'\n'),
                _ => Some(byte),
            }
        }));
    }
}
