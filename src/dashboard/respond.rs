//! How every route of the dashboard gets its body, and what it answers with.

use axum::Json;
use axum::body::to_bytes;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::WWW_AUTHENTICATE;
use axum::response::{IntoResponse, Response};

use crate::base::{Code, Refusal};
use crate::http::{DEADLINE, refuse, status_of};

/// No form or method takes more than a few short fields.
const MAX_BODY_BYTES: usize = 64 * 1024;

/// Lets no route wait for a body: it has all of it, or is not reached.
pub(super) async fn with_whole_body(request: Request) -> Result<Request, Response> {
    let (parts, body) = request.into_parts();
    match tokio::time::timeout(DEADLINE, to_bytes(body, MAX_BODY_BYTES)).await {
        Ok(Ok(bytes)) => Ok(Request::from_parts(parts, bytes.into())),
        Ok(Err(cause)) => {
            let message = format!("The body was not read: {cause}. Send at most {MAX_BODY_BYTES} bytes.");
            Err(refused(&Refusal::new(Code::TooLarge, message)))
        }
        Err(_) => {
            let message = format!("The body did not arrive in full within {} s.", DEADLINE.as_secs());
            Err(refuse(StatusCode::REQUEST_TIMEOUT, Code::InvalidArguments, &message))
        }
    }
}

/// Runs `work` where it may block. It runs to its end even if the client hangs up.
pub(super) async fn on_a_thread(work: impl FnOnce() -> Response + Send + 'static) -> Response {
    tokio::task::spawn_blocking(work)
        .await
        .unwrap_or_else(|error| refused(&Refusal::new(Code::Internal, error.to_string())))
}

pub(super) fn refused(refusal: &Refusal) -> Response {
    let status = status_of(refusal);
    let challenge = (status == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Bearer")]);
    (status, challenge, Json(refusal)).into_response()
}
