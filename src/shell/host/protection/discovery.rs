//! Finds what a folder's own files make other programs run: the targets of protected links, and whatever a
//! repository's configuration points at.

use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use nix::fcntl::OFlag;

use super::git_config;
use super::names::{ANYWHERE, BESIDE_HOOKS};
use crate::home::{Resolved, resolve};

const MAX_FILE_BYTES: u64 = 4 << 20;
/// git stops at the same depth.
const MAX_INCLUDE_DEPTH: u8 = 10;
/// Enough for `.claude/hooks/x`.
const LINK_DEPTH: u8 = 2;

#[derive(Debug, Default)]
pub struct Discovered {
    /// Whether the folder is a git folder under some other name than `.git`.
    pub is_bare: bool,
    pub targets: Vec<PathBuf>,
    /// The links through which `targets` are named. Replacing one would choose another target.
    pub links: Vec<PathBuf>,
}

impl Discovered {
    pub fn in_folder(folder: &Path, user_home: &Path) -> io::Result<Self> {
        let (mut found, mut layout) = (Self::default(), Vec::new());
        for entry in unless_absent(fs::read_dir(folder))?.into_iter().flatten() {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().to_lowercase();
            match name.as_str() {
                ".git" => {
                    if let Some(git) = found.git_folder(&entry.path())? {
                        found.repository(&git, folder, user_home)?;
                    }
                }
                "head" | "objects" | "refs" | "commondir" => layout.push(name),
                name if ANYWHERE.contains(&name) => found.links_within(&entry.path(), LINK_DEPTH)?,
                _ => {}
            }
        }
        let has = |name: &str| layout.iter().any(|found| found == name);
        found.is_bare = (has("commondir") || has("objects") && has("refs")) && exists(&folder.join("HEAD"));
        if found.is_bare && !folder.ends_with(".git") {
            found.repository(folder, folder, user_home)?;
        }
        Ok(found)
    }

    /// What the repository whose git folder is `git` runs when `top` is its work tree.
    pub fn repository(&mut self, git: &Path, top: &Path, user_home: &Path) -> io::Result<()> {
        // By its place and not by `commondir`, which a command could take away for a moment.
        let common = git.parent().filter(|above| above.ends_with("worktrees")).and_then(Path::parent);
        let (common, before) = (common.unwrap_or(git), self.targets.len());
        for file in [common.join("config"), git.join("config.worktree")] {
            self.links_within(&file, 0)?;
            self.configuration(&file, top, user_home, MAX_INCLUDE_DEPTH)?;
        }
        let hooks = common.join("hooks");
        self.links_within(&hooks, 1)?;
        let mut names = unless_absent(fs::read_dir(hooks))?.into_iter().flatten().flatten();
        if self.targets.len() > before || names.any(|hook| !is_sample(&hook.file_name().to_string_lossy())) {
            self.targets.extend(BESIDE_HOOKS.map(|name| top.join(name)));
        }
        Ok(())
    }

    fn git_folder(&mut self, entry: &Path) -> io::Result<Option<PathBuf>> {
        let named = match text_of(entry)? {
            Some(text) => gitfile_target(&text).map(|target| entry.with_file_name(target)),
            None => Some(entry.to_owned()),
        };
        let Some(Resolved { real, links }) = named.as_deref().map(resolve).transpose()? else {
            return Ok(None);
        };
        self.links.extend(links);
        Ok(Some(real))
    }

    fn configuration(&mut self, file: &Path, top: &Path, user_home: &Path, depth: u8) -> io::Result<()> {
        let Some(text) = text_of(file)?.filter(|_| depth > 0) else { return Ok(()) };
        let unclear = || io::Error::other(format!("{} is no plain git configuration", file.display()));
        for git_config::Variable { name, value, .. } in git_config::parse(&text).ok_or_else(unclear)? {
            let from = |base: &Path| {
                value.strip_prefix("~/").map_or_else(|| base.join(&value), |rest| user_home.join(rest))
            };
            match name.as_str() {
                _ if value.is_empty() => {}
                "core.hookspath" => {
                    let hooks = self.add(&from(top))?;
                    self.links_within(&hooks, 1)?;
                    // husky keeps its own part in `_`, which runs the project's hooks in the folder above.
                    self.targets.extend(hooks.parent().filter(|_| hooks.ends_with("_")).map(Path::to_owned));
                }
                "core.fsmonitor" if value.contains('/') => drop(self.add(&from(top))?),
                "include.path" | "includeif.*.path" => {
                    let included = from(file.parent().unwrap_or(file));
                    // A file that is there already has been read, or includes itself.
                    if !self.targets.contains(&resolve(&included)?.real) {
                        self.add(&included)?;
                        self.configuration(&included, top, user_home, depth - 1)?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn add(&mut self, path: &Path) -> io::Result<PathBuf> {
        let Resolved { real, links } = resolve(path)?;
        self.links.extend(links);
        self.targets.push(real.clone());
        Ok(real)
    }

    fn links_within(&mut self, path: &Path, depth: u8) -> io::Result<()> {
        let path = if path.is_symlink() { self.add(path)? } else { path.to_owned() };
        if depth > 0 {
            for entry in unless_absent(fs::read_dir(path))?.into_iter().flatten() {
                self.links_within(&entry?.path(), depth - 1)?;
            }
        }
        Ok(())
    }
}

pub fn gitfile_target(text: &str) -> Option<&str> {
    Some(text.strip_prefix("gitdir: ")?.trim_end_matches(['\r', '\n']))
}

pub(super) fn is_sample(name: &str) -> bool {
    name.ends_with(".sample")
}

pub(super) fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// `None` unless it is a regular file. A named pipe is not waited for.
pub fn text_of(path: &Path) -> io::Result<Option<String>> {
    let flags = OFlag::O_RDONLY | OFlag::O_NONBLOCK | OFlag::O_NOCTTY | OFlag::O_CLOEXEC;
    let opened = nix::fcntl::open(path, flags, nix::sys::stat::Mode::empty()).map_err(io::Error::from);
    let Some(file) = unless_absent(opened)?.map(fs::File::from) else { return Ok(None) };
    let (metadata, mut bytes) = (file.metadata()?, Vec::new());
    if !metadata.is_file() {
        return Ok(None);
    }
    if file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)? as u64 == MAX_FILE_BYTES {
        return Err(ErrorKind::FileTooLarge.into());
    }
    Ok(Some(String::from_utf8_lossy(&bytes).into_owned()))
}

fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}
