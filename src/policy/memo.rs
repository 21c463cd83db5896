//! Remembers each principal's last allowed request. A decision depends on nothing but the policies and the
//! facts, so the very same facts get it again; facts are still gathered afresh and the decision is still logged.

use std::collections::HashMap;

use parking_lot::Mutex;
use serde_json::Value;

use super::decision::{Decision, Verdict};
use super::request::{Entity, Request};

const MAX_PRINCIPALS: usize = 256;

/// Belongs to one slice of one engine, and goes when the policies change.
#[derive(Default)]
pub(super) struct Memo(Mutex<HashMap<String, (Request, Decision)>>);

impl Memo {
    /// The two flags are false if no policy of the slice can see `context.path`, or `principal.usage`.
    pub fn recall_or(
        &self,
        request: &Request,
        (path_matters, usage_matters): (bool, bool),
        decide: impl FnOnce() -> Decision,
    ) -> Decision {
        if let Some((last, decision)) = self.0.lock().get(&request.principal.id)
            && same_question(last, request, path_matters, usage_matters)
        {
            return decision.clone();
        }
        let decision = decide();
        if decision.verdict == Verdict::Allow && request.paths.is_empty() {
            let mut memo = self.0.lock();
            if memo.len() >= MAX_PRINCIPALS {
                memo.clear();
            }
            memo.insert(request.principal.id.clone(), (request.clone(), decision.clone()));
        }
        decision
    }
}

fn same_question(last: &Request, next: &Request, path_matters: bool, usage_matters: bool) -> bool {
    let Request { principal, action, resource, context, paths, sizes, sift } = next;
    let same_fact = |((name, fact), (last_name, last_fact)): ((&String, &Value), (&String, &Value))| {
        let is_of_the_path = || (name == "path" && fact.is_string()) || (name == "size" && fact.is_i64());
        name == last_name && (fact == last_fact || (!path_matters && is_of_the_path()))
    };
    (action, paths, sizes, sift, context.len())
        == (&last.action, &last.paths, &last.sizes, &last.sift, last.context.len())
        && context.iter().zip(&last.context).all(same_fact)
        && *resource == last.resource
        && same_principal(&last.principal, principal, usage_matters)
}

fn same_principal(last: &Entity, next: &Entity, usage_matters: bool) -> bool {
    let Entity { kind, id, attrs, parents } = next;
    let are_counters = |fact: &Value, other: &Value| {
        let (fact, other) = (fact.as_object(), other.as_object());
        fact.zip(other)
            .is_some_and(|(fact, other)| fact.keys().eq(other.keys()) && fact.values().all(Value::is_i64))
    };
    (kind, id, parents, attrs.len()) == (&last.kind, &last.id, &last.parents, last.attrs.len())
        && attrs.iter().zip(&last.attrs).all(|((name, fact), (last_name, last_fact))| {
            name == last_name
                && (fact == last_fact || (!usage_matters && name == "usage" && are_counters(fact, last_fact)))
        })
}
