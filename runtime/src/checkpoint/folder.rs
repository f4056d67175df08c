//! The folder that holds a query's latest checkpoint, for one run at a time.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::Checkpoint;
use crate::{Error, Result};

const LATEST: &str = "checkpoint";
const BACKUP: &str = "checkpoint.before";

/// A process that has been killed keeps its lock until the system has cleared it away.
const LOCK_PATIENCE: Duration = Duration::from_secs(1);

pub struct Folder {
    path: PathBuf,
    /// The folder itself, locked.
    handle: File,
}

impl Folder {
    /// Makes the folder if there is none. It is private, since state holds the data's own text.
    pub fn open(path: &Path) -> Result<Self> {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(path);
        let handle = made.and_then(|()| File::open(path));
        let handle = handle.map_err(Error::io(path.display()))?;
        let began = Instant::now();
        loop {
            match handle.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(Error::io(path.display())(error)),
                Err(_) if began.elapsed() < LOCK_PATIENCE => {
                    std::thread::sleep(LOCK_PATIENCE / 200)
                }
                Err(_) => {
                    let name = path.display();
                    return Err(Error::State(format!("{name} is in use by another run")));
                }
            }
        }
        let path = path.into();
        Ok(Self { path, handle })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The latest checkpoint, or an empty one if there is none yet.
    pub fn load(&self) -> Result<Checkpoint> {
        self.read(LATEST)
    }

    /// The one that was the latest when it was last [backed up](Self::back_up).
    pub fn load_backup(&self) -> Result<Checkpoint> {
        self.read(BACKUP)
    }

    /// Keeps the latest checkpoint through the next [`store`](Self::store).
    pub fn back_up(&self) -> Result<()> {
        let (latest, backup) = (self.path.join(LATEST), self.path.join(BACKUP));
        let _ = fs::remove_file(&backup);
        let linked = fs::hard_link(latest, &backup).and_then(|()| self.handle.sync_all());
        linked.map_err(Error::io(backup.display()))
    }

    fn read(&self, name: &str) -> Result<Checkpoint> {
        let path = self.path.join(name);
        match fs::read(&path) {
            Ok(bytes) => Checkpoint::from_bytes(&bytes).map_err(|error| self.blame(error)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Checkpoint::default()),
            Err(error) => Err(Error::io(path.display())(error)),
        }
    }

    pub fn store(&self, checkpoint: &Checkpoint) -> Result<()> {
        self.replace(LATEST, &checkpoint.to_bytes()?)
    }

    /// Replaces one file of the folder. Whatever fails, that holds either the old bytes or the new.
    pub fn replace(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let (path, draft) = (self.path.join(name), self.path.join(format!(".{name}")));
        let write = || {
            let mut file = File::create(&draft)?;
            file.write_all(bytes)?;
            file.sync_data()?;
            fs::rename(&draft, &path)?;
            self.handle.sync_all()
        };
        let written = write().inspect_err(|_| _ = fs::remove_file(&draft));
        written.map_err(Error::io(path.display()))
    }

    /// Says which folder an error about its checkpoint is of.
    pub fn blame(&self, error: Error) -> Error {
        match error {
            Error::State(why) | Error::Input(why) | Error::Usage(why) => Error::State(format!(
                "{}: {why}; to start afresh, remove that folder",
                self.path.display()
            )),
            other => other,
        }
    }
}
