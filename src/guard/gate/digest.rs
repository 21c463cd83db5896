//! One notice for all the cards that were over their ration of notices.

use super::host::{HeldNotices, Inbox};
use super::notify::post;
use super::pass::Gate;
use crate::base::Refusal;
use crate::base::locale::{Language, say};

/// Cards come in bursts, and an agent's lapses within minutes.
const GATHERED_FOR_MS: i64 = 15_000;
const BETWEEN_DIGESTS_MS: i64 = 120_000;
const NAMED_SUBJECTS: usize = 10;

impl Gate {
    /// Sends a digest if one is due, and blocks until the receiver has answered. One that fails is tried again.
    pub fn send_digest(&self) -> Result<(), Refusal> {
        let now = self.guard.now();
        let has_passed = |since_ms: i64, wait_ms: i64| (now.as_millisecond() - since_ms).abs() >= wait_ms;
        let is_due = |held: &HeldNotices| {
            !held.subjects.is_empty()
                && has_passed(held.oldest_ms, GATHERED_FOR_MS)
                && has_passed(held.last_digest_ms, BETWEEN_DIGESTS_MS)
        };
        let is_wanted =
            self.guard.settings.config().notifications.as_ref().is_ok_and(|it| it.webhook_url.is_some());
        if !is_wanted || !is_due(&self.inbox.look(Inbox::held_notices)?) {
            return Ok(());
        }
        // Of several gateways, the one that notes it sends it.
        let claim = |inbox: &mut Inbox| {
            Some(inbox.held_notices()?)
                .filter(is_due)
                .map(|held| inbox.note_digest(now).map(|()| held))
                .transpose()
        };
        let Some(held) = self.inbox.change(claim)? else { return Ok(()) };
        match post(&self.guard, &digest(&held, self.pulse()?.pending, Language::of_terminal())) {
            Ok(()) => self.inbox.change(|inbox| inbox.forget_notices(&held)),
            Err(cause) => Err(Refusal::storage("send the digest of waiting requests", cause)),
        }
    }
}

fn digest(held: &HeldNotices, waiting: i64, language: Language) -> String {
    let named = held.subjects.iter().take(NAMED_SUBJECTS).map(|(subject, count)| match subject.as_str() {
        "" => format!("{} ({count})", say!(language, "notice-digest-terminal")),
        subject => format!("{subject} ({count})"),
    });
    let more = (held.subjects.len() > NAMED_SUBJECTS).then(|| "…".to_owned());
    let (count, subjects) =
        (held.subjects.iter().map(|(_, count)| count).sum::<i64>(), named.chain(more).collect::<Vec<_>>());
    say!(language, "notice-digest", count = count, subjects = subjects.join(", "), waiting = waiting)
}
