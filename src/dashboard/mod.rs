//! The operators' entrance: pages, the JSON API and `/metrics`.
//!
//! It finds out who is asking, calls the gateway as that operator, and presents the answer. What an operator
//! may do is never decided here.

mod api;
mod arguments;
mod assets;
mod cards;
mod cookies;
mod door;
mod export;
mod grants;
mod highlight;
mod methods;
mod pages;
mod paging;
mod render;
mod respond;
mod spool;
mod staff;
mod upload;
mod visit;

use std::sync::Arc;

use axum::Router;
use axum::http::HeaderValue;
use axum::middleware::{map_request, map_response};
use axum::response::Response;
use axum::routing::{get, post, put};

#[cfg(feature = "internals")]
pub use cards::{CardView, card_views};

use self::respond::with_whole_body;
use crate::gateway::Gateway;

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    // Not `no-referrer`, under which browsers post forms with `Origin: null`.
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub fn dashboard_routes(gateway: Arc<Gateway>) -> Router {
    pages::routes()
        .merge(door::routes())
        .route("/api/{method}", post(api::call))
        .route("/metrics", get(api::metrics))
        .route("/assets/{name}", get(assets::serve))
        .fallback(door::nowhere)
        .layer(map_request(with_whole_body))
        .route("/workspaces/{id}/upload", put(upload::upload))
        .layer(map_response(with_headers))
        .with_state(gateway)
}

async fn with_headers(mut response: Response) -> Response {
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
