//! `PUT` and `GET /files/<workspace_id>/<path>`. They are calls of the tools that write and read a workspace, so
//! whatever limits or asks about those does so here.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::http::header::{
    CONTENT_ENCODING, CONTENT_RANGE, ETAG, IF_MATCH, IF_NONE_MATCH, IF_UNMODIFIED_SINCE,
};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::{Value, json};

use super::identity::{Entrance, Visitor};
use crate::base::{Code, Refusal, WorkspaceId, blocking};
use crate::guard::{CallSummary, Caller, ClientAnswer};
use crate::http::{BodyReader, attachment, refuse, status_of};
use crate::workspaces::{Arrival, WorkspacePath, Workspaces};

type Named = Result<Path<(String, String)>, PathRejection>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PutQuery {
    expected_revision: Option<i64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GetQuery {
    revision: Option<i64>,
}

pub async fn put(
    State(entrance): State<Arc<Entrance>>,
    visitor: Visitor,
    named: Named,
    query: Result<Query<PutQuery>, QueryRejection>,
    headers: HeaderMap,
    body: Body,
) -> Response {
    let body = BodyReader::new(&headers, body);
    let size = body.size;
    answer(async {
        let ((id, path), PutQuery { expected_revision }) = understood(named, query)?;
        // Ignoring one of these would store the wrong bytes, or replace what the sender meant to keep.
        let unheeded = [CONTENT_RANGE, CONTENT_ENCODING, IF_MATCH, IF_NONE_MATCH, IF_UNMODIFIED_SINCE];
        if let Some(name) = unheeded.iter().find(|name| headers.contains_key(*name)) {
            return Err(Refusal::invalid(format!(
                "The header `{name}` is not supported, so nothing was written. Send the whole file as it is, and \
                 make it conditional with `?expected_revision=N`."
            )));
        }
        let (_open, caller) = (visitor.allowance.connection()?, visitor.caller("computer_workspace_write"));
        entrance.gateway.guard.pace(visitor.employee.as_str()).await?;
        let caller = entrance.gateway.guard.counted(caller);
        let turn = visitor.allowance.transfer().await?;
        let (workspaces, by, place) = (entrance.gateway.workspaces.clone(), caller.clone(), (id.clone(), path.clone()));
        let (content, _turn) = blocking(move || {
            Ok((workspaces.receive(&by, &Arrival { id: &place.0, path: &place.1, size, replaces: true }, body)?, turn))
        })
        .await?;
        let shown = json!({
            "workspace_id": id, "path": path, "size": content.size(), "sha256": content.sha256(),
            "expected_revision": expected_revision,
        });
        let written = call(&entrance, &visitor, &caller, &shown, move |workspaces, caller| {
            workspaces.put_file(caller, &id, path, content, expected_revision)
        });
        Ok(Json(written.await?).into_response())
    })
    .await
}

pub async fn get(
    State(entrance): State<Arc<Entrance>>,
    visitor: Visitor,
    named: Named,
    query: Result<Query<GetQuery>, QueryRejection>,
) -> Response {
    answer(async {
        let ((id, path), GetQuery { revision }) = understood(named, query)?;
        let (open, caller) = (visitor.allowance.connection()?, visitor.caller("computer_workspace_read"));
        entrance.gateway.guard.pace(visitor.employee.as_str()).await?;
        let caller = entrance.gateway.guard.counted(caller);
        let turn = visitor.allowance.transfer().await?;
        let shown = json!({"workspace_id": id, "path": path, "revision": revision});
        let (name, place) = (path.file_name().to_owned(), (id.clone(), path.clone(), revision));
        // The caller that it ran with holds the yes, if it needed one.
        let read = move |workspaces: &Workspaces, caller: &Caller| {
            Ok((workspaces.get_file(caller, &id, &path, revision)?.0, caller.clone()))
        };
        let (content, caller) = call(&entrance, &visitor, &caller, &shown, read).await?;
        let (tag, size) = (format!("\"{}\"", content.sha256), content.size);
        let workspaces = Arc::clone(&entrance.gateway.workspaces);
        let is_wanted = move || visitor.is_current(&entrance.gateway).then_some(()).ok_or_else(Visitor::gone);
        let content = workspaces.while_allowed(caller, place, content, is_wanted);
        Ok(([(ETAG, tag)], attachment(&name, content, size, (open, turn))).into_response())
    })
    .await
}

fn understood<Q>(
    named: Named,
    query: Result<Query<Q>, QueryRejection>,
) -> Result<((WorkspaceId, WorkspacePath), Q), Refusal> {
    let Path((id, path)) = named.map_err(|_| Refusal::invalid("Write the path as percent-encoded UTF-8."))?;
    let Query(query) = query.map_err(|rejection| Refusal::invalid(format!("{}.", rejection.body_text())))?;
    Ok(((id.parse()?, path.parse()?), query))
}

/// Runs `work`, and again with an Admin's yes to what is `shown` if it needs one.
async fn call<T: Send + 'static>(
    entrance: &Entrance,
    visitor: &Visitor,
    caller: &Caller,
    shown: &Value,
    work: impl FnOnce(&Workspaces, &Caller) -> Result<T, Refusal> + Clone + Send + 'static,
) -> Result<T, Refusal> {
    let run = move |caller: Caller| {
        let (gateway, visitor, work) = (Arc::clone(&entrance.gateway), visitor.clone(), work.clone());
        // The token was looked at before the transfer, or before the wait for a yes.
        blocking(move || {
            gateway.guard.home().catch_up()?;
            if visitor.is_current(&gateway) {
                work(&gateway.workspaces, &caller)
            } else {
                Err(Visitor::gone())
            }
        })
    };
    let summary = || CallSummary::of(&shown.as_object().cloned().unwrap_or_default());
    entrance.gateway.gate.call(caller, summary, |_| std::future::ready(ClientAnswer::Unsupported), run).await
}

async fn answer(work: impl Future<Output = Result<Response, Refusal>>) -> Response {
    work.await.unwrap_or_else(|refusal| refuse(status_of(&refusal), refusal.code, &refusal.message))
}

pub async fn unnamed(_: Visitor) -> Response {
    refuse(
        StatusCode::BAD_REQUEST,
        Code::InvalidPath,
        "Name a file, as in /files/<workspace_id>/notes/plan.md.",
    )
}
