//! Employees' folders.
//!
//! An employee's token, credentials and grants live and die with its folder, so a later employee of the same name
//! starts with none of them.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use toml_edit::Array;

use crate::base::{EmployeeName, Refusal, refusal};
use crate::guard::{Permit, Presented, grants_dir};
use crate::home::{
    Access, Brake, FileLock, Home, PATIENCE, Restraint, Restraints, Settings, Switch, durable, set_key,
};
use crate::people::actions::{AddEmployee, ListEmployees, NewEmployee, RemoveEmployee, SetSwitch};
use crate::sessions::{Imposed, imposed};

/// An employee's switches as they are in force: all off while its file is invalid.
#[derive(Clone, Debug, Serialize)]
pub struct EmployeeRow {
    pub name: EmployeeName,
    pub computer_use: bool,
    pub workspace: bool,
    pub shell: bool,
    #[serde(flatten)]
    pub restraints: Restraints,
    pub suspension: Option<Imposed>,
    pub roots: Vec<String>,
    pub allowed_domains: Vec<String>,
    /// The shell's `allowed_domains`.
    pub shell_domains: Vec<String>,
    pub readable: Vec<String>,
    pub writable: Vec<String>,
    pub allowed_tools: Vec<String>,
    pub denied_tools: Vec<String>,
    /// What is wrong with its `agent.toml`.
    pub problem: Option<String>,
}

/// In order of name.
pub fn list(settings: &Settings, _: Permit<ListEmployees>) -> Vec<EmployeeRow> {
    let held = settings.brakes.held();
    let row = |name: EmployeeName| {
        let is_left_on = |switch| !held.contains(&Brake::SwitchOff(name.clone(), switch));
        let read = settings.agent(&name)?;
        let problem = read.as_ref().err().map(ToString::to_string);
        let config = (*read.unwrap_or_default()).clone();
        Some(EmployeeRow {
            computer_use: config.computer_use && is_left_on(Switch::ComputerUse),
            workspace: config.workspace && is_left_on(Switch::Workspace),
            shell: config.shell && is_left_on(Switch::Shell),
            restraints: settings.restraints(&name),
            suspension: imposed(settings.home(), &name, Restraint::Suspend),
            name,
            roots: config.roots,
            allowed_domains: config.allowed_domains,
            shell_domains: config.shell_domains,
            readable: config.readable,
            writable: config.writable,
            allowed_tools: config.allowed_tools,
            denied_tools: config.denied_tools,
            problem,
        })
    };
    settings.employees().into_iter().filter_map(row).collect()
}

/// False if the name is taken. Of several that add one name at once, exactly one succeeds.
pub fn add(home: &Home, permit: Permit<AddEmployee>, now: Timestamp) -> Result<bool, Refusal> {
    let employee = permit.into_action().employee;
    let name = &employee.name;
    let add = || {
        let _turn = lock(home)?;
        for entry in fs::read_dir(home.agents_dir())? {
            let entry = entry?;
            // Some file systems cannot tell the two spellings apart, and nor can people.
            if entry.file_name().eq_ignore_ascii_case(name.as_str())
                && entry.path().join("agent.toml").try_exists()?
            {
                return Ok(false);
            }
        }
        // Left by a predecessor whose agent.toml was deleted by hand.
        if home.token_file(name).try_exists()?
            || home.credentials_file(name).try_exists()?
            || grants_dir(home, name).try_exists()?
        {
            trash(home, name, now)?;
        }
        durable::replace_file(&home.agent_file(name), agent_toml(&employee)).map(|()| true)
    };
    add().map_err(|cause| Refusal::storage(format_args!("add {name}"), cause))
}

/// Moves the employee to the trash, in one step, and returns where it went.
pub fn remove(
    home: &Home,
    permit: Permit<Presented<RemoveEmployee>>,
    now: Timestamp,
) -> Result<PathBuf, Refusal> {
    let name = permit.into_action().action.name;
    lock(home)
        .and_then(|_turn| trash(home, &name, now))
        .map_err(|cause| Refusal::storage(format_args!("remove {name}"), cause))
}

pub fn set_switch(home: &Home, permit: &Permit<SetSwitch>) -> Result<(), Refusal> {
    let SetSwitch { name, switch, on, .. } = permit.action();
    let keys: &[&str] = match switch {
        Switch::ComputerUse => &["capabilities", "computer_use"],
        Switch::Shell => &["capabilities", "shell"],
        Switch::Workspace => &["capabilities", "computer_use_config", "workspace"],
    };
    let set = || {
        let _turn = lock(home)?;
        // Fails if the employee has just been removed, so that it is not made anew.
        fs::metadata(home.agent_file(name))?;
        set_key(home, &home.agent_file(name), keys, *on)
    };
    set().map_err(|cause| match cause.kind() {
        ErrorKind::NotFound => refusal!(NotFound, "agent-missing", name = name.as_str()),
        _ => Refusal::storage(format_args!("change agents/{name}/agent.toml"), cause),
    })
}

/// Held while `agents/` is changed, by whichever process.
pub(super) fn lock(home: &Home) -> io::Result<FileLock> {
    lock_within(home, PATIENCE)
}

pub(super) fn lock_within(home: &Home, patience: std::time::Duration) -> io::Result<FileLock> {
    durable::create_dirs(&home.agents_dir())?;
    FileLock::acquire(File::open(home.agents_dir())?, Access::Exclusive, patience)
}

fn trash(home: &Home, name: &EmployeeName, now: Timestamp) -> io::Result<PathBuf> {
    durable::create_dirs(&home.trash_dir())?;
    let place = |at: Timestamp| home.trash_dir().join(format!("{name}_{}", at.strftime("%Y%m%d%H%M%S")));
    // A stamp that is taken gives way to an earlier one. A later one would orphan a successor's workspaces.
    let mut at = now;
    while place(at).try_exists()? {
        at -= SignedDuration::from_secs(1);
    }
    // First, so that moving the folder back does not bring the token back.
    match fs::remove_file(home.token_file(name)) {
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    fs::rename(home.agent_dir(name), place(at))?;
    [home.trash_dir(), home.agents_dir()].iter().try_for_each(|folder| durable::sync_dir(folder))?;
    Ok(place(at))
}

fn agent_toml(employee: &NewEmployee) -> String {
    let NewEmployee { workspaces, shell_roots, .. } = employee;
    let (shell, roots) = (!shell_roots.is_empty(), shell_roots.iter().collect::<Array>());
    format!(
        "# Changes apply from the next request on.

[capabilities]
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
