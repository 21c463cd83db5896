//! Listing, adding, changing and removing employees, and their tokens.

use std::path::PathBuf;

use serde::Serialize;
use subtle::ConstantTimeEq;

use crate::domain::locale::Language;
use crate::domain::operator::{
    AddEmployee, NewEmployee, RemoveEmployee, RevealToken, SetSwitch, Switch, on_gateway,
};
use crate::domain::{Code, EmployeeName, Facts, Operator, Refusal};
use crate::gateway::Gateway;
use crate::gateway::gate::{Attempt, Gated, HomeChange, Trail};
use crate::host::{durable, employees};
use crate::say;

/// An employee's switches as they are in force: all off while its file is invalid.
#[derive(Clone, Debug, Serialize)]
pub struct EmployeeRow {
    pub name: EmployeeName,
    pub computer_use: bool,
    pub workspace: bool,
    pub shell: bool,
    pub roots: Vec<String>,
    pub allowed_domains: Vec<String>,
    pub allowed_tools: Vec<String>,
    pub denied_tools: Vec<String>,
    /// What is wrong with its `agent.toml`.
    pub problem: Option<String>,
}

impl Gateway {
    /// Signs a bearer token in. It stops working when its employee is removed or its file is deleted.
    pub fn identify(&self, token: &str) -> Option<EmployeeName> {
        let name: EmployeeName = token.split_once('.')?.0.parse().ok()?;
        let stored = self.settings.token(&name).ok()??;
        (bool::from(stored.as_bytes().ct_eq(token.as_bytes())) && self.settings.agent(&name).is_some())
            .then_some(name)
    }

    pub fn employee_rows(&self, operator: &Operator) -> Result<Vec<EmployeeRow>, Refusal> {
        let permit = self.authorize(on_gateway(operator, "list_employees", Facts::new()));
        drop(permit.inspect_err(|refusal| {
            self.log_refused(&Trail::of_home(operator, "list_employees", ""), refusal)
        })?);
        let row = |name: EmployeeName| {
            let read = self.settings.agent(&name)?;
            let problem = read.as_ref().err().map(ToString::to_string);
            let config = (*read.unwrap_or_default()).clone();
            Some(EmployeeRow {
                name,
                computer_use: config.computer_use,
                workspace: config.workspace,
                shell: config.shell,
                roots: config.roots,
                allowed_domains: config.allowed_domains,
                allowed_tools: config.allowed_tools,
                denied_tools: config.denied_tools,
                problem,
            })
        };
        Ok(self.settings.employees().into_iter().filter_map(row).collect())
    }

    /// `conflict` if the name is taken.
    pub fn add_employee(&self, operator: &Operator, employee: NewEmployee) -> Result<(), Refusal> {
        // This may be the first command on a new home, and the logs need somewhere to be.
        durable::create_dirs(self.home().root())
            .map_err(|cause| Refusal::storage("create the home", cause))?;
        let name = employee.name.clone();
        let mut trail = Trail::of_home(operator, "add_employee", name.as_str());
        trail.details["workspaces"] = employee.workspaces.into();
        trail.details["shell_roots"] = employee.shell_roots.clone().into();
        self.audited(&trail, || {
            let permit = self.authorize(AddEmployee { operator: operator.clone(), employee })?;
            if employees::add(self.settings.home(), permit, self.now())? {
                return Ok(());
            }
            Err(Refusal::new(Code::Conflict, say!(Language::English, "agent-exists", name = name.as_str())))
        })
    }

    /// Returns the employee's place in the trash. Its workspaces become ownerless.
    pub fn remove_employee(&self, attempt: &Attempt, name: &EmployeeName) -> Result<Gated<PathBuf>, Refusal> {
        // Nobody should be asked to approve the removal of an employee that is not there.
        self.require_employee(name, attempt.language).inspect_err(|refusal| {
            self.log_refused(&Trail::of_home(&attempt.operator, "remove_employee", name.as_str()), refusal);
        })?;
        let fields = vec![("employee".to_owned(), name.to_string())];
        let change = HomeChange {
            action: "remove_employee",
            subject: name.to_string(),
            terms: name.to_string(),
            fields,
        };
        let action = |request| RemoveEmployee { request, name: name.clone() };
        self.change_home(attempt, change, action, |permit| {
            self.withdraw_cards_of(name)?;
            employees::remove(self.settings.home(), permit, self.now())
        })
    }

    /// The employee's bearer token, made on first need.
    pub fn employee_token(&self, operator: &Operator, name: &EmployeeName) -> Result<String, Refusal> {
        self.audited(&Trail::of_home(operator, "reveal_token", name.as_str()), || {
            let permit = self.authorize(RevealToken { operator: operator.clone(), name: name.clone() })?;
            self.require_employee(name, Language::English)?;
            employees::token(self.settings.home(), permit)
        })
    }

    pub fn set_switch(
        &self,
        operator: &Operator,
        name: &EmployeeName,
        switch: Switch,
        on: bool,
    ) -> Result<(), Refusal> {
        let mut trail = Trail::of_home(operator, "set_switch", name.as_str());
        trail.details["switch"] = switch.to_string().into();
        trail.details["on"] = on.into();
        self.audited(&trail, || {
            let permit =
                self.authorize(SetSwitch { operator: operator.clone(), name: name.clone(), switch, on })?;
            self.require_employee(name, Language::English)?;
            employees::set_switch(self.settings.home(), permit)
        })
    }

    pub(super) fn require_employee(&self, name: &EmployeeName, language: Language) -> Result<(), Refusal> {
        let missing = || Refusal::new(Code::NotFound, say!(language, "agent-missing", name = name.as_str()));
        self.settings.agent(name).map(drop).ok_or_else(missing)
    }
}
