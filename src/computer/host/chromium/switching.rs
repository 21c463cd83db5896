//! Lists, chooses, opens and closes tabs.

use serde_json::json;
use tokio::time::timeout;

use super::Chromium;
use super::devtools::{CallFault, PROMPT};
use super::document::Document;
use super::tabs::Phase;
use crate::base::Refusal;
use crate::computer::step::clip_at;

const MAX_LISTED_URL_BYTES: usize = 200;
const FORGET_WITHIN: std::time::Duration = std::time::Duration::from_secs(10);

impl Chromium {
    pub(super) async fn list_tabs(&self, current: &str) -> Vec<String> {
        let (all, mut lines) = (self.devtools.tabs.borrow().in_order(), Vec::new());
        for (tab, number) in all.iter().cloned().zip(1..).filter(|_| all.len() > 1) {
            let mark = if tab.session == current { " (current)" } else { "" };
            let (url, title) =
                Document { devtools: &self.devtools, tab }.url_and_title().await.unwrap_or_default();
            lines.push(format!("{number}{mark}: {title:?} {}", clip_at(&url, MAX_LISTED_URL_BYTES)));
        }
        lines
    }

    pub(super) async fn switch_to(&self, number: usize) -> Result<(), CallFault> {
        let Some(wanted) = self.devtools.tabs.borrow().in_order().into_iter().nth(number - 1) else {
            self.note("There is no tab with that number.");
            return Ok(());
        };
        self.devtools.tabs.send_modify(|tabs| tabs.open.sort_by_key(|tab| tab.session == wanted.session));
        self.devtools.call("Target.activateTarget", json!({ "targetId": wanted.target })).await.map(drop)
    }

    /// The tab that was last opened or chosen, or a blank one if pages have closed them all.
    pub(super) async fn current(&self) -> Result<Document<'_>, CallFault> {
        if self.devtools.tabs.borrow().open.is_empty() {
            self.devtools.call("Target.createTarget", json!({ "url": "about:blank" })).await?;
        }
        let tab = self.devtools.until(|tabs| tabs.open.last().cloned()).await?;
        Ok(Document { devtools: &self.devtools, tab })
    }

    /// Gives up on tabs that have crashed or hang: they would never let a navigation commit.
    pub(super) async fn revive(&self) -> Result<(), Refusal> {
        let page = self.current().await?;
        let probe = async {
            page.call("Page.stopLoading", json!({})).await?;
            page.call("Runtime.evaluate", json!({ "expression": "0" })).await
        };
        if page.tab.crashed || !matches!(timeout(PROMPT, probe).await, Ok(Ok(_) | Err(CallFault::Changed(_))))
        {
            // Tabs that opened one another share a process, and so share its fate.
            let open = self.devtools.tabs.borrow().open.clone();
            for tab in open {
                self.close_tab(&Document { devtools: &self.devtools, tab }).await?;
            }
            self.note("The previous page had crashed or hung, so this is a fresh tab.");
        }
        Ok(())
    }

    /// Closes every tab, and erases what pages have stored and what they have said. False if that failed.
    pub async fn forget_pages(&self) -> bool {
        let forget = async {
            let open = self.devtools.tabs.borrow().open.clone();
            for tab in open {
                self.close_tab(&Document { devtools: &self.devtools, tab }).await?;
            }
            let blank = self.current().await?;
            blank.call("Storage.clearDataForOrigin", json!({ "origin": "*", "storageTypes": "all" })).await?;
            blank.call("Network.clearBrowserCookies", json!({})).await?;
            blank.call("Network.clearBrowserCache", json!({})).await
        };
        let is_done = matches!(timeout(FORGET_WITHIN, forget).await, Ok(Ok(_)));
        self.abandon_downloads();
        while self.take_download().await.is_some() {}
        self.devtools.tabs.send_modify(|tabs| {
            (tabs.notes, tabs.dialogs, tabs.troubles, tabs.holds, tabs.chooser) = Default::default();
            tabs.note("Your labels were cleared, so every page was closed and its cookies erased.");
        });
        is_done
    }

    /// A tab that was opened for a download never gets a document, and cannot even be drawn.
    pub(super) async fn close_unused_tab(&self) -> Result<(), Refusal> {
        let page = self.current().await?;
        if (page.tab.documents, page.tab.phase) == (0, Phase::Loaded)
            && page.url_and_title().await?.0.is_empty()
        {
            self.close_tab(&page).await?;
            self.note("The new tab got no page, so it was closed again.");
        }
        Ok(())
    }

    pub(super) async fn close_tab(&self, page: &Document<'_>) -> Result<(), CallFault> {
        self.devtools.tabs.send_modify(|tabs| tabs.open.retain(|tab| tab.session != page.tab.session));
        match self.devtools.call("Target.closeTarget", json!({ "targetId": page.tab.target })).await {
            Err(CallFault::Ended) => Err(CallFault::Ended),
            _ => Ok(()),
        }
    }
}
