//! The labels that a change gives the files which it writes.

use jiff::Timestamp;

use super::registry::history::ChangeRow;
use super::registry::labels;
use crate::base::{LabelSet, Provenance, WorkspaceId};
use crate::sql::{Sql, SqlResult as Result};
use crate::workspaces::actions::Author;

pub(super) struct Inheritance<'a> {
    pub by: &'a Author,
    /// Its employee's, with those that the change itself gives.
    pub labels: &'a [String],
    /// The revision that it goes back to, whose labels come back too.
    pub restores: Option<i64>,
}

impl Inheritance<'_> {
    /// A removal leaves its path's labels, for whoever looks at its history.
    pub fn pass_to(&self, db: Sql, id: &WorkspaceId, row: &ChangeRow) -> Result<()> {
        if row.sha256.is_none() {
            return Ok(());
        }
        let mut all = LabelSet::new();
        if let Author::Employee { call, .. } = self.by {
            let given = Provenance {
                at: Timestamp::from_millisecond(row.at_ms).unwrap_or_default(),
                employee: row.author.clone(),
                tool: call.tool.to_owned(),
                target: row.path.to_string(),
                policy: None,
            };
            all.extend(self.labels.iter().map(|label| (label.clone(), given.clone())));
        }
        all.extend(
            self.restores
                .map(|revision| labels::at(db, id, &row.path, revision))
                .transpose()?
                .unwrap_or_default(),
        );
        labels::set(db, id, &row.path, row.revision, &all)
    }
}
