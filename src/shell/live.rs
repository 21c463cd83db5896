//! What a shell session has in memory while it is open.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::host::sessions::Hold;
use super::job::Jobs;
use super::session::ShellSession;
use crate::base::ShellSessionId;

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
    pub(super) fn new(session: ShellSession, hold: Hold) -> Self {
        let (jobs, seen, ended) = Default::default();
        Self { id: session.id, root: session.root, jobs, seen, ended, hold: Mutex::new(Some(hold)) }
    }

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
