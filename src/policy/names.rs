//! Which facts a policy names.

use std::collections::HashSet;

use serde_json::Value;

use super::load::Rule;

/// Looks at the JSON form, in which escapes are resolved and every attribute's name is a string of its own.
pub(super) fn mentions(rule: &Rule, facts: &[&str]) -> bool {
    let may_spell_one = rule.text.contains('\\') || facts.iter().any(|fact| rule.text.contains(fact));
    may_spell_one
        && rule.policy.to_json().map_or(true, |json| {
            let conditions = json["conditions"].to_string();
            facts.iter().any(|fact| conditions.contains(&format!("\"{fact}\"")))
        })
}

/// The attributes and variables whose values the rule uses; `None` if that cannot be told.
pub(crate) fn names_used_by(rule: &Rule) -> Option<HashSet<String>> {
    let mut names = HashSet::new();
    collect(&rule.policy.to_json().ok()?["conditions"], true, &mut names);
    Some(names)
}

/// `is_used` is false for an expression that is only looked into, as `context.places` is in `context.places.roots`.
fn collect(expression: &Value, is_used: bool, names: &mut HashSet<String>) {
    let name = expression["."]["attr"].as_str().or(expression["Var"].as_str());
    names.extend(name.filter(|_| is_used).map(str::to_owned));
    match (expression["."].get("left").or(expression["has"].get("left")), expression) {
        (Some(record), _) => collect(record, false, names),
        (_, Value::Object(parts)) => parts.values().for_each(|part| collect(part, true, names)),
        (_, Value::Array(parts)) => parts.iter().for_each(|part| collect(part, true, names)),
        _ => {}
    }
}
