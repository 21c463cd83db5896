//! Every method, once. The API sends its arguments as JSON and a page as a form; both end up here.

use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::runtime::Handle;

use super::cards::card_views;
use super::grants::grant_views;
use crate::base::locale::Language;
use crate::base::text::excerpt;
use crate::base::{CheckpointId, Code, EmployeeName, Refusal, WorkspaceId};
use crate::gateway::Gateway;
use crate::guard::{Attempt, Gated, Operator, Role, Ruling, Scope};
use crate::home::{Preset, Switch, Threat};
use crate::shell::{Cause, WhichCheckpoint};
use crate::workspaces::Order;

#[derive(Clone, Copy)]
pub(super) enum MethodArguments<'a> {
    Json(&'a [u8]),
    Form(&'a [u8]),
}

impl MethodArguments<'_> {
    pub fn parse<T: DeserializeOwned>(self) -> Result<T, Refusal> {
        let parsed = match self {
            Self::Json(body) => {
                let body = if body.trim_ascii().is_empty() { b"{}" } else { body };
                serde_json::from_slice(body).map_err(|cause| cause.to_string())
            }
            Self::Form(body) => serde_urlencoded::from_bytes(body).map_err(|cause| cause.to_string()),
        };
        parsed
            .map_err(|cause| Refusal::invalid(format!("The arguments do not fit this method: {cause:.300}")))
    }
}

/// Declares a method's arguments and binds each to a variable of its name.
macro_rules! take {
    ($arguments:expr => $($name:ident: $kind:ty),+) => {
        #[derive(Deserialize)]
        struct Body { $($name: $kind),+ }
        let Body { $($name),+ } = $arguments.parse()?;
    };
}

/// Blocks, and must be called on a thread of the runtime's blocking pool.
pub(super) fn run(
    gateway: &Arc<Gateway>,
    operator: &Operator,
    language: Language,
    method: &str,
    arguments: MethodArguments,
) -> Result<Value, Refusal> {
    let call = MethodCall { gateway, operator, language, method, arguments };
    let mut answer = match method.split_once('.') {
        Some(("computer_workspaces", verb)) => call.on_workspaces(verb),
        Some(("sessions", verb)) => call.on_sessions(verb),
        Some(("checkpoints", verb)) => call.on_checkpoints(verb),
        Some(("users", verb)) => call.on_accounts(verb),
        _ => call.on_the_rest(),
    }?;
    let unstored = gateway.guard.settings.brakes.unstored();
    if let Some(answer) = answer.as_object_mut().filter(|_| !unstored.is_empty()) {
        answer.insert("in_memory_only".to_owned(), json!(unstored));
    }
    Ok(answer)
}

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
            _ => return Err(self.unknown()),
        };
        take!(arguments => workspace_id: WorkspaceId, reason: Option<String>);
        let attempt = Attempt::new(operator.clone());
        match gateway.workspaces.order(&attempt, &workspace_id, order, &reason.unwrap_or_default())? {
            Gated::Done(_) => Ok(json!({ "workspace_id": workspace_id })),
            Gated::Waiting { .. } => {
                Err(Refusal::new(Code::ApprovalPending, "This is waiting in the inbox."))
            }
        }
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

    fn on_accounts(&self, verb: &str) -> Result<Value, Refusal> {
        let Self { gateway, operator, arguments, .. } = *self;
        match verb {
            "list" => return Ok(json!(gateway.people.account_list(operator)?)),
            "add" => {
                take!(arguments => name: String, password: String, role: String);
                let role = [Role::Admin, Role::Viewer].into_iter().find(|known| known.to_string() == role);
                let role = role.ok_or_else(|| Refusal::invalid("`role` is `admin` or `viewer`."))?;
                gateway.people.add_account(operator, &name, &password, role)?;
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
            "employees.list" => return Ok(json!({ "employees": gateway.people.employee_rows(operator)? })),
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
            "grants.list" => return Ok(json!(grant_views(gateway, operator, language)?)),
            "grants.revoke" => {
                take!(arguments => id: String);
                gateway.gate.revoke_grant(operator, &id)?;
            }
            "employees.set_switch" => {
                take!(arguments => name: EmployeeName, switch: Switch, on: bool);
                gateway.people.set_switch(operator, &name, switch, on)?;
            }
            "employees.rotate_token" => {
                take!(arguments => name: EmployeeName);
                return match gateway.people.rotate_token(&Attempt::new(operator.clone()), &name)? {
                    Gated::Done(token) => Ok(json!({ "token": token })),
                    Gated::Waiting { .. } => {
                        Err(Refusal::new(Code::ApprovalPending, "This is waiting in the inbox."))
                    }
                };
            }
            "employees.suspend" => {
                take!(arguments => name: EmployeeName);
                gateway.sessions.suspend(&Attempt::new(operator.clone()), &name)?;
            }
            "employees.resume" => {
                take!(arguments => name: EmployeeName);
                gateway.sessions.resume(&Attempt::new(operator.clone()), &name)?;
            }
            "employees.lift_narrowing" => {
                take!(arguments => name: EmployeeName);
                gateway.sessions.lift_narrowing(operator, &name)?;
            }
            "permission.set" => {
                take!(arguments => session_id: String, preset: Preset, acknowledge: Option<bool>);
                gateway.shells.set_preset(operator, &session_id, preset, acknowledge == Some(true))?;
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

    fn unknown(&self) -> Refusal {
        let message = format!("There is no method {}. docs/dashboard.md lists them.", excerpt(self.method));
        Refusal::new(Code::NotFound, message)
    }
}
