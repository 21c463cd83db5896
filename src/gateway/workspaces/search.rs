//! Searching a workspace.

use serde::{Deserialize, Serialize};

use super::{limit, prefix};
use crate::domain::injection::{self, Scan};
use crate::domain::search::Pattern;
use crate::domain::text::fence;
use crate::domain::{Caller, Refusal, WorkspaceId, WorkspacePath};
use crate::gateway::Gateway;
use crate::host::lock::Access;

#[derive(Clone, Debug, Deserialize)]
pub struct SearchArguments {
    pub workspace_id: WorkspaceId,
    pub query: String,
    #[serde(default)]
    pub regex: bool,
    #[serde(default)]
    pub case_sensitive: bool,
    pub prefix: Option<String>,
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize)]
pub struct Matches {
    pub matches: Vec<Match>,
    pub truncated: bool,
    pub injection_scan: Scan,
    /// A line for each match, `path:line: text`, all in one fence.
    pub content: String,
}

#[derive(Debug, Serialize)]
pub struct Match {
    pub path: WorkspacePath,
    pub line: usize,
}

impl Gateway {
    pub fn search_files(&self, caller: &Caller, arguments: SearchArguments) -> Result<Matches, Refusal> {
        let pattern = Pattern::new(&arguments.query, arguments.regex, arguments.case_sensitive)?;
        let (prefix, limit) = (prefix(arguments.prefix.as_deref()), limit(arguments.limit, 50, 1000)?);
        let locked = self.lock(&arguments.workspace_id, Access::Shared)?;
        let search = self.store.prepare_search(self.call(caller)?.call, locked, &prefix, pattern, limit);
        let (hits, truncated) = self.store.search_files(self.authorize(search)?)?;
        let text = hits
            .iter()
            .map(|hit| format!("{}:{}: {}", hit.path, hit.line, hit.text))
            .collect::<Vec<_>>()
            .join("\n");
        let matches = hits.into_iter().map(|hit| Match { path: hit.path, line: hit.line }).collect();
        Ok(Matches { matches, truncated, injection_scan: injection::scan(&text), content: fence(&text) })
    }
}
