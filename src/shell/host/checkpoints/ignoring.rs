//! Says what git would ignore, by `.gitignore`, `info/exclude` and the index.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use nix::fcntl::OFlag;

use super::tracked;
use crate::base::text::without_bom;
use crate::home::Stamp;
use crate::shell::host::folders::{own_git_folder, repository};
use crate::shell::host::sandbox::paths;

/// A longer one counts as empty, so that more is kept.
const MAX_RULES_BYTES: u64 = 256 << 10;
const MAX_INDEX_BYTES: u64 = 128 << 20;
const MAX_REMEMBERED: usize = 4096;

/// What holds in one folder.
#[derive(Clone, Default)]
pub(super) struct Rules {
    /// The innermost is the last.
    files: Vec<Arc<Gitignore>>,
    work_tree: Option<Arc<Path>>,
    pub place: Place,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Place {
    #[default]
    Plain,
    /// An ignored folder that holds something tracked.
    Ignored,
    Git,
    /// Where git's files are made and removed, but never changed.
    GitObjects,
}

impl Rules {
    pub fn in_place(&self, place: Place) -> Self {
        Self { place, ..self.clone() }
    }

    pub fn ignore(&self, path: &Path, is_folder: bool) -> bool {
        let mut matches = self.files.iter().rev().map(|file| file.matched(path, is_folder));
        match self.place {
            Place::Plain => matches.find(|it| !it.is_none()).is_some_and(|it| it.is_ignore()),
            place => place == Place::Ignored,
        }
    }
}

/// Remembers what it has read, for as long as the file stays the same.
#[derive(Default)]
pub(super) struct Ignoring {
    files: HashMap<PathBuf, (Vec<u8>, Arc<Gitignore>)>,
    indexes: HashMap<Arc<Path>, Index>,
}

#[derive(Default)]
struct Index {
    stamp: Option<Stamp>,
    is_current: bool,
    /// Held for one walk only. The answers are few.
    names: Option<Vec<Vec<u8>>>,
    answers: HashMap<PathBuf, bool>,
}

impl Ignoring {
    /// The rules that the folders above `root` give it. A root that is itself ignored is meant all the same.
    pub fn around(&mut self, root: &Path) -> Rules {
        let Some(top) = repository(root, &["/".into()]).map(|it| it.work_tree) else {
            return Rules::default();
        };
        let (mut rules, mut folder) = (Rules::default(), top.clone());
        for name in root.strip_prefix(&top).into_iter().flatten() {
            rules = self.inside(&rules, &folder, folder == top, true);
            folder.push(name);
            if rules.ignore(&folder, true) {
                return Rules::default();
            }
        }
        rules
    }

    pub fn inside(&mut self, above: &Rules, folder: &Path, has_git: bool, has_rules: bool) -> Rules {
        let mut rules = above.clone();
        if has_git && matches!(rules.place, Place::Plain | Place::Ignored) {
            let git = own_git_folder(folder);
            let common =
                git.parent().filter(|it| it.ends_with("worktrees")).and_then(Path::parent).unwrap_or(&git);
            let files = vec![self.file(folder, common.join("info/exclude"))];
            rules = Rules { files, work_tree: Some(folder.into()), place: Place::Plain };
        }
        if has_rules && rules.place == Place::Plain {
            rules.files.push(self.file(folder, folder.join(".gitignore")));
        }
        rules
    }

    /// Whether git tracks `path`, or something beneath it.
    pub fn is_tracked(&mut self, rules: &Rules, path: &Path) -> bool {
        let Some(top) = &rules.work_tree else { return false };
        let (index, file) =
            (self.indexes.entry(Arc::clone(top)).or_default(), || own_git_folder(top).join("index"));
        if !index.is_current {
            let stamp = file().metadata().ok().map(|found| Stamp::of(&found));
            if stamp != index.stamp {
                *index = Index { stamp, ..Index::default() };
            }
            index.is_current = true;
        }
        let Index { names, answers, .. } = index;
        *answers.entry(path.to_owned()).or_insert_with(|| {
            let names = names.get_or_insert_with(|| {
                tracked::names_in(&read(&file(), MAX_INDEX_BYTES)).unwrap_or_default()
            });
            let name = path.strip_prefix(top).unwrap_or(path).as_os_str().as_encoded_bytes().to_vec();
            let beneath = [&name, &b"/"[..]].concat();
            names.binary_search(&name).is_ok()
                || names
                    .get(names.partition_point(|it| *it < beneath))
                    .is_some_and(|it| it.starts_with(&beneath))
        })
    }

    pub fn end_walk(&mut self) {
        self.indexes.values_mut().for_each(|index| (index.is_current, index.names) = (false, None));
        if self.files.len() + self.indexes.values().map(|it| 1 + it.answers.len()).sum::<usize>()
            > MAX_REMEMBERED
        {
            *self = Self::default();
        }
    }

    fn file(&mut self, folder: &Path, file: PathBuf) -> Arc<Gitignore> {
        let bytes = read(&file, MAX_RULES_BYTES);
        if let Some((_, known)) =
            self.files.get(&file).filter(|(then, it)| *then == bytes && it.path() == folder)
        {
            return Arc::clone(known);
        }
        let mut builder = GitignoreBuilder::new(folder);
        for line in without_bom(&String::from_utf8_lossy(&bytes)).lines().filter_map(respelled) {
            // As in git, a line that is no pattern matches nothing.
            builder.add_line(None, &line).ok();
        }
        let built = Arc::new(builder.build().unwrap_or_else(|_| Gitignore::empty()));
        self.files.insert(file, (bytes, Arc::clone(&built)));
        built
    }
}

/// `line`, spelled so that the library ignores no more by it than git does. To git a brace is only a brace, and a `[`
/// that is not closed, an escape of nothing or an empty name spoils the line.
fn respelled(line: &str) -> Option<String> {
    let (mut spelled, mut rest) = (String::new(), line);
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '/' if rest.starts_with("//") => return None,
            '\\' if rest[1..].trim_end_matches(' ') == "/" => return None,
            '\\' => 1 + rest[1..].chars().next()?.len_utf8(),
            '[' => {
                let members = rest[1..].strip_prefix(['!', '^']).unwrap_or(&rest[1..]);
                let (end, _) = members.match_indices(']').find(|(at, _)| *at > 0)?;
                // The two read these differently within a class. Without the line, more is kept.
                if members[..end].contains(['\\', '/']) && !line.starts_with('!') {
                    return None;
                }
                rest.len() - members.len() + end + 1
            }
            _ => first.len_utf8(),
        };
        spelled.extend(matches!(first, '{' | '}').then_some('\\'));
        spelled.push_str(&rest[..length]);
        rest = &rest[length..];
    }
    Some(spelled)
}

/// Nothing unless it is a plain file of at most `most` bytes.
fn read(path: &Path, most: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    let file = paths::open(path, OFlag::O_RDONLY | OFlag::O_NONBLOCK | OFlag::O_NOCTTY).ok();
    let file = file.filter(|file| file.metadata().is_ok_and(|it| it.is_file() && it.len() <= most));
    file.and_then(|file| file.take(most).read_to_end(&mut bytes).ok()).map(|_| bytes).unwrap_or_default()
}

#[cfg(test)]
mod fuzzed {
    use std::fs;
    use std::process::Command;

    use proptest::prelude::*;

    use super::*;
    use crate::base::cases;

    const FILES: &str = "a|b.a|ab/a|ab/b|b/a/b|b/ab|b/界|{a,b}|[a|a b|a |!a|#a|a,b/a|-|]";
    const RULES: &str = r"(!?/?(a|a|b|b|\.a|界|/|/|\*|\*|\?|/\*\*/|\[ab\]|\[a-c\]|\[!a\]|\[|\]|\{a,b\}|\{|\}|,| |\t|\\ |\\!|\\|#){1,4}\r?\n){1,4}";

    #[test]
    #[ignore = "needs git"]
    fn what_is_ignored_here_git_ignores_too() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let git = |arguments: &[&str]| {
            let mut git = Command::new("git");
            git.env_clear().env("PATH", "/usr/bin:/bin").current_dir(&root);
            String::from_utf8(git.args(arguments).output().unwrap().stdout).unwrap()
        };
        git(&["init", "-q", "--template="]);
        for file in FILES.split('|').map(|name| root.join(name)) {
            fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, "")).unwrap();
        }
        proptest!(cases(200, 20_000), |(text in RULES)| {
            fs::write(root.join(".gitignore"), &text).unwrap();
            let rules = Ignoring::default().inside(&Rules::default(), &root, true, true);
            let listed = git(&["ls-files", "-z", "--others", "--exclude-standard"]);
            prop_assert!(!listed.is_empty() || text.contains('*'));
            for name in listed.split_terminator('\0') {
                let mut way = Path::new(name).ancestors().filter(|it| *it != Path::new("")).enumerate();
                prop_assert!(!way.any(|(up, path)| rules.ignore(&root.join(path), up > 0)), "{:?}", name);
            }
        });
    }
}
