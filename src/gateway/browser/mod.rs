//! The browser use cases: a session's calls, its connections, and the containers and image behind it.

mod calls;
mod containers;
mod traffic;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use calls::{Outcome, PageArguments, PageText, Screenshot, Snapshot};
use parking_lot::Mutex;

use self::traffic::Traffic;
use super::Gateway;
use crate::domain::Refusal;
use crate::host::Launch;
use crate::host::browser::Chromium;

#[derive(Default)]
pub struct Browsers {
    has_swept: AtomicBool,
}

/// A session's browser.
pub struct Browser {
    chromium: Chromium,
    traffic: Arc<Traffic>,
    /// Held for the whole of a call, from its decision on. Counts the steps taken.
    turn: tokio::sync::Mutex<i64>,
    /// With the count of steps when it was taken.
    latest: Mutex<Option<(i64, Snapshot)>>,
}

impl Browser {
    pub async fn close(&self) {
        self.chromium.close().await;
    }

    pub fn is_alive(&self) -> bool {
        self.chromium.is_alive()
    }
}

impl Gateway {
    /// Dropping the future leaves no container.
    pub(super) async fn launch_browser(self: &Arc<Self>, launch: Launch) -> Result<Browser, Refusal> {
        let traffic = Arc::new(Traffic::new(launch.session.clone(), launch.employee.clone()));
        let (chromium, tunnels) = Chromium::launch(launch, self.home()).await?;
        tokio::spawn(self.clone().serve_tunnels(traffic.clone(), tunnels));
        Ok(Browser { chromium, traffic, turn: Default::default(), latest: Mutex::default() })
    }
}
