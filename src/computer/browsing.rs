//! An employee's calls to its browser. They take turns, and each is decided when its turn has come, so that a
//! pause also stops the calls that were waiting and the budget counts exactly.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::MutexGuard;
use tokio_util::sync::CancellationToken;

use super::Computers;
use super::actions::{Browse, Look};
use super::browser::{Browser, Picture};
use super::host::{LoadFailure, Place, TextWanted, Texts};
use super::session::Session;
use super::step::{Step, Viewport};
use super::transfers::{Arrivals, attached};
use crate::base::injection::{self, Scan};
use crate::base::text::fence;
use crate::base::{Code, Refusal, SessionId, WorkspaceId, blocking, fit};
use crate::guard::{Action, Caller, Gathered, Permit};
use crate::home::AgentConfig;
use crate::network::{Blocked, Egress, Via};
use crate::workspaces::{MAX_TEXT_BYTES, NewContent, WorkspacePath, Written};

/// As [`fit`] counts them. The rest of a result is for the address, the title and what the page reported.
const PART_BYTES: usize = fit::ROOM - 3000;
const MAX_PARTS: usize = 30;
const TURN_LIMIT: Duration = Duration::from_secs(30);

/// What every call reports.
#[derive(Debug, Serialize)]
pub struct BrowserReport {
    #[serde(flatten)]
    pub place: Place,
    /// `dialogs`, `errors`, `holds` and `tabs`, where there are any. They are the site's words, and fenced.
    #[serde(flatten)]
    pub fenced: BTreeMap<&'static str, String>,
    /// Of all the site's words in the result. Without the page's text, only if it flags something.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub injection_scan: Option<Scan>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blocked: Vec<Blocked>,
    #[serde(flatten)]
    pub arrivals: Arrivals,
}

impl BrowserReport {
    /// Programs compare `title` as it is, so it is fenced only if it reads like an order.
    fn new(mut place: Place, blocked: Vec<Blocked>, arrivals: Arrivals, page: Option<&str>) -> Self {
        let lists = [("dialogs", &place.dialogs), ("errors", &place.errors), ("tabs", &place.tabs)];
        let lists = lists
            .into_iter()
            .filter(|(_, lines)| !lines.is_empty())
            .map(|(name, lines)| (name, lines.join("\n")));
        let words: Vec<(&str, String)> =
            lists.chain(place.holds.take().map(|text| ("holds", text))).collect();
        let all = words
            .iter()
            .map(|(_, text)| text.as_str())
            .chain([&place.title, page.unwrap_or_default()])
            .chain(arrivals.names());
        let scan = injection::scan(&all.collect::<Vec<_>>().join("\n"));
        if injection::scan(&place.title).flagged {
            place.title = fence(&place.title);
        }
        Self {
            place,
            fenced: words.into_iter().map(|(name, text)| (name, fence(&text))).collect(),
            injection_scan: (scan.flagged || page.is_some()).then_some(scan),
            blocked,
            arrivals,
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Screenshot {
    #[serde(flatten)]
    pub viewport: Viewport,
    #[serde(flatten)]
    pub outcome: BrowserReport,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved: Option<Saved>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct PageArguments {
    /// Also save the whole page to this path in the attached workspace.
    pub save_to: Option<String>,
    /// Of a long page: the last `next_part`.
    pub part: Option<usize>,
    /// Wait up to 20 s until the page shows this text.
    pub wait_for: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct PageText {
    #[serde(flatten)]
    pub outcome: BrowserReport,
    pub content: String,
    /// There is more than this part.
    pub truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_part: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved: Option<Saved>,
}

#[derive(Debug, Serialize)]
pub struct Saved {
    pub workspace_id: WorkspaceId,
    #[serde(flatten)]
    pub written: Written,
}

/// A call whose turn has come and that is allowed.
struct Turn<'a, A> {
    browser: &'a Browser,
    steps: MutexGuard<'a, i64>,
    permit: Permit<A>,
}

impl Computers {
    pub async fn browse(
        self: &Arc<Self>,
        caller: &Caller,
        step: Step,
        cancelled: &CancellationToken,
    ) -> Result<BrowserReport, Refusal> {
        let session = self.of(&caller.employee);
        let network = Arc::clone(&self.network);
        let action = move |egress, actions, max_actions| {
            let mut browse = Browse { egress, step, actions, max_actions };
            let own_server =
                browse.endpoint().is_some_and(|to| network.own_server(&browse.egress, &to).is_some());
            browse.egress.via = Via::Browser { own_server };
            browse
        };
        let Turn { browser, mut steps, permit } =
            self.turn(caller, session.as_ref(), cancelled, action).await?;
        permit.action().step.check(browser.chromium.viewport())?;
        let brought = self.prepare(caller, session.as_ref(), browser, &permit).await?;
        *steps += 1;
        browser.traffic.begin(caller, permit.action().endpoint());
        let opens = permit.action().endpoint().is_some();
        let call = permit.action().egress.call.clone();
        let place = browser.chromium.step(permit, brought.as_deref(), cancelled).await;
        self.distrust(call, place.as_ref().ok()).await?;
        let mut place = place?;
        if place.failure.is_none() {
            self.note_page(caller, browser, &place.url, opens && !place.is_download);
        }
        let arrivals = match place.failure {
            None => self.arrivals(caller, session.as_ref(), browser, false, &mut place.notes).await?,
            Some(_) => Arrivals::default(),
        };
        if let Some(refusal) = arrivals.failure().filter(|_| place.is_download) {
            return Err(refusal);
        }
        let blocked = browser.traffic.take_blocked();
        match place.failure.take() {
            Some(failure) => Err(explain(failure, blocked)),
            None => Ok(BrowserReport::new(place, blocked, arrivals, None)),
        }
    }

    /// Also gives the PNG.
    pub async fn screenshot(
        self: &Arc<Self>,
        caller: &Caller,
        save_to: Option<&str>,
        cancelled: &CancellationToken,
    ) -> Result<(Screenshot, Bytes), Refusal> {
        let save_to = save_to.map(str::parse::<WorkspacePath>).transpose()?;
        let session = self.of(&caller.employee);
        let Turn { browser, steps, permit } = self.turn(caller, session.as_ref(), cancelled, look).await?;
        let save_to =
            save_to.map(|path| attached(session.as_ref(), "`save_to`").map(|id| (id, path))).transpose()?;
        let call = permit.action().call.clone();
        let taken = browser.chromium.screenshot(permit).await;
        self.distrust(call, taken.as_ref().ok().map(|(_, place)| place)).await?;
        let (png, mut place) = taken?;
        self.note_page(caller, browser, &place.url, false);
        browser.remember(
            *steps,
            Picture { png: png.clone(), taken_at: self.guard.now(), url: place.url.clone() },
        );
        let saved = match save_to {
            None => None,
            Some((workspace_id, path)) => {
                let (workspaces, caller, content) =
                    (Arc::clone(&self.workspaces), caller.clone(), NewContent::of(&*png));
                let save = move || {
                    Ok(Saved {
                        written: workspaces.add_file(&caller, &workspace_id, path, content)?,
                        workspace_id,
                    })
                };
                Some(blocking(save).await?)
            }
        };
        let arrivals = self.arrivals(caller, session.as_ref(), browser, false, &mut place.notes).await?;
        let outcome = BrowserReport::new(place, browser.traffic.take_blocked(), arrivals, None);
        Ok((Screenshot { viewport: browser.chromium.viewport(), outcome, saved }, png))
    }

    pub async fn read_page(
        self: &Arc<Self>,
        caller: &Caller,
        PageArguments { save_to, part, wait_for }: PageArguments,
        cancelled: &CancellationToken,
    ) -> Result<PageText, Refusal> {
        let part = part.unwrap_or(1);
        if !(1..=MAX_PARTS).contains(&part) {
            return Err(Refusal::invalid(format!("`part` is {part}. Give 1 to {MAX_PARTS}.")));
        }
        let save_to = save_to.as_deref().map(str::parse::<WorkspacePath>).transpose()?;
        let session = self.of(&caller.employee);
        let Turn { browser, steps: _turn, permit } =
            self.turn(caller, session.as_ref(), cancelled, look).await?;
        let save_to =
            save_to.map(|path| attached(session.as_ref(), "`save_to`").map(|id| (id, path))).transpose()?;
        let wanted = TextWanted {
            bytes: part * PART_BYTES,
            clean_bytes: save_to.as_ref().map(|_| MAX_TEXT_BYTES),
            awaited: wait_for,
        };
        let call = permit.action().call.clone();
        let read = cancelled.run_until_cancelled(browser.chromium.text(permit, &wanted));
        let read = read.await.ok_or_else(Refusal::cancelled)?;
        self.distrust(call, read.as_ref().ok().map(|(_, place)| place)).await?;
        let (Texts { all, clean }, mut place) = read?;
        self.note_page(caller, browser, &place.url, false);
        let parts = parts(&all);
        let text = *parts.get(part - 1).ok_or_else(|| {
            let count = if parts.len() == 1 { "1 part".to_owned() } else { format!("{} parts", parts.len()) };
            Refusal::invalid(format!("`part` is past the end: the page has {count}."))
        })?;
        let saved = match save_to.zip(clean) {
            None => None,
            Some(((workspace_id, path), clean)) => {
                let (workspaces, caller) = (Arc::clone(&self.workspaces), caller.clone());
                let save = move || {
                    let written = workspaces.save_text(&caller, &workspace_id, path, clean)?;
                    Ok(Saved { workspace_id, written })
                };
                Some(blocking(save).await?)
            }
        };
        let arrivals = self.arrivals(caller, session.as_ref(), browser, true, &mut place.notes).await?;
        Ok(PageText {
            content: fence(text),
            outcome: BrowserReport::new(place, browser.traffic.take_blocked(), arrivals, Some(text)),
            truncated: parts.len() > part,
            next_part: Some(part + 1).filter(|&next| next <= parts.len().min(MAX_PARTS)),
            saved,
        })
    }

    /// The facts of a connection from the session `id`, which has none if it is no longer the employee's.
    pub(super) fn egress(
        &self,
        caller: &Caller,
        id: Option<&SessionId>,
    ) -> Result<(Egress, Arc<AgentConfig>), Refusal> {
        let Gathered { mut call, agent, .. } = self.guard.gather(caller)?;
        let session = self.of_call(&mut call).filter(|session| Some(&session.id) == id);
        let session = session.map(|session| session.facts()).unwrap_or_default();
        Ok((
            Egress {
                call,
                session,
                allowed_domains: agent.allowed_domains.clone(),
                approved: HashMap::new(),
                via: Via::Browser { own_server: false },
            },
            agent,
        ))
    }

    /// `action` is given the facts, the steps taken so far and the most that may be.
    async fn turn<'a, A: Action + Send + 'static>(
        self: &Arc<Self>,
        caller: &Caller,
        session: Option<&'a Arc<Session>>,
        cancelled: &CancellationToken,
        action: impl FnOnce(Egress, i64, i64) -> A + Send + 'static,
    ) -> Result<Turn<'a, A>, Refusal> {
        let browser = session.and_then(|session| session.browser());
        let steps = match browser {
            Some(browser) => Some(wait_for_turn(browser, cancelled).await?),
            None => None,
        };
        if let Some(session) = session {
            self.close_cleared_pages(session).await?;
        }
        let (caller, session, taken) =
            (caller.clone(), session.cloned(), steps.as_deref().copied().unwrap_or(0));
        let this = Arc::clone(self);
        let decide = move || {
            let session = session.filter(|session| this.has(session.id.as_str()));
            let traffic =
                session.as_ref().and_then(|session| session.browser()).map(|browser| &browser.traffic);
            if let Some(session) = &session {
                this.tend(session)?;
                session.touch(this.guard.now());
            }
            traffic.inspect(|traffic| traffic.review());
            let (mut egress, agent) = this.egress(&caller, session.as_ref().map(|session| &session.id))?;
            egress.approved = traffic.map(|traffic| traffic.approved()).unwrap_or_default();
            this.guard.authorize(action(egress, taken, agent.max_actions))
        };
        let permit = blocking(decide).await?;
        let (browser, steps) = browser.zip(steps).ok_or_else(|| {
            let why = if self.guard.settings.config().uses_docker() {
                "This session was started without a browser. Stop it, and start one that has a browser."
            } else {
                "This session has no browser, because config.toml says runtime = \"none\". An operator runs \
                 `cedarchest image build --use`; sessions that start after that have one."
            };
            Refusal::new(Code::RuntimeUnavailable, why)
        })?;
        Ok(Turn { browser, steps, permit })
    }
}

fn look(egress: Egress, _: i64, _: i64) -> Look {
    Look { call: egress.call, session: egress.session }
}

async fn wait_for_turn<'a>(
    browser: &'a Browser,
    cancelled: &CancellationToken,
) -> Result<MutexGuard<'a, i64>, Refusal> {
    match cancelled.run_until_cancelled(tokio::time::timeout(TURN_LIMIT, browser.turn.lock())).await {
        Some(Ok(turn)) => Ok(turn),
        Some(Err(_)) => Err(Refusal::new(
            Code::Busy,
            "The browser is busy with your earlier calls. Wait for their results.",
        )),
        None => Err(Refusal::new(Code::Cancelled, "The call was cancelled before it ran.")),
    }
}

/// Chromium only knows that its proxy hung up; the gateway knows why.
fn explain(failure: LoadFailure, blocked: Vec<Blocked>) -> Refusal {
    let known = blocked.into_iter().find(|blocked| Some(&blocked.endpoint) == failure.endpoint.as_ref());
    known.map_or_else(|| failure.into(), |blocked| blocked.refusal)
}

/// Cuts between lines where it can, so that a control stays with its ref.
fn parts(mut text: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    loop {
        let most = fit::start(text, PART_BYTES).len();
        if most == text.len() {
            break;
        }
        let (part, rest) =
            text.split_at(text[..most].rfind('\n').filter(|&end| end > most / 2).map_or(most, |end| end + 1));
        parts.push(part);
        text = rest;
    }
    parts.push(text);
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_lose_nothing_and_break_no_character() {
        let (wide, lines) = ("界".repeat(PART_BYTES / 2), "a line 界\n".repeat(9000));
        for (text, count) in [("", 1), (&"x".repeat(PART_BYTES), 1), (&wide, 2), (&lines, 4)] {
            let parts = parts(text);
            assert_eq!((parts.concat().as_str(), parts.len()), (text, count));
            assert!(parts.iter().all(|part| fit::size(part) <= PART_BYTES + 4));
        }
        assert!(parts(&lines).iter().all(|part| part.ends_with('\n')));
    }
}
