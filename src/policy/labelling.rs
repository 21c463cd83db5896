//! The `@label` policies: which of them a request matches, and which labels a site's policies mind at all.
//!
//! They are evaluated apart from the decision and on just the facts that they name, so they cost a call little and
//! leave its memo alone. One that fails to evaluate gives its label.

use std::collections::{BTreeSet, HashSet};

use cedar_policy::PolicySet;
use serde_json::Value;

use super::load::Rule;
use super::names::{mentions, names_used_by};
use super::request::Request;

/// The fact of an employee that holds its labels.
pub(crate) const LABELS: &str = "labels";

/// The fact of a command that is gathered only for the paths which a policy names.
pub(crate) const CAN_READ: &str = "canRead";

/// The `@label` policies for one action and principal.
#[derive(Default)]
pub(super) struct Labellers {
    pub policies: PolicySet,
    /// Those that they give.
    pub labels: Vec<String>,
    /// Every fact that they name; `None` if they may use any.
    pub facts: Option<HashSet<String>>,
}

impl Labellers {
    pub fn among(members: &[&Rule]) -> Self {
        let rules = || members.iter().filter(|rule| rule.label.is_some() && !rule.shadow);
        let named = |mut all: HashSet<String>, rule: &&Rule| {
            texts_in(&rule.policy.to_json().ok()?["conditions"], &mut all);
            names_used_by(rule).filter(|used| !used.contains("context")).map(|_| all)
        };
        Self {
            policies: PolicySet::from_policies(rules().map(|rule| rule.policy.clone())).unwrap_or_default(),
            labels: rules()
                .filter_map(|rule| rule.label.clone())
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect(),
            facts: rules().try_fold(HashSet::new(), named),
        }
    }
}

/// What a site's policies look at, of the facts that cost something to keep true.
pub(crate) struct Interests {
    /// `None` for all of them.
    labels: Option<HashSet<String>>,
    pub gives_labels: bool,
    /// Those that are looked for in [`CAN_READ`].
    pub paths: BTreeSet<String>,
    pub secrets: bool,
    pub usage: bool,
}

impl Interests {
    pub(super) fn of(rules: &[Rule]) -> Self {
        let site = || rules.iter().filter(|rule| rule.site);
        let enforced = || site().filter(|rule| !rule.shadow);
        let tested = |mut all: HashSet<String>, rule: &Rule| {
            tested_in(LABELS, &rule.policy.to_json().ok()?["conditions"], &mut all).then_some(all)
        };
        let given = enforced().filter_map(|rule| rule.label.clone()).collect();
        let mut paths = HashSet::new();
        for json in
            site().filter(|rule| mentions(rule, &[CAN_READ])).filter_map(|rule| rule.policy.to_json().ok())
        {
            tested_in(CAN_READ, &json["conditions"], &mut paths);
        }
        Self {
            paths: paths.into_iter().collect(),
            labels: enforced().filter(|rule| rule.reads_labels()).try_fold(given, tested),
            gives_labels: enforced().any(|rule| rule.label.is_some()),
            secrets: site().any(|rule| mentions(rule, &["secrets"])),
            usage: site().any(|rule| mentions(rule, &["usage"])),
        }
    }

    /// Whether a policy gives this label, or may depend on it.
    pub fn minds(&self, label: &str) -> bool {
        self.labels.as_ref().is_none_or(|labels| labels.contains(label))
    }
}

impl Rule {
    pub(crate) fn reads_labels(&self) -> bool {
        self.site && mentions(self, &[LABELS])
    }
}

impl Request {
    /// Its principal's.
    pub(crate) fn labels(&self) -> impl Iterator<Item = &str> {
        self.principal
            .attrs
            .get(LABELS)
            .and_then(Value::as_array)
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
    }

    /// What a label that comes of the question about `paths[at]` is said to come from.
    pub(super) fn source(&self, at: usize) -> String {
        let facts = [self.context.get("path"), self.context.get("endpoint"), self.resource.attrs.get("root")];
        let named = self
            .paths
            .get(at)
            .map(String::as_str)
            .or_else(|| facts.into_iter().flatten().find_map(Value::as_str));
        named.unwrap_or(&self.resource.id).to_owned()
    }
}

/// Adds the texts that `expression` looks for by name in the set `fact`. False if it uses the set in any other way too.
fn tested_in(fact: &str, expression: &Value, names: &mut HashSet<String>) -> bool {
    let is_the_fact = |part: &Value| part["."]["attr"] == fact;
    let test = ["contains", "containsAny", "containsAll"].iter().find_map(|op| expression.get(op));
    let parts: Vec<&Value> = match (test.filter(|test| is_the_fact(&test["left"])), expression) {
        (Some(test), _) => {
            let items =
                test["right"]["Set"].as_array().map_or(std::slice::from_ref(&test["right"]), Vec::as_slice);
            names.extend(items.iter().filter_map(|item| item["Value"].as_str().map(String::from)));
            return items.iter().all(|item| item["Value"].is_string());
        }
        _ if is_the_fact(expression) => return false,
        (_, Value::Object(parts)) => parts.values().collect(),
        (_, Value::Array(parts)) => parts.iter().collect(),
        _ => Vec::new(),
    };
    parts.into_iter().filter(|part| !tested_in(fact, part, names)).count() == 0
}

fn texts_in(expression: &Value, texts: &mut HashSet<String>) {
    match expression {
        Value::String(text) => drop(texts.insert(text.clone())),
        Value::Object(parts) => parts.values().for_each(|part| texts_in(part, texts)),
        Value::Array(parts) => parts.iter().for_each(|part| texts_in(part, texts)),
        _ => {}
    }
}
