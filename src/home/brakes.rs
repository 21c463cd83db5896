//! Brakes that are in force but not yet on the disk.
//!
//! A brake holds from the moment that it is here. A thread of its own stores it, however long that takes, and only then
//! takes it out. So whoever reads [`Brakes::held`] first and the disk afterwards never misses one.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use serde::Serialize;
use strum::IntoStaticStr;

use super::agent::Switch;
use super::preset::Preset;
use super::restraints::Restraint;
use super::threat::Threat;
use crate::base::{Code, EmployeeName, Refusal, WorkspaceId, refusal};

/// How long an operator waits to hear whether a brake was stored.
const ANSWER_WITHIN: Duration = Duration::from_secs(1);
const RETRY_AFTER: Duration = Duration::from_millis(250);
const STILL_WAITING: &str = "Another process holds a lock, or the disk is slow.";

#[derive(Clone, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Brake {
    Threat(Threat),
    Restraint(EmployeeName, Restraint),
    SwitchOff(EmployeeName, Switch),
    WithdrawCards(EmployeeName),
    /// Of the session with this id.
    Stop(String),
    Preset(String, Preset),
    Fence(WorkspaceId),
    Revoke(WorkspaceId),
    RevokeGrant(String),
}

/// A brake that this gateway alone knows of, and that a restart would lose.
#[derive(Debug, Serialize)]
pub struct Unstored {
    pub brake: &'static str,
    pub subject: String,
    pub cause: String,
}

#[derive(Default)]
pub struct Brakes {
    /// Each with why it is not stored, once that is known.
    held: Mutex<Vec<(Brake, Option<String>)>>,
    changed: Condvar,
}

impl Brakes {
    pub fn held(&self) -> Vec<Brake> {
        self.held.lock().iter().map(|(brake, _)| brake.clone()).collect()
    }

    pub fn holds(&self, brake: &Brake) -> bool {
        self.held.lock().iter().any(|(held, _)| held == brake)
    }

    /// The highest level that is held.
    pub fn threat(&self) -> Threat {
        let level = |brake| if let Brake::Threat(level) = brake { level } else { Threat::Green };
        self.held().into_iter().map(level).max().unwrap_or(Threat::Green)
    }

    pub fn unstored(&self) -> Vec<Unstored> {
        let held = self.held.lock();
        held.iter().filter_map(|(brake, cause)| Some(brake.unstored(cause.clone()?))).collect()
    }

    /// Puts `brake` in force, and repeats `store` until it succeeds or finds its subject gone.
    pub fn apply(self: &Arc<Self>, brake: Brake, store: impl Fn() -> Result<(), Refusal> + Send + 'static) {
        let mut held = self.held.lock();
        if !held.iter().any(|(held, _)| *held == brake) {
            let (this, kept) = (Arc::clone(self), brake.clone());
            let storing = thread::Builder::new().spawn(move || this.keep_storing(&kept, store));
            held.push((brake.clone(), storing.err().map(|cause| cause.to_string())));
        }
        let is_undecided = |(held, cause): &(Brake, Option<String>)| *held == brake && cause.is_none();
        self.changed.wait_while_for(&mut held, |held| held.iter().any(is_undecided), ANSWER_WITHIN);
        if let Some((brake, cause)) = held.iter_mut().find(|(held, _)| *held == brake) {
            let Unstored { brake, subject, cause } =
                brake.unstored(cause.get_or_insert_with(|| STILL_WAITING.to_owned()).clone());
            tracing::error!(brake, subject, "It holds in memory only, until it can be stored. {cause}");
        }
    }

    /// Comes before whatever undoes a brake, which would otherwise be stored over it later.
    pub fn require_stored(&self, is_undone: impl Fn(&Brake) -> bool) -> Result<(), Refusal> {
        let mut held = self.held.lock();
        self.changed.wait_while_for(&mut held, |held| held.iter().any(|it| is_undone(&it.0)), ANSWER_WITHIN);
        held.iter().find(|it| is_undone(&it.0)).map_or(Ok(()), |(_, cause)| {
            Err(refusal!(
                StorageFailed,
                "brake-not-stored",
                cause = cause.as_deref().unwrap_or(STILL_WAITING)
            ))
        })
    }

    /// Gives what is held a last moment, as the gateway ends.
    pub fn abandon(&self) {
        let mut held = self.held.lock();
        self.changed.wait_while_for(&mut held, |held| !held.is_empty(), ANSWER_WITHIN);
        for (brake, cause) in held.drain(..) {
            let Unstored { brake, subject, cause } = brake.unstored(cause.unwrap_or_default());
            tracing::error!(brake, subject, "It was never stored, so apply it again. {cause}");
        }
    }

    fn keep_storing(&self, brake: &Brake, store: impl Fn() -> Result<(), Refusal>) {
        while self.holds(brake) {
            let failure = store().err().filter(|refusal| refusal.code != Code::NotFound);
            let mut held = self.held.lock();
            let Some(Refusal { message, .. }) = failure else {
                held.retain(|(held, _)| held != brake);
                self.changed.notify_all();
                return;
            };
            held.iter_mut().filter(|it| it.0 == *brake).for_each(|it| it.1 = Some(message.clone()));
            self.changed.notify_all();
            drop(held);
            thread::sleep(RETRY_AFTER);
        }
    }
}

impl Brake {
    fn unstored(&self, cause: String) -> Unstored {
        let subject = match self {
            Self::Threat(level) => level.to_string(),
            Self::Restraint(name, _) | Self::WithdrawCards(name) => name.to_string(),
            Self::SwitchOff(name, switch) => format!("{name}: {switch}"),
            Self::Stop(id) | Self::Preset(id, _) | Self::RevokeGrant(id) => id.clone(),
            Self::Fence(id) | Self::Revoke(id) => id.to_string(),
        };
        let brake = if let Self::Restraint(_, restraint) = self { restraint.into() } else { self.into() };
        Unstored { brake, subject, cause }
    }
}
