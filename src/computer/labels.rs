//! The browser's part in labels: its pages are untrusted, and they go when a label does.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use super::Computers;
use super::host::Place;
use super::session::Session;
use crate::base::{LabelDue, Refusal, UNTRUSTED, blocking};
use crate::guard::Call;
use crate::network::Endpoint;

impl Computers {
    /// After the browser has acted, and before any of its words is handed over. A failure can quote a page too.
    pub(super) async fn distrust(&self, call: Call, place: Option<&Place>) -> Result<(), Refusal> {
        let host =
            place.and_then(|place| Endpoint::of_url(&place.url.parse().ok()?)).map(|it| it.to_string());
        let (guard, due) =
            (Arc::clone(&self.guard), LabelDue::carried_by(host.as_deref().unwrap_or("browser"), UNTRUSTED));
        blocking(move || guard.take_labels(&call.employee, call.tool, &[due])).await
    }

    /// In every session whose employee has lost a label since it last did this.
    pub async fn close_all_cleared_pages(&self) {
        for session in self.all() {
            if let Err(refusal) = self.close_cleared_pages(&session).await {
                tracing::debug!(session = %session.id, "its pages were not closed: {refusal}");
            }
        }
    }

    /// The session and its lease go on. A browser that does not do as it is told is ended.
    pub(super) async fn close_cleared_pages(&self, session: &Session) -> Result<(), Refusal> {
        let Some(browser) = session.browser() else { return Ok(()) };
        let cleared_ms = self.guard.labels.of(&session.employee, session.removed_at_ms)?.cleared_ms;
        if session.cleared_ms.load(SeqCst) == cleared_ms {
            return Ok(());
        }
        let _alone = browser.closing.lock().await;
        if session.cleared_ms.load(SeqCst) != cleared_ms {
            browser.held.lock().clear();
            if !browser.chromium.forget_pages().await {
                browser.chromium.close().await;
            }
            session.cleared_ms.store(cleared_ms, SeqCst);
        }
        Ok(())
    }
}
