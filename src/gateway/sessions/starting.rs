//! Starting a computer session. A start that fails or is cancelled leaves no lease and no new workspace.

use std::sync::atomic::{AtomicBool, AtomicI64};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::Session;
use crate::domain::{Caller, Code, Refusal, START_BUDGET_SECONDS, SessionFacts, SessionId, WorkspaceId};
use crate::gateway::Gateway;
use crate::gateway::pipeline::Gathered;
use crate::gateway::workspaces::Status;
use crate::host::Launch;
use crate::host::lock::Access;
use crate::host::store::{Chore, Screen, StartSession, Target};

const MOUNT_PATH: &str = "/workspace/files";

#[derive(Clone, Debug, Default, Deserialize)]
pub struct StartArguments {
    /// `new`, or a workspace's id.
    pub workspace: Option<String>,
    pub width: Option<i64>,
    pub height: Option<i64>,
}

#[derive(Debug, Serialize)]
pub struct SessionStarted {
    pub session_id: SessionId,
    pub deadline: Timestamp,
    #[serde(flatten)]
    pub attached: Option<Attached>,
}

#[derive(Debug, Serialize)]
pub struct Attached {
    pub mount_path: Option<&'static str>,
    #[serde(flatten)]
    pub status: Status,
}

enum Wanted {
    Nothing,
    New,
    Existing(WorkspaceId),
}

enum Admitted {
    /// The employee's live session already has the workspace attached.
    Already(Arc<Session>),
    Fresh(Starting, Option<Box<Launch>>),
}

/// Takes the session back when dropped, unless it has started by then.
struct Starting {
    gateway: Arc<Gateway>,
    session: Arc<Session>,
}

impl Drop for Starting {
    fn drop(&mut self) {
        if !self.session.has_started() {
            self.gateway.abandon(&self.session);
        }
    }
}

impl Gateway {
    pub async fn start_session(
        self: &Arc<Self>,
        caller: &Caller,
        arguments: StartArguments,
    ) -> Result<SessionStarted, Refusal> {
        let screen = Screen {
            width: pixels("width", arguments.width, 1280, 3840)?,
            height: pixels("height", arguments.height, 800, 2160)?,
        };
        let wanted = match arguments.workspace.as_deref().map(str::trim) {
            None => Wanted::Nothing,
            Some(word) if word.eq_ignore_ascii_case("new") => Wanted::New,
            Some(id) => Wanted::Existing(
                id.parse()
                    .map_err(|bad| Refusal::invalid(format!("`workspace` is \"new\" or an id, and {bad}")))?,
            ),
        };
        let caller = caller.clone();
        let (starting, launch) =
            match self.blocking(move |gateway| gateway.admit(&caller, wanted, screen)).await? {
                Admitted::Already(session) => {
                    return self.blocking(move |gateway| gateway.describe(&session)).await;
                }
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
                Some(tokio::time::timeout(budget, self.launch_browser(*launch)).await.map_err(late)??)
            }
            None => None,
        };
        // Whatever changed while the container started is decided now, before the session is handed out.
        let session = starting.session.clone();
        session.touch(self.now());
        let confirmed = self.blocking(move |gateway| gateway.keep(&session)).await;
        if let Some(browser) = browser.as_ref().filter(|_| confirmed.is_err()) {
            browser.close().await;
        }
        confirmed?;
        starting.session.started.get_or_init(|| browser);
        self.blocking(move |gateway| gateway.describe(&starting.session)).await
    }

    fn admit(self: &Arc<Self>, caller: &Caller, wanted: Wanted, screen: Screen) -> Result<Admitted, Refusal> {
        let employee = &caller.employee;
        if let Some(session) = self.sessions.of(employee) {
            // A session that should have ended must not stand in the way of the next.
            let _ = self.tend(&session);
        }
        let target = match wanted {
            Wanted::Nothing => Target::None,
            Wanted::New => self.store.propose(employee)?,
            Wanted::Existing(id) => Target::Existing(self.lock(&id, Access::Exclusive)?),
        };
        let _turn = self.sessions.admission.lock();
        let Gathered { call, agent, config } = self.call(caller)?;
        let (current, sessions) = {
            let live = self.sessions.live.lock();
            (live.get(employee).cloned(), live.len() as i64)
        };
        let facts = |session: &Arc<Session>| SessionFacts {
            lease: session.lease.clone().filter(|_| session.has_started()),
            ..session.facts()
        };
        let (id, now) = (SessionId::random(), call.now);
        let deadline = now + SignedDuration::from_mins(agent.max_session_minutes);
        let permit = self.authorize(StartSession {
            call,
            id: id.clone(),
            current: current.as_ref().map(facts).unwrap_or_default(),
            sessions,
            computer_use: config.computer_use.clone().ok(),
            limits: config.limits(),
            screen,
            deadline,
            target,
        })?;
        if let Some(session) = current {
            session.touch(now);
            return Ok(Admitted::Already(session));
        }
        let started = self.store.start_session(permit)?;
        let session = Arc::new(Session {
            id,
            employee: employee.clone(),
            lease: started.lease,
            started_at: now,
            deadline,
            started: OnceLock::new(),
            paused: AtomicBool::new(false),
            last_used_ms: AtomicI64::new(now.as_millisecond()),
        });
        self.sessions.live.lock().insert(employee.clone(), session.clone());
        self.sessions.endings.lock().remove(employee);
        Ok(Admitted::Fresh(Starting { gateway: self.clone(), session }, started.launch.map(Box::new)))
    }

    pub(super) fn abandon(&self, session: &Arc<Session>) {
        self.end_session(session, "It did not start.");
        if let Some(Err(refusal)) =
            session.lease.as_ref().map(|lease| self.tidy(&lease.workspace, Chore::Erase, true))
        {
            tracing::warn!(
                "a workspace whose session did not start stays for the next maintenance pass: {refusal}"
            );
        }
    }

    fn describe(&self, session: &Session) -> Result<SessionStarted, Refusal> {
        let workspace =
            session.lease.as_ref().map(|lease| self.store.workspace(&lease.workspace)).transpose()?;
        let attached = workspace.map(|workspace| Attached {
            mount_path: session.browser().map(|_| MOUNT_PATH),
            status: Status::of(&workspace, &self.settings.config()),
        });
        Ok(SessionStarted { session_id: session.id.clone(), deadline: session.deadline, attached })
    }
}

fn pixels(name: &str, given: Option<i64>, default: u32, max: u32) -> Result<u32, Refusal> {
    const MIN: u32 = 200;
    let within = |given: i64| u32::try_from(given).ok().filter(|pixels| (MIN..=max).contains(pixels));
    given
        .map_or(Some(default), within)
        .ok_or_else(|| Refusal::invalid(format!("`{name}` must be from {MIN} to {max} pixels.")))
}
