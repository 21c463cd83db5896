//! Listing workspaces, and the six orders about one.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use crate::config::Config;
use crate::domain::administer::{Administer, Order};
use crate::domain::operator::{Binding, Kind, Matter, on_gateway};
use crate::domain::{Code, Facts, Operator, Refusal, Surface, Workspace, WorkspaceId, refusal};
use crate::gateway::Gateway;
use crate::gateway::gate::{Attempt, Gated, Trail};
use crate::gateway::workspaces::Status;

const MAX_REASON_CHARS: usize = 500;
/// An owner that keeps attaching must not be able to outrun an Admin's revoke.
const RETRIES: usize = 50;

/// A workspace as operators see it.
#[derive(Debug, Serialize)]
pub struct WorkspaceRow {
    #[serde(flatten)]
    pub status: Status,
    /// For an ownerless workspace, the name of its last owner.
    pub owner: String,
    pub lease_until: Option<Timestamp>,
    pub state_version: i64,
}

impl WorkspaceRow {
    fn of(workspace: Workspace, config: &Config) -> Self {
        Self {
            status: Status::of(&workspace, config),
            lease_until: workspace.lease_until(),
            state_version: workspace.state_version,
            owner: workspace.owner,
        }
    }
}

impl Gateway {
    /// Every workspace, or those that carry `owner`'s name, oldest first. One decision covers them all.
    pub fn workspace_rows(
        &self,
        operator: &Operator,
        owner: Option<&str>,
    ) -> Result<Vec<WorkspaceRow>, Refusal> {
        let trail = trail(operator, "list", None);
        self.may_list(operator).inspect_err(|refusal| self.log_refused(&trail, refusal))?;
        let config = self.settings.config();
        Ok(self.store.workspaces(owner)?.into_iter().map(|found| WorkspaceRow::of(found, &config)).collect())
    }

    pub fn workspace_row(&self, operator: &Operator, id: &WorkspaceId) -> Result<WorkspaceRow, Refusal> {
        self.may_list(operator)?;
        let found = Some(self.store.workspace(id)?).filter(Workspace::exists).ok_or_else(|| missing(id))?;
        Ok(WorkspaceRow::of(found, &self.settings.config()))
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
        let mut trail = trail(&attempt.operator, (&order).into(), Some(id));
        let workspace = self
            .target(attempt, id, &order, reason)
            .inspect_err(|refusal| self.log_refused(&trail, refusal))?;
        let mut fields = vec![
            ("workspace_id", id.to_string()),
            ("owner", workspace.owner.clone()),
            ("files", workspace.usage.files_used.to_string()),
            ("bytes", workspace.usage.bytes_used.to_string()),
        ];
        let (name, terms) = match &order {
            Order::Reassign(owner) => ("new_owner", owner.as_str()),
            _ => ("reason", reason),
        };
        if !terms.is_empty() {
            fields.push((name, terms.to_owned()));
            trail.details[name] = terms.into();
        }
        let matter = Matter {
            kind: Kind::Workspace,
            action: <&str>::from(&order).to_owned(),
            subject: id.to_string(),
            terms: terms.to_owned(),
            workspace: Some(Binding::of(&workspace)),
            employee: Some(workspace.owner.clone()),
            fields: fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
        };
        let action = |context| Administer {
            operator: attempt.operator.clone(),
            workspace: workspace.clone(),
            order: order.clone(),
            context,
        };
        self.pass(attempt, &trail, &matter, action, |mut permit| {
            let mut retries = 0..RETRIES;
            loop {
                let decided = permit.action().clone();
                match self.store.administer(permit) {
                    // The state moved on meanwhile. Cedar decides again, and refuses if an approval was bound to it.
                    Err(refusal) if refusal.code == Code::Conflict && retries.next().is_some() => {
                        permit =
                            self.authorize(Administer { workspace: self.store.workspace(id)?, ..decided })?;
                    }
                    done => {
                        // Even a delete that failed halfway has taken the lease.
                        self.end_sessions_that_lost(id);
                        return done.map(drop);
                    }
                }
            }
        })
    }

    /// The workspace, if the order's arguments make sense: nobody is asked to approve one that cannot work.
    fn target(
        &self,
        attempt: &Attempt,
        id: &WorkspaceId,
        order: &Order,
        reason: &str,
    ) -> Result<Workspace, Refusal> {
        let (workspace, language) = (self.store.workspace(id)?, attempt.language);
        let checked = if reason.chars().nth(MAX_REASON_CHARS).is_some() {
            Err(refusal!(InvalidArguments, "ops-reason-too-long", most = MAX_REASON_CHARS))
        } else if !workspace.exists() {
            Err(missing(id))
        } else if let Order::Reassign(owner) = order {
            self.require_employee(owner, language)
        } else {
            Ok(())
        };
        // What exists is told only to those who may list it.
        checked.map(|()| workspace).or_else(|refusal| self.may_list(&attempt.operator).and(Err(refusal)))
    }

    fn may_list(&self, operator: &Operator) -> Result<(), Refusal> {
        self.authorize(on_gateway(operator, "list_workspaces", Facts::new())).map(drop)
    }

    fn end_sessions_that_lost(&self, id: &WorkspaceId) {
        for session in self.sessions.all() {
            if session.lease.as_ref().is_some_and(|lease| lease.workspace == *id) {
                // The refusal is the session's end, which is the point.
                let _ = self.tend(&session);
            }
        }
    }
}

fn missing(id: &WorkspaceId) -> Refusal {
    refusal!(NotFound, "ops-no-workspace", id = id.as_str())
}

fn trail<'a>(operator: &'a Operator, action: &str, id: Option<&WorkspaceId>) -> Trail<'a> {
    let event = match operator.surface {
        Surface::Terminal => "computer_workspace_cli_action",
        Surface::Dashboard => "computer_workspace_dashboard_action",
    };
    Trail { operator, event, details: json!({ "action": action, "workspace_id": id }) }
}
