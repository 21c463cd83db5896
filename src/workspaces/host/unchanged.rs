//! Keeps the last comparison of each workspace that is listed often, for as long as the kernel has told of no change to
//! any of its files or folders. Each file has a watch of its own, since a hard link gets past its folder's, and
//! opening it counts as a change.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::comparison::Comparison;
use crate::base::Refusal;
use crate::home::{Changes, MAX_WATCHES, Stamp};

/// Fewer are soon looked at.
const FEW_FILES: usize = 32;
/// The folders on the way need some too.
const MAX_PATHS: usize = MAX_WATCHES * 7 / 8;
const KEPT_FOR: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(super) struct Unchanged {
    /// Apart from the home's, so that large workspaces take no watches from the settings.
    changes: Changes,
    /// By the real path of `data/`.
    kept: Mutex<HashMap<PathBuf, (Instant, Arc<Kept>)>>,
}

struct Kept {
    paths: Vec<PathBuf>,
    revision: i64,
    /// The stamp that each path had before the comparison began.
    as_of: Option<Vec<Stamp>>,
    found: Arc<Comparison>,
}

impl Unchanged {
    /// What `compare` would find in `data` at `revision`.
    pub fn recall_or(
        &self,
        data: &Path,
        revision: i64,
        compare: impl FnOnce() -> Result<Comparison, Refusal>,
    ) -> Result<Arc<Comparison>, Refusal> {
        let Ok(data) = data.canonicalize() else { return compare().map(Arc::new) };
        let last = self.kept.lock().get_mut(&data).map(|(used, last)| {
            *used = Instant::now();
            Arc::clone(last)
        });
        // One that is written between its lists is not worth the watches.
        let as_of = last
            .as_ref()
            .filter(|last| last.revision == revision)
            .and_then(|last| self.changes.heard(&last.paths));
        if let Some(last) = last.as_ref().filter(|last| as_of.is_some() && last.as_of == as_of) {
            return Ok(Arc::clone(&last.found));
        }
        let found = Arc::new(compare()?);
        let within = found.folders.iter().chain(found.files.iter().map(|(file, _)| &file.path));
        let paths =
            Vec::from_iter([data.clone()].into_iter().chain(within.map(|path| data.join(path.as_str()))));
        let is_same = |last: Arc<Kept>| {
            last.paths.iter().map(|it| it.as_os_str()).eq(paths.iter().map(|it| it.as_os_str()))
        };
        let as_of = as_of.filter(|_| found.is_in_order() && last.is_some_and(is_same));
        self.keep(data, Kept { paths, revision, as_of, found: Arc::clone(&found) });
        Ok(found)
    }

    fn keep(&self, data: PathBuf, new: Kept) {
        let mut kept = self.kept.lock();
        kept.extract_if(|_, (used, _)| used.elapsed() > KEPT_FOR).for_each(|(idle, _)| self.forget(&idle));
        let (before, others) =
            (kept.remove(&data), kept.values().map(|(_, it)| it.paths.len()).sum::<usize>());
        if new.paths.len() > FEW_FILES && others + new.paths.len() <= MAX_PATHS {
            kept.insert(data, (Instant::now(), Arc::new(new)));
        } else if before.is_some() {
            self.forget(&data);
        }
    }

    fn forget(&self, data: &Path) {
        self.changes.forget(data.parent().unwrap_or(data));
    }
}
