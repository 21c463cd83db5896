//! Finds where a server's code lies: what its sandbox has to show, and what no agent may be able to write.
//!
//! What a program loads by itself from any other folder cannot be seen from here.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::home::resolve;

/// The first file that one is given is code. A version after the name does not count.
const INTERPRETERS: &str = "python pypy node deno bun tsx ruby perl php java dotnet sh bash dash zsh";
/// Their first operand is code if it is a path, and is otherwise a package, whose own operands follow.
const RUNNERS: &str = "uv uvx npx pipx";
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
    /// A script's package, which it reads and in which it may have its data.
    pub beside: Vec<PathBuf>,
}

impl ProgramFiles {
    pub fn of(command: &[String], variables: &BTreeMap<String, String>) -> Self {
        // A line for `sh -c` is a command too, and `env` sets variables.
        let words: Vec<String> = command.iter().flat_map(|it| words_of(it)).collect();
        let set = words.iter().filter_map(|word| word.split_once('='));
        let variables = variables.iter().map(|(name, value)| (name.as_str(), value.as_str())).chain(set);
        let (mut found, mut files) = (Self::default(), code_among(&words));
        files.extend(command.first().map(PathBuf::from));
        while let Some(file) = files.pop().filter(|_| found.shown.len() < MAX_FILES) {
            let Ok(resolved) = resolve(&file) else { continue };
            files.extend(interpreter_of(&resolved.real));
            let around = resolved.links.iter().chain([&resolved.real]).filter_map(|it| installation_of(it));
            found.shown.extend(around.chain([resolved.real.clone()]));
            found.links.extend(resolved.links);
            if is_a_script(&resolved.real)
                && let Some(package) = package_of(&resolved.real)
            {
                files.extend(package.ancestors().map(|it| it.join("node_modules")).filter(|it| it.is_dir()));
                found.beside.push(package.to_owned());
            }
        }
        found.shown.sort();
        found.shown.dedup();
        let searched = variables.filter(|(name, _)| is_among(SEARCH_PATHS, name));
        let searched =
            searched.flat_map(|(_, paths)| std::env::split_paths(paths)).filter(|it| it.is_absolute());
        for resolved in searched.filter_map(|path| resolve(&path).ok()) {
            found.searched.extend(resolved.links.into_iter().chain([resolved.real]));
        }
        found
    }

    /// What no agent may be able to write.
    pub fn code(&self) -> Vec<PathBuf> {
        [&self.shown[..], &self.links, &self.searched].concat()
    }
}

fn words_of(argument: &str) -> Vec<String> {
    let split = shlex::split(argument)
        .filter(|_| argument.contains(char::is_whitespace) && !Path::new(argument).exists());
    split.unwrap_or_else(|| vec![argument.to_owned()])
}

/// Each file that is executable or named like a script, and what an interpreter is first given.
fn code_among(words: &[String]) -> Vec<PathBuf> {
    let (mut code, mut takes_any, mut takes_a_file) = (Vec::new(), false, false);
    for word in words {
        let path =
            Path::new(word.split_once('=').filter(|_| word.starts_with('-')).map_or(&**word, |it| it.1));
        let found = fs::metadata(path).ok().filter(|_| path.is_absolute());
        let is_a_code_file =
            |it: &fs::Metadata| it.is_file() && (takes_a_file || is_a_script(path) || it.mode() & 0o111 != 0);
        let is_code = found.is_some_and(|it| takes_any || is_a_code_file(&it));
        code.extend(is_code.then(|| path.to_owned()));
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let goes_on = !is_code && word != "-m";
        takes_a_file = is_among(INTERPRETERS, name) || (takes_a_file && goes_on);
        takes_any = is_among(INTERPRETERS, name)
            || is_among(RUNNERS, name)
            || (takes_any && goes_on && (word.starts_with('-') || word == "run"));
    }
    code
}

/// The nearest folder with a `package.json`, unless that holds the user's home.
fn package_of(script: &Path) -> Option<&Path> {
    let package = script.ancestors().skip(1).take(3).find(|folder| folder.join("package.json").is_file());
    let package = package.or(script.parent().filter(|folder| folder.join("node_modules").is_dir()))?;
    std::env::home_dir().is_none_or(|home| !home.starts_with(package)).then_some(package)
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
