//! Backing up a home and restoring one.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::{Gateway, Options};
use crate::audit::{Log, Severity, Snapshot};
use crate::config::Home;
use crate::domain::upkeep::{ArchiveError, BackUp, BackedUp, Contents, Progress, RestoreHome};
use crate::domain::{Operator, Refusal};
use crate::host::backup::{self, Opened};

impl Gateway {
    /// `archive` is an absolute path.
    pub fn back_up(
        &self,
        operator: Operator,
        archive: PathBuf,
        overwrite: bool,
        progress: Progress,
    ) -> Result<BackedUp, ArchiveError> {
        let (who, shown) = (operator.name.clone(), archive.display().to_string());
        let permit = self.authorize(BackUp { operator, archive, overwrite })?;
        let began = self.now();
        let snapshots = Log::ALL.iter().map(|&log| self.audit.read(log)).collect::<Result<Vec<_>, _>>();
        let snapshots = snapshots.map_err(ArchiveError::at(self.home().root()))?;
        let logs = snapshots.iter().flat_map(Snapshot::files);
        let logs = logs.map(|(name, bytes, rows)| -> Opened { (name, bytes, Box::new(rows)) }).collect();

        let report = backup::back_up(permit, self.home(), &self.store, logs, began, progress)?;
        let details = json!({ "archive": shown, "contents": report.contents, "failed": report.failed });
        self.record("home_backed_up", &who, Severity::Info, details);
        Ok(report)
    }

    /// The logs that this decision belongs in are still in the archive, and writing new ones would leave the
    /// home no longer empty. So it is the one decision that is logged after the act.
    pub fn restore_home(
        &self,
        operator: Operator,
        archive: PathBuf,
        progress: Progress,
    ) -> Result<Contents, ArchiveError> {
        let entries = backup::entries(self.home()).map_err(ArchiveError::at(self.home().root()))?;
        let (who, shown) = (operator.name.clone(), archive.display().to_string());
        let mut decided = None;
        let permit = self.engine().authorize(RestoreHome { operator, archive, entries }, |record| {
            decided = Some(record.clone());
            Ok(())
        });
        let restored = permit
            .map_err(ArchiveError::from)
            .and_then(|permit| backup::restore(permit, self.home(), opens, progress));

        // A refusal goes into a home's logs if it has any, and starts none in a folder that is no home.
        let has_logs = self.home().root().join(Log::Decisions.file_name()).exists();
        if let Some(record) = decided.filter(|_| has_logs) {
            let id = self.audit.decision(self.now(), &record).inspect_err(|error| tracing::error!("{error}"));
            self.log_refusal(&record, id.as_deref().ok());
        }
        let contents = restored?;
        self.record(
            "home_restored",
            &who,
            Severity::Warning,
            json!({ "archive": shown, "contents": contents }),
        );
        Ok(contents)
    }
}

/// Whether this version can work with the home at `root`.
fn opens(root: &Path) -> Result<(), Refusal> {
    let home =
        Home::locate(Some(root.to_owned())).map_err(|error| Refusal::storage("find the home", error))?;
    Gateway::open(home, Options::default())?.store.check_registry()
}
