//! Seeing, adding, changing and removing employees.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::EmployeeName;
use crate::guard::{
    Action, Asker, HomeChangeContext, Matter, NeedsApproval, Operator, OperatorAttributes, Presentation,
};
use crate::home::Switch;
use crate::policy::{NoFacts, Reference, TheGateway, TypedRequest, signatures};

signatures! {
    pub const LIST_EMPLOYEES = "list_employees": OperatorAttributes, TheGateway, NoFacts;
    pub const ADD_EMPLOYEE = "add_employee": OperatorAttributes, TheGateway, WhichEmployee;
    pub const REMOVE_EMPLOYEE = "remove_employee": OperatorAttributes, TheGateway, HomeChangeContext;
    pub const REVEAL_TOKEN = "reveal_token": OperatorAttributes, TheGateway, WhichEmployee;
    pub const SET_SWITCH = "set_switch": OperatorAttributes, TheGateway, SwitchContext;
}

#[derive(Serialize, JsonSchema)]
pub struct WhichEmployee {
    employee: Reference<EmployeeName>,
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
    fn requests(&self) -> Vec<TypedRequest> {
        let context = WhichEmployee { employee: Reference::to(&self.employee.name) };
        vec![ADD_EMPLOYEE.request(self.operator.entity(), TheGateway::entity(), context)]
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
