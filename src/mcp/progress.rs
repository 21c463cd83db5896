//! Tells a client that its call is still alive, which keeps many from giving up on it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rmcp::model::{ProgressNotificationParam, ProgressToken};
use rmcp::{Peer, RoleServer};

/// The shortest time-out that a framework has by default is 5 s.
const EVERY: Duration = Duration::from_secs(2);

pub struct Progress {
    /// A client that wants no progress gives none.
    token: Option<ProgressToken>,
    peer: Peer<RoleServer>,
    awaits_a_yes: AtomicBool,
    /// The last figure of our own, and once a server reports, what is added to its figures so that none goes down.
    told: Mutex<(f64, Option<f64>)>,
}

impl Progress {
    pub fn new(token: Option<ProgressToken>, peer: Peer<RoleServer>) -> Self {
        Self { token, peer, awaits_a_yes: AtomicBool::new(false), told: Mutex::default() }
    }

    pub fn is_wanted(&self) -> bool {
        self.token.is_some()
    }

    pub fn set_awaits_a_yes(&self, awaits: bool) {
        self.awaits_a_yes.store(awaits, Ordering::Relaxed);
    }

    /// Gives the client another server's progress.
    pub async fn pass_on(&self, mut progress: ProgressNotificationParam) {
        let Some(token) = &self.token else { return };
        let added = {
            let (ours, added) = &mut *self.told.lock();
            *added.get_or_insert(if *ours > 0.0 && progress.progress <= *ours { *ours + 1.0 } else { 0.0 })
        };
        (progress.progress_token, progress.progress) = (token.clone(), progress.progress + added);
        progress.total = progress.total.map(|total| total + added);
        let _ = self.peer.notify_progress(progress).await;
    }

    /// Runs `call`. Its progress is the seconds that it has taken, until a server reports its own.
    pub async fn during<T>(&self, call: impl Future<Output = T>) -> T {
        let report = async {
            let Some(token) = &self.token else { return std::future::pending().await };
            let began = Instant::now();
            loop {
                tokio::time::sleep(EVERY).await;
                let message = if self.awaits_a_yes.load(Ordering::Relaxed) {
                    "Waiting for approval"
                } else {
                    "Running"
                };
                let seconds = began.elapsed().as_secs() as f64;
                match &mut *self.told.lock() {
                    (ours, None) => *ours = seconds,
                    _ => continue,
                }
                let progress = ProgressNotificationParam::new(token.clone(), seconds);
                let _ = self.peer.notify_progress(progress.with_message(message)).await;
            }
        };
        tokio::select! {
            biased;
            done = call => done,
            never = report => never,
        }
    }
}
