//! Leave to start one container.

use jiff::Timestamp;

use crate::base::{EmployeeName, InstanceId, SessionId};
use crate::computer::actions::StartSession;
use crate::computer::step::Viewport;
use crate::guard::Permit;
use crate::workspaces::Mount;

/// Only an allowed [`StartSession`] yields it.
#[derive(Debug)]
pub struct Launch {
    pub session: SessionId,
    pub(super) employee: EmployeeName,
    pub(super) image: String,
    pub(super) viewport: Viewport,
    pub(super) deadline: Timestamp,
    pub(super) instance: InstanceId,
    pub(super) mount: Option<Mount>,
    /// The container gets room for such files.
    pub(super) max_file_bytes: u64,
}

impl Launch {
    /// `None` for a session without a browser.
    pub fn of(
        permit: Permit<StartSession>,
        instance: &InstanceId,
        mount: Option<Mount>,
        max_file_bytes: u64,
    ) -> Option<Self> {
        let image = permit.action().image()?.to_owned();
        let StartSession { call, id: session, viewport, deadline, .. } = permit.into_action();
        Some(Self {
            session,
            employee: call.employee.name,
            image,
            viewport: viewport?,
            deadline,
            instance: instance.clone(),
            mount,
            max_file_bytes,
        })
    }
}
