//! What a shell session has in memory while it is open.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::host::lookout::Lookout;
use super::host::quota::Allotment;
use super::host::sandbox::Sandboxes;
use super::host::sessions::Hold;
use super::job::Jobs;
use super::session::ShellSession;
use crate::base::{EmployeeName, ShellSessionId};

/// Each takes two of the gateway's descriptors.
const MAX_CONNECTIONS: usize = 256;

pub(super) struct Live {
    pub id: ShellSessionId,
    pub employee: EmployeeName,
    pub root: PathBuf,
    pub jobs: Mutex<Jobs>,
    /// The digest of each file as the session last saw it. File tools take turns by this lock.
    pub seen: Mutex<HashMap<PathBuf, String>>,
    pub sandboxes: Arc<Sandboxes>,
    pub connections: Arc<Semaphore>,
    pub lookout: Mutex<Lookout>,
    pub ended: CancellationToken,
    hold: Mutex<Option<Hold>>,
}

impl Live {
    pub(super) fn new(
        ShellSession { id, employee, root, .. }: ShellSession,
        hold: Hold,
        quota: Arc<Allotment>,
    ) -> Self {
        let (jobs, seen, lookout, ended) = Default::default();
        let (sandboxes, connections) =
            (Arc::new(Sandboxes::new(quota)), Arc::new(Semaphore::new(MAX_CONNECTIONS)));
        Self {
            id,
            employee,
            root,
            jobs,
            seen,
            sandboxes,
            connections,
            lookout,
            ended,
            hold: Mutex::new(Some(hold)),
        }
    }

    pub(super) fn end(&self) {
        self.ended.cancel();
        self.hold.lock().take();
        self.sandboxes.close();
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
