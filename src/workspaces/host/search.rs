//! Searching a workspace's files. A file whose `read` is refused is never opened.
//!
//! No lock is held, so no write waits. A file is replaced in one step and is thus read whole, and nothing that was
//! found is given out unless the workspace's state, owner and shares are still those that were decided on.

use std::io::{self, Read};
use std::sync::OnceLock;

use super::files;
use super::registry::labels;
use super::store::{Locked, Store, changed_meanwhile, io_failure};
use crate::base::{Code, LabelDue, Refusal};
use crate::blobs::ContentReader;
use crate::guard::Permit;
use crate::workspaces::actions::SearchFiles;
use crate::workspaces::path::WorkspacePath;
use crate::workspaces::workspace::Workspace;

/// With fewer files than this for each, another thread costs more than it saves.
const FILES_PER_THREAD: usize = 100;
const MAX_THREADS: usize = 4;

#[derive(Debug)]
pub struct Hit {
    pub path: WorkspacePath,
    pub size: i64,
    pub line: usize,
    pub text: String,
}

#[derive(Default)]
pub struct Searched {
    /// In order of path.
    pub hits: Vec<Hit>,
    /// The first path and line that there was no time for.
    pub stopped_at: Option<(WorkspacePath, usize)>,
}

impl Store {
    /// Lets go of the lock, and gives the paths that a search could read, sorted, with their sizes. They are facts of its decisions.
    pub fn paths(&self, locked: Locked) -> Result<Vec<(WorkspacePath, i64)>, Refusal> {
        if self.fleet().is_some() {
            return Ok(self
                .ledger_as_walked(&locked)?
                .into_iter()
                .map(|(file, _)| (file.path, file.size))
                .collect());
        }
        drop(locked.lock?);
        let walk = files::open_workspace_dir(self.home(), &locked.workspace.id)
            .and_then(|folder| self.files_in(&folder, &locked.workspace)?.walk())
            .map_err(io_failure("list the workspace's folder"))?;
        Ok(walk.files.into_iter().map(|file| (file.path, file.size)).collect())
    }

    /// Whether any file has ever carried one.
    pub fn has_labels(&self, workspace: &Workspace) -> Result<bool, Refusal> {
        self.registry.read(|db| labels::any(db, &workspace.id))
    }

    /// What the files of `hits` may have carried when they were read, at any time since the workspace was `seen`.
    pub fn labels_of_hits(
        &self,
        seen: &Workspace,
        hits: &[(String, Option<i64>)],
    ) -> Result<Vec<LabelDue>, Refusal> {
        let mut due = Vec::new();
        for (path, _) in hits {
            let parsed = path.parse()?;
            let labels = self.registry.read(|db| labels::since(db, &seen.id, &parsed, seen.data_revision))?;
            due.extend(labels.keys().map(|label| LabelDue::carried_by(path, label)));
        }
        Ok(due)
    }

    /// At least the first `wanted` matching lines, if there are that many and time allows.
    pub fn search_files(&self, permit: Permit<SearchFiles>) -> Result<Searched, Refusal> {
        let SearchFiles { workspace, paths, from, pattern, wanted, deadline_ms, minds_sizes, .. } =
            permit.into_action();
        let (paths, failed) = (paths?, io_failure("open the workspace's data folder"));
        let folder = self
            .fleet()
            .is_none()
            .then(|| files::open_workspace_dir(self.home(), &workspace.id))
            .transpose()
            .map_err(&failed)?;
        let files =
            folder.as_ref().map(|folder| self.files_in(folder, &workspace)).transpose().map_err(&failed)?;
        let trouble = OnceLock::new();
        let open = |path: &WorkspacePath| -> Option<(i64, Box<dyn Read + '_>)> {
            if let Some(files) = &files {
                let file = files.find(path).ok()?.into_file()?;
                return Some((file.size, Box::new(file.raw())));
            }
            let stored = self.registry.read(|db| self.stored(db, &workspace.id, path));
            let (content, _) = stored.map_err(|refusal| trouble.set(refusal)).ok()??;
            Some((content.size, Box::new(Noting { content, trouble: &trouble })))
        };
        let search = |paths: &[(WorkspacePath, i64)]| {
            let mut hits = Vec::new();
            for (at, (path, size)) in paths.iter().enumerate() {
                if hits.len() >= wanted {
                    break;
                }
                let first = if path.as_str() == from.0 { from.1 } else { 0 };
                // One line is searched in any case, so that going on gets somewhere.
                let is_late = |line| (at > 0 || line > first.max(1)) && self.now_ms() > deadline_ms;
                if is_late(1) {
                    return Searched { hits, stopped_at: Some((path.clone(), 1)) };
                }
                let Some((size_now, content)) = open(path) else { continue };
                // It was replaced since the decision, which may have been about its size.
                if size_now != *size && minds_sizes() {
                    continue;
                }
                let (lines, stopped) = pattern.search(size_now, content, first, wanted - hits.len(), is_late);
                hits.extend(lines.into_iter().map(|(line, text)| Hit {
                    path: path.clone(),
                    size: *size,
                    line,
                    text,
                }));
                if let Some(line) = stopped {
                    return Searched { hits, stopped_at: Some((path.clone(), line)) };
                }
            }
            Searched { hits, stopped_at: None }
        };
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        let mut shares = paths.chunks(paths.len().div_ceil(threads).max(FILES_PER_THREAD));
        let searched = std::thread::scope(|scope| {
            let own = shares.next().unwrap_or_default();
            let others: Vec<_> = shares.map(|share| scope.spawn(|| search(share))).collect();
            let failed = |_| Refusal::new(Code::Internal, "The search failed. Try again.");
            others.into_iter().try_fold(search(own), |mut so_far, other| {
                let next = other.join().map_err(failed)?;
                if so_far.stopped_at.is_none() {
                    so_far.hits.extend(next.hits);
                    so_far.stopped_at = next.stopped_at;
                }
                Ok::<_, Refusal>(so_far)
            })
        })?;
        trouble.get().cloned().map_or(Ok(()), Err)?;
        let now = self.workspace(&workspace.id)?;
        let stands = (now.state, &now.credential, &now.shares)
            == (workspace.state, &workspace.credential, &workspace.shares);
        stands.then_some(searched).ok_or_else(changed_meanwhile)
    }
}

/// A file that the database did not give whole must not pass for one without a match.
struct Noting<'a> {
    content: ContentReader,
    trouble: &'a OnceLock<Refusal>,
}

impl Read for Noting<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.content.read(buffer).map_err(|error| {
            self.trouble.get_or_init(|| io_failure("read the file")(error));
            io::ErrorKind::Other.into()
        })
    }
}
