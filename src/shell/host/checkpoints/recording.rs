//! A checkpoint from before a command until after it. One that nothing came of is dropped.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::changes::{Change, between, loss};
use super::coverage::Coverage;
use super::ledger::Label;
use super::listing::Digest;
use super::store::{CheckpointTurn, RootCheckpoints};
use super::trouble::Trouble;
use super::walk::Extent;
use crate::base::Refusal;
use crate::guard::Permit;
use crate::sessions::ChangedPaths;
use crate::shell::actions::{CallsServer, MayChange};
use crate::shell::checkpoint::Cause;
use crate::shell::host::touched::TouchedPaths;
use crate::shell::setting::Setting;

/// A checkpoint whose command has not ended.
pub(super) struct Open {
    pub number: i64,
    cause: Cause,
    before: Digest,
    pub touched: Arc<Mutex<TouchedPaths>>,
}

/// Dropping it notes what the command has changed, which blocks.
pub struct Recording {
    store: Arc<RootCheckpoints>,
    coverage: Coverage,
    label: Label,
    open: Open,
    is_blind: bool,
    changed: Arc<Mutex<ChangedPaths>>,
}

impl RootCheckpoints {
    /// Has the root's state before the permit is used. `None` if it is too large for that, which
    /// [`Self::shortfall`] then says.
    pub fn record(
        self: &Arc<Self>,
        permit: &Permit<impl MayChange>,
        coverage: Coverage,
    ) -> Result<Option<Recording>, Refusal> {
        let (session, command) = (Some(permit.action().setting().session.tenure()), permit.action().label());
        let label = Label {
            cause: Cause::Command,
            session,
            command,
            unconfined: permit.action().is_unconfined(),
            teams: permit.action().setting().config.teams.clone(),
            labels: permit.labels().to_vec(),
        };
        self.begin(label, coverage)
    }

    /// As [`Self::record`], for a call of a server that can write this root. `setting` is that server's.
    pub fn record_call(
        self: &Arc<Self>,
        permit: &Permit<impl CallsServer>,
        setting: &Setting,
        coverage: Coverage,
    ) -> Result<Option<Recording>, Refusal> {
        let (session, teams) = (Some(setting.session.tenure()), setting.config.teams.clone());
        let label = Label {
            cause: Cause::Command,
            session,
            command: permit.action().label(),
            unconfined: false,
            teams,
            labels: permit.labels().to_vec(),
        };
        let mut recording = self.begin(label, coverage)?;
        // Its sandbox tells of a path only once, and outlasts the call.
        recording.iter_mut().for_each(Recording::touch_everything);
        Ok(recording)
    }

    fn begin(self: &Arc<Self>, label: Label, coverage: Coverage) -> Result<Option<Recording>, Refusal> {
        let begin = || {
            let mut turn = self.turn()?;
            turn.note_use()?;
            let before = turn.capture(&coverage, Extent::default(), None)?;
            *self.shortfall.lock() = turn.ledger().head()?.and_then(|head| head.shortfall);
            turn.open(&label, before, Arc::default())
        };
        match begin() {
            Ok(open) => Ok(Some(Recording {
                store: Arc::clone(self),
                coverage,
                label,
                open,
                is_blind: false,
                changed: Arc::default(),
            })),
            Err(trouble) => {
                *self.shortfall.lock() = trouble.shortfall();
                trouble.shortfall().map(|_| None).ok_or_else(|| trouble.refusal(&self.folder))
            }
        }
    }
}

impl CheckpointTurn<'_> {
    pub(super) fn open(
        &self,
        label: &Label,
        before: Digest,
        touched: Arc<Mutex<TouchedPaths>>,
    ) -> Result<Open, Trouble> {
        let number =
            self.write(label.cause != Cause::Command, |ledger| ledger.add(label, self.now(), before))?;
        let mut running = self.store.running.lock();
        running.retain(|(_, other)| other.strong_count() > 0 && other.as_ptr() != Arc::as_ptr(&touched));
        running.push((number, Arc::downgrade(&touched)));
        Ok(Open { number, cause: label.cause, before, touched })
    }

    /// The state afterwards and what has changed, unless nothing has. Then the checkpoint is still open.
    pub(super) fn close(
        &mut self,
        open: &Open,
        coverage: &Coverage,
    ) -> Result<Option<(Digest, Vec<Change>)>, Trouble> {
        let touched = open.touched.lock().clone();
        if !coverage.tops.iter().any(|top| touched.concerns(top)) {
            return Ok(None);
        }
        let after = self.capture(coverage, Extent { only: Some(&touched), wanted: None }, None)?;
        let mut changes = between(self.objects(), open.before, after)?;
        changes.retain(Change::counts);
        let is_alone = changes.iter().all(|change| touched.concerns(&change.path));
        changes.retain(|change| touched.concerns(&change.path));
        if changes.is_empty() {
            return Ok(None);
        }
        let loss = loss(
            changes.iter(),
            self.objects().listing(Some(open.before))?.sum().files,
            self.ledger().last_loss()?,
        );
        let paths = |is_gone: bool| {
            changes.iter().filter(move |it| it.to.is_none() == is_gone).map(|it| it.path.as_path())
        };
        self.write(false, |ledger| {
            // What a person made may live on in what the command has written, as after `mv` or `git gc`.
            if let Some(number) = ledger.last_outside(paths(true))?.filter(|_| open.cause == Cause::Command) {
                ledger.mark_outside(paths(false), false, number)?;
            }
            if !is_alone {
                ledger.set_own_paths(open.number, paths(true).chain(paths(false)))?;
            }
            ledger.finish(open.number, after, changes.len(), loss)
        })?;
        self.thin()?;
        Ok(Some((after, changes)))
    }
}

impl Recording {
    pub fn touch(&self, path: PathBuf) {
        self.open.touched.lock().add(path);
    }

    /// Where its paths are collected while it runs.
    pub fn touched(&self) -> Arc<Mutex<TouchedPaths>> {
        Arc::clone(&self.open.touched)
    }

    /// Where the changes are collected that it finds.
    pub fn changed(&self) -> Arc<Mutex<ChangedPaths>> {
        Arc::clone(&self.changed)
    }

    /// Whether the checkpoint was `closed`, since something had changed.
    fn note(&self, closed: Option<(Digest, Vec<Change>)>) -> bool {
        let changes = closed.iter().flat_map(|(_, changes)| changes);
        let own = changes.filter(|change| !change.path.iter().any(|name| name == ".git"));
        self.changed.lock().add(own.map(|change| change.path.display()));
        closed.is_some()
    }

    /// For a command whose sandbox does not say what it touches.
    pub fn touch_everything(&mut self) {
        self.is_blind = true;
        self.touch("/".into());
    }

    /// For a program that runs for hours: ends this checkpoint and begins the next. What it touched until now is not
    /// taken for its own from now on.
    pub fn renew(&mut self) {
        let mut renew = || -> Result<(), Trouble> {
            let mut turn = self.store.turn()?;
            turn.note_use()?;
            let fresh = if self.is_blind { TouchedPaths::everything() } else { TouchedPaths::default() };
            let touched = Arc::new(Mutex::new(std::mem::replace(&mut *self.open.touched.lock(), fresh)));
            self.store.running.lock().push((self.open.number, Arc::downgrade(&touched)));
            let has_changed = self.note(turn.close(&Open { touched, ..self.open }, &self.coverage)?);
            let now = turn.capture(&self.coverage, Extent::default(), None)?;
            if has_changed || now != self.open.before {
                let last = self.open.number;
                self.open = turn.open(&self.label, now, Arc::clone(&self.open.touched))?;
                if !has_changed {
                    turn.write(false, |ledger| ledger.remove(last))?;
                }
            }
            Ok(())
        };
        if let Err(trouble) = renew() {
            tracing::debug!("no checkpoint was taken: {trouble}");
        }
    }
}

impl Drop for Recording {
    /// If this fails, the checkpoint stays, and the changes count as made from outside.
    fn drop(&mut self) {
        let closed = self.store.turn().and_then(|mut turn| {
            if self.note(turn.close(&self.open, &self.coverage)?) {
                return Ok(());
            }
            turn.write(false, |ledger| ledger.remove(self.open.number))
        });
        if let Err(trouble) = closed {
            tracing::warn!("the changes to {} were not noted: {trouble}", self.store.root.display());
        }
    }
}
