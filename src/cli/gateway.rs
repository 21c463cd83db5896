//! `gateway`: serves a home until a signal, then ends its sessions and releases their leases.

use std::sync::Arc;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::outcome::{Exit, Failure, Outcome, block_on};
use super::terminal;
use crate::base::locale::{Language, say};
use crate::dashboard::dashboard_routes;
use crate::gateway::Gateway;
use crate::home::Home;
use crate::http::{MAX_CONNECTIONS, health_route, host_name, listen, local_url};
use crate::mcp::mcp_routes;
use crate::shell::preset_from_environment;

/// Room for every connection that the listener takes, and for the files beside them.
const OPEN_FILES: u64 = 2 * MAX_CONNECTIONS as u64;

/// Run the gateway on a home that is already set up
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cedarchest gateway
  cedarchest gateway --listen 127.0.0.1:0
  cedarchest gateway --allow-host agents.example.com")]
pub struct Args {
    #[command(flatten)]
    address: ListenAddress,
}

#[derive(clap::Args)]
pub struct ListenAddress {
    /// The address for MCP and the dashboard; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7878")]
    listen: String,
    /// A host name that a proxy serves the gateway under; may be repeated
    #[arg(long, value_name = "NAME", value_parser = host_name)]
    allow_host: Vec<url::Host>,
}

/// A port that is ours, on which nothing is answered yet.
pub struct Bound {
    listener: TcpListener,
    named: Vec<url::Host>,
    pub url: String,
}

pub fn run(home: Home, args: Args) -> Outcome {
    if !home.exists() {
        let home = home.root().display().to_string();
        return Err(Failure::new(say!(Language::of_terminal(), "serve-no-home", home = home)));
    }
    block_on(async { args.address.bind().await?.serve(Gateway::on(home)?).await })
}

impl ListenAddress {
    pub async fn bind(self) -> Result<Bound, Failure> {
        let (language, address) = (Language::of_terminal(), self.listen.as_str());
        let listener = TcpListener::bind(address).await.map_err(|error| {
            Failure::new(say!(language, "serve-cannot-listen", address = address, cause = error.to_string()))
        })?;
        let local = listener.local_addr()?;
        if !local.ip().is_loopback() {
            tracing::warn!("{}", say!(language, "serve-plain-http", address = address));
        }
        Ok(Bound { listener, named: self.allow_host, url: local_url(local) })
    }
}

impl Bound {
    pub async fn serve(self, gateway: Arc<Gateway>) -> Outcome {
        preset_from_environment()?;
        let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
        setrlimit(Resource::RLIMIT_NOFILE, soft.max(OPEN_FILES).min(hard), hard)?;
        let (mut interrupt, mut terminate) =
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let mut signalled = async || {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
        };

        gateway.upkeep.announce(&self.url)?;
        let maintenance = tokio::spawn(Arc::clone(&gateway.upkeep).maintain());
        let stopping = CancellationToken::new();
        let serving =
            tokio::spawn(serve_routes(self.listener, Arc::clone(&gateway), self.named, stopping.clone()));
        // Whoever started us may have closed stdout; that is no reason not to serve.
        let _ = terminal::say(format_args!("listening on {}", self.url));

        signalled().await;
        tracing::info!("{}", say!(Language::of_terminal(), "serve-stopping"));
        stopping.cancel();
        maintenance.abort();
        tokio::select! {
            () = signalled() => Ok(Exit::Failed),
            () = async { drop(serving.await); gateway.upkeep.shutdown().await } => Ok(Exit::Done),
        }
    }
}

/// Serves MCP and the dashboard until `stopping` fires.
pub async fn serve_routes(
    listener: TcpListener,
    gateway: Arc<Gateway>,
    named: Vec<url::Host>,
    stopping: CancellationToken,
) {
    let tasks = TaskTracker::new();
    let routes = health_route(gateway.guard.home().clone())
        .merge(mcp_routes(Arc::clone(&gateway), stopping.clone(), tasks.clone()))
        .merge(dashboard_routes(gateway));
    listen(listener, routes, named, stopping, tasks).await;
}
