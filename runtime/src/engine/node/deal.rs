//! Deals a source's files out among the nodes, in pieces that end where records do.
//!
//! A plain file is marked at even distances. The node that is to read up to a mark finds the last
//! boundary before it, and all are told. Where that is only a guess, the node frames its whole
//! piece from the boundary that it guesses before it. The first is known, so each confirms the
//! next, and a piece that was framed from a wrong one is framed again.

use std::ops::Range;
use std::sync::Arc;

use weir_ir::Source;

use super::post::{Flow, Post};
use crate::Result;
use crate::source::{Cutter, Input, Piece};

/// A file that is read whole gets positions for so many times its size, and so many more.
const INFLATION: u64 = 1 << 12;
const SLACK: u64 = 1 << 30;

pub enum File {
    Whole(Input),
    Plain {
        cutter: Arc<Cutter>,
        /// It may still grow, so its end may be in the middle of a record.
        is_open: bool,
    },
}

/// The pieces of all the nodes, in order.
#[derive(Default)]
pub struct Deal {
    spans: Vec<Span>,
    /// How many positions come before whatever follows them.
    pub end: u64,
}

struct Span {
    node: usize,
    file: usize,
    /// From mark to mark at first, and then from boundary to boundary.
    range: Range<u64>,
    base: u64,
}

/// What a node has found of a span: the boundary that it began from, and that which it came to.
type Survey = (Option<u64>, Option<u64>);

impl File {
    /// A file that is no larger than a piece is not opened.
    pub fn new(input: Input, source: &Source, piece_bytes: u64) -> Result<Self> {
        let cutter = (input.size() > Some(piece_bytes)).then(|| Cutter::new(&input, source));
        Ok(match cutter.transpose()?.flatten() {
            Some(cutter) => Self::Plain {
                cutter: Arc::new(cutter),
                is_open: false,
            },
            None => Self::Whole(input),
        })
    }

    /// The cutter, unless a record is known to end at `mark`.
    fn cutter_for(&self, mark: u64) -> Option<&Cutter> {
        match self {
            Self::Plain { cutter, is_open } if *is_open || mark < cutter.records.end => {
                Some(cutter)
            }
            _ => None,
        }
    }

    pub fn whole_size(&self) -> Option<u64> {
        matches!(self, Self::Whole(_)).then(|| self.bytes().end)
    }

    fn bytes(&self) -> Range<u64> {
        match self {
            Self::Whole(input) => 0..input.size().unwrap_or(0),
            Self::Plain { cutter, .. } => cutter.records.clone(),
        }
    }
}

impl Deal {
    /// Every node comes to the same. It stops short at an open file whose last record is not whole.
    pub fn new(files: &[File], piece_bytes: u64, base: u64, post: &mut Post<'_>) -> Flow<Self> {
        let marked = mark(files, piece_bytes, post.nodes);
        let own = marked.iter().filter(|span| span.node == post.node);
        let own: Vec<_> =
            (own.map(|span| span.survey(&files[span.file]))).collect::<Result<_>>()?;
        let mut surveys = Vec::from_iter(post.share(&own)?.into_iter().map(Vec::into_iter));
        let mut deal = Self {
            spans: Vec::new(),
            end: base,
        };
        for spans in marked.chunk_by(|a, b| a.file == b.file) {
            let file = &files[spans[0].file];
            let (mut boundary, mut is_lost) = (file.bytes().start, false);
            for span in spans {
                let survey = surveys[span.node].next().unwrap_or_default();
                let end = match file.cutter_for(span.range.end) {
                    None => Some(span.range.end),
                    Some(cutter) if cutter.guesses_right() => survey.1.max(Some(boundary)),
                    Some(_) if is_lost => None,
                    Some(_) if survey.0 == Some(boundary) => survey.1,
                    Some(cutter) => cutter.frame(boundary, span.range.end)?,
                };
                is_lost |= end.is_none();
                let end = end.unwrap_or(boundary);
                deal.add(span, std::mem::replace(&mut boundary, end)..end, file);
            }
            if boundary < file.bytes().end {
                break;
            }
        }
        Ok(deal)
    }

    fn add(&mut self, span: &Span, range: Range<u64>, file: &File) {
        let (base, len) = (self.end, range.end - range.start);
        // A byte that is not UTF-8 takes three positions, and a last line may lack its ending.
        self.end += match file {
            File::Whole(_) => len.saturating_mul(INFLATION).min(1 << 50) + SLACK,
            File::Plain { .. } => 3 * (len + 1),
        };
        self.spans.push(Span {
            range,
            base,
            ..*span
        });
    }

    /// A node's pieces, and the inputs of those that are whole files.
    pub fn pieces_of(&self, node: usize, files: &[File]) -> (Vec<Piece>, Vec<Input>) {
        let (mut pieces, mut wholes) = (Vec::new(), Vec::new());
        for (index, span) in (self.spans.iter().enumerate()).filter(|it| it.1.node == node) {
            let mut part = None;
            match &files[span.file] {
                File::Whole(input) => wholes.extend(input.again()),
                File::Plain { cutter, .. } => part = Some((cutter.clone(), span.range.clone())),
            }
            pieces.push(Piece {
                file: span.file,
                base: span.base,
                part,
                starts_file: index == 0 || self.spans[index - 1].file != span.file,
            });
        }
        (pieces, wholes)
    }

    /// For each file that has any, the end of the last piece whose base is before `limit`.
    pub fn ends(&self, limit: u64) -> Vec<u64> {
        let spans = &self.spans[..self.spans.partition_point(|span| span.base < limit)];
        let files = spans.chunk_by(|a, b| a.file == b.file);
        files
            .map(|spans| spans[spans.len() - 1].range.end)
            .collect()
    }
}

/// Gives each span to the node that has the fewest bytes so far. Every file has at least one.
fn mark(files: &[File], piece_bytes: u64, nodes: usize) -> Vec<Span> {
    let (mut loads, mut spans) = (vec![0; nodes], Vec::new());
    for (file, content) in files.iter().enumerate() {
        let Range { mut start, end } = content.bytes();
        loop {
            let until = match content {
                File::Whole(_) => end,
                File::Plain { .. } => end.min(start + piece_bytes),
            };
            let node = (0..nodes).min_by_key(|&node| loads[node]).unwrap_or(0);
            loads[node] += until - start;
            spans.push(Span {
                node,
                file,
                range: std::mem::replace(&mut start, until)..until,
                base: 0,
            });
            if until == end {
                break;
            }
        }
    }
    spans
}

impl Span {
    fn survey(&self, file: &File) -> Result<Survey> {
        let Range { start, end } = self.range;
        Ok(match file.cutter_for(end) {
            None => (None, None),
            Some(cutter) if cutter.guesses_right() => (None, cutter.guess(end)?),
            Some(cutter) => match cutter.guess(start)? {
                Some(from) => (Some(from), cutter.frame(from, end)?),
                None => (None, None),
            },
        })
    }
}
