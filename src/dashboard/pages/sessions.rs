//! The live sessions, with what each browser last showed.

use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use futures_util::future::join_all;
use minijinja::context;
use minijinja::value::Serde;
use serde_json::{Value, json};
use tokio::runtime::Handle;

use crate::base::masking::mask;
use crate::base::{Code, Refusal};
use crate::dashboard::visit::{PageResult, Visit};

pub(super) fn sessions(visit: &Visit) -> PageResult {
    show_sessions(visit, None)
}

pub(super) fn show_sessions(visit: &Visit, trouble: Option<String>) -> PageResult {
    let mut sessions: Vec<_> =
        visit.gateway.sessions.list(&visit.operator)?.iter().map(|row| json!(row)).collect();
    let browsers = sessions.iter_mut().filter(|session| session["has_browser"] == true);
    Handle::current().block_on(join_all(browsers.map(|session| add_screenshot(visit, session))));
    visit.show("sessions.html", context! { sessions => Serde(sessions), trouble })
}

pub(super) fn screenshot(visit: &Visit) -> PageResult {
    let id = visit.subject.parse()?;
    let latest =
        Handle::current().block_on(visit.gateway.computers.latest_screenshot(&visit.operator, &id))?;
    let latest = latest.ok_or_else(|| Refusal::new(Code::NotFound, "This session has no screenshot yet."))?;
    Ok(([(CONTENT_TYPE, "image/png")], latest.png).into_response())
}

/// A session without a picture is still listed, so that it can be stopped.
async fn add_screenshot(visit: &Visit, session: &mut Value) {
    if let Some(Ok(id)) = session["session_id"].as_str().map(str::parse)
        && let Ok(Some(latest)) = visit.gateway.computers.latest_screenshot(&visit.operator, &id).await
    {
        session["screenshot_at"] = json!(latest.taken_at);
        session["url"] = mask(&latest.url).into();
    }
}
