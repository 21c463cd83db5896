//! Keeping up with what people do to a workspace's files on the host.

use super::Workspaces;
use super::actions::RecordDrift;
use super::workspace::{Drift, chosen};
use crate::base::{Refusal, WorkspaceId};
use crate::home::Access;

impl Workspaces {
    /// Runs `call`. If it came upon files that were changed on the host, those become a revision and it is decided
    /// and run once more. A call that finds any must change nothing.
    pub(super) fn minding_the_host<T>(
        &self,
        id: &WorkspaceId,
        call: impl Fn(&mut Drift) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let mut drift = Drift::new();
        let answer = call(&mut drift);
        if drift.is_empty() {
            return answer;
        }
        match self.record_drift(id, drift, true) {
            Ok(true) => call(&mut Drift::new()),
            Ok(false) => answer,
            // A look works on a full disk too. Its revision is then too old, so a write that expects it conflicts.
            Err(refusal) => answer.map_err(|_| refusal),
        }
    }

    /// For maintenance. A workspace that is in order is only looked at.
    pub(super) fn catch_up(&self, id: &WorkspaceId) -> Result<(), Refusal> {
        let locked = self.lock(id, Access::Shared)?;
        let is_due = locked.workspace().is_tracked() && self.store.needs_catching_up(&locked)?;
        drop(locked);
        if is_due { self.record_drift(id, Drift::new(), false).map(drop) } else { Ok(()) }
    }

    /// False if there is no ledger to record it in.
    fn record_drift(&self, id: &WorkspaceId, drift: Drift, for_call: bool) -> Result<bool, Refusal> {
        let locked = self.lock(id, Access::Exclusive)?;
        if !locked.workspace().is_tracked() {
            return Ok(false);
        }
        let max_history_bytes = chosen(self.guard.settings.config().limits()).map(|limits| limits.max_bytes);
        let action = RecordDrift { by: self.guard.maintenance(), locked, drift, max_history_bytes, for_call };
        self.store.record_drift(self.guard.authorize(action)?).map(|()| true)
    }
}
