//! Reads from a Claude Code `PreToolUse` event what the call would reach.
//!
//! This gathers facts and judges nothing. It errs towards seeing too much: quotes are ignored, so the text
//! inside `sh -c '…'` counts like any other. It is no shell, and cannot see what a program computes.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value};

use super::actions::Exposure;
use crate::base::text::bytes_without_bom;
use crate::base::{EmployeeName, Refusal};

/// Our own name, and those of the product whose homes and commands we are compatible with.
const PROGRAMS: [&str; 3] = ["cedarchest", "duduclaw", "duduclaw-pro"];
/// The kernel takes no longer path and follows no more links.
const MAX_PATH_BYTES: usize = 4096;
const MAX_LINKS: usize = 40;

/// The fields of the event that matter here. Others are ignored, since Claude Code adds some over time.
#[derive(Deserialize)]
pub(super) struct HookEvent {
    pub tool_name: String,
    tool_input: Map<String, Value>,
    cwd: Option<PathBuf>,
}

impl HookEvent {
    pub(super) fn parse(input: &[u8]) -> Result<Self, Refusal> {
        let input = bytes_without_bom(input);
        // serde's own message can quote the input.
        serde_json::from_slice(input)
            .map_err(|_| unreadable("is not a JSON object with tool_name and tool_input"))
    }

    pub(super) fn reach(&self, home: &Path) -> Result<Exposure, Refusal> {
        let cwd = std::path::absolute(self.cwd.as_deref().unwrap_or(Path::new(".")))
            .ok()
            .and_then(|cwd| Place::default().join(&cwd))
            .ok_or_else(|| unreadable("names no usable working folder"))?;
        let mut reader = ReachFinder { home, cwd, reach: Exposure::default(), seen: BTreeSet::new() };
        let required = match self.tool_name.as_str() {
            "Bash" => Some("command"),
            "Read" | "Write" | "Edit" | "MultiEdit" => Some("file_path"),
            "NotebookEdit" => Some("notebook_path"),
            _ => None,
        };
        if let Some(key) = required.filter(|key| self.text(key).is_none()) {
            return Err(unreadable(&format!("has no text in tool_input.{key}")));
        }

        for path in ["file_path", "notebook_path", "path"].into_iter().filter_map(|key| self.text(key)) {
            reader.name(&reader.expand(path));
        }
        if let Some(command) = self.text("command") {
            reader.command(command);
        }
        if let "Grep" | "Glob" = self.tool_name.as_str() {
            reader.enter(&reader.expand(self.text("path").unwrap_or(".")));
            if self.tool_name == "Grep" {
                reader
                    .reach
                    .searched
                    .extend(real_name(&reader.cwd.found).filter(|_| reader.cwd.missing == 0));
            } else if let Some(pattern) = self.text("pattern") {
                reader.name(&reader.expand(pattern));
            }
        }
        Ok(reader.reach)
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.tool_input.get(key)?.as_str()
    }
}

fn unreadable(fault: &str) -> Refusal {
    Refusal::invalid(format!("The hook's input {fault}. Register this command as a PreToolUse hook."))
}

struct ReachFinder<'a> {
    home: &'a Path,
    cwd: Place,
    reach: Exposure,
    seen: BTreeSet<PathBuf>,
}

impl ReachFinder<'_> {
    fn command(&mut self, command: &str) {
        self.enter(".");
        let command = command.replace("\\\n", "");
        // Once as a shell splits it, which keeps a quoted path with spaces whole.
        for word in shlex::split(&command).unwrap_or_default() {
            self.name(&self.expand(&word));
        }
        let bare = command.replace(['"', '\'', '\\'], "");
        for part in bare.split([';', '&', '|', '(', ')', '`', '\n']) {
            let is_gap = |c: char| c.is_whitespace() || "<>=,:[]".contains(c);
            let words: Vec<&str> = part.split(is_gap).filter(|word| !word.is_empty()).collect();
            words.iter().for_each(|word| self.name(&self.expand(word)));
            self.own_commands(&words);
            if let ["cd" | "pushd", rest @ ..] = words.as_slice() {
                self.enter(&self.expand(rest.iter().find(|word| !word.starts_with('-')).unwrap_or(&"~")));
            }
        }
    }

    fn own_commands(&mut self, words: &[&str]) {
        // This pair gives the command away even when the program is behind a variable or `cargo run`.
        if words.windows(2).any(|pair| pair == ["ops", "computer-workspaces"]) {
            self.reach.commands.insert("ops".to_owned());
        }
        let is_ours = |word: &str| word.rsplit('/').next().is_some_and(|name| PROGRAMS.contains(&name));
        let mut verb: Option<Vec<&str>> = None;
        for (at, &word) in words.iter().enumerate() {
            let option = at.checked_sub(1).map(|before| words[before]);
            match (&mut verb, option) {
                (Some(_), Some("--home" | "--builtin")) => {}
                (Some(_), Some("--agent")) => {
                    // What is no name, such as a variable, could stand for anyone.
                    let name = if word.parse::<EmployeeName>().is_ok() { word } else { "?" };
                    self.reach.acts_as.insert(name.to_owned());
                }
                _ if is_ours(word) => verb = Some(Vec::new()),
                (Some(verb), _) if verb.len() < 2 && is_verb(word) => {
                    verb.push(word);
                    self.reach.commands.insert(verb.join(" "));
                }
                _ => {}
            }
        }
    }

    /// Replaces a leading `~`, `$HOME` or `$CEDARCHEST_HOME`.
    fn expand(&self, word: &str) -> String {
        let (first, rest) = word.split_once('/').unwrap_or((word, ""));
        let base = match first {
            "~" | "$HOME" | "${HOME}" => std::env::home_dir(),
            "$CEDARCHEST_HOME" | "${CEDARCHEST_HOME}" => Some(self.home.to_owned()),
            _ => None,
        };
        base.map_or_else(|| word.to_owned(), |base| format!("{}/{rest}", base.display()))
    }

    fn enter(&mut self, folder: &str) {
        self.name(folder);
        if let Some(folder) = self.cwd.join(Path::new(folder)) {
            self.cwd = folder;
        }
    }

    fn name(&mut self, path: &str) {
        let Some(Place { found, .. }) = self.cwd.join(Path::new(path)) else { return };
        if self.seen.insert(found.clone())
            && let Some(folder) = found.ancestors().find(|path| path.is_dir()).and_then(real_name)
        {
            self.reach.folders.extend(Path::new(&folder).ancestors().map(|path| path.display().to_string()));
        }
    }
}

/// Short plain words only, so that no argument of a command reaches the log.
fn is_verb(word: &str) -> bool {
    word.len() <= 12 && word.bytes().all(|byte| byte.is_ascii_lowercase())
}

/// Where a path leads, with links and `..` resolved. Unlike `canonicalize`, it can lead to what a write would
/// create, also through a link.
#[derive(Clone, Default)]
struct Place {
    /// The part that exists.
    found: PathBuf,
    /// How many names follow that.
    missing: usize,
}

impl Place {
    /// `None` if the kernel would refuse the path.
    fn join(&self, path: &Path) -> Option<Self> {
        let (mut place, mut links) = (self.clone(), MAX_LINKS);
        (path.as_os_str().len() <= MAX_PATH_BYTES).then(|| place.walk(path, &mut links))??;
        Some(place)
    }

    fn walk(&mut self, path: &Path, links: &mut usize) -> Option<()> {
        for component in path.components() {
            match component {
                Component::RootDir => *self = Self { found: "/".into(), missing: 0 },
                Component::CurDir => {}
                Component::ParentDir if self.missing > 0 => self.missing -= 1,
                Component::ParentDir => drop(self.found.pop()),
                _ if self.missing > 0 => self.missing += 1,
                name => match fs::symlink_metadata(self.found.join(name)) {
                    Ok(found) if found.is_symlink() => {
                        *links = links.checked_sub(1)?;
                        self.walk(&fs::read_link(self.found.join(name)).ok()?, links)?;
                    }
                    Ok(_) => self.found.push(name),
                    Err(_) => self.missing = 1,
                },
            }
        }
        Some(())
    }
}

/// The one spelling of a path that exists, letter case included.
pub(super) fn real_name(path: &Path) -> Option<String> {
    Some(path.canonicalize().ok()?.display().to_string())
}
