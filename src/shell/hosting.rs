//! Another MCP server's process, in the sandbox that a command gets.
//!
//! It sees its own program and the paths that it was given, and has no root. Its employee's `hide` and limits bind it, and
//! none of that employee's roots, grants, variables or folders is its own.

use std::collections::BTreeMap;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use tokio::sync::Semaphore;

use super::Shells;
use super::actions::{CallsServer, ServerPlan, StartsServer, agents_write, overlapping};
use super::confinement::Confinement;
use super::connections::Connections;
use super::escalation::Asked;
use super::facts::untrusted_by;
use super::host::checkpoints::Recording;
use super::host::is_folder;
use super::host::lookout::Purpose;
use super::host::program::{ProgramFiles, identities};
use super::host::quota::UsageFacts;
use super::host::sandbox::{Running, Sandboxes};
use super::host::scratch::server_scratch_folder;
use super::live::MAX_CONNECTIONS;
use super::session::ShellSession;
use super::setting::Setting;
use super::viewing::Viewer;
use crate::base::{Code, EmployeeName, Reach, Refusal, ShellSessionId};
use crate::guard::{Audience, Caller, Permit};
use crate::home::{AgentConfig, Preset, ServerLaunch, Settings, resolve};
use crate::network::Traffic;
use crate::sessions::ChangedPaths;

/// Dropping it ends the process.
pub struct HostedServer {
    running: Running,
    connections: Connections,
    sandboxes: Sandboxes,
    viewer: Viewer,
    /// As it was at the start.
    setting: Setting,
    confinement: Confinement,
    program: Vec<PathBuf>,
    folders: Vec<Option<(u64, u64, Option<std::time::SystemTime>)>>,
    scratch_bytes_at_start: u64,
}

/// The checkpoints before one call.
pub struct CallCheckpoints(Vec<Recording>);

impl Shells {
    /// `secrets` are variables too. It blocks.
    pub fn plan_server(
        &self,
        caller: &Caller,
        launch: &ServerLaunch,
        secrets: &BTreeMap<String, String>,
    ) -> Result<ServerPlan, Refusal> {
        // A command could have put a link there, to choose what the server gets.
        let is_gone = |path: &&PathBuf| {
            !resolve(path).is_ok_and(|it| it.links.is_empty()) || identities(&[(*path).clone()]) == [None]
        };
        if let Some(path) = launch.readable.iter().chain(&launch.writable).find(is_gone) {
            let message = format!(
                "The server was given {}, which is gone or has become a link. An operator can put it back, or add the \
                 server again.",
                path.display()
            );
            return Err(Refusal::new(Code::ServerUnavailable, message));
        }
        let variables: BTreeMap<_, _> = launch.variables.clone().into_iter().chain(secrets.clone()).collect();
        let files = ProgramFiles::of(&launch.command, &variables);
        let program = files.code();
        let session = ShellSession {
            id: ShellSessionId::random(),
            employee: caller.employee.clone(),
            root: PathBuf::new(),
            preset: Preset::WorkspaceWrite,
            started_at: self.guard.now(),
            paused: false,
            stopped: false,
            run_token: None,
            program: None,
            token_id: None,
            chosen: None,
            taken_up: 0,
            taken_by: None,
        };
        let mut setting = self.server_setting(caller, launch, session)?;
        setting.scratch = server_scratch_folder(&setting.scratch);
        setting.readable.extend(files.shown.into_iter().chain(files.beside));
        setting.links.extend(files.links);
        let view = Viewer::default().view(
            &setting,
            Preset::WorkspaceWrite,
            &Asked::default(),
            &[],
            Purpose::Changing,
        )?;
        let view =
            view.ok_or_else(|| Refusal::new(Code::Internal, "The server would have had no sandbox."))?;
        Ok(ServerPlan { setting, view, arguments: launch.command.clone(), variables, program })
    }

    /// Also gives the pipes to its input and from its output. It blocks.
    pub fn start_server(
        &self,
        permit: &Permit<impl StartsServer>,
        traffic: Traffic,
    ) -> Result<Option<(HostedServer, [OwnedFd; 2])>, Refusal> {
        let Some(ServerPlan { setting, view, program, .. }) = permit.action().plan() else { return Ok(None) };
        let (sandboxes, folders) = (Sandboxes::new(self.quota(setting)), identities(&given(setting)));
        sandboxes.quota.scratch.is_passing.store(true, Ordering::Relaxed);
        let expose = || self.guard.expose(&setting.call, setting.outlook(Some(view)), false);
        let exposure = permit.action().is_an_employees().then(expose).transpose()?;
        let (running, pipes) = sandboxes.serve(permit, exposure)?;
        let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        let hosted = HostedServer {
            running,
            connections: Connections::new(traffic, Arc::clone(&sandboxes.names), room, None, None),
            scratch_bytes_at_start: sandboxes.quota.scratch_bytes_last(),
            sandboxes,
            viewer: Viewer::default(),
            setting: setting.clone(),
            confinement: view.confinement.clone(),
            program: program.clone(),
            folders,
        };
        Ok(Some((hosted, pipes)))
    }

    /// Whoever else can read what a call of this server may write.
    pub fn audience_of_server(&self, employee: &EmployeeName, launch: &ServerLaunch) -> Option<Audience> {
        (!launch.writable.is_empty())
            .then(|| self.untrusted(launch.writable.iter()).audience(employee, &launch.writable))?
    }

    /// What agents can write of its program by now, and what it uses.
    pub fn facts_of_server(
        &self,
        hosted: &HostedServer,
        launch: &ServerLaunch,
    ) -> Result<(Vec<String>, UsageFacts), Refusal> {
        let now = self.setting_by_now(hosted, launch)?;
        Ok((
            agents_write(&now, &hosted.program),
            hosted.sandboxes.quota.usage(&now.limits, hosted.scratch_bytes_at_start),
        ))
    }

    /// False if a new process would get another sandbox: more is hidden, or a folder has been replaced.
    pub fn still_fits(&self, hosted: &HostedServer, launch: &ServerLaunch) -> bool {
        let hides_nothing = || self.shell_config(&hosted.setting.session.employee).hide.is_empty();
        let is_covered = || {
            let uncovered = self
                .setting_by_now(hosted, launch)
                .and_then(|now| hosted.viewer.uncovered(&now, &hosted.confinement, Purpose::Reading));
            uncovered.is_ok_and(|paths| paths.is_empty()) && hosted.running.uncovered().is_empty()
        };
        identities(&given(&hosted.setting)) == hosted.folders && (hides_nothing() || is_covered())
    }

    /// Takes a checkpoint of each folder that the server can write. It blocks.
    pub fn checkpoint_call(
        &self,
        hosted: &HostedServer,
        permit: &Permit<impl CallsServer>,
    ) -> Result<CallCheckpoints, Refusal> {
        let (setting, mut recordings) = (&hosted.setting, Vec::new());
        let config = self.shell_config(&setting.session.employee);
        for folder in setting.writable.iter().filter(|it| config.max_checkpoint_mib > 0 && is_folder(it)) {
            let store = self.shelf.of(&setting.call.employee, folder);
            recordings.extend(store.record_call(permit, setting, self.coverage(&config, folder, &[]))?);
        }
        Ok(CallCheckpoints(recordings))
    }

    fn setting_by_now(&self, hosted: &HostedServer, launch: &ServerLaunch) -> Result<Setting, Refusal> {
        let Setting { call, session, .. } = &hosted.setting;
        self.server_setting(&Caller::new(session.employee.clone(), call.tool), launch, session.clone())
    }

    fn server_setting(
        &self,
        caller: &Caller,
        launch: &ServerLaunch,
        session: ShellSession,
    ) -> Result<Setting, Refusal> {
        let mut gathered = self.guard.gather(caller)?;
        // A relative entry of `hide` counts in each root, and so in each of the server's folders too.
        let folders = launch.writable.iter().chain(&launch.readable).map(|path| path.display().to_string());
        let mut config =
            AgentConfig { readable: Vec::new(), writable: Vec::new(), ..AgentConfig::clone(&gathered.agent) };
        if self.guard.settings.agent(&caller.employee).is_none() {
            config = AgentConfig::of_nobody();
        }
        config.hide.extend(folders.flat_map(|folder| within(&folder, &gathered.agent.hide)));
        gathered.agent = Arc::new(config);
        let (readable, writable) = (launch.readable.clone(), launch.writable.clone());
        Ok(Setting {
            readable,
            writable,
            links: Vec::new(),
            granted: Reach::default(),
            ..self.setting_of(gathered, caller, session)?
        })
    }
}

/// The folders that the settings let employees or servers write, and that hold or lie in a part of this program.
pub fn rewritable_parts(settings: &Settings, launch: &ServerLaunch) -> Vec<String> {
    holding_a_part(&untrusted_by(settings).writable, launch)
}

/// Those of `folders` that hold or lie in a part of this program.
pub fn holding_a_part(folders: &[PathBuf], launch: &ServerLaunch) -> Vec<String> {
    overlapping(folders.iter(), &ProgramFiles::of(&launch.command, &launch.variables).code())
}

/// The relative entries of `hide` as they read in `folder`, but for those that count everywhere.
fn within(folder: &str, hide: &[String]) -> Vec<String> {
    let is_everywhere =
        |entry: &str| entry.starts_with("**/") || (entry.contains(['*', '?']) && !entry.contains('/'));
    let relative = hide.iter().filter(|entry| !entry.starts_with(['/', '~']) && !is_everywhere(entry));
    relative.map(|entry| format!("{}/{entry}", folder.trim_end_matches('/'))).collect()
}

fn given(setting: &Setting) -> Vec<PathBuf> {
    [&setting.readable[..], &setting.writable].concat()
}

impl HostedServer {
    /// Carries its connections until it has ended, and says how it did.
    pub async fn until_it_ends(&self) -> String {
        let exit = tokio::select! {
            exit = self.running.exit() => exit,
            () = self.connections.serve(&self.running) => return String::new(),
        };
        match exit.map(|exit| (exit.code, exit.signal)) {
            _ if self.sandboxes.quota.take_enforcement()[0] => "it went past `max_memory_mib`".to_owned(),
            Ok((Some(code), _)) => format!("it exited with status {code}"),
            Ok((_, signal)) => format!("it was ended by signal {}", signal.unwrap_or_default()),
            Err(refusal) => refusal.message,
        }
    }

    pub fn traffic(&self) -> &Traffic {
        &self.connections.traffic
    }

    /// What it has written to its standard error since this was last asked.
    pub fn take_errors(&self) -> String {
        self.running.take_output().stderr
    }

    /// The paths that it was kept from changing since this was last asked.
    pub fn take_refused(&self) -> Vec<String> {
        self.running.take_refused(|_| true).into_iter().map(|refused| refused.path).collect()
    }

    pub fn stop(&self) {
        self.connections.cut();
        self.running.stop();
    }
}

impl Drop for HostedServer {
    fn drop(&mut self) {
        self.stop();
    }
}

impl CallCheckpoints {
    /// Notes what the call has changed. It blocks.
    pub fn close(self) -> ChangedPaths {
        let found: Vec<_> = self.0.iter().map(Recording::changed).collect();
        drop(self);
        found.iter().map(|changed| changed.lock().clone()).fold(ChangedPaths::default(), ChangedPaths::with)
    }
}
