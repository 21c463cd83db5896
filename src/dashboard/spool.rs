//! A download is made in a nameless file first, so that a slow client holds up nothing.

use std::fs::File;
use std::io::Seek;

use axum::body::Body;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use tokio_util::io::ReaderStream;

use crate::base::Refusal;

/// `name` needs no escaping.
pub(super) fn download(
    name: &str,
    content_type: &str,
    fill: impl FnOnce(&mut File) -> Result<(), Refusal>,
) -> Result<Response, Refusal> {
    let failed = |cause| Refusal::storage("prepare the download", cause);
    let mut file = tempfile::tempfile().map_err(failed)?;
    fill(&mut file)?;
    let length = file.stream_position().and_then(|length| file.rewind().map(|()| length)).map_err(failed)?;
    let headers = [
        (CONTENT_TYPE, content_type.to_owned()),
        (CONTENT_LENGTH, length.to_string()),
        (CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\"")),
    ];
    Ok((headers, Body::from_stream(ReaderStream::new(tokio::fs::File::from_std(file)))).into_response())
}
