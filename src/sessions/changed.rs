//! The security log's note of the files that a call has changed, in a workspace or in a shell's root.

use serde::Serialize;

use crate::audit::{SecurityEvent, Severity};
use crate::base::WorkspaceId;

const NAMED_PATHS: usize = 20;

/// How many there are, and the first of them.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ChangedPaths {
    paths: Vec<String>,
    path_count: usize,
}

impl ChangedPaths {
    pub fn of(paths: impl IntoIterator<Item = impl ToString>) -> Self {
        let mut all = Self::default();
        all.add(paths);
        all
    }

    /// Where only their number is known.
    pub fn unnamed(path_count: usize) -> Self {
        Self { paths: Vec::new(), path_count }
    }

    pub fn add(&mut self, paths: impl IntoIterator<Item = impl ToString>) {
        for path in paths {
            self.paths.extend((self.paths.len() < NAMED_PATHS).then(|| path.to_string()));
            self.path_count += 1;
        }
    }

    pub fn with(mut self, more: Self) -> Self {
        self.path_count += more.path_count - more.paths.len();
        self.add(more.paths);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.path_count == 0
    }
}

#[derive(Serialize)]
pub struct FilesChanged<'a> {
    pub tool: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace_id: Option<&'a WorkspaceId>,
    #[serde(flatten)]
    pub paths: &'a ChangedPaths,
}

impl SecurityEvent for FilesChanged<'_> {
    fn heading(&self) -> (&'static str, Severity) {
        ("files_changed", Severity::Info)
    }

    fn employee<'a>(&'a self, agent_id: &'a str) -> Option<&'a str> {
        Some(agent_id)
    }

    fn is_synced(&self) -> bool {
        false
    }
}
