//! A workspace's timeline, beside what the chosen change did.

use minijinja::context;
use minijinja::value::Serde;

use super::workspaces::tab;
use crate::base::diff;
use crate::dashboard::visit::{PageResult, Visit};
use crate::workspaces::{HistoryArguments, Version};

pub(super) fn history(visit: &Visit) -> PageResult {
    let Visit { gateway, operator, query, .. } = visit;
    tab(visit, "history", |id| {
        let from = query.parse::<u32>("from")?.map(|revision| format!("r{revision}.0"));
        let arguments = HistoryArguments {
            workspace_id: id.clone(),
            path: query.parse("path")?,
            limit: None,
            cursor: query.parse("cursor")?.or(from),
        };
        let history = gateway.workspaces.inspect_history(operator, arguments)?;
        let wanted = (query.parse("revision")?, query.text("file"));
        let chosen =
            history.changes.iter().find(|change| (Some(change.revision), change.path.as_str()) == wanted);
        let Some(chosen) = chosen.or(history.changes.first()) else { return Ok(context! {}) };
        let versions =
            gateway.workspaces.inspect_change(operator, &id, chosen.path.as_str(), chosen.revision)?;
        let hunks = text(&versions.before).zip(text(&versions.after)).map(|(old, new)| diff::hunks(old, new));
        Ok(context! {
            changes => Serde(&history.changes),
            next => history.next_cursor.as_deref(),
            chosen => Serde(chosen),
            hunks => Serde(hunks),
            is_gone => versions.before == Version::Gone || versions.after == Version::Gone,
        })
    })
}

fn text(version: &Version) -> Option<&str> {
    match version {
        Version::Text(text) => Some(text),
        Version::Absent => Some(""),
        Version::Gone | Version::NotText | Version::TooLarge => None,
    }
}
