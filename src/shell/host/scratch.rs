//! An employee's own folders: its `/tmp`, its lasting caches, and the settings that stand in for the user's.
//!
//! They lie in the home, where no other employee can see them. Nothing in them is backed up.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use nix::errno::Errno;
use nix::fcntl::AT_FDCWD;
use nix::sys::signal::kill;
use nix::sys::stat::{FchmodatFlags, Mode, fchmodat};
use nix::unistd::Pid;
use parking_lot::Mutex;

use super::machine::Machine;
use crate::base::secret::{random_hex, sha256_hex};
use crate::guard::{Employee, EndsLabels, Permit};
use crate::home::{SCRATCH_FOLDER, durable};
use crate::shell::confinement::{CACHES, SETTINGS};

const EDITOR_SCRIPT: &str = include_str!("sandbox/editor.sh");

pub struct Scratch {
    pub folder: PathBuf,
    /// Whether it is a [server's](server_scratch_folder).
    pub is_passing: AtomicBool,
    furnished: Mutex<Option<Furnished>>,
}

/// What the settings were last written from, and where.
type Furnished = (Arc<Machine>, Vec<String>, bool, PathBuf);

/// `home` is a real path. A later employee of the same name gets another folder.
pub fn scratch_folder(home: &Path, employee: &Employee) -> PathBuf {
    home.join(SCRATCH_FOLDER).join(employee.name.as_str()).join(employee.removed_at_ms.to_string())
}

/// A server's process has folders of its own, which nothing else sees and which go with it: what a tool was made to write
/// there must not be what the next process runs. Those that a dead gateway has left are erased now.
pub fn server_scratch_folder(of_employee: &Path) -> PathBuf {
    let all = of_employee.join("servers");
    let is_left = |entry: &fs::DirEntry| {
        let pid = entry.file_name().to_str().and_then(|name| name.split_once('-')?.0.parse().ok());
        pid.is_some_and(|pid| kill(Pid::from_raw(pid), None) == Err(Errno::ESRCH))
    };
    fs::read_dir(&all)
        .into_iter()
        .flatten()
        .flatten()
        .filter(is_left)
        .for_each(|it| drop(fs::remove_dir_all(it.path())));
    all.join(format!("{}-{}", std::process::id(), random_hex::<8>())).join("own")
}

/// The folder itself stays, since the program of `cedarchest run` may have it mounted. Each entry is first moved out of
/// that program's reach, so that it cannot put a link in the way.
pub fn empty_temporary(home: &Path, permit: &Permit<impl EndsLabels>) -> io::Result<()> {
    let own = scratch_folder(home, permit.action().employee());
    let temporary = own.join(Scratch::TEMPORARY);
    if !temporary.is_dir() {
        return Ok(());
    }
    let bin = tempfile::tempdir_in(&own)?;
    open_up(&temporary);
    for entry in fs::read_dir(&temporary)? {
        let entry = entry?;
        open_up(&entry.path());
        fs::rename(entry.path(), bin.path().join(entry.file_name()))?;
    }
    let mut folders = vec![bin.path().to_owned()];
    while let Some(folder) = folders.pop() {
        open_up(&folder);
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        folders.extend(entries.filter(|it| it.file_type().is_ok_and(|it| it.is_dir())).map(|it| it.path()));
    }
    Ok(())
}

/// A folder that its owner cannot write can be neither moved nor emptied.
fn open_up(path: &Path) {
    if path.symlink_metadata().is_ok_and(|it| it.is_dir()) {
        fchmodat(AT_FDCWD, path, Mode::S_IRWXU, FchmodatFlags::NoFollowSymlink).ok();
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if self.is_passing.load(Relaxed) {
            self.folder.parent().map(fs::remove_dir_all);
        }
    }
}

impl Scratch {
    pub const TEMPORARY: &str = "tmp";
    pub const CACHES: &str = "cache";
    /// Among the settings.
    pub const EDITOR: &str = "editor";
    pub const NPM_SETTINGS: &str = "npmrc-with-prefix";

    pub fn new(folder: PathBuf) -> Self {
        Self { folder, is_passing: AtomicBool::new(false), furnished: Mutex::default() }
    }

    pub(super) fn desk(&self) -> io::Result<File> {
        let desk = self.folder.join("desk");
        durable::create_dirs(&desk).and_then(|()| File::open(desk))
    }

    /// Makes the folders, and returns that of the settings. They name themselves as a command finds them.
    pub(super) fn furnish(
        &self,
        machine: &Arc<Machine>,
        hide: &[String],
        are_moved: bool,
    ) -> io::Result<PathBuf> {
        let mut furnished = self.furnished.lock();
        if let Some((.., settings)) = furnished.as_ref().filter(|(then, hid, moved, settings)| {
            Arc::ptr_eq(then, machine) && hid == hide && *moved == are_moved && settings.is_dir()
        }) {
            return Ok(settings.clone());
        }
        for name in [Self::TEMPORARY, Self::CACHES, "settings"] {
            durable::create_dirs(&self.folder.join(name))?;
        }
        let earlier = self.folder.parent().into_iter().flat_map(fs::read_dir).flatten().flatten();
        earlier
            .filter(|entry| entry.path() != self.folder)
            .for_each(|entry| drop(fs::remove_dir_all(entry.path())));

        // Named by their text, so that a sandbox which still has the last ones keeps them.
        let caches = if are_moved { CACHES.into() } else { self.folder.join(Self::CACHES) };
        let npm = npm_settings(machine, &caches);
        let own = (git_settings(Path::new("")), &npm, EDITOR_SCRIPT);
        let digest = sha256_hex(format!("{:?}", (&machine.settings, hide, own)));
        let settings = self.folder.join("settings").join(&digest[..16]);
        if !settings.is_dir() {
            let draft = tempfile::tempdir_in(self.folder.join("settings"))?;
            machine.settings.iter().try_for_each(|it| fs::write(draft.path().join(&it.name), &it.text))?;
            let own = git_settings(if are_moved { Path::new(SETTINGS) } else { &settings });
            for (name, more) in [
                ("gitconfig", own),
                ("gitignore", ignored(hide)),
                (Self::NPM_SETTINGS, npm),
                (Self::EDITOR, EDITOR_SCRIPT.to_owned()),
            ] {
                let users = fs::read_to_string(draft.path().join(name)).unwrap_or_default();
                fs::write(draft.path().join(name), users + &more)?;
            }
            fs::rename(draft.path(), &settings)
                .or_else(|error| settings.is_dir().then_some(()).ok_or(error))?;
        }
        Ok(furnished.insert((Arc::clone(machine), hide.to_vec(), are_moved, settings)).3.clone())
    }
}

/// Seen from one work tree, the others seem gone, so git must not tidy them away. Tidying in the background would be
/// killed with the command, and leave its locks.
fn git_settings(settings: &Path) -> String {
    let ignored = settings.join("gitignore").to_string_lossy().replace('\\', r"\\").replace('"', "\\\"");
    format!(
        "\n[core]\n\texcludesFile = \"{ignored}\"\n[gc]\n\tworktreePruneExpire = never\n\tautoDetach = false\n"
    )
}

/// `npm install -g` goes to the caches. nvm refuses to work with a prefix in a variable or in `~/.npmrc`.
fn npm_settings(machine: &Machine, caches: &Path) -> String {
    let users = machine.settings.iter().find(|it| it.name == "npmrc").map_or("", |it| it.text.as_str());
    format!("{users}prefix={}\n", serde_json::json!(caches.to_string_lossy()))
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
