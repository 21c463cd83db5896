//! Remembers each principal's last allowed request. A decision depends on nothing but the policies and the
//! facts, so the very same facts get it again; facts are still gathered afresh and the decision is still logged.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::decision::{Decision, Verdict};
use super::request::Request;

const MAX_PRINCIPALS: usize = 256;

/// Belongs to one slice of one engine, and goes when the policies change.
#[derive(Default)]
pub(super) struct Memo(Mutex<HashMap<String, (Request, Decision)>>);

impl Memo {
    /// `path_matters` is false if no policy of the slice can see `context.path`.
    pub fn recall_or(
        &self,
        request: &Request,
        path_matters: bool,
        decide: impl FnOnce() -> Decision,
    ) -> Decision {
        if let Some((last, decision)) = self.0.lock().get(&request.principal.id)
            && same_question(last, request, path_matters)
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

fn same_question(last: &Request, next: &Request, path_matters: bool) -> bool {
    let Request { principal, action, resource, context, paths, sizes, sift } = next;
    let same_fact = |((name, fact), (last_name, last_fact)): (
        (&String, &serde_json::Value),
        (&String, &serde_json::Value),
    )| {
        let is_of_the_path = || (name == "path" && fact.is_string()) || (name == "size" && fact.is_i64());
        name == last_name && (fact == last_fact || (!path_matters && is_of_the_path()))
    };
    (action, paths, sizes, sift, context.len())
        == (&last.action, &last.paths, &last.sizes, &last.sift, last.context.len())
        && context.iter().zip(&last.context).all(same_fact)
        && (principal, resource) == (&last.principal, &last.resource)
}
