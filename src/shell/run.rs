//! Runs a whole agent program in a session's sandbox.
//!
//! The program gets a token of its own. It names that one session and dies with the run, so nothing
//! inside can open another session, resume a wider one, or pass for a client with a person at it.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::actions::{Exec, Streams};
use super::escalation::Asked;
use super::host::lookout::Purpose;
use super::host::sandbox::CommandExit;
use super::host::sessions;
use super::journal::shown;
use super::live::Live;
use super::seat::{Origin, Seat, stopped_by_cancellation};
use super::setting::Setting;
use super::{Shells, places};
use crate::base::secret::{random_hex, sha256_hex};
use crate::base::{Code, EmployeeName, Refusal, ShellSessionId};
use crate::guard::{Caller, ClientAnswer};
use crate::home::resolve;
use crate::network::{Doorway, Endpoint};
use crate::tool::{Arguments, ToolCall};

pub const RUN_TOKEN_PREFIX: &str = "run-";

/// What `cedarchest run` was asked to do.
#[derive(Debug)]
pub struct RunOptions {
    pub employee: EmployeeName,
    pub root: Option<PathBuf>,
    pub cwd: PathBuf,
    pub arguments: Vec<String>,
    /// Files and folders of the program's own, writable in any preset. Missing ones are made.
    pub state: Vec<PathBuf>,
    /// What it may connect to, besides the employee's `allowed_domains`.
    pub hosts: Vec<String>,
    /// The gateway whose MCP routes it may reach.
    pub gateway: Option<SocketAddr>,
    /// Where its hook has calls decided.
    pub hook: Doorway,
    pub variables: Vec<(String, String)>,
    /// The variable in which the program finds its token.
    pub token_variable: &'static str,
}

impl Shells {
    /// Also gives the last of the unlisted hosts that it tried.
    pub async fn run_agent(
        self: &Arc<Self>,
        launch: RunOptions,
        cancelled: CancellationToken,
    ) -> Result<(CommandExit, Vec<Endpoint>), Refusal> {
        let RunOptions {
            employee,
            root,
            cwd,
            arguments,
            state,
            hosts,
            gateway,
            hook,
            mut variables,
            token_variable,
        } = launch;
        let id = ShellSessionId::random();
        let token = format!("{RUN_TOKEN_PREFIX}{id}:{}", random_hex::<32>());
        let program = Some(shown(&arguments.join(" ")));
        let origin = Origin { root, program, cwd: Some(cwd), ..Origin::default() };
        let seat = Arc::new(Seat::for_run(Arc::clone(self), origin, id, sha256_hex(&token)));
        variables.push((token_variable.to_owned(), token));
        // The program brings a shell of its own, so whoever is denied `bash` is denied this.
        let caller = Caller::new(employee, "bash");
        let shown =
            [("command", json!(arguments)), ("state", json!(format!("{state:?}"))), ("hosts", json!(hosts))];
        let shown = Arguments::from_iter(shown.map(|(name, value)| (name.to_owned(), value)));
        let start = |caller| {
            let (seat, call) = (&seat, ToolCall { caller, cancelled: cancelled.clone() });
            let (arguments, state, hosts, variables, hook) =
                (arguments.clone(), state.clone(), hosts.clone(), variables.clone(), hook.clone());
            let start = move |shells: &Arc<Self>, live: &Live, setting: Setting| {
                let (given, mut state, mut folders) = (state, Vec::new(), Vec::new());
                for path in given.iter().map(|path| path.to_string_lossy()) {
                    let real = places::asked(&setting, &path)?.real;
                    folders.extend(path.ends_with('/').then(|| real.clone()));
                    state.push(real);
                }
                let mode = setting.preset();
                let view = live.viewer.view(&setting, mode, &Asked::default(), &state, Purpose::Changing)?;
                let exec = Exec {
                    mode,
                    readable: shells.readable(&setting, view.as_ref())?,
                    view,
                    setting,
                    arguments,
                    workdir: live.root.clone(),
                    time_limit: None,
                    streams: Streams::Terminal { variables, state, folders, hosts, gateway, hook },
                };
                shells.start(live, shells.guard.authorize(exec)?)
            };
            async move { seat.attempt(&call, start).await }
        };
        let started =
            self.gate.call(&caller, || seat.summary(&shown), async |_| ClientAnswer::Unsupported, start);
        let command = cancelled.run_until_cancelled(started).await.ok_or_else(stopped_by_cancellation)??;
        let exit = self.see_through(&command, &cancelled).await?;
        let blocked = command.connections.traffic.take_blocked().into_iter();
        Ok((exit, blocked.filter(|it| it.refusal.code == Code::HostDenied).map(|it| it.endpoint).collect()))
    }

    /// The root of a run that names none, if `cwd` is not in it.
    pub fn root_instead_of(&self, employee: &EmployeeName, cwd: &Path) -> Option<PathBuf> {
        let root = self.choose_root(employee, None, Some(cwd)).ok()?;
        (root.is_absolute() && !resolve(cwd).ok()?.real.starts_with(&root)).then_some(root)
    }

    /// The employee and the session of a token that a `cedarchest run`, still running, handed out.
    pub fn run_identity(&self, token: &str) -> Option<(EmployeeName, String)> {
        let home = self.guard.home();
        let id = token.strip_prefix(RUN_TOKEN_PREFIX)?.split_once(':')?.0.parse().ok()?;
        let session = sessions::load(home, &id).ok()??;
        let current =
            session.run_token? == sha256_hex(token) && !session.stopped && sessions::run_is_alive(home, &id);
        current.then(|| (session.employee, id.to_string()))
    }
}
