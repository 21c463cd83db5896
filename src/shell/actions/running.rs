//! Commands and the file tools. An action owns its sandbox, and its request is derived from that.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::context::{Acting, Places, and_above, texts};
use crate::base::masking::{SecretKinds, kinds_in};
use crate::base::{Code, LabelDue, Needs, Reach};
use crate::guard::{Action, Audience, EmployeeAttributes, InCall, Seeing, TokenFacts};
use crate::home::{Preset, Threat};
use crate::network::{Doorway, Endpoint};
use crate::policy::{NoFacts, Reference, TypedRequest, signatures};
use crate::shell::confinement::{Openness, is_within};
use crate::shell::host::quota::UsageFacts;
use crate::shell::session::ShellSessionAttributes;
use crate::shell::setting::Setting;
use crate::shell::view::View;

signatures! {
    pub const EXEC = "exec": EmployeeAttributes, ShellSessionAttributes, InCall<Acting<ExecContext>>;
    pub const READ_FILE = "read_file": EmployeeAttributes, ShellSessionAttributes, InCall<Acting<FileContext>>;
    pub const WRITE_FILE = "write_file": EmployeeAttributes, ShellSessionAttributes, InCall<Acting<WriteFileContext>>;
    const KEEP_COMMAND = "keep_command": EmployeeAttributes, ShellSessionAttributes, KeepCommandContext;
    const KILL_JOB = "kill_job": EmployeeAttributes, ShellSessionAttributes, NoFacts;
}

/// How many background jobs of one employee may run at once.
const MAX_JOBS: usize = 10;

/// Where a command's input and output go.
#[derive(Clone, Debug)]
pub enum Streams {
    /// It reads nothing, and the call waits for its output.
    Captured,
    /// As `Captured`, but as a job beside `jobs` others.
    Background { jobs: usize },
    /// It is a whole agent on this process's terminal, with variables, places to write and hosts of its own.
    Terminal {
        variables: Vec<(String, String)>,
        state: Vec<PathBuf>,
        /// Those of `state` that were named as folders, with a `/` at the end.
        folders: Vec<PathBuf>,
        hosts: Vec<String>,
        gateway: Option<SocketAddr>,
        hook: Doorway,
    },
}

/// What a checkpoint is taken before.
pub trait MayChange {
    fn setting(&self) -> &Setting;

    /// Whether it can change anything at or beneath `folder`.
    fn reaches(&self, folder: &Path) -> bool;

    fn label(&self) -> String;

    /// Whether it is a command outside any sandbox.
    fn is_unconfined(&self) -> bool {
        false
    }
}

/// Run a program.
#[derive(Clone, Debug)]
pub struct Exec {
    pub setting: Setting,
    pub mode: Preset,
    /// Full access has none.
    pub view: Option<View>,
    pub arguments: Vec<String>,
    pub workdir: PathBuf,
    pub time_limit: Option<Duration>,
    pub streams: Streams,
    pub readable: Readable,
}

/// What a command can read.
#[derive(Clone, Debug)]
pub struct Readable {
    /// Those of its files.
    pub labels: Vec<LabelDue>,
    /// Among the paths that policies ask about.
    pub named: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExecContext {
    command: String,
    workdir: String,
    state: Vec<String>,
    jobs: Option<JobCount>,
    writes: Option<Vec<String>>,
    writable: Option<Vec<String>>,
    whole_agent: Option<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    can_read: Vec<String>,
    #[serde(skip_serializing_if = "SecretKinds::is_empty")]
    secrets: SecretKinds,
    audience: Option<Audience>,
}

#[derive(Serialize, JsonSchema)]
struct JobCount {
    running: usize,
    max: usize,
}

impl Exec {
    fn state(&self) -> &[PathBuf] {
        if let Streams::Terminal { state, .. } = &self.streams { state } else { &[] }
    }

    /// The command line that `bash` was given, or the program's words quoted as one.
    pub fn command(&self) -> String {
        match (&self.streams, self.arguments.last()) {
            (Streams::Captured | Streams::Background { .. }, Some(script)) => script.clone(),
            _ => shlex::try_join(self.arguments.iter().map(String::as_str)).unwrap_or_default(),
        }
    }
}

impl MayChange for Exec {
    fn is_unconfined(&self) -> bool {
        self.view.is_none()
    }

    fn setting(&self) -> &Setting {
        &self.setting
    }

    fn reaches(&self, folder: &Path) -> bool {
        self.view.as_ref().is_none_or(|View { confinement, .. }| {
            confinement.admits(folder)
                || confinement.zones.keys().any(|top| is_within(top, folder) && confinement.admits(top))
        })
    }

    fn label(&self) -> String {
        self.command()
    }
}

impl Action for Exec {
    fn requests(&self) -> Vec<TypedRequest> {
        let (setting, view) = (&self.setting, self.view.as_ref());
        let context = ExecContext {
            command: self.command(),
            workdir: self.workdir.to_string_lossy().into_owned(),
            state: texts(self.state()),
            jobs: if let Streams::Background { jobs } = self.streams {
                Some(JobCount { running: jobs, max: MAX_JOBS })
            } else {
                None
            },
            writes: view.map(|view| texts(&view.writes)),
            writable: view.map(|view| texts(&view.writable)),
            whole_agent: Some(matches!(self.streams, Streams::Terminal { .. })),
            can_read: self.readable.named.clone(),
            secrets: kinds_in(&self.command()),
            audience: setting.audience(&setting.changeable(view)),
        };
        let exec = setting.request(EXEC, setting.acting(self.mode, view, None, context));
        // So that nobody is asked about a host that is forbidden anyway, and one yes covers both.
        let hosts = view.into_iter().flat_map(|view| {
            view.named.hosts.iter().filter_map(move |host| Some((view, Endpoint::of_pattern(host)?)))
        });
        [exec]
            .into_iter()
            .chain(
                hosts.map(|(view, to)| setting.egress(setting.given_hosts(view)).request(&to, to.address())),
            )
            .collect()
    }

    fn needs(&self) -> Option<Needs> {
        let needs = self.setting.needs(self.mode, self.view.as_ref());
        let is_read_only = self.setting.call.employee.restraints.narrowed_to == Some(Preset::ReadOnly);
        Some(Needs { once_only: needs.once_only || (is_read_only && !self.state().is_empty()), ..needs })
    }

    fn detail(&self, code: Code) -> Option<String> {
        self.setting.detail(code)
    }

    fn carried(&self) -> Vec<LabelDue> {
        self.readable.labels.clone()
    }

    fn seeing(&self) -> Seeing {
        Seeing::AndActing
    }
}

/// A running command's own request, without those for its hosts.
pub struct ExecAgain(pub Exec);

impl Action for ExecAgain {
    fn requests(&self) -> Vec<TypedRequest> {
        self.0.requests().into_iter().take(1).collect()
    }

    fn needs(&self) -> Option<Needs> {
        self.0.needs()
    }
}

/// Whether a command that runs in `mode`, and started while the preset was `started_under`, may go on.
pub struct KeepCommand {
    pub setting: Setting,
    pub mode: Preset,
    pub started_under: Preset,
    pub whole_agent: bool,
    pub held: Reach,
    /// What it can read although it is hidden by now.
    pub uncovered: Vec<PathBuf>,
    pub usage: Option<UsageFacts>,
    pub token: Option<TokenFacts>,
    /// Whether it asks only to stay, with its processes stopped.
    pub frozen: bool,
    pub left: Option<LeftFacts>,
    pub inherited: Option<InheritedFacts>,
    pub labels_cleared: bool,
}

/// Of a command that started before its session was taken up.
#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InheritedFacts {
    pub asked_once: bool,
}

/// Of a session that has no client.
#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LeftFacts {
    pub since: i64,
    pub now: i64,
    pub run_ended: bool,
}

#[derive(Serialize, JsonSchema)]
struct HeldFacts {
    held: Reach,
    allowed: Reach,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct KeepCommandContext {
    threat: Reference<Threat>,
    mode: Reference<Preset>,
    started_under: Reference<Preset>,
    places: Places,
    whole_agent: Option<bool>,
    beyond: Option<HeldFacts>,
    usage: Option<UsageFacts>,
    token: Option<TokenFacts>,
    frozen: Option<bool>,
    left: Option<LeftFacts>,
    inherited: Option<InheritedFacts>,
    labels_cleared: Option<bool>,
}

impl Action for KeepCommand {
    fn requests(&self) -> Vec<TypedRequest> {
        let mut held = self.held.clone();
        held.read.extend(texts(&self.uncovered));
        let context = KeepCommandContext {
            threat: Reference::to(&self.setting.call.threat),
            mode: Reference::to(&self.mode),
            started_under: Reference::to(&self.started_under),
            places: self.setting.places(),
            whole_agent: Some(self.whole_agent),
            beyond: Some(HeldFacts { held, allowed: self.setting.allowed() }),
            usage: self.usage,
            token: self.token.clone(),
            frozen: Some(self.frozen),
            left: self.left,
            inherited: self.inherited,
            labels_cleared: self.labels_cleared.then_some(true),
        };
        vec![self.setting.request(KEEP_COMMAND, context)]
    }

    fn detail(&self, code: Code) -> Option<String> {
        let uncovered = self.uncovered.first().filter(|_| code == Code::SandboxDenied)?;
        Some(format!(
            "{} is hidden, and was made or replaced meanwhile. Start the command again.",
            uncovered.display()
        ))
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
    Read {
        offset: Option<usize>,
        column: Option<usize>,
        limit: Option<usize>,
    },
    Write {
        content: String,
        seen: Option<String>,
    },
    Edit {
        old_string: String,
        new_string: String,
        replace_all: bool,
        seen: Option<String>,
    },
    /// Gives the open file, whatever it holds.
    Open,
    /// A write whose content follows as a stream.
    Put {
        size: u64,
        sha256: String,
        seen: Option<String>,
    },
}

impl FileOperation {
    pub fn writes(&self) -> bool {
        !matches!(self, Self::Read { .. } | Self::Open)
    }

    /// A failed edit tells what the file holds.
    pub fn reads(&self) -> bool {
        !matches!(self, Self::Write { .. } | Self::Put { .. })
    }

    /// The text that it brings, if the call holds that.
    pub fn text(&self) -> &str {
        match self {
            Self::Write { content: text, .. } | Self::Edit { new_string: text, .. } => text,
            _ => "",
        }
    }

    pub fn new_bytes(&self) -> i64 {
        if let Self::Put { size, .. } = self { size.cast_signed() } else { self.text().len() as i64 }
    }
}

/// Read or change one file, named by a path without links.
#[derive(Debug)]
pub struct FileAccess {
    pub setting: Setting,
    pub mode: Preset,
    pub view: Option<View>,
    pub path: PathBuf,
    /// Whether other programs would run it.
    pub is_protected: bool,
    pub operation: FileOperation,
    /// The kinds in what it brings.
    pub secrets: SecretKinds,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FileContext {
    pub(super) path: String,
    pub(super) path_and_above: Vec<String>,
    /// Of the view, only the part that the path lies in.
    pub(super) visible: Option<Vec<String>>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WriteFileContext {
    #[serde(flatten)]
    pub(super) file: FileContext,
    pub(super) writable: Vec<String>,
    pub(super) protected: Vec<String>,
    pub(super) changed_outside: Option<bool>,
    #[serde(skip_serializing_if = "SecretKinds::is_empty")]
    pub(super) secrets: SecretKinds,
    pub(super) audience: Option<Audience>,
}

impl MayChange for FileAccess {
    fn setting(&self) -> &Setting {
        &self.setting
    }

    fn reaches(&self, folder: &Path) -> bool {
        self.operation.writes() && self.path.starts_with(folder)
    }

    fn label(&self) -> String {
        let path = self.path.strip_prefix(&self.setting.session.root).unwrap_or(&self.path);
        format!("{} {}", self.setting.call.tool, path.display())
    }
}

impl Action for FileAccess {
    fn requests(&self) -> Vec<TypedRequest> {
        let (Self { setting, mode, path, .. }, view) = (self, self.view.as_ref());
        let text = || path.to_string_lossy().into_owned();
        let zone = |view: &View| {
            let shown = view.confinement.zone(path).filter(|(_, zone)| zone.openness > Openness::Hidden);
            shown.map(|(top, _)| top.to_string_lossy().into_owned()).into_iter().collect()
        };
        let file = || FileContext { path: text(), path_and_above: and_above(path), visible: view.map(zone) };
        let read = || setting.request(READ_FILE, setting.acting(*mode, view, Some(path), file()));
        let write = || {
            let context = WriteFileContext {
                file: file(),
                writable: view.map(|view| texts(&view.writable)).unwrap_or_default(),
                protected: self.is_protected.then(text).into_iter().collect(),
                changed_outside: None,
                secrets: self.secrets.clone(),
                audience: setting.followed(view, path).and_then(|real| setting.audience(&[real])),
            };
            setting.request(WRITE_FILE, setting.acting(*mode, view, Some(path), context))
        };
        match self.operation {
            FileOperation::Read { .. } | FileOperation::Open => vec![read()],
            FileOperation::Write { .. } | FileOperation::Put { .. } => vec![write()],
            FileOperation::Edit { .. } => vec![write(), read()],
        }
    }

    fn needs(&self) -> Option<Needs> {
        Some(self.setting.needs(self.mode, self.view.as_ref()))
    }

    fn seeing(&self) -> Seeing {
        if self.operation.writes() { Seeing::AndActing } else { Seeing::AtOnce }
    }

    fn detail(&self, code: Code) -> Option<String> {
        self.setting.detail(code)
    }
}
