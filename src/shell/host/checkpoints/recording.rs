//! A checkpoint from before a command until after it. One that nothing came of is dropped.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::changes::{Change, between, is_large_loss};
use super::coverage::Coverage;
use super::ledger::Label;
use super::listing::Digest;
use super::store::{CheckpointTurn, RootCheckpoints};
use super::trouble::Trouble;
use super::walk::Extent;
use crate::base::Refusal;
use crate::guard::Permit;
use crate::shell::actions::MayChange;
use crate::shell::checkpoint::Cause;
use crate::shell::host::touched::TouchedPaths;

/// A checkpoint whose command has not ended.
pub(super) struct Open {
    pub number: i64,
    before: Digest,
    pub touched: Arc<Mutex<TouchedPaths>>,
}

/// Dropping it notes what the command has changed, which blocks.
pub struct Recording {
    store: Arc<RootCheckpoints>,
    coverage: Coverage,
    label: Label,
    open: Open,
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
        let label = Label { cause: Cause::Command, session, command };
        let begin = || {
            let mut turn = self.turn()?;
            turn.note_use()?;
            let before = turn.capture(&coverage, Extent::default(), None)?;
            *self.shortfall.lock() = turn.ledger().head()?.and_then(|head| head.shortfall);
            turn.open(&label, before, Arc::default())
        };
        match begin() {
            Ok(open) => Ok(Some(Recording { store: Arc::clone(self), coverage, label, open })),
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
        Ok(Open { number, before, touched })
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
        changes.retain(|change| change.counts() && touched.concerns(&change.path));
        if changes.is_empty() {
            return Ok(None);
        }
        let is_loss = is_large_loss(changes.iter(), self.objects().listing(Some(open.before))?.sum().files);
        self.write(false, |ledger| ledger.finish(open.number, after, changes.len(), is_loss))?;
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

    /// For a program that runs for hours: ends this checkpoint and begins the next, if anything has changed.
    pub fn renew(&mut self) {
        let renewed = self.store.turn().and_then(|mut turn| {
            turn.note_use()?;
            let closed = turn.close(&self.open, &self.coverage)?;
            closed.map(|(now, _)| turn.open(&self.label, now, Arc::clone(&self.open.touched))).transpose()
        });
        match renewed {
            Ok(Some(next)) => self.open = next,
            Ok(None) => {}
            Err(trouble) => tracing::debug!("no checkpoint was taken: {trouble}"),
        }
    }
}

impl Drop for Recording {
    /// If this fails, the checkpoint stays, and the changes count as made from outside.
    fn drop(&mut self) {
        let closed = self.store.turn().and_then(|mut turn| match turn.close(&self.open, &self.coverage)? {
            Some(_) => Ok(()),
            None => turn.write(false, |ledger| ledger.remove(self.open.number)),
        });
        if let Err(trouble) = closed {
            tracing::warn!("the changes to {} were not noted: {trouble}", self.store.root.display());
        }
    }
}
