//! The signed-in pages. Each is a plain function from a [`Visit`] to a response.

mod activity;
mod checkpoints;
mod employees;
mod history;
mod overview;
mod policies;
mod servers;
mod sessions;
mod settings;
mod workspaces;

use std::sync::Arc;

use axum::Router;
use axum::response::{IntoResponse, Redirect};
use axum::routing::{MethodRouter, get, post};
use minijinja::context;

use super::arguments::MethodArguments;
use super::visit::{Fields, PageResult, Visit};
use super::{cookies, methods};
use crate::base::secret::sha256_hex;
use crate::gateway::Gateway;

pub(super) fn routes() -> Router<Arc<Gateway>> {
    Router::new()
        .route("/", page(overview::overview))
        .route("/inbox", page(overview::inbox))
        .route("/workspaces", page(workspaces::list))
        .route("/workspaces/{id}", page(workspaces::files))
        .route("/workspaces/{id}/file", page(workspaces::file))
        .route(
            "/workspaces/{id}/archive",
            page(workspaces::archive).merge(form(|visit, _| workspaces::archive(visit))),
        )
        .route("/workspaces/{id}/download", form(|visit, _| workspaces::download(visit)))
        .route("/workspaces/{id}/history", page(history::history))
        .route("/sessions", page(sessions::sessions))
        .route("/sessions/{id}/screenshot", page(sessions::screenshot))
        .route("/checkpoints", page(checkpoints::checkpoints))
        .route("/do/checkpoints.restore", form(checkpoints::restore))
        .route("/do/approvals.decide_many", form(overview::decide_many))
        .route("/employees", page(employees::table).merge(form(employees::rotate_token)))
        .route("/employees/{name}", page(employees::timeline))
        .route("/employees/{name}/labels", page(employees::labels))
        .route("/employees/{name}/settings", page(employees::settings))
        .route(
            "/employees/{name}/timeline.csv",
            page(employees::as_csv).merge(form(|visit, _| employees::as_csv(visit))),
        )
        .route(
            "/employees/{name}/timeline.json",
            page(employees::as_json).merge(form(|visit, _| employees::as_json(visit))),
        )
        .route("/servers", page(servers::servers))
        .route("/activity", page(activity::activity))
        .route("/policies", page(policies::policies))
        .route("/settings", page(settings::settings).merge(form(settings::issue_scrape_token)))
        .route("/preferences", form(settings::prefer))
        .route("/logout", form(sign_out))
        .route("/pulse", page(pulse))
        .route("/do/{method}", form(act))
}

fn page(show: fn(&Visit) -> PageResult) -> MethodRouter<Arc<Gateway>> {
    get(move |visit: Visit| visit.answer(show))
}

fn form(act: fn(&Visit, &Fields) -> PageResult) -> MethodRouter<Arc<Gateway>> {
    post(move |visit: Visit| visit.answer(move |visit| act(visit, &Fields::of(&visit.body))))
}

/// Calls a method for a form, and sends the browser back to the page that it came from.
fn act(visit: &Visit, form: &Fields) -> PageResult {
    let (method, arguments) = (&visit.subject, MethodArguments::Form(&visit.body));
    methods::run(&visit.gateway, &visit.operator, visit.reader.language, method, arguments)?;
    Ok(visit.done(method, form))
}

fn sign_out(visit: &Visit, _: &Fields) -> PageResult {
    visit.gateway.people.sign_out(&visit.token)?;
    Ok(([cookies::clear(&visit.headers, cookies::SIGNED_IN)], Redirect::to("/login")).into_response())
}

/// The bare frame, and a value that changes when a page that `follows` the inbox or all activity would. It is a
/// digest, since its counts are of every team.
fn pulse(visit: &Visit) -> PageResult {
    let inbox = visit.gateway.gate.pulse().unwrap_or_default();
    let activity =
        (visit.query.text("follows") == "activity").then(|| visit.gateway.oversight.activity_pulse());
    let pulse = sha256_hex(format!(
        "{}/{}/{}/{}",
        visit.token,
        inbox.revision,
        inbox.pending,
        activity.and_then(Result::ok).unwrap_or_default()
    ));
    Ok(([("x-pulse", pulse)], visit.show("frame.html", context! {})?).into_response())
}
