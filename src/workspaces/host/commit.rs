//! Carries out a planned change, all of it or none, even across a crash.
//!
//! 1. The intent, with the content that it replaces, is synced to the registry.
//! 2. Each new file is written beside `data/`, synced and renamed into place, and its folder is synced.
//! 3. The intent becomes a revision. This needs no sync: an intent whose files are all in place is
//!    completed by [`Store::settle`], and any other is undone.

use super::files::{Files, Found};
use super::plan::{FileSwap, Plan};
use super::registry::history::{self, ChangeRow};
use super::registry::{Commit, workspaces};
use super::store::{Locked, Store, io_failure, lease_lost};
use crate::base::Refusal;
use crate::base::secret::sha256_hex;
use crate::guard::Permit;
use crate::workspaces::actions::{Author, ChangeFiles};
use crate::workspaces::workspace::{Usage, Workspace};

#[derive(Debug)]
pub struct Changed {
    pub data_revision: i64,
    pub usage: Usage,
    /// Of the last file written.
    pub sha256: Option<String>,
    pub files_changed: usize,
    pub files_purged: usize,
}

impl Store {
    pub fn change_files(&self, permit: Permit<ChangeFiles>) -> Result<Changed, Refusal> {
        let ChangeFiles { by, plan: Plan { locked, kind, room, steps, touched } } = permit.into_action();
        locked.require_existing()?;
        let (steps, seen, files) = (steps?, &locked.workspace, self.files(&locked)?);
        let author = match &by {
            Author::Employee { call, .. } => call.employee.name.to_string(),
            Author::Operator(operator) => format!("operator:{}", operator.name),
        };
        let (revision, at_ms) = (seen.data_revision + 1, self.now_ms());
        let row = |step: &FileSwap| ChangeRow {
            revision,
            path: step.path.clone(),
            kind: kind.to_owned(),
            author: author.clone(),
            at_ms,
            size: step.new.as_ref().map_or(0, |new| new.len() as i64),
            sha256: step.new.as_ref().map(sha256_hex),
            old_sha256: step.old.as_ref().map(sha256_hex),
        };
        let mut rows: Vec<ChangeRow> = steps.iter().map(row).collect();
        let with_old = rows.iter().zip(steps.iter().map(|step| step.old.as_deref()));
        if !self
            .registry
            .write("record the intent", Commit::Synced, |db| history::open_intent(db, seen, with_old))?
        {
            return Err(lease_lost());
        }
        let leased = matches!(by, Author::Employee { .. });
        if let Err(mut refusal) = self.apply(&files, seen, &steps, leased) {
            if self.undo(&files, seen, &rows).is_err() {
                refusal.message.push_str(
                    " The change will be completed or undone as a whole; read the file to see which.",
                );
            }
            return Err(refusal);
        }
        // The change is durable from here on, so it is acknowledged even if the registry has to catch up later.
        if let Err(refusal) = self.complete(seen, &rows, leased) {
            tracing::warn!(workspace = %seen.id, "a change stays to be settled: {refusal}");
        }
        Ok(Changed {
            data_revision: revision,
            usage: room.after,
            files_changed: rows.len(),
            files_purged: touched.purged,
            sha256: rows.pop().and_then(|row| row.sha256),
        })
    }

    /// Completes or undoes an intent that was cut off.
    pub(super) fn settle(&self, locked: &Locked) -> Result<(), Refusal> {
        let (seen, files) = (&locked.workspace, self.files(locked)?);
        if !seen.unsettled {
            return Ok(());
        }
        let rows = self.registry.read(|db| history::intent(db, seen))?;
        let failed = io_failure("complete a change that was cut off");
        for row in &rows {
            let found = files.find(&row.path).map_err(&failed)?;
            let is_gone = found == Found::Nothing;
            if found.into_file().map(sha256_hex) != row.sha256 {
                return self.undo(&files, seen, &rows);
            }
            if is_gone {
                // The folders that its removal left empty may still stand, in the way of a file of their name.
                files.remove(&row.path).map_err(&failed)?;
            }
            files.sync_above(&row.path).map_err(&failed)?;
        }
        files.discard_staged().map_err(&failed)?;
        self.complete(seen, &rows, false)
    }

    fn apply(
        &self,
        files: &Files,
        seen: &Workspace,
        steps: &[FileSwap],
        leased: bool,
    ) -> Result<(), Refusal> {
        let failed = io_failure("write to the workspace");
        for (at, step) in steps.iter().enumerate() {
            step.new.as_ref().map(|new| files.stage(new)).transpose().map_err(&failed)?;
            if at == 0 {
                self.confirm(seen, leased)?;
            }
            if step.new.is_some() { files.install(&step.path) } else { files.remove(&step.path) }
                .map_err(&failed)?;
        }
        Ok(())
    }

    /// The last check before the commit point: the lease and state that were decided on still stand.
    fn confirm(&self, seen: &Workspace, leased: bool) -> Result<(), Refusal> {
        let now = self.registry.read(|db| workspaces::one(db, &seen.id))?;
        let stands = now.is_some_and(|now| {
            (now.lease_epoch, now.stored_state) == (seen.lease_epoch, seen.stored_state)
                && (!leased || now.lease_until_ms > self.now_ms())
        });
        stands.then_some(()).ok_or_else(lease_lost)
    }

    fn complete(&self, seen: &Workspace, rows: &[ChangeRow], leased: bool) -> Result<(), Refusal> {
        // An invalid section gives no limit, and must not cost any history.
        let max_bytes = self.settings.config().workspaces.as_ref().ok().map(|limits| limits.max_bytes);
        self.registry.write("record the revision", Commit::Lazy, |db| {
            history::close_intent(db, seen, rows, max_bytes)?;
            if leased { history::note_if_late(db, seen) } else { Ok(()) }
        })
    }

    fn undo(&self, files: &Files, seen: &Workspace, rows: &[ChangeRow]) -> Result<(), Refusal> {
        let failed = io_failure("undo a change that was cut off");
        files.discard_staged().map_err(&failed)?;
        let (created, replaced): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.old_sha256.is_none());
        let mut outcome_unknown = false;
        for row in created.into_iter().chain(replaced) {
            let found = files.find(&row.path).map_err(&failed)?;
            let foreign = found == Found::Unprocessable;
            let hash = found.into_file().map(sha256_hex);
            if foreign || (hash != row.sha256 && hash != row.old_sha256) {
                // Someone on the host has put this here since. It is left as it is, for `doctor` to report.
                outcome_unknown = true;
            } else if row.old_sha256.is_none() {
                files.remove(&row.path).map_err(&failed)?;
            } else if hash == row.old_sha256 {
                // An earlier undo may have been cut off between its rename and its sync.
                files.sync_above(&row.path).map_err(&failed)?;
            } else {
                let old = self.replaced(seen, row)?.unwrap_or_default();
                files.stage(&old).and_then(|()| files.install(&row.path)).map_err(&failed)?;
            }
        }
        self.registry
            .write("drop the intent", Commit::Synced, |db| history::drop_intent(db, seen, outcome_unknown))
    }
}
