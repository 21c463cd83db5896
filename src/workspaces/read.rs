//! Reading one file. An image comes back as one. Text comes back fenced and scanned; the scan flags and never withholds.

use std::io::Read;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Workspaces;
use super::path::WorkspacePath;
use super::workspace::{MAX_FILE_BYTES, MAX_TEXT_BYTES};
use crate::base::injection::{self, Scan};
use crate::base::pictures::{picture, picture_format};
use crate::base::{Code, FileWindow, Refusal, WorkspaceId, fit, text};
use crate::guard::Caller;
use crate::tool::{Divisible, IntoReply, Reply};

const SIGNATURE_BYTES: u64 = 32;
const MAX_IMAGE_BYTES: usize = 32 << 20;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct ReadArguments {
    /// Its id, ws-…
    pub workspace_id: WorkspaceId,
    /// The file.
    pub path: String,
    /// As it was at this data_revision.
    pub revision: Option<i64>,
    /// The first line, from 1.
    pub offset: Option<usize>,
    /// Where in that line to start.
    pub column: Option<usize>,
    /// How many lines.
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize)]
pub struct FileText {
    pub path: WorkspacePath,
    /// Of the whole file, as is `bytes`. So is the scan, unless the file is over 4 MiB.
    pub sha256: String,
    pub bytes: usize,
    /// The workspace's revision now, whichever was read.
    pub data_revision: i64,
    #[serde(flatten)]
    pub window: FileWindow,
    pub injection_scan: Scan,
    pub content: String,
    #[serde(skip)]
    unfenced: String,
}

impl Divisible for FileText {
    fn first_part(mut self) -> Self {
        let room = fit::ROOM - fit::size(&self.path);
        self.content = text::fence(self.window.cut(&self.unfenced, usize::MAX, room));
        self
    }
}

#[derive(Debug, Serialize)]
struct FileImage {
    path: WorkspacePath,
    sha256: String,
    bytes: usize,
    data_revision: i64,
    width: u32,
    height: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    notice: Option<String>,
}

impl Workspaces {
    /// As text, or else as an image.
    pub fn show_file(&self, caller: &Caller, arguments: ReadArguments) -> Result<Reply, Refusal> {
        let (path, failed) = (arguments.path.parse()?, |error| Refusal::storage("read the file", error));
        let (mut content, data_revision) =
            self.get_file(caller, &arguments.workspace_id, &path, arguments.revision)?;
        let (sha256, bytes, mut start) =
            (content.sha256.clone(), content.size.unsigned_abs() as usize, Vec::new());
        content.by_ref().take(SIGNATURE_BYTES).read_to_end(&mut start).map_err(failed)?;
        if picture_format(&start).is_some() && bytes <= MAX_IMAGE_BYTES {
            content.read_to_end(&mut start).map_err(failed)?;
            // A text can begin as a GIF does.
            if let Some(image) = text::plain_text(&start).is_err().then(|| picture(&start)).flatten() {
                let image = image.map_err(|cause| {
                    let cause = text::excerpt(&cause.to_string());
                    Refusal::new(
                        Code::NotText,
                        format!("{path} is an image that is damaged or too large to show: {cause}."),
                    )
                })?;
                let (width, height, notice) = (image.width, image.height, image.notice());
                let reply =
                    FileImage { path, sha256, bytes, data_revision, width, height, notice }.into_reply()?;
                return Ok(reply.with_image(&image.media_type, image.data().into()));
            }
        }
        Reply::divisible(FileText::of(
            start.as_slice().chain(content),
            (path, sha256, bytes),
            data_revision,
            &arguments,
        )?)
    }

    #[cfg(feature = "internals")]
    pub fn read_file(&self, caller: &Caller, arguments: ReadArguments) -> Result<FileText, Refusal> {
        let path = arguments.path.parse()?;
        let (content, data_revision) =
            self.get_file(caller, &arguments.workspace_id, &path, arguments.revision)?;
        let file = (path, content.sha256.clone(), content.size.unsigned_abs() as usize);
        FileText::of(content, file, data_revision, &arguments)
    }
}

impl FileText {
    fn of(
        mut content: impl Read,
        (path, sha256, bytes): (WorkspacePath, String, usize),
        data_revision: i64,
        &ReadArguments { offset, column, limit, .. }: &ReadArguments,
    ) -> Result<Self, Refusal> {
        let (wanted, window, injection_scan) = if bytes <= MAX_TEXT_BYTES {
            let mut whole = Vec::with_capacity(bytes);
            content.read_to_end(&mut whole).map_err(|error| Refusal::storage("read the file", error))?;
            let whole = text::as_text(&whole)?;
            let (wanted, window) = FileWindow::on(whole, offset, column, limit)?;
            (wanted.to_owned(), window, injection::scan(whole))
        } else {
            let (wanted, window) = FileWindow::on_stream(content, offset, column, limit)?;
            let scan = injection::scan(&wanted);
            (wanted, window, scan)
        };
        let (content, is_long) = (text::fence(&wanted), wanted.len() > MAX_FILE_BYTES);
        let file =
            Self { path, sha256, bytes, data_revision, window, injection_scan, content, unfenced: wanted };
        // No model could have written so much in one call, and none is handed it in one.
        Ok(if is_long { file.first_part() } else { file })
    }
}
