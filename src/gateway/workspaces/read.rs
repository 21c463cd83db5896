//! Reading one file. The text comes back fenced and scanned; the scan flags and never withholds.

use serde::{Deserialize, Serialize};

use crate::domain::injection::{self, Scan};
use crate::domain::secret::sha256_hex;
use crate::domain::text::{self, LineRange};
use crate::domain::{Caller, Refusal, WorkspaceId, WorkspacePath};
use crate::gateway::Gateway;
use crate::host::lock::Access;
use crate::host::store::{ReadFile, Reader};

#[derive(Clone, Debug, Deserialize)]
pub struct ReadArguments {
    pub workspace_id: WorkspaceId,
    pub path: String,
    pub revision: Option<i64>,
    pub offset: Option<usize>,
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

impl Gateway {
    pub fn read_file(&self, caller: &Caller, arguments: ReadArguments) -> Result<FileText, Refusal> {
        let path: WorkspacePath = arguments.path.parse()?;
        let locked = self.lock(&arguments.workspace_id, Access::Shared)?;
        let (by, data_revision) =
            (Reader::Employee(self.call(caller)?.call), locked.workspace().data_revision);
        let permit =
            self.authorize(ReadFile { by, locked, path: path.clone(), revision: arguments.revision })?;
        let content = self.store.read_file(permit)?;
        let whole = text::as_text(&content)?;
        let (wanted, range) = text::lines(whole, arguments.offset, arguments.limit)?;
        Ok(FileText {
            path,
            sha256: sha256_hex(whole),
            bytes: whole.len(),
            data_revision,
            range,
            injection_scan: injection::scan(whole),
            content: text::fence(wanted),
        })
    }
}
