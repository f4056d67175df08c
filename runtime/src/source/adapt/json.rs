//! Puts each record of a JSON array, or of indented JSON, on a line of its own.
//!
//! Nothing is checked here: what is not an object still gets a line, and the decoder rejects it.

use memchr::memchr3;

use super::rewrite::Rewrite;

/// Whether `head` starts an array of objects, or an object that goes on past its first line.
pub fn is_spread(head: &[u8]) -> bool {
    let head = head.trim_ascii_start();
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

impl Rewrite for Flattener {
    fn push(&mut self, mut input: &[u8], out: &mut Vec<u8>) {
        while let [byte, rest @ ..] = input {
            if self.in_string {
                input = &input[self.string(input, out)..];
                continue;
            }
            // Outside a record, what is not ASCII is a byte order mark.
            match byte.is_ascii_whitespace() || !byte.is_ascii() && !self.in_record {
                true => self.after_space = true,
                false => self.token(*byte, out),
            }
            input = rest;
        }
    }
}
