//! Settles a file's format: by the options, else by its extension, else by its content.

use std::borrow::Cow;
use std::sync::Arc;

use weir_ir::Source;

use super::access::{self, AccessLog};
use super::csv::{self, Hints};
use super::json::{self, JsonLines};
use super::text::{self, PlainText};
use super::{Detected, Format, line};

/// One format that a file could have.
struct Candidate {
    /// What the `format` option may call it, its own name first.
    names: &'static [&'static str],
    /// The extensions that decide for it, whatever the content.
    extensions: &'static [&'static str],
    /// Opens a file that is known to be of this format, or else only if its content convinces.
    open: fn(&Head, Known) -> Opened,
}

type Opened = Result<Option<Detected>, String>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Known {
    Yes,
    No,
}

/// In the order in which content is tried.
const CANDIDATES: [Candidate; 5] = [
    Candidate {
        names: &["json", "jsonl", "ndjson"],
        extensions: &["json", "jsonl", "ndjson"],
        open: open_json,
    },
    Candidate {
        names: &["access", "apache", "nginx", "combined", "common"],
        extensions: &[],
        open: |head, known| head.open_lines(known, access::resembles, AccessLog),
    },
    Candidate {
        names: &["csv"],
        extensions: &["csv", "psv"],
        open: |head, known| open_csv(head, known, None),
    },
    Candidate {
        names: &["tsv"],
        extensions: &["tsv", "tab"],
        open: |head, known| match known {
            Known::Yes => open_csv(head, known, Some(b'\t')),
            Known::No => Ok(None),
        },
    },
    Candidate {
        names: &["text"],
        extensions: &[],
        open: |head, _| head.open_lines(Known::Yes, |_| true, PlainText),
    },
];

/// Settles how a file is read from `head`, its first bytes. `complete` says that there are no more.
pub fn detect(
    head: &[u8],
    complete: bool,
    file_name: &str,
    source: &Source,
) -> Result<Detected, String> {
    let content = head.strip_prefix(line::BOM.as_bytes()).unwrap_or(head);
    check_encoding(content)?;
    let lines: Cow<[u8]> = match line::frame(content) {
        whole if whole == content.len() || whole > 0 && !complete => content[..whole].into(),
        _ => [content, b"\n"].concat().into(),
    };
    let file = Head {
        lines: &lines,
        extension: extension(file_name),
        source,
    };
    let (candidates, known) = file.candidates()?;
    let mut opened = candidates.iter().map(|it| (it.open)(&file, known));
    let Detected { format, skip } = opened
        .find_map(Result::transpose)
        .ok_or("the format is unknown")??;
    if skip > content.len() && !complete {
        return Err(format!("the header is longer than {} bytes", head.len()));
    }
    let skip = head.len() - content.len().saturating_sub(skip);
    Ok(Detected { format, skip })
}

/// Refuses what is not lines of UTF-8, rather than read it as nonsense.
fn check_encoding(content: &[u8]) -> Result<(), String> {
    let cause = match content {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "it is UTF-16: convert it to UTF-8",
        [0x1f, 0x8b, ..] => "it is compressed with gzip",
        [0x28, 0xb5, 0x2f, 0xfd, ..] => "it is compressed with zstd",
        [0xfd, b'7', b'z', b'X', b'Z', ..] => "it is compressed with xz",
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => "it is compressed with bzip2",
        [b'P', b'K', 3, 4, ..] => "it is a zip archive or a spreadsheet",
        [b'P', b'A', b'R', b'1', 0x15, ..] => "it is a Parquet file",
        _ if line::frame(content) == 0 && content.trim_ascii_end().contains(&b'\r') => {
            "its lines end in a lone carriage return"
        }
        _ => return Ok(()),
    };
    Err(format!("cannot be read as lines of text: {cause}"))
}

/// The extension in lower case, without those that rotation and compression add.
fn extension(file_name: &str) -> String {
    let name = file_name.rsplit('/').next().unwrap_or(file_name);
    let name = name.to_ascii_lowercase();
    let parts = name.split('.').skip(1);
    let stems = parts.map(|it| it.trim_end_matches(|it: char| it.is_ascii_digit() || it == '-'));
    let is_added = |stem: &&str| ["", "gz", "zst", "bz", "xz"].contains(stem);
    stems.filter(|it| !is_added(it)).last().unwrap_or("").into()
}

struct Head<'a> {
    /// Whole lines, after any byte order mark.
    lines: &'a [u8],
    extension: String,
    source: &'a Source,
}

impl Head<'_> {
    /// How many lines are looked at.
    const SAMPLE_LINES: usize = 1000;

    /// So many good lines show a format, however many banners and stack traces are among them.
    const ENOUGH_LINES: usize = 20;

    fn option(&self, name: &str) -> Option<&str> {
        let found = self.source.options.iter().rfind(|(key, _)| key == name);
        found.map(|(_, value)| value.as_str())
    }

    /// The formats to try.
    fn candidates(&self) -> Result<(&'static [Candidate], Known), String> {
        let named = |name: &str| CANDIDATES.iter().find(|it| it.names.contains(&name));
        let extension = self.extension.as_str();
        let decided = match self.option("format") {
            Some(name) => Some(named(&name.to_ascii_lowercase()).ok_or_else(|| {
                let names = CANDIDATES.map(|it| it.names[0]).join(", ");
                format!("there is no format `{name}`; the formats are {names}")
            })?),
            None => CANDIDATES
                .iter()
                .find(|it| it.extensions.contains(&extension)),
        };
        let csv_option = self.option("delimiter").or(self.option("header"));
        Ok(match decided.or(csv_option.and(named("csv"))) {
            Some(candidate) => (std::slice::from_ref(candidate), Known::Yes),
            None => (&CANDIDATES, Known::No),
        })
    }

    /// Opens `format` if it is known, or if a quarter of the lines or enough of them `resemble` it.
    fn open_lines(
        &self,
        known: Known,
        resembles: fn(&str) -> bool,
        format: impl Format + 'static,
    ) -> Opened {
        let lines = self.lines.split(|&byte| byte == b'\n');
        let lines = lines.filter(|line| !line.trim_ascii().is_empty());
        let (mut seen, mut good) = (0, 0);
        for line in lines.take(Self::SAMPLE_LINES) {
            if known == Known::Yes || good == Self::ENOUGH_LINES {
                break;
            }
            seen += 1;
            good += usize::from(resembles(line::without_ending(&String::from_utf8_lossy(
                line,
            ))));
        }
        let fits = known == Known::Yes || good == Self::ENOUGH_LINES || 4 * good >= seen.max(1);
        let format = Arc::new(format);
        Ok(fits.then_some(Detected { format, skip: 0 }))
    }
}

fn open_json(head: &Head, known: Known) -> Opened {
    let content = head.lines.trim_ascii_start();
    let starts = |bracket: &[u8], next: &[u8]| {
        let inside = content.strip_prefix(bracket);
        inside.is_some_and(|inside| inside.trim_ascii_start().starts_with(next))
    };
    let first_line = content.split(|&byte| byte == b'\n').next().unwrap_or(&[]);
    if starts(b"[", b"{") || starts(b"{", b"\"") && first_line.trim_ascii() == b"{" {
        return Err("it is JSON, but not an object to a line; `jq -c` can make it so".into());
    }
    head.open_lines(known, json::resembles, JsonLines)
}

fn open_csv(head: &Head, known: Known, usual_delimiter: Option<u8>) -> Opened {
    let declared = head.source.declared.iter().map(|(name, _)| name.clone());
    let delimiter = head.option("delimiter").map(delimiter).transpose()?;
    let hints = Hints {
        delimiter: delimiter.or(usual_delimiter),
        header: head.option("header").map(header).transpose()?,
        declared: declared.collect(),
    };
    let sniffed = csv::sniff(head.lines, &hints);
    let fits = known == Known::Yes || sniffed.convincing && hints.declared != [text::COLUMN];
    Ok(fits.then(|| Detected {
        format: Arc::new(sniffed.csv),
        skip: sniffed.skip,
    }))
}

fn delimiter(option: &str) -> Result<u8, String> {
    match option.to_ascii_lowercase().as_bytes() {
        b"\\t" | b"tab" => Ok(b'\t'),
        &[byte] if csv::is_delimiter(byte) => Ok(byte),
        _ => Err(format!(
            "`{option}` cannot be a delimiter: use one character, such as `,`, `;`, `|` or `\\t`"
        )),
    }
}

fn header(option: &str) -> Result<bool, String> {
    match option.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => Err(format!("`header` is true or false, not `{option}`")),
    }
}
