//! The two logs, and the commands that check and show them.

mod chain;
mod commands;
mod full_disk;
mod fuzzed;
mod keeping;
mod metrics;
mod ranges;
mod rows;
mod views;

use cedarchest::internals::{SecurityEvent, Severity};

/// A security event of any type, with any details.
#[derive(serde::Serialize)]
struct Event {
    #[serde(skip)]
    heading: (&'static str, Severity),
    #[serde(flatten)]
    details: serde_json::Value,
}

impl SecurityEvent for Event {
    fn heading(&self) -> (&'static str, Severity) {
        self.heading
    }
}
