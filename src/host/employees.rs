//! Employees' folders and the threat level: the files of the home that an operator's actions change.
//!
//! An employee's token and credentials live and die with its folder, so a later employee of the same name
//! starts with neither.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use toml_edit::{Array, DocumentMut, Item, value};

use super::durable;
use super::lock::{Access, FileLock, PATIENCE};
use crate::config::{Home, Settings};
use crate::domain::operator::{
    AddEmployee, NewEmployee, RemoveEmployee, RevealToken, SetSwitch, SetThreat, Switch,
};
use crate::domain::secret::random_hex;
use crate::domain::{EmployeeName, Refusal};
use crate::policy::Permit;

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
        if home.token_file(name).try_exists()? || home.credentials_file(name).try_exists()? {
            trash(home, name, now)?;
        }
        durable::replace_file(&home.agent_file(name), agent_toml(&employee)).map(|()| true)
    };
    add().map_err(|cause| Refusal::storage(format_args!("add {name}"), cause))
}

/// Moves the employee to the trash, in one step, and returns where it went.
pub fn remove(home: &Home, permit: Permit<RemoveEmployee>, now: Timestamp) -> Result<PathBuf, Refusal> {
    let name = permit.into_action().name;
    lock(home)
        .and_then(|_turn| trash(home, &name, now))
        .map_err(|cause| Refusal::storage(format_args!("remove {name}"), cause))
}

/// The employee's token, made if it has none. Deleting the file is how a token is revoked.
pub fn token(home: &Home, permit: Permit<RevealToken>) -> Result<String, Refusal> {
    let name = permit.into_action().name;
    let token = || {
        let _turn = lock(home)?;
        // Fails if the employee has just been removed, so that no token is left behind for its successor.
        fs::metadata(home.agent_file(&name))?;
        if let Some(token) = Settings::new(home.clone()).token(&name)? {
            return Ok(token.to_string());
        }
        let (token, file) = (format!("{name}.{}", random_hex::<32>()), home.token_file(&name));
        durable::replace_file(&file, format!("{token}\n")).map(|()| token)
    };
    token().map_err(|cause: io::Error| Refusal::storage(format_args!("get the token of {name}"), cause))
}

/// Changes one key of `agent.toml` and keeps the rest, comments included.
pub fn set_switch(home: &Home, permit: Permit<SetSwitch>) -> Result<(), Refusal> {
    let SetSwitch { name, switch, on, .. } = permit.into_action();
    let tables: &[&str] = match switch {
        Switch::ComputerUse | Switch::Shell => &["capabilities"],
        Switch::Workspace => &["capabilities", "computer_use_config"],
    };
    let set = || {
        let _turn = lock(home)?;
        // The file may be a link into a folder under version control.
        let file = fs::canonicalize(home.agent_file(&name))?;
        let mut document: DocumentMut = fs::read_to_string(&file)?.parse().map_err(io::Error::other)?;
        let mut item = document.as_item_mut();
        for key in tables.iter().copied().chain([switch.to_string().as_str()]) {
            let empty = if item.is_inline_table() {
                value(toml_edit::InlineTable::new())
            } else {
                toml_edit::table()
            };
            let table = item
                .as_table_like_mut()
                .ok_or_else(|| io::Error::other(format!("`{key}` is not inside a table")))?;
            item = table.entry(key).or_insert(empty);
        }
        let mut flag = toml_edit::Value::from(on);
        if let Some(old) = item.as_value().filter(|old| old.is_bool()) {
            *flag.decor_mut() = old.decor().clone();
        }
        *item = Item::Value(flag);
        durable::replace_file(&file, document.to_string())
    };
    set().map_err(|cause| Refusal::storage(format_args!("change agents/{name}/agent.toml"), cause))
}

pub fn set_threat(home: &Home, permit: Permit<SetThreat>) -> Result<(), Refusal> {
    let text = format!("{}\n", permit.into_action().level);
    durable::replace_file(&home.threat_file(), text)
        .map_err(|cause| Refusal::storage("set the threat level", cause))
}

/// Held while `agents/` is changed, by whichever process.
fn lock(home: &Home) -> io::Result<FileLock> {
    durable::create_dirs(&home.agents_dir())?;
    FileLock::acquire(File::open(home.agents_dir())?, Access::Exclusive, PATIENCE)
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
"
    )
}
