//! A security row for each change of settings, employees or policies that a serving gateway loads.

use super::pipeline::Guard;
use crate::audit::{SecurityEvent, Severity};
use crate::home::SettingsChange;

impl SecurityEvent for SettingsChange {
    fn heading(&self) -> (&'static str, Severity) {
        ("settings_changed", Severity::Info)
    }
}

/// A file does not say who edited it, so these rows name nobody.
impl Guard {
    pub fn begin_logging_settings(&self) {
        self.loaded.begin(&self.settings, |change| self.log_change(&change));
    }

    pub fn log_changed_settings(&self) {
        self.loaded.catch_up(&self.settings, |change| self.log_change(&change));
    }

    /// Every gateway of a fleet loads the same change.
    fn log_change(&self, change: &SettingsChange) {
        if self.home().fleet().is_none() || self.presence.maintains_the_stores() {
            self.record("", change);
        }
    }
}
