//! The set behind `DISTINCT` in an aggregate.
//!
//! With many groups, probing a set for each row misses the cache each time. So short values are
//! only appended, and the repeats among them are removed now and then, all at once, in cache.

use std::cell::RefCell;

use foldhash::HashSet;

use crate::value::{Cell, Value, order};

/// A value in 16 bytes. The first is its tag. A span has its length next, and then its text,
/// except that text of 15 bytes, as an IPv4 address can be, has [`FULL_TEXT`] for both.
type Packed = [u8; 16];

const FULL_TEXT: u8 = 0xff;
const FIRST_SWEEP: usize = 256;

#[derive(Clone, Debug, Default)]
pub struct Distinct {
    short: Vec<Packed>,
    /// The length of `short` at which its repeats are next removed.
    sweep_at: usize,
    /// Values too long to pack, each as its tag and its text.
    long: Option<Box<Long>>,
}

#[derive(Clone, Debug, Default)]
struct Long {
    values: HashSet<(u32, Box<str>)>,
    text_bytes: usize,
}

thread_local! {
    static SEEN: RefCell<HashSet<u128>> = RefCell::default();
}

impl Distinct {
    #[inline]
    pub fn add(&mut self, value: Value<'_>) {
        match pack(value) {
            Ok(packed) => {
                if self.short.len() == self.short.capacity() {
                    self.short.reserve((3 * self.short.len()).clamp(4, 4096));
                }
                self.short.push(packed);
                self.sweep_if_due();
            }
            Err(text) => self.add_long(value.kind() as u32, text),
        }
    }

    fn add_long(&mut self, tag: u32, text: &str) {
        let long = self.long.get_or_insert_default();
        if long.values.insert((tag, text.into())) {
            long.text_bytes += text.len();
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.short.extend_from_slice(&other.short);
        self.sweep_at = self.sweep_at.max(other.sweep_at);
        self.sweep_if_due();
        for (tag, text) in other.long.iter().flat_map(|long| &long.values) {
            self.add_long(*tag, text);
        }
    }

    #[inline]
    fn sweep_if_due(&mut self) {
        if self.short.len() >= self.sweep_at.max(FIRST_SWEEP) {
            self.sweep();
        }
    }

    fn sweep(&mut self) {
        let before = self.short.len();
        SEEN.with_borrow_mut(|seen| {
            seen.clear();
            // Clearing costs as much as the table is large, so it is kept near the size needed.
            seen.shrink_to(before.max(1024) * 4);
            seen.reserve(before);
            self.short
                .retain(|packed| seen.insert(u128::from_ne_bytes(*packed)));
        });
        // Where a sweep finds few repeats, the next can wait longer.
        let patience = if self.short.len() * 2 > before { 8 } else { 3 };
        self.sweep_at = self.short.len() * patience;
    }

    pub fn count(&mut self) -> usize {
        self.sweep();
        self.short.len() + self.long.as_ref().map_or(0, |long| long.values.len())
    }

    /// In no order, and some more than once.
    pub fn values(&self) -> impl Iterator<Item = Value<'_>> {
        let long = self.long.iter().flat_map(|long| &long.values);
        let long = long.map(|(tag, text)| span(*tag, text));
        self.short.iter().map(unpack).chain(long)
    }

    /// Every value once, in ascending order.
    pub fn sorted(&mut self) -> Vec<Value<'_>> {
        self.sweep();
        let mut values: Vec<_> = self.values().collect();
        values.sort_by(|a, b| order(*a, *b));
        values
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        let long = self
            .long
            .as_ref()
            .map_or(0, |long| long.values.capacity() * 40 + long.text_bytes);
        self.short.capacity() * size_of::<Packed>() + long
    }
}

/// The packed value, or else its text.
#[inline]
fn pack(value: Value<'_>) -> Result<Packed, &str> {
    let mut text = "";
    let cell = Cell::encode(value, |span| {
        text = span;
        0
    });
    Ok(match (value, text.len()) {
        _ if !cell.is_span() => cell.to_bytes(),
        (Value::Text(_), 15) => (word(text) << 8 | u128::from(FULL_TEXT)).to_le_bytes(),
        (_, len @ ..=14) => {
            (word(text) << 16 | (len as u128) << 8 | u128::from(cell.tag)).to_le_bytes()
        }
        _ => return Err(text),
    })
}

/// Up to 16 bytes as a number, in registers: a copy through memory would stall the load behind it.
#[inline]
fn word(text: &str) -> u128 {
    let bytes = text.as_bytes();
    match bytes.first_chunk().zip(bytes.last_chunk()) {
        Some((first, last)) => {
            u128::from(u64::from_le_bytes(*first))
                | u128::from(u64::from_le_bytes(*last)) << (8 * (bytes.len() - 8))
        }
        None => bytes
            .iter()
            .rev()
            .fold(0, |word, &byte| word << 8 | u64::from(byte))
            .into(),
    }
}

fn unpack(packed: &Packed) -> Value<'_> {
    let text = |bytes| str::from_utf8(bytes).unwrap_or_default();
    let tag = Cell {
        tag: packed[0].into(),
        ..Cell::default()
    };
    match packed[0] {
        FULL_TEXT => Value::Text(text(&packed[1..])),
        _ if tag.is_span() => span(tag.tag, text(&packed[2..2 + usize::from(packed[1])])),
        _ => Cell::from_bytes(packed).decode(|_, _| ""),
    }
}

fn span(tag: u32, text: &str) -> Value<'_> {
    Cell {
        tag,
        ..Cell::default()
    }
    .decode(|_, _| text)
}
