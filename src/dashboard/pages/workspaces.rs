//! The list of workspaces, and one workspace's files.

use std::cmp::Reverse;

use axum::response::IntoResponse;
use std::collections::HashMap;

use minijinja::value::Serde;
use minijinja::{Value, context};
use strum::IntoEnumIterator;
use unicode_normalization::UnicodeNormalization;

use crate::base::{Code, Refusal, WorkspaceId, refusal};
use crate::dashboard::paging::Paged;
use crate::dashboard::spool;
use crate::dashboard::visit::{PageResult, Visit, connect_command};
use crate::guard::Role;
use crate::http::{attachment, status_of};
use crate::people::Staff;
use crate::workspaces::{ListArguments, State, Version, WorkspacePath};

/// The most that `max_files` can be.
const ALL_FILES: usize = 10_000;

pub(super) fn list(visit: &Visit) -> PageResult {
    let mut rows = visit.gateway.workspaces.rows(&visit.operator, None)?;
    let (total, state) = (rows.len(), visit.query.parse::<State>("state")?);
    let wanted = visit.query.text("q").trim().to_lowercase();
    rows.retain(|row| {
        state.is_none_or(|state| state == row.status.state)
            && (row.owner.to_lowercase().contains(&wanted)
                || row.status.name.as_ref().is_some_and(|name| name.to_lowercase().contains(&wanted))
                || row.status.workspace_id.as_str().starts_with(&wanted))
    });
    match visit.query.text("order") {
        "size" => rows.sort_by_key(|row| Reverse(row.status.usage.bytes_used)),
        "owner" => rows.sort_by(|a, b| a.owner.cmp(&b.owner)),
        _ => rows.sort_by_key(|row| Reverse((row.status.leased, row.status.expires_at))),
    }
    let values = context! {
        total,
        connect => (total == 0).then(|| connect_command(visit)).transpose()?,
        page => Serde(Paged::of(&rows, visit.query.parse("page")?)),
        states => Serde(State::iter().collect::<Vec<_>>()),
    };
    visit.show("workspaces.html", values)
}

/// A page under a workspace's head. The head, with its actions, shows even when the files cannot be read.
pub(super) fn tab(
    visit: &Visit,
    name: &str,
    content: impl FnOnce(WorkspaceId) -> Result<Value, Refusal>,
) -> PageResult {
    let id: WorkspaceId = visit.subject.parse().map_err(|_| refusal!(NotFound, "dash-no-page"))?;
    // First, since a look at the files may make a revision of what was changed on the host.
    let content = content(id.clone());
    let row = visit.gateway.workspaces.row(&visit.operator, &id)?;
    // Whom it could be given to, or shared with.
    let staff = (visit.operator.role == Role::Admin)
        .then(|| visit.gateway.people.staff(&visit.operator))
        .transpose()?;
    let (employees, teams) = staff.iter().map(names_in).next().unwrap_or_default();
    let head = context! { workspace => Serde(&row), employees => Serde(employees), teams => Serde(teams), tab => name };
    let template = format!("{name}.html");
    match content {
        Ok(values) => visit.show(&template, context! { ..values, ..head }),
        Err(refusal) => {
            let page =
                visit.show(&template, context! { problem => visit.reader.wording(&refusal), ..head })?;
            // The head carries the brakes, which need no log.
            let is_usable = refusal.code == Code::LogUnavailable;
            Ok(if is_usable { page } else { (status_of(&refusal), page).into_response() })
        }
    }
}

fn names_in(staff: &Staff) -> (Vec<&str>, Vec<&str>) {
    (
        staff.employees.iter().map(|it| it.name.as_str()).collect(),
        staff.teams.iter().map(|it| it.name.as_str()).collect(),
    )
}

pub(super) fn files(visit: &Visit) -> PageResult {
    tab(visit, "files", |id| {
        let all =
            ListArguments { workspace_id: Some(id), limit: Some(ALL_FILES), ..ListArguments::default() };
        let mut listing = visit.gateway.workspaces.inspect_files(&visit.operator, &all)?;
        let wanted = visit.query.text("q").trim().nfc().collect::<String>().to_lowercase();
        listing.files.retain(|file| file.path.as_str().to_lowercase().contains(&wanted));
        let labels: HashMap<_, _> = listing
            .files
            .iter()
            .map(|file| (file.path.as_str(), &file.labels))
            .filter(|it| !it.1.is_empty())
            .collect();
        Ok(context! {
            labels => Serde(labels),
            page => Serde(Paged::of(&listing.files, visit.query.parse("page")?)),
            unprocessable => listing.unprocessable_items,
        })
    })
}

pub(super) fn file(visit: &Visit) -> PageResult {
    tab(visit, "file", |id| {
        match visit.gateway.workspaces.inspect_file(&visit.operator, &id, visit.query.text("path"), None)? {
            Version::Text(text) => Ok(context! { text => text.replace("\r\n", "\n") }),
            Version::NotText => Ok(context! { unshown => "not-text" }),
            Version::TooLarge => Ok(context! { unshown => "too-large" }),
            Version::Absent | Version::Gone => Err(Refusal::not_found()),
        }
    })
}

/// A form's, so that no link on another site can put a row in the security log.
pub(super) fn download(visit: &Visit) -> PageResult {
    let (id, path) = (visit.subject.parse()?, visit.query.text("path").parse::<WorkspacePath>()?);
    let content = visit.gateway.workspaces.download_file(&visit.operator, &id, &path)?;
    let size = content.size;
    Ok(attachment(path.file_name(), content, size, ()))
}

pub(super) fn archive(visit: &Visit) -> PageResult {
    let id: WorkspaceId = visit.subject.parse()?;
    spool::download(&format!("{id}.tar.gz"), "application/gzip", |file| {
        visit.gateway.workspaces.archive_workspace(&visit.operator, &id, file)
    })
}
