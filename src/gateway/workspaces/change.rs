//! Write, edit, move, remove and restore. They differ only in the change that they plan.

use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};

use crate::domain::edit::Edit;
use crate::domain::{Caller, Code, MAX_FILE_BYTES, Refusal, Usage, WorkspaceId, WorkspacePath};
use crate::gateway::Gateway;
use crate::gateway::pipeline::Gathered;
use crate::host::lock::Access;
use crate::host::store::{Author, Change, ChangeFiles, Changed};

#[derive(Clone, Debug, Deserialize)]
pub struct WriteArguments {
    pub workspace_id: WorkspaceId,
    pub path: String,
    pub content: String,
    pub expected_revision: Option<i64>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct EditArguments {
    pub workspace_id: WorkspaceId,
    pub path: String,
    pub old_string: String,
    pub new_string: String,
    #[serde(default)]
    pub replace_all: bool,
    pub expected_revision: Option<i64>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct MoveArguments {
    pub workspace_id: WorkspaceId,
    pub from: String,
    pub to: String,
    pub expected_revision: Option<i64>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct RemoveArguments {
    pub workspace_id: WorkspaceId,
    pub path: String,
    pub expected_revision: Option<i64>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct RestoreArguments {
    pub workspace_id: WorkspaceId,
    pub revision: i64,
    pub path: Option<String>,
    pub expected_revision: Option<i64>,
}

impl RestoreArguments {
    pub(super) fn change(&self) -> Result<Change, Refusal> {
        Ok(Change::Restore {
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

fn written(path: WorkspacePath, changed: Changed) -> Written {
    Written {
        path,
        sha256: changed.sha256.unwrap_or_default(),
        data_revision: changed.data_revision,
        usage: changed.usage,
    }
}

impl Gateway {
    pub fn write_file(&self, caller: &Caller, arguments: WriteArguments) -> Result<Written, Refusal> {
        let WriteArguments { workspace_id, path, content, expected_revision } = arguments;
        let path: WorkspacePath = path.parse()?;
        if content.len() > MAX_FILE_BYTES {
            let message = format!(
                "The content is {} bytes, and a file holds at most {MAX_FILE_BYTES} (48 KiB). Split it over several files.",
                content.len()
            );
            return Err(Refusal::new(Code::TooLarge, message));
        }
        let change = Change::Write { path: path.clone(), content };
        Ok(written(path, self.change(caller, &workspace_id, change, expected_revision)?))
    }

    pub fn edit_file(&self, caller: &Caller, arguments: EditArguments) -> Result<Written, Refusal> {
        let EditArguments { workspace_id, path, old_string, new_string, replace_all, expected_revision } =
            arguments;
        let path: WorkspacePath = path.parse()?;
        let change = Change::Edit { path: path.clone(), edit: Edit { old_string, new_string, replace_all } };
        Ok(written(path, self.change(caller, &workspace_id, change, expected_revision)?))
    }

    pub fn move_file(&self, caller: &Caller, arguments: MoveArguments) -> Result<Revised, Refusal> {
        let change = Change::Move { from: arguments.from.parse()?, to: arguments.to.parse()? };
        self.change(caller, &arguments.workspace_id, change, arguments.expected_revision).map(Revised::from)
    }

    pub fn remove_file(&self, caller: &Caller, arguments: RemoveArguments) -> Result<Revised, Refusal> {
        let change = Change::Remove { path: arguments.path.parse()? };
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
        change: Change,
        expected_revision: Option<i64>,
    ) -> Result<Changed, Refusal> {
        let locked = self.lock(id, Access::Exclusive)?;
        let (Gathered { call, config, .. }, session) = self.call_in_session(caller)?;
        let (now, facts) = (call.now, session.as_ref().map(|session| session.facts()).unwrap_or_default());
        let by = Author::Employee { call: Box::new(call), limits: config.limits(), session: facts };
        let permit =
            self.authorize(ChangeFiles { by, plan: self.store.plan(locked, change, expected_revision) });
        match (&session, &permit) {
            (Some(session), Ok(_)) => session.touch(now),
            // What refused the change may also end the session, and it ends at its next operation: this one.
            (Some(session), Err(_)) => drop(self.tend(session)),
            (None, _) => {}
        }
        self.store.change_files(permit?)
    }
}
