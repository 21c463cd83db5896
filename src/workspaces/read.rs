//! Reading one file. The text comes back fenced and scanned; the scan flags and never withholds.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Workspaces;
use super::actions::{FileReader, ReadFile};
use super::path::WorkspacePath;
use super::workspace::MAX_FILE_BYTES;
use crate::base::injection::{self, Scan};
use crate::base::{FileWindow, Refusal, WorkspaceId, fit, text};
use crate::guard::Caller;
use crate::home::Access;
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
    /// Of the whole file, as are `bytes` and the scan.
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
        let (id, revision) = (&arguments.workspace_id, arguments.revision);
        let (data_revision, (content, sha256)) = self.minding_the_host(id, |drift| {
            let locked = self.lock(id, Access::Shared)?;
            let (by, data_revision) =
                (FileReader::Employee(self.guard.gather(caller)?.call), locked.workspace().data_revision);
            let permit = self.guard.authorize(ReadFile { by, locked, path: path.clone(), revision })?;
            Ok((data_revision, self.store.read_file(permit, drift)?))
        })?;
        let whole = text::as_text(&content)?;
        let (wanted, window) = FileWindow::on(whole, arguments.offset, arguments.column, arguments.limit)?;
        let file = FileText {
            path,
            sha256,
            bytes: whole.len(),
            data_revision,
            window,
            injection_scan: injection::scan(whole),
            content: text::fence(wanted),
            unfenced: wanted.to_owned(),
        };
        // No model could have written so much in one call, and none is handed it in one.
        Ok(if wanted.len() > MAX_FILE_BYTES { file.first_part() } else { file })
    }
}
