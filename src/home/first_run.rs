//! Making a new home. This is start-up, so it takes no decision; it never replaces anything.

use std::io;

use super::durable;
use super::layout::Home;
use super::site::Runtime;
use crate::base::Refusal;

impl Home {
    /// The first command on a machine needs this before its decision can be logged.
    pub fn create(&self) -> Result<(), Refusal> {
        durable::create_dirs(self.root()).map_err(|error| self.not_set_up(error))
    }

    pub fn write_first_config(&self, runtime: Runtime) -> Result<(), Refusal> {
        let text = format!(include_str!("first_config.toml"), runtime = runtime);
        self.alter(|files| files.create(&self.config_file(), text).map_err(|error| self.not_set_up(error)))
    }

    fn not_set_up(&self, error: io::Error) -> Refusal {
        Refusal::storage(format!("set up {}", self.root().display()), error)
    }
}
