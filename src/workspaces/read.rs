//! Reading one file. The text comes back fenced and scanned; the scan flags and never withholds.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Workspaces;
use super::path::WorkspacePath;
use super::workspace::{MAX_FILE_BYTES, MAX_TEXT_BYTES};
use crate::base::injection::{self, Scan};
use crate::base::{FileWindow, Refusal, WorkspaceId, fit, text};
use crate::guard::Caller;
use crate::tool::Divisible;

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

impl Workspaces {
    pub fn read_file(&self, caller: &Caller, arguments: ReadArguments) -> Result<FileText, Refusal> {
        let path: WorkspacePath = arguments.path.parse()?;
        let ReadArguments { workspace_id, revision, offset, column, limit, .. } = arguments;
        let (content, data_revision) = self.get_file(caller, &workspace_id, &path, revision)?;
        let (sha256, bytes) = (content.sha256.clone(), content.size.unsigned_abs() as usize);
        let (wanted, window, injection_scan) = if bytes <= MAX_TEXT_BYTES {
            let whole = content.whole().map_err(|error| Refusal::storage("read the file", error))?;
            let whole = text::as_text(&whole)?;
            let (wanted, window) = FileWindow::on(whole, offset, column, limit)?;
            (wanted.to_owned(), window, injection::scan(whole))
        } else {
            let (wanted, window) = FileWindow::on_stream(content, offset, column, limit)?;
            let scan = injection::scan(&wanted);
            (wanted, window, scan)
        };
        let (content, is_long) = (text::fence(&wanted), wanted.len() > MAX_FILE_BYTES);
        let file = FileText {
            path,
            sha256,
            bytes,
            data_revision,
            window,
            injection_scan,
            content,
            unfenced: wanted,
        };
        // No model could have written so much in one call, and none is handed it in one.
        Ok(if is_long { file.first_part() } else { file })
    }
}
