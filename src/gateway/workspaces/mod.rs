//! What employees and operators do with a workspace's files, a use case to a file.

mod change;
mod history;
mod list;
mod oversight;
mod read;
mod search;

pub use change::{
    EditArguments, MoveArguments, RemoveArguments, RestoreArguments, Revised, WriteArguments, Written,
};
pub use history::{History, HistoryArguments};
use jiff::Timestamp;
pub use list::{ListArguments, Listed, WorkspaceListing};
pub use oversight::{Version, Versions};
pub use read::{FileText, ReadArguments};
pub use search::{Matches, SearchArguments};
use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

use crate::config::Config;
use crate::domain::{Refusal, State, Usage, Workspace, WorkspaceId};

/// A workspace without its files, as its owner sees it.
#[derive(Debug, Serialize)]
pub struct Status {
    pub workspace_id: WorkspaceId,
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

impl Status {
    pub fn of(workspace: &Workspace, config: &Config) -> Self {
        let limits = config.workspaces.as_ref().ok();
        Self {
            workspace_id: workspace.id.clone(),
            state: workspace.state,
            data_revision: workspace.data_revision,
            usage: workspace.usage,
            quota: limits.map(|limits| Quota { max_bytes: limits.max_bytes, max_files: limits.max_files }),
            expires_at: workspace.expires_at,
            leased: workspace.leased,
        }
    }
}

fn limit(given: Option<usize>, default: usize, max: usize) -> Result<usize, Refusal> {
    let limit = Some(given.unwrap_or(default)).filter(|limit| (1..=max).contains(limit));
    limit.ok_or_else(|| Refusal::invalid(format!("`limit` must be from 1 to {max}.")))
}

/// Paths are stored composed, so a prefix has to be too.
fn prefix(given: Option<&str>) -> String {
    given.unwrap_or_default().nfc().collect()
}

fn bad_cursor() -> Refusal {
    Refusal::invalid(
        "`cursor` is not a `next_cursor` of this workspace. Leave it out to start from the beginning.",
    )
}
