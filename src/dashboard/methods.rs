//! Every method, once. The API sends its arguments as JSON and a page as a form; both end up here.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::runtime::Handle;

use super::arguments::{MethodArguments, Texts, given, take};
use super::cards::card_views;
use super::grants::grant_views;
use super::staff::{done, on_staff};
use crate::base::locale::Language;
use crate::base::text::excerpt;
use crate::base::{CheckpointId, Code, EmployeeName, Refusal, ServerName, WorkspaceId, refusal};
use crate::gateway::Gateway;
use crate::guard::{Attempt, Operator, Role, Ruling, Scope};
use crate::home::{Preset, Threat};
use crate::shell::{Cause, WhichCheckpoint};
use crate::workspaces::{Order, ShareAccess, Sharee};

/// More than a page shows.
const MAX_ANSWERS_AT_ONCE: usize = 200;

/// Blocks, and must be called on a thread of the runtime's blocking pool.
pub(super) fn run(
    gateway: &Arc<Gateway>,
    operator: &Operator,
    language: Language,
    method: &str,
    arguments: MethodArguments,
) -> Result<Value, Refusal> {
    let call = MethodCall { gateway, operator, language, method, arguments };
    let answer = match method.split_once('.') {
        Some(("computer_workspaces", verb)) => call.on_workspaces(verb),
        Some(("sessions", verb)) => call.on_sessions(verb),
        Some(("checkpoints", verb)) => call.on_checkpoints(verb),
        Some(("servers", verb)) => call.on_servers(verb),
        Some(("users", verb)) => call.on_accounts(verb),
        Some(("employees" | "teams", _)) => on_staff(gateway, operator, method, arguments)
            .and_then(|answer| answer.ok_or_else(|| call.unknown())),
        _ => call.on_the_rest(),
    };
    let is_open_to_viewers =
        method.ends_with(".list") || ["employees.timeline", "users.set_password"].contains(&method);
    let mut answer = answer
        .map_err(|refusal| if is_open_to_viewers { refusal } else { discreet(gateway, operator, refusal) })?;
    let unstored = gateway.guard.settings.brakes.unstored();
    let is_told = !unstored.is_empty() && gateway.guard.sight(operator).is_whole();
    if let Some(answer) = answer.as_object_mut().filter(|_| is_told) {
        answer.insert("in_memory_only".to_owned(), json!(unstored));
    }
    Ok(answer)
}

/// Why a change failed tells what exists, and in what state. An account that is limited to teams is not told.
pub(super) fn discreet(gateway: &Gateway, operator: &Operator, refusal: Refusal) -> Refusal {
    if gateway.guard.sight(operator).is_whole() {
        refusal
    } else {
        refusal!(Forbidden, "dash-viewer-only-looks")
    }
}

#[derive(Clone, Copy)]
struct MethodCall<'a> {
    gateway: &'a Arc<Gateway>,
    operator: &'a Operator,
    language: Language,
    method: &'a str,
    arguments: MethodArguments<'a>,
}

impl MethodCall<'_> {
    fn on_workspaces(&self, verb: &str) -> Result<Value, Refusal> {
        let Self { gateway, operator, arguments, .. } = *self;
        let order = match verb {
            "list" => {
                take!(arguments => owner: Option<String>);
                return Ok(json!({ "workspaces": gateway.workspaces.rows(operator, owner.as_deref())? }));
            }
            "restore" => return Ok(json!(gateway.workspaces.roll_back(operator, arguments.parse()?)?)),
            "purge" => {
                take!(arguments => workspace_id: WorkspaceId, path: String);
                return Ok(
                    json!({ "versions": gateway.workspaces.purge_history(operator, &workspace_id, &path)? }),
                );
            }
            "fence" => Order::Fence,
            "revoke" => Order::Revoke,
            "regrant" => Order::Regrant,
            "renew" => Order::Renew,
            "delete" => Order::Delete,
            "reassign" => {
                take!(arguments => owner: EmployeeName);
                Order::Reassign(owner)
            }
            "share" => {
                take!(arguments => employee: Option<String>, team: Option<String>, access: ShareAccess);
                Order::Share(Sharee::either(given(employee)?, given(team)?)?, access)
            }
            _ => return Err(self.unknown()),
        };
        take!(arguments => workspace_id: WorkspaceId, reason: Option<String>);
        let attempt = Attempt::new(operator.clone());
        done(gateway.workspaces.order(&attempt, &workspace_id, order, &reason.unwrap_or_default())?)?;
        Ok(json!({ "workspace_id": workspace_id }))
    }

    fn on_sessions(&self, verb: &str) -> Result<Value, Refusal> {
        let Self { gateway, operator, arguments, .. } = *self;
        if verb == "list" {
            return Ok(json!({ "sessions": gateway.sessions.list(operator)? }));
        }
        let paused = match verb {
            "pause" => Some(true),
            "resume" => Some(false),
            "stop" => None,
            _ => return Err(self.unknown()),
        };
        take!(arguments => session_id: String);
        match paused {
            Some(paused) => gateway.sessions.pause(operator, &session_id, paused)?,
            None => Handle::current().block_on(gateway.sessions.stop(operator, &session_id))?,
        }
        Ok(json!({ "session_id": session_id }))
    }

    fn on_checkpoints(&self, verb: &str) -> Result<Value, Refusal> {
        let Self { gateway, operator, arguments, .. } = *self;
        match verb {
            "list" => {
                take!(arguments => employee: EmployeeName);
                let mut list = gateway.shells.checkpoints(operator, Some(employee))?;
                // Each of the others has a command.
                list.checkpoints.retain(|checkpoint| checkpoint.cause != Cause::Outside);
                Ok(json!(list))
            }
            "restore" => {
                take!(arguments => id: CheckpointId, path: Option<String>, acknowledge: Option<bool>);
                let which = WhichCheckpoint { id, path };
                Ok(json!(gateway.shells.restore_checkpoint(operator, &which, acknowledge == Some(true))?))
            }
            _ => Err(self.unknown()),
        }
    }

    fn on_servers(&self, verb: &str) -> Result<Value, Refusal> {
        let (Self { gateway, operator, arguments, .. }, attempt) =
            (*self, Attempt::new(self.operator.clone()));
        match verb {
            "list" => return Ok(json!(gateway.servers.list(operator)?)),
            "pin" => {
                take!(arguments => name: ServerName, seen: String);
                done(gateway.servers.accept_changes(&attempt, name, &seen)?)?;
            }
            "remove" => {
                take!(arguments => name: ServerName);
                done(gateway.servers.remove(&attempt, &name)?)?;
            }
            _ => return Err(self.unknown()),
        }
        Ok(json!({}))
    }

    fn on_accounts(&self, verb: &str) -> Result<Value, Refusal> {
        let Self { gateway, operator, arguments, .. } = *self;
        match verb {
            "list" => return Ok(json!(gateway.people.account_list(operator)?)),
            "add" => {
                arguments.refuse_others_than(&["name", "password", "role", "teams"])?;
                take!(arguments => name: String, password: String, role: String, teams: Option<Texts>);
                let role = [Role::Admin, Role::Viewer].into_iter().find(|known| known.to_string() == role);
                let role = role.ok_or_else(|| Refusal::invalid("`role` is `admin` or `viewer`."))?;
                gateway.people.add_account(
                    operator,
                    &name,
                    &password,
                    role,
                    teams.map(|teams| teams.names()).transpose()?,
                )?;
            }
            "remove" => {
                take!(arguments => name: String);
                gateway.people.remove_account(operator, &name)?;
            }
            "set_password" => {
                take!(arguments => current: String, password: String);
                gateway.people.change_password(operator, &current, &password)?;
            }
            _ => return Err(self.unknown()),
        }
        Ok(json!({}))
    }

    fn on_the_rest(&self) -> Result<Value, Refusal> {
        let Self { gateway, operator, language, method, arguments } = *self;
        match method {
            "approvals.list" => return Ok(json!({ "approvals": card_views(gateway, operator, language)? })),
            "metrics.issue_token" => {
                return Ok(json!({ "token": gateway.people.issue_scrape_token(operator)? }));
            }
            "approvals.decide" => {
                take!(arguments => id: String, approve: bool, scope: Option<Scope>, note: Option<String>, acknowledge: Option<bool>);
                let (scope, acknowledged) = (scope.unwrap_or_default(), acknowledge == Some(true));
                if let Some(grant) =
                    gateway.gate.decide(operator, &id, Ruling { approve, scope, note, acknowledged })?
                {
                    return Ok(json!({ "grant_id": grant }));
                }
            }
            "approvals.decide_many" => return self.decide_many(),
            "grants.list" => return Ok(json!(grant_views(gateway, operator, language)?)),
            "grants.revoke" => {
                take!(arguments => id: String);
                gateway.gate.revoke_grant(operator, &id)?;
            }
            "permission.set" => {
                take!(arguments => session_id: String, preset: Preset, acknowledge: Option<bool>);
                let set = gateway.shells.set_preset(operator, &session_id, preset, acknowledge == Some(true));
                set.map_err(|refusal| gateway.sessions.or_held_elsewhere(&session_id, refusal))?;
            }
            "permission.set_default" => {
                take!(arguments => preset: Preset, acknowledge: Option<bool>);
                gateway.shells.set_default_preset(operator, preset, acknowledge == Some(true))?;
            }
            "threat.set" => {
                take!(arguments => level: String);
                let level = level.parse::<Threat>();
                gateway.oversight.set_threat(
                    operator,
                    level.map_err(|_| Refusal::invalid("`level` is GREEN, YELLOW or RED."))?,
                )?;
            }
            _ => return Err(self.unknown()),
        }
        Ok(json!({}))
    }

    /// Each card is answered by itself, for once. None that needs an acknowledgement gets a yes this way.
    fn decide_many(&self) -> Result<Value, Refusal> {
        take!(self.arguments => ids: Option<Texts>, approve: bool, note: Option<String>);
        let mut ids = ids.map(|ids| ids.entries()).unwrap_or_default();
        if !(1..=MAX_ANSWERS_AT_ONCE).contains(&ids.len()) {
            return Err(refusal!(InvalidArguments, "dash-choose-cards", most = MAX_ANSWERS_AT_ONCE));
        }
        let mut seen = std::collections::HashSet::new();
        ids.retain(|id| seen.insert(id.clone()));
        let (mut decided, mut refused) = (Vec::new(), Vec::new());
        for id in ids {
            match self.gateway.gate.decide(
                self.operator,
                &id,
                Ruling { note: note.clone(), ..approve.into() },
            ) {
                Ok(_) => decided.push(id),
                Err(refusal) if refusal.code == Code::Forbidden => return Err(refusal),
                Err(refusal) => refused
                    .push(json!({ "id": id, "code": refusal.code, "message": refusal.text(self.language) })),
            }
        }
        Ok(json!({ "decided": decided, "refused": refused }))
    }

    fn unknown(&self) -> Refusal {
        let message = format!("There is no method {}. docs/api.md lists them.", excerpt(self.method));
        Refusal::new(Code::NotFound, message)
    }
}
