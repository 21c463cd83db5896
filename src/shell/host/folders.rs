//! Facts about the folders that a session may be given, and about the repository that its root lies in.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::protection::{gitfile_target, text_of};
use crate::home::resolve;

pub fn is_folder(path: &Path) -> bool {
    path.is_dir()
}

pub fn has_other_names(file: &Path) -> bool {
    file.symlink_metadata().is_ok_and(|found| found.is_file() && found.nlink() > 1)
}

pub fn link_target(link: &Path) -> Option<PathBuf> {
    std::fs::read_link(link).ok()
}

/// What git needs besides the root.
#[derive(Clone, Debug, PartialEq)]
pub struct Repository {
    /// Without the rest of it, git would take those files for deleted.
    pub work_tree: PathBuf,
    pub git: PathBuf,
}

/// The repository of `root`, if its top is within `roots`, and its git folder is too or names it as a worktree.
pub fn repository(root: &Path, roots: &[PathBuf]) -> Option<Repository> {
    let is_within = |path: &Path| roots.iter().any(|top| path.starts_with(top));
    let (top, entry, found) = root
        .ancestors()
        .take_while(|folder| is_within(folder))
        .find_map(|top| Some((top, top.join(".git"), top.join(".git").symlink_metadata().ok()?)))?;
    if found.is_dir() {
        return Some(Repository { work_tree: top.to_owned(), git: entry });
    }
    let real = |from: &Path, named: &str| resolve(&from.join(named)).ok().map(|it| it.real);
    let own = real(top, gitfile_target(&text_of(&entry).ok().filter(|_| found.is_file())??)?)?;
    let common = own.parent().filter(|above| above.ends_with("worktrees")).and_then(Path::parent);
    let links_back = || {
        let named = own.join(text_of(&own.join("gitdir")).ok()??.trim_end());
        Some(real(named.parent()?, "")? == top && named.ends_with(".git"))
    };
    let git = common.unwrap_or(&own);
    let is_open = is_within(git) || common.is_some() && links_back() == Some(true);
    (is_open && git.join("HEAD").is_file() && git.join("objects").is_dir())
        .then(|| Repository { work_tree: top.to_owned(), git: git.to_owned() })
}

/// Where the index of the work tree `top` lies.
pub fn own_git_folder(top: &Path) -> PathBuf {
    let entry = top.join(".git");
    let named =
        text_of(&entry).ok().flatten().and_then(|text| resolve(&top.join(gitfile_target(&text)?)).ok());
    named.map_or(entry, |git| git.real)
}
