//! The state folder: its lock, its files, and reading them back.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use weir_runtime::checkpoint;

use super::frame::{Frames, MAGIC, Next, VERSION};
use super::{Entry, Schema};
use crate::RunError;
use crate::cli::message;
use crate::server::cells::Reader;

pub(super) const BASE: &str = "base";
pub(super) const LOG: &str = "log";
const UNFINISHED: &str = "part";

pub struct Folder {
    locked: checkpoint::Folder,
    /// The newest base as the folder was found, and the logs that follow it.
    base: Option<u64>,
    logs: Vec<u64>,
}

impl Folder {
    pub fn open(path: &Path) -> Result<Self, RunError> {
        Self::list(checkpoint::Folder::open(path)?).map_err(RunError::io(path.display()))
    }

    fn list(locked: checkpoint::Folder) -> io::Result<Self> {
        let mut folder = Self {
            locked,
            base: None,
            logs: Vec::new(),
        };
        folder.base = folder.numbers(BASE)?.pop();
        let first = folder.base.unwrap_or(1);
        folder.logs = folder.numbers(LOG)?;
        folder.logs.retain(|&number| number >= first);
        match (first..)
            .zip(&folder.logs)
            .find(|(wanted, found)| wanted != *found)
        {
            Some((missing, _)) => Err(io::Error::other(format!(
                "{} is missing",
                name(missing, LOG)
            ))),
            None => Ok(folder),
        }
    }

    pub fn path(&self) -> &Path {
        self.locked.path()
    }

    /// The number of the log that is to follow those that were found.
    pub(super) fn next_number(&self) -> u64 {
        self.logs
            .last()
            .map_or(self.base.unwrap_or(1), |last| last + 1)
    }

    pub(super) fn log_count(&self) -> usize {
        self.logs.len()
    }

    fn numbers(&self, kind: &str) -> io::Result<Vec<u64>> {
        let mut numbers = Vec::new();
        for entry in fs::read_dir(self.path())? {
            let found = entry?.file_name().to_string_lossy().into_owned();
            let number = found.split('.').next().and_then(|stem| stem.parse().ok());
            numbers.extend(number.filter(|&number| name(number, kind) == found));
        }
        numbers.sort_unstable();
        Ok(numbers)
    }

    /// The bytes in all its bases and logs.
    pub(super) fn bytes(&self) -> u64 {
        let sizes = [BASE, LOG].into_iter().flat_map(|kind| {
            let numbers = self.numbers(kind).into_iter().flatten();
            numbers.filter_map(move |number| fs::metadata(self.file(number, kind)).ok())
        });
        sizes.map(|metadata| metadata.len()).sum()
    }

    fn file(&self, number: u64, kind: &str) -> PathBuf {
        self.path().join(name(number, kind))
    }

    /// Makes a file that appears only once all that `fill` writes is on disk.
    pub(super) fn create(
        &self,
        number: u64,
        kind: &str,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> io::Result<File> {
        let unfinished = self.path().join(format!("{kind}.{UNFINISHED}"));
        let (folder, mut file) = (File::open(self.path())?, File::create(&unfinished)?);
        let written = (file.write_all(&[&MAGIC[..], &VERSION.to_le_bytes()].concat()))
            .and_then(|()| fill(&mut file))
            .and_then(|()| file.sync_all());
        written.inspect_err(|_| _ = fs::remove_file(&unfinished))?;
        fs::rename(&unfinished, self.file(number, kind))?;
        folder.sync_all()?;
        Ok(file)
    }

    /// Removes the files that the base with this number replaces.
    pub(super) fn remove_before(&self, base: u64) -> io::Result<()> {
        for kind in [BASE, LOG] {
            for number in self.numbers(kind)?.into_iter().filter(|&it| it < base) {
                fs::remove_file(self.file(number, kind))?;
            }
        }
        Ok(())
    }

    /// The tables as they were last declared. Any fault shows when the rest is read.
    pub fn last_schemas(&self) -> Option<Vec<Schema>> {
        let log = self.logs.last().map(|&number| self.file(number, LOG));
        let path = log.or(self.base.map(|number| self.file(number, BASE)))?;
        let mut frames = File::open(path).and_then(Frames::open).ok()?;
        match frames.next() {
            Ok(Next::Frame(entries)) => match Entry::read(&mut Reader(entries))? {
                Entry::Schemas(schemas) => Some(schemas),
                _ => None,
            },
            _ => None,
        }
    }

    /// Gives `take` each entry. It answers `None` to one that makes no sense.
    pub fn read_base(&self, mut take: impl FnMut(Entry<'_>) -> Option<()>) -> Result<(), RunError> {
        let Some(path) = self.base.map(|number| self.file(number, BASE)) else {
            return Ok(());
        };
        let mut is_whole = false;
        let outcome = read(&path, false, &mut |entry| {
            is_whole = matches!(entry, Entry::End(_));
            take(entry)
        });
        let outcome = outcome.and_then(|()| {
            is_whole
                .then_some(())
                .ok_or(io::Error::other("it is cut short"))
        });
        outcome.map_err(RunError::io(path.display()))
    }

    /// The same. A torn end of the last log is cut off.
    pub fn read_logs(&self, mut take: impl FnMut(Entry<'_>) -> Option<()>) -> Result<(), RunError> {
        self.logs.iter().try_for_each(|number| {
            let path = self.file(*number, LOG);
            read(&path, Some(number) == self.logs.last(), &mut take)
                .map_err(RunError::io(path.display()))
        })
    }
}

fn name(number: u64, kind: &str) -> String {
    format!("{number:08}.{kind}")
}

fn read(
    path: &Path,
    may_be_torn: bool,
    take: &mut dyn FnMut(Entry<'_>) -> Option<()>,
) -> io::Result<()> {
    let mut frames = Frames::open(File::open(path)?)?;
    loop {
        let offset = frames.offset;
        let damage = || {
            io::Error::other(format!(
                "it is damaged after byte {offset}; restore the folder from a copy or, if this is the last log, cut it there and lose the rest"
            ))
        };
        match frames.next()? {
            // What a killed server wrote last may not be on disk yet, and is about to be built on.
            Next::End => return File::open(path)?.sync_data(),
            Next::Frame(entries) => {
                let mut entries = Reader(entries);
                while !entries.0.is_empty() {
                    Entry::read(&mut entries)
                        .and_then(&mut *take)
                        .ok_or_else(damage)?;
                }
            }
            Next::Torn if may_be_torn => {
                message::warning(format!(
                    "{} ends in an unfinished write, which is dropped",
                    path.display()
                ));
                let file = File::options().write(true).open(path)?;
                return file.set_len(offset).and_then(|()| file.sync_all());
            }
            Next::Torn | Next::Damaged => return Err(damage()),
        }
    }
}
