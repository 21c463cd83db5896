//! Private folders and whole-file replacement that survive a crash.

use std::fs::{DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use tempfile::NamedTempFile;

/// Creates `path` and its missing parents with mode 0700.
pub fn create_dirs(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    let parent = parent(path)?;
    create_dirs(parent)?;
    match DirBuilder::new().mode(0o700).create(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists && path.is_dir() => Ok(()),
        made => made.and_then(|()| sync_dir(parent)),
    }
}

/// Leaves `path` with mode 0600 and either all of its old content or all of `content`.
pub fn replace_file(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    draft(path, content.as_ref())?.persist(path)?;
    sync_dir(parent(path)?)
}

/// As [`replace_file`], but fails with `AlreadyExists` instead of replacing.
pub fn create_file(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    draft(path, content.as_ref())?.persist_noclobber(path)?;
    sync_dir(parent(path)?)
}

pub fn sync_dir(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

fn draft(path: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    create_dirs(parent(path)?)?;
    let mut draft = NamedTempFile::new_in(parent(path)?)?;
    draft.write_all(content)?;
    draft.as_file().sync_all()?;
    Ok(draft)
}

fn parent(path: &Path) -> io::Result<&Path> {
    path.parent().ok_or_else(|| io::Error::other(format!("{} has no parent folder", path.display())))
}
