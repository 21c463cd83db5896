//! Listing, adding, changing and removing employees, and their teams.

use std::collections::HashSet;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::People;
use super::actions::{
    ADD_EMPLOYEE, AddEmployee, EditSettings, JOIN_TEAM, JoinTeams, LIST_EMPLOYEES, ListEmployees,
    NewEmployees, REMOVE_EMPLOYEE, RemoveEmployee, SET_SWITCH, SetSwitch, SettingsEdit, WhoseFile,
};
use super::host::{EmployeeRow, TeamRow, editing, employees};
use super::lists::List;
use crate::base::{EmployeeName, Refusal, TeamName, refusal};
use crate::guard::{About, Attempt, Gated, Operator, Trail};
use crate::home::{Brake, Settings, Switch};

const MAX_ADDED_AT_ONCE: usize = 500;

#[derive(Serialize)]
struct Hiring<'a> {
    subject: &'a EmployeeName,
    workspaces: bool,
    shell_roots: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    teams: &'a [TeamName],
}

#[derive(Serialize)]
struct Editing<'a> {
    subject: &'a str,
    #[serde(flatten)]
    set: Map<String, Value>,
}

#[derive(Debug, Serialize)]
pub struct Staff {
    pub employees: Vec<EmployeeRow>,
    pub teams: Vec<TeamRow>,
}

fn taken(name: &EmployeeName) -> Refusal {
    refusal!(Conflict, "agent-exists", name = name.as_str())
}

#[derive(Serialize)]
struct Switching<'a> {
    subject: &'a EmployeeName,
    switch: Switch,
    on: bool,
}

impl People {
    pub fn employee_rows(&self, operator: &Operator) -> Result<Vec<EmployeeRow>, Refusal> {
        Ok(self.staff(operator)?.employees)
    }

    /// The employees and the teams, by one decision.
    pub fn staff(&self, operator: &Operator) -> Result<Staff, Refusal> {
        let trail = Trail::new(&self.guard, operator, LIST_EMPLOYEES.name, About { subject: "" });
        let (permit, sight) =
            (trail.check(self.guard.authorize(ListEmployees(operator)))?, self.guard.sight(operator));
        let settings = &self.guard.settings;
        let mut staff = Staff {
            employees: employees::list(&self.guard, &permit),
            teams: employees::list_teams(settings, &permit),
        };
        staff.employees.retain(|row| sight.covers_teams(row.in_force.list(List::Teams)));
        staff.teams.retain(|row| sight.covers_any(std::slice::from_ref(&row.name)));
        Ok(staff)
    }

    /// Adds none of them if a name is taken. Joining a team goes through the gate.
    pub fn add_employees(&self, attempt: &Attempt, new: &NewEmployees) -> Result<Gated<()>, Refusal> {
        let operator = &attempt.operator;
        self.guard.home().create()?;
        let add_all = |joining: Option<&_>| {
            new.names.iter().try_for_each(|name| {
                let (workspaces, shell_roots) = (new.workspaces, &new.shell_roots[..]);
                let details = Hiring { subject: name, workspaces, shell_roots, teams: &new.teams };
                let add = || {
                    let permit =
                        self.guard.authorize(AddEmployee { operator, name, workspaces, shell_roots })?;
                    if name == &new.names[0] {
                        self.require_free(&new.names)?;
                    }
                    let added = employees::add(self.guard.home(), permit, joining, self.guard.now())?;
                    added.then_some(()).ok_or_else(|| taken(name))
                };
                Trail::new(&self.guard, operator, ADD_EMPLOYEE.name, details)
                    .concerning(name.as_str())
                    .run(add)
            })
        };
        if !(1..=MAX_ADDED_AT_ONCE).contains(&new.names.len()) {
            return Err(refusal!(InvalidArguments, "agent-how-many", most = MAX_ADDED_AT_ONCE));
        }
        if new.teams.is_empty() {
            return add_all(None).map(Gated::Done);
        }
        // Nobody should be asked to approve what cannot be done.
        let trail = Trail::new(&self.guard, operator, JOIN_TEAM.name, new);
        let teams_exist = new.teams.iter().try_for_each(|team| self.guard.settings.require_team(team));
        let admin_exists = trail.check(
            teams_exist.and_then(|()| self.require_free(&new.names)).and_then(|()| self.gate.admin_exists()),
        )?;
        let action = JoinTeams { operator: operator.clone(), new: new.clone(), admin_exists };
        self.gate.command(attempt, &trail, &action, |permit| add_all(Some(&permit)))
    }

    fn require_free(&self, names: &[EmployeeName]) -> Result<(), Refusal> {
        let folded = |name: &EmployeeName| name.as_str().to_ascii_lowercase();
        let (known, mut new): (HashSet<String>, _) =
            (self.guard.settings.employees().iter().map(folded).collect(), HashSet::new());
        if let Some(name) = names.iter().find(|name| !new.insert(folded(name))) {
            return Err(refusal!(InvalidArguments, "agent-named-twice", name = name.as_str()));
        }
        names.iter().find(|name| known.contains(&folded(name))).map_or(Ok(()), |name| Err(taken(name)))
    }

    /// Changes an employee's or a team's file. The log is told what differs from before.
    pub fn edit_settings(
        &self,
        operator: &Operator,
        whose: &WhoseFile,
        edit: &SettingsEdit,
    ) -> Result<(), Refusal> {
        let edited = self.guard.authorize(EditSettings { operator, whose, edit });
        let edited = edited.and_then(|permit| editing::edit(&self.guard.settings, permit));
        let SettingsEdit { switches, lists } = edited.clone().unwrap_or_default();
        let switches = switches.into_iter().map(|(switch, on)| (switch.to_string(), json!(on)));
        let set = switches
            .chain(lists.into_iter().map(|(list, values)| (list.to_string(), json!(values))))
            .collect();
        let trail = Trail::new(&self.guard, operator, whose.action(), Editing { subject: whose.name(), set });
        let trail =
            if let WhoseFile::Employee(name) = whose { trail.concerning(name.as_str()) } else { trail };
        trail.run(|| edited.map(drop))
    }

    /// Returns the employee's place in the trash. Its workspaces become ownerless.
    pub fn remove_employee(&self, attempt: &Attempt, name: &EmployeeName) -> Result<Gated<PathBuf>, Refusal> {
        let trail = Trail::new(
            &self.guard,
            &attempt.operator,
            REMOVE_EMPLOYEE.name,
            About { subject: name.as_str() },
        )
        .concerning(name.as_str());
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
        Trail::new(&self.guard, operator, SET_SWITCH.name, Switching { subject: name, switch, on })
            .concerning(name.as_str())
            .run(|| {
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
                    return editing::set_switch(&self.guard.settings, &permit);
                }
                self.guard.brake(off, move |home| editing::set_switch(&Settings::new(home.clone()), &permit))
            })
    }
}
