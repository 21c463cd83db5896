//! Accepts connections for MCP, the bridges and the dashboard. No route is reached before `Host` and `Origin` are
//! checked, and no connection can be held for free.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::Response;
use futures_util::TryFutureExt;
use futures_util::future::{Either, ready};
use http_body_util::BodyExt;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use nix::sys::resource::{Resource, getrlimit};
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use url::Host;

use super::headers::refuse;
use super::peer::Peer;
use super::rebinding;
use super::room::{Room, Serving, Spot};
use crate::base::Code;
use crate::network::CONFINED;

/// HTTP connections, unless the process may open fewer than twice as many files.
pub const MAX_CONNECTIONS: usize = 4096;
/// How long a message that has begun may take to arrive, and an answer to be collected.
pub const DEADLINE: Duration = Duration::from_secs(30);
const MAX_HEADER_BYTES: usize = 64 << 10;
/// How long calls in flight have to answer once the gateway is told to stop.
const GRACE: Duration = Duration::from_secs(3);

/// Serves `routes` until `stopping` fires, then gives `tasks` a moment to end. `named` are the names that a proxy
/// serves the gateway under.
pub async fn listen(
    mut listener: TcpListener,
    routes: Router,
    named: Vec<Host>,
    stopping: CancellationToken,
    tasks: TaskTracker,
) {
    let files = getrlimit(Resource::RLIMIT_NOFILE).ok().and_then(|(soft, _)| usize::try_from(soft).ok());
    let room = Room::with_places(files.map_or(MAX_CONNECTIONS, |files| MAX_CONNECTIONS.min(files / 2)));
    let named = Arc::<[Host]>::from(named);
    let accept = async {
        loop {
            let (stream, _) = axum::serve::Listener::accept(&mut listener).await;
            let spot = room.enter().await;
            let served = connection(stream, spot.clone(), routes.clone(), named.clone(), stopping.clone());
            tasks.spawn(async move {
                if let Some(Err(error)) = spot.wanted.run_until_cancelled(served).await {
                    tracing::debug!(%error, "a connection ended badly");
                }
            });
        }
    };
    stopping.run_until_cancelled(accept).await;
    drop(listener);
    tasks.close();
    let _ = tokio::time::timeout(GRACE, tasks.wait()).await;
}

async fn connection(
    mut stream: TcpStream,
    spot: Arc<Spot>,
    routes: Router,
    named: Arc<[Host]>,
    stopping: CancellationToken,
) -> std::io::Result<()> {
    stream.set_nodelay(true)?;
    let mut first = [0xFF];
    let Some(peeked) =
        stopping.run_until_cancelled(tokio::time::timeout(DEADLINE, stream.peek(&mut first))).await
    else {
        return Ok(());
    };
    let is_confined = peeked?? == 1 && first == [CONFINED] && stream.read_exact(&mut first).await.is_ok();
    let (local, routes) = (stream.local_addr()?.ip().to_canonical(), TowerToHyperService::new(routes));
    let connected = stream.peer_addr()?.ip();
    let service = service_fn(move |mut request: Request<_>| {
        let refused = |status, code, message| Either::Left(ready(Ok(refuse(status, code, message))));
        if let Some(objection) = rebinding::objection(request.headers(), local, &named) {
            return refused(StatusCode::FORBIDDEN, Code::Forbidden, objection);
        }
        let entrance = request.uri().path().split('/').nth(1);
        let is_for_employees = matches!(entrance, Some("mcp" | "files"));
        if is_confined && entrance != Some("mcp") {
            return refused(StatusCode::NOT_FOUND, Code::NotFound, "A sandbox reaches only /mcp.");
        }
        let peer = Peer::of(connected, request.headers(), !named.is_empty());
        request.extensions_mut().insert(peer);
        spot.go_last();
        // Those routes turn a stranger away at once, and count what each employee has open.
        let serving = is_for_employees.then(|| spot.serve());
        Either::Right(routes.call(request).map_ok(|response| until_sent(response, serving)))
    });
    let served = hyper::server::conn::http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(DEADLINE)
        .max_header_size(MAX_HEADER_BYTES)
        .max_buf_size(2 * MAX_HEADER_BYTES)
        .serve_connection(TokioIo::new(stream), service)
        .with_upgrades();
    tokio::pin!(served);
    if let Some(ended) = stopping.run_until_cancelled(served.as_mut()).await {
        return ended.map_err(std::io::Error::other);
    }
    served.as_mut().graceful_shutdown();
    served.await.map_err(std::io::Error::other)
}

fn until_sent(response: Response, serving: Option<Serving>) -> Response {
    let Some(serving) = serving.filter(|_| response.status().is_success()) else { return response };
    response.map(|body| {
        Body::new(body.map_err(move |error| {
            let _ = &serving;
            error
        }))
    })
}

/// Where a program on this machine reaches a listener that is bound to `address`.
pub fn local_url(mut address: SocketAddr) -> String {
    match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        _ => {}
    }
    format!("http://{address}")
}
