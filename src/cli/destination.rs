//! Where a result is written: standard output, a device, or a file that is replaced at the end.

use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::{Output, RunError};

/// A file that is open for writing, with no buffer.
pub struct Stream {
    pub file: File,
    /// For messages.
    pub name: String,
}

/// Puts a finished file in its place. If it is dropped instead, the place stays as it was.
pub struct Replacement {
    pub temporary: TempPath,
    place: PathBuf,
}

/// A place to write, which has not been touched yet.
#[derive(Clone, Debug, PartialEq)]
pub enum Destination {
    StandardOutput,
    Path(PathBuf),
}

impl Destination {
    pub fn new(path: &Path) -> Self {
        match path.to_str() {
            Some("-") => Self::StandardOutput,
            _ => Self::Path(path.into()),
        }
    }

    /// One for each output, given the `-o` arguments. One output may go without `NAME=`.
    pub fn of_each(outputs: &[Output], arguments: &[String]) -> Result<Vec<Self>, RunError> {
        let mut named = vec![None; outputs.len()];
        let mut unnamed = None;
        for argument in arguments {
            let target = argument.split_once('=').and_then(|(name, path)| {
                let is_named = |target: &str| target.to_lowercase() == name.to_lowercase();
                let index = (outputs.iter()).position(|it| it.target().is_some_and(is_named))?;
                Some((&mut named[index], path))
            });
            let (slot, path) = target.unwrap_or((&mut unnamed, argument));
            if slot.replace(Self::new(Path::new(path))).is_some() {
                let message = format!("-o {argument}: that result already has a file");
                return Err(RunError::Usage(message));
            }
        }
        let is_given = unnamed.is_some();
        let mut spare = Some(unnamed.unwrap_or(Self::StandardOutput));
        let each = named.into_iter().map(|it| it.or_else(|| spare.take()));
        match each.collect::<Option<Vec<_>>>() {
            Some(each) if !is_given || spare.is_none() => Ok(each),
            _ => Err(RunError::Usage(
                "give each target of INSERT INTO one file, with -o NAME=PATH".into(),
            )),
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::StandardOutput => "standard output".into(),
            Self::Path(path) => path.display().to_string(),
        }
    }

    /// Why this cannot be written: it is also in `role`.
    pub fn refusal(&self, role: &str) -> RunError {
        let name = self.name();
        RunError::Usage(format!("{name} is also {role}; write to another file"))
    }

    /// That of the regular file which is there now.
    pub fn existing_file(&self) -> Option<Metadata> {
        let metadata = match self {
            Self::StandardOutput => duplicate(io::stdout().as_fd()).and_then(|it| it.metadata()),
            Self::Path(path) => path.metadata(),
        };
        metadata.ok().filter(Metadata::is_file)
    }

    /// Whether writing to both would lose what is written to one.
    pub fn collides_with(&self, other: &Self) -> bool {
        match (self, other, self.existing_file(), other.existing_file()) {
            (_, _, Some(own), Some(other)) => is_same_file(&own, &other),
            (Self::Path(own), Self::Path(other), ..) => {
                !own.exists() && resolve(own) == resolve(other)
            }
            _ => false,
        }
    }

    /// Opens it to be written in place.
    pub fn open(&self) -> Result<Stream, RunError> {
        let file = match self {
            Self::StandardOutput => duplicate(io::stdout().as_fd()),
            Self::Path(path) => standard_stream(path).map_or_else(|| File::create(path), Ok),
        };
        let name = self.name();
        let file = file.map_err(RunError::io(&name))?;
        Ok(Stream { file, name })
    }

    /// Opens a new file beside a regular one, and anything else in place.
    pub fn open_beside(&self) -> Result<(Stream, Option<Replacement>), RunError> {
        let is_regular = |path: &Path| path.metadata().map_or(true, |it| it.is_file());
        match self {
            Self::Path(path) if is_regular(path) && standard_stream(path).is_none() => {
                let name = self.name();
                let (file, replacement) = Replacement::of(path).map_err(RunError::io(&name))?;
                Ok((Stream { file, name }, Some(replacement)))
            }
            _ => Ok((self.open()?, None)),
        }
    }
}

impl Replacement {
    fn of(path: &Path) -> io::Result<(File, Self)> {
        let place = resolve(path);
        // Renaming would replace even a file that may not be written.
        let permissions = match OpenOptions::new().write(true).open(path) {
            Ok(existing) => Some(existing.metadata()?.permissions()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let mode = permissions.as_ref().map_or(0o666, Permissions::mode);
        let create = |path: &Path| {
            use std::os::unix::fs::OpenOptionsExt;
            let mut options = OpenOptions::new();
            options.write(true).create_new(true).mode(mode).open(path)
        };
        let (file, temporary) = tempfile::Builder::new()
            .prefix(".weir-")
            .make_in(place.parent().unwrap_or(&place), create)?
            .into_parts();
        if let Some(permissions) = permissions {
            file.set_permissions(permissions)?;
        }
        Ok((file, Self { temporary, place }))
    }

    pub fn commit(self) -> Result<(), RunError> {
        let renamed = self.temporary.persist(&self.place);
        renamed.map_err(|failure| RunError::io(self.place.display())(failure.error))
    }
}

/// The absolute path of the file that `path` leads to, whether or not that exists.
fn resolve(path: &Path) -> PathBuf {
    const MOST_LINKS: usize = 40;
    let mut path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&path) else {
            break;
        };
        path.pop();
        path.push(target);
    }
    path
}

/// Standard output or error, if `path` is another name for it, as `/dev/stdout` is.
fn standard_stream(path: &Path) -> Option<File> {
    let wanted = path.metadata().ok()?;
    let streams = [io::stdout().as_fd(), io::stderr().as_fd()].map(duplicate);
    let mut streams = streams.into_iter().flatten();
    streams.find(|stream| stream.metadata().is_ok_and(|it| is_same_file(&it, &wanted)))
}

fn duplicate(descriptor: BorrowedFd<'_>) -> io::Result<File> {
    descriptor.try_clone_to_owned().map(File::from)
}

fn is_same_file(left: &Metadata, right: &Metadata) -> bool {
    (left.dev(), left.ino()) == (right.dev(), right.ino())
}
