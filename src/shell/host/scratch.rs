//! An employee's own folders: its `/tmp`, its lasting caches, and the settings that stand in for the user's.
//!
//! They lie in the home, where no other employee can see them. Nothing in them is backed up.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::machine::Machine;
use crate::base::secret::sha256_hex;
use crate::guard::Employee;
use crate::home::{SCRATCH_FOLDER, durable};
use crate::shell::confinement::SETTINGS;

pub struct Scratch {
    pub folder: PathBuf,
    furnished: Mutex<Option<Furnished>>,
}

/// What the settings were last written from, and where.
type Furnished = (Arc<Machine>, Vec<String>, PathBuf);

/// `home` is a real path. A later employee of the same name gets another folder.
pub fn scratch_folder(home: &Path, employee: &Employee) -> PathBuf {
    home.join(SCRATCH_FOLDER).join(employee.name.as_str()).join(employee.removed_at_ms.to_string())
}

impl Scratch {
    pub const TEMPORARY: &str = "tmp";
    pub const CACHES: &str = "cache";

    pub fn new(folder: PathBuf) -> Self {
        Self { folder, furnished: Mutex::default() }
    }

    pub(super) fn desk(&self) -> io::Result<File> {
        File::open(self.folder.join("desk"))
    }

    /// Makes the folders, and returns that of the settings. They name themselves as a command finds them.
    pub(super) fn furnish(
        &self,
        machine: &Arc<Machine>,
        hide: &[String],
        are_moved: bool,
    ) -> io::Result<PathBuf> {
        let mut furnished = self.furnished.lock();
        if let Some((.., settings)) = furnished
            .as_ref()
            .filter(|(then, hid, settings)| Arc::ptr_eq(then, machine) && hid == hide && settings.is_dir())
        {
            return Ok(settings.clone());
        }
        for name in [Self::TEMPORARY, Self::CACHES, "desk", "settings"] {
            durable::create_dirs(&self.folder.join(name))?;
        }
        let earlier = self.folder.parent().into_iter().flat_map(fs::read_dir).flatten().flatten();
        earlier
            .filter(|entry| entry.path() != self.folder)
            .for_each(|entry| drop(fs::remove_dir_all(entry.path())));

        // Named by their text, so that a sandbox which still has the last ones keeps them.
        let digest = sha256_hex(format!("{:?}", (&machine.settings, hide, are_moved)));
        let settings = self.folder.join("settings").join(&digest[..16]);
        if !settings.is_dir() {
            let draft = tempfile::tempdir_in(self.folder.join("settings"))?;
            machine.settings.iter().try_for_each(|it| fs::write(draft.path().join(it.name), &it.text))?;
            let own = git_settings(if are_moved { Path::new(SETTINGS) } else { &settings });
            for (name, more) in [("gitconfig", own), ("gitignore", ignored(hide))] {
                let users = fs::read_to_string(draft.path().join(name)).unwrap_or_default();
                fs::write(draft.path().join(name), users + &more)?;
            }
            fs::rename(draft.path(), &settings)
                .or_else(|error| settings.is_dir().then_some(()).ok_or(error))?;
        }
        Ok(furnished.insert((Arc::clone(machine), hide.to_vec(), settings)).2.clone())
    }
}

/// Seen from one work tree, the others seem gone, so git must not tidy them away.
fn git_settings(settings: &Path) -> String {
    let ignored = settings.join("gitignore").to_string_lossy().replace('\\', r"\\").replace('"', "\\\"");
    format!("\n[core]\n\texcludesFile = \"{ignored}\"\n[gc]\n\tworktreePruneExpire = never\n")
}

/// `git add -A` would stop at a hidden file.
fn ignored(hide: &[String]) -> String {
    let relative =
        hide.iter().filter(|entry| !entry.starts_with(['~', '/', '!', '#']) && !entry.contains('\n'));
    let in_any_case = |letter: char| match letter.is_ascii_alphabetic() {
        true => format!("[{}{}]", letter.to_ascii_lowercase(), letter.to_ascii_uppercase()),
        false => letter.to_string(),
    };
    let line = |entry: &String| match (entry.contains(['*', '?']), entry.contains('[')) {
        (true, false) => format!("\n{}", entry.chars().map(in_any_case).collect::<String>()),
        (true, true) => format!("\n{entry}"),
        (false, _) => format!("\n/{entry}"),
    };
    relative.map(line).collect()
}
