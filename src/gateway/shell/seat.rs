//! Ties a connection to its one shell session. No argument of a call can move it to another.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::facts::preset_from_environment;
use super::jobs::Jobs;
use crate::domain::shell::{Open, ShellSession, ShellSessionId};
use crate::domain::{Caller, Code, EmployeeName, Preset, Refusal};
use crate::gateway::Gateway;
use crate::host::sandbox::sessions::{self, Hold};

/// What a connection said about itself when it was made.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// `--root`.
    pub root: Option<PathBuf>,
    /// The bridge's working folder.
    pub cwd: Option<PathBuf>,
    /// `--session`.
    pub resume: Option<String>,
    /// The same on each reconnect, so that a restart resumes the session instead of widening it.
    pub key: Option<String>,
    /// The session of the `cedarchest run` whose token the connection bears.
    pub run: Option<String>,
}

/// A connection's place in a session. When the last seat in a session is dropped, its jobs end.
pub struct Seat {
    pub(super) origin: Origin,
    /// For `cedarchest run` itself: the digest of the token that it hands out.
    run_token: Option<String>,
    random_id: ShellSessionId,
    live: Mutex<Option<Arc<Live>>>,
}

impl Seat {
    pub fn new(origin: Origin) -> Self {
        Self { origin, run_token: None, random_id: ShellSessionId::random(), live: Mutex::default() }
    }

    pub(super) fn for_run(origin: Origin, id: ShellSessionId, run_token: String) -> Self {
        Self { random_id: id, run_token: Some(run_token), ..Self::new(origin) }
    }

    pub(super) fn taken(&self) -> Option<Arc<Live>> {
        self.live.lock().clone()
    }

    /// The session's id, and whether it has to exist already.
    fn session_id(&self, employee: &EmployeeName) -> Result<(ShellSessionId, bool), Refusal> {
        let Origin { run, resume, key, .. } = &self.origin;
        match (run, resume, key) {
            (Some(run), Some(resume), _) if run != resume => Err(Refusal::invalid(
                "Under `cedarchest run` the session is the run's own. Leave out `--session`.",
            )),
            (Some(id), ..) | (_, Some(id), _) => Ok((id.parse()?, true)),
            (_, _, Some(key)) => Ok((ShellSessionId::for_key(employee, key), false)),
            _ => Ok((self.random_id.clone(), false)),
        }
    }
}

/// What a session has in memory while it is open.
pub(super) struct Live {
    pub id: ShellSessionId,
    pub root: PathBuf,
    pub jobs: Mutex<Jobs>,
    /// The digest of each file as the session last saw it. File tools take turns by this lock.
    pub seen: Arc<tokio::sync::Mutex<HashMap<PathBuf, String>>>,
    pub ended: CancellationToken,
    hold: Mutex<Option<Hold>>,
}

impl Live {
    pub(super) fn end(&self) {
        self.ended.cancel();
        self.hold.lock().take();
    }

    pub(super) fn has_ended(&self) -> bool {
        self.ended.is_cancelled()
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.end();
    }
}

impl Gateway {
    /// The seat's session, started or resumed if this is its first call.
    pub(super) fn take_seat(&self, seat: &Seat, caller: &Caller) -> Result<Arc<Live>, Refusal> {
        let mut taken = seat.live.lock();
        if let Some(live) = taken.as_ref().filter(|live| !live.has_ended()) {
            return Ok(Arc::clone(live));
        }
        let (id, must_exist) = seat.session_id(&caller.employee)?;
        let stored = sessions::load(self.home(), &id)?;
        let fresh = stored.is_none() && !must_exist;
        let session = match stored {
            Some(session) => session,
            None => ShellSession { stopped: !fresh, ..self.fresh_session(seat, &caller.employee, id)? },
        };
        let permit = self.authorize(Open { setting: self.shell_setting(caller, session.clone())?, fresh })?;
        if fresh {
            if !session.root.is_dir() {
                let root = session.root.display();
                let message =
                    format!("The root {root} is not a folder. Make it, or name another with `--root`.");
                return Err(Refusal::new(Code::InvalidPath, message));
            }
            self.log_preset(&session, "session start")?;
            self.prune_shell_sessions();
        }
        let hold = Mutex::new(Some(sessions::open(self.home(), permit)?));

        let mut open = self.shells.live.lock();
        open.retain(|_, live| live.strong_count() > 0);
        let shared =
            open.get(&session.id).and_then(std::sync::Weak::upgrade).filter(|live| !live.has_ended());
        let live = shared.unwrap_or_else(|| {
            let (jobs, seen, ended) = Default::default();
            Arc::new(Live { id: session.id, root: session.root, jobs, seen, ended, hold })
        });
        open.insert(live.id.clone(), Arc::downgrade(&live));
        Ok(Arc::clone(taken.insert(live)))
    }

    fn fresh_session(
        &self,
        seat: &Seat,
        employee: &EmployeeName,
        id: ShellSessionId,
    ) -> Result<ShellSession, Refusal> {
        let preset = match preset_from_environment()? {
            // `run` always confines, and its environment is anybody's, so that can only narrow it.
            named if seat.run_token.is_some() => {
                self.stored_preset()?.min(named.unwrap_or(Preset::WorkspaceWrite)).min(Preset::WorkspaceWrite)
            }
            Some(named) => named,
            None => self.stored_preset()?,
        };
        let root = self.choose_root(employee, seat.origin.root.as_deref(), seat.origin.cwd.as_deref())?;
        Ok(ShellSession {
            id,
            employee: employee.clone(),
            preset: preset.min(self.max_preset(employee)),
            started_at: self.now(),
            paused: false,
            stopped: false,
            found_repository: root.join(".git/config").exists(),
            run_token: seat.run_token.clone(),
            root,
        })
    }

    fn prune_shell_sessions(&self) {
        let mut pruned_at = self.shells.pruned_at.lock();
        if pruned_at.is_none_or(|at| at.elapsed() > Duration::from_hours(24)) {
            *pruned_at = Some(Instant::now());
            if let Err(refusal) = sessions::forget_unused(self.home()) {
                tracing::warn!(%refusal, "old shell sessions were not cleared away");
            }
        }
    }

    /// The session as it is stored now.
    pub(super) fn shell_session(&self, id: &ShellSessionId) -> Result<ShellSession, Refusal> {
        sessions::load(self.home(), id)?.ok_or_else(|| {
            Refusal::new(Code::NoSession, "This shell session no longer exists. Connect again for a new one.")
        })
    }
}
