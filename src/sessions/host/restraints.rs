//! The files of an employee's restraints. Their names restrain; what they hold only says who imposed each, and why.

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::{EmployeeName, Refusal};
use crate::guard::Permit;
use crate::home::{Alteration, Home, Restraint, durable};
use crate::sessions::actions::Restrains;

const VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Imposed {
    pub by: String,
    pub at: Timestamp,
    /// An Admin has approved the employee's removal.
    pub for_removal: bool,
}

#[derive(Serialize, Deserialize)]
struct Note {
    version: u32,
    #[serde(flatten)]
    imposed: Imposed,
}

/// `None` if the restraint is not stored, or its file does not say.
pub fn imposed(home: &Home, employee: &EmployeeName, restraint: Restraint) -> Option<Imposed> {
    let note: Note = serde_json::from_slice(&home.read(&restraint.file(home, employee)).ok()?).ok()?;
    (note.version <= VERSION).then_some(note.imposed)
}

/// The first to impose a restraint stays on record, unless a removal is the later reason.
pub fn impose(
    home: &Home,
    permit: &Permit<impl Restrains>,
    restraint: Restraint,
    imposed: &Imposed,
) -> Result<(), Refusal> {
    let employee = permit.action().employee();
    let (folder, file) = (home.state_dir(employee), restraint.file(home, employee));
    let impose = |files: &Alteration| {
        // An employee that has been removed is not made anew.
        if !home.has(&home.agent_dir(employee))? || (home.has(&file)? && !imposed.for_removal) {
            return Ok(());
        }
        let note = serde_json::to_vec(&Note { version: VERSION, imposed: imposed.clone() })?;
        // A full disk often has room for a name.
        files.replace(&file, note).or_else(|_| {
            File::options().append(true).create(true).mode(0o600).open(&file)?;
            durable::sync_dir(&folder)
        })
    };
    let failed = |cause: io::Error| Refusal::storage(format_args!("write to agents/{employee}/state"), cause);
    home.alter(|files| impose(files).map_err(failed))
}

pub fn lift(home: &Home, permit: &Permit<impl Restrains>, restraint: Restraint) -> Result<(), Refusal> {
    let employee = permit.action().employee();
    let failed = |cause| Refusal::storage(format_args!("change agents/{employee}/state"), cause);
    home.alter(|files| files.remove(&restraint.file(home, employee)).map_err(failed))
}
