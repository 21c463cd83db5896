//! The browser use cases.

use std::sync::Arc;

use super::Gateway;
use crate::domain::{Code, Refusal};
use crate::host::Launch;

#[derive(Default)]
pub struct Browsers;

pub struct Browser;

impl Browser {
    pub async fn close(&self) {}

    pub fn is_alive(&self) -> bool {
        false
    }
}

impl Gateway {
    pub(super) async fn launch_browser(self: &Arc<Self>, _: Launch) -> Result<Browser, Refusal> {
        Err(Refusal::new(Code::RuntimeUnavailable, "This build has no Docker runtime."))
    }

    pub(super) async fn sweep_containers(self: &Arc<Self>) {}
}
