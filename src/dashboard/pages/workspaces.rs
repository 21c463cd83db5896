//! The list of workspaces, and one workspace's files.

use std::cmp::Reverse;
use std::io::Seek;

use axum::body::Body;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::IntoResponse;
use minijinja::value::Serde;
use minijinja::{Value, context};
use strum::IntoEnumIterator;
use tokio_util::io::ReaderStream;
use unicode_normalization::UnicodeNormalization;

use crate::base::{Code, Refusal, WorkspaceId, refusal};
use crate::dashboard::paging::Paged;
use crate::dashboard::visit::{PageResult, Visit, connect_command};
use crate::http::{attachment, status_of};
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
    let heirs =
        (row.status.state == State::Ownerless).then(|| visit.gateway.people.employee_rows(&visit.operator));
    let head = context! { workspace => Serde(&row), heirs => Serde(heirs.transpose()?), tab => name };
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

pub(super) fn files(visit: &Visit) -> PageResult {
    tab(visit, "files", |id| {
        let all =
            ListArguments { workspace_id: Some(id), limit: Some(ALL_FILES), ..ListArguments::default() };
        let mut listing = visit.gateway.workspaces.inspect_files(&visit.operator, &all)?;
        let wanted = visit.query.text("q").trim().nfc().collect::<String>().to_lowercase();
        listing.files.retain(|file| file.path.as_str().to_lowercase().contains(&wanted));
        Ok(context! {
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

/// Packed into a nameless file first, so that a slow download holds up no write.
pub(super) fn archive(visit: &Visit) -> PageResult {
    let id: WorkspaceId = visit.subject.parse()?;
    let failed = |cause| Refusal::storage("pack the workspace", cause);
    let mut file = tempfile::tempfile().map_err(failed)?;
    visit.gateway.workspaces.archive_workspace(&visit.operator, &id, &mut file)?;
    let length = file.stream_position().and_then(|length| file.rewind().map(|()| length)).map_err(failed)?;
    let headers = [
        (CONTENT_TYPE, "application/gzip".to_owned()),
        (CONTENT_LENGTH, length.to_string()),
        (CONTENT_DISPOSITION, format!("attachment; filename=\"{id}.tar.gz\"")),
    ];
    Ok((headers, Body::from_stream(ReaderStream::new(tokio::fs::File::from_std(file)))).into_response())
}
