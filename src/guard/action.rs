//! Something to be done, and the requests that decide it.

use crate::base::{Code, LabelDue, Needs};
use crate::policy::TypedRequest;

/// When an action's employee takes the labels that come with it.
#[derive(Clone, Copy, PartialEq)]
pub enum Seeing {
    /// With the permit.
    AtOnce,
    /// The same, and it is decided as if it had them: it can pass on what it sees.
    AndActing,
    /// When its feature tells the guard what is shown.
    Later,
}

/// It owns its arguments and derives its requests from them, so what is decided is what is done.
pub trait Action {
    /// The batch of requests that must all be allowed. The first that is refused gives the answer.
    fn requests(&self) -> Vec<TypedRequest>;

    /// Drops the paths that a [sifting](TypedRequest::sifting) request was refused.
    fn withhold(&mut self, _paths: &[String]) {}

    /// Figures or causes to put after the reason of a refusal with this code.
    fn detail(&self, _code: Code) -> Option<String> {
        None
    }

    /// What a person's yes would give this action beyond its employee's settings.
    fn needs(&self) -> Option<Needs> {
        None
    }

    /// The labels that its content has.
    fn carried(&self) -> Vec<LabelDue> {
        Vec::new()
    }

    fn seeing(&self) -> Seeing {
        Seeing::AtOnce
    }

    /// Whether its later requests depend on what the first one reads, so that even a refusal tells of that.
    fn has_looked(&self) -> bool {
        false
    }
}

/// An action that, once allowed, copies all that a home holds into a new fleet.
pub trait MovesTheHome: Action {}

/// Two actions as one batch, with one row in the log: both happen or neither.
impl<A: Action, B: Action> Action for (A, B) {
    fn requests(&self) -> Vec<TypedRequest> {
        self.0.requests().into_iter().chain(self.1.requests()).collect()
    }

    fn withhold(&mut self, paths: &[String]) {
        self.0.withhold(paths);
        self.1.withhold(paths);
    }

    fn detail(&self, code: Code) -> Option<String> {
        self.0.detail(code).or_else(|| self.1.detail(code))
    }

    fn needs(&self) -> Option<Needs> {
        self.0.needs().into_iter().chain(self.1.needs()).reduce(|mut both, second| {
            both.reach.add(&second.reach);
            Needs {
                reach: both.reach,
                session: both.session.or(second.session),
                full_access: both.full_access || second.full_access,
                once_only: both.once_only || second.once_only,
                labels: both.labels,
            }
        })
    }
}
