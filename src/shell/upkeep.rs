//! What the gateway does to shell sessions by itself.

use std::time::{Duration, Instant};

use super::Shells;
use super::actions::{ForgetShell, KeepCommand, LeftFacts};
use super::host::sessions;
use super::live::Live;
use super::session::ShellSession;
use crate::base::{EmployeeName, Refusal, side_by_side};
use crate::guard::Caller;
use crate::home::Preset;

impl Shells {
    /// Ends those sessions of these employees in which not even a read-only command could go on.
    pub(super) fn tend_sessions(&self, is_due: &dyn Fn(&EmployeeName) -> bool) {
        let mut due: Vec<_> = self.live.lock().values().cloned().collect();
        due.retain(|live| !live.has_ended() && is_due(&live.employee));
        side_by_side(&due, |live| {
            let keep = self.keeping(live);
            if !keep.as_ref().is_ok_and(|keep| self.guard.would_allow(keep)) {
                // Before the refusal's row, which waits for the disk: by then the brake may be lifted, and a new command run.
                live.end();
                keep.and_then(|keep| self.guard.recheck(keep)).ok();
            }
        });
    }

    /// Lets go of the sessions without a client in which no job runs or could go on. That stops nothing, so it is not
    /// worth a row in the logs: a job asks for itself.
    pub fn tend_left_sessions(&self) {
        let open: Vec<_> = self.live.lock().values().cloned().collect();
        for live in open {
            let left_at = live.attendance.lock().left_at();
            let is_over = left_at.is_some()
                && live.rest()
                && !self.keeping(&live).is_ok_and(|keep| self.guard.would_allow(&keep));
            // A seat is taken under this lock.
            let mut open = self.live.lock();
            if is_over && live.attendance.lock().left_at() == left_at {
                live.end();
            }
            open.retain(|_, live| !live.has_ended());
        }
    }

    /// What the least of commands would ask in this session.
    fn keeping(&self, live: &Live) -> Result<KeepCommand, Refusal> {
        let session = self.stored_session(&live.id)?;
        let setting = self.setting(&Caller::new(session.employee.clone(), "bash"), session)?;
        Ok(KeepCommand {
            mode: Preset::ReadOnly,
            started_under: setting.preset(),
            whole_agent: false,
            held: Default::default(),
            uncovered: Vec::new(),
            usage: None,
            token: None,
            frozen: false,
            inherited: None,
            labels_cleared: false,
            left: self.left(&setting.session),
            setting,
        })
    }

    /// `None` while the session has a client. Its jobs go by the same time as taking it up does.
    pub(super) fn left(&self, session: &ShellSession) -> Option<LeftFacts> {
        let left_at = self.open(&session.id)?.attendance.lock().left_at()?;
        let since = sessions::noted_use(self.guard.home(), &session.id).unwrap_or(left_at);
        Some(LeftFacts {
            since: since.as_millisecond(),
            now: self.guard.now().as_millisecond(),
            run_ended: session.run_token.is_some() && !sessions::run_is_alive(self.guard.home(), &session.id),
        })
    }

    /// Ends every command and job, and waits until they are gone. The sessions keep their presets
    /// and can be taken up again.
    pub async fn end_all_sessions(&self) {
        let live = std::mem::take(&mut *self.live.lock());
        live.into_values().for_each(|live| live.end());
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
