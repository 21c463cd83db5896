//! What programs use: `POST /api/<method>` and `/metrics`. Both take a bearer token, so no
//! other site can make a browser call them.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::HeaderMap;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::MethodArguments;
use super::methods;
use super::render::Reader;
use super::respond::{on_a_thread, refused};
use super::visit::signed_in;
use crate::base::{Code, Refusal, blocking};
use crate::gateway::Gateway;
use crate::http::{Peer, bearer};
use crate::oversight::{METRICS_CONTENT_TYPE, ReadMetrics};
use crate::people::{Entered, Identity, SIGN_IN_SECONDS};

pub(super) async fn call(
    State(gateway): State<Arc<Gateway>>,
    Path(method): Path<String>,
    Extension(peer): Extension<Peer>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    on_a_thread(move || {
        answer(&gateway, peer, &method, &headers, MethodArguments::Json(&body))
            .map_or_else(|refusal| refused(&refusal), |answer| Json(answer).into_response())
    })
    .await
}

fn answer(
    gateway: &Arc<Gateway>,
    Peer(address): Peer,
    method: &str,
    headers: &HeaderMap,
    arguments: MethodArguments,
) -> Result<Value, Refusal> {
    #[derive(Deserialize)]
    struct Login {
        name: String,
        password: String,
        device: Option<String>,
    }
    if method == "login" {
        let Login { name, password, device } = arguments.parse()?;
        let Entered { token, device } =
            gateway.people.sign_in(&name, &password, address, &device.unwrap_or_default())?;
        return Ok(json!({ "token": token, "expires_in": SIGN_IN_SECONDS, "device": device }));
    }
    let token = bearer(headers).unwrap_or_default();
    let operator = signed_in(gateway, token)?;
    if method == "logout" {
        gateway.people.sign_out(token)?;
        return Ok(json!({}));
    }
    methods::run(gateway, &operator, Reader::of(headers).language, method, arguments)
}

/// Opens to the scrape token, and to a token from `login`.
pub(super) async fn metrics(State(gateway): State<Arc<Gateway>>, headers: HeaderMap) -> Response {
    let read = move || match gateway.people.authenticate(bearer(&headers).unwrap_or_default())? {
        Some(Identity::Scraper) => gateway.oversight.metrics(ReadMetrics::Scraper),
        Some(Identity::Operator(operator)) => gateway.oversight.metrics(ReadMetrics::Operator(operator)),
        Some(Identity::Employee { .. }) | None => Err(Refusal::new(
            Code::Unauthorized,
            "Send the scrape token as a bearer token. An Admin issues it under Settings in the dashboard.",
        )),
    };
    let served = |text| ([(CONTENT_TYPE, METRICS_CONTENT_TYPE)], text).into_response();
    blocking(read).await.map_or_else(|refusal| refused(&refusal), served)
}
