//! Carries files between a shell and a workspace, past the model. Each side is decided as its own read or write.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::{Refusal, WorkspaceId, blocking};
use crate::guard::Caller;
use crate::shell::{FileResult, READ_FILE, Seat, WRITE_FILE};
use crate::tool::{Tool, ToolCall};
use crate::workspaces::{Arrival, READ, WRITE, Workspaces, Written};

/// One connection's.
pub struct Exchange {
    pub workspaces: Arc<Workspaces>,
    pub seat: Arc<Seat>,
}

#[derive(Deserialize, JsonSchema)]
struct Import {
    /// Its id, ws-…
    workspace_id: WorkspaceId,
    /// In the shell.
    file_path: String,
    /// In the workspace.
    path: String,
    /// Do nothing unless data_revision is this.
    #[schemars(extend("keepsEmpty" = true))]
    expected_revision: Option<i64>,
}

#[derive(Deserialize, JsonSchema)]
struct Export {
    /// Its id, ws-…
    workspace_id: WorkspaceId,
    /// In the workspace.
    path: String,
    /// In the shell.
    file_path: String,
}

pub fn exchange_tools() -> Vec<Tool<Arc<Exchange>>> {
    // Each on a thread of its own: a large file must not hold up the connection's other calls.
    let import = async |it: Arc<Exchange>, call: ToolCall, asked| {
        blocking(move || it.import(&call.caller, asked)).await
    };
    let export = async |it: Arc<Exchange>, call: ToolCall, asked| {
        blocking(move || it.export(&call.caller, asked)).await
    };
    let (into, out) =
        ("Copy any file from the shell to the attached workspace.", "Copy any workspace file to the shell.");
    let tools = [
        Tool::new("computer_workspace_import", WRITE.name, into, import).needing(READ_FILE.name),
        Tool::new("computer_workspace_export", READ.name, out, export).needing(WRITE_FILE.name),
    ];
    tools.map(|tool| tool.destructive().summarised_by(|it, arguments| it.seat.summary(arguments))).into()
}

impl Exchange {
    fn import(&self, caller: &Caller, asked: Import) -> Result<Written, Refusal> {
        let (id, path) = (&asked.workspace_id, asked.path.parse()?);
        let content = self.seat.give_file(caller, asked.file_path, |file, size| {
            let arrival = Arrival { id, path: &path, size: i64::try_from(size).ok(), replaces: true };
            let content = self.workspaces.receive(caller, &arrival, file)?;
            Ok((content.clone(), content.sha256().to_owned()))
        })?;
        self.workspaces.put_file(caller, id, path, content, asked.expected_revision)
    }

    fn export(&self, caller: &Caller, asked: Export) -> Result<FileResult, Refusal> {
        let (id, path) = (&asked.workspace_id, asked.path.parse()?);
        let (content, _) = self.workspaces.get_file(caller, id, &path, None)?;
        let secrets = self.workspaces.secrets_in(caller, id, &path, &content)?;
        self.seat.take_file(caller, asked.file_path, content, secrets)
    }
}
