//! The seam through which tests fail a chosen I/O step. A release build has no way to install a hook.

use std::io;
use std::sync::Arc;

type Hook = dyn Fn(&'static str) -> io::Result<()> + Send + Sync;

#[derive(Clone, Default)]
pub struct Faults(Option<Arc<Hook>>);

impl Faults {
    /// `hook` runs before every step that changes the disk, and fails that step by returning an error.
    #[cfg(feature = "internals")]
    pub fn new(hook: impl Fn(&'static str) -> io::Result<()> + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(hook)))
    }

    pub fn step(&self, name: &'static str) -> io::Result<()> {
        self.0.as_ref().map_or(Ok(()), |hook| hook(name))
    }
}
