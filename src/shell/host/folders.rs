//! Facts about the folders that a session may be given, and about the repository that its root lies in.

use std::path::{Path, PathBuf};

use super::machine::Machine;
use super::protection::{ANYWHERE, Discovered, START_UP, gitfile_target, text_of};
use crate::home::resolve;

pub fn is_folder(path: &Path) -> bool {
    path.is_dir()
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

/// What other programs pick up that a sandbox could not tell from inside: it does not see what points there.
pub fn picked_up(machine: &Machine, root: &Path) -> Vec<PathBuf> {
    let (home, mut found) = (&machine.user_home, Discovered::default());
    for path in START_UP.iter().chain(&ANYWHERE).map(|name| home.join(name)) {
        found.add(&path).ok();
    }
    for folder in root.ancestors().skip(1) {
        let above = Discovered::in_folder(folder, home).unwrap_or_default();
        found.targets.extend(above.targets.into_iter().chain(above.is_bare.then(|| folder.join("hooks"))));
        found.links.extend(above.links);
    }
    // A link that the user's home is reached through covers nothing beneath it, since paths here are free of links.
    found.targets.into_iter().chain(found.links).chain(machine.run_by_git.iter().cloned()).collect()
}
