//! The gate for an employee's call: it waits a little for the answer, holding no lock, and then runs once.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Map, Value, json};

use super::{Gateway, Kind, Run, Step};
use crate::domain::operator::{Card, Matter};
use crate::domain::secret::sha256_hex;
use crate::domain::{Caller, Code, Entity, Refusal, Request};

/// Clients give up after 60 seconds, and the call itself needs some of that.
const PATIENCE: SignedDuration = SignedDuration::from_secs(25);
/// The answer may be given through another gateway, so the inbox is polled.
const POLL: Duration = Duration::from_millis(150);
/// A card shows the whole call, and a person has to read it.
const MAX_CARD_BYTES: usize = 128 << 10;

/// What an Admin is shown about a call. The approval is bound to all of it, the employee and the tool.
#[derive(Clone, Debug)]
pub struct Question {
    pub kind: Kind,
    /// Whatever else gives the fields their meaning, such as a shell session's id. It is not shown.
    pub scope: String,
    pub fields: Vec<(String, String)>,
}

impl Question {
    /// A tool's arguments, in order of name so that their order in the call does not matter.
    pub fn call(scope: &str, arguments: &Map<String, Value>) -> Self {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let given = arguments.iter().filter(|(_, value)| !value.is_null());
        let mut fields: Vec<_> = given.map(|(name, value)| (name.clone(), text(value))).collect();
        fields.sort();
        Self { kind: Kind::Call, scope: scope.to_owned(), fields }
    }

    fn into_matter(self, caller: &Caller, policies: &[String]) -> Result<Matter, Refusal> {
        if self.fields.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>() > MAX_CARD_BYTES {
            let message = format!(
                "This call needs an approval, and one with more than {} KiB of arguments cannot be put to a \
                 person. Split it into smaller calls.",
                MAX_CARD_BYTES >> 10
            );
            return Err(Refusal::new(Code::TooLarge, message));
        }
        let employee = caller.employee.to_string();
        let mut fields =
            vec![("employee".to_owned(), employee.clone()), ("tool".to_owned(), caller.tool.to_owned())];
        fields.extend(self.fields);
        fields.push(("policies".to_owned(), policies.join(", ")));
        Ok(Matter {
            kind: self.kind,
            action: "use_approval".to_owned(),
            subject: employee.clone(),
            terms: sha256_hex(json!([self.kind, self.scope, fields]).to_string()),
            workspace: None,
            employee: Some(employee),
            fields,
        })
    }
}

impl Gateway {
    /// Runs `call`. If only an approval stands in its way, asks for one and runs it again with the yes.
    ///
    /// `call` must do nothing before it is authorised. Dropping the future leaves the card for a repeated call.
    pub async fn gated<T, F: Future<Output = Result<T, Refusal>>>(
        self: &Arc<Self>,
        caller: &Caller,
        question: impl FnOnce() -> Question,
        mut call: impl FnMut(Caller) -> F,
    ) -> Result<T, Refusal> {
        let refusal = match call(caller.clone()).await {
            Err(refusal) if refusal.ask => refusal,
            done => return done,
        };
        let matter = question().into_matter(caller, &refusal.policies)?;
        // Boxed, so that the calls that need no approval do not carry room for the wait.
        Box::pin(self.obtain_approval(caller, matter, refusal.policies)).await?;
        call(Caller { approved: true, ..caller.clone() }).await.map_err(|mut refusal| {
            refusal.message.push_str(" The approval was used, so repeating the call asks again.");
            refusal
        })
    }

    async fn obtain_approval(
        self: &Arc<Self>,
        caller: &Caller,
        matter: Matter,
        policies: Vec<String>,
    ) -> Result<(), Refusal> {
        let began = (self.now(), Instant::now());
        let (caller, matter) = (caller.clone(), Arc::new(matter));
        let consult = |waited_for: Option<String>| {
            let (caller, matter) = (caller.clone(), Arc::clone(&matter));
            self.blocking(move |gateway| gateway.consult_for_call(&caller, &matter, waited_for.as_deref()))
        };
        let named = |mut refusal: Refusal| {
            if refusal.policies.is_empty() {
                refusal.policies.clone_from(&policies);
            }
            refusal
        };
        let mut step = consult(None).await.map_err(named)?;
        if let Step::Filed { card, .. } | Step::Pending(card) = &step {
            self.await_answer(card, began).await?;
            step = consult(Some(card.id.clone())).await.map_err(named)?;
        }
        let (code, message) = match step {
            Step::Go(..) => return Ok(()),
            Step::Denied(_) => {
                (Code::ApprovalRejected, "An Admin said no to this call. Do not repeat it; find another way or tell the user.".to_owned())
            }
            Step::Filed { card, .. } | Step::Pending(card) => (
                Code::ApprovalPending,
                format!(
                    "This call needs an Admin's approval and has not run. Request {} is in the dashboard inbox until \
                     {:.0}. Repeat the call with the very same arguments to pick up the answer.",
                    card.id, card.expires_at
                ),
            ),
            Step::Taken => (
                Code::ApprovalPending,
                "An identical call used the approval and has run; this one has not. Repeat it only if it should run twice.".to_owned(),
            ),
            Step::Void => (
                Code::ApprovalPending,
                "This call needs an Admin's approval, and the request lapsed without one. Repeat the call to ask again.".to_owned(),
            ),
        };
        Err(named(Refusal::new(code, message)))
    }

    fn consult_for_call(
        self: &Arc<Self>,
        caller: &Caller,
        matter: &Matter,
        waited_for: Option<&str>,
    ) -> Result<Step<Request>, Refusal> {
        let unavailable = |cause: &str| {
            Refusal::new(
                Code::ApprovalUnavailable,
                format!("This call needs an Admin's approval, but {cause}"),
            )
        };
        if !self.admin_exists()? {
            return Err(unavailable(
                "there is no Admin to ask. An operator can add one with `cedarchest user add`.",
            ));
        }
        if let Err(invalid) = &self.settings.config().permission {
            return Err(unavailable(&format!(
                "nobody can be asked until an operator corrects this: {invalid}"
            )));
        }
        let asker = self.call(caller)?.call.employee.entity(None);
        let run = waited_for.map_or(Run::Fresh { began: None }, |card| Run::After { card });
        let redeem = |facts| Request::new(asker.clone(), &matter.action, Entity::gateway(), facts);
        let step = self.consult(asker.clone(), matter, run, redeem)?;
        if let Step::Filed { card, notify: true } = &step {
            let (gateway, card) = (Arc::clone(self), card.clone());
            // A slow receiver must not use up the caller's time.
            tokio::task::spawn_blocking(move || gateway.notify(&card));
        }
        Ok(step)
    }

    async fn await_answer(
        self: &Arc<Self>,
        card: &Card,
        (began, began_monotonic): (Timestamp, Instant),
    ) -> Result<(), Refusal> {
        // The monotonic clock bounds the wait even if the wall clock is set back.
        while self.now().duration_since(began) < PATIENCE
            && began_monotonic.elapsed() < PATIENCE.unsigned_abs()
        {
            tokio::time::sleep(POLL).await;
            let id = card.id.clone();
            if !self.blocking(move |gateway| gateway.is_pending(&id)).await? {
                break;
            }
        }
        Ok(())
    }
}
