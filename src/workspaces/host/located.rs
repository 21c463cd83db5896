//! A file that was found for a read, and is not yet read.

use super::files::OpenFile;
use super::store::Locked;
use crate::base::{LabelDue, Refusal};
use crate::blobs::{ContentReader, Fingerprint};
use crate::workspaces::path::WorkspacePath;
use crate::workspaces::workspace::Workspace;

/// Its size is a fact of the decision; the rest stays sealed until that is an allow.
pub struct Located {
    pub(super) locked: Locked,
    pub(super) path: WorkspacePath,
    /// The one that is asked for, if it is not the file as it is now.
    pub revision: Option<i64>,
    pub(super) found: Result<Where, Refusal>,
    /// What the file carries, if there is one.
    pub labels: Vec<LabelDue>,
}

pub(super) enum Where {
    Now(Option<OpenFile>),
    /// In a fleet, as it is now.
    Stored(Option<ContentReader>),
    Then(Option<Fingerprint>, i64),
}

impl Located {
    pub fn facts(&self) -> (&Workspace, &WorkspacePath, Option<i64>) {
        let size = match &self.found {
            Ok(
                Where::Now(Some(OpenFile { size, .. }))
                | Where::Stored(Some(ContentReader { size, .. }))
                | Where::Then(Some(Fingerprint { size, .. }), _),
            ) => Some(*size),
            _ => None,
        };
        (&self.locked.workspace, &self.path, size)
    }
}
