//! Reading one file. The text comes back fenced and scanned; the scan flags and never withholds.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Workspaces;
use super::actions::{FileReader, ReadFile};
use super::path::WorkspacePath;
use crate::base::injection::{self, Scan};
use crate::base::text::{self, LineRange};
use crate::base::{Refusal, WorkspaceId};
use crate::guard::Caller;
use crate::home::Access;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct ReadArguments {
    /// The id (ws-…) from computer_session_start or computer_workspace_list.
    pub workspace_id: WorkspaceId,
    /// The file's path within the workspace, such as notes/plan.md.
    pub path: String,
    /// Read the file as it was at this data_revision.
    pub revision: Option<i64>,
    /// The first line to return. Lines count from 1.
    pub offset: Option<usize>,
    /// How many lines to return.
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
    pub range: LineRange,
    pub injection_scan: Scan,
    pub content: String,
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
        let (wanted, range) = text::lines(whole, arguments.offset, arguments.limit)?;
        Ok(FileText {
            path,
            sha256,
            bytes: whole.len(),
            data_revision,
            range,
            injection_scan: injection::scan(whole),
            content: text::fence(wanted),
        })
    }
}
