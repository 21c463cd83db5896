//! Says whether a new text for one of git's files would make git run something.

use std::path::{Component, Path};

use super::discovery::{Discovered, exists, gitfile_target, text_of};
use super::git_config::{self, Variable};
use super::standing::{Protection, Standing, VettedFile};
use crate::home::{SCRATCH_FOLDER, resolve};

/// Every command of a rebase's to-do list but `exec`.
const TO_DO: &str =
    "pick p reword r edit e squash s fixup f break b drop d label l reset t merge m update-ref u noop";
const STRATEGIES: [&str; 6] = ["ort", "recursive", "resolve", "octopus", "ours", "subtree"];

impl Protection {
    pub fn is_harmless(&mut self, kind: VettedFile, path: &Path, bytes: &[u8]) -> bool {
        let (text, Ok(old)) = (String::from_utf8_lossy(bytes), text_of(path)) else { return false };
        let old = old.unwrap_or_default();
        !names_scratch(bytes)
            && match kind {
                VettedFile::Configuration => self.is_harmless_configuration(path, &old, &text).is_some(),
                VettedFile::Gitfile => text == old || self.is_harmless_gitfile(path, &text).is_some(),
                VettedFile::CommonFolder => {
                    text.trim_end() == "../.."
                        && path.ancestors().nth(2).is_some_and(|it| it.ends_with("worktrees"))
                }
                VettedFile::ToDoList => {
                    let mut kept = old.lines();
                    // A person's own `exec` lines may stay, in their order.
                    text.lines().filter(|line| !is_plain_step(line)).all(|line| kept.any(|old| old == line))
                }
                VettedFile::Strategy => STRATEGIES.contains(&text.trim_end()),
            }
    }

    /// What is not known to be harmless must stay as a person left it.
    fn is_harmless_configuration(&mut self, path: &Path, old: &str, new: &str) -> Option<()> {
        let others = |text: &str| {
            let variables = git_config::parse(text)?.into_iter();
            let others = variables.filter(|it| !it.is_harmless() || names_scratch(it.value.as_bytes()));
            Some(others.partition::<Vec<Variable>, _>(|it| it.name == "core.worktree"))
        };
        let ((old_tops, old), (tops, new)) = (others(old)?, others(new)?);
        let git = path.parent()?;
        // A submodule's work tree. git fills that folder, so it has to be one that a command could fill too.
        let is_harmless_top = |top: &Variable| {
            new.is_empty()
                && git.iter().any(|part| part == "modules")
                && resolve(&git.join(&top.value)).is_ok_and(|top| {
                    self.standing(&top.real) == Standing::Ordinary && !self.is_pinned(&top.real)
                })
        };
        (old == new && (tops == old_tops || tops.iter().all(is_harmless_top))).then_some(())
    }

    /// It leads to a submodule's or a worktree's folder inside a git folder, where every file is vetted.
    fn is_harmless_gitfile(&mut self, path: &Path, text: &str) -> Option<()> {
        let (top, target) = (path.parent()?, Path::new(gitfile_target(text)?));
        let mut named = target.components().skip_while(|part| !matches!(part, Component::Normal(_)));
        let git = resolve(&top.join(target)).ok().filter(|git| git.links.is_empty())?.real;
        let holder = git.ancestors().filter(|it| it.ends_with("modules") || it.ends_with("worktrees"));
        let is_inside = holder.filter_map(Path::parent).any(|outer| self.is_git_folder(outer));
        // Hooks that lie in the work tree were not protected before the folder became one.
        let mut found = Discovered::default();
        found.repository(&git, top, &self.confinement.user_home).ok()?;
        let is_planted = found.targets.iter().any(|target| target.starts_with(top) && exists(target));
        (is_inside
            && !is_planted
            && !text.contains('\0')
            && named.all(|part| matches!(part, Component::Normal(_))))
        .then_some(())
    }
}

fn is_plain_step(line: &str) -> bool {
    let first = line.split([' ', '\t']).find(|word| !word.is_empty());
    first.is_none_or(|word| word.starts_with('#') || TO_DO.split(' ').any(|step| step == word))
}

/// The employees' own folders are not guarded, so nothing in a project may lead a program there. Any way there has to
/// spell this name.
pub fn names_scratch(text: &[u8]) -> bool {
    let decoded = percent_encoding::percent_decode(text).decode_utf8_lossy();
    [String::from_utf8_lossy(text), decoded]
        .iter()
        .any(|it| it.to_uppercase().to_lowercase().contains(SCRATCH_FOLDER))
}
