//! An employee's calls to its browser. They take turns, and each is decided when its turn has come, so that a
//! pause also stops the calls that were waiting and the budget counts exactly.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::MutexGuard;
use tokio_util::sync::CancellationToken;

use super::Browser;
use super::traffic::Blocked;
use crate::domain::browser::{Browse, Look, Network, Step, Viewport, Watch};
use crate::domain::injection::{self, Scan};
use crate::domain::text::fence;
use crate::domain::{Action, Caller, Code, Operator, Refusal, SessionId, WorkspaceId, WorkspacePath};
use crate::gateway::Gateway;
use crate::gateway::pipeline::Gathered;
use crate::gateway::sessions::Session;
use crate::gateway::workspaces::{WriteArguments, Written};
use crate::host::browser::{LoadFailure, Place};
use crate::policy::Permit;

/// Small enough to be saved as one file.
const PART_BYTES: usize = 40 * 1024;
const MAX_PARTS: usize = 25;
const TURN_LIMIT: Duration = Duration::from_secs(30);

/// What every call reports.
#[derive(Debug, Serialize)]
pub struct Outcome {
    #[serde(flatten)]
    pub place: Place,
    /// Fenced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dialogs: Option<String>,
    /// Of all the site's words in the result. Without the page's text, only if it flags something.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub injection_scan: Option<Scan>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blocked: Vec<Blocked>,
}

impl Outcome {
    /// Programs compare `title` as it is, so it is fenced only if it reads like an order.
    fn new(mut place: Place, blocked: Vec<Blocked>, page: Option<&str>) -> Self {
        let dialogs = std::mem::take(&mut place.dialogs).join("\n");
        let scan = injection::scan(&[&place.title, &dialogs, page.unwrap_or_default()].join("\n"));
        if injection::scan(&place.title).flagged {
            place.title = fence(&place.title);
        }
        Self {
            place,
            dialogs: (!dialogs.is_empty()).then(|| fence(&dialogs)),
            injection_scan: (scan.flagged || page.is_some()).then_some(scan),
            blocked,
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Screenshot {
    #[serde(flatten)]
    pub viewport: Viewport,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct PageArguments {
    pub save_to: Option<String>,
    pub part: Option<usize>,
}

#[derive(Debug, Serialize)]
pub struct PageText {
    #[serde(flatten)]
    pub outcome: Outcome,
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

/// What an operator sees of a session.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub png: Bytes,
    pub taken_at: Timestamp,
    pub url: String,
    pub title: String,
}

/// A call whose turn has come and that is allowed.
struct Turn<'a, A> {
    browser: &'a Browser,
    steps: MutexGuard<'a, i64>,
    permit: Permit<A>,
}

impl Gateway {
    pub async fn browse(
        self: &Arc<Self>,
        caller: &Caller,
        step: Step,
        cancelled: &CancellationToken,
    ) -> Result<Outcome, Refusal> {
        let session = self.sessions.of(&caller.employee);
        let action = |network, actions, max_actions| Browse { network, step, actions, max_actions };
        let Turn { browser, mut steps, permit } =
            self.turn(caller, session.as_ref(), cancelled, action).await?;
        permit.action().step.check(browser.chromium.viewport())?;
        *steps += 1;
        browser.traffic.begin(caller, permit.action().endpoint());
        let mut place = browser.chromium.step(permit, cancelled).await?;
        let blocked = browser.traffic.take_blocked();
        match place.failure.take() {
            Some(failure) => Err(explain(failure, blocked)),
            None => Ok(Outcome::new(place, blocked, None)),
        }
    }

    /// Also gives the PNG.
    pub async fn screenshot(
        self: &Arc<Self>,
        caller: &Caller,
        cancelled: &CancellationToken,
    ) -> Result<(Screenshot, Bytes), Refusal> {
        let session = self.sessions.of(&caller.employee);
        let Turn { browser, steps, permit } = self.turn(caller, session.as_ref(), cancelled, look).await?;
        let (png, place) = browser.chromium.screenshot(permit).await?;
        let (url, title) = (place.url.clone(), place.title.clone());
        *browser.latest.lock() =
            Some((*steps, Snapshot { png: png.clone(), taken_at: self.now(), url, title }));
        let outcome = Outcome::new(place, browser.traffic.take_blocked(), None);
        Ok((Screenshot { viewport: browser.chromium.viewport(), outcome }, png))
    }

    pub async fn read_page(
        self: &Arc<Self>,
        caller: &Caller,
        PageArguments { save_to, part }: PageArguments,
        cancelled: &CancellationToken,
    ) -> Result<PageText, Refusal> {
        let part = part.unwrap_or(1);
        if !(1..=MAX_PARTS).contains(&part) {
            return Err(Refusal::invalid(format!("`part` is {part}. Give 1 to {MAX_PARTS}.")));
        }
        save_to.as_deref().map(str::parse::<WorkspacePath>).transpose()?;
        let session = self.sessions.of(&caller.employee);
        let Turn { browser, steps: _turn, permit } =
            self.turn(caller, session.as_ref(), cancelled, look).await?;
        let (all, place) = browser.chromium.text(permit, part * PART_BYTES).await?;
        let parts = parts(&all);
        let text = *parts.get(part - 1).ok_or_else(|| {
            let count = if parts.len() == 1 { "1 part".to_owned() } else { format!("{} parts", parts.len()) };
            Refusal::invalid(format!("`part` is past the end: the page has {count}."))
        })?;
        let saved = match (save_to, session.as_ref().and_then(|session| session.lease.clone())) {
            (None, _) => None,
            (Some(_), None) => {
                let why = "`save_to` needs a workspace, and your session has none. Leave it out, or start a session \
                           with `workspace`.";
                return Err(Refusal::new(Code::NoSession, why));
            }
            (Some(path), Some(lease)) => {
                let (caller, workspace_id) = (caller.clone(), lease.workspace.clone());
                let write =
                    WriteArguments { workspace_id, path, content: text.to_owned(), expected_revision: None };
                let written = self.blocking(move |gateway| gateway.write_file(&caller, write)).await?;
                Some(Saved { workspace_id: lease.workspace, written })
            }
        };
        Ok(PageText {
            content: fence(text),
            outcome: Outcome::new(place, browser.traffic.take_blocked(), Some(text)),
            truncated: parts.len() > part,
            next_part: Some(part + 1).filter(|&next| next <= parts.len().min(MAX_PARTS)),
            saved,
        })
    }

    /// The last picture of a session's browser, taken anew if the employee has acted since and is not acting now.
    pub async fn latest_screenshot(
        self: &Arc<Self>,
        operator: &Operator,
        id: &SessionId,
    ) -> Result<Option<Snapshot>, Refusal> {
        let session = self.session_by_id(id)?;
        let watch =
            Watch { by: operator.clone(), employee: session.employee.clone(), session: session.facts() };
        let permit = self.blocking(|gateway| gateway.authorize(watch)).await?;
        let Some(browser) = session.browser() else { return Ok(None) };
        let taken_after = browser.latest.lock().as_ref().map(|(steps, _)| *steps);
        if let Some(steps) = browser.turn.try_lock().ok().filter(|steps| taken_after != Some(**steps))
            && let Some((png, url, title)) = browser.chromium.glimpse(permit).await
        {
            *browser.latest.lock() = Some((*steps, Snapshot { png, taken_at: self.now(), url, title }));
        }
        Ok(browser.latest.lock().as_ref().map(|(_, snapshot)| snapshot.clone()))
    }

    /// `action` is given the facts, the steps taken so far and the most that may be.
    async fn turn<'a, A: Action + Send + 'static>(
        self: &Arc<Self>,
        caller: &Caller,
        session: Option<&'a Arc<Session>>,
        cancelled: &CancellationToken,
        action: impl FnOnce(Network, i64, i64) -> A + Send + 'static,
    ) -> Result<Turn<'a, A>, Refusal> {
        let browser = session.and_then(|session| session.browser());
        let steps = match browser {
            Some(browser) => Some(wait_for_turn(browser, cancelled).await?),
            None => None,
        };
        let (caller, session, taken) =
            (caller.clone(), session.cloned(), steps.as_deref().copied().unwrap_or(0));
        let decide = move |gateway: &Arc<Self>| {
            let is_live = |session: &Arc<Session>| gateway.sessions.has(session.id.as_str());
            let session = session.filter(is_live);
            let traffic =
                session.as_ref().and_then(|session| session.browser()).map(|browser| &browser.traffic);
            if let Some(session) = &session {
                gateway.tend(session)?;
                session.touch(gateway.now());
            }
            traffic.inspect(|traffic| gateway.review(traffic));
            let (Gathered { call, agent, .. }, _) = gateway.call_in_session(&caller)?;
            let network = Network {
                call,
                session: session.as_ref().map(|session| session.facts()).unwrap_or_default(),
                allowed_domains: agent.allowed_domains.clone(),
                approved: traffic.map(|traffic| traffic.approved()).unwrap_or_default(),
            };
            gateway.authorize(action(network, taken, agent.max_actions))
        };
        let permit = self.blocking(decide).await?;
        let (browser, steps) = browser.zip(steps).ok_or_else(|| {
            let why = "This session has no browser, because config.toml says runtime = \"none\". An operator runs \
                       `cedarchest image build --use`; sessions that start after that have one.";
            Refusal::new(Code::RuntimeUnavailable, why)
        })?;
        Ok(Turn { browser, steps, permit })
    }
}

fn look(network: Network, _: i64, _: i64) -> Look {
    Look { call: network.call, session: network.session }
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
    while text.len() > PART_BYTES {
        let most = text.floor_char_boundary(PART_BYTES);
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
        for (text, count) in [("", 1), (&"x".repeat(PART_BYTES), 1), (&wide, 2), (&lines, 3)] {
            let parts = parts(text);
            assert_eq!((parts.concat().as_str(), parts.len()), (text, count));
            assert!(parts.iter().all(|part| part.len() <= PART_BYTES));
        }
        assert!(parts(&lines).iter().all(|part| part.ends_with('\n')));
    }
}
