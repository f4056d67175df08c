//! What a run leaves behind, so that another can go on from where it stood.
//!
//! A checkpoint is [`MAGIC`], the format's version in 4 bytes, a [`Checkpoint`] in postcard's
//! encoding, and the CRC-32 of all that in 4 more. Numbers are little-endian. Users keep these, so
//! a change to any type in one needs a new version, and a migration from the old.

pub mod codec;
mod folder;
mod kept_file;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

pub use folder::Folder;
pub use kept_file::KeptFile;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use sha2::{Digest, Sha256};
use weir_ir::{Path, Schema, SchemaColumn, SourceId};

use crate::engine::SavedRun;
use crate::{Error, Result};

const MAGIC: &[u8; 8] = b"weir-ckp";
const VERSION: u32 = 1;

/// The name of the mark that a run leaves when it has given its last row, as at a `LIMIT`.
pub(crate) const COMPLETE: &str = "\0complete";

#[derive(Default, Serialize, Deserialize)]
pub struct Checkpoint {
    pub identity: Identity,
    /// What each [`Keeper`] had been given, by its name.
    pub marks: BTreeMap<String, ByteBuf>,
    /// By source: where its reader stood.
    pub(crate) places: Vec<ByteBuf>,
    /// Absent until a record has been read, so that an empty input settles no columns.
    pub(crate) run: Option<SavedRun>,
}

/// All that decides a query's plan, and what its results mean.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    /// The query's words and its options, by the names that a message gives them. They may hold
    /// secrets, so only digests are kept.
    terms: BTreeMap<String, [u8; 32]>,
    /// By source.
    pub samples: Vec<Sampled>,
}

/// What a source's inputs showed the binder. A later run is shown the same, and so has the same plan.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Sampled {
    pub schema: Schema,
    /// The names that were searched for beyond the sample, and found.
    pub found: Vec<(Path, SchemaColumn)>,
}

/// Something that results go to, and that must stay in step with the checkpoints.
pub trait Keeper: Send + Sync {
    /// Describes all that it has been given. No row is on its way to it. The next run gets this
    /// back, and should drop whatever came after.
    fn mark(&self) -> Result<Vec<u8>>;

    /// Makes all up to the last mark outlast a crash. Meanwhile more rows may come.
    fn sync(&self) -> Result<()>;

    /// Follows `sync`. It says where the inputs stood at the last mark, for a keeper that cannot
    /// drop rows, and so stores them and this together. A later run can start from there.
    fn store_positions(&self, _positions: &[u8]) -> Result<()> {
        Ok(())
    }
}

/// What a run needs to keep checkpoints.
pub struct State {
    pub folder: Folder,
    pub identity: Identity,
    /// The one to go on from.
    pub last: Checkpoint,
    pub keepers: Vec<(String, Arc<dyn Keeper>)>,
    pub interval: Duration,
}

impl Checkpoint {
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let lead = [&MAGIC[..], &VERSION.to_le_bytes()].concat();
        let mut bytes = postcard::to_extend(self, lead).map_err(unencodable)?;
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        Ok(bytes)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (checked, sum) = bytes.split_last_chunk().ok_or_else(damaged)?;
        let body = checked
            .strip_prefix(MAGIC)
            .and_then(<[u8]>::split_first_chunk);
        let is_whole = crc32fast::hash(checked) == u32::from_le_bytes(*sum);
        let (version, body) = body.filter(|_| is_whole).ok_or_else(damaged)?;
        match u32::from_le_bytes(*version) {
            VERSION => decode(body),
            other => Err(Error::State(format!(
                "the checkpoint has format {other}, and this weir reads format {VERSION}; upgrade it"
            ))),
        }
    }

    /// Whether any record has gone into it.
    pub fn has_begun(&self) -> bool {
        self.run.is_some() || self.is_complete()
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.marks.contains_key(COMPLETE)
    }

    pub(crate) fn seeds(&self) -> Option<[u64; 2]> {
        Some(self.run.as_ref()?.seeds)
    }

    /// How many positions a source has given out.
    pub(crate) fn positions(&self, source: SourceId) -> u64 {
        self.run.as_ref().map_or(0, |run| run.positions(source))
    }

    /// Where the readers stood, as a checkpoint that holds nothing else.
    pub(crate) fn only_places(&self) -> Result<Vec<u8>> {
        let places = self.places.clone();
        Self {
            places,
            ..Self::default()
        }
        .to_bytes()
    }

    pub(crate) fn place(&self, source: usize) -> &[u8] {
        self.places.get(source).map_or(&[], |place| place)
    }
}

impl Identity {
    pub fn add(&mut self, name: &str, value: &str) {
        self.terms.insert(name.into(), Sha256::digest(value).into());
    }

    /// Each term's name and digest.
    pub fn terms(&self) -> impl Iterator<Item = (&str, &[u8])> {
        (self.terms.iter()).map(|(name, digest)| (name.as_str(), &digest[..]))
    }

    /// The name of the first term in which the two differ.
    pub fn difference<'a>(&'a self, other: &'a Self) -> Option<&'a str> {
        let mut names = self.terms.keys().chain(other.terms.keys());
        (names.find(|name| self.terms.get(*name) != other.terms.get(*name))).map(String::as_str)
    }
}

pub fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_stdvec(value).map_err(unencodable)
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    match postcard::take_from_bytes(bytes) {
        Ok((value, [])) => Ok(value),
        _ => Err(damaged()),
    }
}

pub fn damaged() -> Error {
    Error::State("the checkpoint is damaged".into())
}

fn unencodable(error: postcard::Error) -> Error {
    Error::Internal(error.to_string())
}
