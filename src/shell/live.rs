//! What a shell session has in memory while it is open.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::host::quota::Quota;
use super::host::sandbox::Sandboxes;
use super::host::sessions::Hold;
use super::host::{Hiding, picked_up};
use super::job::Jobs;
use super::session::ShellSession;
use super::setting::Setting;
use crate::base::ShellSessionId;

/// Each takes two of the gateway's descriptors.
const MAX_CONNECTIONS: usize = 256;
/// How long a change that a person makes above the root, or to a start-up file's link, can go unseen.
const MEMORY: Duration = Duration::from_secs(1);

pub(super) struct Live {
    pub id: ShellSessionId,
    pub root: PathBuf,
    pub jobs: Mutex<Jobs>,
    /// The digest of each file as the session last saw it. File tools take turns by this lock.
    pub seen: Mutex<HashMap<PathBuf, String>>,
    pub sandboxes: Arc<Sandboxes>,
    pub connections: Arc<Semaphore>,
    pub hiding: Mutex<Hiding>,
    pub ended: CancellationToken,
    picked_up: Mutex<Option<(Instant, Arc<[PathBuf]>)>>,
    hold: Mutex<Option<Hold>>,
}

impl Live {
    pub(super) fn new(ShellSession { id, root, .. }: ShellSession, hold: Hold, quota: Arc<Quota>) -> Self {
        let (jobs, seen, hiding, ended, picked_up) = Default::default();
        let (sandboxes, connections) =
            (Arc::new(Sandboxes::new(quota)), Arc::new(Semaphore::new(MAX_CONNECTIONS)));
        Self {
            id,
            root,
            jobs,
            seen,
            sandboxes,
            connections,
            hiding,
            ended,
            picked_up,
            hold: Mutex::new(Some(hold)),
        }
    }

    pub(super) fn picked_up(&self, setting: &Setting) -> Arc<[PathBuf]> {
        let mut last = self.picked_up.lock();
        last.take_if(|(at, _)| at.elapsed() > MEMORY);
        Arc::clone(
            &last.get_or_insert_with(|| (Instant::now(), picked_up(&setting.machine, &self.root).into())).1,
        )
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
