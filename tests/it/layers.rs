//! The shape of the source: which module may import which.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// A module imports only from the ranks before its own.
const RANKS: [&[&str]; 7] = [
    &["domain"],
    &["config"],
    &["policy"],
    &["host", "audit", "analysis"],
    &["gateway"],
    &["mcp", "dashboard", "doctor"],
    &["cli"],
];
const ENTRANCES: [&str; 3] = ["mcp", "dashboard", "cli"];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries
        .flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] })
        .filter(|path| path.extension().is_some_and(|ending| ending == "rs"))
        .collect()
}

fn rank(module: &str) -> Option<usize> {
    RANKS.iter().position(|modules| modules.contains(&module))
}

/// The top-level modules that a file names, by `crate::`, inside `crate::{…}`, or by climbing with `super::`.
fn imports(text: &str, depth: usize) -> Vec<String> {
    let code: String = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let climb = "super::".repeat(depth);
    let path = Regex::new(&format!(r"(?:[^$]\bcrate::|^crate::|[^:]\b{climb})(\w+|\{{[^;]*;)")).unwrap();
    let word = Regex::new(r"\w+").unwrap();
    let paths = path.captures_iter(code.split("#[cfg(test)]").next().unwrap());
    paths
        .flat_map(|found| word.find_iter(&found[1]).map(|name| name.as_str().to_owned()).collect::<Vec<_>>())
        .filter(|name| rank(name).is_some())
        .collect()
}

#[test]
fn the_check_sees_every_way_of_naming_a_module() {
    assert_eq!(
        imports("use crate::host::Store;\nuse crate::{audit, facts};\nuse super::super::cli;", 2),
        ["host", "audit", "cli"]
    );
}

#[test]
fn modules_import_only_from_lower_layers_and_entrances_never_from_the_host() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut wrong = Vec::new();
    for file in sources(&src).iter().filter(|file| file.parent() != Some(&src)) {
        let relative = file.strip_prefix(&src).unwrap();
        let module = relative.iter().next().unwrap().to_str().unwrap();
        let own = rank(module).unwrap_or_else(|| panic!("{module} has no place in the order"));
        let depth = relative.iter().count() - usize::from(file.ends_with("mod.rs"));
        for import in
            imports(&fs::read_to_string(file).unwrap(), depth).iter().filter(|import| *import != module)
        {
            if rank(import).unwrap() >= own || (import == "host" && ENTRANCES.contains(&module)) {
                wrong.push(format!("{} imports {import}", relative.display()));
            }
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn every_source_file_opens_with_its_job() {
    let mut files = sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    files.retain(|file| !fs::read_to_string(file).unwrap().starts_with("//!"));
    assert_eq!(files, Vec::<PathBuf>::new());
}
