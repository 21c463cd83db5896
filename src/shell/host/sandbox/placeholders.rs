//! Makes the writable paths that do not exist yet, since only what exists can be mounted.
//!
//! To the command they are still there to be made. One that was made for a single call, and that the call did not
//! touch, is removed again.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use crate::home::durable;
use crate::shell::confinement::{Confinement, Openness};

#[derive(Default)]
pub(super) struct Placeholders {
    pub paths: Vec<PathBuf>,
    /// The folders that were made above them, the deepest first.
    folders: Vec<PathBuf>,
    are_for_once: bool,
}

impl Placeholders {
    /// `command` is what is going to use them. The error names the path.
    pub(super) fn make(
        confinement: &Confinement,
        root: &Path,
        command: &str,
        are_for_once: bool,
    ) -> io::Result<Self> {
        let mut made = Self { paths: Vec::new(), folders: Vec::new(), are_for_once };
        let named = confinement
            .zones
            .iter()
            .filter(|(_, zone)| zone.openness == Openness::Guarded)
            .map(|(path, _)| path);
        for path in named.filter(|path| *path != root && path.symlink_metadata().is_err()) {
            made.folders
                .splice(..0, path.ancestors().skip(1).take_while(|it| !it.exists()).map(Path::to_owned));
            let make = || {
                match path.parent().filter(|_| is_meant_as_a_file(path, command)) {
                    Some(folder) => {
                        fs::create_dir_all(folder).and_then(|()| File::create_new(path).map(drop))
                    }
                    None => fs::create_dir_all(path),
                }?;
                File::open(path)?.set_modified(if are_for_once {
                    UNIX_EPOCH
                } else {
                    std::time::SystemTime::now()
                })
            };
            make()
                .map_err(|cause| io::Error::other(format!("{} cannot be made: {cause}", path.display())))?;
            made.paths.push(path.clone());
        }
        Ok(made)
    }
}

impl Drop for Placeholders {
    fn drop(&mut self) {
        let is_untouched = |path: &&PathBuf| {
            path.symlink_metadata()
                .is_ok_and(|it| it.modified().ok() == Some(UNIX_EPOCH) && (it.is_dir() || it.len() == 0))
        };
        for path in self.paths.iter().filter(|_| self.are_for_once).filter(is_untouched) {
            fs::remove_dir(path).or_else(|_| fs::remove_file(path)).ok();
        }
        self.folders.iter().filter(|_| self.are_for_once).for_each(|folder| drop(fs::remove_dir(folder)));
    }
}

/// Makes what `run --state` names, for its owner alone. Programs take an empty `.json` file for a damaged one.
pub(super) fn make_state(paths: &[PathBuf], folders: &[PathBuf]) -> io::Result<()> {
    for path in paths.iter().filter(|path| !path.exists()) {
        let holds_another = paths.iter().any(|other| other != path && other.starts_with(path));
        let made = if folders.contains(path) || holds_another || !is_meant_as_a_file(path, "") {
            durable::create_dirs(path)
        } else {
            durable::create_file(
                path,
                if path.extension().is_some_and(|it| it == "json") { "{}\n" } else { "" },
            )
        };
        made.map_err(|cause| io::Error::other(format!("{} cannot be made: {cause}", path.display())))?;
    }
    Ok(())
}

/// By what the command does with the name, and else by the name's ending.
fn is_meant_as_a_file(path: &Path, command: &str) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let uses = command.split([';', '&', '|', '\n']).filter_map(|step| step.split_once(&*name));
    let told =
        uses.map(|(before, after)| (before, after.starts_with('/'))).find_map(|(before, has_inner)| {
            let says = |words: &[&str]| before.split_whitespace().any(|word| words.contains(&word));
            match has_inner || says(&["mkdir", "clone", "venv", "-r", "-R", "-a", "-C"]) {
                true => Some(false),
                false => (before.contains('>') || says(&["touch", "tee", "-o", "cp"])).then_some(true),
            }
        });
    told.unwrap_or_else(|| {
        path.extension()
            .is_some_and(|it| it != "d" && it != "git" && !it.to_string_lossy().starts_with(char::is_numeric))
            || name.starts_with('.')
                && ["rc", "profile", "env", "login", "logout", "aliases", "gitconfig", "_history"]
                    .iter()
                    .any(|it| name.ends_with(it))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_path_is_made_as_what_the_command_takes_it_for() {
        for (path, command, is_file) in [
            ("/o/new", "echo a > /o/new", true),
            ("/o/new", "echo a > /o/new/f", false),
            ("/o/v1.2", "cd /o && mkdir -p v1.2", false),
            ("/o/notes.txt", "./script", true),
            ("/o/.npmrc", "npm config set a b", true),
            ("/o/.npm", "npm install", false),
            ("/o/.npm", "npm install --cache /o/.npm", false),
            ("/o/.bash_history", "", true),
            ("/o/app-1.2", "", false),
            ("/o/.zshenv", "./script", true),
            ("/o/LICENSE", "cp s /o/LICENSE", true),
            ("/o/docs", "cp -r s /o/docs", false),
        ] {
            assert_eq!(is_meant_as_a_file(Path::new(path), command), is_file, "{command}");
        }
    }
}
