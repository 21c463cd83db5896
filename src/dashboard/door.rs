//! The pages for someone who is not signed in: signing in, and making the first Admin.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{RawQuery, State};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};
use minijinja::context;

use super::cookies;
use super::render::Reader;
use super::respond::on_a_thread;
use super::visit::{Fields, Visit};
use crate::base::{Refusal, refusal};
use crate::gateway::Gateway;
use crate::http::Peer;
use crate::http::status_of;
use crate::people::{Entered, SIGN_IN_SECONDS};

pub(super) fn routes() -> Router<Arc<Gateway>> {
    Router::new().route("/login", get(form).post(enter)).route("/setup", get(form).post(enter))
}

pub(super) async fn nowhere(headers: HeaderMap, visit: Result<Visit, Response>) -> Response {
    let refusal = refusal!(NotFound, "dash-no-page");
    match visit {
        Ok(visit) => visit.answer(|_| Err(refusal)).await,
        Err(opening) if opening.status().is_success() => opening,
        Err(_) => Reader::of(&headers).problem(&refusal, context! {}),
    }
}

async fn form(
    State(gateway): State<Arc<Gateway>>,
    headers: HeaderMap,
    RawQuery(query): RawQuery,
) -> Response {
    let fields = Fields::of(query.unwrap_or_default().as_bytes());
    let refusal = fields.get("token").and_then(|token| gateway.people.check_first_admin_link(token).err());
    show(&gateway, &headers, &fields, refusal)
}

/// With the one-time link's `token`, makes the account before signing in to it.
async fn enter(
    State(gateway): State<Arc<Gateway>>,
    Extension(Peer(address)): Extension<Peer>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    on_a_thread(move || {
        let fields = Fields::of(&body);
        let (name, password) = (fields.text("name"), fields.text("password"));
        let entered = from_our_page(&headers)
            .and_then(|()| {
                fields
                    .get("token")
                    .map(|token| gateway.people.claim_first_admin(token, name, password))
                    .transpose()
            })
            .and_then(|_| gateway.people.sign_in(name, password, address, fields.text("device")));
        match entered {
            Ok(Entered { token, device }) => {
                let cookie = cookies::set(&headers, cookies::SIGNED_IN, "1", SIGN_IN_SECONDS);
                let page = Reader::of(&headers)
                    .render("entered.html", context! { token, device, back => fields.back() });
                ([cookie], page).into_response()
            }
            Err(refusal) => show(&gateway, &headers, &fields, Some(refusal)),
        }
    })
    .await
}

/// There is no sign-in yet to bind a form token to, so this takes the browser's word for where a form is from.
fn from_our_page(headers: &HeaderMap) -> Result<(), Refusal> {
    match headers.get("sec-fetch-site") {
        Some(site) if site != "same-origin" => Err(refusal!(Forbidden, "dash-foreign-form")),
        _ => Ok(()),
    }
}

fn show(gateway: &Gateway, headers: &HeaderMap, fields: &Fields, refusal: Option<Refusal>) -> Response {
    let reader = Reader::of(headers);
    let values = context! {
        token => fields.get("token").filter(|token| gateway.people.check_first_admin_link(token).is_ok()),
        name => fields.text("name"),
        back => fields.back(),
        no_account => gateway.gate.admin_exists() == Ok(false),
        problem => refusal.as_ref().map(|refusal| reader.wording(refusal)),
    };
    (refusal.as_ref().map(status_of).unwrap_or_default(), reader.render("door.html", values)).into_response()
}
