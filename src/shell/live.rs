//! What a shell session has in memory while it is open.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::attendance::Attendance;
use super::host::checkpoints::RootCheckpoints;
use super::host::quota::Allotment;
use super::host::sandbox::Sandboxes;
use super::job::Jobs;
use super::session::ShellSession;
use super::viewing::Viewer;
use crate::base::{EmployeeName, ShellSessionId};

/// Each takes two of the gateway's descriptors.
pub(super) const MAX_CONNECTIONS: usize = 256;

pub(super) struct Live {
    pub id: ShellSessionId,
    pub employee: EmployeeName,
    pub root: PathBuf,
    pub jobs: Mutex<Jobs>,
    /// The digest of each file as the session last saw it. File tools take turns by this lock.
    pub seen: Mutex<HashMap<PathBuf, String>>,
    pub sandboxes: Arc<Sandboxes>,
    pub checkpoints: Arc<RootCheckpoints>,
    pub connections: Arc<Semaphore>,
    pub viewer: Viewer,
    pub ended: CancellationToken,
    pub attendance: Mutex<Attendance>,
}

impl Live {
    pub(super) fn new(
        ShellSession { id, employee, root, .. }: ShellSession,
        quota: Arc<Allotment>,
        checkpoints: Arc<RootCheckpoints>,
    ) -> Self {
        let (jobs, seen, viewer, ended, attendance) = Default::default();
        let (sandboxes, connections) =
            (Arc::new(Sandboxes::new(quota)), Arc::new(Semaphore::new(MAX_CONNECTIONS)));
        Self {
            id,
            employee,
            root,
            jobs,
            seen,
            sandboxes,
            checkpoints,
            connections,
            viewer,
            ended,
            attendance,
        }
    }

    pub(super) fn end(&self) {
        self.ended.cancel();
        *self.attendance.lock() = Attendance::default();
        self.sandboxes.close();
    }

    /// A session with neither a seat nor a job keeps no process, and is not listed. False while a job runs.
    pub(super) fn rest(&self) -> bool {
        let mut attendance = self.attendance.lock();
        let has_no_jobs = self.jobs.lock().running() == 0;
        if has_no_jobs && attendance.release_jobs() {
            self.sandboxes.close();
        }
        has_no_jobs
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
