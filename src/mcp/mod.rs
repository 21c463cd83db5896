//! The agents' entrance: MCP over Streamable HTTP, and over stdio through a bridge. Beside it,
//! `files.rs` carries whole files.
//!
//! ```text
//! client ── stdio ── bridge ── dial ──▶ upgrade ────┐
//! client ──────────── HTTP ───────────▶ streamable ─┴▶ handler ─▶ tools ─▶ a feature
//! ```
//!
//! Who is calling comes from the bearer token alone. Nothing here decides what a caller may do: these files
//! only bound what a caller can cost.

mod allowance;
mod batch;
pub mod bridge;
mod client;
mod connection;
mod dial;
mod elicitation;
mod files;
mod handler;
mod handshake;
mod identity;
mod message;
mod offer;
mod progress;
mod streamable;
mod tools;
mod upgrade;

use std::sync::Arc;

use axum::routing::{any, get};
use axum::{Extension, Router};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use client::{Client, ToolAnswer};
pub use dial::{Dialer, TOKEN_VARIABLE, URL_VARIABLE};
pub use message::{MAX_MESSAGE_BYTES, check_shape};
#[cfg(feature = "internals")]
pub use tools::all_tools;
pub use tools::tool_names;

use self::identity::Entrance;
use self::offer::Offers;
use self::streamable::TokenServices;
use crate::gateway::Gateway;

/// What the routes start is tracked by `tasks`, and told to end by `stopping`.
pub fn mcp_routes(gateway: Arc<Gateway>, stopping: CancellationToken, tasks: TaskTracker) -> Router {
    let offers = Arc::new(Offers::new(Arc::clone(&gateway)));
    Router::new()
        .route("/mcp", any(streamable::serve).layer(Extension(Arc::new(TokenServices::default()))))
        .route(dial::PATH, get(upgrade::serve))
        .route("/files/{workspace_id}/{*path}", get(files::get).put(files::put))
        .route("/files/{workspace_id}", any(files::unnamed))
        .route("/files/{workspace_id}/", any(files::unnamed))
        .layer(Extension(offers))
        .with_state(Arc::new(Entrance { gateway, allowances: Mutex::default(), stopping, tasks }))
}
