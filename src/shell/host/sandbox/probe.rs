//! Finds the runner that works on this machine, by making each confine a real command.

use std::sync::OnceLock;
use std::time::Duration;
use std::{fs, io};

use super::environment;
use super::process::{Process, SupervisorLink};
use super::runner::Runner;
use super::wire::{Assignment, Ending, Program, Task};
use crate::shell::confinement::Confinement;

const CANDIDATES: &[Runner] =
    if cfg!(target_os = "macos") { &[Runner::Seatbelt] } else { &[Runner::Bubblewrap, Runner::Landlock] };

/// What trying the runners showed.
#[derive(Debug)]
pub struct Probe {
    /// The first that worked.
    pub runner: Option<Runner>,
    /// Those tried before it, and why each failed.
    pub failures: Vec<(Runner, String)>,
}

/// Tries each runner in order of preference. Nothing is left behind.
pub fn probe_sandbox() -> Probe {
    let mut failures = Vec::new();
    let runner = CANDIDATES
        .iter()
        .copied()
        .find(|runner| try_out(*runner).map_err(|error| failures.push((*runner, error.to_string()))).is_ok());
    Probe { runner, failures }
}

/// Only success is remembered, so installing a runner needs no restart.
pub(super) fn chosen() -> Result<Runner, String> {
    static CHOSEN: OnceLock<Runner> = OnceLock::new();
    if let Some(runner) = CHOSEN.get() {
        return Ok(*runner);
    }
    let Probe { runner, failures } = probe_sandbox();
    let reasons =
        || failures.iter().map(|(runner, why)| format!("{runner}: {why}")).collect::<Vec<_>>().join("; ");
    runner.map(|runner| *CHOSEN.get_or_init(|| runner)).ok_or_else(reasons)
}

fn try_out(runner: Runner) -> io::Result<()> {
    let folder = tempfile::tempdir()?;
    let base = folder.path().canonicalize()?;
    fs::create_dir(base.join("open"))?;
    fs::write(base.join("hidden"), "")?;
    let confinement = Confinement {
        writable: vec![base.join("open")],
        hidden: vec![base.join("hidden")],
        protected: vec![],
    };
    let script = "echo >open/made && ! (echo >made) && ! (true <hidden)";
    let program = Program {
        arguments: ["/bin/sh", "-c", script].map(String::from).into(),
        workdir: base.clone(),
        environment: environment::inherited(true),
        on_terminal: false,
    };
    let order = Assignment { sandbox: Some((runner, confinement)), task: Task::Program(program) };
    let (link, far_end) = SupervisorLink::new()?;
    let (report, _) = Process::start(&order, far_end)?.serve(&order, &link, Some(Duration::from_secs(30)));
    match report {
        Ending::Exited { code: Some(0), .. } if base.join("open/made").exists() => Ok(()),
        Ending::NotConfined(why) | Ending::NotStarted(why) => Err(io::Error::other(why)),
        _ => Err(io::Error::other("a trial command was not confined as asked")),
    }
}
