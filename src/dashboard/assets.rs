//! The style sheet, scripts and pictures, embedded in the binary. They hold nothing secret.

use std::sync::LazyLock;

use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};

use crate::base::secret::sha256_hex;

const ASSETS: [(&str, &str, &str); 5] = [
    ("app.js", "text/javascript; charset=utf-8", include_str!("assets/app.js")),
    ("icons.svg", "image/svg+xml", include_str!("assets/icons.svg")),
    ("logo.svg", "image/svg+xml", include_str!("assets/logo.svg")),
    ("opening.js", "text/javascript; charset=utf-8", include_str!("assets/opening.js")),
    ("style.css", "text/css; charset=utf-8", include_str!("assets/style.css")),
];

/// The address changes with the content, so a browser may keep an asset for good.
pub(super) fn url(name: &str) -> String {
    static DIGEST: LazyLock<String> = LazyLock::new(|| sha256_hex(ASSETS.map(|(.., text)| text).concat()));
    format!("/assets/{name}?v={:.12}", *DIGEST)
}

pub(super) async fn serve(Path(wanted): Path<String>) -> Response {
    match ASSETS.into_iter().find(|(name, ..)| *name == wanted) {
        Some((_, kind, text)) => {
            ([(CONTENT_TYPE, kind), (CACHE_CONTROL, "max-age=31536000, immutable")], text).into_response()
        }
        None => StatusCode::NOT_FOUND.into_response(),
    }
}
