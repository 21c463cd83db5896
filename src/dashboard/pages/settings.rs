//! What an Admin sets: the default access and the accounts. Also a browser's own look.

use axum::response::{AppendHeaders, IntoResponse, Redirect};
use minijinja::context;
use minijinja::value::Serde;

use crate::base::locale::Language;
use crate::dashboard::cookies;
use crate::dashboard::render::THEMES;
use crate::dashboard::visit::{Fields, PageResult, Visit};
use crate::guard::Role;

const YEAR_SECONDS: i64 = 365 * 24 * 60 * 60;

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
    let Visit { gateway, operator, .. } = visit;
    // An account that is limited to teams would be refused, with a row in the logs, for opening the page.
    let accounts = operator.teams.is_none().then(|| gateway.people.account_list(operator)).transpose()?;
    let staff = (operator.role == Role::Admin).then(|| gateway.people.staff(operator)).transpose()?;
    let values = context! {
        scrape_token,
        teams => Serde(staff.map(|staff| staff.teams).unwrap_or_default()),
        preset => Serde(preset.as_ref().ok()),
        preset_problem => preset.as_ref().err().map(|refusal| visit.reader.wording(refusal)),
        roster => Serde(accounts),
    };
    visit.show("settings.html", values)
}
