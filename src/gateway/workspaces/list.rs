//! Listing an employee's workspaces and their files, a page at a time.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use serde::{Deserialize, Serialize};

use super::{Status, bad_cursor, limit, prefix};
use crate::domain::workspace_requests as requests;
use crate::domain::{Action, Call, Caller, Code, Refusal, Request, WorkspaceId};
use crate::gateway::Gateway;
use crate::host::lock::Access;
use crate::host::store::{FileEntry, ListFiles, Page, Reader};

#[derive(Clone, Debug, Default, Deserialize)]
pub struct ListArguments {
    pub workspace_id: Option<WorkspaceId>,
    pub prefix: Option<String>,
    pub limit: Option<usize>,
    pub cursor: Option<String>,
}

impl ListArguments {
    /// The workspace that the arguments or their cursor name, and the page.
    pub(super) fn page(&self) -> Result<(Option<WorkspaceId>, Page), Refusal> {
        let page = Page {
            prefix: prefix(self.prefix.as_deref()),
            after: String::new(),
            limit: limit(self.limit, 200, 10_000)?,
        };
        let Some(cursor) = self.cursor.as_deref().filter(|cursor| !cursor.is_empty()) else {
            return Ok((self.workspace_id.clone(), page));
        };
        let position = cursor.split_once('.').and_then(|(id, after)| {
            let id =
                id.parse().ok().filter(|id| self.workspace_id.as_ref().is_none_or(|named| named == id))?;
            Some((Some(id), Page { after: String::from_utf8(BASE64.decode(after).ok()?).ok()?, ..page }))
        });
        position.ok_or_else(bad_cursor)
    }
}

#[derive(Debug, Serialize)]
pub struct Listed {
    pub workspaces: Vec<WorkspaceListing>,
}

#[derive(Debug, Serialize)]
pub struct WorkspaceListing {
    #[serde(flatten)]
    pub status: Status,
    pub unprocessable_items: usize,
    pub files: Vec<FileEntry>,
    pub next_cursor: Option<String>,
    /// Why `files` is empty although the workspace may not be.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files_unavailable: Option<String>,
}

struct Enumerate<'a>(&'a Call);

impl Action for Enumerate<'_> {
    fn requests(&self) -> Vec<Request> {
        vec![requests::enumerate(self.0)]
    }

    fn detail(&self, code: Code) -> Option<String> {
        self.0.detail(code)
    }
}

impl Gateway {
    pub fn list_workspaces(&self, caller: &Caller, arguments: ListArguments) -> Result<Listed, Refusal> {
        let (named, page) = arguments.page()?;
        let call = self.call(caller)?.call;
        if let Some(id) = named {
            return Ok(Listed { workspaces: vec![self.list_for_employee(&call, &id, page)?] });
        }
        self.authorize(Enumerate(&call)).map(drop)?;
        let (mut workspaces, mut refused) = (Vec::new(), None);
        for candidate in self.store.workspaces(Some(caller.employee.as_str()))? {
            match self.list_for_employee(&call, &candidate.id, page.clone()) {
                Ok(listing) => workspaces.push(listing),
                Err(refusal) if refusal.code == Code::NotFound => {}
                Err(refusal) if refusal.code == Code::PolicyDenied => refused = refused.or(Some(refusal)),
                Err(refusal) => return Err(refusal),
            }
        }
        // An empty list would read as "you have none" and lead to a needless create.
        refused.filter(|_| workspaces.is_empty()).map_or(Ok(Listed { workspaces }), Err)
    }

    fn list_for_employee(
        &self,
        call: &Call,
        id: &WorkspaceId,
        page: Page,
    ) -> Result<WorkspaceListing, Refusal> {
        self.list_files(Reader::Employee(call.clone()), id, page).or_else(|refusal| {
            // A revoked workspace still shows its status, and one damaged folder must not hide the other workspaces.
            if !matches!(refusal.code, Code::Revoked | Code::StorageFailed) {
                return Err(refusal);
            }
            let workspace = self.store.workspace(id)?;
            self.authorize(requests::status(call, &workspace)).map(drop)?;
            let status = Status::of(&workspace, &self.settings.config());
            Ok(WorkspaceListing {
                status,
                unprocessable_items: 0,
                files: Vec::new(),
                next_cursor: None,
                files_unavailable: Some(refusal.message),
            })
        })
    }

    pub(super) fn list_files(
        &self,
        by: Reader,
        id: &WorkspaceId,
        page: Page,
    ) -> Result<WorkspaceListing, Refusal> {
        let locked = self.lock(id, Access::Shared)?;
        let status = Status::of(locked.workspace(), &self.settings.config());
        let listing = self.store.list_files(self.authorize(ListFiles { by, locked, page })?)?;
        let last = listing.files.last().filter(|_| listing.more);
        Ok(WorkspaceListing {
            status: Status { usage: listing.usage, ..status },
            unprocessable_items: listing.unprocessable,
            next_cursor: last.map(|file| format!("{id}.{}", BASE64.encode(file.path.as_str()))),
            files: listing.files,
            files_unavailable: None,
        })
    }
}
