//! Searching a workspace within a time limit. Deciding on many paths can take longer than reading them, so both are
//! done a slice at a time.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;

use super::Workspaces;
use super::actions::{SearchFiles, ShowHits};
use super::host::{Hit, Searched};
use super::paging::{bad_cursor, limit, prefix};
use super::path::WorkspacePath;
use super::pattern::Pattern;
use crate::base::injection::{self, Scan};
use crate::base::text::fence;
use crate::base::{Code, Refusal, WorkspaceId, blocking, fit};
use crate::guard::Caller;
use crate::home::Access;
use crate::tool::{Divisible, ToolCall};

/// For the whole call: waiting for a turn, deciding and reading.
const LIMIT_MS: i64 = 10_000;
/// Of one employee. They are counted apart from its other calls, so that those never queue behind them.
const SEARCHES_AT_ONCE: usize = 2;
/// Paths times site policies in the first slice. Later slices are sized by how long the last one took.
const FIRST_SLICE_EVALUATIONS: usize = 20_000;
/// Each slice is a row in the log, so none is begun for less time than this.
const SHORTEST_SLICE_MS: i64 = 250;
const LONGEST_SLICE_MS: i64 = 3000;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct SearchArguments {
    /// Its id, ws-…
    pub workspace_id: WorkspaceId,
    /// The text to find.
    pub query: String,
    /// Take it as a regular expression.
    #[serde(default)]
    pub regex: bool,
    /// Default false.
    #[serde(default)]
    pub case_sensitive: bool,
    /// Only paths that start so.
    pub prefix: Option<String>,
    /// Default 50.
    pub limit: Option<usize>,
    /// A next_cursor, to go on.
    pub cursor: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Matches {
    pub matches: Vec<Match>,
    pub truncated: bool,
    /// Where to go on, if it is truncated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
    pub injection_scan: Scan,
    /// A line for each match, `path:line: text`, all in one fence.
    pub content: String,
    #[serde(skip)]
    hits: Vec<Hit>,
}

#[derive(Debug, Serialize)]
pub struct Match {
    pub path: WorkspacePath,
    pub line: usize,
}

impl Matches {
    /// The first `limit` of `hits`. `stopped_at` is the first line that there was no time for.
    fn of(mut hits: Vec<Hit>, limit: usize, stopped_at: Option<&(WorkspacePath, usize)>) -> Self {
        let beyond = hits.get(limit).map(|hit| cursor(&hit.path, hit.line));
        let more = beyond
            .as_ref()
            .map(|_| "There are more matches. Repeat the search with `next_cursor` as `cursor`.");
        let next_cursor = beyond.or_else(|| stopped_at.map(|(path, line)| cursor(path, *line)));
        let notice = more.map(String::from).or_else(|| next_cursor.as_deref().map(out_of_time));
        hits.truncate(limit);
        let text = hits.iter().map(line_of).collect::<Vec<_>>().join("\n");
        Self {
            matches: hits.iter().map(|hit| Match { path: hit.path.clone(), line: hit.line }).collect(),
            truncated: next_cursor.is_some(),
            next_cursor,
            notice,
            injection_scan: injection::scan(&text),
            content: fence(&text),
            hits,
        }
    }
}

impl Divisible for Matches {
    fn first_part(self) -> Self {
        let sizes =
            self.matches.iter().zip(&self.hits).map(|(it, hit)| fit::size(it) + fit::size(&line_of(hit)));
        let kept = fit::count(sizes, fit::ROOM);
        if kept < self.hits.len() { Self::of(self.hits, kept, None) } else { self }
    }
}

fn line_of(hit: &Hit) -> String {
    format!("{}:{}: {}", hit.path, hit.line, hit.text)
}

fn cursor(path: &WorkspacePath, line: usize) -> String {
    format!("{}.{line}", BASE64.encode(path.as_str()))
}

/// The path and the line of a cursor.
fn position(cursor: &str) -> Option<(String, usize)> {
    let (path, line) = cursor.split_once('.').unwrap_or((cursor, "1"));
    Some((String::from_utf8(BASE64.decode(path).ok()?).ok()?, line.parse().ok()?))
}

impl Workspaces {
    pub async fn search_files(
        self: Arc<Self>,
        ToolCall { caller, cancelled }: ToolCall,
        arguments: SearchArguments,
    ) -> Result<Matches, Refusal> {
        let (deadline_ms, new) = (self.now_ms() + LIMIT_MS, || Arc::new(Semaphore::new(SEARCHES_AT_ONCE)));
        let turns = Arc::clone(self.searches.lock().entry(caller.employee.clone()).or_insert_with(new));
        let _turn = turns.acquire().await;
        if cancelled.is_cancelled() {
            return Err(Refusal::cancelled());
        }
        blocking(move || self.search(&caller, &arguments, deadline_ms)).await
    }

    fn search(
        &self,
        caller: &Caller,
        arguments: &SearchArguments,
        deadline_ms: i64,
    ) -> Result<Matches, Refusal> {
        let patience = u64::try_from(deadline_ms - self.now_ms()).map_err(|_| no_turn())?;
        let pattern = Pattern::new(&arguments.query, arguments.regex, arguments.case_sensitive)?;
        let (prefix, limit) = (prefix(arguments.prefix.as_deref()), limit(arguments.limit, 50, 1000)?);
        let (path, line) =
            position(arguments.cursor.as_deref().unwrap_or_default()).ok_or_else(bad_cursor)?;
        let from = (path.as_str(), line);
        let id = &arguments.workspace_id;
        let locked = self.lock_within(id, Access::Shared, Duration::from_millis(patience))?;
        let is_wanted =
            |(path, _): &(WorkspacePath, i64)| path.as_str().starts_with(&prefix) && path.as_str() >= from.0;
        let seen = locked.workspace().clone();
        // That there is one more match would tell of a file that is not returned, and so gives no label.
        let looks_beyond = !self.store.has_labels(&seen)? && !self.guard.engine().interests().gives_labels;
        let paths = self.store.paths(locked).map(|paths| paths.into_iter().filter(is_wanted).collect());

        let minds_sizes = &|| self.guard.engine().mentions("size");
        let Searched { mut hits, mut stopped_at } =
            self.in_slices(paths, limit + usize::from(looks_beyond), deadline_ms, |paths, wanted| {
                let (call, workspace) = (self.guard.gather(caller)?.call, self.store.workspace(id)?);
                let search = SearchFiles {
                    call,
                    workspace,
                    paths,
                    from,
                    pattern: &pattern,
                    wanted,
                    deadline_ms,
                    minds_sizes,
                };
                self.store.search_files(self.guard.authorize(search)?)
            })?;
        let is_full = !looks_beyond && hits.len() >= limit;
        if is_full {
            hits.truncate(limit);
            stopped_at = hits.last().map(|last| (last.path.clone(), last.line + 1));
        }
        let mut found = Matches::of(hits, limit, stopped_at.as_ref());
        if is_full {
            found.notice = Some(
                "There may be more matches. Repeat the search with `next_cursor` as `cursor`.".to_owned(),
            );
        }
        let mut files: Vec<_> = found.hits.iter().map(|hit| (hit.path.to_string(), Some(hit.size))).collect();
        files.dedup();
        let (call, labels) = (&self.guard.gather(caller)?.call, self.store.labels_of_hits(&seen, &files)?);
        self.guard.note_shown(&ShowHits { call, workspace: &seen, files, labels })?;
        // An empty answer would read as "it is not there".
        if let Some(message) = found.notice.as_ref().filter(|_| found.matches.is_empty()) {
            return Err(Refusal::new(Code::TimedOut, message.clone()));
        }
        Ok(found)
    }

    /// Has `search` decide and read `paths`, at least once, until it has the `wanted` hits or time is nearly up.
    fn in_slices(
        &self,
        mut paths: Paths,
        wanted: usize,
        deadline_ms: i64,
        search: impl Fn(Paths, usize) -> Result<Searched, Refusal>,
    ) -> Result<Searched, Refusal> {
        let site_policies = self.guard.engine().rules().iter().filter(|rule| rule.site).count();
        let (mut size, mut hits) = (FIRST_SLICE_EVALUATIONS / site_policies.max(1), Vec::new());
        loop {
            size = size.min(paths.as_ref().map_or(0, Vec::len)).max(1);
            let began_ms = self.now_ms();
            let slice = paths.as_mut().map(|rest| rest.drain(..size.min(rest.len())).collect());
            let searched = search(slice.map_err(|refusal| refusal.clone()), wanted - hits.len())?;
            hits.extend(searched.hits);
            let (next, now_ms) = (paths.iter().flatten().next(), self.now_ms());
            // Half of what is left, in case the next slice goes slower.
            let slice_ms = ((deadline_ms - now_ms) / 2).min(LONGEST_SLICE_MS);
            if searched.stopped_at.is_some()
                || next.is_none()
                || hits.len() >= wanted
                || slice_ms < SHORTEST_SLICE_MS
            {
                return Ok(Searched {
                    hits,
                    stopped_at: searched.stopped_at.or_else(|| next.map(|(path, _)| (path.clone(), 1))),
                });
            }
            size = size * slice_ms as usize / (now_ms - began_ms).max(1) as usize;
        }
    }

    fn now_ms(&self) -> i64 {
        self.guard.now().as_millisecond()
    }
}

/// A folder that cannot be listed is reported only after the decision.
type Paths = Result<Vec<(WorkspacePath, i64)>, Refusal>;

fn out_of_time(cursor: &str) -> String {
    format!(
        "The search ran out of its {} seconds before the last file. To go on, repeat it with `cursor` set to \
         \"{cursor}\"; or narrow `prefix`, or simplify the regular expression.",
        LIMIT_MS / 1000
    )
}

fn no_turn() -> Refusal {
    let message = format!(
        "The search ran out of its {} seconds while waiting for your other searches. Repeat it once they have answered.",
        LIMIT_MS / 1000
    );
    Refusal::new(Code::TimedOut, message)
}
