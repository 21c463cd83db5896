//! A workspace without its files.

use jiff::Timestamp;
use serde::Serialize;

use super::workspace::{State, Usage, Workspace};
use crate::base::WorkspaceId;
use crate::home::Config;

/// As its owner sees it.
#[derive(Debug, Serialize)]
pub struct WorkspaceStatus {
    pub workspace_id: WorkspaceId,
    pub name: Option<String>,
    pub state: State,
    pub data_revision: i64,
    #[serde(flatten)]
    pub usage: Usage,
    /// Null while the section is invalid.
    pub quota: Option<Quota>,
    pub expires_at: Option<Timestamp>,
    pub leased: bool,
}

#[derive(Debug, Serialize)]
pub struct Quota {
    pub max_bytes: i64,
    pub max_files: i64,
}

impl WorkspaceStatus {
    pub fn of(workspace: &Workspace, config: &Config) -> Self {
        let limits = config.workspaces.as_ref().ok();
        Self {
            workspace_id: workspace.id.clone(),
            name: workspace.name.clone(),
            state: workspace.state,
            data_revision: workspace.data_revision,
            usage: workspace.usage,
            quota: limits.map(|limits| Quota { max_bytes: limits.max_bytes, max_files: limits.max_files }),
            expires_at: workspace.expires_at,
            leased: workspace.leased,
        }
    }
}
