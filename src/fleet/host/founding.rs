//! Moves a home into an empty database, in one transaction in which all of it is read back. Until that commits, the home
//! is as it was.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, iter};

use serde::Serialize;

use super::working_copy::settings_of;
use crate::audit::Courier;
use crate::base::secret::sha256_hex;
use crate::base::{Refusal, refusal};
use crate::fleet::actions::FoundFleet;
use crate::guard::{Gate, Guard, Permit};
use crate::home::fleet::{Membership, create_fleet, machine_id};
use crate::home::{Home, Spending, durable, running_gateways};
use crate::sql::{Lane, Postgres, Sql, values};
use crate::workspaces::{MovedWorkspaces, Workspaces};

/// Takes what the database now has, so that nobody mistakes it for what is in force.
const LEFT_BEHIND: &str = "before_fleet";

#[derive(Debug, Serialize)]
pub struct Founded {
    pub fleet: String,
    pub employees: usize,
    #[serde(flatten)]
    pub workspaces: MovedWorkspaces,
    pub left_behind: PathBuf,
}

pub fn found(
    permit: Permit<FoundFleet>,
    url: &str,
    guard: &Guard,
    gate: &Gate,
    workspaces: &Workspaces,
) -> Result<Founded, Refusal> {
    let (home, postgres) = (guard.home(), Postgres::at(url)?);
    let (machine, mut transaction) = (machine_id(home.root())?, postgres.begin(Lane::Documents)?);
    transaction.0.patience = Duration::from_mins(10);
    let db = transaction.sql();
    db.run("SET LOCAL idle_in_transaction_session_timeout = 0", &[])?;
    let (fleet, settings) = (create_fleet(&transaction)?, settings_of(home)?);
    let (state, employees) = (state_of(home, &settings)?, guard.settings.employees());
    let documents =
        settings.iter().map(|(path, text)| (path.clone(), text.clone().into_bytes())).chain(state.clone());
    move_documents(db, documents.collect())?;
    employees.iter().try_for_each(|name| Spending::carry_over(home, name, guard.now(), db))?;
    let moved = workspaces.move_into(&permit, db)?;
    gate.move_into(&permit, db)?;
    guard.move_labels_into(&permit, db, &machine)?;
    Courier::new(home.root()).deliver_within(db, &machine)?;
    if !running_gateways(home).is_empty() || state != state_of(home, &settings)? {
        return Err(refusal!(Busy, "fleet-still-running"));
    }
    transaction.commit()?;

    let mut membership = Membership::new(fleet.clone());
    membership.in_common = settings.iter().map(|(path, text)| (path.clone(), sha256_hex(text))).collect();
    membership.store(home.root())?;
    workspaces.close()?;
    set_aside(home, state.keys())
        .map_err(|cause| refusal!(StorageFailed, "fleet-not-tidied", cause = cause.to_string()))?;
    Ok(Founded {
        fleet,
        employees: employees.len(),
        workspaces: moved,
        left_behind: home.root().join(LEFT_BEHIND),
    })
}

/// The documents that are not `settings`.
fn state_of(home: &Home, settings: &BTreeMap<String, String>) -> Result<BTreeMap<String, Vec<u8>>, Refusal> {
    let employees =
        settings.keys().filter_map(|path| Some(format!("{}/state", path.strip_suffix("/agent.toml")?)));
    let mut left = Vec::from_iter(
        ["threat_level", "accounts.json", "servers", "agents/_trash"]
            .map(String::from)
            .into_iter()
            .chain(employees),
    );
    let mut all = BTreeMap::new();
    while let Some(path) = left.pop() {
        let (file, failed) =
            (home.root().join(&path), |cause| Refusal::storage(format_args!("read {path}"), cause));
        // Only a removed employee's name counts. Its files stay on this machine.
        if path.starts_with("agents/_trash/") {
            all.insert(format!("{path}/removed"), Vec::new());
        } else if file.is_dir() {
            let names = home
                .names(&file)
                .map_err(failed)?
                .into_iter()
                .filter(|name| !name.starts_with('.') && name != "usage");
            left.extend(names.map(|name| format!("{path}/{name}")));
        } else if file.symlink_metadata().is_ok() {
            all.insert(path.clone(), fs::read(file).map_err(failed)?);
        }
    }
    Ok(all)
}

fn move_documents(db: Sql, all: BTreeMap<String, Vec<u8>>) -> Result<(), Refusal> {
    db.run("UPDATE fleet SET version = 1", &[])?;
    all.iter().try_for_each(|(path, content)| {
        db.run("INSERT INTO documents VALUES (?, ?, 1)", values![path, content])
    })?;
    let back: BTreeMap<String, Vec<u8>> =
        db.all("SELECT path, content FROM documents", &[], |row| Ok((row.get(0)?, row.get(1)?)))?;
    (back == all)
        .then_some(())
        .ok_or_else(|| Refusal::storage("verify the settings", "they came back changed"))
}

/// A token stays for the bridges on this machine.
fn set_aside<'a>(home: &Home, state: impl Iterator<Item = &'a String>) -> io::Result<()> {
    let stores = ["computer_workspaces.db", "approvals.db", "labels.db"].into_iter();
    let stores = stores.flat_map(|name| ["", "-wal", "-shm"].map(|side| format!("{name}{side}")));
    let state = state.filter(|path| !path.ends_with("/state/token")).cloned();
    for path in stores.chain(iter::once("computer_workspaces".to_owned())).chain(state) {
        let (from, to) = (home.root().join(&path), home.root().join(LEFT_BEHIND).join(&path));
        match from.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            _ => durable::create_dirs(to.parent().unwrap_or(Path::new("/")))
                .and_then(|()| fs::rename(from, &to))?,
        }
    }
    durable::sync_dir(home.root())
}
