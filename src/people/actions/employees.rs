//! Seeing, adding, changing and removing employees.

use schemars::JsonSchema;
use serde::Serialize;

use serde_json::json;

use crate::base::secret::sha256_hex;
use crate::base::{EmployeeName, TeamName};
use crate::guard::{
    Action, Asker, HomeChangeContext, Matter, NeedsApproval, Operator, OperatorAttributes, Presentation,
};
use crate::home::Switch;
use crate::policy::{NoFacts, Reference, TheGateway, TypedRequest, signatures};

signatures! {
    pub const LIST_EMPLOYEES = "list_employees": OperatorAttributes, TheGateway, NoFacts;
    pub const ADD_EMPLOYEE = "add_employee": OperatorAttributes, TheGateway, WhichEmployee;
    pub const JOIN_TEAM = "join_team": OperatorAttributes, TheGateway, HomeChangeContext;
    pub const REMOVE_EMPLOYEE = "remove_employee": OperatorAttributes, TheGateway, HomeChangeContext;
    pub const REVEAL_TOKEN = "reveal_token": OperatorAttributes, TheGateway, WhichEmployee;
    pub const SET_SWITCH = "set_switch": OperatorAttributes, TheGateway, SwitchContext;
}

#[derive(Serialize, JsonSchema)]
pub struct WhichEmployee {
    pub(super) employee: Reference<EmployeeName>,
}

#[derive(Serialize, JsonSchema)]
pub struct SwitchContext {
    employee: Reference<EmployeeName>,
    on: bool,
}

pub struct ListEmployees<'a>(pub &'a Operator);

impl Action for ListEmployees<'_> {
    fn requests(&self) -> Vec<TypedRequest> {
        vec![LIST_EMPLOYEES.request(self.0.entity(), TheGateway::entity(), NoFacts {})]
    }
}

/// What the `agent.toml` of each of some new employees says.
#[derive(Clone, Debug, Default, Serialize)]
pub struct NewEmployees {
    pub names: Vec<EmployeeName>,
    pub workspaces: bool,
    /// Absolute folders. With none, the shell stays off.
    pub shell_roots: Vec<String>,
    pub teams: Vec<TeamName>,
}

pub struct AddEmployee<'a> {
    pub operator: &'a Operator,
    pub name: &'a EmployeeName,
    pub workspaces: bool,
    pub shell_roots: &'a [String],
}

impl Action for AddEmployee<'_> {
    fn requests(&self) -> Vec<TypedRequest> {
        let context = WhichEmployee { employee: Reference::to(self.name) };
        vec![ADD_EMPLOYEE.request(self.operator.entity(), TheGateway::entity(), context)]
    }
}

#[derive(Clone)]
pub struct JoinTeams {
    pub operator: Operator,
    pub new: NewEmployees,
    pub admin_exists: bool,
}

impl NeedsApproval for JoinTeams {
    fn asker(&self) -> Asker<'_> {
        Asker::Operator(&self.operator)
    }

    fn matter(&self) -> Matter {
        fn listed(items: &[impl ToString]) -> String {
            items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
        }
        let NewEmployees { names, workspaces, shell_roots, teams } = &self.new;
        let switches =
            [("computer_use", *workspaces), ("workspace", *workspaces), ("shell", !shell_roots.is_empty())];
        let switches: Vec<&str> =
            switches.into_iter().filter(|(_, on)| *on).map(|(switch, _)| switch).collect();
        let fields = [
            ("employees", listed(names)),
            ("teams", listed(teams)),
            ("switches", listed(&switches)),
            ("roots", shell_roots.join("\n")),
        ];
        let fields = fields
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(name, value)| (name.to_owned(), value));
        Matter::of_home(
            JOIN_TEAM.name,
            listed(teams),
            sha256_hex(json!(self.new).to_string()),
            fields.collect(),
        )
    }

    fn request(&self, approval: Presentation) -> TypedRequest {
        let context = HomeChangeContext { approval, admin_exists: self.admin_exists };
        JOIN_TEAM.request(self.operator.entity(), TheGateway::entity(), context)
    }
}

#[derive(Clone)]
pub struct RemoveEmployee {
    pub operator: Operator,
    pub name: EmployeeName,
    pub admin_exists: bool,
}

impl NeedsApproval for RemoveEmployee {
    fn asker(&self) -> Asker<'_> {
        Asker::Operator(&self.operator)
    }

    fn matter(&self) -> Matter {
        let name = || self.name.to_string();
        let fields = vec![("employee".to_owned(), name())];
        Matter { concerns: Some(name()), ..Matter::of_home(REMOVE_EMPLOYEE.name, name(), name(), fields) }
    }

    fn request(&self, approval: Presentation) -> TypedRequest {
        let context = HomeChangeContext { approval, admin_exists: self.admin_exists };
        REMOVE_EMPLOYEE.request(self.operator.entity(), TheGateway::entity(), context)
    }
}

pub struct RevealToken {
    pub operator: Operator,
    pub name: EmployeeName,
}

impl Action for RevealToken {
    fn requests(&self) -> Vec<TypedRequest> {
        let context = WhichEmployee { employee: Reference::to(&self.name) };
        vec![REVEAL_TOKEN.request(self.operator.entity(), TheGateway::entity(), context)]
    }
}

pub struct SetSwitch {
    pub operator: Operator,
    pub name: EmployeeName,
    pub switch: Switch,
    pub on: bool,
}

impl Action for SetSwitch {
    fn requests(&self) -> Vec<TypedRequest> {
        let context = SwitchContext { employee: Reference::to(&self.name), on: self.on };
        vec![SET_SWITCH.request(self.operator.entity(), TheGateway::entity(), context)]
    }
}
