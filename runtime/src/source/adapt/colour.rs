//! Takes a terminal's colour codes out of a log that was written for one.

use memchr::memchr;
use weir_ir::Source;

use super::container::Wrapper;
use super::rewrite::Rewrite;
use crate::format;

const ESCAPE: u8 = 0x1b;

/// No code is longer, so no more than this is held back.
const LONGEST_CODE: usize = 48;

/// Whether codes hide the structure of a log. Inside a value, or in plain text, they are data.
pub fn hide_structure(head: &[u8]) -> bool {
    if memchr(ESCAPE, head).is_none() {
        return false;
    }
    let mut plain = Vec::new();
    Colours::default().push(head, &mut plain);
    let lead_a_line = head
        .split(|&byte| byte == b'\n')
        .any(|line| line.starts_with(&[ESCAPE]));
    let is_log = format::detect(&plain, false, "", &Source::default()).is_ok_and(|detected| {
        let has_fields = !matches!(detected.format.name(), "text" | "csv" | "tsv");
        detected.format.holds_last_record() || lead_a_line && has_fields
    });
    is_log || lead_a_line && Wrapper::of(&plain).is_some()
}

#[derive(Default)]
pub struct Colours {
    /// What may be the start of a code.
    held: Vec<u8>,
}

impl Rewrite for Colours {
    fn push(&mut self, mut input: &[u8], out: &mut Vec<u8>) {
        while let [byte, rest @ ..] = input {
            match (self.held.len(), byte) {
                (0, &ESCAPE) | (1, b'[') | (2..LONGEST_CODE, b'0'..=b'9' | b';') => {
                    self.held.push(*byte)
                }
                (2.., b'm') => self.held.clear(),
                _ => {
                    let len = memchr(ESCAPE, input).unwrap_or(input.len());
                    out.append(&mut self.held);
                    out.extend_from_slice(&input[..len]);
                    input = &input[len..];
                    continue;
                }
            }
            input = rest;
        }
    }

    fn finish(&mut self, out: &mut Vec<u8>) {
        out.append(&mut self.held);
    }
}
