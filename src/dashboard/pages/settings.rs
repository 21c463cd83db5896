//! What an Admin sets: the employees' switches, the default access and the accounts. Also a browser's own look.

use axum::response::{AppendHeaders, IntoResponse, Redirect};
use minijinja::context;
use minijinja::value::Serde;

use crate::base::locale::Language;
use crate::dashboard::cookies;
use crate::dashboard::paging::Paged;
use crate::dashboard::render::THEMES;
use crate::dashboard::visit::{Fields, PageResult, Visit};
use crate::guard::{Attempt, Gated};

const YEAR_SECONDS: i64 = 365 * 24 * 60 * 60;

pub(super) fn employees(visit: &Visit) -> PageResult {
    show_employees(visit, None)
}

/// Answers with the page itself, so that the token is never in an address or a cookie.
pub(super) fn rotate_token(visit: &Visit, form: &Fields) -> PageResult {
    let (attempt, name) = (Attempt::new(visit.operator.clone()), form.text("name").parse()?);
    match visit.gateway.people.rotate_token(&attempt, &name)? {
        Gated::Done(token) => show_employees(visit, Some(context! { name => name.as_str(), token })),
        Gated::Waiting { .. } => Ok(Redirect::to("/inbox").into_response()),
    }
}

fn show_employees(visit: &Visit, rotated: Option<minijinja::Value>) -> PageResult {
    let mut rows = visit.gateway.people.employee_rows(&visit.operator)?;
    let wanted = visit.query.text("q").trim().to_lowercase();
    rows.retain(|row| row.name.as_str().to_lowercase().contains(&wanted));
    visit.show(
        "employees.html",
        context! { rotated, page => Serde(Paged::of(&rows, visit.query.parse("page")?)) },
    )
}

pub(super) fn settings(visit: &Visit) -> PageResult {
    show(visit, None)
}

/// Answers with the page itself, so that the token is never in an address or a cookie.
pub(super) fn issue_scrape_token(visit: &Visit, _: &Fields) -> PageResult {
    show(visit, Some(visit.gateway.people.issue_scrape_token(&visit.operator)?))
}

pub(super) fn prefer(visit: &Visit, form: &Fields) -> PageResult {
    let theme = THEMES.into_iter().find(|theme| *theme == form.text("theme"));
    let language = Language::of_tag(form.text("language")).map(Language::tag);
    let chosen = [(cookies::THEME, theme), (cookies::LANGUAGE, language)]
        .into_iter()
        .filter_map(|(name, value)| Some(cookies::set(&visit.headers, name, value?, YEAR_SECONDS)));
    Ok((AppendHeaders(chosen), Redirect::to("/settings#appearance")).into_response())
}

fn show(visit: &Visit, scrape_token: Option<String>) -> PageResult {
    let preset = visit.gateway.shells.default_preset();
    let values = context! {
        scrape_token,
        preset => Serde(preset.as_ref().ok()),
        preset_problem => preset.as_ref().err().map(|refusal| visit.reader.wording(refusal)),
        ..Serde(visit.gateway.people.account_list(&visit.operator)?)
    };
    visit.show("settings.html", values)
}
