//! Files out of the container and into it. They go over the relay's stream, so nothing is mounted for them.

use std::io::{self, Read};
use std::time::Duration;

use bytes::Bytes;
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio::time::{Instant, timeout, timeout_at};

use super::Chromium;
use super::document::Document;
use super::downloads::{DOWNLOADS, Download, MAX_WAITING, Progress};
use super::tabs::{ASKED_FOR_A_FILE, Tabs};
use super::tunnel::Tunnel;
use crate::base::secret::random_hex;
use crate::base::{Code, Refusal, blocking};
use crate::blobs::{ContentReader, in_chunks};
use crate::computer::actions::Browse;
use crate::computer::step::{Button, Ref};
use crate::guard::Permit;
use crate::workspaces::too_large;

/// For the relay, and for a page to ask for a file.
const PROMPT: Duration = Duration::from_secs(10);
const CHOOSER_LIMIT: Duration = Duration::from_secs(2);
const STALLED: Duration = Duration::from_secs(15);
const LONGEST: Duration = Duration::from_secs(300);
/// A form reads its files only when it is sent, so so many of them stay.
const MAX_UPLOADS: usize = 16;

/// A download that has ended.
pub struct Downloaded {
    /// The site's name for it.
    pub name: String,
    pub file: Result<DownloadedFile, Refusal>,
}

/// It must be read where a thread may block. It fails unless it has exactly `size` bytes.
pub struct DownloadedFile {
    pub size: u64,
    left: u64,
    tunnel: Tunnel,
    chunk: Bytes,
    runtime: Handle,
}

impl Read for DownloadedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.is_empty() {
            let next = self.runtime.block_on(async { timeout(PROMPT, self.tunnel.next()).await });
            match next {
                Ok(None) if self.left == 0 => return Ok(0),
                Ok(Some(chunk)) if (1..=self.left).contains(&(chunk.len() as u64)) => self.chunk = chunk,
                _ => return Err(io::Error::other(cut_off())),
            }
            self.left -= self.chunk.len() as u64;
        }
        let taken = self.chunk.split_to(buffer.len().min(self.chunk.len()));
        buffer[..taken.len()].copy_from_slice(&taken);
        Ok(taken.len())
    }
}

fn cut_off() -> Refusal {
    Refusal::new(
        Code::NavigationFailed,
        "The download was refused by the site or cut off, so nothing was kept. Check the link, and try again.",
    )
}

impl Chromium {
    /// What a download may take from now on, or `None` if there is nowhere to keep one.
    pub fn limit_downloads(&self, max_bytes: Option<u64>) {
        self.devtools
            .tabs
            .send_modify(|tabs| tabs.downloads.max_bytes = max_bytes.map(|it| it.min(self.room_bytes)));
    }

    /// Waits until `deadline` at most for those that no call has waited for, or with `for_all` for every one. Also
    /// gives a note on those that go on or were turned away.
    pub async fn await_downloads(&self, deadline: Instant, for_all: bool) -> Option<String> {
        let (mut expected, is_new) = (None, |it: &Download| !it.is_told);
        let answered = self.devtools.until(|tabs| tabs.downloads.frame.is_none().then_some(()));
        timeout_at(deadline.min(Instant::now() + PROMPT), answered).await.ok();
        self.devtools.tabs.send_if_modified(|tabs| {
            tabs.downloads.frame = None;
            expected = tabs.downloads.expected.take();
            false
        });
        if let Some(patience) = expected {
            let begun = self.devtools.until(|tabs| tabs.downloads.waiting.iter().any(is_new).then_some(()));
            timeout_at(deadline.min(Instant::now() + patience), begun).await.ok();
        }
        let is_awaited = |it: &Download| it.progress == Progress::Running && (for_all || is_new(it));
        let have_ended = |tabs: &Tabs| (!tabs.downloads.waiting.iter().any(is_awaited)).then_some(());
        timeout_at(deadline, self.devtools.until(have_ended)).await.ok();
        let mut note = None;
        self.devtools.tabs.send_if_modified(|Tabs { downloads, .. }| {
            downloads.waiting.iter_mut().for_each(|it| it.is_told = true);
            if let count @ 1.. = std::mem::take(&mut downloads.turned_away) {
                note = Some(format!(
                    "{MAX_WAITING} downloads can wait at a time, so {count} more were refused."
                ));
            } else if downloads.waiting.iter().any(|it| !has_ended(it)) {
                note = Some(
                    "A download is still running. computer_page waits for it and reports it.".to_owned(),
                );
            }
            false
        });
        note
    }

    /// Before the browser ends.
    pub fn abandon_downloads(&self) {
        self.devtools.tabs.send_modify(|tabs| {
            let running = tabs.downloads.waiting.iter_mut().filter(|it| it.progress == Progress::Running);
            running.for_each(|it| it.progress = Progress::CutOff);
        });
    }

    /// Takes one that has ended out of the container.
    pub async fn take_download(&self) -> Option<Downloaded> {
        let (mut taken, mut max_bytes) = (None, None);
        self.devtools.tabs.send_if_modified(|Tabs { downloads, .. }| {
            taken = downloads.waiting.iter().position(has_ended).map(|at| downloads.waiting.remove(at));
            max_bytes = downloads.max_bytes;
            false
        });
        let Download { guid, name, bytes: size, progress, .. } = taken?;
        let open = async {
            if progress != Progress::Complete {
                self.devtools.call("Browser.cancelDownload", json!({ "guid": guid })).await.ok();
            }
            self.devtools.open_file(&format!("r{DOWNLOADS}/{guid}")).await
        };
        let file = match (timeout(PROMPT, open).await, progress, max_bytes) {
            (Ok(Ok(tunnel)), Progress::Complete, _) => Ok(DownloadedFile {
                size,
                left: size,
                tunnel,
                chunk: Bytes::new(),
                runtime: Handle::current(),
            }),
            (_, Progress::Refused, Some(most)) => Err(too_large(most.cast_signed())),
            (_, Progress::Refused, None) => Err(Refusal::new(
                Code::NavigationFailed,
                "A download needs a workspace, and your session has none. Attach one with computer_session_start.",
            )),
            (_, Progress::Running, _) => Err(Refusal::new(
                Code::TimedOut,
                "The download stalled for 15 s or took over 5 minutes, so it was stopped and nothing was kept.",
            )),
            _ => Err(cut_off()),
        };
        Some(Downloaded { name, file })
    }

    /// Copies a file into the container for a step that uploads it, and gives its path there.
    pub async fn bring(
        &self,
        _: &Permit<Browse>,
        name: &str,
        content: ContentReader,
    ) -> Result<String, Refusal> {
        let (size, path) = (content.size.unsigned_abs(), format!("/tmp/upload-{}/{name}", random_hex::<8>()));
        if size > self.room_bytes {
            return Err(too_large(self.room_bytes.cast_signed()));
        }
        let mut uploads = self.uploads.lock().await;
        while uploads.len() >= MAX_UPLOADS
            || uploads.iter().map(|(_, size)| size).sum::<u64>() + size > 2 * self.room_bytes
        {
            timeout(PROMPT, self.devtools.open_file(&format!("r{}", uploads.remove(0).0))).await.ok();
        }
        let no_room =
            || Refusal::new(Code::BrowserFailed, "The browser did not take the file. Start a new session.");
        let tunnel =
            timeout(PROMPT, self.devtools.open_file(&format!("w{path}"))).await.map_err(|_| no_room())??;
        uploads.push((path.clone(), size));
        let runtime = Handle::current();
        let copy = move || {
            let send = |chunk: &[u8]| {
                let sent = runtime.block_on(async {
                    timeout(PROMPT, async { tunnel.send(chunk).await && tunnel.flush().await }).await
                });
                if sent == Ok(true) { Ok(()) } else { Err(io::Error::other(no_room())) }
            };
            in_chunks(content, send).map_err(|error| {
                error.downcast().unwrap_or_else(|error| Refusal::storage("read the file", error))
            })
        };
        blocking(copy).await.map(|()| path)
    }

    /// Gives the file at `path` to a file field, or to whatever asks for one when `control` is clicked.
    pub(super) async fn choose_file(
        &self,
        page: &Document<'_>,
        control: Ref,
        path: &str,
    ) -> Result<(), Refusal> {
        let field = match page.file_field(control).await? {
            Some(object) => object,
            None => {
                // A page that hears its dialog cancelled no longer waits for a file.
                let intercept = |cancel: bool| {
                    page.call(
                        "Page.setInterceptFileChooserDialog",
                        json!({ "enabled": true, "cancel": cancel }),
                    )
                };
                intercept(false).await?;
                let asked = self.click_for_a_file(page, control).await;
                intercept(true).await.ok();
                page.call("DOM.resolveNode", json!({ "backendNodeId": asked? })).await?["object"]["objectId"]
                    .take()
            }
        };
        let is_for_folders = json!({ "objectId": field, "functionDeclaration": "function () { return this.webkitdirectory }" });
        if page.call("Runtime.callFunctionOn", is_for_folders).await?["result"]["value"] == true {
            return Err(Refusal::invalid(
                "That field takes a whole folder, which cannot be uploaded. Use one for files.",
            ));
        }
        Ok(page
            .call("DOM.setFileInputFiles", json!({ "objectId": field, "files": [path] }))
            .await
            .map(drop)?)
    }

    async fn click_for_a_file(&self, page: &Document<'_>, control: Ref) -> Result<Value, Refusal> {
        self.devtools.tabs.send_modify(|tabs| tabs.chooser = None);
        if let Some(point) = page.aim(control, true).await? {
            page.click(point, Button::Left, false).await?;
        }
        let asked = timeout(CHOOSER_LIMIT, self.devtools.until(|tabs| tabs.chooser.clone())).await;
        self.devtools.tabs.send_modify(|tabs| tabs.notes.retain(|note| note != ASKED_FOR_A_FILE));
        let field: Option<Value> = asked.ok().transpose()?;
        field.filter(Value::is_number).ok_or_else(|| {
            Refusal::invalid("That control was clicked, and asked for no file by way of a file field. Give the ref of a file field or its button.")
        })
    }
}

/// A download that goes on for too long counts as ended, and is stopped when it is taken.
fn has_ended(download: &Download) -> bool {
    download.progress != Progress::Running
        || download.grew.elapsed() > STALLED
        || download.began.elapsed() > LONGEST
}
