//! Employees' folders.
//!
//! An employee's token, credentials and grants live and die with its folder, so a later employee of the same name
//! starts with none of them.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use toml_edit::Array;

use crate::base::{EmployeeName, LabelSet, Refusal, TeamName};
use crate::guard::{Guard, Permit, Presented, grants_dir};
use crate::home::{
    Access, AgentConfig, Alteration, Brake, FileLock, Home, PATIENCE, Restraint, Restraints, Settings,
    Spending, Switch, durable,
};
use crate::people::actions::{AddEmployee, JoinTeams, ListEmployees, RemoveEmployee};
use crate::people::lists::SwitchesAndLists;
use crate::sessions::{Imposed, imposed};

#[derive(Clone, Debug, Serialize)]
pub struct EmployeeRow {
    pub name: EmployeeName,
    /// With what its teams give. Every switch is off while one of the files is invalid.
    #[serde(flatten)]
    pub in_force: SwitchesAndLists,
    /// What its own file says, unless that is invalid.
    pub own: Option<SwitchesAndLists>,
    #[serde(flatten)]
    pub restraints: Restraints,
    pub suspension: Option<Imposed>,
    pub labels: Vec<String>,
    /// For each of them, the call that gave it.
    pub labels_given: LabelSet,
    pub usage: Spending,
    /// What is wrong with its `agent.toml`, or with a team's file.
    pub problem: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct TeamRow {
    pub name: TeamName,
    /// Absent while its file is invalid.
    #[serde(flatten)]
    pub settings: Option<SwitchesAndLists>,
    pub problem: Option<String>,
}

/// In order of name.
pub fn list(guard: &Guard, _: &Permit<ListEmployees>) -> Vec<EmployeeRow> {
    let (settings, held) = (&guard.settings, guard.settings.brakes.held());
    let row = |name: EmployeeName| {
        let is_left_on = |switch| !held.contains(&Brake::SwitchOff(name.clone(), switch));
        let own = settings.agent_file(&name)?;
        let read = own.clone().and_then(|own| settings.with_its_teams(&own));
        let teams = own.as_ref().map(|own| own.stated.teams.clone()).unwrap_or_default();
        let config = read.as_deref().cloned().unwrap_or(AgentConfig { teams, ..AgentConfig::default() });
        let labels = guard.labels.of(&name, settings.removed_at_ms(&name).unwrap_or_default());
        let problem =
            read.err().map(|invalid| invalid.0).or(labels.as_ref().err().map(|it| it.message.clone()));
        let labels = labels.unwrap_or_default();
        Some(EmployeeRow {
            labels: labels.names(),
            labels_given: labels.labels.into_iter().map(|(label, held)| (label, held.given)).collect(),
            usage: Spending::of(settings.home(), &name, guard.now()),
            in_force: SwitchesAndLists {
                computer_use: config.computer_use && is_left_on(Switch::ComputerUse),
                workspace: config.workspace && is_left_on(Switch::Workspace),
                shell: config.shell && is_left_on(Switch::Shell),
                ..SwitchesAndLists::of(&config)
            },
            own: own.ok().map(|own| SwitchesAndLists::of(&own.stated)),
            restraints: settings.restraints(&name),
            suspension: imposed(settings.home(), &name, Restraint::Suspend),
            name,
            problem,
        })
    };
    settings.employees().into_iter().filter_map(row).collect()
}

/// In order of name.
pub fn list_teams(settings: &Settings, _: &Permit<ListEmployees>) -> Vec<TeamRow> {
    let row = |name: TeamName| {
        let file = settings.team_file(&name)?;
        let problem = file.as_ref().err().map(ToString::to_string);
        Some(TeamRow { name, settings: file.ok().map(|file| SwitchesAndLists::of(&file.stated)), problem })
    };
    settings.teams().into_iter().filter_map(row).collect()
}

/// False if the name is taken. Of several that add one name at once, exactly one succeeds.
pub fn add(
    home: &Home,
    permit: Permit<AddEmployee>,
    joining: Option<&Permit<Presented<JoinTeams>>>,
    now: Timestamp,
) -> Result<bool, Refusal> {
    let employee = permit.into_action();
    let (name, teams) =
        (employee.name, joining.map_or(&[][..], |joining| &joining.action().action.new.teams));
    let failed = |cause| Refusal::storage(format_args!("add {name}"), cause);
    let add = |files: &Alteration| {
        // Some file systems cannot tell the two spellings apart, and nor can people.
        for other in
            home.names(&home.agents_dir())?.iter().filter(|it| it.eq_ignore_ascii_case(name.as_str()))
        {
            if home.has(&home.agents_dir().join(other).join("agent.toml"))? {
                return Ok(false);
            }
        }
        // Left by a predecessor whose agent.toml was deleted by hand.
        if home.has(&home.token_file(name))?
            || home.has(&home.credentials_file(name))?
            || home.has(&grants_dir(home, name))?
        {
            trash(home, files, name, now)?;
        }
        files.replace(&home.agent_file(name), agent_toml(&employee, teams))?;
        // So that a `suspended.json` can be put there by hand before it has ever connected.
        home.fleet().map_or_else(|| durable::create_dirs(&home.state_dir(name)), |_| Ok(())).map(|()| true)
    };
    let _turn = lock(home).map_err(failed)?;
    home.alter(|files| add(files).map_err(failed))
}

/// Moves the employee to the trash, in one step, and returns where it went.
pub fn remove(
    home: &Home,
    permit: Permit<Presented<RemoveEmployee>>,
    now: Timestamp,
) -> Result<PathBuf, Refusal> {
    let name = permit.into_action().action.name;
    let failed = |cause| Refusal::storage(format_args!("remove {name}"), cause);
    let _turn = lock(home).map_err(failed)?;
    let place = home.alter(|files| trash(home, files, &name, now).map_err(failed))?;
    Spending::forget(home, &name).map(|()| place)
}

/// Held while `agents/` is changed, by whichever process.
pub(super) fn lock(home: &Home) -> io::Result<FileLock> {
    lock_within(home, PATIENCE)
}

pub(super) fn lock_within(home: &Home, patience: std::time::Duration) -> io::Result<FileLock> {
    durable::create_dirs(&home.agents_dir())?;
    FileLock::acquire(File::open(home.agents_dir())?, Access::Exclusive, patience)
}

fn trash(home: &Home, files: &Alteration, name: &EmployeeName, now: Timestamp) -> io::Result<PathBuf> {
    let place = |at: Timestamp| home.trash_dir().join(format!("{name}_{}", at.strftime("%Y%m%d%H%M%S")));
    // A stamp that is taken gives way to an earlier one. A later one would orphan a successor's workspaces.
    let mut at = now;
    while home.has(&place(at))? {
        at -= SignedDuration::from_secs(1);
    }
    // First, so that moving the folder back does not bring the token back.
    files.remove(&home.token_file(name))?;
    files.move_folder(&home.agent_dir(name), &place(at))?;
    Ok(place(at))
}

fn agent_toml(employee: &AddEmployee, teams: &[TeamName]) -> String {
    let AddEmployee { workspaces, shell_roots, .. } = employee;
    let teams: Array = teams.iter().map(TeamName::as_str).collect();
    let (shell, roots) = (!shell_roots.is_empty(), shell_roots.iter().collect::<Array>());
    format!(
        "# Changes apply from the next request on.

[capabilities]
# Each gives it what teams/<name>.toml grants, and binds it by what that restricts.
teams = {teams}
computer_use = {workspaces}
shell = {shell}
denied_tools = []

[capabilities.computer_use_config]
workspace = {workspaces}
# Where its browser may go: \"example.com\", \"*.example.com\", \"host:port\" or \"*\".
allowed_domains = []

[capabilities.shell_config]
# The folders that its shell may work in.
roots = {roots}
# Where its commands may connect. Anything else needs a person's yes.
# allowed_domains = [\"git.example.com\", \"*.example.org\", \"localhost:5432\"]
"
    )
}
