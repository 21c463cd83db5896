//! What one employee may cost the gateway at a time, so that its flood is its own problem.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};

use crate::base::{Code, Refusal};
use crate::http::DEADLINE;

const CALLS: usize = 128;
/// A call counts once more for each of these in its arguments, which bounds the bytes in flight.
const BYTES_PER_CALL: usize = 256 << 10;
/// Bridges, and HTTP requests that are not yet answered in full.
const CONNECTIONS: usize = 512;
const THREADS: usize = 4;
const LARGE_MESSAGES: usize = 2;
/// Files on their way in or out. One that comes in holds a thread, and room on the disk.
const TRANSFERS: usize = 4;
/// Answers that its bridges have not collected.
const UNSENT_BYTES: usize = 32 << 20;

pub struct Allowance {
    calls: Semaphore,
    connections: Arc<Semaphore>,
    threads: Semaphore,
    large_messages: Semaphore,
    transfers: Arc<Semaphore>,
    unsent_bytes: AtomicUsize,
}

impl Default for Allowance {
    fn default() -> Self {
        Self {
            calls: Semaphore::new(CALLS),
            connections: Arc::new(Semaphore::new(CONNECTIONS)),
            threads: Semaphore::new(THREADS),
            large_messages: Semaphore::new(LARGE_MESSAGES),
            transfers: Arc::new(Semaphore::new(TRANSFERS)),
            unsent_bytes: AtomicUsize::new(0),
        }
    }
}

impl Allowance {
    pub fn call(&self, argument_bytes: usize) -> Result<SemaphorePermit<'_>, Refusal> {
        let weight = u32::try_from(1 + argument_bytes / BYTES_PER_CALL).unwrap_or(u32::MAX);
        let collected = self.unsent_bytes.load(Ordering::Relaxed) < UNSENT_BYTES;
        self.calls.try_acquire_many(weight).ok().filter(|_| collected).ok_or_else(|| {
            let message = format!(
                "Too many calls of yours are in flight (at most {CALLS}). This one did not run: wait for the \
                 others' answers, then repeat it."
            );
            Refusal::new(Code::Busy, message)
        })
    }

    pub fn connection(&self) -> Result<OwnedSemaphorePermit, Refusal> {
        Arc::clone(&self.connections).try_acquire_owned().map_err(|_| {
            let message = format!("This employee has {CONNECTIONS} connections open. Close one, then retry.");
            Refusal::new(Code::Busy, message)
        })
    }

    /// Waits for a turn on a blocking thread, so that a queue of one employee's calls delays nobody else's.
    pub async fn thread(&self) -> Option<SemaphorePermit<'_>> {
        self.threads.acquire().await.ok()
    }

    /// Waits for a turn to read a large message into memory.
    pub async fn large_message(&self) -> Option<SemaphorePermit<'_>> {
        self.large_messages.acquire().await.ok()
    }

    pub async fn transfer(&self) -> Result<OwnedSemaphorePermit, Refusal> {
        let turn = tokio::time::timeout(2 * DEADLINE, Arc::clone(&self.transfers).acquire_owned()).await;
        turn.ok().and_then(Result::ok).ok_or_else(|| {
            let message = format!("{TRANSFERS} files of yours are on their way. Retry when one has arrived.");
            Refusal::new(Code::Busy, message)
        })
    }

    pub fn unsent(self: &Arc<Self>, line: Vec<u8>) -> Unsent {
        self.unsent_bytes.fetch_add(line.len(), Ordering::Relaxed);
        Unsent { line, allowance: Arc::clone(self) }
    }
}

/// An answer that counts against its employee until it is written.
pub struct Unsent {
    pub line: Vec<u8>,
    allowance: Arc<Allowance>,
}

impl Drop for Unsent {
    fn drop(&mut self) {
        self.allowance.unsent_bytes.fetch_sub(self.line.len(), Ordering::Relaxed);
    }
}
