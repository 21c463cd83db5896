//! Listing, adding, changing and removing employees.

use std::path::PathBuf;

use serde::Serialize;

use super::People;
use super::actions::{
    ADD_EMPLOYEE, AddEmployee, LIST_EMPLOYEES, ListEmployees, NewEmployee, REMOVE_EMPLOYEE, RemoveEmployee,
    SET_SWITCH, SetSwitch,
};
use super::host::employees::{self, EmployeeRow};
use crate::base::{EmployeeName, Refusal, refusal};
use crate::guard::{About, Attempt, Gated, Operator, Trail};
use crate::home::{Brake, Switch};

#[derive(Serialize)]
struct Hiring<'a> {
    subject: &'a EmployeeName,
    workspaces: bool,
    shell_roots: &'a [String],
}

#[derive(Serialize)]
struct Switching<'a> {
    subject: &'a EmployeeName,
    switch: Switch,
    on: bool,
}

impl People {
    pub fn employee_rows(&self, operator: &Operator) -> Result<Vec<EmployeeRow>, Refusal> {
        let trail = Trail::new(&self.guard, operator, LIST_EMPLOYEES.name, About { subject: "" });
        Ok(employees::list(&self.guard.settings, trail.check(self.guard.authorize(ListEmployees(operator)))?))
    }

    /// `conflict` if the name is taken.
    pub fn add_employee(&self, operator: &Operator, employee: NewEmployee) -> Result<(), Refusal> {
        self.guard.home().create()?;
        let NewEmployee { name, workspaces, shell_roots } = &employee;
        let details = Hiring { subject: name, workspaces: *workspaces, shell_roots };
        Trail::new(&self.guard, operator, ADD_EMPLOYEE.name, details).run(|| {
            let permit = self
                .guard
                .authorize(AddEmployee { operator: operator.clone(), employee: employee.clone() })?;
            let added = employees::add(self.guard.home(), permit, self.guard.now())?;
            added.then_some(()).ok_or_else(|| refusal!(Conflict, "agent-exists", name = name.as_str()))
        })
    }

    /// Returns the employee's place in the trash. Its workspaces become ownerless.
    pub fn remove_employee(&self, attempt: &Attempt, name: &EmployeeName) -> Result<Gated<PathBuf>, Refusal> {
        let trail = Trail::new(
            &self.guard,
            &attempt.operator,
            REMOVE_EMPLOYEE.name,
            About { subject: name.as_str() },
        );
        // Nobody should be asked to approve the removal of an employee that is not there.
        let admin_exists = trail
            .check(self.guard.settings.require_employee(name).and_then(|()| self.gate.admin_exists()))?;
        let action = RemoveEmployee { operator: attempt.operator.clone(), name: name.clone(), admin_exists };
        self.gate.command(attempt, &trail, &action, |permit| {
            self.gate.withdraw_cards_of(name)?;
            employees::remove(self.guard.home(), permit, self.guard.now())
        })
    }

    pub fn set_switch(
        &self,
        operator: &Operator,
        name: &EmployeeName,
        switch: Switch,
        on: bool,
    ) -> Result<(), Refusal> {
        Trail::new(&self.guard, operator, SET_SWITCH.name, Switching { subject: name, switch, on }).run(
            || {
                let permit = self.guard.authorize(SetSwitch {
                    operator: operator.clone(),
                    name: name.clone(),
                    switch,
                    on,
                })?;
                self.guard.settings.require_employee(name)?;
                let off = Brake::SwitchOff(name.clone(), switch);
                if on {
                    self.guard.settings.brakes.require_stored(|held| *held == off)?;
                    return employees::set_switch(self.guard.home(), &permit);
                }
                self.guard.brake(off, move |home| employees::set_switch(home, &permit))
            },
        )
    }
}
