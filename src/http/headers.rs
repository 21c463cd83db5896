//! What every route reads from a request or answers with.

use axum::Json;
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::base::{Code, Refusal};

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// A refusal at the level of HTTP.
pub fn refuse(status: StatusCode, code: Code, message: &str) -> Response {
    (status, Json(json!({"code": code, "message": message}))).into_response()
}

pub fn status_of(refusal: &Refusal) -> StatusCode {
    match refusal.code {
        Code::Unauthorized | Code::Throttled => StatusCode::UNAUTHORIZED,
        Code::Forbidden
        | Code::AgentIdentity
        | Code::ToolDenied
        | Code::PolicyDenied
        | Code::SandboxDenied
        | Code::ApprovalRequired
        | Code::AcknowledgementRequired => StatusCode::FORBIDDEN,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::InvalidArguments | Code::InvalidPath => StatusCode::BAD_REQUEST,
        Code::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Code::DatabaseUnavailable => StatusCode::SERVICE_UNAVAILABLE,
        Code::LogUnavailable | Code::StorageFailed | Code::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        _ => StatusCode::CONFLICT,
    }
}
