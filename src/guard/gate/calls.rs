//! An employee's call at the gate. If only a yes stands in its way, it looks for one in a grant, at the client and in
//! the inbox, in that order, and runs again.

use std::sync::Arc;

use super::approved::{Approved, ClientApproved, Yes};
use super::client::ClientAnswer;
use super::grant::{Cover, Wish};
use super::pass::Gate;
use super::summary::CallSummary;
use super::waiting::{Heard, Patience, with_note};
use crate::base::{Asking, Code, Refusal, blocking};
use crate::guard::callers::{Caller, Employee};

/// A call may need a yes for its session and another for itself, and the client's may not be enough.
const MAX_YESES: usize = 3;

impl Gate {
    /// As [`Gate::call_with_note`], for a caller at a terminal, where the note is printed.
    pub async fn call<T, R, C>(
        self: &Arc<Self>,
        caller: &Caller,
        summary: impl Fn() -> CallSummary,
        ask_client: impl FnOnce(String) -> C,
        run: impl FnMut(Caller) -> R,
    ) -> Result<T, Refusal>
    where
        R: Future<Output = Result<T, Refusal>>,
        C: Future<Output = ClientAnswer>,
    {
        let (done, note) = self.call_with_note(caller, summary, ask_client, run).await?;
        note.inspect(|note| tracing::warn!("The Admin's note: {note:?}"));
        Ok(done)
    }

    /// Runs `run`, and again with a yes if it needs one. The result comes with the note of the Admin who gave that.
    ///
    /// Where the policies let the person at the client answer, `ask_client` puts the question. `run` must do
    /// nothing before it is authorised. Dropping the future leaves the card for a repeated call.
    pub async fn call_with_note<T, R, C>(
        self: &Arc<Self>,
        caller: &Caller,
        summary: impl Fn() -> CallSummary,
        ask_client: impl FnOnce(String) -> C,
        mut run: impl FnMut(Caller) -> R,
    ) -> Result<(T, Option<String>), Refusal>
    where
        R: Future<Output = Result<T, Refusal>>,
        C: Future<Output = ClientAnswer>,
    {
        let (mut outcome, mut ask_client) = (run(caller.clone()).await, Some(ask_client));
        let (mut approved, mut heard, mut patience) = (Vec::new(), None::<Heard>, None);
        for _ in 0..MAX_YESES {
            let Err(refusal) = &outcome else { break };
            // What is refused with its yes in hand would be refused with another.
            let Some(asking) = refusal.asking.as_deref().filter(|asking| !approved.contains(*asking)) else {
                break;
            };
            let summary = summary();
            // Each wait is boxed, so that the calls that need no yes do not carry room for it.
            let (employee, wish, grant) = Box::pin(self.wish(caller, &summary, asking)).await?;
            let mut preface = "";
            if let Some(ask) = ask_client.take_if(|_| grant.is_none() && refusal.client_may_answer)
                && !Box::pin(self.is_in_the_inbox(caller, &summary, &wish)).await?
            {
                let answer = Box::pin(ask(summary.for_the_client(caller, &asking.needs))).await;
                Box::pin(self.log_answer(caller, &summary, answer)).await?;
                match answer {
                    ClientAnswer::Yes => {
                        let client_approved = ClientApproved(Some(Yes::to(&asking.needs, None)));
                        outcome = run(Caller { client_approved, ..caller.clone() }).await;
                        continue;
                    }
                    ClientAnswer::No => {
                        let message =
                            "The answer in your client was no. Do not repeat this call; find another way.";
                        return Err(Refusal::new(Code::ApprovalRejected, message));
                    }
                    ClientAnswer::Cancelled => return Err(Refusal::cancelled()),
                    ClientAnswer::Unsupported => {}
                    _ => preface = "Your client was asked first, and no person answered there. ",
                }
            }
            let answer = match grant {
                Some(grant) => Heard::of_grant(grant),
                None => {
                    let patience = *patience.get_or_insert_with(|| Patience::from(self.guard.now()));
                    let asked = Box::pin(self.ask_an_admin(caller, &summary, employee, wish, patience)).await;
                    asked.map_err(|unapproved| citing(unapproved, preface, refusal))?
                }
            };
            let yes = Approved(Some(Yes::to(&asking.needs, answer.grant.as_deref())));
            approved.push(asking.clone());
            heard = Some(Heard { note: answer.note.or(heard.and_then(|earlier| earlier.note)), ..answer });
            outcome = run(Caller { approved: yes, ..caller.clone() }).await;
        }
        let (was_for_once, note) = heard.map_or((false, None), |heard| (heard.grant.is_none(), heard.note));
        match outcome {
            Ok(done) if self.has_unheard(caller) => {
                let unheard = Box::pin(self.unheard_note(caller, summary().digest(caller))).await;
                Ok((done, note.or(unheard)))
            }
            Ok(done) => Ok((done, note)),
            Err(mut refusal) => {
                if was_for_once {
                    refusal.message.push_str(" The approval was used, so repeating the call asks again.");
                }
                Err(with_note(refusal, note.as_deref()))
            }
        }
    }

    /// Who asks, what for, and the grant that answers it, if there is one.
    async fn wish(
        self: &Arc<Self>,
        caller: &Caller,
        summary: &CallSummary,
        asking: &Asking,
    ) -> Result<(Employee, Wish, Option<String>), Refusal> {
        let Asking { needs, policies, targets, whole_call } = asking.clone();
        let calls = whole_call.then(|| summary.digest(caller)).into_iter().collect();
        let (gate, caller) = (Arc::clone(self), caller.clone());
        let look = move || {
            let employee = gate.guard.gather(&caller)?.call.employee;
            let wish = Wish {
                removed_at_ms: employee.removed_at_ms,
                cover: Cover {
                    reach: needs.reach,
                    targets,
                    calls,
                    policies,
                    labels: Some(needs.labels).filter(|labels| !labels.is_empty()),
                },
                session: needs.session.or_else(|| gate.sessions()?.computer_session_of(&caller.employee)),
                full_access: needs.full_access,
                once_only: needs.once_only,
                employee: caller.employee,
                token_id: caller.token_id,
            };
            let grant = gate.use_grant(&employee, &wish)?;
            Ok((employee, wish, grant))
        };
        blocking(look).await
    }
}

/// A refusal for want of a yes names the policies that asked for one.
fn citing(mut unapproved: Refusal, preface: &str, asked: &Refusal) -> Refusal {
    unapproved.message.insert_str(0, preface);
    if unapproved.policies.is_empty() {
        unapproved.policies.clone_from(&asked.policies);
    }
    unapproved
}
