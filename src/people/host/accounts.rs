//! `accounts.json`. It is replaced whole, under a lock, so a reader needs no lock and no change is lost.

use std::fs::OpenOptions;
use std::io::{self, ErrorKind};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::text::bytes_without_bom;
use crate::base::{Refusal, TeamName};
use crate::guard::{Permit, Role};
use crate::home::{Access, Alteration, FileLock, Home, PATIENCE, durable};
use crate::people::actions::{ChangeAccounts, ListAccounts};
use crate::people::roster::{Account, Roster};

/// Format 2 adds `teams`, which a reader of format 1 would take for no limit.
const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

/// The roster without its hashes.
#[derive(Debug, Serialize)]
pub struct AccountList {
    pub accounts: Vec<AccountRow>,
    pub scrape_token_issued_at: Option<Timestamp>,
}

#[derive(Debug, Serialize)]
pub struct AccountRow {
    pub name: String,
    pub role: Role,
    pub teams: Option<Vec<TeamName>>,
    pub created_at: Timestamp,
}

/// The facts for a sign-in or a decision. A file that cannot be read is an error and never an empty roster,
/// which would let anyone become Admin.
pub fn read(home: &Home) -> Result<Roster, Refusal> {
    let parse = |bytes: Vec<u8>| {
        let bytes = bytes_without_bom(&bytes);
        let Stored { version, content: () } = serde_json::from_slice(bytes)?;
        if version > VERSION {
            let cause = format!("a newer cedarchest wrote it (format {version}), so upgrade this one");
            return Err(io::Error::other(cause));
        }
        Ok(serde_json::from_slice(bytes)?)
    };
    match home.read(&file(home)).and_then(parse) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Roster::default()),
        read => read.map_err(|cause| Refusal::storage("read accounts.json", cause)),
    }
}

/// Refuses a file that a newer cedarchest wrote. Other damage is left to whatever needs the file.
pub fn refuse_newer(home: &Home) -> Result<(), Refusal> {
    let stored =
        home.read(&file(home)).ok().and_then(|bytes| serde_json::from_slice::<Stored<()>>(&bytes).ok());
    if stored.is_some_and(|stored| stored.version > VERSION) { read(home).map(drop) } else { Ok(()) }
}

pub fn list(home: &Home, _: Permit<ListAccounts>) -> Result<AccountList, Refusal> {
    let roster = read(home)?;
    let row = |Account { name, role, teams, created_at, .. }| AccountRow { name, role, teams, created_at };
    Ok(AccountList {
        accounts: roster.accounts.into_iter().map(row).collect(),
        scrape_token_issued_at: roster.scrape_token.map(|token| token.created_at),
    })
}

/// Held from reading the roster for a change until that change is written.
pub fn lock(home: &Home) -> Result<FileLock, Refusal> {
    let path = home.root().join("accounts.lock");
    durable::create_dirs(home.root())
        .and_then(|()| OpenOptions::new().append(true).create(true).mode(0o600).open(path))
        .and_then(|file| FileLock::acquire(file, Access::Exclusive, PATIENCE))
        .map_err(|cause| Refusal::storage("lock accounts.json", cause))
}

pub fn change(
    home: &Home,
    files: &Alteration,
    _held: &FileLock,
    permit: Permit<ChangeAccounts>,
) -> Result<(), Refusal> {
    let ChangeAccounts { roster, change, .. } = permit.into_action();
    let stored = Stored { version: VERSION, content: change.apply(roster)? };
    serde_json::to_string_pretty(&stored)
        .map_err(io::Error::from)
        .and_then(|json| files.replace(&file(home), json + "\n"))
        .map_err(|cause| Refusal::storage("write accounts.json", cause))
}

fn file(home: &Home) -> PathBuf {
    home.root().join("accounts.json")
}
