//! Ties a connection to its one shell session, which opens at the first call. No argument of a call can move it to
//! another.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::runtime::Handle;

use super::Shells;
use super::actions::OpenShell;
use super::facts::preset_from_environment;
use super::host::quota::Allotment;
use super::host::{is_folder, sessions};
use super::live::Live;
use super::session::ShellSession;
use super::setting::Setting;
use crate::base::{Code, EmployeeName, Refusal, ShellSessionId, blocking};
use crate::guard::{CallSummary, Caller, CardKind};
use crate::home::Preset;
use crate::tool::{Arguments, ToolCall};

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
    pub(super) shells: Arc<Shells>,
    /// The gateway's. What a call starts belongs there, whichever thread the call is on.
    runtime: Handle,
    origin: Origin,
    /// For `cedarchest run` itself: the digest of the token that it hands out.
    run_token: Option<String>,
    random_id: ShellSessionId,
    live: Mutex<Option<Arc<Live>>>,
}

impl Seat {
    pub fn new(shells: Arc<Shells>, origin: Origin) -> Self {
        Self {
            shells,
            runtime: Handle::current(),
            origin,
            run_token: None,
            random_id: ShellSessionId::random(),
            live: Mutex::default(),
        }
    }

    pub(super) fn for_run(
        shells: Arc<Shells>,
        origin: Origin,
        id: ShellSessionId,
        run_token: String,
    ) -> Self {
        Self { random_id: id, run_token: Some(run_token), ..Self::new(shells, origin) }
    }

    /// The way of every call: take the seat, read the facts afresh, and `act` on a thread that may block.
    pub(super) async fn attempt<T: Send + 'static>(
        self: &Arc<Self>,
        call: &ToolCall,
        act: impl FnOnce(&Arc<Shells>, &Live, Setting) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (seat, caller) = (Arc::clone(self), call.caller.clone());
        let attempt = blocking(move || seat.attempt_here(&caller, act));
        call.cancelled.run_until_cancelled(attempt).await.ok_or_else(stopped_by_cancellation)?
    }

    pub(super) fn attempt_here<T>(
        &self,
        caller: &Caller,
        act: impl FnOnce(&Arc<Shells>, &Live, Setting) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let _entered = self.runtime.enter();
        let (shells, live) = (&self.shells, self.shells.take_seat(self, caller)?);
        act(shells, &live, shells.setting(caller, shells.stored_session(&live.id)?)?)
    }

    /// What a person is shown of a call. An escalation means the same in any session on the same root; a preset is
    /// one session's.
    pub(super) fn summary(&self, arguments: &Arguments) -> CallSummary {
        let mut summary = CallSummary::of(arguments);
        let Some(live) = self.live.lock().clone() else {
            // It is the start of the session that needs approving, so there is no root to show yet.
            let Origin { root, cwd, resume, .. } = &self.origin;
            return CallSummary { scope: format!("{:?}", (root, cwd, resume)), ..summary };
        };
        summary.fields.push(("root".to_owned(), live.root.to_string_lossy().into_owned()));
        if arguments.contains_key("justification") {
            summary.kind = CardKind::Escalation;
        } else if arguments.contains_key("preset") {
            summary.kind = CardKind::Preset;
            summary.fields.push(("session".to_owned(), live.id.to_string()));
        }
        summary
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

impl Shells {
    /// The seat's session, started or resumed if this is its first call.
    fn take_seat(&self, seat: &Seat, caller: &Caller) -> Result<Arc<Live>, Refusal> {
        let mut taken = seat.live.lock();
        if let Some(live) = taken.as_ref().filter(|live| !live.has_ended()) {
            return Ok(Arc::clone(live));
        }
        let (id, must_exist) = seat.session_id(&caller.employee)?;
        let stored = self.stored(&id)?;
        let fresh = stored.is_none() && !must_exist;
        let session = match stored {
            Some(session) => session,
            None => ShellSession { stopped: !fresh, ..self.fresh_session(seat, &caller.employee, id)? },
        };
        let permit =
            self.guard.authorize(OpenShell { setting: self.setting(caller, session.clone())?, fresh })?;
        if fresh {
            if !is_folder(&session.root) {
                let root = session.root.display();
                let message =
                    format!("The root {root} is not a folder. Make it, or name another with `--root`.");
                return Err(Refusal::new(Code::InvalidPath, message));
            }
            self.log_preset(&session, "session start")?;
            self.forget_unused();
        }
        let quota = self.quota(&permit.action().setting);
        let hold = sessions::open(self.guard.home(), permit)?;

        let mut open = self.live.lock();
        open.retain(|_, live| live.strong_count() > 0);
        let shared =
            open.get(&session.id).and_then(std::sync::Weak::upgrade).filter(|live| !live.has_ended());
        let live = shared.unwrap_or_else(|| {
            let (employee, live) = (session.employee.clone(), Live::new(session, hold, quota));
            self.network.offer(employee, Arc::downgrade(&live.sandboxes) as _);
            Arc::new(live)
        });
        open.insert(live.id.clone(), Arc::downgrade(&live));
        Ok(Arc::clone(taken.insert(live)))
    }

    fn quota(&self, Setting { scratch, limits, .. }: &Setting) -> Arc<Allotment> {
        let mut quotas = self.quotas.lock();
        quotas.retain(|_, quota| quota.strong_count() > 0);
        let shared = quotas.get(scratch).and_then(std::sync::Weak::upgrade);
        let quota = shared.unwrap_or_else(|| Arc::new(Allotment::new(scratch.clone(), limits)));
        quotas.insert(scratch.clone(), Arc::downgrade(&quota));
        quota
    }

    fn fresh_session(
        &self,
        seat: &Seat,
        employee: &EmployeeName,
        id: ShellSessionId,
    ) -> Result<ShellSession, Refusal> {
        let preset = match preset_from_environment()? {
            // Cedar gives `run` no more than this, and its environment is anybody's, so that can only narrow it.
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
            preset: self.guard.settings.restraints(employee).narrow(preset.min(self.max_preset(employee))),
            started_at: self.guard.now(),
            paused: false,
            stopped: false,
            run_token: seat.run_token.clone(),
            root,
        })
    }
}

pub(super) fn stopped_by_cancellation() -> Refusal {
    Refusal::new(Code::Cancelled, "The call was cancelled, and whatever it had started was stopped.")
}
