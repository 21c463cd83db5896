//! `PUT /workspaces/<id>/upload`: the one route whose body is not held whole. It takes a bearer token only.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, RawQuery, State};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};

use super::cookies;
use super::render::Reader;
use super::respond::{on_a_thread, refused};
use super::visit::{Fields, signed_in};
use crate::base::Refusal;
use crate::gateway::Gateway;
use crate::http::{BodyReader, bearer};
use crate::workspaces::{Arrival, WorkspacePath};

pub(super) async fn upload(
    State(gateway): State<Arc<Gateway>>,
    Path(id): Path<String>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
    body: Body,
) -> Response {
    let (body, query) = (BodyReader::new(&headers, body), Fields::of(query.unwrap_or_default().as_bytes()));
    on_a_thread(move || {
        let take = || {
            let operator = signed_in(&gateway, bearer(&headers).unwrap_or_default())?;
            let name = query.get("name").ok_or_else(|| Refusal::invalid("Give the file's `name`."))?;
            let folder = Some(query.text("folder").trim().trim_end_matches('/')).filter(|it| !it.is_empty());
            let path = WorkspacePath::fitting(folder.map(str::parse).transpose()?.as_ref(), name)?;
            let replaces = query.parse("replace")? == Some(true);
            gateway.workspaces.upload_file(
                &operator,
                &Arrival { id: &id.parse()?, path: &path, size: body.size, replaces },
                body,
            )
        };
        match take() {
            Ok(written) => {
                ([cookies::set(&headers, cookies::DONE, "upload", 20)], Json(written)).into_response()
            }
            Err(refusal) => refused(&Refusal { message: Reader::of(&headers).wording(&refusal), ..refusal }),
        }
    })
    .await
}
