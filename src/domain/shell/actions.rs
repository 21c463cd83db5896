//! What can be done in and to a shell session, each with the request that decides it.
//!
//! An action's sandbox is derived from the mode in its request, so the two cannot differ.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::session::preset_fact;
use super::{Confinement, ShellSession};
use crate::domain::{Action, Call, Code, Entity, Facts, Operator, Preset, Request, SessionFacts};
use crate::facts;

/// How many background jobs of one session may run at once.
pub const MAX_JOBS: usize = 10;

/// Names in a root that git, editors and agents later run, outside any sandbox.
const RUN_LATER: [&str; 7] = [".git/hooks", ".mcp.json", ".claude", ".codex", ".cursor", ".vscode", ".envrc"];

/// An employee's call in a session, with what its configuration says at this moment.
#[derive(Clone, Debug)]
pub struct Setting {
    pub call: Call,
    pub session: ShellSession,
    pub max_preset: Preset,
    pub roots: Vec<PathBuf>,
    pub temporary_roots: Vec<PathBuf>,
    /// The home and what `hide` lists.
    pub hidden: Vec<PathBuf>,
    /// Where the links lie through which `hidden` was named.
    pub links_to_hidden: Vec<PathBuf>,
    pub ask_client: bool,
    /// Whether the person at the client has said yes to this very call.
    pub client_approved: bool,
}

impl Setting {
    pub fn preset(&self) -> Preset {
        self.session.preset_within(self.max_preset)
    }

    /// A request about the session, with no facts beyond those that every call has.
    pub fn view(&self) -> Request {
        self.request("view_shell", Facts::new())
    }

    /// Stopping a job carries no tool and no approval, so that nothing can stand in its way.
    pub fn kill_job(&self) -> Request {
        Request::new(self.call.employee.entity(None), "kill_job", self.entity(), Facts::new())
    }

    /// Whether a command that runs in `mode`, and started while the preset was `started_under`, may go on.
    pub fn keep(&self, mode: Preset, started_under: Preset) -> Request {
        let context = facts! {
            "threat": self.call.threat.fact(),
            "mode": preset_fact(mode),
            "startedUnder": preset_fact(started_under),
            "places": self.places(),
        };
        Request::new(self.call.employee.entity(None), "keep_command", self.entity(), context)
    }

    /// The limits of `mode`. Full access has none.
    pub fn confinement(&self, mode: Preset) -> Option<Confinement> {
        let root = &self.session.root;
        let mut confinement = Confinement { hidden: self.hidden.clone(), ..Confinement::default() };
        match mode {
            Preset::DangerFullAccess => return None,
            Preset::ReadOnly => {}
            Preset::WorkspaceWrite => {
                confinement.writable = [root].into_iter().chain(&self.temporary_roots).cloned().collect();
                confinement.protected = self.run_later();
            }
        }
        Some(confinement)
    }

    /// A client chooses the root, so the names count in the folders above it too, up to its entry in `roots`.
    fn run_later(&self) -> Vec<PathBuf> {
        let (root, mut protected) = (&self.session.root, Vec::new());
        for folder in root.ancestors() {
            let configuration = (self.session.found_repository || folder != root).then_some(".git/config");
            for path in RUN_LATER.into_iter().chain(configuration).map(|name| folder.join(name)) {
                if path.starts_with(root) {
                    protected.push(path);
                } else if root.starts_with(path) {
                    protected.push(root.clone());
                }
            }
            if self.roots.iter().any(|entry| entry == folder) {
                break;
            }
        }
        protected
    }

    fn entity(&self) -> Entity {
        self.session.entity(self.max_preset)
    }

    fn request(&self, action: &str, context: Facts) -> Request {
        self.call.request(action, self.entity(), context)
    }

    fn places(&self) -> Facts {
        facts! {
            "rootAndAbove": and_above(&self.session.root),
            "roots": texts(&self.roots),
            "hidden": texts(&self.hidden),
        }
    }

    /// The facts of a call that may ask for more than the preset.
    fn acting(&self, mode: Preset, mut context: Facts) -> Facts {
        context.extend(facts! {
            "mode": preset_fact(mode),
            "places": self.places(),
            "askClient": self.ask_client,
            "clientApproved": self.client_approved,
        });
        context
    }

    fn detail(&self, code: Code) -> Option<String> {
        let figures = || {
            let (root, preset, roots) = (self.session.root.display(), self.preset(), texts(&self.roots));
            format!("(Root: {root}. Preset: {preset}, at most {}. Your roots: {roots:?}.)", self.max_preset)
        };
        self.call.detail(code).or_else(|| (code == Code::SandboxDenied).then(figures))
    }
}

fn texts(paths: &[PathBuf]) -> Vec<String> {
    paths.iter().map(|path| path.to_string_lossy().into_owned()).collect()
}

fn and_above(path: &Path) -> Vec<String> {
    path.ancestors().map(|path| path.to_string_lossy().into_owned()).collect()
}

/// Start the session, or take it up again.
#[derive(Debug)]
pub struct Open {
    pub setting: Setting,
    pub fresh: bool,
}

impl Action for Open {
    fn requests(&self) -> Vec<Request> {
        let start = || self.setting.request("open_shell", facts! { "places": self.setting.places() });
        vec![if self.fresh { start() } else { self.setting.view() }]
    }

    fn detail(&self, code: Code) -> Option<String> {
        self.setting.detail(code)
    }
}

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
    fn requests(&self) -> Vec<Request> {
        let mut context = facts! {
            "command": self.command(),
            "workdir": self.workdir.to_string_lossy(),
            "state": texts(self.state()),
        };
        if let Streams::Background { jobs } = self.streams {
            context.extend(facts! { "jobs": facts! { "running": jobs, "max": MAX_JOBS } });
        }
        vec![self.setting.request("exec", self.setting.acting(self.mode, context))]
    }

    fn detail(&self, code: Code) -> Option<String> {
        self.setting.detail(code)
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

impl Action for FileAccess {
    fn requests(&self) -> Vec<Request> {
        let file = facts! { "path": self.path.to_string_lossy(), "pathAndAbove": and_above(&self.path) };
        let context = self.setting.acting(self.mode, file);
        let read = || self.setting.request("read_file", context.clone());
        let write = || {
            let limits = self.setting.confinement(Preset::WorkspaceWrite).unwrap_or_default();
            let mut context = context.clone();
            context.extend(
                facts! { "writable": texts(&limits.writable), "protected": texts(&limits.protected) },
            );
            self.setting.request("write_file", context)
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

/// An employee changes its own session's preset.
#[derive(Debug)]
pub struct ChangePreset {
    pub setting: Setting,
    pub preset: Preset,
}

impl Action for ChangePreset {
    fn requests(&self) -> Vec<Request> {
        vec![self.setting.request("change_preset", facts! { "mode": preset_fact(self.preset) })]
    }

    fn detail(&self, code: Code) -> Option<String> {
        self.setting.detail(code)
    }
}

/// An operator changes a session's preset.
#[derive(Debug)]
pub struct SetPreset {
    pub operator: Operator,
    pub session: ShellSession,
    pub max_preset: Preset,
    pub preset: Preset,
    pub acknowledged: bool,
}

impl Action for SetPreset {
    fn requests(&self) -> Vec<Request> {
        let context = facts! { "mode": preset_fact(self.preset), "acknowledged": self.acknowledged };
        vec![Request::new(
            self.operator.entity(),
            "set_preset",
            self.session.entity(self.max_preset),
            context,
        )]
    }

    fn is_brake(&self) -> bool {
        self.preset < self.session.preset
    }
}

/// An operator changes the preset that later sessions start with.
#[derive(Debug)]
pub struct SetDefault {
    pub operator: Operator,
    pub preset: Preset,
    pub acknowledged: bool,
}

impl Action for SetDefault {
    fn requests(&self) -> Vec<Request> {
        let context = facts! { "mode": preset_fact(self.preset), "acknowledged": self.acknowledged };
        vec![Request::new(self.operator.entity(), "set_default_preset", Entity::gateway(), context)]
    }
}

/// What an operator can do to a live session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Steer {
    Pause,
    Resume,
    #[strum(serialize = "end")]
    Stop,
}

/// An operator pauses, resumes or stops a session, under the same rules as a computer session.
#[derive(Debug)]
pub struct SteerSession {
    pub operator: Operator,
    pub session: ShellSession,
    pub steer: Steer,
}

impl Action for SteerSession {
    fn requests(&self) -> Vec<Request> {
        let ShellSession { id, employee, paused, stopped, .. } = &self.session;
        let session = SessionFacts { id: id.to_string(), running: !stopped, paused: *paused, lease: None };
        vec![Request::new(self.operator.entity(), self.steer.into(), session.entity(employee), Facts::new())]
    }

    fn is_brake(&self) -> bool {
        self.steer != Steer::Resume
    }
}
