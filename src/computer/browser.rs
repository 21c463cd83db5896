//! A session's browser, and the connections that it asks for.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::actions::Watch;
use super::host::{Chromium, Launch, Tunnel};
use crate::base::{Clock, Refusal};
use crate::guard::Permit;
use crate::home::Home;
use crate::network::Traffic;
use crate::sessions::RENEW_SECONDS;
use crate::workspaces::{NewContent, WorkspacePath};

pub struct Browser {
    pub chromium: Chromium,
    pub traffic: Arc<Traffic>,
    /// Held for the whole of a call, from its decision on. Counts the steps taken.
    pub turn: tokio::sync::Mutex<i64>,
    /// The downloads that wait for a yes, each with the tool that asked: the yes is bound to it.
    pub held: Mutex<Vec<(&'static str, WorkspacePath, NewContent)>>,
    /// Held while its pages are closed for a cleared label, which waits for no call.
    pub closing: tokio::sync::Mutex<()>,
    /// Where the last call found it.
    pub last_url: Mutex<String>,
    /// With the count of steps when it was taken.
    latest: Mutex<Option<(i64, Picture)>>,
}

/// What an operator sees of a session.
#[derive(Clone, Debug)]
pub struct Picture {
    pub png: Bytes,
    pub taken_at: Timestamp,
    pub url: String,
}

impl Browser {
    /// Dropping the future leaves no container.
    pub async fn launch(launch: Launch, home: &Home, traffic: Traffic) -> Result<Self, Refusal> {
        let ((chromium, tunnels), traffic) = (Chromium::launch(launch, home).await?, Arc::new(traffic));
        tokio::spawn(serve_tunnels(Arc::clone(&traffic), tunnels));
        Ok(Self {
            chromium,
            traffic,
            turn: Default::default(),
            held: Mutex::default(),
            closing: Default::default(),
            last_url: Mutex::default(),
            latest: Mutex::default(),
        })
    }

    /// Keeps a picture that was taken after `steps` steps, for operators.
    pub fn remember(&self, steps: i64, picture: Picture) {
        *self.latest.lock() = Some((steps, picture));
    }

    /// The last picture, taken anew if the employee has acted since and is not acting now.
    pub async fn latest(&self, permit: Permit<Watch>, clock: &dyn Clock) -> Option<Picture> {
        let taken_after = self.latest.lock().as_ref().map(|(steps, _)| *steps);
        if let Some(steps) = self.turn.try_lock().ok().filter(|steps| taken_after != Some(**steps))
            && let Some((png, url)) = self.chromium.glimpse(permit).await
        {
            self.remember(*steps, Picture { png, taken_at: clock.now(), url });
        }
        self.latest.lock().as_ref().map(|(_, picture)| picture.clone())
    }
}

/// Runs until the browser is gone.
async fn serve_tunnels(traffic: Arc<Traffic>, mut tunnels: mpsc::Receiver<Tunnel>) {
    let mut reviews = tokio::time::interval(Duration::from_secs(RENEW_SECONDS.unsigned_abs()));
    loop {
        tokio::select! {
            tunnel = tunnels.recv() => {
                let Some(tunnel) = tunnel else { return };
                tokio::spawn(tunnel.closed().run_until_cancelled_owned(serve(Arc::clone(&traffic), tunnel)));
                traffic.pace().await;
            }
            _ = reviews.tick() => {
                let traffic = Arc::clone(&traffic);
                tokio::task::spawn_blocking(move || traffic.review());
            }
        }
    }
}

async fn serve(traffic: Arc<Traffic>, mut tunnel: Tunnel) {
    let Some(endpoint) = tunnel.destination().await else { return };
    match traffic.connect(&endpoint, tunnel.closed()).await {
        Ok(upstream) => drop(tunnel.carry(upstream).await),
        // Before the tunnel closes, so that the reason is there when Chromium reports the failure.
        Err(mut refusal) => {
            // The call that this reaches has already acted, so an approval must not run it again.
            if std::mem::take(&mut refusal.ask) {
                refusal.message += " Opening a URL on that host with computer_navigate asks a person.";
            }
            traffic.block(endpoint, refusal);
        }
    }
}
