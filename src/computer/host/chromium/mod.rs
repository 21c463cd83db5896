//! A Chromium in a container. One stream carries its DevTools pipe and all of its traffic, so it has no
//! network, no port and no socket, and it cannot outlive the gateway.

mod devtools;
mod document;
mod downloads;
mod input;
mod reading;
mod receiving;
mod steps;
mod switching;
mod tabs;
mod transfers;
mod troubles;
mod tunnel;
mod unseen;
mod wire;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use serde_json::json;
use tokio::sync::{Mutex, mpsc};

pub use reading::{TextWanted, Texts};
pub use steps::{LoadFailure, Place};
pub use transfers::Downloaded;
pub use tunnel::Tunnel;

use self::devtools::{CallFault, Devtools};
use self::downloads::DOWNLOADS;
use self::receiving::receive;
use self::wire::{MAX_TUNNELS, Wire};
use super::docker::{Container, ContainerStreams};
use super::launch::Launch;
use crate::base::Refusal;
use crate::computer::step::Viewport;
use crate::home::Home;

const RELAY: &str = include_str!("relay.pl");
/// Inside the container, where nothing else listens.
const PROXY_PORT: u16 = 1080;
const READY_LIMIT: Duration = Duration::from_secs(120);

pub struct Chromium {
    container: Container,
    devtools: Arc<Devtools>,
    viewport: Viewport,
    next_ref: AtomicU64,
    /// The largest file for which the container has room.
    room_bytes: u64,
    /// The files that it was given, oldest first, with their sizes.
    uploads: Mutex<Vec<(String, u64)>>,
}

impl Chromium {
    /// Also gives the connections that the browser asks for. Dropping the future leaves no container.
    pub async fn launch(launch: Launch, home: &Home) -> Result<(Self, mpsc::Receiver<Tunnel>), Refusal> {
        let viewport = launch.viewport;
        let (container, streams) = Container::run(&launch, home, command(viewport)).await?;
        let (devtools, tunnels) = listen(streams, viewport);
        let (next_ref, room_bytes, uploads) = (AtomicU64::new(1), launch.max_file_bytes, Mutex::default());
        let chromium = Self { container, devtools, viewport, next_ref, room_bytes, uploads };
        if let Ok(Ok(())) = tokio::time::timeout(READY_LIMIT, chromium.ready()).await {
            return Ok((chromium, tunnels));
        }
        chromium.close().await;
        Err(chromium.container.failure())
    }

    pub fn viewport(&self) -> Viewport {
        self.viewport
    }

    pub fn is_alive(&self) -> bool {
        !self.devtools.wire.ended.is_cancelled()
    }

    /// Cuts every connection and call at once, then removes the container.
    pub async fn close(&self) {
        self.devtools.wire.ended.cancel();
        self.container.remove().await;
    }

    async fn ready(&self) -> Result<(), CallFault> {
        let pages = json!({
            "autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": [{ "type": "page" }],
        });
        let downloads =
            json!({ "behavior": "allowAndName", "downloadPath": DOWNLOADS, "eventsEnabled": true });
        tokio::try_join!(
            self.devtools.call("Browser.setDownloadBehavior", downloads),
            self.devtools.call("Target.setAutoAttach", pages),
        )?;
        self.devtools.until(|tabs| tabs.open.first().map(drop)).await
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        self.devtools.wire.ended.cancel();
    }
}

fn command(Viewport { width, height }: Viewport) -> Vec<String> {
    [
        "perl",
        "-e",
        RELAY,
        &PROXY_PORT.to_string(),
        &MAX_TUNNELS.to_string(),
        super::docker::CHROMIUM,
        // Its own sandbox needs user namespaces or a setuid helper, and either would loosen the container.
        "--no-sandbox",
        "--remote-debugging-pipe",
        &format!("--proxy-server=socks5://127.0.0.1:{PROXY_PORT}"),
        // Without this, `localhost` would mean the container and never be decided.
        "--proxy-bypass-list=<-loopback>",
        "--user-data-dir=/tmp/profile",
        "--disk-cache-size=67108864",
        &format!("--window-size={width},{height}"),
        "--disable-gpu",
        "--disable-smooth-scrolling",
        "--disable-background-networking",
        "--mute-audio",
        "about:blank",
    ]
    .map(String::from)
    .into()
}

/// Serves the container's streams until they end.
fn listen(
    ContainerStreams { input, output }: ContainerStreams,
    viewport: Viewport,
) -> (Arc<Devtools>, mpsc::Receiver<Tunnel>) {
    let devtools = Arc::new(Devtools::new(Wire::new(input), viewport));
    let (opened, tunnels) = mpsc::channel(MAX_TUNNELS);
    let served = devtools.clone();
    tokio::spawn(async move {
        let wire = &served.wire;
        let receiving = receive(output, &served, opened);
        if let Some(Err(error)) = wire.ended.run_until_cancelled(receiving).await {
            tracing::warn!(%error, "the stream to a browser broke");
        }
        wire.ended.cancel();
    });
    (devtools, tunnels)
}
