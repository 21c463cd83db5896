//! The only key to the host layer. This file alone can make one, and does so only for a logged allow.

use std::io;

use super::{Engine, Record};
use crate::domain::{Action, Code, Refusal};

/// Proof that Cedar allowed `A` and that the decision was logged. It owns the action, and using it uses it up.
///
/// It cannot be built,
///
/// ```compile_fail,E0451
/// use cedarchest::policy::{Permit, Request};
/// fn forge(action: Request) -> Permit<Request> { Permit { action } }
/// ```
///
/// copied,
///
/// ```compile_fail,E0308
/// use cedarchest::policy::{Permit, Request};
/// fn copy(permit: &Permit<Request>) -> Permit<Request> { permit.clone() }
/// ```
///
/// parsed,
///
/// ```compile_fail,E0277
/// use cedarchest::policy::{Permit, Request};
/// fn parse(text: &str) -> serde_json::Result<Permit<Request>> { serde_json::from_str(text) }
/// ```
///
/// altered,
///
/// ```compile_fail,E0596
/// use cedarchest::policy::{Permit, Request};
/// fn alter(mut permit: Permit<Request>) { permit.action().action.clear() }
/// ```
///
/// or used twice:
///
/// ```compile_fail,E0382
/// use cedarchest::policy::{Permit, Request};
/// fn twice(permit: Permit<Request>) { permit.into_action(); permit.into_action(); }
/// ```
///
/// It can be looked at and used once:
///
/// ```
/// use cedarchest::policy::{Permit, Request};
/// fn once(permit: Permit<Request>) -> Request { println!("{}", permit.action().action); permit.into_action() }
/// ```
#[derive(Debug)]
#[must_use = "nothing happens until the permit is handed to the host"]
pub struct Permit<A> {
    action: A,
}

impl<A> Permit<A> {
    /// What was allowed.
    pub fn action(&self) -> &A {
        &self.action
    }

    /// Uses the permit up.
    pub fn into_action(self) -> A {
        self.action
    }
}

impl Engine {
    /// Decides `action`, hands the decision to `log`, and mints the permit if both went well.
    pub fn authorize<A: Action>(
        &self,
        mut action: A,
        log: impl FnOnce(&Record) -> io::Result<()>,
    ) -> Result<Permit<A>, Refusal> {
        let requests = action.requests();
        let record = Record { decision: self.decide_or_recall(&requests), requests };
        let logged = log(&record);
        if let Some(mut refusal) = record.decision.refusal() {
            if let Some(detail) = action.detail(refusal.code).filter(|_| refusal.code != Code::NotFound) {
                refusal.message = format!("{} {detail}", refusal.message);
            }
            return Err(refusal);
        }
        if let Some(cause) = logged.err().filter(|_| !action.is_brake()) {
            let message = format!(
                "The decision could not be written to decisions.jsonl, so nothing was done: {cause}. An operator can \
                 look into it with `cedarchest doctor`."
            );
            return Err(Refusal::new(Code::LogUnavailable, message));
        }
        action.withhold(&record.decision.withheld);
        Ok(Permit { action })
    }
}
