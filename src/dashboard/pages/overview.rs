//! The overview and the inbox: what is waiting for a person.

use minijinja::context;
use minijinja::value::Serde;

use super::activity::{DAY, chart, total};
use super::sessions::show_sessions;
use crate::audit::Tally;
use crate::base::Refusal;
use crate::dashboard::cards::{CardView, card_views};
use crate::dashboard::grants::grant_views;
use crate::dashboard::visit::{PageResult, Visit, connect_command};
use crate::guard::CardState;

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
    let values = context! {
        oldest => Serde(pending.first()),
        computers => count("computer"),
        shells => count("shell"),
        workspaces => workspaces.len(),
        connect => workspaces.is_empty().then(|| connect_command(visit)).transpose()?,
        bytes_used => workspaces.iter().map(|workspace| workspace.status.usage.bytes_used).sum::<i64>(),
        day => total(&logbook.buckets(DAY.minutes, DAY.bars)?),
        chart => chart(visit, &logbook)?,
        denials => Serde(logbook.tally(Tally::latest_denials)?),
    };
    visit.show("overview.html", values)
}

pub(super) fn inbox(visit: &Visit) -> PageResult {
    // A grant can be revoked even while the cards cannot be shown.
    let cards = cards(visit);
    let trouble = cards.as_ref().err().map(|refusal| visit.reader.wording(refusal));
    let (pending, mut earlier) = cards.unwrap_or_default();
    earlier.truncate(EARLIER_CARDS);
    let lasting = Serde(grant_views(&visit.gateway, &visit.operator, visit.reader.language)?);
    visit.show(
        "inbox.html",
        context! { pending => Serde(pending), earlier => Serde(earlier), lasting => lasting, trouble },
    )
}

/// The pending cards, oldest first so that a new one moves no other, and the rest.
fn cards(visit: &Visit) -> Result<(Vec<CardView>, Vec<CardView>), Refusal> {
    let cards = card_views(&visit.gateway, &visit.operator, visit.reader.language)?;
    let (mut pending, earlier): (Vec<_>, _) =
        cards.into_iter().partition(|card| card.state == CardState::Pending);
    pending.sort_by_key(|card| card.created_at);
    Ok((pending, earlier))
}
