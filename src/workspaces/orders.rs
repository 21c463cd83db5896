//! Listing workspaces, and the orders about one.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

use super::Workspaces;
use super::actions::{Administer, ListWorkspaces, Order};
use super::flaw::{self, missing};
use super::share::{Share, ShareAccess, Sharee};
use super::status::WorkspaceStatus;
use super::workspace::{Lost, State, Workspace};
use crate::base::{Code, Refusal, TeamName, WorkspaceId, refusal};
use crate::guard::{Attempt, Gated, Operator, Surface, Trail};
use crate::home::{Brake, Config};

/// An owner that keeps attaching must not be able to outrun an Admin's revoke.
const RETRIES: usize = 50;

/// A workspace as operators see it.
#[derive(Debug, Serialize)]
pub struct WorkspaceRow {
    #[serde(flatten)]
    pub status: WorkspaceStatus,
    /// For an ownerless workspace, the name of its last owner.
    pub owner: String,
    pub shares: Vec<ShareRow>,
    pub lease_until: Option<Timestamp>,
    pub state_version: i64,
    /// How the registry has lost track of it, if it has. `reassign` recovers it.
    pub lost: Option<Lost>,
}

#[derive(Debug, Serialize)]
pub struct ShareRow {
    #[serde(flatten)]
    with: Sharee,
    access: ShareAccess,
    since_revision: i64,
    given_by: String,
    given_at: Timestamp,
}

/// The details of an order's rows in the security log.
#[derive(Default, Serialize)]
struct OrderDetails<'a> {
    workspace_id: Option<&'a WorkspaceId>,
    /// The reason, the new owner or the share, if there is one.
    #[serde(flatten)]
    terms: BTreeMap<&'static str, String>,
}

impl Workspaces {
    /// Every workspace, or those that carry `owner`'s name, oldest first. One decision covers them all.
    pub fn rows(&self, operator: &Operator, owner: Option<&str>) -> Result<Vec<WorkspaceRow>, Refusal> {
        let trail = self.trail(operator, "list", OrderDetails::default());
        let (permit, config) =
            (trail.check(self.guard.authorize(ListWorkspaces(operator)))?, self.guard.settings.config());
        let (all, sight) = (self.store.all(&permit, owner)?.into_iter(), self.guard.sight(operator));
        Ok(all
            .filter(|found| sight.covers_any(found.teams()))
            .map(|found| self.row_of(found, &config))
            .collect())
    }

    pub fn row(&self, operator: &Operator, id: &WorkspaceId) -> Result<WorkspaceRow, Refusal> {
        let found = self.store.one(self.guard.authorize(ListWorkspaces(operator))?, id)?;
        (found.exists() && self.guard.sight(operator).covers_any(found.teams()))
            .then(|| self.row_of(found, &self.guard.settings.config()))
            .ok_or_else(|| missing(id))
    }

    /// A new team must not get what was shared with an earlier one of its name.
    pub fn require_no_leftover_share(&self, operator: &Operator, team: &TeamName) -> Result<(), Refusal> {
        let is_left =
            |row: &WorkspaceRow| row.shares.iter().any(|share| share.with == Sharee::Team(team.clone()));
        match self.rows(operator, None)?.into_iter().find(is_left) {
            Some(row) if self.guard.settings.team_file(team).is_none() => Err(refusal!(
                Conflict,
                "team-has-old-share",
                name = team.as_str(),
                id = row.status.workspace_id.as_str()
            )),
            _ => Ok(()),
        }
    }

    fn row_of(&self, workspace: Workspace, config: &Config) -> WorkspaceRow {
        let share = |share: &Share| ShareRow {
            with: share.with.clone(),
            access: share.access,
            since_revision: share.since_revision,
            given_by: share.given_by.clone(),
            given_at: Timestamp::from_millisecond(share.given_ms).unwrap_or_default(),
        };
        WorkspaceRow {
            status: WorkspaceStatus::of(&workspace, config),
            shares: workspace
                .shares
                .iter()
                .filter(|it| self.store.is_held(&workspace.id, it))
                .map(share)
                .collect(),
            lease_until: workspace.lease_until(),
            state_version: workspace.state_version,
            lost: workspace.lost,
            owner: workspace.owner,
        }
    }

    /// Carries out `order`, or asks for its approval. A session of this gateway that loses the workspace has
    /// ended when this returns; another gateway's ends at its next operation or renewal.
    pub fn order(
        &self,
        attempt: &Attempt,
        id: &WorkspaceId,
        order: Order,
        reason: &str,
    ) -> Result<Gated<()>, Refusal> {
        let operator = &attempt.operator;
        let trail =
            |terms| self.trail(operator, order.name(), OrderDetails { workspace_id: Some(id), terms });
        let workspace = trail(BTreeMap::new()).check(self.sensible(operator, id, &order, reason))?;
        let (owner, is_owned) = (workspace.owner.clone(), workspace.state != State::Ownerless);
        let trail =
            trail(Some(order.terms(reason)).into_iter().filter(|(_, terms)| !terms.is_empty()).collect());
        let trail = if is_owned { trail.concerning(&owner) } else { trail };
        let action = Administer {
            operator: operator.clone(),
            workspace,
            order: order.clone(),
            reason: reason.to_owned(),
        };
        self.gate.command(attempt, &trail, &action, |mut permit| {
            let (fence, revoke) = (Brake::Fence(id.clone()), Brake::Revoke(id.clone()));
            // A terminal's approval is bound to a state version, so its order is stored now or not at all.
            if operator.surface == Surface::Dashboard && matches!(order, Order::Fence | Order::Revoke) {
                let (brake, store) =
                    (if order == Order::Fence { fence } else { revoke }, Arc::clone(&self.store));
                self.guard.brake(brake, move |_| store.store_brake(&permit))?;
                self.holders().inspect(|holders| holders.tend_holders_of(id));
                return Ok(());
            }
            self.guard.settings.brakes.require_stored(|held| *held == fence || *held == revoke)?;
            let mut retries = 0..RETRIES;
            loop {
                let mut decided = permit.action().clone();
                match self.store.administer(permit) {
                    // The state moved on meanwhile. Cedar decides again, and refuses if an approval was bound to it.
                    Err(refusal) if refusal.code == Code::Conflict && retries.next().is_some() => {
                        decided.action.workspace = self.store.workspace(id)?;
                        permit = self.guard.authorize(decided)?;
                    }
                    done => {
                        // Even a delete that failed halfway has taken the lease.
                        self.holders().inspect(|holders| holders.tend_holders_of(id));
                        return done;
                    }
                }
            }
        })
    }

    /// The workspace, if the order's arguments make sense: nobody is asked to approve one that cannot work.
    fn sensible(
        &self,
        operator: &Operator,
        id: &WorkspaceId,
        order: &Order,
        reason: &str,
    ) -> Result<Workspace, Refusal> {
        match flaw::check(self.store.workspace_or_folder(id)?, order, reason, &self.guard.settings) {
            Ok(workspace) => Ok(workspace),
            Err(flaw) => Err(flaw.reveal(self.guard.authorize(ListWorkspaces(operator))?)),
        }
    }

    fn trail<'a>(
        &'a self,
        operator: &'a Operator,
        action: &'static str,
        details: OrderDetails<'a>,
    ) -> Trail<'a, OrderDetails<'a>> {
        Trail::new(&self.guard, operator, action, details).under(match operator.surface {
            Surface::Terminal => "computer_workspace_cli_action",
            Surface::Dashboard => "computer_workspace_dashboard_action",
        })
    }
}
