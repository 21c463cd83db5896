//! What is wrong with an order's arguments. That shows what exists, so it is told only to those who may list it.

use super::actions::{ListWorkspaces, Order};
use super::workspace::Workspace;
use crate::base::{Refusal, WorkspaceId, refusal};
use crate::guard::Permit;
use crate::home::Settings;

const MAX_REASON_CHARS: usize = 500;

/// It cannot be printed, compared or returned as a refusal until it is revealed.
pub(super) struct Flaw(Refusal);

impl Flaw {
    pub fn reveal(self, _: Permit<ListWorkspaces>) -> Refusal {
        self.0
    }
}

pub(super) fn check(
    workspace: Workspace,
    order: &Order,
    reason: &str,
    settings: &Settings,
) -> Result<Workspace, Flaw> {
    let checked = match order {
        _ if reason.chars().nth(MAX_REASON_CHARS).is_some() => {
            Err(refusal!(InvalidArguments, "ops-reason-too-long", most = MAX_REASON_CHARS))
        }
        _ if !workspace.exists() => Err(missing(&workspace.id)),
        Order::Reassign(owner) => settings.require_employee(owner).map(|()| workspace),
        _ => Ok(workspace),
    };
    checked.map_err(Flaw)
}

pub(super) fn missing(id: &WorkspaceId) -> Refusal {
    refusal!(NotFound, "ops-no-workspace", id = id.as_str())
}
