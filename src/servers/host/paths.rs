//! Finds what an operator has named, while it still means what it does at their terminal.

use std::io;
use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access};

/// Links are left as they are, since a Python environment is known by the one that it is started through.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let folders = match name.contains('/') {
        true => vec![PathBuf::new()],
        false => std::env::split_paths(&std::env::var_os("PATH")?).collect(),
    };
    let mut candidates = folders.into_iter().filter_map(|folder| std::path::absolute(folder.join(name)).ok());
    candidates.find(|path| path.is_file() && access(path, AccessFlags::X_OK).is_ok())
}

pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize()
}

pub fn is_there(path: &Path) -> bool {
    path.exists()
}
