//! Tells the security log which pages a browser has shown.

use serde::Serialize;
use url::{Position, Url};

use super::Computers;
use super::browser::Browser;
use crate::audit::{SecurityEvent, Severity};
use crate::guard::Caller;

#[derive(Serialize)]
struct PageOpened<'a> {
    tool: &'a str,
    url: String,
}

impl SecurityEvent for PageOpened<'_> {
    fn heading(&self) -> (&'static str, Severity) {
        ("page_opened", Severity::Info)
    }

    fn employee<'a>(&'a self, agent_id: &'a str) -> Option<&'a str> {
        Some(agent_id)
    }

    fn is_synced(&self) -> bool {
        false
    }
}

impl Computers {
    /// A call has found the browser at `url`. That is news if it was elsewhere before, or `was_opened` by this call.
    pub(super) fn note_page(&self, caller: &Caller, browser: &Browser, url: &str, was_opened: bool) {
        let has_moved = std::mem::replace(&mut *browser.last_url.lock(), url.to_owned()) != url;
        if let Some(url) = without_secrets(url).filter(|_| has_moved || was_opened) {
            self.guard.record(caller.employee.as_str(), &PageOpened { tool: caller.tool, url });
        }
    }
}

/// A web page's address without its user, parameters, query and fragment.
fn without_secrets(url: &str) -> Option<String> {
    let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let place = url[Position::BeforeHost..Position::AfterPath].split(';').next()?;
    Some(format!("{}://{place}", url.scheme()))
}

#[test]
fn an_address_keeps_only_its_host_and_path() {
    let kept = without_secrets("https://ann:pw@example.com:8443/a/b;jsessionid=1?token=2#3");
    assert_eq!(kept.as_deref(), Some("https://example.com:8443/a/b"));
    assert_eq!(["about:blank", "data:text/html,secret"].map(without_secrets), [None, None]);
}
