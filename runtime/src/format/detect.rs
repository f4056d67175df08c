//! Settles a file's format: by the options, else by its extension, else by its content.

use std::borrow::Cow;
use std::sync::Arc;

use weir_ir::Source;

use super::access::{self, AccessLog};
use super::csv::{self, Hints};
use super::grammar::Columnar;
use super::json::{self, JsonLines};
use super::logfmt::{self, Logfmt};
use super::pattern::Pattern;
use super::stamped::{Lead, StampedText};
use super::syslog::Syslog;
use super::tally::Tally;
use super::template::Template;
use super::text::{self, PlainText};
use super::w3c::W3c;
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
const CANDIDATES: [Candidate; 8] = [
    Candidate {
        names: &["json", "jsonl", "ndjson"],
        extensions: &["json", "jsonl", "ndjson"],
        open: |head, known| head.open_lines(known, json::resembles, JsonLines),
    },
    Candidate {
        names: &["w3c", "iis"],
        extensions: &[],
        open: open_w3c,
    },
    Candidate {
        names: &["access", "apache", "nginx", "combined", "common"],
        extensions: &[],
        open: |head, known| head.open_lines(known, access::resembles, AccessLog),
    },
    Candidate {
        names: &["syslog"],
        extensions: &[],
        open: open_syslog,
    },
    Candidate {
        names: &["logfmt"],
        extensions: &["logfmt"],
        open: |head, known| head.open_lines(known, logfmt::resembles, Logfmt),
    },
    Candidate {
        names: &["csv"],
        extensions: &["csv", "psv"],
        open: |head, known| open_csv(head, known, None),
    },
    Candidate {
        names: &["tsv"],
        extensions: &["tsv", "tab"],
        open: open_tsv,
    },
    Candidate {
        names: &["text"],
        extensions: &[],
        open: |head, _| Ok(Some(open_text(head))),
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
    let Detected { format, skip } = Head {
        lines: &lines,
        source,
    }
    .open(file_name)?;
    if skip > content.len() && !complete {
        return Err(format!("the header is longer than {} bytes", head.len()));
    }
    let skip = head.len() - content.len().saturating_sub(skip);
    Ok(Detected { format, skip })
}

/// Refuses what is not lines of UTF-8, rather than read it as nonsense.
fn check_encoding(content: &[u8]) -> Result<(), String> {
    let cause = match content {
        [b'P', b'K', 3, 4, ..] => "it is a zip archive or a spreadsheet",
        [b'P', b'A', b'R', b'1', 0x15, ..] => "it is a Parquet file",
        [1..=127, 0, 1..=127, 0, ..] | [0, 1..=127, 0, 1..=127, ..] => {
            "it is UTF-16 with no byte order mark"
        }
        _ if content.get(257..262) == Some(b"ustar") && content[256] == 0 => "it is a tar archive",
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

/// The format that the options or the extension decide, whatever the content.
pub fn decided(file_name: &str, source: &Source) -> Result<Option<&'static str>, String> {
    let mut options = ["pattern", "log_format"].into_iter();
    match options.find(|it| source.option(it).is_some()) {
        None => Ok(decided_candidate(file_name, source)?.map(|it| it.names[0])),
        option => Ok(option),
    }
}

fn decided_candidate(
    file_name: &str,
    source: &Source,
) -> Result<Option<&'static Candidate>, String> {
    let named = |name: &str| CANDIDATES.iter().find(|it| it.names.contains(&name));
    let extension = extension(file_name);
    let decided = match source.option("format") {
        Some(name) => Some(named(&name.to_ascii_lowercase()).ok_or_else(|| {
            let names = CANDIDATES.map(|it| it.names[0]).join(", ");
            format!("there is no format `{name}`; the formats are {names}")
        })?),
        None => CANDIDATES
            .iter()
            .find(|it| it.extensions.contains(&extension.as_str())),
    };
    let csv_option = source.option("delimiter").or(source.option("header"));
    Ok(decided.or(csv_option.and(named("csv"))))
}

struct Head<'a> {
    /// Whole lines, after any byte order mark.
    lines: &'a [u8],
    source: &'a Source,
}

impl Head<'_> {
    /// So many good lines show a format, however many banners and stack traces are among them.
    const ENOUGH_LINES: usize = 20;

    /// How many lines are looked at: for a format that stack traces may swamp, and for the others.
    const SAMPLE_LINES: usize = 1000;
    const FEW_LINES: usize = 40;

    fn open(&self, file_name: &str) -> Result<Detected, String> {
        if let Some(pattern) = self.source.option("pattern") {
            return Ok(from_start(Columnar(Pattern::new(
                pattern,
                &self.declared(),
            )?)));
        }
        if let Some(notation) = self.source.option("log_format") {
            return Ok(from_start(Columnar(Template::new(notation)?)));
        }
        let (candidates, known) = match decided_candidate(file_name, self.source)? {
            Some(candidate) => (std::slice::from_ref(candidate), Known::Yes),
            None => (&CANDIDATES[..], Known::No),
        };
        let mut opened = candidates.iter().map(|it| (it.open)(self, known));
        opened
            .find_map(Result::transpose)
            .ok_or("the format is unknown")?
    }

    fn declared(&self) -> Vec<String> {
        self.source
            .declared
            .iter()
            .map(|(name, _)| name.clone())
            .collect()
    }

    /// The first lines that are not blank.
    fn sample(&self) -> impl Iterator<Item = Cow<'_, str>> {
        let mut start = 0;
        let lines = memchr::memchr_iter(b'\n', self.lines).map(move |end| {
            let line = &self.lines[std::mem::replace(&mut start, end + 1)..end];
            line.strip_suffix(b"\r").unwrap_or(line)
        });
        let lines = lines.filter(|line| !line.trim_ascii().is_empty());
        lines.take(Self::SAMPLE_LINES).map(line::lossy)
    }

    /// Whether a quarter of the lines, or enough of them, pass `test`.
    fn has_many(&self, test: impl Fn(&str) -> bool) -> bool {
        let (mut seen, mut good) = (0, 0);
        for line in self.sample() {
            (seen, good) = (seen + 1, good + test(&line) as usize);
            if good == Self::ENOUGH_LINES {
                return true;
            }
        }
        4 * good >= seen.max(1)
    }

    /// Whether over half of the first few lines pass `test`.
    fn has_mostly(&self, test: impl Fn(&str) -> bool) -> bool {
        let passes: Tally<_> = self
            .sample()
            .take(Self::FEW_LINES)
            .map(|it| test(&it))
            .collect();
        passes.count(true) > passes.count(false)
    }

    /// Opens `format` if it is known, or if many lines resemble it. Lines of another log's
    /// messages may, so that log goes first.
    fn open_lines(
        &self,
        known: Known,
        resembles: fn(&str) -> bool,
        format: impl Format + 'static,
    ) -> Opened {
        let fits = known == Known::Yes
            || self.has_mostly(resembles)
            || !self.is_stamped_log() && self.has_many(resembles);
        Ok(fits.then(|| from_start(format)))
    }

    /// Whether it starts with a time and a level, and goes on so.
    fn is_stamped_log(&self) -> bool {
        Lead::ALL.map(StampedText).into_iter().any(|it| {
            let is_record = |line: &str| it.is_surely_a_log(line);
            self.sample().next().is_some_and(|first| is_record(&first)) && self.has_many(is_record)
        })
    }
}

fn from_start(format: impl Format + 'static) -> Detected {
    Detected {
        format: Arc::new(format),
        skip: 0,
    }
}

fn open_w3c(head: &Head, known: Known) -> Opened {
    match (W3c::open(head.lines), known) {
        (None, Known::No) => Ok(None),
        (w3c, _) => Ok(Some(from_start(Columnar(w3c.unwrap_or_default())))),
    }
}

fn open_syslog(head: &Head, known: Known) -> Opened {
    let forms = [true, false].map(|has_host| Syslog { has_host });
    let found = forms
        .into_iter()
        .find(|it| head.has_mostly(|line| it.resembles(line)));
    let syslog = found.or((known == Known::Yes).then_some(forms[0]));
    Ok(syslog.map(|it| from_start(Columnar(it))))
}

/// Text is stamped if its first line is, or if many are.
fn open_text(head: &Head) -> Detected {
    let leads = || Lead::ALL.map(StampedText).into_iter();
    let first = head.sample().next().unwrap_or_default();
    let stamped = leads()
        .find(|it| it.starts_record(first.as_bytes()))
        .or_else(|| leads().find(|it| head.has_many(|line| it.starts_record(line.as_bytes()))));
    match stamped.filter(|_| head.declared() != [text::COLUMN]) {
        Some(stamped) => from_start(Columnar(stamped)),
        None => from_start(PlainText),
    }
}

/// A table with no tab in it was saved with another delimiter, whatever its extension says.
fn open_tsv(head: &Head, known: Known) -> Opened {
    if known == Known::No {
        return Ok(None);
    }
    let may_be_misnamed = head.source.option("format").is_none() && !head.lines.contains(&b'\t');
    if may_be_misnamed && let Some(table) = open_csv(head, Known::No, None)? {
        return Ok(Some(table));
    }
    open_csv(head, known, Some(b'\t'))
}

fn open_csv(head: &Head, known: Known, usual_delimiter: Option<u8>) -> Opened {
    if known == Known::No && head.is_stamped_log() {
        return Ok(None);
    }
    let option = |name| head.source.option(name);
    let hints = Hints {
        delimiter: option("delimiter")
            .map(delimiter)
            .transpose()?
            .or(usual_delimiter),
        header: option("header").map(header).transpose()?,
        decimal_point: option("decimal").map(decimal_point).transpose()?,
        declared: head.declared(),
    };
    let sniffed = csv::sniff(head.lines, &hints);
    let fits = known == Known::Yes || sniffed.convincing && hints.declared != [text::COLUMN];
    match sniffed.doubt {
        _ if !fits => Ok(None),
        Some(doubt) => Err(doubt),
        None => Ok(Some(Detected {
            format: Arc::new(sniffed.csv),
            skip: sniffed.skip,
        })),
    }
}

fn decimal_point(option: &str) -> Result<u8, String> {
    match option.as_bytes() {
        &[point @ (b'.' | b',')] => Ok(point),
        _ => Err(format!("`decimal` is `.` or `,`, not `{option}`")),
    }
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
