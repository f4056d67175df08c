//! Peels an input down to plain lines of UTF-8, before its format is detected.
//!
//! Each layer is recognised by the first bytes that the one outside it gives, and is a [`Read`].

mod colour;
mod container;
mod json;
mod pump;
mod rewrite;

use std::io::{self, BufReader, Cursor, Read};

use weir_ir::Source;

use self::container::{Unwrapper, Wrapper};
use self::json::Flattener;
pub(crate) use self::json::flatten_json;
pub(super) use self::pump::{ahead, live};
use self::rewrite::Rewritten;
use crate::format;

pub(super) type Bytes = Box<dyn Read + Send>;

/// How much of a layer's start it is recognised by.
const PEEK_BYTES: usize = 64 << 10;

/// Enough for an archive in an archive around each other kind, and an end to one that holds itself.
const MOST_LAYERS: usize = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Layer {
    Gzip,
    Zstd,
    Bzip2,
    Xz,
    Utf16,
    CarriageReturns,
    Colours,
    Container(Wrapper),
    /// One array of records, or records that are indented.
    Json,
}

impl Layer {
    fn by_magic(head: &[u8]) -> Option<Self> {
        Some(match head {
            [0x1f, 0x8b, ..] => Self::Gzip,
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', b'&', ..] => Self::Bzip2,
            [b'B', b'Z', b'h', b'1'..=b'9', 0x17, 0x72, ..] => Self::Bzip2,
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Self::Xz,
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Self::Utf16,
            _ => return None,
        })
    }

    fn peel(self, bytes: Bytes) -> io::Result<Bytes> {
        let buffered = |bytes| BufReader::with_capacity(PEEK_BYTES, bytes);
        Ok(match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(buffered(bytes))),
            Self::Zstd => Box::new(zstd::Decoder::new(bytes)?),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(buffered(bytes))),
            Self::Xz => Box::new(lzma_rust2::XzReader::new(buffered(bytes), true)),
            Self::Utf16 => Box::new(encoding_rs_io::DecodeReaderBytes::new(bytes)),
            Self::CarriageReturns => Box::new(Rewritten::new(bytes, rewrite::Returns::default())),
            Self::Colours => Box::new(Rewritten::new(bytes, colour::Colours::default())),
            Self::Container(wrapper) => Box::new(Rewritten::new(bytes, Unwrapper::new(wrapper))),
            Self::Json => Box::new(Rewritten::new(bytes, Flattener::default())),
        })
    }
}

/// Whether `head` starts an archive or UTF-16, and so holds text though it does not look like it.
pub(super) fn is_encoded(head: &[u8]) -> bool {
    Layer::by_magic(head).is_some()
}

pub(super) fn is_archive(head: &[u8]) -> bool {
    Layer::by_magic(head).is_some_and(|layer| layer != Layer::Utf16)
}

/// The layers that one input may have.
#[derive(Clone, Copy, Debug)]
pub(super) struct Peeler {
    containers: bool,
    colours: bool,
    json: bool,
}

impl Peeler {
    pub fn new(name: &str, source: &Source) -> Result<Self, String> {
        let decided = format::decided(name, source)?;
        let containers = match source.option("wrapper") {
            None | Some("auto") => !matches!(decided, Some("csv" | "tsv")),
            Some("none") => false,
            Some(other) => return Err(format!("`wrapper` is auto or none, not `{other}`")),
        };
        Ok(Self {
            containers,
            colours: containers && !matches!(decided, Some("pattern" | "log_format")),
            json: matches!(decided, None | Some("json")),
        })
    }

    pub fn applies_to(self, head: &[u8]) -> bool {
        self.outermost(head).is_some()
    }

    fn outermost(self, head: &[u8]) -> Option<Layer> {
        let head = &head[..head.len().min(PEEK_BYTES)];
        let text = head.strip_prefix(format::BOM.as_bytes()).unwrap_or(head);
        let wrapper = || Wrapper::of(text).filter(|_| self.containers);
        Layer::by_magic(head)
            .or_else(|| rewrite::has_lone_returns(text).then_some(Layer::CarriageReturns))
            .or_else(|| (self.colours && colour::hide_structure(text)).then_some(Layer::Colours))
            .or_else(|| wrapper().map(Layer::Container))
            .or_else(|| (self.json && json::is_spread(text)).then_some(Layer::Json))
    }

    /// The plain lines inside `bytes`. If those are live, no more than a line is waited for.
    pub fn peel(mut self, mut bytes: Bytes, is_live: bool) -> Bytes {
        for _ in 0..MOST_LAYERS {
            let (head, rest) = peek(bytes, is_live);
            let layer = self.outermost(&head);
            bytes = Box::new(Cursor::new(head).chain(rest));
            let Some(layer) = layer else { break };
            self.colours &= layer != Layer::Colours;
            self.json &= layer != Layer::Json;
            self.containers &= !matches!(layer, Layer::Json | Layer::Container(_));
            bytes = layer
                .peel(bytes)
                .unwrap_or_else(|error| Box::new(Failed(Some(error))));
        }
        bytes
    }
}

/// The first bytes and the rest. An error is kept for when the reader gets to it.
fn peek(mut bytes: Bytes, is_live: bool) -> (Vec<u8>, Bytes) {
    let (mut head, mut len) = (vec![0; PEEK_BYTES], 0);
    while len < head.len() && !(is_live && head[..len].contains(&b'\n')) {
        match bytes.read(&mut head[len..]) {
            Ok(count @ 1..) => len += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
            end => {
                bytes = Box::new(Failed(end.err()));
                break;
            }
        }
    }
    head.truncate(len);
    (head, bytes)
}

/// No bytes, and perhaps an error in their place.
struct Failed(Option<io::Error>);

impl Read for Failed {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}
