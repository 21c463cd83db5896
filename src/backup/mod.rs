//! Backing up a home and restoring one.

mod actions;
mod host;
mod report;

use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

pub use host::restore_was_cut_off;
pub use report::{Contents, Progress};

use self::actions::{BackUp, RestoreHome};
use self::report::{ArchiveError, BackedUp};
use crate::audit::{SecurityEvent, Severity};
use crate::base::refusal;
use crate::base::{Refusal, WorkspaceId};
use crate::guard::{Guard, Operator};
use crate::home::Home;
use crate::workspaces::Workspaces;

pub struct Backups {
    guard: Arc<Guard>,
    workspaces: Arc<Workspaces>,
    /// Whether this version can work with a home.
    opens: fn(Home) -> Result<(), Refusal>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Archived<'a> {
    BackedUp { archive: String, contents: &'a Contents, failed: &'a [(WorkspaceId, String)] },
    Restored { archive: String, contents: &'a Contents },
}

impl SecurityEvent for Archived<'_> {
    fn heading(&self) -> (&'static str, Severity) {
        match self {
            Self::BackedUp { .. } => ("home_backed_up", Severity::Info),
            Self::Restored { .. } => ("home_restored", Severity::Warning),
        }
    }
}

impl Backups {
    pub fn new(
        guard: Arc<Guard>,
        workspaces: Arc<Workspaces>,
        opens: fn(Home) -> Result<(), Refusal>,
    ) -> Self {
        Self { guard, workspaces, opens }
    }

    /// `archive` is an absolute path.
    pub fn back_up(
        &self,
        operator: &Operator,
        archive: &Path,
        overwrite: bool,
        progress: Progress,
    ) -> Result<BackedUp, Refusal> {
        let permit = self.guard.authorize(BackUp {
            operator: operator.clone(),
            archive: archive.into(),
            overwrite,
        })?;
        let report = host::back_up(permit, self.guard.home(), &self.workspaces, self.guard.now(), progress);
        let report = report.map_err(|error| error.refusal(archive))?;
        let (archive, BackedUp { contents, failed, .. }) = (archive.display().to_string(), &report);
        self.guard.record(&operator.name, &Archived::BackedUp { archive, contents, failed });
        Ok(report)
    }

    /// The logs that this decision belongs in are still in the archive, and writing new ones would leave the
    /// home no longer empty. So it is the one decision that is logged after the act.
    pub fn restore_home(
        &self,
        operator: &Operator,
        archive: &Path,
        progress: Progress,
    ) -> Result<Contents, Refusal> {
        let (home, worded) = (self.guard.home(), |error: ArchiveError| error.refusal(archive));
        home.fleet().map_or(Ok(()), |_| Err(refusal!(WrongState, "fleet-no-backup")))?;
        let entries = host::entries(home).map_err(ArchiveError::at(home.root())).map_err(worded)?;
        let action = RestoreHome { operator: operator.clone(), archive: archive.into(), entries };
        let restore = |permit| host::restore(permit, home, self.opens, progress).map_err(worded);
        let contents = self.guard.authorize_then_log(action, restore)?;
        self.guard.record(
            &operator.name,
            &Archived::Restored { archive: archive.display().to_string(), contents: &contents },
        );
        Ok(contents)
    }
}
