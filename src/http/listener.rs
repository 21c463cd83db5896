//! Accepts connections for MCP, the bridges and the dashboard. No route is reached before `Host` and `Origin` are
//! checked, and no connection can be held for free.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::extract::Request;
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use futures_util::future::{Either, ready};
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use serde_json::json;
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use url::Host;

use super::headers::refuse;
use super::rebinding;
use crate::base::Code;
use crate::network::CONFINED;

/// HTTP connections. Further ones wait in the kernel's queue.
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
    let routes = routes.route("/healthz", get(async || Json(json!({"status": "ok"}))));
    let (named, room) = (Arc::<[Host]>::from(named), Arc::new(Semaphore::new(MAX_CONNECTIONS)));
    let accept = async {
        while let Ok(place) = Arc::clone(&room).acquire_owned().await {
            let (stream, _) = axum::serve::Listener::accept(&mut listener).await;
            let served = connection(stream, routes.clone(), Arc::clone(&named), stopping.clone());
            tasks.spawn(async move {
                if let Err(error) = served.await {
                    tracing::debug!(%error, "a connection ended badly");
                }
                drop(place);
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
    let service =
        service_fn(move |request: Request<_>| match rebinding::objection(request.headers(), local, &named) {
            Some(objection) => {
                Either::Left(ready(Ok(refuse(StatusCode::FORBIDDEN, Code::Forbidden, objection))))
            }
            None if is_confined && request.uri().path().split('/').nth(1) != Some("mcp") => Either::Left(
                ready(Ok(refuse(StatusCode::NOT_FOUND, Code::NotFound, "A sandbox reaches only /mcp."))),
            ),
            None => Either::Right(routes.call(request)),
        });
    let served = hyper::server::conn::http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(DEADLINE)
        .max_buf_size(MAX_HEADER_BYTES)
        .serve_connection(TokioIo::new(stream), service)
        .with_upgrades();
    tokio::pin!(served);
    if let Some(ended) = stopping.run_until_cancelled(served.as_mut()).await {
        return ended.map_err(std::io::Error::other);
    }
    served.as_mut().graceful_shutdown();
    served.await.map_err(std::io::Error::other)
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
