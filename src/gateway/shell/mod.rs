//! The shell's use cases.

pub use crate::host::sandbox::supervise_if_asked;

#[derive(Default)]
pub struct Shells;

impl super::Gateway {
    pub(super) async fn end_shell_sessions(&self) {}
}
