//! Decides what each node reads of a source.
//!
//! Files are dealt out. If they are followed or resumed, node 0 keeps track of them, and only the
//! plain files that its backlog starts with are dealt out. Node 0 alone reads a pipe. Each node
//! reads some partitions of a topic.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use weir_ir::{Source, SourceId};

use super::deal::{Deal, File};
use super::post::{Flow, Post};
use crate::engine::code::Code;
use crate::engine::supply::{Mode, Supply};
use crate::source::{
    Bookmark, Cutter, Gauge, Handover, Input, Portion, Reader, Remainder, Selection, Stretch,
    Tracker, oldest_first,
};
use crate::topic::Share;
use crate::{Error, Result};

/// A piece has so many blocks.
pub const PIECE_BLOCKS: usize = 32;

/// How a source has been shared out.
#[derive(Default)]
pub struct Sharing {
    deal: Deal,
    /// For each file that was dealt out. Node 0 counts lines in them.
    bookmarks: Vec<Bookmark>,
    /// What is to be added to it at the start of each file that is read whole.
    gauge: Option<(Gauge, Vec<Option<u64>>)>,
    pub is_topic: bool,
    /// The base of this node's first piece.
    pub first: Option<u64>,
    /// This node has more to read than pieces, and may stop anywhere in that.
    pub has_remainder: bool,
    handover: Option<Handover>,
    place: Arc<Mutex<Option<Vec<u8>>>>,
}

/// What one node is given to read a source with.
pub struct Means<'a> {
    pub id: SourceId,
    pub inputs: Vec<Input>,
    /// Where to go on from, in a run that keeps state.
    pub place: Option<&'a [u8]>,
    /// How many positions earlier runs have given out.
    pub base: u64,
    /// If not, node 0 reads it all.
    pub is_shared: bool,
}

/// What node 0 tells the others of a stretch of its backlog.
#[derive(Serialize, Deserialize)]
struct Listing {
    name: String,
    start: u64,
    end: u64,
    modified: Option<i64>,
    fingerprint: u32,
}

impl Sharing {
    /// Every node does this for every source, in turn.
    pub fn new(
        code: &Code<'_>,
        mut means: Means<'_>,
        post: &mut Post<'_>,
    ) -> Flow<(Self, Option<Supply>)> {
        let Means { id, inputs, .. } = &means;
        let goes_on = Supply::goes_on(code, *id, means.place)?;
        if let Some(selection) = Selection::of(inputs).filter(|_| goes_on && means.is_shared) {
            return Self::of_backlog(code, &means, selection, post);
        }
        if means.is_shared && inputs.iter().all(|it| it.size().is_some()) {
            return Self::of_files(code, means, post);
        }
        let (id, node, nodes) = (*id, post.node, post.nodes);
        let is_topic = means.is_shared && inputs.iter().any(Input::is_topic);
        for input in means.inputs.iter_mut().filter(|_| is_topic) {
            input.share_partitions(Share { node, nodes });
        }
        let sharing = Self {
            has_remainder: is_topic || node == 0,
            is_topic,
            ..Self::default()
        };
        let supply = if sharing.has_remainder {
            Supply::new(code, id, means.inputs, means.place)?
        } else {
            let nothing = Reader::new(&code.program.sources[id.index()], Vec::new());
            Supply::with_mode(code, id, nothing, Mode::Finite, false)?
        };
        Ok((sharing, supply))
    }

    fn of_files(
        code: &Code<'_>,
        Means { id, mut inputs, .. }: Means<'_>,
        post: &mut Post<'_>,
    ) -> Flow<(Self, Option<Supply>)> {
        let (source, piece_bytes) = (&code.program.sources[id.index()], piece_bytes(code));
        let gauge = inputs.first().and_then(|input| input.gauge.clone());
        oldest_first(&mut inputs, Input::name);
        // A date with no year takes it from its file, of which other nodes may have copies.
        let times = post.adopt(Vec::from_iter(inputs.iter().map(Input::modified)))?;
        let files = std::iter::zip(inputs, times)
            .map(|(input, time)| File::new(input.modified_at(time), source, piece_bytes));
        let files: Vec<_> = files.collect::<Result<_>>()?;
        let mut sharing = Self {
            deal: Deal::new(&files, piece_bytes, 0, post)?,
            bookmarks: files.iter().map(|_| Bookmark::default()).collect(),
            gauge: gauge.map(|gauge| (gauge, files.iter().map(File::whole_size).collect())),
            ..Self::default()
        };
        let reader = sharing.reader(source, &files, None, post.node);
        let supply = Supply::with_mode(code, id, reader, Mode::Finite, false)?;
        Ok((sharing, supply))
    }

    fn of_backlog(
        code: &Code<'_>,
        means: &Means<'_>,
        selection: Selection,
        post: &mut Post<'_>,
    ) -> Flow<(Self, Option<Supply>)> {
        let (source, piece_bytes) = (&code.program.sources[means.id.index()], piece_bytes(code));
        let (follows, place) = (code.settings.follows, means.place.unwrap_or_default());
        let tracker = (post.node == 0).then(|| Tracker::new(source, selection, follows, place));
        let mut tracker = tracker.transpose()?;
        let handover = tracker.as_mut().map(Tracker::hand_over).transpose()?;
        let stretches = handover.as_ref().map_or(&[][..], |it| &it.stretches);
        let unread = stretches.iter().map(|it| it.bytes.end - it.bytes.start);
        let is_large = unread.sum::<u64>() > piece_bytes;
        let listings = stretches.iter().filter(|_| is_large).map(Listing::of);
        let listings = post.adopt(listings.collect::<Result<Vec<_>>>()?)?;
        let files = listings.iter().map_while(|it| it.open(source).transpose());
        let files: Vec<_> = files.collect::<Result<_>>()?;
        let mut sharing = Self {
            deal: Deal::new(&files, piece_bytes, means.base, post)?,
            bookmarks: stretches.iter().map(|it| it.bookmark.clone()).collect(),
            handover,
            ..Self::default()
        };
        if let (Some(tracker), Some(handover)) = (&mut tracker, &sharing.handover) {
            tracker.skip(handover, &sharing.deal.ends(u64::MAX))?;
        }
        sharing.cut_at(0)?;
        let pauses = means.place.is_some() && post.node == 0;
        let reader = sharing.reader(source, &files, tracker, post.node);
        let supply = Supply::with_mode(code, means.id, reader, Mode::Backlog, pauses)?;
        Ok((sharing, supply))
    }

    fn reader(
        &mut self,
        source: &Source,
        files: &[File],
        tracker: Option<Tracker>,
        node: usize,
    ) -> Reader {
        self.has_remainder = tracker.is_some();
        let remainder = tracker.map(|tracker| Remainder {
            blocks: Box::new(tracker),
            base: self.deal.end,
        });
        let (pieces, wholes) = self.deal.pieces_of(node, files);
        let portion = Portion::new(source, pieces, wholes, remainder, self.place.clone());
        self.first = portion.upcoming();
        Reader::of(portion)
    }

    /// Has checkpoints say that just the pieces whose bases are before `limit` have been read.
    pub fn cut_at(&mut self, limit: u64) -> Result<()> {
        self.handover.take_if(|_| limit > self.deal.end);
        let place = (self.handover.as_ref()).map(|it| it.place(&self.deal.ends(limit)));
        *self.place.lock() = place.transpose()?;
        Ok(())
    }

    /// Notes, as node 0, a block of a file that was dealt out. If it starts a piece, it has
    /// `skipped` so many lines. Returns where the file's lines are counted.
    pub fn enter(&self, file: usize, skipped: Option<u64>, bytes: u64) -> Option<Bookmark> {
        let bookmark = self.bookmarks.get(file)?;
        bookmark.pass_lines(skipped.unwrap_or(0));
        if let Some((gauge, sizes)) = &self.gauge {
            gauge.add(sizes[file].map_or(bytes, |size| skipped.map_or(0, |_| size)) as usize);
        }
        Some(bookmark.clone())
    }

    /// No piece has a position so great.
    pub fn end(&self) -> u64 {
        self.deal.end
    }
}

fn piece_bytes(code: &Code<'_>) -> u64 {
    (PIECE_BLOCKS * code.settings.block_bytes.get()) as u64
}

impl Listing {
    fn of(stretch: &Stretch) -> Result<Self> {
        let input = stretch.input();
        Ok(Self {
            name: input.name().into(),
            start: stretch.bytes.start,
            end: stretch.bytes.end,
            modified: input.modified(),
            fingerprint: input.fingerprint()?,
        })
    }

    fn open(&self, source: &Source) -> Result<Option<File>> {
        let input = Input::path(&self.name)?;
        let part = (input.within(0..self.end)).filter(|_| input.size() >= Some(self.end));
        let input = match part {
            Some(part) if part.fingerprint()? == self.fingerprint => {
                part.modified_at(self.modified)
            }
            _ => return Err(Error::Usage(format!("node 0 has another {}", self.name))),
        };
        Ok(Cutter::new(&input, source)?.map(|cutter| {
            let start = self.start.max(cutter.records.start);
            File::Plain {
                cutter: Arc::new(cutter.resumed(start..self.end)),
                is_open: true,
            }
        }))
    }
}
