//! Puts each record of a JSON array, or of indented JSON, on a line of its own.
//!
//! Nothing is checked here: what is not an object still gets a line, and the decoder rejects it.

use memchr::{memchr, memchr3};

use super::rewrite::Rewrite;
#[cfg(target_arch = "x86_64")]
use crate::format::block::{self, Block};

/// Whether `head` starts an array of objects, or an object that goes on past its first line.
pub fn is_spread(head: &[u8]) -> bool {
    let head = without_remarks(head);
    let mut tokens = head
        .iter()
        .copied()
        .filter(|byte| !byte.is_ascii_whitespace());
    let mut lines = head.split(|&byte| byte == b'\n');
    let (first, second) = (lines.next().unwrap_or(&[]).trim_ascii(), lines.next());
    match [(); 3].map(|()| tokens.next()) {
        [Some(b'['), Some(b'{'), Some(b'"' | b'}')] | [Some(b'['), Some(b']'), None] => true,
        [Some(b'{'), Some(b'"') | None, _] => {
            let goes_on = second.is_some_and(|it| it.trim_ascii_start().starts_with(b"\""));
            first == b"{" || first.ends_with(b",") && goes_on
        }
        _ => false,
    }
}

/// Passes the comments, or the fence of a code block, that people leave above JSON.
fn without_remarks(mut head: &[u8]) -> &[u8] {
    loop {
        head = head.trim_ascii_start();
        match (head, memchr(b'\n', head)) {
            ([b'/', b'/', ..] | [b'#', ..] | [b'`', b'`', b'`', ..], Some(end)) => {
                head = &head[end..]
            }
            _ => return head,
        }
    }
}

/// Appends a line for each record of `whole`, if that starts as JSON records do.
pub fn flatten_json(whole: &[u8], out: &mut Vec<u8>) -> bool {
    let is_json = whole.trim_ascii_start().starts_with(b"{") || is_spread(whole);
    if is_json {
        Flattener::default().push(whole, out);
    }
    is_json
}

#[derive(Default)]
pub struct Flattener {
    in_array: bool,
    /// The containers that are open in the current record.
    depth: usize,
    in_string: bool,
    after_backslash: bool,
    /// The line has something on it.
    in_record: bool,
    /// The last byte was of a number or a word, and whether space has come since.
    in_word: bool,
    after_space: bool,
}

impl Flattener {
    fn end_record(&mut self, out: &mut Vec<u8>) {
        if std::mem::take(&mut self.in_record) {
            out.push(b'\n');
        }
    }

    /// Takes bytes until one opens a record, and returns the rest.
    fn until_record_opens<'a>(&mut self, mut input: &'a [u8], out: &mut Vec<u8>) -> &'a [u8] {
        while let [byte, rest @ ..] = input {
            if self.in_string {
                input = &input[self.string(input, out)..];
                continue;
            }
            let was_outside = self.depth == 0;
            // Outside a record, what is not ASCII is a byte order mark.
            match byte.is_ascii_whitespace() || !byte.is_ascii() && !self.in_record {
                true => self.after_space = true,
                false => self.token(*byte, out),
            }
            input = rest;
            if was_outside && self.depth > 0 {
                break;
            }
        }
        input
    }

    /// Copies some of a string, and returns how much.
    fn string(&mut self, input: &[u8], out: &mut Vec<u8>) -> usize {
        if std::mem::take(&mut self.after_backslash) {
            out.push(input[0]);
            return 1;
        }
        let len = memchr3(b'"', b'\\', b'\n', input).map_or(input.len(), |at| at + 1);
        out.extend_from_slice(&input[..len]);
        match input[len - 1] {
            b'\\' => self.after_backslash = true,
            // A string that lacks its quote must not swallow the records after it.
            b'"' | b'\n' => self.in_string = false,
            _ => {}
        }
        len
    }

    fn token(&mut self, byte: u8, out: &mut Vec<u8>) {
        let is_word = !matches!(byte, b'"' | b'{' | b'}' | b'[' | b']' | b',' | b':');
        let follows_word = std::mem::replace(&mut self.in_word, is_word);
        if std::mem::take(&mut self.after_space) && follows_word && is_word {
            out.push(b' ');
        }
        match (self.depth, byte) {
            (0, b'[') if !self.in_array => self.in_array = true,
            (0, b']' | b',') => {
                self.in_array &= byte == b',';
                self.end_record(out);
            }
            (depth, b'}' | b']') => {
                out.push(byte);
                (self.depth, self.in_record) = (depth.saturating_sub(1), true);
                if depth <= 1 {
                    self.end_record(out);
                }
            }
            (depth, _) => {
                if byte == b'{' || byte == b'[' {
                    if depth == 0 {
                        self.end_record(out);
                    }
                    self.depth += 1;
                }
                out.push(byte);
                (self.in_string, self.in_record) = (byte == b'"', true);
            }
        }
    }
}

/// The same, for a block at a time. What is not well formed is left to be taken by the byte.
#[cfg(target_arch = "x86_64")]
impl Flattener {
    /// Copies as much of the open record as whole blocks hold, and returns how much that is.
    #[target_feature(enable = "avx2,bmi1,popcnt")]
    fn blocks(&mut self, input: &[u8], out: &mut Vec<u8>) -> usize {
        let mut at = 0;
        while self.depth > 0
            && let Some(bytes) = input[at..].first_chunk()
            && let Some(len) = self.block(Block::new(bytes), out)
        {
            at += len;
        }
        at
    }

    #[inline]
    #[target_feature(enable = "avx2,bmi1,popcnt")]
    fn block(&mut self, block: Block, out: &mut Vec<u8>) -> Option<usize> {
        let backslashes = block.among(*b"\\");
        let (escaped, escapes_next) = block::escaped(backslashes, self.after_backslash);
        let quotes = block.among(*b"\"") & !escaped;
        let strings = block::between(quotes, self.in_string);
        let outside = !(strings | quotes);
        let [opens, closes] = [block.among(*b"{["), block.among(*b"}]")].map(|it| it & outside);
        let (len, depth) = record_end(self.depth, opens, closes);

        let spaces = block.among(*b" \t\n\x0c\r") & outside;
        let words = outside & !(spaces | opens | closes | block.among(*b",:"));
        // Adding one to the start of a gap carries to the byte after it.
        let gap_starts = (words << 1 | u64::from(self.in_word)) & spaces;
        let (after_gaps, ends_in_gap) = spaces.overflowing_add(gap_starts);
        let split_words = (after_gaps | u64::from(self.in_word && self.after_space)) & words;
        let faults = split_words | backslashes & outside | block.among(*b"\n") & strings;
        if faults & block::first(len) != 0 {
            return None;
        }

        block.append(!spaces & block::first(len), out);
        let goes_on = depth > 0;
        self.depth = depth;
        self.in_string = goes_on && strings >> 63 == 1;
        self.after_backslash = goes_on && escapes_next;
        self.in_word = goes_on && (ends_in_gap || words >> 63 == 1);
        self.after_space = ends_in_gap;
        if !goes_on {
            self.end_record(out);
        }
        Some(len)
    }
}

/// How many of a block's bytes are of the record that is open to `depth`, and the depth after them.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn record_end(mut depth: usize, opens: u64, closes: u64) -> (usize, usize) {
    let mut rest = closes;
    while rest != 0 {
        let at = rest.trailing_zeros() as usize;
        depth = depth.wrapping_sub(1);
        if depth.wrapping_add((opens & block::first(at)).count_ones() as usize) == 0 {
            return (at + 1, 0);
        }
        rest &= rest - 1;
    }
    (64, depth.wrapping_add(opens.count_ones() as usize))
}

impl Rewrite for Flattener {
    fn push(&mut self, mut input: &[u8], out: &mut Vec<u8>) {
        while !input.is_empty() {
            #[cfg(target_arch = "x86_64")]
            if block::is_supported() {
                // SAFETY: the processor has just been seen to have what blocks need.
                input = &input[unsafe { self.blocks(input, out) }..];
            }
            input = self.until_record_opens(input, out);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_and_bytes_are_flattened_alike() {
        let usual = r#"{"a": ¦{"a": ¦[¦]¦}¦}¦, ¦12,¦true,¦"a b"¦"\"{\\"¦"é]""#;
        let odd = ["\"", "\\", "1", "\n", "\t", "\u{feff}", &" ".repeat(70)];
        let usual = Vec::from_iter(usual.split('¦').chain(["\r\n    "]));
        for seed in 0..1000 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let part = |_| match rng.u64(..100) < seed % 10 {
                true => odd[rng.usize(..odd.len())],
                false => usual[rng.usize(..usual.len())],
            };
            let text: String = (0..300).map(part).collect();
            let [by_byte, by_block] = [1, rng.usize(64..600)].map(|len| {
                let (mut flattener, mut out) = (Flattener::default(), Vec::new());
                (text.as_bytes().chunks(len)).for_each(|input| flattener.push(input, &mut out));
                out.escape_ascii().to_string()
            });
            assert_eq!(by_block, by_byte, "seed {seed}");
        }
    }
}
