//! What the gateway does to shell sessions by itself.

use std::sync::Weak;
use std::time::{Duration, Instant};

use super::Shells;
use super::actions::{ForgetShell, KeepCommand};
use super::host::sessions;
use super::live::Live;
use crate::base::EmployeeName;
use crate::guard::Caller;
use crate::home::Preset;

impl Shells {
    /// Ends those sessions of these employees in which not even a read-only command could go on.
    pub(super) fn tend_sessions(&self, is_due: &dyn Fn(&EmployeeName) -> bool) {
        let open: Vec<_> = self.live.lock().values().filter_map(Weak::upgrade).collect();
        let keep = |live: &Live| {
            let session = self.stored_session(&live.id)?;
            let setting = self.setting(&Caller::new(session.employee.clone(), "bash"), session)?;
            self.guard.recheck(KeepCommand {
                mode: Preset::ReadOnly,
                started_under: setting.preset(),
                whole_agent: false,
                held: Default::default(),
                uncovered: Vec::new(),
                usage: None,
                token: None,
                frozen: false,
                setting,
            })
        };
        let due = open.iter().filter(|live| !live.has_ended() && is_due(&live.employee));
        due.filter(|live| keep(live).is_err()).for_each(|live| live.end());
    }

    /// Ends every command and job, and waits until they are gone. The sessions keep their presets
    /// and can be taken up again.
    pub async fn end_all_sessions(&self) {
        let live = std::mem::take(&mut *self.live.lock());
        live.values().filter_map(Weak::upgrade).for_each(|live| live.end());
        // A closed tracker still tracks. Closing only lets `wait` return.
        self.commands.close();
        self.commands.wait().await;
    }

    /// Deletes the records that Cedar lets go, at most once a day.
    pub(super) fn forget_unused(&self) {
        let mut pruned_at = self.pruned_at.lock();
        if pruned_at.is_some_and(|at| at.elapsed() <= Duration::from_hours(24)) {
            return;
        }
        *pruned_at = Some(Instant::now());
        let (home, by, now) = (self.guard.home(), self.guard.maintenance(), self.guard.now());
        let forget = |(id, stored)| {
            let action = ForgetShell { by, id, stored, now };
            // Every record that is still wanted is refused. That is not worth a row in the logs.
            if self.guard.would_allow(&action) {
                sessions::forget(home, self.guard.authorize(action)?);
            }
            Ok(())
        };
        if let Err(refusal) =
            sessions::stored(home).and_then(|stored| stored.into_iter().try_for_each(forget))
        {
            tracing::warn!(%refusal, "old shell sessions were not cleared away");
        }
    }
}
