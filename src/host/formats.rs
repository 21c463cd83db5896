//! Refuses a home that a newer cedarchest has used, before anything is written to it.
//!
//! Other damage is left to whatever needs the file, so that one broken store does not stop the rest.

use super::database::{self, OpenError};
use super::{accounts, approvals, registry};
use crate::config::Home;
use crate::domain::{Code, Refusal};

pub fn refuse_newer(home: &Home) -> Result<(), Refusal> {
    let databases = [
        (home.registry_file(), registry::MIGRATIONS),
        (home.root().join(approvals::FILE), approvals::MIGRATIONS),
    ];
    for (path, migrations) in databases.iter().filter(|(path, _)| path.is_file()) {
        if let Err(newer @ OpenError::Newer { .. }) = database::open_read_only(path, migrations) {
            let message = format!("{} was left untouched: {newer}.", path.display());
            return Err(Refusal::new(Code::StorageFailed, message));
        }
    }
    if accounts::is_newer(home) { accounts::read(home).map(drop) } else { Ok(()) }
}
