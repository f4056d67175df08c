//! The files that a source's paths and globs stand for now, and those that rotation made of them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::source::input::{Handle, Origin, has_length, modified};
use crate::source::open::SILENCE;
use crate::source::{Input, listing, rotation};
use crate::{Error, Result};

/// A file with a date in its name is taken to be complete after so long, if there is a later one.
const DATED_PATIENCE: Duration = Duration::from_secs(60);

/// For so long after its last change, a deleted file or a cut-off archive may still be written.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Clone, Default)]
pub struct Selection {
    wishes: Vec<Wish>,
}

#[derive(Clone)]
enum Wish {
    Pattern(String),
    File(String, Handle),
}

/// A device and an inode.
pub type Key = (u64, u64);

/// What changes when a file is written, or is made readable.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    pub modified: Option<i64>,
    access: (u32, u32),
}

/// A file, as a survey saw it.
#[derive(Clone)]
pub struct Found {
    pub(super) name: String,
    pub(super) handle: Handle,
    pub(super) key: Key,
    pub(super) stamp: Stamp,
    /// How long before the survey it was last written.
    age: Duration,
    /// It is named by the source, and is not just a rotated copy of a file that is.
    pub(super) is_wanted: bool,
    /// No file of its rotated set is later, so it is no copy.
    pub(super) is_newest: bool,
    /// Its writer has moved on to a later file, so its last line will not be completed.
    pub(super) is_final: bool,
}

impl Selection {
    /// `None` if any input is not a whole file.
    pub fn of(inputs: &[Input]) -> Option<Self> {
        let (mut wishes, mut patterns) = (Vec::new(), HashSet::new());
        for input in inputs {
            let Origin::File {
                handle, start: 0, ..
            } = &input.origin
            else {
                return None;
            };
            match &input.pattern {
                Some(pattern) if !patterns.insert(pattern) => {}
                Some(pattern) => wishes.push(Wish::Pattern(pattern.to_string())),
                None => wishes.push(Wish::File(input.name().into(), handle.clone())),
            }
        }
        Some(Self { wishes })
    }

    /// The files that are named, in the order given.
    pub fn wanted(&self) -> Result<Vec<Found>> {
        let mut files = Vec::new();
        for wish in &self.wishes {
            match wish {
                Wish::File(name, handle) => files.extend(Found::at(name, handle.clone())?),
                Wish::Pattern(pattern) => {
                    for path in listing::current_paths(pattern)? {
                        files.extend(Found::at_path(path)?);
                    }
                }
            }
        }
        Ok(files)
    }

    /// Those, and the rest of their rotated sets, each once and each set oldest first.
    pub(super) fn list(&self) -> Result<Vec<Found>> {
        let mut files = self.wanted()?;
        let named = files.iter().map(|file| file.name.as_str());
        let current: HashSet<_> = (named.chain(self.roots()))
            .filter(|name| rotation::set_of(name) == *name)
            .map(str::to_owned)
            .collect();
        let folders: BTreeSet<_> = current.iter().map(|name| folder_of(name)).collect();
        for folder in folders {
            // A file may be readable in a folder that is not.
            let entries = Path::new(".").join(folder).read_dir().into_iter().flatten();
            for entry in entries.flatten() {
                let name = format!("{folder}{}", entry.file_name().display());
                let set = rotation::set_of(&name);
                if set != name && current.contains(&set) {
                    let file = Found::at_path(name.into())?;
                    files.extend(file.map(|file| Found {
                        is_wanted: false,
                        ..file
                    }));
                }
            }
        }
        let mut keys = HashSet::new();
        files.retain(|file| keys.insert(file.key));
        rotation::oldest_first(&mut files, |file| &file.name);
        // A file comes before the archive that is being made of it.
        let twins = files.chunk_by_mut(|a, b| {
            Path::new(&a.name).with_extension("") == Path::new(&b.name)
                && rotation::set_of(&b.name) != b.name
        });
        twins.for_each(<[Found]>::reverse);
        rank(&mut files);
        Ok(files)
    }

    /// The paths and patterns, as they were given.
    pub(super) fn roots(&self) -> impl Iterator<Item = &str> {
        self.wishes.iter().map(|wish| match wish {
            Wish::Pattern(name) | Wish::File(name, _) => name.as_str(),
        })
    }

    /// Whether the file that `metadata` describes is one of those named.
    pub fn holds(&self, metadata: &Metadata) -> bool {
        let files = self.wanted().unwrap_or_default();
        files.iter().any(|file| file.key == key_of(metadata))
    }
}

/// All of a name up to its last slash.
pub(super) fn folder_of(name: &str) -> &str {
    &name[..name.rfind('/').map_or(0, |at| at + 1)]
}

pub(super) fn key_of(metadata: &Metadata) -> Key {
    (metadata.dev(), metadata.ino())
}

/// Tells each file where it stands in its set.
fn rank(files: &mut [Found]) {
    let mut newest = HashMap::new();
    for file in files.iter_mut().rev() {
        let set = rotation::set_of(&file.name);
        let is_current = set == file.name;
        // Numbered files with no current one may be those of several writers.
        match newest.get_mut(&set) {
            None => _ = newest.insert(set, (is_current, file.stamp.size > 0)),
            Some((has_current, has_bytes)) => {
                let is_over = rotation::is_dated(&file.name) && file.age > DATED_PATIENCE;
                (file.is_newest, file.is_final) = (false, *has_bytes && (*has_current || is_over));
                *has_bytes |= file.stamp.size > 0;
            }
        }
        file.is_newest &= file.is_wanted;
    }
}

impl Found {
    fn at_path(path: PathBuf) -> Result<Option<Self>> {
        Self::at(&path.display().to_string(), Handle::Path(path))
    }

    /// `None` if no file is there.
    pub(super) fn at(name: &str, handle: Handle) -> Result<Option<Self>> {
        let metadata = match handle.metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            metadata => metadata.map_err(Error::io(name))?,
        };
        let age = metadata.modified().ok().and_then(|it| it.elapsed().ok());
        Ok(has_length(&metadata).then(|| Self {
            name: name.into(),
            handle,
            key: key_of(&metadata),
            stamp: Stamp {
                size: metadata.len(),
                modified: modified(&metadata),
                access: (metadata.mode(), metadata.uid()),
            },
            age: age.unwrap_or_default(),
            is_wanted: true,
            is_newest: true,
            is_final: false,
        }))
    }

    /// The same file as it is now, unless another has taken its name.
    pub(super) fn again(&self) -> Option<Self> {
        let now = Self::at(&self.name, self.handle.clone()).ok()??;
        (now.key == self.key).then(|| Self {
            stamp: now.stamp,
            age: now.age,
            ..self.clone()
        })
    }

    pub(super) fn is_fresh(&self) -> bool {
        self.age < GRACE
    }

    pub(super) fn is_silent(&self) -> bool {
        self.age >= SILENCE
    }

    /// Whether both are one file, with the same content.
    pub fn is_unchanged_from(&self, earlier: &Self) -> bool {
        (self.key, self.stamp) == (earlier.key, earlier.stamp)
    }

    pub fn input(&self) -> Input {
        let origin = Origin::File {
            handle: self.handle.clone(),
            start: 0,
            end: self.stamp.size,
        };
        Input::new(&self.name, origin, self.stamp.modified)
    }
}
