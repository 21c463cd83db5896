//! Finds the runner that works on this machine, by making each confine a real command.

use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{fs, io};

use super::kept::{Fittings, OwnNetwork, Sandbox};
use super::link::Serving;
use super::runner::Runner;
use super::wire::{Ending, Program};
use crate::shell::confinement::{Confinement, Openness};

/// Enough for `sh` to start.
const SYSTEM: [&str; 7] = ["/usr", "/bin", "/lib", "/lib64", "/nix/store", "/gnu/store", "/System/Library"];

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
    fs::write(base.join("unseen"), "")?;
    let mut confinement = Confinement::default();
    for path in SYSTEM.map(std::path::Path::new) {
        match fs::read_link(path) {
            Ok(target) => confinement.links.push((path.into(), target)),
            Err(_) => confinement.show(path, Openness::Readable),
        }
    }
    confinement.show(&base.join("open"), Openness::Guarded);
    let script = "echo >made && ! (echo >../made) && ! (echo >.envrc) && ! (true <../unseen)";
    let arguments = ["/bin/sh", "-c", script].map(String::from).into();
    let program = Program { arguments, workdir: base.join("open"), ..Program::default() };
    let network =
        (runner == Runner::Bubblewrap).then(OwnNetwork::make).transpose()?.map(|(network, _)| network);
    let fittings =
        Fittings { network: network.as_ref(), desk: Some(fs::File::open(&base)?), ..Fittings::default() };
    let mut serving =
        Serving::start(Arc::new(Sandbox::build(Some((runner, confinement)), fittings)?), &program, None)?;
    match serving
        .serve(Some(Duration::from_secs(30)), &tokio::sync::mpsc::unbounded_channel().0, None, None)
        .0
    {
        Ending::Exited { code: Some(0), .. } if base.join("open/made").exists() => Ok(()),
        Ending::NotConfined(why) | Ending::NotStarted(why) => Err(io::Error::other(why)),
        Ending::Exited { .. } => Err(io::Error::other(format!(
            "a trial command was not confined as asked, which takes Linux 5.14 and a `ptrace_scope` below 2 ({})",
            serving.link.take_output(true).stderr.lines().next().unwrap_or_default()
        ))),
    }
}
