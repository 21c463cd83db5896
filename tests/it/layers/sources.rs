//! The files of `src/`, and which of them each one imports from.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

/// By module path, such as `guard::gate::pass`. Unit tests are left out.
pub static SOURCES: LazyLock<BTreeMap<String, Source>> = LazyLock::new(|| {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let read = |file: PathBuf| {
        let relative = file.strip_prefix(&src).unwrap().with_extension("");
        let module = relative.to_str().unwrap().trim_end_matches("/mod").replace('/', "::");
        (module, Source::new(fs::read_to_string(&file).unwrap()))
    };
    let mut all: BTreeMap<String, Source> = files(&src).into_iter().map(read).collect();
    let only_for_tests = Regex::new(r"#\[cfg\(test\)\]\s*mod (\w+);").unwrap();
    let tests = all.iter().flat_map(|(module, source)| {
        only_for_tests.captures_iter(&source.text).map(move |found| format!("{module}::{}", &found[1]))
    });
    for module in tests.collect::<Vec<_>>().iter().map(String::as_str).chain(["lib", "main", "internals"]) {
        all.remove(module).unwrap();
    }
    all
});

pub struct Source {
    pub text: String,
    /// Without comments and unit tests.
    pub code: String,
    /// The paths of its `use` lines and those written out in the code, as they are spelled.
    named: Vec<String>,
    /// The paths of its `pub use` lines.
    exported: Vec<String>,
}

impl Source {
    pub fn new(text: String) -> Self {
        let tests = ["tests", "fuzzed"].map(|name| text.find(&format!("#[cfg(test)]\nmod {name} {{")));
        let lines = text[..tests.into_iter().flatten().min().unwrap_or(text.len())].lines();
        let code = lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n");
        let uses = Regex::new(r"(?m)^\s*(pub\S* )?use ([^;]*);").unwrap();
        let (mut named, mut exported) = (Vec::new(), Vec::new());
        for found in uses.captures_iter(&code) {
            if found.get(1).is_some() { &mut exported } else { &mut named }.extend(expand(&found[2]));
        }
        // A macro's `$crate::` is spelled for whoever expands it.
        let inline = Regex::new(r"(?:^|[^$:\w])([a-z_]+(?:::\w+)+)").unwrap();
        named.extend(inline.captures_iter(&uses.replace_all(&code, "")).map(|found| found[1].to_owned()));
        Self { text, code, named, exported }
    }

    /// Every path that it names, with the first word of each replaced by what a `use` line says that it is.
    pub fn paths(&self) -> impl Iterator<Item = String> {
        self.named.iter().map(|path| {
            let (first, rest) = path.split_once("::").unwrap_or((path, ""));
            let imported =
                self.named.iter().find(|other| *other != path && other.ends_with(&format!("::{first}")));
            imported.map_or_else(|| path.clone(), |full| format!("{full}::{rest}"))
        })
    }

    /// The modules in which what it names is defined, whatever re-exports lie between.
    pub fn imports(&self, module: &str) -> BTreeSet<String> {
        self.paths().filter_map(|path| resolve(module, &path)).filter(|found| found != module).collect()
    }
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries
        .flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] })
        .filter(|path| path.extension().is_some_and(|ending| ending == "rs"))
        .collect()
}

/// `a::{b, c::{self, d}}` is `a::b`, `a::c` and `a::c::d`.
fn expand(tree: &str) -> Vec<String> {
    let (mut paths, mut prefixes) = (Vec::new(), vec![String::new()]);
    for piece in tree.split_inclusive(['{', '}', ',']) {
        let name = piece.trim_end_matches(['{', '}', ',']).split_whitespace().next().unwrap_or_default();
        let path = format!("{}{name}", prefixes.last().unwrap());
        match piece.chars().last() {
            Some('{') => prefixes.push(path),
            end => {
                paths.extend((!name.is_empty()).then(|| path.trim_end_matches("::self").to_owned()));
                if end == Some('}') {
                    prefixes.pop();
                }
            }
        }
    }
    paths
}

/// `None` for another crate's.
fn resolve(from: &str, path: &str) -> Option<String> {
    let mut at: Vec<&str> = from.split("::").collect();
    for (index, word) in path.split("::").enumerate() {
        match word {
            "crate" => at.clear(),
            "super" => drop(at.pop()),
            "self" => {}
            _ if SOURCES.contains_key(&[&at[..], &[word]].concat().join("::")) => at.push(word),
            _ if index == 0 => return None,
            _ => {
                let module = at.join("::");
                let mut exported = SOURCES.get(&module)?.exported.iter();
                return match exported.find(|path| path.ends_with(&format!("::{word}"))) {
                    Some(onward) => resolve(&module, onward),
                    None => Some(module),
                };
            }
        }
    }
    Some(at.join("::"))
}

#[test]
fn every_way_of_naming_an_item_leads_to_the_file_that_defines_it() {
    let text =
        "use crate::{gateway::Gateway, guard::{self, Permit}};\nuse super::super::home::Home;\nuse std::fs;
        fn f(_: guard::Operator) { crate::base::text::excerpt(); fs::read(); }";
    let source = Source::new(text.to_owned());
    assert_eq!(
        Vec::from_iter(source.imports("cli::call")),
        ["base::text", "gateway", "guard", "guard::operators", "guard::pipeline", "home::layout"]
    );
    assert!(source.paths().any(|path| path == "std::fs::read"));
}
