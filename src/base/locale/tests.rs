//! The two languages agree with each other and with the code that uses them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use fluent_templates::fluent_bundle::FluentResource;
use regex::Regex;

use super::{Language, say};

fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| if path.is_dir() { files(&path, extension) } else { vec![path] })
        .filter(|path| path.extension().is_some_and(|found| found == extension))
        .collect()
}

/// Each message's key and the variables it uses.
fn messages(language: Language) -> BTreeMap<String, BTreeSet<String>> {
    let message = Regex::new(r"(?m)^([a-zA-Z][\w-]*) *=(.*(?:\n(?:[ }].*)?$)*)").unwrap();
    let variable = Regex::new(r"\{\s*\$([\w-]+)").unwrap();
    let mut all = BTreeMap::new();
    for path in files(&Path::new("src/locales").join(language.tag()), "ftl") {
        let text = fs::read_to_string(&path).unwrap();
        if let Err((_, errors)) = FluentResource::try_new(text.clone()) {
            panic!("{}: {errors:?}", path.display());
        }
        for found in message.captures_iter(&text) {
            let variables = variable.captures_iter(&found[2]).map(|name| name[1].to_owned()).collect();
            assert!(all.insert(found[1].to_owned(), variables).is_none(), "{} is there twice", &found[1]);
        }
    }
    all
}

#[test]
fn both_languages_have_the_same_messages_and_variables() {
    let (english, chinese) = (messages(Language::English), messages(Language::Chinese));
    let differing: BTreeSet<_> = english
        .keys()
        .chain(chinese.keys().filter(|key| !key.starts_with("policy-")))
        .filter(|key| english.get(*key) != chinese.get(*key))
        .collect();
    assert!(english.contains_key("ops-count"));
    assert!(differing.is_empty(), "{differing:?}");
}

#[test]
fn every_message_that_the_code_names_exists() {
    let english = messages(Language::English);
    let used = Regex::new(r#"(?:say|refusal)!\(\s*[\w.:()]+,\s*"([\w-]+)""#).unwrap();
    let mut missing = Vec::new();
    for path in files(Path::new("src"), "rs") {
        let text = fs::read_to_string(path).unwrap();
        let keys = used.captures_iter(&text).map(|found| found[1].to_owned());
        missing.extend(keys.filter(|key| !english.contains_key(key)));
    }
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
fn every_guardrails_reason_is_translated_and_no_translation_outlives_its_policy() {
    let with_reason = Regex::new(r#"@id\("([\w-]+)"\)(?:\s*@\w+(?:\("[^"]*"\))?)*?\s*@reason"#).unwrap();
    let mut wanted = BTreeSet::new();
    for path in files(Path::new("policies/guardrails"), "cedar") {
        let text = fs::read_to_string(path).unwrap();
        wanted.extend(with_reason.captures_iter(&text).map(|found| format!("policy-{}", &found[1])));
    }
    let translated =
        messages(Language::Chinese).into_keys().filter(|key| key.starts_with("policy-")).collect();
    let differing: Vec<_> = wanted.symmetric_difference(&translated).collect();
    assert!(wanted.contains("policy-owner-only") && differing.is_empty(), "{differing:?}");
}

#[test]
fn values_are_filled_in_without_isolation_marks() {
    assert_eq!(say!(Language::English, "ops-count", count = 1), "1 workspace");
    assert_eq!(say!(Language::English, "ops-count", count = 10_000), "10000 workspaces");
    assert_eq!(say!(Language::Chinese, "ops-count", count = 2), "2 個工作區");
}

#[test]
fn a_browser_gets_the_language_it_weighs_highest() {
    for (header, language) in [
        ("zh-TW,zh;q=0.9,en;q=0.8", Language::Chinese),
        ("en-GB, zh-TW", Language::English),
        ("fr, en;q=0.2, ZH-hant; q=0.5", Language::Chinese),
        ("zh;q=0", Language::English),
        ("zh;q=NaN", Language::English),
        ("zhx, *", Language::English),
        ("", Language::English),
    ] {
        assert_eq!(Language::of_browser(header), language, "{header}");
    }
}

#[test]
fn a_site_policy_is_shown_as_its_author_wrote_it() {
    assert_eq!(Language::Chinese.refusal(&["no-drafts"], "Use notes/."), "Use notes/.");
}
