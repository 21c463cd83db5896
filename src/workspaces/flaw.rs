//! What is wrong with an order's arguments. That shows what exists, so it is told only to those who may list it.

use super::actions::{ListWorkspaces, Order};
use super::share::{MAX_SHARES, ShareAccess, Sharee};
use super::workspace::{State, Workspace};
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
        Order::Share(..) if workspace.lost.is_some() => Err(refusal!(WrongState, "workspace-lost")),
        // The share of an employee or a team that has gone can still be ended.
        Order::Share(with, ShareAccess::None) if workspace.shares.iter().any(|share| share.with == *with) => {
            Ok(workspace)
        }
        Order::Reassign(name) | Order::Share(Sharee::Employee(name), _)
            if workspace.owner == name.as_str() && workspace.state != State::Ownerless =>
        {
            Err(refusal!(WrongState, "ops-owner-already", name = name.as_str()))
        }
        Order::Share(with, ShareAccess::Read | ShareAccess::Write)
            if workspace.shares.iter().filter(|share| share.with != *with).count() >= MAX_SHARES =>
        {
            Err(refusal!(Conflict, "ops-too-many-shares", most = MAX_SHARES))
        }
        Order::Reassign(name) | Order::Share(Sharee::Employee(name), _) => {
            settings.require_employee(name).map(|()| workspace)
        }
        Order::Share(Sharee::Team(team), _) => settings.require_team(team).map(|()| workspace),
        _ => Ok(workspace),
    };
    checked.map_err(Flaw)
}

pub(super) fn missing(id: &WorkspaceId) -> Refusal {
    refusal!(NotFound, "ops-no-workspace", id = id.as_str())
}
