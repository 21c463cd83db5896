//! The operators' entrance: pages, the JSON API and `/metrics`.
//!
//! It finds out who is asking, calls the gateway as that operator, and presents the answer. What an operator
//! may do is never decided here.

mod api;
mod assets;
mod cookies;
mod diff;
mod door;
mod highlight;
mod methods;
mod pages;
mod paging;
mod render;
mod visit;

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::map_response;
use axum::response::Response;
use axum::routing::{get, post};

use crate::domain::{Code, Refusal};
use crate::gateway::Gateway;

/// No form or method takes more than a few short fields.
const MAX_BODY_BYTES: usize = 64 * 1024;

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    // Not `no-referrer`, under which browsers post forms with `Origin: null`.
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub fn router(gateway: Arc<Gateway>) -> Router {
    pages::routes()
        .merge(door::routes())
        .route("/api/{method}", post(api::call))
        .route("/metrics", get(api::metrics))
        .route("/assets/{name}", get(assets::serve))
        .fallback(door::nowhere)
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(map_response(with_headers))
        .with_state(gateway)
}

async fn with_headers(mut response: Response) -> Response {
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

fn status_of(refusal: &Refusal) -> StatusCode {
    match refusal.code {
        Code::Unauthorized | Code::Throttled => StatusCode::UNAUTHORIZED,
        Code::Forbidden
        | Code::AgentIdentity
        | Code::PolicyDenied
        | Code::SandboxDenied
        | Code::ApprovalRequired
        | Code::AcknowledgementRequired => StatusCode::FORBIDDEN,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::InvalidArguments | Code::InvalidPath => StatusCode::BAD_REQUEST,
        Code::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Code::LogUnavailable | Code::StorageFailed | Code::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        _ => StatusCode::CONFLICT,
    }
}

/// Runs `work` where it may block. It runs to its end even if the client hangs up.
async fn blocking(work: impl FnOnce() -> Response + Send + 'static) -> Response {
    tokio::task::spawn_blocking(work)
        .await
        .unwrap_or_else(|error| api::refused(&Refusal::new(Code::Internal, error.to_string())))
}
