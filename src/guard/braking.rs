//! The one way to apply a brake that has had its permit.

use super::pipeline::Guard;
use crate::base::Refusal;
use crate::home::{Brake, Home};

impl Guard {
    /// In a serving gateway `brake` holds at once, and `store` is repeated until it succeeds. Any other process is about
    /// to end, so it has only the disk, and reports a failure.
    pub fn brake(
        &self,
        brake: Brake,
        store: impl Fn(&Home) -> Result<(), Refusal> + Send + 'static,
    ) -> Result<(), Refusal> {
        if self.presence.id().is_none() {
            return store(self.home());
        }
        let home = self.home().clone();
        self.settings.brakes.apply(brake, move || store(&home));
        Ok(())
    }
}
