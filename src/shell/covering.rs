//! Takes a checkpoint before anything that may change a root, and lets go of those of roots that are not used.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::Shells;
use super::actions::{ForgetCheckpoints, MayChange};
use super::checkpoint::Shortfall;
use super::host::checkpoints::{Coverage, Recording};
use super::host::repository;
use super::live::Live;
use crate::audit::{SecurityEvent, Severity};
use crate::base::Refusal;
use crate::guard::Permit;
use crate::home::{AgentConfig, DEFAULT_CHECKPOINT_MIB};

#[derive(Serialize)]
struct RootUncovered<'a> {
    root: &'a Path,
    #[serde(flatten)]
    shortfall: Shortfall,
}

impl SecurityEvent for RootUncovered<'_> {
    fn heading(&self) -> (&'static str, Severity) {
        ("checkpoint_incomplete", Severity::Warning)
    }

    fn employee<'a>(&'a self, agent_id: &'a str) -> Option<&'a str> {
        Some(agent_id)
    }
}

impl Shells {
    /// Also gives what the employee is to be told, if the root is not covered whole.
    pub(super) fn record(
        &self,
        live: &Live,
        permit: &Permit<impl MayChange>,
    ) -> Result<(Option<Recording>, Option<String>), Refusal> {
        let setting = permit.action().setting();
        if setting.config.max_checkpoint_mib == 0 {
            return Ok((None, None));
        }
        let coverage = self.coverage(&setting.config, &live.root, &setting.roots);
        if !coverage.tops.iter().any(|top| permit.action().reaches(top)) {
            return Ok((None, None));
        }
        let before = live.checkpoints.shortfall().map(|it| std::mem::discriminant(&it));
        let (recording, shortfall) =
            (live.checkpoints.record(permit, coverage)?, live.checkpoints.shortfall());
        if let Some(shortfall) = shortfall.filter(|now| Some(std::mem::discriminant(now)) != before) {
            self.guard.record(live.employee.as_str(), &RootUncovered { root: &live.root, shortfall });
        }
        Ok((recording, shortfall.map(Shortfall::warning)))
    }

    /// Checkpoints that were taken before they were switched off can still be restored.
    pub(super) fn coverage(&self, config: &AgentConfig, root: &Path, roots: &[PathBuf]) -> Coverage {
        let git = repository(root, roots)
            .map(|it| it.git)
            .filter(|git| !git.starts_with(root) && !root.starts_with(git));
        let mib = Some(config.max_checkpoint_mib).filter(|mib| *mib > 0).unwrap_or(DEFAULT_CHECKPOINT_MIB);
        Coverage {
            tops: [root.to_owned()].into_iter().chain(git).collect(),
            max_bytes: mib.unsigned_abs() << 20,
            home: self.guard.home().clone(),
            min_free_bytes: self.guard.settings.config().limits().min_free_bytes.unsigned_abs(),
        }
    }

    /// Erases the stores that Cedar lets go. The others are not worth a row in the logs.
    pub fn forget_checkpoints(&self) {
        let (by, now) = (self.guard.maintenance(), self.guard.now());
        for (employee, key, stored) in self.shelf.stored() {
            let action = ForgetCheckpoints { by, employee, key, stored, now };
            if self.guard.would_allow(&action)
                && let Ok(permit) = self.guard.authorize(action)
                && let Err(error) = self.shelf.forget(permit)
            {
                tracing::warn!(%error, "old checkpoints were not cleared away");
            }
        }
    }
}
