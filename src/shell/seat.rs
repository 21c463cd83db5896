//! Ties a connection to its one shell session, which opens at the first call. No argument of a call can move it to
//! another.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::runtime::Handle;

use super::Shells;
use super::host::sessions;
use super::live::Live;
use super::session::ShellSession;
use super::setting::Setting;
use crate::base::{Code, EmployeeName, Refusal, ShellSessionId, blocking};
use crate::guard::{CallSummary, Caller, CardKind, Counting};
use crate::home::resolve;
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
    /// Whether it has connected with that key before.
    pub returning: bool,
    /// The session of the `cedarchest run` whose token the connection bears.
    pub run: Option<String>,
    /// For `cedarchest run` itself: what it runs.
    pub program: Option<String>,
}

/// A connection's place in a session.
pub struct Seat {
    pub(super) shells: Arc<Shells>,
    /// The gateway's. What a call starts belongs there, whichever thread the call is on.
    runtime: Handle,
    pub(super) origin: Origin,
    /// For `cedarchest run` itself: the digest of the token that it hands out.
    pub(super) run_token: Option<String>,
    /// Random. Without a key, it is also that of its fresh session.
    pub(super) id: ShellSessionId,
    live: Mutex<Option<Arc<Live>>>,
    /// How often that session had been taken up when the seat last used it.
    taken_up: AtomicU64,
    has_left: AtomicBool,
    lines: AtomicUsize,
    root_note: Mutex<Option<String>>,
}

impl Seat {
    pub fn new(shells: Arc<Shells>, origin: Origin) -> Self {
        let (run_token, live, taken_up, has_left, lines, root_note) = Default::default();
        let (runtime, id) = (Handle::current(), ShellSessionId::random());
        Self { shells, runtime, origin, run_token, id, live, taken_up, has_left, lines, root_note }
    }

    pub(super) fn for_run(
        shells: Arc<Shells>,
        origin: Origin,
        id: ShellSessionId,
        run_token: String,
    ) -> Self {
        let mut seat = Self::new(shells, origin);
        (seat.id, seat.run_token) = (id, Some(run_token));
        seat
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
        let (live, session) = self.take(caller)?;
        let setting = self.shells.setting(caller, session)?;
        let (call, links) = (setting.call.clone(), Arc::clone(&setting.followed_links));
        let done = act(&self.shells, &live, setting);
        for link in std::mem::take(&mut *links.lock()) {
            self.shells.take_labels_of(&call, Some(&link), Counting::Lately)?;
        }
        done
    }

    /// What a person is shown of a call. An escalation means the same in any session on the same root; a preset is
    /// one session's.
    pub fn summary(&self, arguments: &Arguments) -> CallSummary {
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

    /// Its client has gone for good. The session waits for the next connection, with its jobs.
    pub fn leave(&self) {
        self.vacate(true);
    }

    /// For a client that may leave without a word: once it has had such a line open, it is away while it has none.
    pub fn line(self: &Arc<Self>) -> OpenLine {
        self.lines.fetch_add(1, Ordering::SeqCst);
        self.follow_lines();
        OpenLine(Arc::downgrade(self))
    }

    /// What a model is told of its root before its first call.
    pub fn about_root(&self, employee: &EmployeeName) -> Option<String> {
        let Origin { root, cwd, .. } = &self.origin;
        let stored = self.shells.stored(&self.session_id(employee).ok()?.0).ok()?;
        let root = match stored.filter(|session| session.employee == *employee) {
            Some(session) => session.root,
            None => self.shells.choose_root(employee, root.as_deref(), cwd.as_deref()).ok()?,
        };
        root.is_absolute()
            .then(|| self.elsewhere(&root).unwrap_or_else(|| format!("Your shell's root is {root:?}.")))
    }

    /// For the first result of a client that was opened outside the root. Not every client passes instructions on.
    pub fn take_root_note(&self) -> Option<String> {
        self.root_note.lock().take()
    }

    fn elsewhere(&self, root: &Path) -> Option<String> {
        let cwd = self.origin.cwd.as_ref()?;
        (!resolve(cwd).is_ok_and(|cwd| cwd.real.starts_with(root))).then(|| {
            format!(
                "Your shell's root is {root:?}. Your client was opened in {cwd:?}, which is not in it. If the user \
                 means that folder, tell them so instead of working in the root."
            )
        })
    }

    /// The seat's session, which is opened if this is its first call, or if another connection has taken it up.
    fn take(&self, caller: &Caller) -> Result<(Arc<Live>, ShellSession), Refusal> {
        let mut taken = self.live.lock();
        if self.has_left.load(Ordering::SeqCst) {
            return Err(stopped_by_cancellation());
        }
        let Origin { run, resume, key, .. } = &self.origin;
        let is_named = run.is_some() || resume.is_some() || key.is_some();
        let is_lost =
            |session: &ShellSession| !is_named && session.taken_up != self.taken_up.load(Ordering::SeqCst);
        let is_in =
            taken.as_ref().is_some_and(|live| !live.has_ended() && live.attendance.lock().attend(&self.id));
        let had = taken.as_ref().map(|live| self.shells.stored(&live.id)).transpose()?.flatten();
        let open = |id: Option<&ShellSessionId>| {
            let live = self.shells.open_for(self, id, caller)?;
            self.shells.stored_session(&live.id).map(|session| (live, session))
        };
        let (live, session) = match (taken.as_ref(), had) {
            (Some(live), Some(had)) if is_lost(&had) => {
                live.attendance.lock().leave(&self.id, self.shells.guard.now());
                open(Some(&ShellSessionId::random()))?
            }
            (Some(live), Some(had)) if is_in => (Arc::clone(live), had),
            (live, _) => open(live.map(|live| &live.id))?,
        };
        self.taken_up.store(session.taken_up, Ordering::SeqCst);
        if taken.replace(Arc::clone(&live)).is_none() {
            *self.root_note.lock() = self.elsewhere(&live.root);
        }
        // Without a key, a connection cannot resume its session if the gateway is killed.
        if self.origin.key.is_none() {
            self.note_use(&live);
        }
        Ok((live, session))
    }

    fn follow_lines(&self) {
        // Whoever has the lock is making a call, which says more than a line does.
        let Some(taken) = self.live.try_lock() else { return };
        let Some(live) = taken.as_ref().filter(|_| !self.has_left.load(Ordering::SeqCst)) else { return };
        if self.lines.load(Ordering::SeqCst) > 0 {
            live.attendance.lock().attend(&self.id);
        } else {
            self.note_use(live);
            live.attendance.lock().step_away(&self.id, self.shells.guard.now());
        }
    }

    fn vacate(&self, for_good: bool) {
        let taken = self.live.lock();
        let (false, Some(live)) = (self.has_left.swap(true, Ordering::SeqCst), taken.as_ref()) else {
            return;
        };
        if self.run_token.is_some() {
            self.shells.live.lock().remove(&live.id);
            return live.end();
        }
        if for_good {
            self.note_use(live);
        }
        live.attendance.lock().leave(&self.id, self.shells.guard.now());
        live.rest();
    }

    fn note_use(&self, live: &Live) {
        sessions::note_use(self.shells.guard.home(), &live.id, self.shells.guard.now());
    }

    /// The session's id, and whether it has to exist already.
    pub(super) fn session_id(&self, employee: &EmployeeName) -> Result<(ShellSessionId, bool), Refusal> {
        let Origin { run, resume, key, returning, .. } = &self.origin;
        match (run, resume, key) {
            (Some(run), Some(resume), _) if run != resume => Err(Refusal::invalid(
                "Under `cedarchest run` the session is the run's own. Leave out `--session`.",
            )),
            (Some(id), ..) | (_, Some(id), _) => Ok((id.parse()?, true)),
            (_, _, Some(key)) => {
                let own = ShellSessionId::for_key(employee, key);
                let taken_up = returning.then(|| sessions::taken_by(self.shells.guard.home(), &own));
                Ok((taken_up.flatten().unwrap_or(own), false))
            }
            _ => Ok((self.id.clone(), false)),
        }
    }
}

impl Drop for Seat {
    /// One that has not left was cut off or forgotten, which is no use of its session. A bridge comes back for it.
    fn drop(&mut self) {
        self.vacate(false);
    }
}

/// A stream that a seat's client keeps open.
pub struct OpenLine(Weak<Seat>);

impl Drop for OpenLine {
    fn drop(&mut self) {
        if let Some(seat) = self.0.upgrade() {
            seat.lines.fetch_sub(1, Ordering::SeqCst);
            seat.follow_lines();
        }
    }
}

pub(super) fn stopped_by_cancellation() -> Refusal {
    Refusal::new(Code::Cancelled, "The call was cancelled, and whatever it had started was stopped.")
}
