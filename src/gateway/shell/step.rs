//! The way that every call in a shell session takes: facts, a decision, perhaps a person, the act.

use std::cell::Cell;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;

use super::seat::{Live, Origin, Seat};
use crate::domain::shell::Setting;
use crate::domain::{Action, Caller, Code, Preset, Refusal};
use crate::gateway::Gateway;
use crate::gateway::gate::{Kind, Question};
use crate::policy::{Permit, Verdict};

/// Puts a question to the person at the client. `None` means that it could not be asked.
pub type Asker = Arc<dyn Fn(String) -> BoxFuture<'static, Option<bool>> + Send + Sync>;

/// One call of a shell tool.
#[derive(Clone)]
pub struct ShellCall {
    pub seat: Arc<Seat>,
    pub caller: Caller,
    /// What a person is shown, and what their approval is bound to.
    pub arguments: Map<String, Value>,
    pub asker: Option<Asker>,
    pub cancelled: CancellationToken,
}

/// A request for more than the session's preset, for one call.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Escalation {
    sandbox_permissions: Option<Preset>,
    justification: Option<String>,
}

impl Escalation {
    /// The mode that the call asks to run in.
    pub(super) fn mode(&self, preset: Preset) -> Result<Preset, Refusal> {
        let justified = self.justification.as_ref().is_some_and(|reason| !reason.trim().is_empty());
        match (self.sandbox_permissions, justified) {
            (None, false) => Ok(preset),
            (Some(mode), true) if mode > preset => Ok(mode),
            (Some(mode), true) => Err(Refusal::invalid(format!(
                "This session is {preset} already, so {mode} asks for nothing more. Leave out \
                 `sandbox_permissions` and `justification`."
            ))),
            _ => Err(Refusal::invalid(
                "`sandbox_permissions` and `justification` go together. Give both or neither.",
            )),
        }
    }
}

/// One attempt at a call, with its facts gathered.
pub(super) struct Step<'a> {
    pub gateway: &'a Arc<Gateway>,
    pub live: &'a Arc<Live>,
    pub setting: Setting,
    client_could_approve: &'a Cell<bool>,
}

impl Step<'_> {
    /// Decides `action`, and notes whether a yes from the client would have been enough.
    pub(super) fn authorize<A: Action>(&self, action: A) -> Result<Permit<A>, Refusal> {
        let mut requests = if self.setting.ask_client { action.requests() } else { Vec::new() };
        self.gateway.authorize(action).inspect_err(|refusal| {
            for answer in requests.iter_mut().filter_map(|request| request.context.get_mut("clientApproved"))
            {
                *answer = true.into();
            }
            self.client_could_approve
                .set(refusal.ask && self.gateway.engine().decide(&requests).verdict == Verdict::Allow);
        })
    }
}

impl Gateway {
    /// Runs `act`, and runs it again if it lacked only an approval that a person then gave.
    pub(super) async fn step<T, F>(self: &Arc<Self>, call: &ShellCall, act: F) -> Result<T, Refusal>
    where
        T: Send + 'static,
        F: Fn(Step) -> Result<T, Refusal> + Send + Sync + 'static,
    {
        let act = &Arc::new(act);
        let attempt = |caller: Caller| async move {
            let (first, client_could_approve) = self.attempt(call, &caller, false, act).await;
            let Some(ask) = call.asker.as_ref().filter(|_| client_could_approve) else { return first };
            match ask(wording(call)).await {
                Some(true) => self.attempt(call, &caller, true, act).await.0,
                Some(false) => Err(Refusal::new(
                    Code::ApprovalRejected,
                    "The user said no to this call. Do not repeat it; find another way.",
                )),
                None => first,
            }
        };
        tokio::select! {
            biased;
            () = call.cancelled.cancelled() => Err(cancelled()),
            done = self.gated(&call.caller, || question(call), attempt) => done,
        }
    }

    async fn attempt<T, F>(
        self: &Arc<Self>,
        call: &ShellCall,
        caller: &Caller,
        client_approved: bool,
        act: &Arc<F>,
    ) -> (Result<T, Refusal>, bool)
    where
        T: Send + 'static,
        F: Fn(Step) -> Result<T, Refusal> + Send + Sync + 'static,
    {
        let (gateway, seat, caller, act) =
            (Arc::clone(self), Arc::clone(&call.seat), caller.clone(), Arc::clone(act));
        let attempt = tokio::task::spawn_blocking(move || {
            let client_could_approve = &Cell::new(false);
            let done = gateway.take_seat(&seat, &caller).and_then(|live| {
                let setting = gateway.shell_setting(&caller, gateway.shell_session(&live.id)?)?;
                let setting = Setting { client_approved, ..setting };
                act(Step { gateway: &gateway, live: &live, setting, client_could_approve })
            });
            (done, client_could_approve.get())
        });
        attempt.await.unwrap_or_else(|cause| (Err(Refusal::new(Code::Internal, cause.to_string())), false))
    }
}

pub(super) fn cancelled() -> Refusal {
    Refusal::new(Code::Cancelled, "The call was cancelled, and whatever it had started was stopped.")
}

/// An escalation means the same in any session on the same root. A preset is one session's.
fn question(call: &ShellCall) -> Question {
    let mut question = Question::call("", &call.arguments);
    let Some(live) = call.seat.taken() else {
        // It is the start of the session that needs approving, so there is no root to show yet.
        let Origin { root, cwd, resume, .. } = &call.seat.origin;
        return Question { scope: format!("{:?}", (root, cwd, resume)), ..question };
    };
    question.fields.push(("root".to_owned(), live.root.to_string_lossy().into_owned()));
    if call.arguments.contains_key("sandbox_permissions") {
        question.kind = Kind::Escalation;
    } else if call.arguments.contains_key("preset") {
        question.kind = Kind::Preset;
        question.fields.push(("session".to_owned(), live.id.to_string()));
    }
    question
}

/// Values are quoted, so that none can pose as another field or hide a part of itself.
fn wording(call: &ShellCall) -> String {
    let Caller { employee, tool, .. } = &call.caller;
    let fields = question(call).fields.into_iter().map(|(name, value)| format!("\n{name}: {value:?}"));
    format!("Allow {employee} this one `{tool}` call beyond its sandbox?\n{}", fields.collect::<String>())
}
