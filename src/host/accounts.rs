//! `accounts.json`. It is replaced whole, under a lock, so a reader needs no lock and no change is lost.

use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::durable;
use super::lock::{Access, FileLock, PATIENCE};
use crate::config::Home;
use crate::domain::Refusal;
use crate::domain::account::{ChangeAccounts, Roster};
use crate::policy::Permit;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

/// A file that cannot be read is an error and never an empty roster, which would let anyone become Admin.
pub fn read(home: &Home) -> Result<Roster, Refusal> {
    let parse = |bytes: Vec<u8>| {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let Stored { version, content: () } = serde_json::from_slice(bytes)?;
        if version > VERSION {
            let cause = format!("a newer cedarchest wrote it (format {version}), so upgrade this one");
            return Err(io::Error::other(cause));
        }
        Ok(serde_json::from_slice(bytes)?)
    };
    match fs::read(file(home)).and_then(parse) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Roster::default()),
        read => read.map_err(|cause| Refusal::storage("read accounts.json", cause)),
    }
}

/// Whether a newer cedarchest wrote the file.
pub fn is_newer(home: &Home) -> bool {
    let stored =
        fs::read(file(home)).ok().and_then(|bytes| serde_json::from_slice::<Stored<()>>(&bytes).ok());
    stored.is_some_and(|stored| stored.version > VERSION)
}

/// Held from reading the roster for a change until that change is written.
pub fn lock(home: &Home) -> Result<FileLock, Refusal> {
    let path = home.root().join("accounts.lock");
    durable::create_dirs(home.root())
        .and_then(|()| OpenOptions::new().append(true).create(true).mode(0o600).open(path))
        .and_then(|file| FileLock::acquire(file, Access::Exclusive, PATIENCE))
        .map_err(|cause| Refusal::storage("lock accounts.json", cause))
}

pub fn change(home: &Home, _held: &FileLock, permit: Permit<ChangeAccounts>) -> Result<(), Refusal> {
    let stored = Stored { version: VERSION, content: permit.into_action().into_changed_roster()? };
    serde_json::to_string_pretty(&stored)
        .map_err(io::Error::from)
        .and_then(|json| durable::replace_file(&file(home), json + "\n"))
        .map_err(|cause| Refusal::storage("write accounts.json", cause))
}

fn file(home: &Home) -> PathBuf {
    home.root().join("accounts.json")
}
