//! Turns policy text into validated rules. Whatever is wrong is reported with its file and line.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::path::Path;

use cedar_policy::{Effect, Policy, PolicyId, PolicySet, ValidationMode, Validator};
use miette::Diagnostic;

use super::tools::{CALL_TOOL, meaning_the_group};
use crate::base::text::without_bom;
use crate::base::{Code, is_a_label};

/// Cedar parses and evaluates by recursion, so nesting has to be bounded.
const MAX_DEPTH: usize = 100;

/// The text of one policy file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// What messages call the file.
    pub name: String,
    /// Its Cedar text.
    pub text: String,
}

impl Source {
    /// A byte order mark is dropped.
    pub fn new(name: impl Into<String>, text: impl AsRef<str>) -> Self {
        Self { name: name.into(), text: without_bom(text.as_ref()).to_owned() }
    }

    fn line_at(&self, offset: usize) -> usize {
        self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
    }
}

/// Why a set of policies does not load.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct LoadError {
    /// The name of the source.
    pub file: String,
    /// The line, counted from 1, unless the whole file is at fault.
    pub line: Option<usize>,
    /// The bytes of the source that are at fault.
    pub span: Option<Range<usize>>,
    /// What is wrong, and Cedar's advice if it has any.
    pub message: String,
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file, self.message),
            None => write!(f, "{}: {}", self.file, self.message),
        }
    }
}

impl LoadError {
    pub(super) fn unreadable(path: &Path, cause: &std::io::Error) -> Self {
        Self { file: path.display().to_string(), line: None, span: None, message: cause.to_string() }
    }

    pub(super) fn at(source: &Source, span: Option<Range<usize>>, message: String) -> Self {
        Self {
            file: source.name.clone(),
            line: span.as_ref().map(|span| source.line_at(span.start)),
            span,
            message,
        }
    }

    pub(super) fn in_rule(rule: &Rule, message: String) -> Self {
        Self { file: rule.file.clone(), line: Some(rule.line), span: None, message }
    }

    pub(super) fn from_cedar(source: &Source, error: &dyn Diagnostic) -> Self {
        let label = error.labels().and_then(|mut labels| labels.next());
        let hints = [
            label.as_ref().and_then(|label| label.label().map(String::from)),
            error.help().map(|help| help.to_string()),
        ];
        let message =
            hints.into_iter().flatten().fold(error.to_string(), |message, hint| format!("{message}; {hint}"));
        Self::at(source, label.map(|label| label.offset()..label.offset() + label.len()), message)
    }
}

/// One policy, with what its annotations say and where it stands.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rule {
    /// Its `@id`.
    pub id: String,
    /// The name of its source.
    pub file: String,
    /// The line on which it starts.
    pub line: usize,
    /// Its text as written.
    pub text: String,
    /// Whether it is one of the site's own.
    pub site: bool,
    /// Whether it is a `forbid`.
    pub forbids: bool,
    /// Whether it is marked `@shadow`: logged, but not enforced.
    pub shadow: bool,
    /// Its `@label`. Such a policy allows and refuses nothing: an employee takes the label when it matches.
    pub label: Option<String>,
    /// The code of a refusal that it decides.
    pub code: Code,
    /// Its `@reason`.
    pub reason: Option<String>,
    /// Whether it is marked `@definition`: it says what other facts must be, and no real request breaks it.
    pub(crate) defines: bool,
    /// As its text has it. `policy` is what decides: narrowed to the defaults, and with its paths folded.
    pub(crate) written: Policy,
    #[doc(hidden)]
    pub policy: Policy,
}

/// Parses and strictly validates `sources`. No id may repeat one of `earlier` or of each other.
pub(super) fn rules(
    sources: &[Source],
    validator: &Validator,
    site: bool,
    earlier: &[Rule],
) -> Result<Vec<Rule>, LoadError> {
    let mut places: HashMap<String, String> =
        earlier.iter().map(|rule| (rule.id.clone(), place(rule))).collect();
    let mut rules = Vec::new();
    for source in sources {
        let parsed = PolicySet::from_str_with_depth_limit(&source.text, MAX_DEPTH)
            .map_err(|error| LoadError::from_cedar(source, &error))?;
        if parsed.num_of_templates() > 0 {
            let slot = ["?principal", "?resource"].iter().find_map(|slot| source.text.find(slot));
            let message = "templates are not supported; name the principal or resource itself".to_owned();
            return Err(LoadError::at(source, slot.map(|at| at..at + 1), message));
        }
        let mut named = PolicySet::new();
        let (mut offset, mut line, mut taken) = (0, 1, 0);
        for policy in parsed.policies() {
            let text = policy.to_string();
            let start = source.text[taken..].find(&text).map_or(taken, |at| taken + at);
            line += source.text[offset..start].matches('\n').count();
            (offset, taken) = (start, source.text.floor_char_boundary(start + text.len()));
            let span = start..start + text.lines().next().map_or(0, str::len);
            let complain = |message: String| LoadError::at(source, Some(span.clone()), message);
            let mut rule = rule(policy, text, source, line, site).map_err(&complain)?;
            if let Some(first) = places.insert(rule.id.clone(), place(&rule)) {
                return Err(complain(format!(
                    "the id {:?} is already used at {first}; choose another",
                    rule.id
                )));
            }
            named.add(rule.policy.clone()).map_err(|error| complain(error.to_string()))?;
            if site
                && (rule.text.contains(CALL_TOOL) || rule.text.contains('\\'))
                && let Some(meant) = meaning_the_group(&rule.policy, &rule.id).map_err(&complain)?
            {
                let alone =
                    PolicySet::from_policies([meant.clone()]).map_err(|error| complain(error.to_string()))?;
                if let Some(error) =
                    validator.validate(&alone, ValidationMode::Strict).validation_errors().next()
                {
                    return Err(complain(error.to_string()));
                }
                (rule.written, rule.policy) = (meant.clone(), meant);
            }
            rules.push(rule);
        }
        let validation = validator.validate(&named, ValidationMode::Strict);
        let errors = validation.validation_errors().map(|error| LoadError::from_cedar(source, error));
        if let Some(first) = errors.min_by(|a, b| (a.line, &a.message).cmp(&(b.line, &b.message))) {
            return Err(first);
        }
    }
    Ok(rules)
}

fn place(rule: &Rule) -> String {
    format!("{}:{}", rule.file, rule.line)
}

fn rule(policy: &Policy, text: String, source: &Source, line: usize, site: bool) -> Result<Rule, String> {
    let id = policy.annotation("id").filter(|id| !id.is_empty());
    let id = id.ok_or("this policy has no id; put @id(\"a-short-name\") before it")?;
    let forbids = policy.effect() == Effect::Forbid;
    let reason = policy.annotation("reason").map(String::from);
    let code = if site || !forbids {
        Code::PolicyDenied
    } else {
        let code = policy.annotation("code").and_then(|code| code.parse().ok()).filter(|_| reason.is_some());
        code.ok_or("a guardrail needs a @reason and a known @code")?
    };
    let shadow = policy.annotation("shadow");
    if shadow.is_some_and(|value| !site || !matches!(value, "" | "true")) {
        return Err(
            "@shadow is for site policies and takes no value; remove it to enforce the policy".to_owned()
        );
    }
    let label = policy.annotation("label").map(String::from);
    if label.is_some() && (forbids || !site) {
        return Err(
            "@label is for a site's `permit`; put what the label forbids in a policy of its own".to_owned()
        );
    } else if label.as_deref().is_some_and(|name| !is_a_label(name)) {
        return Err("a label has 1 to 64 letters, digits and -_.: as in @label(\"confidential\")".to_owned());
    }
    let defines = !site && forbids && policy.annotation("definition").is_some();
    let (shadow, policy) = (shadow.is_some(), policy.new_id(PolicyId::new(id)));
    Ok(Rule {
        id: id.to_owned(),
        file: source.name.clone(),
        line,
        text,
        site,
        forbids,
        shadow,
        label,
        code,
        reason,
        defines,
        written: policy.clone(),
        policy,
    })
}
