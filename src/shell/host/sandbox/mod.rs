//! Runs what a Permit allows, inside the sandbox that the Permit describes.
//!
//! ```text
//! gateway ── socket ──▶ [runner ─▶] supervisor ─▶ command, or file operation
//! ```
//!
//! If the sandbox cannot be built whole, nothing runs: there is no weaker one to fall back to.

mod bubblewrap;
mod environment;
mod files;
mod inherited;
#[cfg(target_os = "linux")]
mod metadata;
mod output;
mod paths;
mod probe;
mod process;
#[cfg(target_os = "linux")]
mod restrict;
mod runner;
mod running;
mod seatbelt;
mod supervisor;
mod wire;

use std::path::Path;
use std::time::Duration;

pub use files::ShownLines;
pub use output::Output;
pub use probe::probe_sandbox;
pub use runner::Runner;
pub use running::{CommandExit, Running};
pub use supervisor::supervise_if_asked;

use self::running::unavailable;
use self::wire::{Program, Task};
use crate::base::{Code, Refusal};
use crate::guard::Permit;
use crate::home::durable;
use crate::shell::actions::{Exec, FileAccess, Streams};
use crate::shell::confinement::Confinement;
use crate::shell::setting::Setting;

/// A file operation can be held up by a lock or a stalled file system.
const FILE_TIME_LIMIT: Duration = Duration::from_secs(20);

/// Starts a command.
pub fn exec(permit: Permit<Exec>) -> Result<Running, Refusal> {
    let exec = permit.into_action();
    let confinement = exec.confinement().map(|limits| keepable(limits, &exec.setting)).transpose()?;
    let session = &exec.setting.session;
    let mut environment = environment::inherited(confinement.is_some());
    // Operator commands refuse to run for whoever carries these.
    environment.insert("CEDARCHEST_AGENT_ID".to_owned(), session.employee.to_string());
    environment.insert("CEDARCHEST_SESSION_ID".to_owned(), session.id.to_string());
    let on_terminal = matches!(exec.streams, Streams::Terminal { .. });
    if let Streams::Terminal { variables, state } = exec.streams {
        for path in state.iter().filter(|path| !path.exists()) {
            durable::create_dirs(path).map_err(|cause| {
                Refusal::new(Code::InvalidPath, format!("{} cannot be made: {cause}.", path.display()))
            })?;
        }
        environment.extend(variables);
    }
    let program = Program { arguments: exec.arguments, workdir: exec.workdir, environment, on_terminal };
    Running::start(confinement, Task::Program(program), exec.time_limit)
}

/// Starts a file operation, in the sandbox that a command would get.
pub fn access_file(permit: Permit<FileAccess>) -> Result<Running, Refusal> {
    let FileAccess { setting, mode, path, operation } = permit.into_action();
    let confinement = setting.confinement(mode).map(|limits| keepable(limits, &setting)).transpose()?;
    Running::start(confinement, Task::File { path, operation }, Some(FILE_TIME_LIMIT))
}

/// Refuses limits that no runner could keep.
fn keepable(confinement: Confinement, setting: &Setting) -> Result<Confinement, Refusal> {
    if let Some(link) = setting.links_to_hidden.iter().find(|link| confinement.admits(link)) {
        return Err(unavailable(format!(
            "the home or a `hide` entry is named through the link {}, which a command could replace. Name \
             the real path",
            link.display()
        )));
    }
    let is_kernel = |path: &Path| {
        ["/proc", "/sys"].iter().any(|tree| path.starts_with(tree)) || Path::new("/dev").starts_with(path)
    };
    let is_hidden = |path: &Path| confinement.hidden.iter().any(|hidden| path.starts_with(hidden));
    match confinement.writable.iter().find(|path| is_kernel(path) || is_hidden(path)) {
        Some(path) => {
            Err(unavailable(format!("{} is hidden or the kernel's, and cannot be writable", path.display())))
        }
        None => Ok(confinement),
    }
}
