//! Work that waits for the disk, started from async code.

use std::any::Any;
use std::cell::Cell;
use std::fmt::Display;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use tokio::runtime::{Builder, Handle, Runtime};

use super::refusal::{Code, Refusal};

/// Runs `work` where it may block. It runs to its end even if the future is dropped.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    // One type of task for every caller, since the runtime's code is compiled anew for each type.
    type Erased = Box<dyn FnOnce() -> Box<dyn Any + Send> + Send>;
    let done =
        tokio::task::spawn_blocking(Box::new(|| Box::new(work()) as Box<dyn Any + Send>) as Erased).await;
    *done.map_err(|error| failed_inside(&error))?.downcast().map_err(|_| failed_inside(&"no result"))?
}

fn failed_inside(cause: &dyn Display) -> Refusal {
    Refusal::new(Code::Internal, format!("The gateway failed inside: {cause}. Try again."))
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

/// Does `work` for each item on a few threads, so that they share the syncs and one that is held up delays no other.
pub fn side_by_side<T: Sync>(items: &[T], work: impl Fn(&T) + Sync) {
    const THREADS: usize = 16;
    let (next, runtime) = (AtomicUsize::new(0), Handle::try_current().ok());
    let worker = || {
        let _within = runtime.as_ref().map(Handle::enter);
        std::iter::from_fn(|| items.get(next.fetch_add(1, Ordering::Relaxed))).for_each(&work);
    };
    thread::scope(|scope| {
        // Whatever a thread that cannot be started would have done falls to the others.
        (1..items.len().min(THREADS)).for_each(|_| drop(thread::Builder::new().spawn_scoped(scope, worker)));
        worker();
    });
}
