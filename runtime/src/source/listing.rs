//! The files that a path, a glob or a folder stands for.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::adapt;
use crate::{Error, Result};

/// No match is an error.
pub(super) fn paths(pattern: &str) -> Result<Vec<PathBuf>> {
    let paths = current_paths(pattern)?;
    if paths.is_empty() {
        let cause = io::Error::new(io::ErrorKind::NotFound, "no file matches");
        return Err(Error::io(pattern)(cause));
    }
    Ok(paths)
}

pub(super) fn current_paths(pattern: &str) -> Result<Vec<PathBuf>> {
    let (path, mut paths) = (Path::new(pattern), Vec::new());
    if path.is_dir() {
        add_folder(path, &mut paths)?;
    } else if path.exists() || !pattern.contains(['*', '?', '[']) {
        paths.push(path.into());
    } else {
        let matches = glob::glob(pattern).map_err(|error| {
            Error::Usage(format!("{pattern} is not a valid glob: {}", error.msg))
        })?;
        for path in matches {
            let path = match path {
                Err(error) if is_gone(error.error()) => continue,
                Err(error) => {
                    return Err(Error::io(error.path().to_owned().display())(error.into()));
                }
                Ok(path) => path,
            };
            paths.extend((!path.is_dir()).then_some(path));
        }
    }
    Ok(paths)
}

/// Adds the text files at any depth, by name. Links to folders are not followed, so none loops.
fn add_folder(folder: &Path, paths: &mut Vec<PathBuf>) -> Result<()> {
    let entries = folder
        .read_dir()
        .and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let mut entries = match entries {
        Err(error) if is_gone(&error) => return Ok(()),
        entries => entries.map_err(Error::io(folder.display()))?,
    };
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_by_key(|entry| entry.file_name());
    for entry in entries {
        let path = entry.path();
        if entry.file_type().is_ok_and(|it| it.is_dir()) {
            add_folder(&path, paths)?;
        } else if path.is_file() && holds_text(&path).map_err(Error::io(path.display()))? {
            paths.push(path);
        }
    }
    Ok(())
}

/// Log folders also hold files such as `wtmp`, which are records of binary fields.
fn holds_text(path: &Path) -> io::Result<bool> {
    let mut head = Vec::new();
    match File::open(path) {
        Err(error) if is_gone(&error) => return Ok(false),
        file => file?.take(512).read_to_end(&mut head)?,
    };
    // Truncating a log under its writer leaves nothing but zeros at its start.
    let mut content = head.iter().skip_while(|&&byte| byte == 0);
    Ok(adapt::is_encoded(&head) || !content.any(|&byte| byte == 0))
}

/// Rotation removes files, even between their being listed and looked at.
fn is_gone(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::NotFound
}
