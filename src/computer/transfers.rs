//! Files between the browser and the attached workspace. A download is a `write` of its path and an upload a `read`.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use tokio::time::Instant;

use super::Computers;
use super::actions::Browse;
use super::browser::Browser;
use super::host::Downloaded;
use super::session::Session;
use super::step::Step;
use crate::base::{Code, Refusal, WorkspaceId, blocking};
use crate::guard::{Caller, Permit};
use crate::workspaces::{Arrival, WorkspacePath};

const MAX_AT_ONCE: usize = 8;
const FOLDER: &str = "downloads";
/// A call waits this long for its downloads, but no longer than `LATEST` after it arrived: clients give up at 60 s.
const WAIT: Duration = Duration::from_secs(20);
const LATEST: Duration = Duration::from_secs(45);

/// The downloads that have ended since the last result.
#[derive(Debug, Default, Serialize)]
pub struct Arrivals {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    downloads: Vec<Kept>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    downloads_failed: Vec<Lost>,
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

    /// Why the last one failed, if none was kept.
    pub(super) fn failure(&self) -> Option<Refusal> {
        self.downloads_failed.last().filter(|_| self.downloads.is_empty()).map(|lost| lost.why.clone())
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
        let (mut arrivals, mut ended) = (Arrivals::default(), Vec::new());
        // All are taken first, so that a page which starts ever more cannot hold the call.
        while ended.len() < MAX_AT_ONCE
            && let Some(download) = browser.chromium.take_download().await
        {
            ended.push(download);
        }
        for download in ended {
            let path = WorkspacePath::fitting(Some(&FOLDER.parse()?), &download.name)?;
            match self.keep_download(caller, session, &path, download).await {
                Ok(kept) => arrivals.downloads.push(kept),
                Err(why) => arrivals.downloads_failed.push(Lost { path, why }),
            }
        }
        Ok(arrivals)
    }

    async fn keep_download(
        &self,
        caller: &Caller,
        session: Option<&Arc<Session>>,
        path: &WorkspacePath,
        download: Downloaded,
    ) -> Result<Kept, Refusal> {
        let (file, id) = (download.file?, attached(session, "A download")?);
        let (workspaces, by, place) =
            (Arc::clone(&self.workspaces), caller.clone(), (id.clone(), path.clone()));
        let receive = move || {
            let arrival = Arrival {
                id: &place.0,
                path: &place.1,
                size: Some(file.size.cast_signed()),
                replaces: false,
            };
            workspaces.receive(&by, &arrival, file)
        };
        let content = blocking(receive).await?;
        let size = content.size();
        let written = self.workspaces.keep_arrived(caller, &id, path, content).await?;
        Ok(Kept { path: written.path, size, sha256: written.sha256 })
    }
}
