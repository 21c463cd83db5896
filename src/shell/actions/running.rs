//! Commands and the file tools. An action's sandbox is derived from the mode in its request, so the two cannot differ.

use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::context::{Acting, Places, and_above, texts};
use crate::base::Code;
use crate::guard::{Action, EmployeeAttributes, InCall};
use crate::home::{Preset, Threat};
use crate::policy::{NoFacts, Reference, TypedRequest, signatures};
use crate::shell::confinement::Confinement;
use crate::shell::session::ShellSessionAttributes;
use crate::shell::setting::Setting;

signatures! {
    pub const EXEC = "exec": EmployeeAttributes, ShellSessionAttributes, InCall<Acting<ExecContext>>;
    pub const READ_FILE = "read_file": EmployeeAttributes, ShellSessionAttributes, InCall<Acting<FileContext>>;
    pub const WRITE_FILE = "write_file": EmployeeAttributes, ShellSessionAttributes, InCall<Acting<WriteFileContext>>;
    const KEEP_COMMAND = "keep_command": EmployeeAttributes, ShellSessionAttributes, KeepCommandContext;
    const KILL_JOB = "kill_job": EmployeeAttributes, ShellSessionAttributes, NoFacts;
}

/// How many background jobs of one session may run at once.
const MAX_JOBS: usize = 10;

/// Where a command's input and output go.
#[derive(Clone, Debug)]
pub enum Streams {
    /// It reads nothing, and the call waits for its output.
    Captured,
    /// As `Captured`, but as a job beside `jobs` others.
    Background { jobs: usize },
    /// It is a whole agent on this process's terminal, with more variables and places of its own to write.
    Terminal { variables: Vec<(String, String)>, state: Vec<PathBuf> },
}

/// Run a program.
#[derive(Debug)]
pub struct Exec {
    pub setting: Setting,
    pub mode: Preset,
    pub arguments: Vec<String>,
    pub workdir: PathBuf,
    pub time_limit: Option<Duration>,
    pub streams: Streams,
}

#[derive(Serialize, JsonSchema)]
pub struct ExecContext {
    command: String,
    workdir: String,
    state: Vec<String>,
    jobs: Option<JobCount>,
}

#[derive(Serialize, JsonSchema)]
struct JobCount {
    running: usize,
    max: usize,
}

impl Exec {
    pub fn confinement(&self) -> Option<Confinement> {
        let mut confinement = self.setting.confinement(self.mode)?;
        confinement.writable.extend_from_slice(self.state());
        confinement.protected.retain(|path| !self.state().contains(path));
        Some(confinement)
    }

    fn state(&self) -> &[PathBuf] {
        if let Streams::Terminal { state, .. } = &self.streams { state } else { &[] }
    }

    /// The command line that `bash` was given, or the program's words quoted as one.
    fn command(&self) -> String {
        match (&self.streams, self.arguments.last()) {
            (Streams::Captured | Streams::Background { .. }, Some(script)) => script.clone(),
            _ => shlex::try_join(self.arguments.iter().map(String::as_str)).unwrap_or_default(),
        }
    }
}

impl Action for Exec {
    fn requests(&self) -> Vec<TypedRequest> {
        let context = ExecContext {
            command: self.command(),
            workdir: self.workdir.to_string_lossy().into_owned(),
            state: texts(self.state()),
            jobs: if let Streams::Background { jobs } = self.streams {
                Some(JobCount { running: jobs, max: MAX_JOBS })
            } else {
                None
            },
        };
        vec![self.setting.request(EXEC, self.setting.acting(self.mode, context))]
    }

    fn detail(&self, code: Code) -> Option<String> {
        self.setting.detail(code)
    }
}

/// Whether a command that runs in `mode`, and started while the preset was `started_under`, may go on.
pub struct KeepCommand {
    pub setting: Setting,
    pub mode: Preset,
    pub started_under: Preset,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct KeepCommandContext {
    threat: Reference<Threat>,
    mode: Reference<Preset>,
    started_under: Reference<Preset>,
    places: Places,
}

impl Action for KeepCommand {
    fn requests(&self) -> Vec<TypedRequest> {
        let context = KeepCommandContext {
            threat: Reference::to(&self.setting.call.threat),
            mode: Reference::to(&self.mode),
            started_under: Reference::to(&self.started_under),
            places: self.setting.places(),
        };
        vec![self.setting.request(KEEP_COMMAND, context)]
    }
}

/// Its request has no tool and no approval, so that nothing can stand in its way.
pub struct KillJob {
    pub setting: Setting,
    pub job_id: String,
}

impl Action for KillJob {
    fn requests(&self) -> Vec<TypedRequest> {
        vec![self.setting.request(KILL_JOB, NoFacts {})]
    }
}

/// What a file tool does. `seen` is the digest that the session last saw of the file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum FileOperation {
    Read { offset: Option<usize>, limit: Option<usize> },
    Write { content: String, seen: Option<String> },
    Edit { old_string: String, new_string: String, replace_all: bool, seen: Option<String> },
}

/// Read or change one file, named by a path without links.
#[derive(Debug)]
pub struct FileAccess {
    pub setting: Setting,
    pub mode: Preset,
    pub path: PathBuf,
    pub operation: FileOperation,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FileContext {
    path: String,
    path_and_above: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct WriteFileContext {
    #[serde(flatten)]
    file: FileContext,
    writable: Vec<String>,
    protected: Vec<String>,
}

impl Action for FileAccess {
    fn requests(&self) -> Vec<TypedRequest> {
        let Self { setting, mode, path, .. } = self;
        let file =
            || FileContext { path: path.to_string_lossy().into_owned(), path_and_above: and_above(path) };
        let read = || setting.request(READ_FILE, setting.acting(*mode, file()));
        let write = || {
            let limits = setting.confinement(Preset::WorkspaceWrite).unwrap_or_default();
            let context = WriteFileContext {
                file: file(),
                writable: texts(&limits.writable),
                protected: texts(&limits.protected),
            };
            setting.request(WRITE_FILE, setting.acting(*mode, context))
        };
        match self.operation {
            FileOperation::Read { .. } => vec![read()],
            FileOperation::Write { .. } => vec![write()],
            // A failed edit tells what the file holds.
            FileOperation::Edit { .. } => vec![write(), read()],
        }
    }

    fn detail(&self, code: Code) -> Option<String> {
        self.setting.detail(code)
    }
}
