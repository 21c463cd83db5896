//! Changing what an employee's or a team's file says.

use schemars::JsonSchema;
use serde::Serialize;

use super::employees::WhichEmployee;
use crate::base::{EmployeeName, TeamName};
use crate::guard::{Action, Operator, OperatorAttributes};
use crate::home::Switch;
use crate::people::lists::List;
use crate::policy::{Reference, TheGateway, TypedRequest, signatures};

signatures! {
    const EDIT_EMPLOYEE = "edit_employee": OperatorAttributes, TheGateway, WhichEmployee;
    const EDIT_TEAM = "edit_team": OperatorAttributes, TheGateway, WhichTeam;
}

#[derive(Serialize, JsonSchema)]
struct WhichTeam {
    team: Reference<TeamName>,
}

#[derive(Clone, Debug)]
pub enum WhoseFile {
    Employee(EmployeeName),
    Team(TeamName),
    NewTeam(TeamName),
}

impl WhoseFile {
    pub fn name(&self) -> &str {
        match self {
            Self::Employee(name) => name.as_str(),
            Self::Team(name) | Self::NewTeam(name) => name.as_str(),
        }
    }

    pub fn action(&self) -> &'static str {
        if matches!(self, Self::Employee(_)) { EDIT_EMPLOYEE.name } else { EDIT_TEAM.name }
    }
}

/// The settings that get a new value. The rest of the file stays as it is.
#[derive(Clone, Debug, Default)]
pub struct SettingsEdit {
    pub switches: Vec<(Switch, bool)>,
    pub lists: Vec<(List, Vec<String>)>,
}

pub struct EditSettings<'a> {
    pub operator: &'a Operator,
    pub whose: &'a WhoseFile,
    pub edit: &'a SettingsEdit,
}

impl Action for EditSettings<'_> {
    fn requests(&self) -> Vec<TypedRequest> {
        let (operator, gateway) = (self.operator.entity(), TheGateway::entity());
        vec![match self.whose {
            WhoseFile::Employee(name) => {
                EDIT_EMPLOYEE.request(operator, gateway, WhichEmployee { employee: Reference::to(name) })
            }
            WhoseFile::Team(name) | WhoseFile::NewTeam(name) => {
                EDIT_TEAM.request(operator, gateway, WhichTeam { team: Reference::to(name) })
            }
        }]
    }
}
