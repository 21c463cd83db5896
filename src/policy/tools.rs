//! The pinned tools of other servers as actions: each is declared as `call_tool` is, has its own `input`, and is in that group.

use cedar_policy::{Policy, PolicyId};
use serde_json::{Value, json};

use super::input::InputType;

pub(crate) const CALL_TOOL: &str = "call_tool";
pub(super) const INPUT: &str = "input";
pub(super) const INEXACT: &str = "inexact";

/// No action of the schema has `__` in its name.
pub(crate) fn is_a_tool(action: &str) -> bool {
    action.contains("__")
}

/// Whether `action in Action::"group"`.
pub(crate) fn is_in_group(action: &str, group: &str) -> bool {
    action == group || (group == CALL_TOOL && is_a_tool(action))
}

/// Adds `tools` to a schema in Cedar's JSON form, unless that is of a release without them.
pub(super) fn declare(schema: &mut Value, tools: &[(String, InputType)]) {
    let actions = &mut schema[""]["actions"];
    let Some(group) = actions.get(CALL_TOOL).cloned() else { return };
    for (name, input) in tools {
        actions[name] = group.clone();
        actions[name]["memberOf"] = json!([{ "id": CALL_TOOL }]);
        actions[name]["appliesTo"]["context"]["attributes"][INPUT] = input.declared();
    }
}

/// `policy` with `in` wherever it says that the action *is* `call_tool`, if it says so. No call is, so a `forbid` that
/// was left as written would bind nothing.
pub(super) fn meaning_the_group(policy: &Policy, id: &str) -> Result<Option<Policy>, String> {
    let written = policy.to_json().map_err(|error| error.to_string())?;
    let mut meant = written.clone();
    if meant["action"]["entity"]["id"] == CALL_TOOL {
        meant["action"]["op"] = "in".into();
    }
    widen(&mut meant["conditions"]);
    let parse = |meant| Policy::from_json(Some(PolicyId::new(id)), meant).map_err(|error| error.to_string());
    (meant != written).then_some(meant).map(parse).transpose()
}

fn widen(expression: &mut Value) {
    let action = json!({ "Var": "action" });
    for operator in ["==", "!=", "contains"] {
        let sides = [&expression[operator]["left"], &expression[operator]["right"]];
        let names_the_group = |side: &&Value| side.to_string().contains(&format!("\"{CALL_TOOL}\""));
        let group = sides.into_iter().filter(|_| sides.contains(&&action)).find(names_the_group).cloned();
        if let Some(group) = group {
            let within = json!({ "in": { "left": action, "right": group } });
            *expression = if operator == "!=" { json!({ "!": { "arg": within } }) } else { within };
            return;
        }
    }
    match expression {
        Value::Object(parts) => parts.values_mut().for_each(widen),
        Value::Array(parts) => parts.iter_mut().for_each(widen),
        _ => {}
    }
}
