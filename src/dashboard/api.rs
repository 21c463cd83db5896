//! What programs use: `POST /api/<method>` and `/metrics`. Both take a bearer token and never the cookie,
//! so no other site can make a browser call them.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{Path, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::{Value, json};

use super::methods::{self, Arguments};
use super::render::Reader;
use super::{MAX_BODY_BYTES, blocking, status_of};
use crate::domain::{Code, Refusal};
use crate::gateway::accounts::{SIGN_IN_SECONDS, page_token};
use crate::gateway::{Gateway, metrics};

pub(super) async fn call(
    State(gateway): State<Arc<Gateway>>,
    Path(method): Path<String>,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Response {
    blocking(move || {
        let unread =
            |cause| Refusal::new(Code::TooLarge, format!("{cause}. Send at most {MAX_BODY_BYTES} bytes."));
        body.map_err(unread)
            .and_then(|body| answer(&gateway, &method, &headers, Arguments::Json(&body)))
            .map_or_else(|refusal| refused(&refusal), |answer| Json(answer).into_response())
    })
    .await
}

fn answer(
    gateway: &Arc<Gateway>,
    method: &str,
    headers: &HeaderMap,
    arguments: Arguments,
) -> Result<Value, Refusal> {
    #[derive(Deserialize)]
    struct Login {
        name: String,
        password: String,
    }
    if method == "login" {
        let Login { name, password } = arguments.parse()?;
        return Ok(json!({ "token": gateway.sign_in(&name, &password)?, "expires_in": SIGN_IN_SECONDS }));
    }
    let token = bearer(headers).unwrap_or_default();
    let operator = gateway.signed_in(token)?;
    if method == "logout" {
        gateway.sign_out(&page_token(token));
        return Ok(json!({}));
    }
    methods::run(gateway, &operator, Reader::of(headers).language, method, arguments)
}

/// Opens to the scrape token, and to a token from `login`.
pub(super) async fn metrics(State(gateway): State<Arc<Gateway>>, headers: HeaderMap) -> Response {
    blocking(move || match gateway.check_metrics_token(bearer(&headers).unwrap_or_default()) {
        Ok(()) => ([(CONTENT_TYPE, metrics::CONTENT_TYPE)], gateway.render_metrics()).into_response(),
        Err(refusal) => refused(&refusal),
    })
    .await
}

pub(super) fn refused(refusal: &Refusal) -> Response {
    let status = status_of(refusal);
    let challenge = (status == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Bearer")]);
    (status, challenge, Json(refusal)).into_response()
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}
