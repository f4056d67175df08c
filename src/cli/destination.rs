//! Where a result is written: standard output, a device, or a file that is replaced at the end.

use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io::{self, Seek};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::{Output, OutputFormat, RunError};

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
    /// Standard output, once the results before this one are complete.
    Queued,
    Path(PathBuf),
    /// The end of a file, which is made if there is none.
    Appended(PathBuf),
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
        let unplaced = named.iter().filter(|it| it.is_none()).count();
        let mut is_printing = named.contains(&Some(Self::StandardOutput));
        if unnamed.is_some() && unplaced != 1 {
            return Err(RunError::Usage(
                "give each target of INSERT INTO one file, with -o NAME=PATH".into(),
            ));
        }
        let place = |(named, output): (Option<Self>, &Output)| {
            let given = named
                .or_else(|| unnamed.take())
                .or_else(|| Self::of_target(output));
            given.unwrap_or_else(|| match std::mem::replace(&mut is_printing, true) {
                true => Self::Queued,
                false => Self::StandardOutput,
            })
        };
        Ok(named.into_iter().zip(outputs).map(place).collect())
    }

    /// The file that a target's name is, or that `SET autocreate` makes of it.
    fn of_target(output: &Output) -> Option<Self> {
        let name = output.target()?;
        match OutputFormat::from_path(Path::new(name)) {
            Some(_) => Some(Self::Path(name.into())),
            None => {
                (output.is_autocreated()).then(|| Self::Appended(format!("{name}.jsonl").into()))
            }
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::StandardOutput | Self::Queued => "standard output".into(),
            Self::Path(path) | Self::Appended(path) => path.display().to_string(),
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
            Self::Queued => return None,
            Self::Path(path) | Self::Appended(path) => path.metadata(),
        };
        metadata.ok().filter(Metadata::is_file)
    }

    /// Whether writing to both would lose what is written to one.
    pub fn collides_with(&self, other: &Self) -> bool {
        match (self, other, self.existing_file(), other.existing_file()) {
            (_, _, Some(own), Some(other)) => is_same_file(&own, &other),
            (
                Self::Path(own) | Self::Appended(own),
                Self::Path(other) | Self::Appended(other),
                ..,
            ) => !own.exists() && resolve(own) == resolve(other),
            _ => false,
        }
    }

    /// Opens it to be written in place.
    pub fn open(&self) -> Result<Stream, RunError> {
        let file = match self {
            Self::StandardOutput => duplicate(io::stdout().as_fd()),
            Self::Queued => tempfile::tempfile(),
            Self::Appended(path) => OpenOptions::new().append(true).create(true).open(path),
            Self::Path(path) => standard_stream(path).map_or_else(|| File::create(path), Ok),
        };
        let name = self.name();
        let file = file.map_err(RunError::io(&name))?;
        Ok(Stream { file, name })
    }

    /// Its path, if it is a regular file or will be one.
    pub fn regular_file(&self) -> Option<&Path> {
        let (Self::Path(path) | Self::Appended(path)) = self else {
            return None;
        };
        let is_regular = path.metadata().map_or(true, |it| it.is_file());
        (is_regular && standard_stream(path).is_none()).then_some(path)
    }

    /// Opens a new file beside a regular one, and anything else in place.
    pub fn open_beside(&self) -> Result<(Stream, Option<Replacement>), RunError> {
        match self {
            Self::Path(path) if self.regular_file().is_some() => {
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

/// Prints what was written for a [`Destination::Queued`].
pub fn print_queued(mut file: File) -> Result<(), RunError> {
    let mut out = Destination::StandardOutput.open()?;
    match file
        .rewind()
        .and_then(|()| io::copy(&mut file, &mut out.file))
    {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(RunError::io(out.name)(error))
        }
        _ => Ok(()),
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
