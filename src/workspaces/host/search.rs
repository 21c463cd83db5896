//! Searching a workspace's files. A file whose `read` is refused is never opened.

use super::store::{Locked, Store, io_failure};
use crate::base::{Code, Refusal};
use crate::guard::Permit;
use crate::workspaces::actions::SearchFiles;
use crate::workspaces::path::WorkspacePath;

/// With fewer files than this for each, another thread costs more than it saves.
const FILES_PER_THREAD: usize = 100;
const MAX_THREADS: usize = 4;
/// Linear time can still be hours for a large pattern, and changes wait for the lock meanwhile.
const MAX_SECONDS: i64 = 10;

#[derive(Debug)]
pub struct Hit {
    pub path: WorkspacePath,
    pub line: usize,
    pub text: String,
}

impl Store {
    /// The paths that a search would read, sorted. They are the facts of its decision.
    pub fn paths(&self, locked: &Locked, prefix: &str) -> Result<Vec<WorkspacePath>, Refusal> {
        let walk = self.files(locked)?.walk().map_err(io_failure("list the workspace's folder"))?;
        Ok(walk
            .files
            .into_iter()
            .map(|file| file.path)
            .filter(|path| path.as_str().starts_with(prefix))
            .collect())
    }

    /// The first `limit` matching lines in order of path, and whether there are more.
    pub fn search_files(&self, permit: Permit<SearchFiles>) -> Result<(Vec<Hit>, bool), Refusal> {
        let SearchFiles { locked, paths, pattern, limit, .. } = permit.into_action();
        let (paths, files) = (paths?, self.files(&locked)?);
        let deadline_ms = self.now_ms() + MAX_SECONDS * 1000;
        let search = |paths: &[WorkspacePath]| {
            let mut hits = Vec::new();
            for path in paths {
                if hits.len() > limit {
                    break;
                }
                if self.now_ms() > deadline_ms {
                    return Err(too_slow());
                }
                let content = files.find(path).ok().and_then(|found| found.into_file()).unwrap_or_default();
                let lines = pattern.matching_lines(&content, limit + 1 - hits.len());
                hits.extend(lines.into_iter().map(|(line, text)| Hit { path: path.clone(), line, text }));
            }
            Ok(hits)
        };
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        let mut shares = paths.chunks(paths.len().div_ceil(threads).max(FILES_PER_THREAD));
        let mut hits = std::thread::scope(|scope| {
            let own = shares.next().unwrap_or_default();
            let others: Vec<_> = shares.map(|share| scope.spawn(|| search(share))).collect();
            let failed = |_| Refusal::new(Code::Internal, "The search failed. Try again.");
            others.into_iter().try_fold(search(own)?, |mut hits, other| {
                hits.extend(other.join().map_err(failed)??);
                Ok::<_, Refusal>(hits)
            })
        })?;
        let more = hits.len() > limit;
        hits.truncate(limit);
        Ok((hits, more))
    }
}

fn too_slow() -> Refusal {
    let message = format!(
        "The search was stopped after {MAX_SECONDS} seconds. Simplify the regular expression, or narrow `prefix`."
    );
    Refusal::new(Code::TimedOut, message)
}
