//! The registry: a home's `computer_workspaces.db`, or the same tables in a fleet's database. Its statements are
//! written once, for both.

pub mod blobs;
pub mod contents;
mod copy;
mod file;
pub mod history;
pub mod labels;
pub mod ledger;
mod thinning;
pub mod versions;
pub mod workspaces;

use std::sync::Arc;

pub use copy::RegistryCopy;
pub use file::{Commit, MIGRATIONS, Opener, RegistryFile};

use crate::base::{Faults, Refusal};
use crate::home::Home;
use crate::home::fleet::Fleet;
use crate::sql::{Lane, Sql, SqlResult, stored_as_text};
use crate::workspaces::path::WorkspacePath;
use crate::workspaces::workspace::State;

stored_as_text!(WorkspacePath, State);

pub enum Registry {
    File(Box<RegistryFile>),
    Fleet(Arc<Fleet>, Faults),
}

impl Registry {
    pub fn of(home: &Home, faults: Faults, open: Opener) -> Self {
        match home.fleet() {
            Some(fleet) => Self::Fleet(Arc::clone(fleet), faults),
            None => Self::File(Box::new(RegistryFile::new(home.clone(), faults, open))),
        }
    }

    pub fn read<T: Default>(&self, query: impl FnOnce(Sql) -> SqlResult<T>) -> Result<T, Refusal> {
        match self {
            Self::File(file) => file.read(query),
            Self::Fleet(fleet, _) => Ok(fleet.postgres.with(Lane::Brief, query)?),
        }
    }

    /// One transaction.
    pub fn write<T>(
        &self,
        step: &'static str,
        commit: Commit,
        change: impl FnOnce(Sql) -> SqlResult<T>,
    ) -> Result<T, Refusal> {
        match self {
            Self::File(file) => file.write(step, commit, change),
            Self::Fleet(fleet, faults) => {
                faults.step(step).map_err(|cause| Refusal::storage(step, cause))?;
                let transaction = fleet.postgres.begin(Lane::Brief)?;
                let done = change(transaction.sql())?;
                fleet.commit(&transaction).map(|()| done)
            }
        }
    }

    /// One of many transactions of a long job.
    pub fn write_a_part<T>(
        &self,
        step: &'static str,
        change: impl FnOnce(Sql) -> SqlResult<T>,
    ) -> Result<T, Refusal> {
        match self {
            Self::File(file) => file.write_a_part(step, change),
            Self::Fleet(..) => self.write(step, Commit::Lazy, change),
        }
    }

    /// For what only a file needs, or can suffer.
    pub fn on_file<T: Default>(
        &self,
        work: impl FnOnce(&RegistryFile) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        if let Self::File(file) = self { work(file) } else { Ok(T::default()) }
    }

    pub fn is_lost(&self) -> bool {
        matches!(self, Self::File(file) if file.is_lost())
    }
}
