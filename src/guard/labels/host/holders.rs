//! Tells the commands that run from those whose process has died. Each process keeps a file locked.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::time::Duration;

use tempfile::NamedTempFile;

use crate::base::secret::random_hex;
use crate::home::{Access, FileLock, Home, SCRATCH_FOLDER, durable};

pub struct Holder {
    pub name: String,
    file: PathBuf,
    _lock: FileLock,
}

impl Holder {
    /// Also clears away the files of the dead.
    pub fn new(home: &Home) -> io::Result<Self> {
        let (folder, name) = (folder(home), random_hex::<8>());
        durable::create_dirs(&folder)?;
        for other in fs::read_dir(&folder)?.flatten() {
            if other
                .file_name()
                .to_str()
                .is_some_and(|other| !other.starts_with('.') && is_unlocked(home, other))
            {
                fs::remove_file(other.path()).ok();
            }
        }
        // It gets its name only once it is locked.
        let (draft, file) = (NamedTempFile::new_in(&folder)?, folder.join(&name));
        let lock = FileLock::acquire(draft.as_file().try_clone()?, Access::Exclusive, Duration::ZERO)?;
        draft.persist(&file)?;
        Ok(Self { name: format!("{}{name}", prefix(home)), file, _lock: lock })
    }
}

impl Drop for Holder {
    fn drop(&mut self) {
        fs::remove_file(&self.file).ok();
    }
}

/// Empty in a home of its own.
pub fn machine_of(home: &Home) -> &str {
    home.fleet().map_or("", |fleet| &fleet.machine)
}

fn prefix(home: &Home) -> String {
    home.fleet().map(|fleet| format!("{}/", fleet.machine)).unwrap_or_default()
}

/// In doubt it lives, as another machine's does.
pub fn is_dead(home: &Home, holder: &str) -> bool {
    holder.strip_prefix(&prefix(home)).is_some_and(|file| is_unlocked(home, file))
}

fn is_unlocked(home: &Home, holder: &str) -> bool {
    match File::open(folder(home).join(holder)) {
        Ok(file) => FileLock::acquire(file, Access::Shared, Duration::ZERO).is_ok(),
        Err(error) => error.kind() == ErrorKind::NotFound,
    }
}

/// No employee's name begins so.
fn folder(home: &Home) -> PathBuf {
    home.root().join(SCRATCH_FOLDER).join("_running")
}
