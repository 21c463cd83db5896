//! Reads the grants, each a file in `agents/<name>/state/grants/`. They go to the trash with their employee, and into
//! a backup with it.
//!
//! A grant's file never changes, so one look at the folder tells whether they are as they were. A file that is damaged
//! or from a newer cedarchest grants nothing, and is left as it is.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::{EmployeeName, Refusal};
use crate::guard::gate::grant::Grant;
use crate::home::{Home, Watched};

pub const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct StoredGrant<G> {
    pub version: u32,
    pub grant: G,
}

/// A grant, or why its file gives none.
type Read = Result<Arc<Grant>, String>;

pub struct GrantFiles {
    home: Home,
    folders: Watched<Vec<(PathBuf, Read)>>,
}

pub fn grants_dir(home: &Home, employee: &EmployeeName) -> PathBuf {
    home.agent_dir(employee).join("state/grants")
}

pub fn grant_file(home: &Home, grant: &Grant) -> PathBuf {
    grants_dir(home, &grant.employee).join(format!("{}.json", grant.id))
}

impl GrantFiles {
    pub fn new(home: Home) -> Self {
        Self { folders: Watched::of(&home), home }
    }

    /// The employee's grants as they are now, those that have run out too.
    pub fn of(&self, employee: &EmployeeName) -> Result<Vec<Arc<Grant>>, Refusal> {
        Ok(self.files_of(employee)?.into_iter().flatten().collect())
    }

    pub fn files_of(&self, employee: &EmployeeName) -> Result<Vec<Read>, Refusal> {
        let folder = grants_dir(&self.home, employee);
        let read_all = |names: Vec<&str>| {
            let files =
                names.into_iter().filter(|name| name.starts_with("gr-")).map(|name| folder.join(name));
            files.filter_map(|file| self.read(&file).map(|read| (file, read))).collect()
        };
        let files = self.folders.folder(folder.clone(), read_all);
        let files =
            files.map_err(|cause| Refusal::storage(format_args!("read the grants of {employee}"), cause))?;
        // What failed once may have been a passing fault.
        let again =
            |(file, read): &(PathBuf, Read)| if read.is_ok() { Some(read.clone()) } else { self.read(file) };
        Ok(files.iter().flat_map(|files| files.iter()).filter_map(again).collect())
    }

    /// `None` if it has just been revoked.
    fn read(&self, file: &Path) -> Option<Read> {
        let read = match self.home.read(file) {
            Err(error) if error.kind() == ErrorKind::NotFound => return None,
            bytes => bytes.map_err(|error| error.to_string()).and_then(|bytes| parse(&bytes)),
        };
        // One that came along in a copied or renamed folder is nobody's.
        let in_place = |grant: Grant| {
            (grant_file(&self.home, &grant) == file)
                .then(|| Arc::new(grant))
                .ok_or("it is another's".to_owned())
        };
        Some(read.and_then(in_place).map_err(|cause| format!("{}: {cause}", file.display())))
    }
}

fn parse(bytes: &[u8]) -> Result<Grant, String> {
    let stored: StoredGrant<Value> = serde_json::from_slice(bytes).map_err(|error| error.to_string())?;
    if stored.version > FORMAT {
        return Err(format!("it has format {}, from a newer cedarchest", stored.version));
    }
    serde_json::from_value(stored.grant).map_err(|error| error.to_string())
}
