//! Runs a whole agent program in a session's sandbox.
//!
//! The program gets a token of its own. It names that one session and dies with the run, so nothing
//! inside can open another session, resume a wider one, or pass for a client with a person at it.

use std::path::PathBuf;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::commands::Command;
use super::places;
use super::seat::{Origin, Seat};
use super::step::ShellCall;
use crate::domain::secret::{random_hex, sha256_hex};
use crate::domain::shell::{Exec, ShellSessionId, Streams};
use crate::domain::{Caller, EmployeeName, Preset, Refusal};
use crate::facts;
use crate::gateway::Gateway;
use crate::host::sandbox::{Exit, sessions};

const TOKEN_PREFIX: &str = "run-";

/// What `cedarchest run` was asked to do.
#[derive(Debug)]
pub struct Launch {
    pub employee: EmployeeName,
    pub root: Option<PathBuf>,
    pub cwd: PathBuf,
    pub arguments: Vec<String>,
    /// Files and folders of the program's own, writable in any preset. A missing one is made as a folder.
    pub state: Vec<PathBuf>,
    pub variables: Vec<(String, String)>,
    /// The variable in which the program finds its token.
    pub token_variable: &'static str,
}

impl Gateway {
    pub async fn run_agent(
        self: &Arc<Self>,
        launch: Launch,
        cancelled: CancellationToken,
    ) -> Result<Exit, Refusal> {
        let Launch { employee, root, cwd, arguments, state, mut variables, token_variable } = launch;
        let id = ShellSessionId::random();
        let token = format!("{TOKEN_PREFIX}{id}:{}", random_hex::<32>());
        let seat =
            Seat::for_run(Origin { root, cwd: Some(cwd), ..Origin::default() }, id, sha256_hex(&token));
        variables.push((token_variable.to_owned(), token));
        let call = ShellCall {
            seat: Arc::new(seat),
            // The program brings a shell of its own, so whoever is denied `bash` is denied this.
            caller: Caller::new(employee, "bash"),
            arguments: facts! { "command": arguments, "state": format!("{state:?}") },
            asker: None,
            cancelled,
        };
        let started = self.step(&call, move |step| {
            let state = state.iter().map(|path| places::state(&step.setting, path));
            let exec = Exec {
                setting: step.setting.clone(),
                mode: step.setting.preset().min(Preset::WorkspaceWrite),
                arguments: arguments.clone(),
                workdir: step.live.root.clone(),
                time_limit: None,
                streams: Streams::Terminal {
                    variables: variables.clone(),
                    state: state.collect::<Result<_, _>>()?,
                },
            };
            Command::start(&step, "", exec)
        });
        self.see_through(&started.await?, &call.cancelled).await
    }

    /// The employee and the session of a token that a `cedarchest run`, still running, handed out.
    pub fn run_identity(&self, token: &str) -> Option<(EmployeeName, String)> {
        let home = self.home();
        let id = token.strip_prefix(TOKEN_PREFIX)?.split_once(':')?.0.parse().ok()?;
        let session = sessions::load(home, &id).ok()??;
        let current =
            session.run_token? == sha256_hex(token) && !session.stopped && sessions::run_is_alive(home, &id);
        current.then(|| (session.employee, id.to_string()))
    }
}
