//! What every route reads from a request or answers with.

use axum::Json;
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::base::Code;

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// A refusal at the level of HTTP.
pub fn refuse(status: StatusCode, code: Code, message: &str) -> Response {
    (status, Json(json!({"code": code, "message": message}))).into_response()
}
