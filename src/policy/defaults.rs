//! The facts that the schema marks `@default`: each tells a later case of an action from the first.
//!
//! What was written before there was such a fact keeps its meaning. A request without it has the default, and a site's
//! `permit` that does not read it covers the default alone. A `forbid` is left as it is, and so binds every case.

use cedar_policy::{Policy, PolicyId};
use serde_json::{Value, json};

use super::index::covers;
use super::load::Rule;

/// A string in one action's context, and its value where none is given.
#[derive(Clone)]
pub(super) struct DefaultFact {
    pub action: String,
    pub name: String,
    pub value: Value,
}

impl DefaultFact {
    /// `schema` is in Cedar's JSON form.
    pub fn all_of(schema: &Value) -> Vec<Self> {
        let mut all = Vec::new();
        for (action, declared) in schema[""]["actions"].as_object().into_iter().flatten() {
            for (name, fact) in
                declared["appliesTo"]["context"]["attributes"].as_object().into_iter().flatten()
            {
                let value = fact["annotations"].get("default").cloned();
                all.extend(value.map(|value| Self { action: action.clone(), name: name.clone(), value }));
            }
        }
        all
    }

    /// Gives a permit that does not read this fact the condition that it has its default. The condition comes first,
    /// so the permit cannot fail on a request that it was not written for.
    pub fn narrow(&self, rule: &mut Rule) -> Result<(), String> {
        if rule.forbids || rule.label.is_some() || !covers(&rule.policy.action_constraint(), &self.action) {
            return Ok(());
        }
        let mut policy = rule.policy.to_json().map_err(|error| error.to_string())?;
        let of_context = json!({ "left": { "Var": "context" }, "attr": self.name });
        let fact = json!({ ".": of_context });
        if holds(&policy["conditions"], &fact) {
            return Ok(());
        }
        let differs = json!({ "!=": { "left": fact, "right": { "Value": self.value } } });
        let body = json!({ "&&": { "left": { "has": of_context }, "right": differs } });
        let conditions = policy["conditions"].as_array_mut().ok_or("the policy has no conditions")?;
        conditions.insert(0, json!({ "kind": "unless", "body": body }));
        rule.policy =
            Policy::from_json(Some(PolicyId::new(&rule.id)), policy).map_err(|error| error.to_string())?;
        Ok(())
    }
}

fn holds(whole: &Value, part: &Value) -> bool {
    match whole {
        Value::Object(fields) => whole == part || fields.values().any(|inner| holds(inner, part)),
        Value::Array(items) => items.iter().any(|inner| holds(inner, part)),
        _ => false,
    }
}
