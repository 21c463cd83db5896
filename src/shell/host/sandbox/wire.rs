//! What the gateway and a supervisor say to each other, as JSON on a socket that the command
//! never holds: one [`Assignment`] goes in, [`STARTED`] and one [`Ending`] come out.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::files::FileReport;
use super::runner::Runner;
use crate::shell::actions::FileOperation;
use crate::shell::confinement::Confinement;

/// The first argument of a supervisor. The second is its socket's descriptor.
pub(super) const SUPERVISE: &str = "--supervise";

/// Sent once the program runs inside its sandbox. It is white space to the JSON that follows.
pub(super) const STARTED: u8 = b'\n';

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Assignment {
    /// Absent only for Full access.
    pub sandbox: Option<(Runner, Confinement)>,
    pub task: Task,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Task {
    Program(Program),
    File { path: PathBuf, operation: FileOperation },
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Program {
    pub arguments: Vec<String>,
    pub workdir: PathBuf,
    pub environment: BTreeMap<String, String>,
    /// Whether it shares this process's terminal, instead of having its output captured.
    pub on_terminal: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Ending {
    Exited {
        code: Option<i32>,
        signal: Option<i32>,
    },
    File(FileReport),
    /// The sandbox stood, but the program or its working folder was not there.
    NotStarted(String),
    /// The sandbox could not be built, and nothing ran.
    NotConfined(String),
}
