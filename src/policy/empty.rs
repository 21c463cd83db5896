//! The facts that the schema marks `@empty`. A policy reads them without `has`, and a request may leave them out.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use super::request::Facts;

/// By the name of their action or entity type.
pub(super) struct EmptyFacts(HashMap<String, Facts>);

impl EmptyFacts {
    /// `schema` is in Cedar's JSON form.
    pub fn of(schema: &Value) -> Self {
        let each = |part: &str, record: &'static str| {
            let declared = schema[""][part].as_object().into_iter().flatten();
            declared.filter_map(move |(owner, it)| {
                let marked = fields(it.pointer(record)?)
                    .filter(|(_, fact)| fact["annotations"].get("empty").is_some());
                Some((owner.clone(), marked.map(|(name, fact)| (name.clone(), empty(fact))).collect()))
            })
        };
        Self(each("actions", "/appliesTo/context").chain(each("entityTypes", "/shape")).collect())
    }

    /// The facts of `owner` that are `given`, and the empty ones that are not.
    pub fn complete<'a>(
        &'a self,
        owner: &str,
        given: &'a Facts,
    ) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
        let all = self.0.get(owner).into_iter().flatten();
        given.iter().chain(all.filter(|(name, _)| !given.contains_key(*name)))
    }
}

fn fields(record: &Value) -> impl Iterator<Item = (&String, &Value)> {
    record["attributes"].as_object().into_iter().flatten()
}

fn empty(declared: &Value) -> Value {
    match declared["type"].as_str() {
        Some("Set") => json!([]),
        Some("Record") => {
            fields(declared).map(|(name, fact)| (name.clone(), empty(fact))).collect::<Map<_, _>>().into()
        }
        _ => json!(0),
    }
}
