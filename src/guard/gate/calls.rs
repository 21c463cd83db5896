//! An employee's call at the gate. It waits a little for the answer, holding no lock, and then runs once.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Map, Value, json};

use super::actions::{USE_APPROVAL, UseApproval};
use super::approved::{Approved, ClientApproved};
use super::card::{Card, CardKind, Matter};
use super::notify::send_notice;
use super::pass::{Gate, Passage, Run};
use crate::base::secret::sha256_hex;
use crate::base::{Code, Refusal, blocking};
use crate::guard::callers::Caller;

/// Clients give up after 60 seconds, and the call itself needs some of that.
const PATIENCE: SignedDuration = SignedDuration::from_secs(25);
/// The answer may be given through another gateway, so the inbox is polled.
const POLL: Duration = Duration::from_millis(150);
/// A card shows the whole call, and a person has to read it.
const MAX_CARD_BYTES: usize = 128 << 10;

/// What an Admin is shown about a call. The approval is bound to all of it, the employee and the tool.
#[derive(Clone, Debug)]
pub struct CallSummary {
    pub kind: CardKind,
    /// Whatever else gives the fields their meaning, such as a shell session's id. It is not shown.
    pub scope: String,
    pub fields: Vec<(String, String)>,
}

impl CallSummary {
    /// A tool's arguments, in order of name so that their order in the call does not matter.
    pub fn of(arguments: &Map<String, Value>) -> Self {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let given = arguments.iter().filter(|(_, value)| !value.is_null());
        let mut fields: Vec<_> = given.map(|(name, value)| (name.clone(), text(value))).collect();
        fields.sort();
        Self { kind: CardKind::Call, scope: String::new(), fields }
    }

    /// Values are quoted, so that none can pose as another field or hide a part of itself.
    fn for_the_client(&self, Caller { employee, tool, .. }: &Caller) -> String {
        let fields: String = self.fields.iter().map(|(name, value)| format!("\n{name}: {value:?}")).collect();
        format!("Allow {employee} this one `{tool}` call beyond its sandbox?\n{fields}")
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
            action: USE_APPROVAL.name.to_owned(),
            subject: employee.clone(),
            terms: sha256_hex(json!([self.kind, self.scope, fields]).to_string()),
            workspace: None,
            employee: Some(employee),
            fields,
        })
    }
}

impl Gate {
    /// Runs `run`. If only a person's yes stands in its way, asks for one and runs it again with that.
    ///
    /// Where the policies let the person at the client answer, `ask_client` puts the question; `None` means that it
    /// could not be asked. `run` must do nothing before it is authorised. Dropping the future leaves the card for
    /// a repeated call.
    pub async fn call<T, R, C>(
        self: &Arc<Self>,
        caller: &Caller,
        summary: impl Fn() -> CallSummary,
        ask_client: impl FnOnce(String) -> C,
        mut run: impl FnMut(Caller) -> R,
    ) -> Result<T, Refusal>
    where
        R: Future<Output = Result<T, Refusal>>,
        C: Future<Output = Option<bool>>,
    {
        let mut refusal = match run(caller.clone()).await {
            Err(refusal) if refusal.ask => refusal,
            done => return done,
        };
        // Each wait is boxed, so that the calls that need no yes do not carry room for it.
        if refusal.client_may_answer
            && let Some(yes) = Box::pin(ask_client(summary().for_the_client(caller))).await
        {
            if !yes {
                let message = "The user said no to this call. Do not repeat it; find another way.";
                return Err(Refusal::new(Code::ApprovalRejected, message));
            }
            refusal = match run(Caller { client_approved: ClientApproved(true), ..caller.clone() }).await {
                Err(refusal) if refusal.ask => refusal,
                done => return done,
            };
        }
        let matter = summary().into_matter(caller, &refusal.policies)?;
        let approved = Box::pin(self.ask_an_admin(caller, matter)).await.map_err(|mut unapproved| {
            if unapproved.policies.is_empty() {
                unapproved.policies = refusal.policies;
            }
            unapproved
        })?;
        run(Caller { approved, ..caller.clone() }).await.map_err(|mut refusal| {
            refusal.message.push_str(" The approval was used, so repeating the call asks again.");
            refusal
        })
    }

    async fn ask_an_admin(self: &Arc<Self>, caller: &Caller, matter: Matter) -> Result<Approved, Refusal> {
        let began = (self.guard.now(), Instant::now());
        let pass = |waited_for: Option<String>| {
            let (gate, caller, matter) = (Arc::clone(self), caller.clone(), matter.clone());
            blocking(move || gate.pass_for(&caller, matter, waited_for.as_deref()))
        };
        let mut passage = pass(None).await?;
        if let Passage::Waiting { card, .. } = &passage {
            self.await_answer(card, began).await?;
            passage = pass(Some(card.id.clone())).await?;
        }
        let pending = |message: &str| Refusal::new(Code::ApprovalPending, message);
        Err(match passage {
            Passage::Through(_spent, _) => return Ok(Approved(true)),
            Passage::Denied(_) => Refusal::new(
                Code::ApprovalRejected,
                "An Admin said no to this call. Do not repeat it; find another way or tell the user.",
            ),
            Passage::Waiting { card, .. } => pending(&format!(
                "This call needs an Admin's approval and has not run. Request {} is in the dashboard inbox until \
                 {:.0}. Repeat the call with the very same arguments to pick up the answer.",
                card.id, card.expires_at
            )),
            Passage::Taken => pending(
                "An identical call used the approval and has run; this one has not. Repeat it only if it should \
                 run twice.",
            ),
            Passage::Void => pending(
                "This call needs an Admin's approval, and the request lapsed without one. Repeat the call to ask \
                 again.",
            ),
        })
    }

    fn pass_for(
        &self,
        caller: &Caller,
        matter: Matter,
        waited_for: Option<&str>,
    ) -> Result<Passage<UseApproval>, Refusal> {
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
        if let Err(invalid) = &self.guard.settings.config().permission {
            return Err(unavailable(&format!(
                "nobody can be asked until an operator corrects this: {invalid}"
            )));
        }
        let redeem = UseApproval { employee: self.guard.gather(caller)?.call.employee, matter };
        let passage =
            self.pass(&redeem, waited_for.map_or(Run::Fresh { began: None }, |card| Run::After { card }))?;
        if let Passage::Waiting { card, notify: true } = &passage {
            let (guard, card) = (Arc::clone(&self.guard), card.clone());
            // A slow receiver must not use up the caller's time.
            tokio::task::spawn_blocking(move || send_notice(&guard, &card));
        }
        Ok(passage)
    }

    async fn await_answer(
        self: &Arc<Self>,
        card: &Card,
        (began, began_monotonic): (Timestamp, Instant),
    ) -> Result<(), Refusal> {
        // The monotonic clock bounds the wait even if the wall clock is set back.
        while self.guard.now().duration_since(began) < PATIENCE
            && began_monotonic.elapsed() < PATIENCE.unsigned_abs()
        {
            tokio::time::sleep(POLL).await;
            let (gate, id) = (Arc::clone(self), card.id.clone());
            if !blocking(move || gate.is_pending(&id)).await? {
                break;
            }
        }
        Ok(())
    }
}
