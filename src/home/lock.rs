//! A lock on a file or a folder that holds between processes and between threads, and dies with its holder.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

/// A frozen holder keeps its lock, so nobody waits longer than this.
pub const PATIENCE: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Shared,
    Exclusive,
}

#[derive(Debug)]
pub struct FileLock(File);

impl FileLock {
    /// Fails with `TimedOut` after `patience`.
    pub fn acquire(file: File, access: Access, patience: Duration) -> io::Result<Self> {
        let (began, mut pause) = (Instant::now(), Duration::from_micros(100));
        loop {
            let attempt = match access {
                Access::Shared => file.try_lock_shared(),
                Access::Exclusive => file.try_lock(),
            };
            match attempt {
                Ok(()) => return Ok(Self(file)),
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) if began.elapsed() >= patience => {
                    return Err(io::Error::new(
                        ErrorKind::TimedOut,
                        "another call or process holds its lock",
                    ));
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(pause),
            }
            pause = (pause * 2).min(Duration::from_millis(2));
        }
    }

    pub fn file(&self) -> &File {
        &self.0
    }
}

impl Drop for FileLock {
    /// Closing is not enough: a child between fork and exec shares the lock.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
