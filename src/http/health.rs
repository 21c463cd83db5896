//! `GET /healthz`, for a supervisor or a load balancer. It needs no token, and tells nothing else.

use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use serde_json::json;

use crate::base::Code;
use crate::home::Home;

/// A fleet's gateway fails from the moment at which it gives up its sessions, so a short outage moves nobody.
pub fn health_route(home: Home) -> Router {
    let health = async move || match home.fleet().is_some_and(|fleet| fleet.has_been_silent_too_long()) {
        true => (StatusCode::SERVICE_UNAVAILABLE, Json(json!({"status": Code::DatabaseUnavailable}))),
        false => (StatusCode::OK, Json(json!({"status": "ok"}))),
    };
    Router::new().route("/healthz", get(health))
}
