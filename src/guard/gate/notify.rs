//! Tells a chat channel that a card is waiting. A notice carries no link, reason or argument, the reply is
//! never read, and it is sent after the card is stored: so it can neither approve nor lose a request.

use jiff::Timestamp;

use super::card::{Card, CardKind, CardNews, Matter};
use super::host::{Inbox, post_notice};
use crate::base::Refusal;
use crate::base::locale::{Language, say};
use crate::guard::pipeline::Guard;

const PER_SUBJECT_PER_HOUR: i64 = 2;

/// Whether `card` is to be announced. One that is over the ration is logged, and left to a digest.
pub(super) fn ration_notice(
    guard: &Guard,
    inbox: &mut Inbox,
    card: &Card,
    now: Timestamp,
) -> Result<bool, Refusal> {
    if webhook(guard).is_none() {
        return Ok(false);
    }
    // Terminals' changes to the home share one ration, since a file's name can be made up freely.
    let subject = if card.matter.kind == CardKind::Home { "" } else { &card.matter.subject };
    let room = inbox.ration_notification(subject, PER_SUBJECT_PER_HOUR, now)?;
    if !room {
        let news = CardNews::NotificationSuppressed { per_hour: PER_SUBJECT_PER_HOUR };
        guard.record(card.matter.logged_asker(), &card.event(news)).or_refuse()?;
    }
    Ok(room)
}

/// Blocks until the receiver has answered.
pub(super) fn send_notice(guard: &Guard, card: &Card) {
    if let Err(cause) = post(guard, &notice(&card.matter, Language::of_terminal())) {
        tracing::warn!("the request is in the inbox, but its notification was not sent: {cause}");
        guard.record(card.matter.logged_asker(), &card.event(CardNews::NotificationFailed { cause: &cause }));
    }
}

/// Tells the same channel that the logs have lost rows. Blocks until the receiver has answered.
pub fn send_log_alarm(guard: &Guard) {
    if let Err(cause) = post(guard, &say!(Language::of_terminal(), "notice-rows-lost")) {
        tracing::warn!("the logs' alarm was not sent: {cause}");
    }
}

/// Does nothing when no webhook is wanted.
pub(super) fn post(guard: &Guard, text: &str) -> Result<(), String> {
    webhook(guard).map_or(Ok(()), |webhook| post_notice(&webhook?, text))
}

/// `None` when no webhook is wanted; an invalid section counts as one that fails.
fn webhook(guard: &Guard) -> Option<Result<String, String>> {
    let section = guard.settings.config().notifications.clone();
    section.map(|section| section.webhook_url).map_err(|invalid| invalid.to_string()).transpose()
}

fn notice(matter: &Matter, language: Language) -> String {
    let (action, subject) = (matter.shown_action(), matter.subject.as_str());
    let (owner, files, bytes) = (matter.field("owner"), matter.field("files"), matter.field("bytes"));
    match matter.kind {
        CardKind::Workspace => {
            say!(
                language,
                "notice-workspace",
                action = action,
                id = subject,
                owner = owner,
                files = files,
                bytes = bytes
            )
        }
        CardKind::Home => say!(language, "notice-home", action = action),
        CardKind::Call | CardKind::Escalation | CardKind::Preset => {
            say!(language, "notice-call", employee = subject, tool = action)
        }
    }
}
