//! Finds the arguments that a rule asks about and no tool takes, which Cedar's own validation lets pass.

use serde_json::Value;

use super::index::covers;
use super::input::InputType;
use super::load::Rule;
use super::tools::INPUT;

/// The arguments that `rule` tests with `has` and that no tool in its scope takes. Cedar takes such a test for false.
pub(super) fn unknown_arguments(rule: &Rule, tools: &[(String, InputType)]) -> Vec<String> {
    let (scope, mut tested) = (rule.written.action_constraint(), Vec::new());
    if rule.text.contains("has")
        && let Ok(policy) = rule.written.to_json()
    {
        gather_tested(&policy["conditions"], &mut tested);
    }
    let in_scope = || tools.iter().filter(|(name, _)| covers(&scope, name));
    let arguments =
        tested.iter().filter_map(|path| path.strip_prefix(&["context".to_owned(), INPUT.to_owned()]));
    let unknown = arguments.filter(|path| !path.is_empty() && !in_scope().any(|(_, input)| input.has(path)));
    unknown.map(|path| path.join(".")).collect()
}

fn gather_tested(expression: &Value, tested: &mut Vec<Vec<String>>) {
    tested.extend(expression.get("has").and_then(|_| path_of(expression)));
    match expression {
        Value::Object(parts) => parts.values().for_each(|part| gather_tested(part, tested)),
        Value::Array(parts) => parts.iter().for_each(|part| gather_tested(part, tested)),
        _ => {}
    }
}

fn path_of(expression: &Value) -> Option<Vec<String>> {
    let Some(step) = expression.get(".").or(expression.get("has")) else {
        return Some(vec![expression["Var"].as_str()?.to_owned()]);
    };
    let names = step["attr"].as_array().map_or(std::slice::from_ref(&step["attr"]), Vec::as_slice);
    Some(
        path_of(&step["left"])?
            .into_iter()
            .chain(names.iter().filter_map(Value::as_str).map(str::to_owned))
            .collect(),
    )
}
