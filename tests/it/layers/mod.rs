//! The shape of the source, as `docs/architecture.md` describes it.

mod sources;

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;
use sources::SOURCES;

use super::analysis::BUILTIN;

/// A module imports only from the ranks before its own.
const RANKS: [&[&str]; 15] = [
    &["base"],
    &["sql"],
    &["home", "policy"],
    &["audit", "analysis", "blobs"],
    &["guard"],
    &["tool", "sessions"],
    &["network"],
    &["workspaces", "shell", "hook"],
    &["computer", "exchange", "people", "backup", "servers", "fleet"],
    &["oversight", "clearing"],
    &["upkeep"],
    &["gateway"],
    &["http"],
    &["mcp", "dashboard", "doctor"],
    &["cli"],
];

fn top(module: &str) -> &str {
    module.split("::").next().unwrap()
}

fn rank(module: &str) -> usize {
    let found = RANKS.iter().position(|modules| modules.contains(&top(module)));
    found.unwrap_or_else(|| panic!("{module} has no place in the order"))
}

fn is_within(module: &str, part: &str) -> bool {
    module.split("::").any(|word| word == part)
}

/// The modules whose code matches `pattern`.
fn matching(pattern: &str) -> Vec<&'static str> {
    let pattern = Regex::new(pattern).unwrap();
    SOURCES.iter().filter(|(_, source)| pattern.is_match(&source.code)).map(|(module, _)| &**module).collect()
}

#[test]
fn modules_import_only_from_lower_ranks() {
    let mut wrong = Vec::new();
    for (module, source) in SOURCES.iter() {
        let is_wrong = |import: &String| top(import) != top(module) && rank(import) >= rank(module);
        let imports = source.imports(module).into_iter().filter(is_wrong);
        wrong.extend(imports.map(|import| format!("{module} imports {import}")));
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let mut left: BTreeMap<&String, BTreeSet<String>> =
        SOURCES.iter().map(|(module, source)| (module, source.imports(module))).collect();
    loop {
        let (before, imported) = (left.clone(), left.values().flatten().cloned().collect::<BTreeSet<_>>());
        left.values_mut().for_each(|imports| imports.retain(|import| before.contains_key(import)));
        left.retain(|module, imports| !imports.is_empty() && imported.contains(*module));
        if left == before {
            break;
        }
    }
    assert!(left.is_empty(), "{left:#?}");
}

#[test]
fn a_host_module_is_private_to_its_feature() {
    assert_eq!(matching(r"pub\S* mod host\b"), [""; 0]);
    for feature in [
        "workspaces",
        "computer",
        "shell",
        "network",
        "people",
        "backup",
        "hook",
        "servers",
        "fleet",
        "guard::gate",
    ] {
        assert!(SOURCES[feature].code.contains("mod host;"), "{feature}");
    }
}

#[test]
fn a_feature_reaches_files_processes_and_sockets_only_from_its_host_module() {
    let acts = Regex::new(
        r"^(std::(fs|process::Command|net::(Tcp|Udp|ToSocket)|os::unix::net)|tokio::(fs|process|net)|rusqlite|bollard|ureq|reqwest|nix|tar|tempfile)|::(durable|database|set_key)\b",
    );
    let (acts, features) = (acts.unwrap(), rank("guard")..=rank("gateway"));
    let mut wrong = Vec::new();
    for (module, source) in SOURCES.iter() {
        if (features.contains(&rank(module)) || top(module) == "dashboard") && !is_within(module, "host") {
            wrong.extend(
                source.paths().filter(|path| acts.is_match(path)).map(|path| format!("{module}: {path}")),
            );
        }
    }
    // A download waits in a nameless file, which is part of the dashboard's transport.
    let spool = ["std::fs::File", "tempfile::tempfile", "tokio::fs::File::from_std"];
    assert_eq!(wrong, spool.map(|path| format!("dashboard::spool: {path}")));
}

#[test]
fn actions_are_declared_in_actions_modules_and_each_of_the_schemas_has_types() {
    let mut elsewhere = matching(r"impl(<.*>)? (Action|NeedsApproval) for|(?m)^signatures!");
    elsewhere.retain(|module| !is_within(module, "actions"));
    // These two put any actions together.
    assert_eq!(elsewhere, ["guard::action", "guard::gate::presented"]);
    assert_eq!(matching(r"Signature::declared"), ["policy::typed"]);

    let signature = Regex::new(r#"const \w+ = "(\w+)":"#).unwrap();
    let declared = SOURCES.values().flat_map(|source| signature.captures_iter(&source.code));
    let declared: BTreeSet<&str> = declared.map(|found| found.get(1).unwrap().as_str()).collect();
    assert_eq!(declared, BTreeSet::from_iter(BUILTIN.actions()));
}

/// `unused_must_use` refuses a permit that is left lying. These are the ways around it.
#[test]
fn no_permit_is_thrown_away() {
    let thrown = r"(let _\w* =|drop\()[^;]*\.authorize\(|\.authorize\([^;]*\)\s*\.(map\(drop\)|is_ok\(\)|is_err\(\)|ok\(\);)";
    // `recheck` is there to log a refusal.
    assert_eq!(matching(thrown), ["guard::pipeline"]);
}

#[test]
fn there_is_one_of_each() {
    assert_eq!(matching(r"\bPermit \{ action"), ["guard::pipeline"]);
    assert_eq!(matching(r"(?i)feff|\\xEF\\xBB"), ["base::text"]);
    assert_eq!(matching(r"\btoml_edit::.*Document"), ["home::editor"]);
    assert_eq!(matching(r"\.security\("), ["guard::pipeline"]);
    assert_eq!(matching(r"\.spend\("), ["guard::gate::pass"]);
    assert_eq!(matching(r"\bimpl Gateway\b"), ["gateway"]);
}

#[test]
fn no_two_shared_types_have_one_name() {
    let (shared, mut homes) = (Regex::new(r"(?m)^pub (?:struct|enum|trait) (\w+)").unwrap(), BTreeMap::new());
    for (module, source) in SOURCES.iter() {
        for found in shared.captures_iter(&source.code) {
            homes.entry(found[1].to_owned()).or_insert_with(Vec::new).push(module);
        }
    }
    // Each command has its `Args`, which is named only through its module.
    homes.retain(|name, modules| modules.len() > 1 && name != "Args");
    assert!(homes.is_empty(), "{homes:#?}");
}

#[test]
fn every_source_file_opens_with_its_job() {
    let silent = SOURCES.iter().filter(|(_, source)| !source.text.starts_with("//!"));
    assert_eq!(silent.map(|(module, _)| &**module).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_manual_lists_each_type_of_security_event() {
    let heading = Regex::new(r"(?s)fn heading\(&self\) -> \(&'static str, Severity\) \{.*?\n    \}").unwrap();
    let (quoted, page) =
        (Regex::new(r#""([a-z_/]+)""#).unwrap(), include_str!("../../../docs/log-format.md"));
    let headings = SOURCES.values().flat_map(|source| heading.find_iter(&source.code));
    let types = headings.flat_map(|it| quoted.captures_iter(it.as_str())).map(|it| format!("`{}`", &it[1]));
    let (listed, missing): (Vec<_>, Vec<_>) = types.partition(|name| page.contains(name));
    assert!(listed.len() > 20 && missing.is_empty(), "{missing:?}");
}
