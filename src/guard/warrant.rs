//! The requests by which a session or a command began, kept so that a later site policy reaches what is running.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::policy::{Engine, Record, Request, Verdict};

pub struct Warrant {
    requests: Vec<Request>,
    /// The last that had no objection.
    engine: Mutex<Weak<Engine>>,
}

impl Warrant {
    pub(super) fn new(requests: Vec<Request>, engine: Weak<Engine>) -> Self {
        Self { requests, engine: Mutex::new(engine) }
    }

    /// The facts are those of the beginning, so only a change of the policies can make a difference.
    pub(super) fn objection(&self, engine: &Arc<Engine>) -> Option<Record> {
        let (mut last, now) = (self.engine.lock(), Arc::downgrade(engine));
        if self.requests.is_empty() || last.ptr_eq(&now) {
            return None;
        }
        let decision = engine.decide(&self.requests);
        let is_the_sites = |id: &String| engine.rule(id).is_some_and(|rule| rule.site && rule.forbids);
        if decision.verdict == Verdict::Deny && decision.policies.iter().any(is_the_sites) {
            return Some(Record { requests: self.requests.clone(), decision });
        }
        *last = now;
        None
    }
}
