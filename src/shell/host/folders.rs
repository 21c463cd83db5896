//! Facts about the folders that a session may be given.

use std::path::Path;

pub fn is_folder(path: &Path) -> bool {
    path.is_dir()
}

pub fn is_repository(root: &Path) -> bool {
    root.join(".git/config").exists()
}
