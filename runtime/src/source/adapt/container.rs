//! Takes off what Docker, Kubernetes and Compose put around each line that a container prints.

use std::sync::LazyLock;

use memchr::memchr;
use memchr::memmem::Finder;
use weir_ir::layout::Escapes;

use super::rewrite::Rewrite;
use crate::format::{self, is_level, unescape};
use crate::source::LONGEST_RECORD;

const SAMPLED_LINES: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrapper {
    /// `{"log":"text\n","stream":"stdout","time":"..."}`
    Docker,
    /// `2026-03-01T10:00:00Z stdout F text`
    Cri,
    /// `web-1  | text`
    Compose,
}

/// What one wrapped line holds.
struct Fragment<'a> {
    text: &'a [u8],
    is_stderr: bool,
    /// More of the same line is to come.
    is_partial: bool,
}

impl Wrapper {
    pub fn of(head: &[u8]) -> Option<Self> {
        let lines = head
            .split(|&byte| byte == b'\n')
            .filter(|it| !it.trim_ascii().is_empty());
        let lines: Vec<_> = lines.take(SAMPLED_LINES).collect();
        // The first line may have been cut by rotation.
        let starts =
            |read: fn(&[u8]) -> Option<Fragment>| lines.iter().take(2).any(|it| read(it).is_some());
        if starts(docker) {
            Some(Self::Docker)
        } else if starts(cri) {
            Some(Self::Cri)
        } else {
            is_compose(&lines).then_some(Self::Compose)
        }
    }
}

/// The text is still escaped. Quotes in it are too, so the key after it cannot be mistaken.
fn docker(line: &[u8]) -> Option<Fragment<'_>> {
    const STREAM: &[u8] = b"\",\"stream\":\"std";
    static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(STREAM));
    let inside = line.strip_prefix(b"{\"log\":\"")?;
    let (text, rest) = inside.split_at(FINDER.find(inside)?);
    Some(Fragment {
        text,
        is_stderr: rest[STREAM.len()..].starts_with(b"err"),
        is_partial: true,
    })
}

fn cri(line: &[u8]) -> Option<Fragment<'_>> {
    let mut words = line.splitn(4, |&byte| byte == b' ');
    let (time, stream, tags) = (words.next()?, words.next()?, words.next()?.trim_ascii_end());
    let fits = time.get(10) == Some(&b'T')
        && matches!(stream, b"stdout" | b"stderr")
        && matches!(tags, [b'F' | b'P'] | [b'F' | b'P', b':', ..]);
    fits.then(|| Fragment {
        text: words.next().unwrap_or(&[]),
        is_stderr: stream == b"stderr",
        is_partial: tags[0] == b'P',
    })
}

/// The name of the service, and its text.
fn compose(line: &[u8]) -> Option<(&str, &[u8])> {
    let (padded, rest) = line.split_at(memchr(b'|', line)?);
    let name = padded.strip_suffix(b" ")?.trim_ascii_end();
    let fits = |byte: &u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' | b'.');
    let text = rest
        .strip_prefix(b"| ")
        .or((rest.trim_ascii_end() == b"|").then_some(&[]))?;
    let is_name = name.first()?.is_ascii_lowercase() && name.iter().all(fits);
    Some((
        str::from_utf8(name)
            .ok()
            .filter(|it| is_name && !is_level(it))?,
        text,
    ))
}

/// A table with bars looks much the same, but it has a header or more bars, and few spaces.
fn is_compose(lines: &[&[u8]]) -> bool {
    let wrapped: Vec<_> = lines.iter().filter_map(|line| compose(line)).collect();
    let Some(&(first, text)) = wrapped.first() else {
        return false;
    };
    let replica = first.trim_end_matches(|it: char| it.is_ascii_digit());
    let comes_again = wrapped[1..].iter().any(|it| it.0 == first);
    let is_message =
        |it: &&(&str, &[u8])| it.1.trim_ascii().contains(&b' ') && !it.1.contains(&b'|');
    let has_messages = 2 * wrapped.iter().filter(is_message).count() > wrapped.len();
    let is_service =
        replica.ends_with(['-', '_']) || comes_again && has_messages || text.starts_with(b"{\"");
    is_service && 2 * wrapped.len() > lines.len()
}

pub struct Unwrapper {
    wrapper: Wrapper,
    /// The start of a wrapped line that the last input cut.
    carry: Vec<u8>,
    /// The fragments so far of a line of standard output, and of one of standard error.
    partial: [Vec<u8>; 2],
    unescaped: String,
    /// What Compose put before its last line, and so likely before the next.
    prefix: Vec<u8>,
}

impl Unwrapper {
    pub fn new(wrapper: Wrapper) -> Self {
        Self {
            wrapper,
            carry: Vec::new(),
            partial: Default::default(),
            unescaped: String::new(),
            prefix: Vec::new(),
        }
    }

    /// A line that is not wrapped is kept as it is.
    fn line(&mut self, line: &[u8], out: &mut Vec<u8>) {
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        let line = line.strip_prefix(format::BOM.as_bytes()).unwrap_or(line);
        let whole = |text| Fragment {
            text,
            is_stderr: false,
            is_partial: false,
        };
        let fragment = match self.wrapper {
            Wrapper::Cri => cri(line),
            Wrapper::Compose if self.prefix.ends_with(b"| ") && line.starts_with(&self.prefix) => {
                Some(whole(&line[self.prefix.len()..]))
            }
            Wrapper::Compose => compose(line).map(|(_, text)| {
                line[..line.len() - text.len()].clone_into(&mut self.prefix);
                whole(text)
            }),
            Wrapper::Docker => docker(line).map(|fragment| {
                self.unescaped.clear();
                let raw = format::lossy(fragment.text);
                unescape(Escapes::Json, &raw, &mut self.unescaped);
                let text = self.unescaped.strip_suffix('\n');
                Fragment {
                    text: text.unwrap_or(&self.unescaped).as_bytes(),
                    is_partial: text.is_none(),
                    ..fragment
                }
            }),
        };
        let Some(Fragment {
            text,
            is_stderr,
            is_partial,
        }) = fragment
        else {
            return out.extend(line.iter().chain(b"\n"));
        };
        let partial = &mut self.partial[usize::from(is_stderr)];
        if !is_partial {
            out.append(partial);
            out.extend_from_slice(text);
            out.push(b'\n');
        } else if partial.len() <= LONGEST_RECORD {
            partial.extend_from_slice(text);
        }
    }
}

impl Rewrite for Unwrapper {
    fn push(&mut self, mut input: &[u8], out: &mut Vec<u8>) {
        while let Some(len) = memchr(b'\n', input) {
            if self.carry.is_empty() {
                self.line(&input[..len], out);
            } else {
                let line = [&std::mem::take(&mut self.carry), &input[..len]].concat();
                self.line(&line, out);
            }
            input = &input[len + 1..];
        }
        // Past this it will be rejected for its length, whatever else it holds.
        if self.carry.len() <= 2 * LONGEST_RECORD {
            self.carry.extend_from_slice(input);
        }
    }

    fn finish(&mut self, out: &mut Vec<u8>) {
        if !self.carry.is_empty() {
            self.push(b"\n", out);
        }
        for partial in self.partial.iter().filter(|it| !it.is_empty()) {
            out.extend(partial.iter().chain(b"\n"));
        }
    }
}
