//! Write, edit, move, remove and restore. They differ only in the change that they plan.

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Workspaces;
use super::actions::{Author, ChangeFiles};
use super::host::{Changed, FileChange, Locked, NewContent, Plan};
use super::path::WorkspacePath;
use super::share::Sharee;
use super::workspace::{MAX_FILE_BYTES, MAX_TEXT_BYTES, Usage, Workspace};
use crate::base::{Code, Edit, EmployeeName, Refusal, WorkspaceId};
use crate::guard::{Audience, Caller, Gathered};
use crate::home::{Access, Spending};
use crate::sessions::FilesChanged;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct WriteArguments {
    /// Its id, ws-…
    pub workspace_id: WorkspaceId,
    /// Such as notes/plan.md: up to 4 levels of letters, digits, spaces and -_.() with no leading dot.
    pub path: String,
    /// The whole text.
    pub content: String,
    /// Do nothing unless data_revision is this.
    #[schemars(extend("keepsEmpty" = true))]
    pub expected_revision: Option<i64>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct EditArguments {
    /// Its id, ws-…
    pub workspace_id: WorkspaceId,
    /// The file.
    pub path: String,
    /// The exact text to replace.
    pub old_string: String,
    /// What takes its place.
    pub new_string: String,
    /// Replace every occurrence.
    #[serde(default)]
    pub replace_all: bool,
    /// Do nothing unless data_revision is this.
    #[schemars(extend("keepsEmpty" = true))]
    pub expected_revision: Option<i64>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct MoveArguments {
    /// Its id, ws-…
    pub workspace_id: WorkspaceId,
    /// The file.
    pub from: String,
    /// Its new path.
    pub to: String,
    /// Do nothing unless data_revision is this.
    #[schemars(extend("keepsEmpty" = true))]
    pub expected_revision: Option<i64>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct RemoveArguments {
    /// Its id, ws-…
    pub workspace_id: WorkspaceId,
    /// The file.
    pub path: String,
    /// Do nothing unless data_revision is this.
    #[schemars(extend("keepsEmpty" = true))]
    pub expected_revision: Option<i64>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct RestoreArguments {
    /// Its id, ws-…
    pub workspace_id: WorkspaceId,
    /// To undo change N, pass N-1.
    pub revision: i64,
    /// Only this file.
    #[schemars(extend("keepsEmpty" = true))]
    pub path: Option<String>,
    /// Do nothing unless data_revision is this.
    #[schemars(extend("keepsEmpty" = true))]
    pub expected_revision: Option<i64>,
}

impl RestoreArguments {
    pub(super) fn change(&self) -> Result<FileChange, Refusal> {
        Ok(FileChange::Restore {
            revision: self.revision,
            path: self.path.as_deref().map(str::parse).transpose()?,
        })
    }
}

#[derive(Debug, Serialize)]
pub struct Written {
    pub path: WorkspacePath,
    pub sha256: String,
    pub data_revision: i64,
    #[serde(flatten)]
    pub usage: Usage,
}

#[derive(Debug, Serialize)]
pub struct Revised {
    pub data_revision: i64,
    pub files_changed: usize,
    /// Files that a restore left as they are, because their past was purged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files_purged: Option<NonZeroUsize>,
    #[serde(flatten)]
    pub usage: Usage,
}

impl From<Changed> for Revised {
    fn from(changed: Changed) -> Self {
        Self {
            data_revision: changed.data_revision,
            files_changed: changed.files_changed,
            files_purged: NonZeroUsize::new(changed.files_purged),
            usage: changed.usage,
        }
    }
}

/// `asked` is the path that was asked for.
pub(super) fn written(asked: WorkspacePath, Changed { last, data_revision, usage, .. }: Changed) -> Written {
    let (path, sha256) = last.unwrap_or((asked, String::new()));
    Written { path, sha256, data_revision, usage }
}

impl Workspaces {
    pub fn write_file(&self, caller: &Caller, arguments: WriteArguments) -> Result<Written, Refusal> {
        let WriteArguments { workspace_id, path, content, expected_revision } = arguments;
        let path: WorkspacePath = path.parse()?;
        if content.len() > MAX_FILE_BYTES {
            let message = format!(
                "The content is {} bytes, and one call writes at most {MAX_FILE_BYTES} (48 KiB). Split it over several files, or have a program send it by PUT.",
                content.len()
            );
            return Err(Refusal::new(Code::TooLarge, message));
        }
        self.put_file(caller, &workspace_id, path, NewContent::of(content.into_bytes()), expected_revision)
    }

    /// Writes a text that did not come through the model, and may be large.
    pub fn save_text(
        &self,
        caller: &Caller,
        id: &WorkspaceId,
        path: WorkspacePath,
        content: String,
    ) -> Result<Written, Refusal> {
        if content.len() > MAX_TEXT_BYTES {
            let message = format!(
                "The text is over {} MiB, which is the most that is saved at once, so nothing was saved. Write the parts that you need.",
                MAX_TEXT_BYTES >> 20
            );
            return Err(Refusal::new(Code::TooLarge, message));
        }
        self.put_file(caller, id, path, NewContent::of(content.into_bytes()), None)
    }

    /// Every way of giving a file a whole new content ends here.
    pub fn put_file(
        &self,
        caller: &Caller,
        id: &WorkspaceId,
        path: WorkspacePath,
        content: NewContent,
        expected_revision: Option<i64>,
    ) -> Result<Written, Refusal> {
        let change = FileChange::Write { path: path.clone(), content };
        Ok(written(path, self.change(caller, id, change, expected_revision)?))
    }

    /// As [`Self::put_file`], but beside a file that has the path.
    pub fn add_file(
        &self,
        caller: &Caller,
        id: &WorkspaceId,
        path: WorkspacePath,
        content: NewContent,
    ) -> Result<Written, Refusal> {
        let change = FileChange::Add { path: path.clone(), content };
        Ok(written(path, self.change(caller, id, change, None)?))
    }

    pub fn edit_file(&self, caller: &Caller, arguments: EditArguments) -> Result<Written, Refusal> {
        let EditArguments { workspace_id, path, old_string, new_string, replace_all, expected_revision } =
            arguments;
        let path: WorkspacePath = path.parse()?;
        let change =
            FileChange::Edit { path: path.clone(), edit: Edit { old_string, new_string, replace_all } };
        Ok(written(path, self.change(caller, &workspace_id, change, expected_revision)?))
    }

    pub fn move_file(&self, caller: &Caller, arguments: MoveArguments) -> Result<Revised, Refusal> {
        let change = FileChange::Move { from: arguments.from.parse()?, to: arguments.to.parse()? };
        self.change(caller, &arguments.workspace_id, change, arguments.expected_revision).map(Revised::from)
    }

    pub fn remove_file(&self, caller: &Caller, arguments: RemoveArguments) -> Result<Revised, Refusal> {
        let change = FileChange::Remove { path: arguments.path.parse()? };
        self.change(caller, &arguments.workspace_id, change, arguments.expected_revision).map(Revised::from)
    }

    pub fn restore_files(&self, caller: &Caller, arguments: RestoreArguments) -> Result<Revised, Refusal> {
        self.change(caller, &arguments.workspace_id, arguments.change()?, arguments.expected_revision)
            .map(Revised::from)
    }

    fn change(
        &self,
        caller: &Caller,
        id: &WorkspaceId,
        change: FileChange,
        expected_revision: Option<i64>,
    ) -> Result<Changed, Refusal> {
        let changed = self.minding_the_host(id, |drift| {
            let planned =
                self.planned(caller, self.lock(id, Access::Exclusive)?, change.clone(), expected_revision)?;
            let (bytes_written_today, permit) = (planned.plan.new_bytes(), self.guard.authorize(planned));
            self.holders().inspect(|holders| holders.after_change(&caller.employee, permit.is_ok()));
            let changed = self.store.change_files(permit?, drift)?;
            self.guard.count(&caller.employee, Spending { bytes_written_today, ..Spending::default() });
            Ok(changed)
        })?;
        if !changed.paths.is_empty() {
            let row = FilesChanged { tool: caller.tool, workspace_id: Some(id), paths: &changed.paths };
            self.guard.record(caller.employee.as_str(), &row);
        }
        Ok(changed)
    }

    pub(super) fn planned(
        &self,
        caller: &Caller,
        locked: Locked,
        change: FileChange,
        expected_revision: Option<i64>,
    ) -> Result<ChangeFiles, Refusal> {
        let Gathered { mut call, config, .. } = self.guard.gather(caller)?;
        let session = self.holders().map(|holders| holders.session_of(&mut call)).unwrap_or_default();
        let audience = self.audience(locked.workspace(), &caller.employee);
        let by = Author::Employee { call: Box::new(call), limits: config.limits(), session, audience };
        Ok(ChangeFiles { by, plan: self.plan(locked, change, expected_revision) })
    }

    pub fn plan(&self, locked: Locked, change: FileChange, expected_revision: Option<i64>) -> Plan {
        self.store.plan(locked, change, expected_revision, self.guard.engine().interests().secrets)
    }

    /// Whoever else can read what `writer` writes there.
    pub(super) fn audience(&self, workspace: &Workspace, writer: &EmployeeName) -> Option<Audience> {
        let owner = (workspace.owner != writer.as_str()).then(|| workspace.teams().to_vec());
        let sharees = workspace.shares.iter().filter_map(|share| match &share.with {
            Sharee::Employee(name) => (name != writer).then(|| self.guard.settings.teams_of(name.as_str())),
            Sharee::Team(team) => Some(vec![team.clone()]),
        });
        Audience::of(owner.into_iter().chain(sharees))
    }
}
