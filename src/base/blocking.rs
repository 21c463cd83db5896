//! Work that waits for the disk, started from async code.

use super::refusal::{Code, Refusal};

/// Runs `work` where it may block. It runs to its end even if the future is dropped.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    tokio::task::spawn_blocking(work).await.map_err(|error| {
        Refusal::new(Code::Internal, format!("The gateway failed inside: {error}. Try again."))
    })?
}
