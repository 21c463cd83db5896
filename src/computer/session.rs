//! One computer session. It lives in memory and ends with the process.

use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use parking_lot::Mutex;

use super::actions::{KeepSession, StartSession};
use super::browser::Browser;
use super::windows::Windows;
use crate::base::{EmployeeName, SessionId};
use crate::guard::{Permit, Warrant};
use crate::home::{Brake, Settings};
use crate::sessions::{Lease, SessionFacts};

pub struct Session {
    pub id: SessionId,
    pub employee: EmployeeName,
    /// Its employee's.
    pub removed_at_ms: i64,
    /// When its employee last lost a label, as far as its pages have been closed for that.
    pub cleared_ms: AtomicI64,
    /// Names the token that started it.
    pub token_id: Option<String>,
    /// Set at the start, or when a workspace is attached in place.
    pub lease: OnceLock<Lease>,
    /// Whether it had that from the start. Nothing can be mounted into a running container.
    pub started_attached: bool,
    /// Whether it has one, or is starting one.
    pub has_container: bool,
    pub windows: Mutex<Windows>,
    /// Of its start, and of an attach in place.
    pub warrants: Mutex<Vec<Warrant>>,
    pub started_at: Timestamp,
    pub deadline: Timestamp,
    /// Set when the start has finished; the inner `None` is a session without a container.
    started: OnceLock<Option<Browser>>,
    settings: Arc<Settings>,
    last_used_ms: AtomicI64,
}

impl Session {
    pub fn starting(
        permit: &Permit<StartSession>,
        lease: Option<Lease>,
        token_id: Option<String>,
        settings: Arc<Settings>,
    ) -> Self {
        let StartSession { call, id, deadline, .. } = permit.action();
        Self {
            id: id.clone(),
            employee: call.employee.name.clone(),
            removed_at_ms: call.employee.removed_at_ms,
            cleared_ms: AtomicI64::new(call.employee.labels.cleared_ms),
            token_id,
            started_attached: lease.is_some(),
            lease: lease.map(OnceLock::from).unwrap_or_default(),
            has_container: permit.action().image().is_some(),
            windows: Mutex::default(),
            warrants: Mutex::new(vec![permit.warrant(&["start", "attach"])]),
            started_at: call.now,
            deadline: *deadline,
            started: OnceLock::new(),
            settings,
            last_used_ms: AtomicI64::new(call.now.as_millisecond()),
        }
    }

    /// Finishes the start. Until now, no call can find the session.
    pub fn hand_out(&self, _still_allowed: Permit<KeepSession>, browser: Option<Browser>) {
        self.started.get_or_init(|| browser);
    }

    pub fn has_started(&self) -> bool {
        self.started.get().is_some()
    }

    pub fn browser(&self) -> Option<&Browser> {
        self.started.get()?.as_ref()
    }

    pub fn facts(&self) -> SessionFacts {
        let running = !self.settings.brakes.holds(&Brake::Stop(self.id.to_string()));
        let paused = self.settings.restraints(&self.employee).paused;
        SessionFacts { id: self.id.to_string(), running, paused, lease: self.lease.get().cloned() }
    }

    /// Keeps the session from counting as idle.
    pub fn touch(&self, now: Timestamp) {
        self.last_used_ms.store(now.as_millisecond(), Ordering::SeqCst);
    }

    pub fn last_used_ms(&self) -> i64 {
        self.last_used_ms.load(Ordering::SeqCst)
    }

    /// Returns once its container is gone.
    pub async fn close(self: Arc<Self>) {
        if let Some(browser) = self.browser() {
            browser.chromium.close().await;
        }
    }
}
