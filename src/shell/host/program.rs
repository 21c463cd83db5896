//! Finds where a server's code lies: what its sandbox has to show, and what no agent may be able to write.
//!
//! What a program loads by itself from any other folder cannot be seen from here.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::home::resolve;

/// Their first operand is code, if it is a path. A version after the name does not count.
const INTERPRETERS: &str =
    "python pypy node deno bun tsx ruby perl php java dotnet sh bash dash zsh uv uvx npx env";
const SCRIPTS: &str = "py pyz js mjs cjs ts rb pl php jar dll sh";
const SEARCH_PATHS: &str =
    "PATH PYTHONPATH PYTHONHOME NODE_PATH LD_LIBRARY_PATH LD_PRELOAD CLASSPATH RUBYLIB PERL5LIB";
/// A script's interpreter may be a script.
const MAX_FILES: usize = 32;

#[derive(Default)]
pub struct ProgramFiles {
    /// Real paths.
    pub shown: Vec<PathBuf>,
    /// The links through which those are named.
    pub links: Vec<PathBuf>,
    /// Where it looks for more code. It is not shown for that.
    pub searched: Vec<PathBuf>,
}

impl ProgramFiles {
    pub fn of(command: &[String], variables: &BTreeMap<String, String>) -> Self {
        let (mut found, mut files) = (Self::default(), Vec::from_iter(command.first().map(PathBuf::from)));
        let is_interpreter = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            is_among(INTERPRETERS, name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
        };
        let mut takes_code = files.first().is_some_and(|program| is_interpreter(program));
        for argument in command.iter().skip(1) {
            let path = Path::new(
                argument.split_once('=').filter(|_| argument.starts_with('-')).map_or(&**argument, |it| it.1),
            );
            if path.is_absolute() && (takes_code || is_a_script(path)) {
                files.push(path.to_owned());
            }
            takes_code =
                is_interpreter(path) || (takes_code && (argument.starts_with('-') || argument == "run"));
        }
        while let Some(file) = files.pop().filter(|_| found.shown.len() < MAX_FILES) {
            let Ok(resolved) = resolve(&file) else { continue };
            files.extend(interpreter_of(&resolved.real));
            let around = resolved.links.iter().chain([&resolved.real]).filter_map(|it| installation_of(it));
            found.shown.extend(around.chain([resolved.real.clone()]));
            found.links.extend(resolved.links);
        }
        let searched = variables.iter().filter(|(name, _)| is_among(SEARCH_PATHS, name));
        let searched =
            searched.flat_map(|(_, paths)| std::env::split_paths(paths)).filter(|it| it.is_absolute());
        for resolved in searched.filter_map(|path| resolve(&path).ok()) {
            found.searched.extend(resolved.links.into_iter().chain([resolved.real]));
        }
        found
    }
}

/// By its name alone.
pub fn is_a_script(path: &Path) -> bool {
    path.extension().is_some_and(|ending| is_among(SCRIPTS, &ending.to_string_lossy()))
}

/// Tells a folder from another that has taken its name.
pub fn identities(paths: &[PathBuf]) -> Vec<Option<(u64, u64, Option<std::time::SystemTime>)>> {
    paths
        .iter()
        .map(|path| fs::symlink_metadata(path).ok().map(|it| (it.dev(), it.ino(), it.created().ok())))
        .collect()
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn interpreter_of(file: &Path) -> Option<PathBuf> {
    let mut start = Vec::new();
    File::open(Some(file).filter(|it| it.is_file())?).ok()?.take(512).read_to_end(&mut start).ok()?;
    let line = String::from_utf8_lossy(start.strip_prefix(b"#!")?).into_owned();
    line.split_whitespace().next().map(PathBuf::from)
}

/// A Python environment, an interpreter with its library, or the packages that a file was installed among.
fn installation_of(file: &Path) -> Option<PathBuf> {
    if let Some(packages) = file.ancestors().filter(|folder| folder.ends_with("node_modules")).last() {
        return Some(packages.to_owned());
    }
    let prefix = file.parent().filter(|folder| folder.ends_with("bin"))?.parent()?;
    let library = prefix.join("lib").join(file.file_name()?);
    if prefix.join("pyvenv.cfg").is_file() {
        Some(prefix.to_owned())
    } else {
        library.join("os.py").is_file().then(|| prefix.join("lib"))
    }
}
