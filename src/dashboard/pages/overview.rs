//! The overview and the inbox: what is waiting for a person.

use jiff::SignedDuration;
use minijinja::value::Serde;
use minijinja::{Value, context};

use super::activity::{Bar, chart};
use super::sessions::show_sessions;
use crate::audit::{DecisionEntry, Filter, Log};
use crate::base::{Refusal, refusal};
use crate::dashboard::arguments::MethodArguments;
use crate::dashboard::cards::views_of;
use crate::dashboard::grants::grant_views;
use crate::dashboard::methods;
use crate::dashboard::paging::Paged;
use crate::dashboard::visit::{Fields, PageResult, Visit, connect_command};
use crate::guard::{Card, CardState};
use crate::policy::Verdict;

const LATEST_DENIALS: usize = 5;
const EARLIER_CARDS: usize = 50;

/// A sign-in leads here, so while the logs or the stores fail, it shows the sessions with their brakes instead.
pub(super) fn overview(visit: &Visit) -> PageResult {
    totals(visit).or_else(|refusal| show_sessions(visit, Some(visit.reader.wording(&refusal))))
}

fn totals(visit: &Visit) -> PageResult {
    let Visit { gateway, operator, .. } = visit;
    let (logbook, workspaces) =
        (gateway.oversight.logbook(operator)?, gateway.workspaces.rows(operator, None)?);
    let sessions = gateway.sessions.list(operator)?;
    let pending = if gateway.gate.pulse()?.pending > 0 { cards(visit)?.0 } else { Vec::new() };
    let count = |kind| sessions.iter().filter(|session| session.kind == kind).count();
    let (calls, mut day) = (Filter { folds: true, ..Filter::default() }, Bar::default());
    let since = gateway.guard.now().checked_sub(SignedDuration::from_hours(24)).ok();
    logbook.count(Log::Decisions, &Filter { since, ..calls.clone() }, |_, gist, sums| {
        day.count(gist.verdict, sums.rows)
    })?;
    let denials = Filter { verdict: Some(Verdict::Deny), ..Filter::default() };
    let values = context! {
        oldest => views(visit, &pending[..pending.len().min(1)]),
        computers => count("computer"),
        shells => count("shell"),
        workspaces => workspaces.len(),
        connect => workspaces.is_empty().then(|| connect_command(visit)).transpose()?,
        bytes_used => workspaces.iter().map(|workspace| workspace.status.usage.bytes_used).sum::<i64>(),
        day => Serde(day),
        chart => chart(visit, &logbook, &calls)?,
        denials => Serde(logbook.page::<DecisionEntry>(&denials, None, LATEST_DENIALS)?.entries),
    };
    visit.show("overview.html", values)
}

pub(super) fn inbox(visit: &Visit) -> PageResult {
    // A grant can be revoked even while the cards cannot be shown.
    let cards = cards(visit);
    let trouble = cards.as_ref().err().map(|refusal| visit.reader.wording(refusal));
    let (mut pending, mut earlier) = cards.unwrap_or_default();
    pending.retain(|card| {
        visit.query.get("employee").is_none_or(|name| card.matter.employee.as_deref() == Some(name))
    });
    earlier.truncate(EARLIER_CARDS);
    let page = Paged::of(&pending, visit.query.parse("page")?);
    let lasting = Serde(grant_views(&visit.gateway, &visit.operator, visit.reader.language)?);
    let (pending, earlier) = (views(visit, page.rows), views(visit, &earlier));
    visit.show(
        "inbox.html",
        context! { pending, earlier, page => Serde(page.place()), lasting => lasting, trouble },
    )
}

/// Some answers that were refused are not confirmed as done. Why is said instead.
pub(super) fn decide_many(visit: &Visit, form: &Fields) -> PageResult {
    const METHOD: &str = "approvals.decide_many";
    let arguments = MethodArguments::Form(&visit.body);
    let done = methods::run(&visit.gateway, &visit.operator, visit.reader.language, METHOD, arguments)?;
    let Some(cause) = done["refused"][0]["message"].as_str() else { return Ok(visit.done(METHOD, form)) };
    let [decided, refused] = ["decided", "refused"].map(|list| done[list].as_array().map_or(0, Vec::len));
    Err(refusal!(Conflict, "dash-decided-partly", decided = decided, refused = refused, cause = cause))
}

fn views(visit: &Visit, cards: &[Card]) -> Value {
    Value::from(Serde(views_of(cards, &visit.gateway, &visit.operator, visit.reader.language)))
}

/// The pending cards, oldest first so that a new one moves no other, and the rest.
pub(super) fn cards(visit: &Visit) -> Result<(Vec<Card>, Vec<Card>), Refusal> {
    let (cards, now) = (visit.gateway.gate.cards(&visit.operator)?, visit.gateway.guard.now());
    let (mut pending, earlier): (Vec<_>, _) =
        cards.into_iter().partition(|card| card.state_at(now) == CardState::Pending);
    pending.sort_by_key(|card| card.created_at);
    Ok((pending, earlier))
}
