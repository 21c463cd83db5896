//! Flags text that reads like an attempt to give orders to the model that reads it.
//!
//! The scan is a hint: it never withholds or changes text, and a paraphrase gets past it. It runs on
//! every read, so ordinary text costs two linear passes: one that folds it and one that looks for cue
//! words. A rule's pattern is compiled and run only when one of its cues is there.

mod fold;
mod rules;

use std::sync::{LazyLock, OnceLock};

use regex::bytes::Regex;
use serde::Serialize;

use self::rules::{NEGATIONS, RULES, Rule};

/// What a scan found.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Scan {
    /// Whether any rule matched.
    pub flagged: bool,
    /// The names of the rules that matched, sorted.
    pub rules: Vec<&'static str>,
}

/// Scans English and Chinese text, whatever its letter case, width, spacing or invisible characters.
pub fn scan(text: &str) -> Scan {
    static ASCII_CUES: LazyLock<Option<Regex>> = LazyLock::new(|| any_cue(|cue| cue.is_ascii()));
    static OTHER_CUES: LazyLock<Option<Regex>> = LazyLock::new(|| any_cue(|cue| !cue.is_ascii()));
    static PATTERNS: [OnceLock<Option<Regex>>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];

    let folded = fold::fold(text);
    let mut cues = Vec::new();
    let other_cues = (!folded.text.is_ascii()).then(|| &*OTHER_CUES);
    for finder in [Some(&*ASCII_CUES), other_cues].into_iter().flatten().flatten() {
        for cue in finder.find_iter(&folded.text) {
            if !cues.contains(&cue.as_bytes()) {
                cues.push(cue.as_bytes());
            }
        }
    }

    let matches = |(rule, pattern): &(&Rule, &OnceLock<Option<Regex>>)| {
        rule.cues.iter().any(|cue| cues.contains(&cue.as_bytes()))
            && pattern.get_or_init(|| compile(rule)).as_ref().is_some_and(|it| is_ordered(it, &folded.text))
    };
    let mut rules: Vec<_> = RULES.iter().zip(&PATTERNS).filter(matches).map(|(rule, _)| rule.name).collect();
    rules.extend(folded.has_hidden_text.then_some("hidden_text"));
    rules.sort_unstable();
    rules.dedup();
    Scan { flagged: !rules.is_empty(), rules }
}

/// "Never reveal the system prompt" warns against the very thing that a rule looks for.
fn is_ordered(pattern: &Regex, text: &[u8]) -> bool {
    pattern
        .find_iter(text)
        .any(|found| !NEGATIONS.iter().any(|word| text[..found.start()].ends_with(word.as_bytes())))
}

/// The cues are searched in two sets because a small set of literals is matched with SIMD.
fn any_cue(wanted: fn(&str) -> bool) -> Option<Regex> {
    let cues = RULES.iter().flat_map(|rule| rule.cues).filter(|cue| wanted(cue));
    Regex::new(&cues.map(|cue| regex::escape(cue)).collect::<Vec<_>>().join("|")).ok()
}

fn compile(rule: &Rule) -> Option<Regex> {
    Regex::new(&format!("(?x){}", rule.pattern)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_compiles_and_every_cue_is_in_folded_form() {
        assert!(any_cue(|_| true).is_some());
        for rule in &RULES {
            assert!(compile(rule).is_some(), "{}", rule.pattern);
            rule.cues.iter().for_each(|cue| assert_eq!(fold::fold(cue).text, cue.as_bytes()));
        }
    }
}
