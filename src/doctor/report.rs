//! What `doctor` reports.

use serde::Serialize;

use crate::base::WorkspaceId;

/// How a check went; the worst finding decides a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Pass,
    Warn,
    Fail,
}

/// One thing that was found.
#[derive(Debug, Serialize)]
pub struct Finding {
    /// The same in every language.
    pub code: &'static str,
    pub status: Status,
    pub message: String,
    /// What to do about it. Every warning and failure has this.
    pub mend: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub workspace_ids: Vec<WorkspaceId>,
}

/// The findings about one topic.
#[derive(Debug, Serialize)]
pub struct ReportRow {
    pub id: &'static str,
    pub title: String,
    pub status: Status,
    pub findings: Vec<Finding>,
}

/// Everything that was checked.
#[derive(Debug, Serialize)]
pub struct Report {
    pub status: Status,
    pub rows: Vec<ReportRow>,
}
