//! Starting a computer session, or attaching a workspace to the one that runs. A start that fails or is cancelled
//! leaves no lease and no new workspace.

use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Computers;
use super::actions::{Joining, StartSession};
use super::browser::Browser;
use super::host::Launch;
use super::host::docker::MOUNT_PATH;
use super::session::Session;
use super::step::Viewport;
use crate::base::{Code, EmployeeName, Refusal, SessionId, WorkspaceId, blocking};
use crate::guard::{Action, Caller, Gathered};
use crate::network::Traffic;
use crate::policy::TypedRequest;
use crate::sessions::{Lease, START_BUDGET_SECONDS, SessionFacts, no_such_session};
use crate::workspaces::{Attach, Attachable, Mount, WorkspaceName, WorkspaceStatus};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct StartArguments {
    /// "new", or an id (ws-…) from computer_workspace_list. Without one, no file can be saved.
    pub workspace: Option<String>,
    /// What to call a new workspace.
    pub name: Option<String>,
    /// false if you only need files.
    pub browser: Option<bool>,
    /// In pixels, default 1280.
    pub width: Option<i64>,
    /// In pixels, default 800.
    pub height: Option<i64>,
}

#[derive(Debug, Serialize)]
pub struct SessionStarted {
    pub session_id: SessionId,
    pub deadline: Timestamp,
    #[serde(flatten)]
    pub attached: Option<Attached>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Attached {
    pub mount_path: Option<&'static str>,
    #[serde(flatten)]
    pub status: WorkspaceStatus,
}

/// The workspace that a start asks for.
pub enum Wanted {
    Nothing,
    New(Option<WorkspaceName>),
    Existing(WorkspaceId),
}

enum Admitted {
    /// The employee's live session, which has the workspace attached by now.
    Already(Arc<Session>),
    Fresh(Starting, Option<Box<Launch>>),
}

/// Takes the session back when dropped, unless it has started by then.
struct Starting {
    computers: Arc<Computers>,
    session: Arc<Session>,
}

impl Drop for Starting {
    fn drop(&mut self) {
        if !self.session.has_started() {
            self.computers.abandon(&self.session);
        }
    }
}

impl Computers {
    pub async fn start_session(
        self: &Arc<Self>,
        caller: &Caller,
        arguments: StartArguments,
    ) -> Result<SessionStarted, Refusal> {
        let viewport = Viewport {
            width: pixels("width", arguments.width, 1280, 3840)?,
            height: pixels("height", arguments.height, 800, 2160)?,
        };
        let viewport = arguments.browser.unwrap_or(true).then_some(viewport);
        let name = arguments.name.as_deref().map(str::parse).transpose()?;
        let wanted = match arguments.workspace.as_deref().map(str::trim) {
            Some(word) if word.eq_ignore_ascii_case("new") => Wanted::New(name),
            _ if name.is_some() => {
                let message =
                    "`name` is for a new workspace. Set `workspace` to \"new\", or leave `name` out.";
                return Err(Refusal::invalid(message));
            }
            None => Wanted::Nothing,
            Some(id) => Wanted::Existing(
                id.parse()
                    .map_err(|bad| Refusal::invalid(format!("`workspace` is \"new\" or an id, and {bad}")))?,
            ),
        };
        let (this, by) = (Arc::clone(self), caller.clone());
        let (starting, launch) = match blocking(move || this.admit(&by, wanted, viewport)).await? {
            Admitted::Already(session) => return self.describe(session, caller).await,
            Admitted::Fresh(starting, launch) => (starting, launch),
        };
        let browser = match launch {
            Some(launch) => {
                let budget = Duration::from_secs(START_BUDGET_SECONDS.unsigned_abs());
                let late = |_| {
                    Refusal::new(
                        Code::RuntimeUnavailable,
                        format!(
                            "The container did not start within {START_BUDGET_SECONDS} seconds. Try again."
                        ),
                    )
                };
                Some(
                    tokio::time::timeout(budget, self.launch_browser(caller, *launch))
                        .await
                        .map_err(late)??,
                )
            }
            None => None,
        };
        // Whatever changed while the container started is decided now, before the session is handed out.
        let (this, session) = (Arc::clone(self), Arc::clone(&starting.session));
        session.touch(self.guard.now());
        let confirmed = blocking(move || this.keep(&session)).await;
        if let Some(browser) = browser.as_ref().filter(|_| confirmed.is_err()) {
            browser.chromium.close().await;
        }
        starting.session.hand_out(confirmed?, browser);
        self.describe(Arc::clone(&starting.session), caller).await
    }

    /// The requests that a start would make in `session`. No permit is ever asked for them.
    pub fn rehearse_start(
        &self,
        gathered: &Gathered,
        session: SessionFacts,
        wanted: &Wanted,
    ) -> Result<Vec<TypedRequest>, Refusal> {
        let workspace = self.attachable(&gathered.call.employee.name, wanted)?;
        let (start, attach) =
            self.starting(gathered, session, true, wanted, workspace, Some(Viewport { width: 0, height: 0 }));
        Ok(attach.iter().flat_map(Attach::requests).chain(start.requests()).collect())
    }

    /// The employee's session on this gateway.
    pub fn facts_of(&self, employee: &EmployeeName) -> SessionFacts {
        self.of(employee).map(|session| session.facts()).unwrap_or_default()
    }

    fn admit(
        self: &Arc<Self>,
        caller: &Caller,
        wanted: Wanted,
        viewport: Option<Viewport>,
    ) -> Result<Admitted, Refusal> {
        let employee = &caller.employee;
        if let Some(session) = self.of(employee) {
            // A session that should have ended must not stand in the way of the next.
            let _ = self.tend(&session);
        }
        let workspace = self.attachable(employee, &wanted)?;
        let _turn = self.admission.lock();
        let (mut gathered, current) = (self.guard.gather(caller)?, self.live.lock().get(employee).cloned());
        let started = current.as_ref().is_some_and(|session| session.has_started());
        let mut facts = current.as_ref().map(|session| session.facts()).unwrap_or_default();
        facts.lease.take_if(|_| !started);
        if let Some(session) = &current {
            let idle_seconds = (gathered.call.now.as_millisecond() - session.last_used_ms()).max(0) / 1000;
            let advice = match started {
                true => session.windows.lock().advice(caller, idle_seconds),
                false => "It is still starting. Try again in a moment.".to_owned(),
            };
            gathered.call.problems.push((Code::SessionActive, advice));
        }
        let (start, attach) = match self.starting(&gathered, facts, started, &wanted, workspace, viewport) {
            (start, None) => (self.guard.authorize(start)?, None),
            (start, Some(create)) if start.workspace.is_none() => {
                let (start, create) = self.guard.authorize((start, create))?.split();
                (start, Some(create))
            }
            // The attach goes first, so that a stranger is told `not_found` whatever else is in the way.
            (start, Some(attach)) => {
                let (attach, start) = self.guard.authorize((attach, start))?.split();
                (start, Some(attach))
            }
        };
        if let Some(session) = current {
            session.touch(gathered.call.now);
            if let Some(permit) = attach.filter(|_| session.lease.get().is_none()) {
                let (warrant, lease) = (permit.warrant(&["attach"]), self.workspaces.attach(permit)?.lease());
                session.warrants.lock().push(warrant);
                self.attach_in_place(&session, lease)?;
            }
            session.windows.lock().add(caller);
            return Ok(Admitted::Already(session));
        }
        let instance = self.guard.presence.serving()?;
        let mount = attach.map(|permit| self.workspaces.attach(permit)).transpose()?;
        let settings = Arc::clone(&self.guard.settings);
        let session = Arc::new(Session::starting(
            &start,
            mount.as_ref().map(Mount::lease),
            caller.token_id.clone(),
            settings,
        ));
        session.windows.lock().add(caller);
        self.live.lock().insert(employee.clone(), Arc::clone(&session));
        self.endings.lock().remove(employee);
        let launch =
            Launch::of(start, instance, mount, gathered.config.limits().max_file_bytes.unsigned_abs())
                .map(Box::new);
        Ok(Admitted::Fresh(Starting { computers: Arc::clone(self), session }, launch))
    }

    /// The session keeps its browser as it is. If it may not hold the workspace, it ends as any such session does.
    fn attach_in_place(&self, session: &Arc<Session>, lease: Lease) -> Result<(), Refusal> {
        session.lease.get_or_init(|| lease);
        let held = if self.has(session.id.as_str()) { self.tend(session) } else { Err(no_such_session()) };
        if held.is_err() && !self.has(session.id.as_str()) {
            self.abandon(session);
        }
        held
    }

    fn attachable(&self, employee: &EmployeeName, wanted: &Wanted) -> Result<Option<Attachable>, Refusal> {
        match wanted {
            Wanted::Nothing => Ok(None),
            Wanted::New(name) => self.workspaces.propose(employee, name.clone()).map(Some),
            Wanted::Existing(id) => self.workspaces.reserve(id).map(Some),
        }
    }

    /// The two actions of a start. `current` is the session that the employee has already, which may not have `started`.
    fn starting(
        &self,
        Gathered { call, agent, config }: &Gathered,
        current: SessionFacts,
        started: bool,
        wanted: &Wanted,
        workspace: Option<Attachable>,
        viewport: Option<Viewport>,
    ) -> (StartSession, Option<Attach>) {
        let start = StartSession {
            call: call.clone(),
            id: SessionId::random(),
            current: current.clone(),
            workspace: if let Wanted::Existing(id) = wanted { Some(id.clone()) } else { None },
            joining: current.running.then_some(Joining { started, brings_workspace: workspace.is_some() }),
            sessions: self.live.lock().values().filter(|session| session.has_container).count(),
            computer_use: config.computer_use.clone().ok(),
            viewport,
            deadline: call.now + SignedDuration::from_mins(agent.max_session_minutes),
        };
        let (limits, mounted) = (config.limits(), start.image().is_some() && !current.running);
        (
            start,
            workspace.map(|workspace| Attach {
                call: call.clone(),
                workspace,
                limits,
                session: current,
                mounted,
            }),
        )
    }

    async fn launch_browser(self: &Arc<Self>, caller: &Caller, launch: Launch) -> Result<Browser, Refusal> {
        let (this, id) = (Arc::downgrade(self), launch.session.clone());
        let read_egress = move |caller: &Caller| {
            Ok(this.upgrade().ok_or_else(no_such_session)?.egress(caller, Some(&id))?.0)
        };
        let traffic = Traffic::new(Arc::clone(&self.network), caller, Box::new(read_egress));
        Browser::launch(launch, self.guard.home(), traffic).await
    }

    pub(super) fn abandon(&self, session: &Arc<Session>) {
        self.end_session(session, "It did not start.");
        if let Some(Err(refusal)) = session.lease.get().map(|lease| self.workspaces.abandon(lease)) {
            tracing::warn!(
                "a workspace whose session did not start stays for the next maintenance pass: {refusal}"
            );
        }
    }

    async fn describe(&self, session: Arc<Session>, caller: &Caller) -> Result<SessionStarted, Refusal> {
        let others = session.windows.lock().beside(caller);
        let note = others.map(|others| format!("You share this session with {others}. Leave it running."));
        let workspaces = Arc::clone(&self.workspaces);
        let describe = move || {
            let status = session.lease.get().map(|lease| workspaces.attached(lease)).transpose()?;
            let mount_path = session.browser().filter(|_| session.started_attached).map(|_| MOUNT_PATH);
            let attached = status.map(|status| Attached { mount_path, status });
            Ok(SessionStarted { session_id: session.id.clone(), deadline: session.deadline, attached, note })
        };
        blocking(describe).await
    }
}

fn pixels(name: &str, given: Option<i64>, default: u32, max: u32) -> Result<u32, Refusal> {
    const MIN: u32 = 200;
    let within = |given: i64| u32::try_from(given).ok().filter(|pixels| (MIN..=max).contains(pixels));
    given
        .map_or(Some(default), within)
        .ok_or_else(|| Refusal::invalid(format!("`{name}` must be from {MIN} to {max} pixels.")))
}
