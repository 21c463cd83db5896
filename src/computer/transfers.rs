//! Files between the browser and the attached workspace. A download is a `write` of its path and an upload a `read`.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use serde::Serialize;
use tokio::time::{Instant, timeout};

use super::Computers;
use super::actions::Browse;
use super::browser::Browser;
use super::host::Downloaded;
use super::session::Session;
use super::step::Step;
use crate::base::{Code, Refusal, WorkspaceId, blocking};
use crate::guard::{Caller, Permit};
use crate::workspaces::{Arrival, NewContent, WorkspacePath};

const MAX_AT_ONCE: usize = 8;
const FOLDER: &str = "downloads";
/// A call waits this long for its downloads, but no longer than `LATEST` after it arrived: clients give up at 60 s.
const WAIT: Duration = Duration::from_secs(20);
const LATEST: Duration = Duration::from_secs(45);
const BEFORE_A_STOP: Duration = Duration::from_secs(10);

/// The downloads that have ended since the last result.
#[derive(Debug, Default, Serialize)]
pub struct Arrivals {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    downloads: Vec<Kept>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    downloads_failed: Vec<Lost>,
    #[serde(skip)]
    newest_failed: bool,
}

#[derive(Debug, Serialize)]
struct Kept {
    path: WorkspacePath,
    size: i64,
    sha256: String,
}

#[derive(Debug, Serialize)]
struct Lost {
    path: WorkspacePath,
    #[serde(flatten)]
    why: Refusal,
}

impl Arrivals {
    /// Each is the site's choice of words.
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.downloads
            .iter()
            .map(|it| &it.path)
            .chain(self.downloads_failed.iter().map(|it| &it.path))
            .map(WorkspacePath::file_name)
    }

    /// Why the newest failed, if it did. A refusal has no list, so it names those that were kept.
    pub(super) fn failure(&self) -> Option<Refusal> {
        let mut why = self.downloads_failed.last().filter(|_| self.newest_failed)?.why.clone();
        self.downloads
            .iter()
            .for_each(|kept| why.message += &format!(" An earlier one is now {:?}.", kept.path.as_str()));
        Some(why)
    }
}

/// `needed_by` begins a sentence.
pub(super) fn attached(session: Option<&Arc<Session>>, needed_by: &str) -> Result<WorkspaceId, Refusal> {
    session.and_then(|session| session.lease.get()).map(|lease| lease.workspace.clone()).ok_or_else(|| {
        let why = format!("{needed_by} needs a workspace, and your session has none. Attach one with computer_session_start.");
        Refusal::new(Code::NoSession, why)
    })
}

impl Computers {
    /// Readies the browser for an allowed step. For an upload, gives the file's path in the container.
    pub(super) async fn prepare(
        &self,
        caller: &Caller,
        session: Option<&Arc<Session>>,
        browser: &Browser,
        permit: &Permit<Browse>,
    ) -> Result<Option<String>, Refusal> {
        let (workspace, most) =
            (attached(session, "An upload"), self.guard.settings.config().limits().max_file_bytes);
        browser.chromium.limit_downloads(workspace.is_ok().then_some(most.unsigned_abs()));
        let Step::Upload { path, .. } = &permit.action().step else { return Ok(None) };
        let (workspaces, caller, id, wanted) =
            (Arc::clone(&self.workspaces), caller.clone(), workspace?, path.clone());
        let (content, _) = blocking(move || workspaces.get_file(&caller, &id, &wanted, None)).await?;
        browser.chromium.bring(permit, path.file_name(), content).await.map(Some)
    }

    /// Waits for the downloads that have just begun, or `for_all`, and writes those that have ended to the workspace.
    pub(super) async fn arrivals(
        &self,
        caller: &Caller,
        session: Option<&Arc<Session>>,
        browser: &Browser,
        for_all: bool,
        notes: &mut Vec<String>,
    ) -> Result<Arrivals, Refusal> {
        let deadline = (Instant::now() + WAIT).min((caller.began + LATEST).into());
        notes.extend(browser.chromium.await_downloads(deadline, for_all).await);
        self.keep_downloads(caller, session, browser, for_all).await
    }

    /// What has arrived would be lost with the container. Nothing here holds a stop up for long.
    pub(super) async fn last_arrivals(&self, caller: &Caller) -> Arrivals {
        let session = self.of(&caller.employee);
        let Some(browser) = session.as_ref().and_then(|session| session.browser()) else {
            return Arrivals::default();
        };
        browser.chromium.abandon_downloads();
        let kept = timeout(BEFORE_A_STOP, self.keep_downloads(caller, session.as_ref(), browser, true)).await;
        kept.ok().and_then(Result::ok).unwrap_or_default()
    }

    /// With `held_too`, also those that were waiting for a yes.
    async fn keep_downloads(
        &self,
        caller: &Caller,
        session: Option<&Arc<Session>>,
        browser: &Browser,
        held_too: bool,
    ) -> Result<Arrivals, Refusal> {
        let held = if held_too { std::mem::take(&mut *browser.held.lock()) } else { Vec::new() };
        let mut ended: Vec<_> =
            held.into_iter().map(|(tool, path, content)| (tool, path, Ok(content))).collect();
        // Counted, so that a page which starts ever more cannot hold the call.
        for _ in 0..MAX_AT_ONCE {
            let Some(download) = browser.chromium.take_download().await else { break };
            let path = WorkspacePath::fitting(Some(&FOLDER.parse()?), &download.name)?;
            ended.push((
                caller.tool,
                path.clone(),
                self.receive_download(caller, session, path, download).await,
            ));
        }
        // Together, since each may wait for a yes.
        let keep = |(tool, path, content): (_, WorkspacePath, Result<NewContent, Refusal>)| async move {
            let caller = &Caller { tool, ..caller.clone() };
            let kept = async {
                self.keep_download(caller, attached(session, "A download")?, browser, &path, content?).await
            };
            kept.await.map_err(|why| Lost { path: path.clone(), why })
        };
        let mut arrivals = Arrivals::default();
        for outcome in join_all(ended.into_iter().map(keep)).await {
            arrivals.newest_failed = outcome.is_err();
            match outcome {
                Ok(kept) => arrivals.downloads.push(kept),
                Err(lost) => arrivals.downloads_failed.push(lost),
            }
        }
        Ok(arrivals)
    }

    async fn receive_download(
        &self,
        caller: &Caller,
        session: Option<&Arc<Session>>,
        path: WorkspacePath,
        download: Downloaded,
    ) -> Result<NewContent, Refusal> {
        let (file, id) = (download.file?, attached(session, "A download")?);
        let (workspaces, caller, size) =
            (Arc::clone(&self.workspaces), caller.clone(), Some(file.size.cast_signed()));
        blocking(move || {
            workspaces.receive(&caller, &Arrival { id: &id, path: &path, size, replaces: false }, file)
        })
        .await
    }

    async fn keep_download(
        &self,
        caller: &Caller,
        id: WorkspaceId,
        browser: &Browser,
        path: &WorkspacePath,
        content: NewContent,
    ) -> Result<Kept, Refusal> {
        match self.workspaces.keep_arrived(caller, &id, path, content.clone()).await {
            Ok(written) => Ok(Kept { path: written.path, size: content.size(), sha256: written.sha256 }),
            Err(refusal) if refusal.code == Code::ApprovalPending => {
                let mut held = browser.held.lock();
                let message = if held.len() < MAX_AT_ONCE {
                    held.push((caller.tool, path.clone(), content));
                    "The file has arrived, and waits for an Admin's yes for as long as your session runs. Do not \
                     download it again: computer_page stores it once it is approved."
                } else {
                    "Too many downloads wait for an Admin's yes, so this one was dropped."
                };
                Err(Refusal { message: message.to_owned(), ..refusal })
            }
            Err(refusal) => Err(refusal),
        }
    }
}
