//! The labels that come with an action.

use crate::base::{EmployeeName, LabelDue};
use crate::guard::action::Action;
use crate::policy::{Engine, EntityType, Request};

/// What the policies give for `requests`, and what the action's content carries. An operator takes none.
pub fn due_for(
    action: &dyn Action,
    engine: &Engine,
    requests: &[Request],
    withheld: &[String],
) -> Vec<LabelDue> {
    if requests.first().is_none_or(|first| first.principal.kind != EmployeeName::NAME) {
        return Vec::new();
    }
    requests.iter().flat_map(|request| engine.labels_due(request, withheld)).chain(action.carried()).collect()
}
