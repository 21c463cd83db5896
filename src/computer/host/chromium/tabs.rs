//! What the browser's events say about its tabs, and the answers that cannot wait for an agent: a dialog
//! blocks its page until someone closes it. The last tab is the one that steps act on.

use std::time::Duration;

use serde_json::{Value, json};

use super::downloads::Downloads;
use super::troubles::Troubles;
use crate::computer::step::{Viewport, clip, without_login};

/// A navigation that ends without a document may be a download whose event is still to come.
const EVENT_LAG: Duration = Duration::from_millis(500);
pub(super) const ASKED_FOR_A_FILE: &str =
    "The page asked for a file. Give it one with computer_upload and this ref.";
const MAX_TABS: usize = 8;
const MAX_NOTES: usize = 8;
/// With no network interface Chromium reports itself offline, and many sites then stop fetching.
const ONLINE: &str = "Object.defineProperty(Navigator.prototype, 'onLine', { get: () => true })";

/// How far a tab's main frame has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Phase {
    /// The page asked to navigate, which may come to nothing.
    Asked,
    /// No answer from the server yet. Chromium holds back calls to the page meanwhile.
    Requesting,
    Parsing,
    /// The document is whole; images and frames are not.
    Loading,
    Loaded,
}

#[derive(Clone, Debug)]
pub(super) struct Tab {
    /// Also the id of its main frame.
    pub target: String,
    pub session: String,
    /// Counts up as tabs open.
    pub serial: u64,
    pub phase: Phase,
    /// How many documents its main frame has shown.
    pub documents: u64,
    pub crashed: bool,
    /// The address that failed to load, while the tab shows an error page for it.
    pub unreachable: Option<String>,
}

pub(super) struct Tabs {
    viewport: Viewport,
    pub open: Vec<Tab>,
    /// What happened that the agent has not been told yet, in our words only.
    pub notes: Vec<String>,
    /// What the page said in dialogs since then.
    pub dialogs: Vec<String>,
    pub troubles: Troubles,
    pub downloads: Downloads,
    /// The field that last asked for a file.
    pub chooser: Option<Value>,
    /// What a field holds in place of what the last step typed.
    pub holds: Option<String>,
    /// Whether the last step says yes to `confirm` and `prompt`. A page may ask only after the step has returned.
    pub accept_dialogs: bool,
}

impl Tabs {
    pub fn new(viewport: Viewport) -> Self {
        let (open, notes, dialogs, troubles, downloads) = Default::default();
        Self {
            viewport,
            open,
            notes,
            dialogs,
            troubles,
            downloads,
            chooser: None,
            holds: None,
            accept_dialogs: false,
        }
    }

    pub fn find(&self, session: &str) -> Option<&Tab> {
        self.open.iter().find(|tab| tab.session == session)
    }

    /// In the order in which they opened, which their numbers follow.
    pub fn in_order(&self) -> Vec<Tab> {
        let mut all = self.open.clone();
        all.sort_by_key(|tab| tab.serial);
        all
    }

    pub fn note(&mut self, note: impl Into<String>) {
        remember(&mut self.notes, note.into());
    }

    /// Takes in one event; `post` sends a call whose answer nobody awaits.
    pub fn observe(
        &mut self,
        session: &str,
        event: &str,
        params: &Value,
        post: impl Fn(Option<&str>, &str, Value),
    ) {
        match event {
            "Target.attachedToTarget" => self.adopt(params, post),
            "Target.detachedFromTarget" => {
                if self.open.last().is_some_and(|tab| params["sessionId"] == tab.session) {
                    self.note("The tab closed itself.");
                }
                self.open.retain(|tab| params["sessionId"] != tab.session);
            }
            "Page.javascriptDialogOpening" => {
                let known =
                    ["alert", "prompt", "beforeunload"].into_iter().find(|kind| params["type"] == *kind);
                let kind = known.unwrap_or("confirm");
                let accept = self.accept_dialogs || !matches!(kind, "confirm" | "prompt");
                let answer = json!({ "accept": accept, "promptText": text(&params["defaultPrompt"]) });
                post(Some(session), "Page.handleJavaScriptDialog", answer);
                let outcome =
                    if accept { "accepted" } else { "dismissed; to accept it, repeat with accept_dialog" };
                self.note(format!("A dialog ({kind}) was {outcome}."));
                remember(
                    &mut self.dialogs,
                    format!("{kind}: {}", clip(&without_login(text(&params["message"])))),
                );
            }
            "Page.fileChooserOpened" => {
                self.chooser = Some(params["backendNodeId"].clone());
                self.note(ASKED_FOR_A_FILE);
            }
            "Browser.downloadWillBegin" | "Browser.downloadProgress" => {
                if self.downloads.observe(event, params) {
                    post(None, "Browser.cancelDownload", json!({ "guid": params["guid"] }));
                }
            }
            _ => {
                self.troubles.observe(event, params);
                if let Some(tab) = self.open.iter_mut().find(|tab| tab.session == session) {
                    let is_framed = |id: &Value| self.downloads.frame.as_ref() == Some(id);
                    match event {
                        "Page.frameRequestedNavigation"
                            if params["frameId"] != tab.target
                                && params["disposition"] == "currentTab"
                                && matches!(
                                    text(&params["reason"]),
                                    "anchorClick" | "formSubmissionGet" | "formSubmissionPost"
                                ) =>
                        {
                            self.downloads.frame = Some(params["frameId"].clone());
                        }
                        "Page.frameNavigated" if is_framed(&params["frame"]["id"]) => {
                            self.downloads.frame = None
                        }
                        "Page.frameStoppedLoading" | "Page.frameDetached"
                            if is_framed(&params["frameId"]) =>
                        {
                            (self.downloads.frame, self.downloads.expected) = (None, Some(EVENT_LAG));
                        }
                        _ => {}
                    }
                    let before = tab.phase;
                    tab.observe(event, params);
                    if (before, tab.phase) == (Phase::Requesting, Phase::Loaded)
                        && event == "Page.frameStoppedLoading"
                    {
                        self.downloads.expected.get_or_insert(EVENT_LAG);
                    }
                }
            }
        }
    }

    fn adopt(&mut self, params: &Value, post: impl Fn(Option<&str>, &str, Value)) {
        let session = text(&params["sessionId"]);
        let Viewport { width, height } = self.viewport;
        let metrics = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        for domain in ["Page.enable", "Runtime.enable", "Log.enable"] {
            post(Some(session), domain, json!({}));
        }
        post(Some(session), "Page.setInterceptFileChooserDialog", json!({ "enabled": true, "cancel": true }));
        post(Some(session), "Emulation.setDeviceMetricsOverride", metrics);
        post(Some(session), "Page.addScriptToEvaluateOnNewDocument", json!({ "source": ONLINE }));
        post(Some(session), "Runtime.runIfWaitingForDebugger", json!({}));

        // We open a tab only when there is none. One from a middle click has no opener.
        let by_page = !self.open.is_empty() || params["targetInfo"]["openerId"].is_string();
        if by_page {
            self.note("A new tab opened and is now the current one. The key Ctrl+W closes it.");
        }
        if self.open.len() == MAX_TABS {
            post(None, "Target.closeTarget", json!({ "targetId": self.open.remove(0).target }));
        }
        self.open.push(Tab {
            target: clip(text(&params["targetInfo"]["targetId"])),
            session: clip(session),
            serial: self.open.iter().map(|tab| tab.serial + 1).max().unwrap_or(0),
            phase: if by_page { Phase::Asked } else { Phase::Loaded },
            documents: 0,
            crashed: false,
            unreachable: None,
        });
    }
}

impl Tab {
    fn observe(&mut self, event: &str, params: &Value) {
        let main = params["frameId"] == self.target;
        self.phase = match event {
            "Inspector.targetCrashed" => {
                self.crashed = true;
                Phase::Loaded
            }
            "Page.frameRequestedNavigation"
                if main && params["disposition"] == "currentTab" && self.phase == Phase::Loaded =>
            {
                Phase::Asked
            }
            "Page.frameStartedNavigating"
                if main
                    && !matches!(text(&params["navigationType"]), "sameDocument" | "historySameDocument") =>
            {
                Phase::Requesting
            }
            "Page.frameNavigated" if params["frame"]["id"] == self.target => {
                self.documents += 1;
                self.unreachable = params["frame"]["unreachableUrl"].as_str().map(clip);
                if params["type"] == "BackForwardCacheRestore" { Phase::Loaded } else { Phase::Parsing }
            }
            "Page.domContentEventFired" if self.phase == Phase::Parsing => Phase::Loading,
            "Page.frameStoppedLoading" if main => Phase::Loaded,
            _ => return,
        };
    }
}

fn remember(news: &mut Vec<String>, item: String) {
    if news.len() < MAX_NOTES && !news.contains(&item) {
        news.push(item);
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
