//! The shell's use cases.
//!
//! A connection has a [`Seat`], which opens its session at the first call. Every call then gathers
//! its facts afresh (`facts`), is decided and perhaps put to a person (`step`), and only then runs.

mod commands;
mod facts;
mod files;
mod jobs;
mod operators;
mod places;
mod presets;
mod run;
mod seat;
mod step;

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Instant;

use parking_lot::Mutex;
use tokio_util::task::TaskTracker;

pub use commands::Bash;
pub use facts::preset_from_environment;
pub use operators::{DefaultPreset, ShellSessionView};
pub use run::Launch;
pub use seat::{Origin, Seat};
pub use step::{Asker, ShellCall};

use self::seat::Live;
use super::Gateway;
use crate::domain::shell::ShellSessionId;
pub use crate::domain::shell::Steer;
use crate::domain::{Caller, Preset};
pub use crate::host::sandbox::supervise_if_asked;

/// The sessions that this process has open.
#[derive(Default)]
pub struct Shells {
    live: Mutex<HashMap<ShellSessionId, Weak<Live>>>,
    commands: TaskTracker,
    pruned_at: Mutex<Option<Instant>>,
}

impl Shells {
    fn find(&self, id: &ShellSessionId) -> Option<Arc<Live>> {
        self.live.lock().get(id).and_then(Weak::upgrade).filter(|live| !live.has_ended())
    }
}

impl Gateway {
    /// Ends the sessions in which not even a read-only command could go on.
    pub(super) fn tend_shell_sessions(&self) {
        let open: Vec<_> = self.shells.live.lock().values().filter_map(Weak::upgrade).collect();
        let keep = |live: &Live| {
            let session = self.shell_session(&live.id)?;
            let setting = self.shell_setting(&Caller::new(session.employee.clone(), "bash"), session)?;
            self.authorize(setting.keep(Preset::ReadOnly, setting.preset()))
        };
        open.iter().filter(|live| !live.has_ended() && keep(live).is_err()).for_each(|live| live.end());
    }

    /// Ends every command and job, and waits until they are gone. The sessions keep their presets
    /// and can be taken up again.
    pub(super) async fn end_shell_sessions(&self) {
        let live = std::mem::take(&mut *self.shells.live.lock());
        live.values().filter_map(Weak::upgrade).for_each(|live| live.end());
        // A closed tracker still tracks. Closing only lets `wait` return.
        self.shells.commands.close();
        self.shells.commands.wait().await;
    }
}
