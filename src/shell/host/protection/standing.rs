//! Says how a path may change: freely, not at all, or only to a text that runs nothing.
//!
//! It goes by the name, whether or not the file exists. Letter case is ignored, as some file systems ignore it.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use globset::GlobSet;

use super::discovery::{Discovered, exists, is_sample};
use super::names::ANYWHERE;
use super::reserved::is_draft;
use crate::shell::confinement::{Confinement, Openness, hidden_set};

/// How long a change that a person makes to a repository's configuration can go unseen by a running command.
const MEMORY: Duration = Duration::from_secs(1);
const MAX_REMEMBERED: usize = 10_000;
/// A bare repository may have work trees beside these.
const GIT_FOLDERS: [&str; 7] =
    ["hooks", "modules", "worktrees", "objects", "refs", "rebase-merge", "sequencer"];

/// What in a git folder can make git run something.
const RUNNERS: [&str; 8] = [
    "config",
    "config.worktree",
    "hooks",
    "modules",
    "worktrees",
    "rebase-merge",
    "rebase-apply",
    "sequencer",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// In no writable zone.
    Closed,
    Hidden,
    Protected,
    /// It would help to make its folder a bare repository, so it can go and cannot come.
    Layout,
    Vetted(VettedFile),
    /// In a git folder, which takes no link and no folder that was filled elsewhere.
    InGit,
    Ordinary,
    /// A person has let this call change it.
    Unlocked,
    Free,
}

/// The files of git's that everyday commands write, and that can also make it run something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VettedFile {
    Configuration,
    /// A `.git` that is a file.
    Gitfile,
    CommonFolder,
    ToDoList,
    Strategy,
}

impl Standing {
    /// Whether writing it takes a person's yes, or a look at the text.
    pub fn is_protected(self) -> bool {
        matches!(self, Self::Protected | Self::Layout | Self::Vetted(_))
    }
}

pub struct Protection {
    pub confinement: Confinement,
    /// In lower case, like all paths that are kept here.
    protected: Vec<PathBuf>,
    pinned: Vec<PathBuf>,
    /// Made when first needed. Without one, every name matches.
    hidden: OnceCell<Option<GlobSet>>,
    relative_hooks: Vec<String>,
    /// `None` for a folder that could not be examined.
    discovered: HashMap<PathBuf, Option<Discovered>>,
    since: Instant,
}

impl Protection {
    pub fn new(confinement: Confinement) -> Self {
        let hidden = confinement.zones.iter().filter(|(_, zone)| zone.openness == Openness::Hidden);
        let guarded = |path: &&PathBuf| path.parent().is_some_and(|above| confinement.admits(above));
        let protected = confinement.protected.iter().chain(hidden.map(|(path, _)| path).filter(guarded));
        let hooks = confinement.relative_hooks.iter().flat_map(|hooks| parts(hooks));
        Self {
            protected: protected.map(|path| lower(path)).collect(),
            hidden: OnceCell::new(),
            pinned: confinement
                .zones
                .keys()
                .filter(|path| is_nested(&confinement, path))
                .chain(&confinement.pinned)
                .map(|path| lower(path))
                .collect(),
            relative_hooks: hooks.filter(|part| part != "." && part != "..").collect(),
            discovered: HashMap::new(),
            since: Instant::now(),
            confinement,
        }
    }

    /// To be called when folders may have moved.
    pub fn forget(&mut self) {
        self.discovered.clear();
        self.since = Instant::now();
    }

    pub fn standing(&mut self, path: &Path) -> Standing {
        match self.confinement.openness(path) {
            Some(Openness::Hidden) => return Standing::Hidden,
            None | Some(Openness::Readable) => return Standing::Closed,
            Some(Openness::Free) => return Standing::Free,
            Some(Openness::Guarded) => {}
        }
        let patterns = &self.confinement.hidden_patterns;
        if !patterns.is_empty()
            && self
                .hidden
                .get_or_init(|| hidden_set(patterns).ok())
                .as_ref()
                .is_none_or(|set| set.is_match(path))
        {
            return Standing::Hidden;
        }
        if self.confinement.unlocked.iter().any(|unlocked| path.starts_with(unlocked)) {
            return Standing::Unlocked;
        }
        self.examine(path);
        let (lowered, parts) = (lower(path), parts(path));
        let is_within = |targets: &[PathBuf]| targets.iter().any(|target| lowered.starts_with(target));
        let hooks = &self.relative_hooks;
        if is_within(&self.protected)
            || self.above(path).any(|(_, found)| {
                found.is_none_or(|found| is_within(&found.targets) || found.links.contains(&lowered))
            })
            || (!hooks.is_empty() && parts.windows(hooks.len()).any(|window| window == hooks))
            || self.has_protected_name(path, &parts)
        {
            return Standing::Protected;
        }
        match self.git_folder_depth(path, &parts) {
            Some(depth) => in_git_folder(path, &parts[depth..]),
            None if completes_a_repository(path, &parts) => Standing::Layout,
            None => Standing::Ordinary,
        }
    }

    /// Whether something that is covered by its name lies at or beneath `path`, which must then keep its own.
    pub fn is_pinned(&mut self, path: &Path) -> bool {
        self.examine(path);
        let lowered = lower(path);
        let holds = |paths: &[PathBuf]| paths.iter().any(|inner| inner.starts_with(&lowered));
        let found = self.above(path).filter_map(|(_, found)| found);
        holds(&self.pinned)
            || holds(&self.protected)
            || self.relative_hooks.iter().any(|part| lowered.ends_with(part))
            || found.into_iter().any(|found| holds(&found.targets) || holds(&found.links))
    }

    /// Whether a folder above `path` could not be examined, which protects all that is in it.
    pub fn is_unclear(&self, path: &Path) -> bool {
        self.confinement.admits(path) && self.above(path).any(|(_, found)| found.is_none())
    }

    /// Whether `folder` is a git folder or lies in one.
    pub fn is_git_folder(&mut self, folder: &Path) -> bool {
        let inner = folder.join("index");
        self.examine(&inner);
        self.git_folder_depth(&inner, &parts(&inner)).is_some()
    }

    fn examine(&mut self, path: &Path) {
        if self.since.elapsed() > MEMORY || self.discovered.len() > MAX_REMEMBERED {
            self.forget();
        }
        for folder in path.ancestors().skip(1) {
            if self.discovered.contains_key(folder) {
                break;
            }
            let found = match self.confinement.openness(folder) {
                Some(Openness::Guarded) => Discovered::in_folder(folder, &self.confinement.user_home).ok(),
                // No command can be the cause of a failure here.
                Some(Openness::Readable) => {
                    Some(Discovered::in_folder(folder, &self.confinement.user_home).unwrap_or_default())
                }
                _ => Some(Discovered::default()),
            };
            let lowered = |paths: Vec<PathBuf>| paths.iter().map(|path| lower(path)).collect();
            let found =
                found.map(|it| Discovered { targets: lowered(it.targets), links: lowered(it.links), ..it });
            self.discovered.insert(folder.to_owned(), found);
        }
    }

    fn above<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = (&'a Path, Option<&'a Discovered>)> {
        path.ancestors().skip(1).map(|folder| (folder, self.discovered.get(folder).and_then(Option::as_ref)))
    }

    /// Names above the zone do not count: whoever chose such a root is answered by `confinement.protected`.
    fn has_protected_name(&self, path: &Path, parts: &[String]) -> bool {
        let depth = self.confinement.zone(path).map_or(0, |(top, _)| top.components().count());
        parts[depth..].iter().any(|part| ANYWHERE.contains(&part.as_str()) || is_draft(part))
    }

    /// How many parts of `path` name the outermost git folder at or above it.
    fn git_folder_depth(&self, path: &Path, parts: &[String]) -> Option<usize> {
        let bare = self.above(path).filter(|(_, found)| found.is_some_and(|found| found.is_bare));
        let is_gits =
            |depth: &usize| parts.len() == depth + 1 || GIT_FOLDERS.contains(&parts[*depth].as_str());
        let named = parts.iter().position(|part| part == ".git").map(|at| at + 1);
        bare.map(|(folder, _)| folder.components().count()).filter(is_gits).chain(named).min()
    }
}

fn in_git_folder(path: &Path, rest: &[String]) -> Standing {
    let Some((name, folders)) = rest.split_last() else { return Standing::Vetted(VettedFile::Gitfile) };
    // A branch can have any name. Its folders are safe until one of them could be a repository.
    let among_refs = folders.iter().position(|part| ["refs", "logs", "hooks"].contains(&part.as_str()));
    if let Some(at) = among_refs.filter(|at| folders[*at] != "hooks") {
        let mut within = path.ancestors().skip(1).take(folders.len() - at);
        if !within.any(|folder| exists(&folder.join("objects")) || exists(&folder.join("commondir"))) {
            let has_runners = || RUNNERS.iter().any(|name| exists(&path.with_file_name(name)));
            return if name == "commondir" || name == "objects" && has_runners() {
                Standing::Layout
            } else {
                Standing::InGit
            };
        }
    }
    match (folders.iter().position(|part| part == "hooks"), name.as_str()) {
        (Some(at), name) if at + 1 == folders.len() && is_sample(name) => Standing::InGit,
        (Some(_), _) => Standing::Protected,
        (_, "config" | "config.worktree" | "opts") => Standing::Vetted(VettedFile::Configuration),
        (_, "commondir") => Standing::Vetted(VettedFile::CommonFolder),
        (_, "git-rebase-todo") => Standing::Vetted(VettedFile::ToDoList),
        (_, "strategy") => Standing::Vetted(VettedFile::Strategy),
        _ => Standing::InGit,
    }
}

/// git takes any folder with `HEAD`, and `objects` and `refs` or `commondir`, for a repository.
fn completes_a_repository(path: &Path, parts: &[String]) -> bool {
    let beside = |name: &str| exists(&path.with_file_name(name));
    match parts.last().map_or("", String::as_str) {
        "head" => path.ends_with("HEAD") || beside("commondir") || beside("objects") && beside("refs"),
        "objects" | "refs" | "commondir" => beside("HEAD"),
        _ => false,
    }
}

/// Whether changing `path` can change what its folder is taken for.
pub fn shapes_a_repository(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    [".git", "head", "objects", "refs", "commondir"].iter().any(|layout| name.eq_ignore_ascii_case(layout))
}

fn is_nested(confinement: &Confinement, zone: &Path) -> bool {
    zone.ancestors()
        .any(|folder| confinement.zones.get(folder).is_some_and(|it| it.openness >= Openness::Guarded))
}

/// Upper case first, which takes `ſ` to `s` as a file system that ignores case does.
fn lower(path: &Path) -> PathBuf {
    match path.as_os_str().is_ascii() {
        true => path.as_os_str().to_ascii_lowercase().into(),
        false => path.to_string_lossy().to_uppercase().to_lowercase().into(),
    }
}

fn parts(path: &Path) -> Vec<String> {
    lower(path).iter().map(|part| part.to_string_lossy().into_owned()).collect()
}
