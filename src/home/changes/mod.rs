//! Says whether a file has changed. Once it listens, it asks the file system only about what the kernel has told of.
//!
//! The kernel queues an event before the changing call returns, so a file that is not heard of is as it was. Whatever
//! cannot be heard is looked at on every use.

#[cfg(target_os = "linux")]
mod inotify;
mod stamp;
#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests;

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{fs, io};

use parking_lot::RwLock;

#[cfg(target_os = "linux")]
use self::inotify::Listener;
pub use self::stamp::Stamp;
use super::saving::present;

/// For one listener. The user's other programs need watches too.
pub const MAX_WATCHES: usize = 8192;

thread_local! {
    /// Whether this thread is within [`Changes::at_one_moment`].
    static HAS_CAUGHT_UP: Cell<bool> = const { Cell::new(false) };
}

#[derive(Default)]
pub struct Changes(OnceLock<Option<RwLock<Listener>>>);

impl Changes {
    /// For a process that stays, since a user has only so many listeners.
    pub fn listen(&self) {
        self.0.get_or_init(|| Listener::new(MAX_WATCHES).map(RwLock::new));
    }

    /// `None` if nothing is there. Links are followed.
    pub fn stamp(&self, path: &Path) -> io::Result<Option<Stamp>> {
        let heard = |listener: &RwLock<Listener>| {
            let known = listener.read().known_stamp(path);
            known.or_else(|| listener.write().stamp(path))
        };
        match self.listener().and_then(heard) {
            Some(heard) => Ok(heard),
            None => Ok(present(fs::metadata(path))?.as_ref().map(Stamp::of)),
        }
    }

    /// The stamps of paths that have no link in them, if all are there and can be heard.
    pub fn heard(&self, paths: &[PathBuf]) -> Option<Vec<Stamp>> {
        self.listen();
        self.listener()?.write().stamps(paths)
    }

    /// Gives back the watches at and beneath `path`.
    pub fn forget(&self, path: &Path) {
        self.listener().into_iter().for_each(|listener| listener.write().forget(path.as_os_str()));
    }

    /// While this stays the same, so does every stamp that has been given.
    pub(super) fn count(&self) -> Option<u64> {
        self.listener().map(|listener| listener.read().count())
    }

    /// The kernel is asked once for all the stamps that `look` takes, so none is older than this call. It must not
    /// look at another home.
    pub fn at_one_moment<T>(&self, look: impl FnOnce() -> T) -> T {
        struct Restore(bool);
        impl Drop for Restore {
            fn drop(&mut self) {
                HAS_CAUGHT_UP.set(self.0);
            }
        }
        self.listener();
        let _after = Restore(HAS_CAUGHT_UP.replace(true));
        look()
    }

    /// With all that the kernel has told of. Most calls only read it, and so do not wait for each other.
    fn listener(&self) -> Option<&RwLock<Listener>> {
        let listener = self.0.get()?.as_ref()?;
        let news = if HAS_CAUGHT_UP.get() { None } else { listener.read().news() };
        if let Some(is_in_doubt) = news {
            listener.write().catch_up(is_in_doubt);
        }
        Some(listener)
    }
}

impl std::fmt::Debug for Changes {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("Changes").finish_non_exhaustive()
    }
}

#[cfg(not(target_os = "linux"))]
enum Listener {}

#[cfg(not(target_os = "linux"))]
impl Listener {
    fn new(_: usize) -> Option<Self> {
        None
    }

    fn stamp(&mut self, _: &Path) -> Option<Option<Stamp>> {
        match *self {}
    }

    fn stamps(&mut self, _: &[PathBuf]) -> Option<Vec<Stamp>> {
        match *self {}
    }

    fn forget(&mut self, _: &std::ffi::OsStr) {
        match *self {}
    }

    fn known_stamp(&self, _: &Path) -> Option<Option<Stamp>> {
        match *self {}
    }

    fn news(&self) -> Option<bool> {
        match *self {}
    }

    fn catch_up(&mut self, _: bool) {
        match *self {}
    }

    fn count(&self) -> u64 {
        match *self {}
    }
}
