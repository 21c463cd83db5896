//! Tells a chat channel that a card is waiting. A notice carries no link, reason or argument, the reply is
//! never read, and it is sent after the card is stored: so it can neither approve nor lose a request.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use super::{Gateway, Kind};
use crate::domain::Refusal;
use crate::domain::locale::Language;
use crate::domain::operator::{Card, Matter};
use crate::host::approvals::Inbox;
use crate::say;

const PER_SUBJECT_PER_HOUR: i64 = 2;
const TIMEOUT: Duration = Duration::from_secs(5);

impl Gateway {
    /// Whether `card` is to be announced. One that is over the ration is logged instead.
    pub(super) fn ration_notification(
        &self,
        inbox: &mut Inbox,
        card: &Card,
        now: Timestamp,
    ) -> Result<bool, Refusal> {
        if self.webhook().is_none() {
            return Ok(false);
        }
        // Terminals' changes to the home share one ration, since a file's name can be made up freely.
        let subject = if card.matter.kind == Kind::Home { "" } else { &card.matter.subject };
        let room = inbox.ration_notification(subject, PER_SUBJECT_PER_HOUR, now)?;
        if !room {
            self.log_card(
                "approval_notification_suppressed",
                card,
                json!({ "per_hour": PER_SUBJECT_PER_HOUR }),
            )?;
        }
        Ok(room)
    }

    pub(super) fn notify(&self, card: &Card) {
        let Some(webhook) = self.webhook() else { return };
        let Err(cause) = webhook.and_then(|url| post(&url, &notice(&card.matter, Language::of_terminal())))
        else {
            return;
        };
        tracing::warn!("the request is in the inbox, but its notification was not sent: {cause}");
        if let Err(refusal) = self.log_card("approval_notification_failed", card, json!({ "cause": cause })) {
            tracing::warn!("{refusal}");
        }
    }

    /// `None` when no webhook is wanted; an invalid section counts as one that fails.
    fn webhook(&self) -> Option<Result<String, String>> {
        let section = self.settings.config().notifications.clone();
        section.map(|section| section.webhook_url).map_err(|invalid| invalid.to_string()).transpose()
    }
}

fn notice(matter: &Matter, language: Language) -> String {
    let (action, subject) = (matter.shown_action(), matter.subject.as_str());
    let (owner, files, bytes) = (matter.field("owner"), matter.field("files"), matter.field("bytes"));
    match matter.kind {
        Kind::Workspace => {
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
        Kind::Home => say!(language, "notice-home", action = action),
        Kind::Call | Kind::Escalation | Kind::Preset => {
            say!(language, "notice-call", employee = subject, tool = action)
        }
    }
}

/// The cause of a failure leaves the URL out, because a webhook's URL is its password.
fn post(url: &str, text: &str) -> Result<(), String> {
    let agent =
        ureq::Agent::config_builder().timeout_global(Some(TIMEOUT)).max_redirects(0).build().new_agent();
    match agent.post(url).send_json(json!({ "text": text })) {
        Ok(reply) if reply.status().is_success() => Ok(()),
        Ok(reply) => Err(format!("the receiver answered {}", reply.status())),
        Err(ureq::Error::BadUri(_) | ureq::Error::Http(_)) => Err("`webhook_url` is malformed".to_owned()),
        Err(error) => Err(error.to_string().replace(url, "`webhook_url`")),
    }
}
