//! What operators do beyond workspaces, and the cards with which anyone asks an Admin for a yes.

mod card;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

pub use card::{Answer, Binding, Card, CardState, Decide, File, Kind, Matter};

use super::{Action, EmployeeName, Entity, Facts, Operator, Request, Surface, Threat, reference};
use crate::facts;

/// How the logs name whoever is at a terminal: "local command line, identity not verified".
pub const TERMINAL: &str = "本機指令列（身分未驗證）";

/// An operator's `agent_id` in the security log.
pub fn logged_name(operator: &Operator) -> &str {
    if operator.surface == Surface::Terminal { TERMINAL } else { &operator.name }
}

/// Whoever runs this process, marked as an agent if it carries an [`identity_variable`].
pub fn at_terminal() -> Operator {
    Operator::terminal(identity_variable().is_some())
}

/// The first variable in this process's environment that marks it as an agent's. An empty one counts.
pub fn identity_variable() -> Option<String> {
    ["CEDARCHEST", "DUDUCLAW"]
        .into_iter()
        .flat_map(|ours| {
            ["AGENT_ID", "AGENT_TOKEN", "SESSION_ID", "TURN_ID"].map(|name| format!("{ours}_{name}"))
        })
        .find(|name| std::env::var_os(name).is_some())
}

/// An operator's request about the home as a whole.
pub fn on_gateway(operator: &Operator, action: &str, context: Facts) -> Request {
    Request::new(operator.entity(), action, Entity::gateway(), context)
}

fn on_employee(operator: &Operator, action: &str, name: &EmployeeName) -> Vec<Request> {
    vec![on_gateway(operator, action, facts! { "employee": reference("Employee", name.as_str()) })]
}

/// What a new employee's `agent.toml` switches on.
#[derive(Clone, Debug)]
pub struct NewEmployee {
    pub name: EmployeeName,
    pub workspaces: bool,
    /// Absolute folders. With none, the shell stays off.
    pub shell_roots: Vec<String>,
}

pub struct AddEmployee {
    pub operator: Operator,
    pub employee: NewEmployee,
}

impl Action for AddEmployee {
    fn requests(&self) -> Vec<Request> {
        on_employee(&self.operator, "add_employee", &self.employee.name)
    }
}

/// The request comes from the approval gate, whose terms are the name.
pub struct RemoveEmployee {
    pub request: Request,
    pub name: EmployeeName,
}

impl Action for RemoveEmployee {
    fn requests(&self) -> Vec<Request> {
        vec![self.request.clone()]
    }
}

pub struct RevealToken {
    pub operator: Operator,
    pub name: EmployeeName,
}

impl Action for RevealToken {
    fn requests(&self) -> Vec<Request> {
        on_employee(&self.operator, "reveal_token", &self.name)
    }
}

/// An on/off setting in `agent.toml`, named as its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Switch {
    ComputerUse,
    Workspace,
    Shell,
}

pub struct SetSwitch {
    pub operator: Operator,
    pub name: EmployeeName,
    pub switch: Switch,
    pub on: bool,
}

impl Action for SetSwitch {
    fn requests(&self) -> Vec<Request> {
        on_employee(&self.operator, "set_switch", &self.name)
    }

    fn is_brake(&self) -> bool {
        !self.on
    }
}

pub struct SetThreat {
    pub operator: Operator,
    pub from: Threat,
    pub level: Threat,
}

impl Action for SetThreat {
    fn requests(&self) -> Vec<Request> {
        vec![on_gateway(&self.operator, "set_threat", facts! { "level": self.level.fact() })]
    }

    fn is_brake(&self) -> bool {
        self.level > self.from
    }
}
