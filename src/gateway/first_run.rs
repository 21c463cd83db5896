//! Making a new home. This is start-up, so it needs no permit; it never replaces anything.

use std::io;

use super::Gateway;
use crate::config::Runtime;
use crate::domain::Refusal;
use crate::host::durable;

impl Gateway {
    pub fn make_home(&self) -> Result<(), Refusal> {
        durable::create_dirs(self.home().root()).map_err(|error| self.not_set_up(error))
    }

    pub fn write_first_config(&self, runtime: Runtime) -> Result<(), Refusal> {
        let text = format!(include_str!("first_config.toml"), runtime = runtime);
        durable::create_file(&self.home().config_file(), text).map_err(|error| self.not_set_up(error))
    }

    fn not_set_up(&self, error: io::Error) -> Refusal {
        Refusal::storage(format!("set up {}", self.home().root().display()), error)
    }
}
