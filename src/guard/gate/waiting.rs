//! An employee's call waits a little for an Admin's answer, holding no lock.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};

use super::actions::UseApproval;
use super::card::Card;
use super::grant::Wish;
use super::notify::send_notice;
use super::pass::{Gate, Passage, Run};
use super::summary::CallSummary;
use crate::base::{Code, Refusal, blocking};
use crate::guard::callers::{Caller, Employee};

/// Clients give up after 60 seconds, and the call itself needs some of that.
const PATIENCE: SignedDuration = SignedDuration::from_secs(25);
/// The answer may be given through another gateway, so the inbox is polled.
const POLL: Duration = Duration::from_millis(150);

/// A yes, as it reaches a call.
pub(super) struct Heard {
    /// The id of the grant that it made or came from.
    pub grant: Option<String>,
    pub note: Option<String>,
}

impl Heard {
    pub fn of_grant(id: String) -> Self {
        Self { grant: Some(id), note: None }
    }
}

/// When a call began to wait. The monotonic clock bounds the wait even if the wall clock is set back.
#[derive(Clone, Copy)]
pub(super) struct Patience(Timestamp, Instant);

impl From<Timestamp> for Patience {
    fn from(now: Timestamp) -> Self {
        Self(now, Instant::now())
    }
}

impl Patience {
    fn lasts(self, now: Timestamp) -> bool {
        now.duration_since(self.0) < PATIENCE && self.1.elapsed() < PATIENCE.unsigned_abs()
    }
}

impl Gate {
    pub(super) async fn ask_an_admin(
        self: &Arc<Self>,
        caller: &Caller,
        summary: &CallSummary,
        employee: Employee,
        wish: Wish,
        patience: Patience,
    ) -> Result<Heard, Refusal> {
        let redeem = UseApproval { employee, matter: summary.matter(caller, wish.clone())? };
        let pass = |waited_for: Option<String>| {
            let (gate, caller, redeem) = (Arc::clone(self), caller.clone(), redeem.clone());
            blocking(move || gate.pass_for(&caller, redeem, waited_for.as_deref()))
        };
        let mut passage = pass(None).await?;
        if let Passage::Waiting { card, .. } = &passage {
            self.await_answer(card, patience).await?;
            passage = pass(Some(card.id.clone())).await?;
        }
        if matches!(passage, Passage::Taken | Passage::Void) {
            // The yes to an equal call, or to one that wanted as much, may last.
            let gate = Arc::clone(self);
            if let Some(grant) = blocking(move || gate.use_grant(&redeem.employee, &wish)).await? {
                return Ok(Heard::of_grant(grant));
            }
        }
        let pending = |message: &str| Refusal::new(Code::ApprovalPending, message);
        Err(match passage {
            Passage::Through(_spent, card) => {
                let (grant, note) = card.answer.map(|answer| (answer.grant, answer.note)).unwrap_or_default();
                return Ok(Heard { grant, note });
            }
            Passage::Denied(card) => {
                let message =
                    "An Admin said no to this call. Do not repeat it; find another way or tell the user.";
                let note = card.answer.and_then(|answer| answer.note);
                with_note(Refusal::new(Code::ApprovalRejected, message), note.as_deref())
            }
            Passage::Waiting { card, .. } => {
                self.leave_unheard(caller, summary.digest(caller), &card);
                pending(&format!(
                    "This call needs an Admin's approval and has not run. Request {} is in the dashboard inbox until \
                     {:.0}. Repeat the call with the very same arguments to pick up the answer.",
                    card.id, card.expires_at
                ))
            }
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
        redeem: UseApproval,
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
        let redeem = UseApproval { employee: self.guard.gather(caller)?.call.employee, ..redeem };
        if redeem.employee.restraints.suspended {
            // Its card was withdrawn, and Cedar says why.
            return self
                .guard
                .authorize(self.present(&redeem, redeem.matter.kind, None))
                .map(|_| Passage::Void);
        }
        let passage =
            self.pass(&redeem, waited_for.map_or(Run::Fresh { began: None }, |card| Run::After { card }))?;
        if let Passage::Waiting { card, notify: true } = &passage {
            let (guard, card) = (Arc::clone(&self.guard), card.clone());
            // A slow receiver must not use up the caller's time.
            tokio::task::spawn_blocking(move || send_notice(&guard, &card));
        }
        Ok(passage)
    }

    async fn await_answer(self: &Arc<Self>, card: &Card, patience: Patience) -> Result<(), Refusal> {
        while patience.lasts(self.guard.now()) {
            tokio::time::sleep(POLL).await;
            let (gate, id) = (Arc::clone(self), card.id.clone());
            if !blocking(move || gate.is_pending(&id)).await? {
                break;
            }
        }
        Ok(())
    }
}

pub(super) fn with_note(mut refusal: Refusal, note: Option<&str>) -> Refusal {
    refusal.message.extend(note.map(|note| format!(" The Admin's note: {note}")));
    refusal
}
