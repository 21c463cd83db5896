//! The facts about an employee and about the moment of its call.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString, IntoStaticStr};

use super::{Code, EmployeeName, Entity, Facts, Request, Workspace, WorkspaceId, reference};
use crate::facts;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Display,
    EnumIter,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
pub enum Threat {
    Green,
    Yellow,
    Red,
}

impl Threat {
    pub fn fact(self) -> serde_json::Value {
        reference("Threat", <&str>::from(self))
    }
}

/// Who is calling which tool. The name comes from the transport, never from an argument.
#[derive(Clone, Debug)]
pub struct Caller {
    pub employee: EmployeeName,
    pub tool: &'static str,
    /// Set by the approval gate alone, for the one run that an approval covers.
    pub approved: bool,
}

impl Caller {
    pub fn new(employee: EmployeeName, tool: &'static str) -> Self {
        Self { employee, tool, approved: false }
    }
}

/// An employee as its files describe it now. One that is gone, or whose file is invalid, has every switch off.
#[derive(Clone, Debug)]
pub struct Employee {
    pub name: EmployeeName,
    pub computer_use: bool,
    pub workspaces: bool,
    pub shell: bool,
    pub allowed_tools: Vec<String>,
    pub denied_tools: Vec<String>,
    /// The digest of each owner credential that it holds.
    pub credentials: Arc<BTreeMap<WorkspaceId, String>>,
    /// When an employee of this name was last moved to the trash; 0 for never.
    pub removed_at_ms: i64,
}

impl Employee {
    /// The principal, presenting the credential that it holds for `workspace`, if any.
    pub fn entity(&self, workspace: Option<&WorkspaceId>) -> Entity {
        let credential = workspace.and_then(|id| self.credentials.get(id)).map_or("", String::as_str);
        let attrs = facts! {
            "computerUse": self.computer_use,
            "workspaces": self.workspaces,
            "shell": self.shell,
            "allowedTools": self.allowed_tools,
            "deniedTools": self.denied_tools,
            "credential": credential,
            "removedAt": self.removed_at_ms,
        };
        Entity::new("Employee", self.name.as_str(), attrs)
    }
}

/// What every request of one call has in common.
#[derive(Clone, Debug)]
pub struct Call {
    pub employee: Employee,
    pub tool: &'static str,
    pub approved: bool,
    pub threat: Threat,
    pub now: Timestamp,
    /// What is wrong in the home's files, with the code of the refusal that each would lead to.
    pub problems: Vec<(Code, String)>,
}

impl Call {
    /// A request whose context is `context` and the five facts that every employee action has.
    pub fn request(&self, action: &str, resource: Entity, context: Facts) -> Request {
        Request::new(self.employee.entity(None), action, resource, self.context(context))
    }

    pub fn on_workspace(&self, action: &str, workspace: &Workspace, context: Facts) -> Request {
        Request::new(
            self.employee.entity(Some(&workspace.id)),
            action,
            workspace.entity(),
            self.context(context),
        )
    }

    /// The causes behind a refusal with `code`, for [`Action::detail`](super::Action::detail).
    pub fn detail(&self, code: Code) -> Option<String> {
        let causes: Vec<&str> =
            self.problems.iter().filter(|(of, _)| *of == code).map(|(_, cause)| cause.as_str()).collect();
        (!causes.is_empty()).then(|| causes.join(" "))
    }

    fn context(&self, mut context: Facts) -> Facts {
        let local = self.now.to_zoned_datetime(TimeZone::system());
        context.extend(facts! {
            "tool": self.tool,
            "approved": self.approved,
            "threat": self.threat.fact(),
            "hour": local.hour(),
            "weekday": local.weekday().to_monday_one_offset(),
        });
        context
    }
}
