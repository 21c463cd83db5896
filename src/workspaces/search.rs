//! Searching a workspace.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Workspaces;
use super::actions::SearchFiles;
use super::paging::{limit, prefix};
use super::path::WorkspacePath;
use super::pattern::Pattern;
use crate::base::injection::{self, Scan};
use crate::base::text::fence;
use crate::base::{Refusal, WorkspaceId};
use crate::guard::Caller;
use crate::home::Access;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct SearchArguments {
    /// The id (ws-…) from computer_session_start or computer_workspace_list.
    pub workspace_id: WorkspaceId,
    /// The text to find, taken literally unless regex is true.
    pub query: String,
    /// Take the query as a regular expression, without look-around or back-references.
    #[serde(default)]
    pub regex: bool,
    /// Tell upper from lower case.
    #[serde(default)]
    pub case_sensitive: bool,
    /// Only files whose path starts with this, such as notes/.
    pub prefix: Option<String>,
    /// The most matches to return: 50 unless given, at most 1000.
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

impl Workspaces {
    pub fn search_files(&self, caller: &Caller, arguments: SearchArguments) -> Result<Matches, Refusal> {
        let pattern = Pattern::new(&arguments.query, arguments.regex, arguments.case_sensitive)?;
        let (prefix, limit) = (prefix(arguments.prefix.as_deref()), limit(arguments.limit, 50, 1000)?);
        let locked = self.lock(&arguments.workspace_id, Access::Shared)?;
        let (call, paths) = (self.guard.gather(caller)?.call, self.store.paths(&locked, &prefix));
        let search = SearchFiles { call, locked, paths, pattern, limit };
        let (hits, truncated) = self.store.search_files(self.guard.authorize(search)?)?;
        let text = hits
            .iter()
            .map(|hit| format!("{}:{}: {}", hit.path, hit.line, hit.text))
            .collect::<Vec<_>>()
            .join("\n");
        let matches = hits.into_iter().map(|hit| Match { path: hit.path, line: hit.line }).collect();
        Ok(Matches { matches, truncated, injection_scan: injection::scan(&text), content: fence(&text) })
    }
}
