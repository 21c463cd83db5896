//! Carries out a planned change, all of it or none, even across a crash.
//!
//! 1. The intent, with the texts that it brings, is synced to the registry.
//! 2. Each new file is written beside `data/`, synced and renamed into place, and its folder is synced.
//! 3. The intent becomes a revision. This needs no sync: an intent whose files are all in place is
//!    completed by [`Store::settle`], and any other is undone.

use super::files::{Files, Found};
use super::mark;
use super::plan::{FileSwap, Plan};
use super::registry::history::{self, ChangeRow};
use super::registry::{Commit, ledger, versions, workspaces};
use super::store::{Locked, Store, io_failure, lease_lost};
use crate::base::secret::sha256_hex;
use crate::base::{Code, Refusal};
use crate::guard::Permit;
use crate::workspaces::actions::{Author, ChangeFiles};
use crate::workspaces::workspace::{Drift, Usage, Workspace};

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
    /// Nothing that has drifted is replaced: the change is refused, and the paths are added to `drift`.
    pub fn change_files(&self, permit: Permit<ChangeFiles>, drift: &mut Drift) -> Result<Changed, Refusal> {
        let ChangeFiles { by, plan } = permit.into_action();
        plan.locked.require_registered()?;
        drift.extend(self.drift_under(&plan)?);
        let Plan { locked, kind, room, steps, touched, .. } = plan;
        let (mut steps, seen, files) = (steps?, &locked.workspace, self.files(&locked)?);
        let author = match &by {
            Author::Employee { call, .. } => call.employee.name.to_string(),
            Author::Operator { operator, .. } => format!("operator:{}", operator.name),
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
        drift.extend(self.registry.read(|db| replacing_drift(db, seen, &rows))?);
        if !drift.is_empty() {
            return Err(changed_on_the_host());
        }
        let sha256 = rows.last().and_then(|row| row.sha256.clone());
        // Giving a file the text that it has counts as a revision, and takes no room in history.
        rows.retain(|row| row.sha256 != row.old_sha256);
        steps.retain(|step| step.new != step.old);

        self.record_intent(seen, &rows, &steps)?;
        let (leased, mut begun) = (matches!(by, Author::Employee { .. }), 0);
        if let Err(mut refusal) = self.apply(&files, seen, &steps, leased, &mut begun, drift) {
            if self.undo(&files, seen, &rows[..begun]).is_err() {
                refusal.message.push_str(
                    " The change will be completed or undone as a whole; read the file to see which.",
                );
            }
            return Err(refusal);
        }
        // The change is durable from here on, so it is acknowledged even if the registry has to catch up later.
        if let Err(refusal) = self.complete(&locked, &rows, leased, by.max_history_bytes()) {
            tracing::warn!(workspace = %seen.id, "a change stays to be settled: {refusal}");
        }
        Ok(Changed {
            data_revision: revision,
            usage: room.after,
            files_changed: rows.len(),
            files_purged: touched.purged,
            sha256,
        })
    }

    /// Completes or undoes an intent that was cut off.
    pub(super) fn settle(&self, locked: &Locked) -> Result<(), Refusal> {
        let (seen, files) = (&locked.workspace, self.files(locked)?);
        if !seen.unsettled {
            return Ok(());
        }
        let rows = self.registry.read(|db| history::intent(db, seen))?;
        if mark::read(self.home(), &seen.id) > seen.data_revision {
            // It was acknowledged, so whatever differs from it now was done on the host.
            return self.complete(locked, &rows, false, None);
        }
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
        // The limit that it was decided on is not known here; the next change thins history.
        self.complete(locked, &rows, false, None)
    }

    /// The drift that a plan's steps do not show: anywhere, if it is about every file, or where it failed.
    fn drift_under(&self, plan: &Plan) -> Result<Drift, Refusal> {
        let Plan { locked, touched, .. } = plan;
        if touched.everything {
            return Ok(self.compare(locked, &Drift::new())?.drift().collect());
        }
        let named = [&touched.reads, &touched.removes, &touched.writes].into_iter().flatten();
        let paths: Drift =
            named.filter(|_| plan.steps.is_err()).filter_map(|path| path.parse().ok()).collect();
        self.drift_among(locked, &paths)
    }

    fn record_intent(&self, seen: &Workspace, rows: &[ChangeRow], steps: &[FileSwap]) -> Result<(), Refusal> {
        let recorded = self.registry.write("record the intent", Commit::Synced, |db| {
            if !history::open_intent(db, seen)? {
                return Ok(false);
            }
            for (row, step) in rows.iter().zip(steps) {
                if let Some(old) = &step.old {
                    versions::add_if_missing(db, &seen.id, &row.path, seen.data_revision, old)?;
                }
                history::intend(db, &seen.id, row, step.new.as_deref())?;
            }
            Ok(true)
        })?;
        recorded.then_some(()).ok_or_else(lease_lost)
    }

    /// `begun` counts the steps that may have touched `data/`.
    fn apply(
        &self,
        files: &Files,
        seen: &Workspace,
        steps: &[FileSwap],
        leased: bool,
        begun: &mut usize,
        drift: &mut Drift,
    ) -> Result<(), Refusal> {
        let failed = io_failure("write to the workspace");
        for step in steps {
            step.new.as_ref().map(|new| files.stage(&step.path, new)).transpose().map_err(&failed)?;
            if *begun == 0 {
                self.confirm(seen, leased)?;
            }
            // The host takes no lock, and the syncs since the plan have given it time.
            let found = files.find(&step.path).map_err(&failed)?;
            if found == Found::Unprocessable || found.into_file() != step.old {
                drift.insert(step.path.clone());
                return Err(changed_on_the_host());
            }
            if step.old.is_some() && files.is_being_saved(&step.path) {
                return Err(changed_on_the_host());
            }
            *begun += 1;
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

    fn complete(
        &self,
        locked: &Locked,
        rows: &[ChangeRow],
        leased: bool,
        max_history_bytes: Option<i64>,
    ) -> Result<(), Refusal> {
        let seen = &locked.workspace;
        self.registry.write("record the revision", Commit::Lazy, |db| {
            history::close_intent(db, seen, rows, max_history_bytes)?;
            if leased { history::note_if_late(db, seen) } else { Ok(()) }
        })?;
        self.mark(locked, seen.data_revision + 1);
        Ok(())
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
                files.stage(&row.path, &old).and_then(|()| files.install(&row.path)).map_err(&failed)?;
            }
        }
        self.registry
            .write("drop the intent", Commit::Synced, |db| history::drop_intent(db, seen, outcome_unknown))
    }
}

/// The paths at which `rows` would replace something other than what the ledger has.
fn replacing_drift(
    db: &rusqlite::Connection,
    seen: &Workspace,
    rows: &[ChangeRow],
) -> rusqlite::Result<Drift> {
    let mut drift = Drift::new();
    for row in rows {
        if ledger::sha256(db, &seen.id, &row.path)? != row.old_sha256 {
            drift.insert(row.path.clone());
        }
    }
    Ok(drift)
}

fn changed_on_the_host() -> Refusal {
    Refusal::new(
        Code::RevisionConflict,
        "Someone is changing this file on the host, so nothing was changed. Read it again, then repeat the call.",
    )
}
