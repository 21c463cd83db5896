//! Listing an employee's workspaces, those shared with it, and their files, a page at a time.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Workspaces;
use super::actions::{Enumerate, FileReader, ListFiles, SeeStatus};
use super::host::FileEntry;
use super::paging::{PageBounds, bad_cursor, limit, prefix};
use super::share::ShareAccess;
use super::status::WorkspaceStatus;
use super::workspace::{Errand, Workspace};
use crate::base::{Code, Refusal, WorkspaceId, fit};
use crate::guard::{Call, Caller};
use crate::home::Access;
use crate::tool::Divisible;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct ListArguments {
    /// Only this workspace.
    pub workspace_id: Option<WorkspaceId>,
    /// Only paths that start so.
    pub prefix: Option<String>,
    /// Files per workspace, default 200.
    pub limit: Option<usize>,
    /// A next_cursor, to go on.
    pub cursor: Option<String>,
}

impl ListArguments {
    /// The workspace that the arguments or their cursor name, and the page.
    pub(super) fn page(&self) -> Result<(Option<WorkspaceId>, PageBounds), Refusal> {
        let page = PageBounds {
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
            Some((
                Some(id),
                PageBounds { after: String::from_utf8(BASE64.decode(after).ok()?).ok()?, ..page },
            ))
        });
        position.ok_or_else(bad_cursor)
    }
}

#[derive(Debug, Serialize)]
pub struct WorkspaceList {
    pub workspaces: Vec<WorkspaceListing>,
}

#[derive(Debug, Serialize)]
pub struct WorkspaceListing {
    #[serde(flatten)]
    pub status: WorkspaceStatus,
    /// There if it is another's.
    #[serde(flatten)]
    pub shared: Option<SharedBy>,
    pub unprocessable_items: usize,
    pub files: Vec<FileEntry>,
    pub next_cursor: Option<String>,
    /// Why `files` is empty although the workspace may not be.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files_unavailable: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct SharedBy {
    owner: String,
    access: ShareAccess,
}

impl SharedBy {
    fn of(workspace: &Workspace, call: &Call) -> Option<Self> {
        let share = workspace.share_for(&call.employee, Errand::Changing)?;
        Some(Self { owner: workspace.owner.clone(), access: share.access })
    }
}

impl Divisible for WorkspaceList {
    fn first_part(mut self) -> Self {
        // Any of its paths may become a cursor.
        let longest_cursor = |listing: &WorkspaceListing| {
            listing.files.iter().map(|file| file.path.as_str().len() * 4 / 3 + 50).max().unwrap_or(0)
        };
        let wanted: Vec<_> = self.workspaces.iter().map(|listing| fit::size(&listing.files)).collect();
        let cursors: usize = self.workspaces.iter().map(longest_cursor).sum();
        let room = fit::ROOM.saturating_sub(fit::size(&self) - wanted.iter().sum::<usize>() + cursors);
        for (listing, share) in self.workspaces.iter_mut().zip(fit::shares(&wanted, room)) {
            let kept = fit::count(listing.files.iter().map(fit::size), share).max(1);
            if kept < listing.files.len() {
                listing.files.truncate(kept);
                let last = listing.files[kept - 1].path.as_str();
                listing.next_cursor = Some(cursor(&listing.status.workspace_id, last));
            }
        }
        self
    }
}

fn cursor(id: &WorkspaceId, after: &str) -> String {
    format!("{id}.{}", BASE64.encode(after))
}

impl Workspaces {
    pub fn list_workspaces(
        &self,
        caller: &Caller,
        arguments: ListArguments,
    ) -> Result<WorkspaceList, Refusal> {
        let (named, page) = arguments.page()?;
        let call = self.guard.gather(caller)?.call;
        if let Some(id) = named {
            return Ok(WorkspaceList { workspaces: vec![self.list_for_employee(&call, &id, page)?] });
        }

        let (mut workspaces, mut refused) = (Vec::new(), None);
        for id in self.store.enumerate(self.guard.authorize(Enumerate(&call))?)? {
            match self.list_for_employee(&call, &id, page.clone()) {
                Ok(listing) => workspaces.push(listing),
                Err(refusal) if refusal.code == Code::NotFound => {}
                Err(refusal) if refusal.code == Code::PolicyDenied => refused = refused.or(Some(refusal)),
                Err(refusal) => return Err(refusal),
            }
        }
        // An empty list would read as "you have none" and lead to a needless create.
        refused.filter(|_| workspaces.is_empty()).map_or(Ok(WorkspaceList { workspaces }), Err)
    }

    fn list_for_employee(
        &self,
        call: &Call,
        id: &WorkspaceId,
        page: PageBounds,
    ) -> Result<WorkspaceListing, Refusal> {
        self.list_files(FileReader::Employee(call.clone()), id, page).or_else(|refusal| {
            // A revoked workspace still shows its status, and one damaged folder must not hide the other workspaces.
            if !matches!(refusal.code, Code::Revoked | Code::StorageFailed) {
                return Err(refusal);
            }
            let permit = self.guard.authorize(SeeStatus { call, workspace: self.store.workspace(id)? })?;
            let workspace = permit.into_action().workspace;
            Ok(WorkspaceListing {
                status: WorkspaceStatus::of(&workspace, &self.guard.settings.config()),
                shared: SharedBy::of(&workspace, call),
                unprocessable_items: 0,
                files: Vec::new(),
                next_cursor: None,
                files_unavailable: Some(refusal.message),
            })
        })
    }

    pub fn list_files(
        &self,
        by: FileReader,
        id: &WorkspaceId,
        page: PageBounds,
    ) -> Result<WorkspaceListing, Refusal> {
        let (status, shared, listing) = self.minding_the_host(id, |drift| {
            let locked = self.lock(id, Access::Shared)?;
            let status = WorkspaceStatus::of(locked.workspace(), &self.guard.settings.config());
            let shared = if let FileReader::Employee(call) = &by {
                SharedBy::of(locked.workspace(), call)
            } else {
                None
            };
            let permit = self.guard.authorize(ListFiles { by: by.clone(), locked, page: page.clone() })?;
            Ok((status, shared, self.store.list_files(permit, drift)?))
        })?;
        let last = listing.files.last().filter(|_| listing.more);
        Ok(WorkspaceListing {
            status: WorkspaceStatus { usage: listing.usage, ..status },
            shared,
            unprocessable_items: listing.unprocessable,
            next_cursor: last.map(|file| cursor(id, file.path.as_str())),
            files: listing.files,
            files_unavailable: None,
        })
    }
}
