//! Work that waits for the disk, started from async code.

use std::cell::Cell;

use tokio::runtime::{Builder, Runtime};

use super::refusal::{Code, Refusal};

/// Runs `work` where it may block. It runs to its end even if the future is dropped.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    tokio::task::spawn_blocking(work).await.map_err(|error| {
        Refusal::new(Code::Internal, format!("The gateway failed inside: {error}. Try again."))
    })?
}

thread_local! {
    static SERVES_MANY: Cell<bool> = const { Cell::new(false) };
}

/// The runtime on whose threads [`stepping_aside`] has an effect.
pub fn shared_runtime() -> std::io::Result<Runtime> {
    Builder::new_multi_thread().enable_all().on_thread_start(|| SERVES_MANY.set(true)).build()
}

/// Runs `work`, which blocks, while another thread takes over the other tasks of this one.
pub fn stepping_aside<T>(work: impl FnOnce() -> T) -> T {
    if SERVES_MANY.get() { tokio::task::block_in_place(work) } else { work() }
}
