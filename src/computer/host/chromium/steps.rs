//! Takes one step, or one look, on the current tab. Whatever the page does, each ends within its time limit.

use std::time::Duration;

use bytes::Bytes;
use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::Chromium;
use super::devtools::{CallFault, PROMPT};
use super::document::Document;
use super::tabs::Phase;
use crate::base::{Code, Refusal};
use crate::computer::actions::{Browse, Look, Watch};
use crate::computer::key::Key;
use crate::computer::step::{Button, ClickTarget, Point, STEP_SECONDS, Step, clip};
use crate::guard::Permit;
use crate::network::Endpoint;

pub(super) const STEP_LIMIT: Duration = Duration::from_secs(STEP_SECONDS);
const UNDRAWN_LIMIT: Duration = Duration::from_secs(5);
const DOWNLOAD_LIMIT: Duration = Duration::from_secs(10);

/// Why a navigation shows no new page.
pub(super) enum Unshown {
    Download,
    Failed(String),
}

/// Where the browser stands after a step or a look.
#[derive(Clone, Debug, Serialize)]
pub struct Place {
    pub url: String,
    pub title: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// The page was not waited for to its end.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub loading: bool,
    /// Dialogs, tabs and downloads since the last result.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The page's words in those dialogs.
    #[serde(skip)]
    pub dialogs: Vec<String>,
    /// Console errors, uncaught exceptions and failed requests.
    #[serde(skip)]
    pub errors: Vec<String>,
    /// What a field holds in place of what was typed.
    #[serde(skip)]
    pub holds: Option<String>,
    /// A line for each tab, if there are several.
    #[serde(skip)]
    pub tabs: Vec<String>,
    /// The URL that this step opened is a file, so the page has stayed.
    #[serde(skip)]
    pub is_download: bool,
    /// Why the page that this step led to could not be opened.
    #[serde(skip)]
    pub failure: Option<LoadFailure>,
}

#[derive(Clone, Debug)]
pub struct LoadFailure {
    /// Where the last redirect led.
    pub endpoint: Option<Endpoint>,
    /// Chromium's name for it, such as `net::ERR_CERT_DATE_INVALID`.
    pub cause: String,
}

impl From<LoadFailure> for Refusal {
    fn from(LoadFailure { cause, .. }: LoadFailure) -> Self {
        let advice = match cause.as_str() {
            "net::ERR_CERT_AUTHORITY_INVALID" => {
                "If the site has a private certificate authority, an operator adds it with `cedarchest image build \
                 --trust FILE`."
            }
            _ => "Check the URL.",
        };
        Self::new(Code::NavigationFailed, format!("The page could not be opened: {cause}. {advice}"))
    }
}

impl Chromium {
    /// `brought` is the file of an upload.
    ///
    /// Only a navigation can be cancelled: input that is cut off would leave a key or a button down.
    pub async fn step(
        &self,
        permit: Permit<Browse>,
        brought: Option<&str>,
        cancelled: &CancellationToken,
    ) -> Result<Place, Refusal> {
        let step = permit.into_action().step;
        if !matches!(step, Step::Navigate { .. }) {
            return self.take(step, brought).await;
        }
        if let Some(done) = cancelled.run_until_cancelled(self.take(step, None)).await {
            return done;
        }
        self.stop_request().await;
        Err(Refusal::new(Code::Cancelled, "The navigation was cancelled."))
    }

    async fn take(&self, step: Step, brought: Option<&str>) -> Result<Place, Refusal> {
        let limit = if let Step::Navigate { wait, .. } = step { wait } else { STEP_LIMIT };
        let accept =
            matches!(step, Step::Click { accept_dialog: true, .. } | Step::Press { accept_dialog: true, .. });
        self.devtools.tabs.send_modify(|tabs| tabs.accept_dialogs = accept);
        if matches!(step, Step::Navigate { .. }) {
            self.within(STEP_LIMIT, self.revive()).await?;
            self.devtools.tabs.send_modify(|tabs| drop(tabs.troubles.take()));
        }
        let deadline = Instant::now() + limit;
        let acted = self.within(limit, async {
            let is_checked = matches!(
                step,
                Step::Type { .. } | Step::Drag { .. } | Step::Click { target: ClickTarget::Control(_), .. }
            );
            let cause = self.act(step, brought).await?;
            self.react(is_checked).await.map(|()| cause)
        });
        let cause = acted.await?;
        self.settle(deadline).await?;
        if self.current().await?.tab.phase == Phase::Requesting {
            return Err(self.give_up(limit).await);
        }
        self.within(STEP_LIMIT, async {
            self.close_unused_tab().await?;
            self.place(cause).await
        })
        .await
    }

    /// A PNG of the window.
    pub async fn screenshot(&self, permit: Permit<Look>) -> Result<(Bytes, Place), Refusal> {
        permit.into_action();
        self.within(STEP_LIMIT, async {
            let mut capture = std::pin::pin!(self.steadily(|page| async move { page.picture().await }));
            let png = match timeout(UNDRAWN_LIMIT, &mut capture).await {
                Ok(png) => png,
                Err(_) if matches!(self.current().await?.tab.phase, Phase::Parsing | Phase::Loading) => {
                    let why = "The page is still loading and has drawn nothing, as when a script or style sheet is \
                               slow. Try again, or see what has arrived with computer_page.";
                    return Err(Refusal::new(Code::TimedOut, why));
                }
                Err(_) => capture.await,
            }?;
            Ok((png, self.place(None).await?))
        })
        .await
    }

    /// A PNG with the page's URL, if the page gives one promptly. The employee notices nothing.
    pub async fn glimpse(&self, permit: Permit<Watch>) -> Option<(Bytes, String)> {
        permit.into_action();
        let tab = self.devtools.tabs.borrow().open.last().cloned()?;
        let page = Document { devtools: &self.devtools, tab };
        let both = async { tokio::try_join!(page.picture(), page.url_and_title()) };
        let (png, (url, _)) = timeout(PROMPT, both).await.ok()?.ok()?;
        Some((png, url))
    }

    /// Looks again if the page was replaced in the middle, as a page that redirects by script is.
    pub(super) async fn steadily<'a, T, F>(&'a self, look: impl Fn(Document<'a>) -> F) -> Result<T, CallFault>
    where
        F: Future<Output = Result<T, CallFault>>,
    {
        for _ in 0..5 {
            match look(self.current().await?).await {
                Err(CallFault::Changed(_)) => tokio::time::sleep(Duration::from_millis(50)).await,
                seen => return seen,
            }
        }
        look(self.current().await?).await
    }

    async fn act(&self, step: Step, brought: Option<&str>) -> Result<Option<Unshown>, Refusal> {
        let page = self.current().await?;
        let done = match step {
            Step::Navigate { url, .. } => {
                let answer = page.call("Page.navigate", json!({ "url": url.as_str() })).await?;
                if answer["isDownload"] == true {
                    self.expect_download();
                    return Ok(Some(Unshown::Download));
                }
                return Ok(answer["errorText"].as_str().map(clip).map(Unshown::Failed));
            }
            Step::Click { target: ClickTarget::Point(point), button, double, .. } => {
                page.click(point, button, double).await
            }
            Step::Click { target: ClickTarget::Control(control), button, double, .. } => {
                match page.aim(control, matches!((button, double), (Button::Left, false))).await? {
                    Some(point) => page.click(page.approach(control, point).await?, button, double).await,
                    None => Ok(()),
                }
            }
            Step::Hover { target } => page.hover(page.point_of(target).await?).await,
            Step::Drag { from, to } => {
                let (planned, from) = (page.point_of(to).await?, page.point_of(from).await?);
                page.pick_up(from).await?;
                // The page may have scrolled or made room since, and what is dragged may cover the target.
                page.put_down(from, page.point_of(to).await.unwrap_or(planned)).await
            }
            Step::Type { text, field } => match page.focus(field, &text).await? {
                true => page.write(&text).await,
                false => Ok(()),
            },
            Step::Upload { field, .. } => {
                return self.choose_file(&page, field, brought.unwrap_or_default()).await.map(|()| None);
            }
            Step::Press { key, .. } => self.press(&page, &key).await,
            Step::Scroll { at, direction, notches } => {
                let middle =
                    Point { x: (self.viewport.width / 2).into(), y: (self.viewport.height / 2).into() };
                page.scroll(at.unwrap_or(middle), direction, notches).await
            }
        };
        match done {
            // The input itself closed the tab. Saying that it failed would invite a second one.
            Err(CallFault::Changed(_)) if self.devtools.tabs.borrow().find(&page.tab.session).is_none() => {
                Ok(None)
            }
            done => Ok(done.map(|()| None)?),
        }
    }

    /// A headless browser has no window to take its own shortcuts, so they are taken here.
    async fn press(&self, page: &Document<'_>, key: &Key) -> Result<(), CallFault> {
        let offset = match (key.modifiers, key.name.as_str()) {
            (0, "F5") | (Key::CONTROL, "r") => return page.call("Page.reload", json!({})).await.map(drop),
            (Key::CONTROL, "w") => return self.close_tab(page).await,
            (Key::CONTROL, digit) if let Ok(number @ 1..=9) = digit.parse() => {
                return self.switch_to(number).await;
            }
            (Key::ALT, "ArrowLeft") => -1,
            (Key::ALT, "ArrowRight") => 1,
            _ => return page.press(key).await,
        };
        let history = page.call("Page.getNavigationHistory", json!({})).await?;
        let index = history["currentIndex"]
            .as_i64()
            .and_then(|index| usize::try_from(index.checked_add(offset)?).ok());
        match index.and_then(|index| history["entries"].get(index)) {
            Some(entry) => {
                drop(page.call("Page.navigateToHistoryEntry", json!({ "entryId": entry["id"] })).await?)
            }
            None => self.note("This tab's history goes no further."),
        }
        Ok(())
    }

    /// Lets the page answer the input, which may be by navigating, or by opening or closing a tab.
    async fn react(&self, is_checked: bool) -> Result<(), Refusal> {
        let reacted = async {
            self.current().await?.drawn().await?;
            let page = self.current().await?;
            if page.tab.phase == Phase::Requesting {
                return Ok(());
            }
            if page.wants_download().await? {
                self.expect_download();
            }
            if is_checked { page.check_outcome().await } else { Ok(()) }
        };
        match reacted.await {
            Ok(()) | Err(CallFault::Changed(_)) => Ok(()),
            Err(fault) => Err(fault.into()),
        }
    }

    fn expect_download(&self) {
        self.devtools.tabs.send_modify(|tabs| tabs.downloads.expected = Some(DOWNLOAD_LIMIT));
    }

    /// Waits for the page to load, for as long as each phase deserves.
    async fn settle(&self, deadline: Instant) -> Result<(), CallFault> {
        loop {
            let phase = self.current().await?.tab.phase;
            let patience = match phase {
                Phase::Loaded => return Ok(()),
                Phase::Asked => Duration::from_secs(1),
                Phase::Requesting => Duration::MAX,
                Phase::Parsing => Duration::from_secs(10),
                Phase::Loading => Duration::from_secs(3),
            };
            let until = Instant::now().checked_add(patience).map_or(deadline, |end| end.min(deadline));
            let moved = self
                .devtools
                .until(|tabs| (tabs.open.last().map(|tab| tab.phase) != Some(phase)).then_some(()));
            match timeout_at(until, moved).await {
                Ok(moved) if Instant::now() < deadline => moved?,
                _ => break,
            }
        }
        self.devtools.tabs.send_modify(|tabs| {
            tabs.open
                .iter_mut()
                .filter(|tab| tab.phase == Phase::Asked)
                .for_each(|tab| tab.phase = Phase::Loaded);
        });
        Ok(())
    }

    pub(super) async fn place(&self, cause: Option<Unshown>) -> Result<Place, Refusal> {
        let status = match self.current().await?.status().await {
            Err(CallFault::Changed(_)) => None,
            status => status?,
        };
        let page = self.current().await?;
        let ((url, title), tab) = (page.url_and_title().await?, page.tab);
        let (mut notes, mut dialogs, mut errors, mut holds) = (Vec::new(), Vec::new(), Vec::new(), None);
        self.devtools.tabs.send_modify(|tabs| {
            notes.append(&mut tabs.notes);
            dialogs.append(&mut tabs.dialogs);
            (errors, holds) = (tabs.troubles.take(), tabs.holds.take());
        });
        // `status` says how the page itself came.
        errors.retain(|line| !line.starts_with(&format!("{url}: Failed to load")));
        let tabs = self.list_tabs(&tab.session).await;
        // An error status without a body also gives an error page, but the server did answer.
        let unreachable = tab.unreachable.filter(|_| status.is_none());
        if unreachable.is_some() && cause.is_none() {
            notes.push("This tab shows an error page, because its URL could not be opened.".into());
        }
        let endpoint = unreachable.and_then(|url| Endpoint::of_url(&Url::parse(&url).ok()?));
        let (is_download, cause) = match cause {
            Some(Unshown::Failed(cause)) => (false, Some(cause)),
            other => (other.is_some(), None),
        };
        let failure = cause
            .filter(|cause| cause != "net::ERR_HTTP_RESPONSE_CODE_FAILURE")
            .map(|cause| LoadFailure { endpoint: endpoint.filter(|_| cause.contains("SOCKS")), cause });
        Ok(Place {
            url,
            title,
            status,
            loading: tab.phase != Phase::Loaded,
            notes,
            dialogs,
            errors,
            holds,
            tabs,
            is_download,
            failure,
        })
    }

    pub(super) async fn within<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = Result<T, Refusal>>,
    ) -> Result<T, Refusal> {
        match timeout(limit, work).await {
            Ok(result) => result,
            Err(_) => Err(self.give_up(limit).await),
        }
    }

    /// Whether the current tab was waiting for a server.
    async fn stop_request(&self) -> bool {
        let tab = self.devtools.tabs.borrow().open.last().cloned();
        let Some(tab) = tab.filter(|tab| tab.phase == Phase::Requesting) else { return false };
        let _ =
            timeout(PROMPT, self.devtools.call_tab::<IgnoredAny>(&tab, "Page.stopLoading", json!({}))).await;
        true
    }

    async fn give_up(&self, limit: Duration) -> Refusal {
        let seconds = limit.as_secs();
        let why = if self.stop_request().await {
            format!(
                "The server did not answer within {seconds} s, so the browser stays where it was. It may still have \
                 received the request. computer_navigate can wait longer with `wait_seconds`."
            )
        } else {
            format!(
                "The page did not respond within {seconds} s. Try again, or leave it with computer_navigate. If \
                 that fails too, stop the session and start another."
            )
        };
        Refusal::new(Code::TimedOut, why)
    }

    pub(super) fn note(&self, note: &str) {
        self.devtools.tabs.send_modify(|tabs| tabs.note(note));
    }
}
