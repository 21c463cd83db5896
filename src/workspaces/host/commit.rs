//! Carries out a planned change, all of it or none, even across a crash.
//!
//! 1. History gets a copy of each content that comes or goes, and the intent is synced to the registry.
//! 2. Each new file is written beside `data/`, synced and renamed into place, and its folder is synced.
//! 3. The intent becomes a revision. This needs no sync: an intent whose files are all in place is
//!    completed by [`Store::settle`], and any other is undone.

use std::io;

use super::files::{Files, Found};
use super::inheritance::Inheritance;
use super::mark;
use super::plan::{FileSwap, Plan};
use super::reading::no_longer_kept;
use super::registry::history::{self, ChangeRow};
use super::registry::{Commit, contents, ledger, versions, workspaces};
use super::rows::Revising;
use super::staging::{NewContent, Origin};
use super::store::{Locked, Store, io_failure, lease_lost};
use crate::base::{Code, Refusal};
use crate::guard::Permit;
use crate::sessions::ChangedPaths;
use crate::sql::{Sql, SqlResult};
use crate::workspaces::actions::{Author, ChangeFiles};
use crate::workspaces::path::WorkspacePath;
use crate::workspaces::workspace::{Drift, MAX_FILE_BYTES, Usage, Workspace};

#[derive(Debug)]
pub struct Changed {
    pub data_revision: i64,
    pub usage: Usage,
    /// The last file written, with its hash.
    pub last: Option<(WorkspacePath, String)>,
    pub files_changed: usize,
    pub files_purged: usize,
    pub paths: ChangedPaths,
}

impl Store {
    /// Nothing that has drifted is replaced: the change is refused, and the paths are added to `drift`.
    pub fn change_files(&self, permit: Permit<ChangeFiles>, drift: &mut Drift) -> Result<Changed, Refusal> {
        let labels = permit.labels().to_vec();
        let ChangeFiles { by, plan } = permit.into_action();
        plan.locked.require_registered()?;
        drift.extend(self.drift_under(&plan)?);
        let Plan { locked, kind, room, steps, touched, .. } = plan;
        let (mut steps, seen) = (steps?, &locked.workspace);
        let author = match &by {
            Author::Employee { call, .. } => call.employee.name.to_string(),
            Author::Operator { operator, .. } | Author::Uploader { operator, .. } => {
                format!("operator:{}", operator.name)
            }
        };
        let (revision, at_ms) = (seen.data_revision + 1, self.now_ms());
        let row = |step: &FileSwap| ChangeRow {
            revision,
            path: step.path.clone(),
            kind: kind.to_owned(),
            author: author.clone(),
            at_ms,
            size: step.new.as_ref().map_or(0, NewContent::size),
            sha256: step.new.as_ref().map(|new| new.sha256().to_owned()),
            old_sha256: step.old.as_ref().map(|old| old.sha256.clone()),
        };
        let mut rows: Vec<ChangeRow> = steps.iter().map(row).collect();
        drift.extend(self.registry.on_file(|file| file.read(|db| replacing_drift(db, seen, &rows)))?);
        if !drift.is_empty() {
            return Err(changed_on_the_host());
        }
        let last = rows.last().and_then(|row| Some((row.path.clone(), row.sha256.clone()?)));
        // Giving a file the text that it has counts as a revision, and takes no room in history.
        rows.retain(|row| row.sha256 != row.old_sha256);
        steps.retain(|step| step.new.as_ref().map(|new| &new.fingerprint) != step.old.as_ref());

        let labels = Inheritance { by: &by, labels: &labels, restores: touched.restores };
        let revised = Revising { locked: &locked, rows: &rows, steps: &steps, labels: &labels };
        match self.fleet() {
            Some(_) => self.commit_rows(revised)?,
            None => self.commit_files(revised, drift)?,
        }
        Ok(Changed {
            data_revision: revision,
            usage: room.after,
            files_changed: rows.len(),
            files_purged: touched.purged,
            paths: ChangedPaths::of(rows.iter().map(|row| &row.path)),
            last,
        })
    }

    fn commit_files(
        &self,
        Revising { locked, rows, steps, labels }: Revising,
        drift: &mut Drift,
    ) -> Result<(), Refusal> {
        let (seen, files) = (&locked.workspace, self.files(locked)?);
        self.keep_contents(locked, steps)
            .and_then(|()| self.record_intent(seen, rows, steps, labels))
            .inspect_err(|_| self.try_to_sweep(&seen.id))?;
        let (leased, mut begun) = (matches!(labels.by, Author::Employee { .. }), 0);
        if let Err(mut refusal) = self.apply(&files, seen, steps, leased, &mut begun, drift) {
            if self.undo(&files, locked, &rows[..begun]).is_err() {
                refusal.message.push_str(
                    " The change will be completed or undone as a whole; read the file to see which.",
                );
            }
            return Err(refusal);
        }
        // The change is durable from here on, so it is acknowledged even if the registry has to catch up later.
        if let Err(refusal) = self.complete(locked, rows, leased, labels.by.max_history_bytes()) {
            tracing::warn!(workspace = %seen.id, "a change stays to be settled: {refusal}");
        }
        Ok(())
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
            let is_gone = matches!(files.find(&row.path).map_err(&failed)?, Found::Nothing);
            if self.hash_at(seen, &files, &row.path)?.flatten() != row.sha256 {
                return self.undo(&files, locked, &rows);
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
        let named = touched.reads.iter().chain(&touched.writes).map(|(path, _)| path).chain(&touched.removes);
        let paths: Drift =
            named.filter(|_| plan.steps.is_err()).filter_map(|path| path.parse().ok()).collect();
        self.drift_among(locked, &paths)
    }

    /// Gives history the contents that go, if it has no good copy, and the large ones that come.
    fn keep_contents(&self, locked: &Locked, steps: &[FileSwap]) -> Result<(), Refusal> {
        let id = &locked.workspace.id;
        // A move, and the undoing of a first step, write from history's copy once the file has gone.
        let is_safe =
            |old: &_| if steps.len() > 1 { self.is_intact(id, old) } else { self.is_kept(locked, old) };
        let lacking = |step: &FileSwap| match &step.old {
            Some(old) if !is_safe(old)? => {
                let now = self.current(locked, &step.path)?.filter(|now| now.sha256 == old.sha256);
                now.map(Some).ok_or_else(changed_on_the_host)
            }
            _ => Ok(None),
        };
        self.keep_all(id, steps.iter().filter_map(|step| lacking(step).transpose()))?;
        let keep = |new: &NewContent| match &new.source {
            Origin::Announced(_) | Origin::Uploaded(_) => {
                Err(io::Error::other("the content has not arrived"))
            }
            Origin::Memory(bytes) if new.fingerprint.size > MAX_FILE_BYTES as i64 => {
                self.keep_blob(id, new.sha256(), &**bytes)
            }
            // A second try of one change takes the other draft, and then copies the blob to `data/`.
            Origin::Staged(drafts) => {
                let draft = drafts.lock().iter_mut().find_map(Option::take);
                self.blobs(id)
                    .keep(draft.ok_or_else(|| io::Error::other("send the file again"))?, new.sha256())
            }
            _ => Ok(()),
        };
        steps
            .iter()
            .flat_map(|step| &step.new)
            .try_for_each(keep)
            .map_err(io_failure("write to the workspace"))
    }

    fn record_intent(
        &self,
        seen: &Workspace,
        rows: &[ChangeRow],
        steps: &[FileSwap],
        labels: &Inheritance,
    ) -> Result<(), Refusal> {
        let recorded = self.registry.write("record the intent", Commit::Synced, |db| {
            if !history::open_intent(db, seen)? {
                return Ok(false);
            }
            for (row, step) in rows.iter().zip(steps) {
                if let Some(old) = &step.old {
                    versions::add_if_missing(db, &seen.id, &row.path, seen.data_revision, old)?;
                }
                if let Some(NewContent { fingerprint, source: Origin::Memory(bytes) }) = &step.new
                    && fingerprint.size <= MAX_FILE_BYTES as i64
                {
                    contents::add(db, &seen.id, &fingerprint.sha256, bytes)?;
                }
                history::intend(db, &seen.id, row)?;
                labels.pass_to(db, &seen.id, row)?;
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
            step.new.as_ref().map(|new| self.stage_for(files, seen, &step.path, new)).transpose()?;
            if *begun == 0 {
                self.confirm(seen, leased)?;
            }
            // The host takes no lock, and the syncs since the plan have given it time.
            if self.hash_at(seen, files, &step.path)? != Some(step.old.as_ref().map(|old| old.sha256.clone()))
            {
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

    fn stage_for(
        &self,
        files: &Files,
        of: &Workspace,
        path: &WorkspacePath,
        new: &NewContent,
    ) -> Result<(), Refusal> {
        let draft = if let Origin::Staged(drafts) = &new.source { drafts.lock()[1].take() } else { None };
        let staged = match (&new.source, draft) {
            (Origin::Memory(bytes), _) => files.stage(path, &**bytes),
            (_, Some(draft)) => files.stage_draft(path, draft),
            _ => {
                let kept = self.open_kept(&of.id, new.fingerprint.clone())?;
                files.stage(path, kept.ok_or_else(changed_on_the_host)?)
            }
        };
        staged.map_err(io_failure("write to the workspace"))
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
        let thinned = self.registry.write("record the revision", Commit::Lazy, |db| {
            let thinned = history::close_intent(db, seen, rows, max_history_bytes)?;
            if leased { history::note_if_late(db, seen).map(|()| thinned) } else { Ok(thinned) }
        })?;
        self.mark(locked, seen.data_revision + 1);
        if thinned {
            self.try_to_sweep(&seen.id);
        }
        Ok(())
    }

    fn undo(&self, files: &Files, locked: &Locked, rows: &[ChangeRow]) -> Result<(), Refusal> {
        let seen = &locked.workspace;
        let failed = io_failure("undo a change that was cut off");
        files.discard_staged().map_err(&failed)?;
        let (created, replaced): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.old_sha256.is_none());
        let mut outcome_unknown = false;
        for row in created.into_iter().chain(replaced) {
            let found = self.hash_at(seen, files, &row.path)?;
            let (foreign, hash) = (found.is_none(), found.flatten());
            if foreign || (hash != row.sha256 && hash != row.old_sha256) {
                // Someone on the host has put this here since. It is left as it is, for `doctor` to report.
                outcome_unknown = true;
            } else if row.old_sha256.is_none() {
                files.remove(&row.path).map_err(&failed)?;
            } else if hash == row.old_sha256 {
                // An earlier undo may have been cut off between its rename and its sync.
                files.sync_above(&row.path).map_err(&failed)?;
            } else {
                let old = self.replaced(locked, row)?.unwrap_or_default();
                let old = self.open_kept(&seen.id, old)?.ok_or_else(|| no_longer_kept(seen.data_revision))?;
                files.stage(&row.path, old).and_then(|()| files.install(&row.path)).map_err(&failed)?;
            }
        }
        self.registry
            .write("drop the intent", Commit::Synced, |db| history::drop_intent(db, seen, outcome_unknown))?;
        self.try_to_sweep(&seen.id);
        Ok(())
    }
}

/// The paths at which `rows` would replace something other than what the ledger has.
fn replacing_drift(db: Sql, seen: &Workspace, rows: &[ChangeRow]) -> SqlResult<Drift> {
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
