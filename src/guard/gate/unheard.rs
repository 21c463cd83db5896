//! The answer to a call that gave up waiting. If the yes lasts, the repeated call passes on the grant and never comes
//! to its card, so the card is used up and its note passed on from here.

use std::sync::Arc;

use super::card::{Card, CardNews, CardState};
use super::pass::{Gate, Unheard};
use crate::base::blocking;
use crate::guard::callers::Caller;

/// Older ones are forgotten, and only their notes are lost.
const MAX_UNHEARD: usize = 256;

impl Gate {
    pub(super) fn leave_unheard(&self, caller: &Caller, call: String, card: &Card) {
        let mut unheard = self.unheard.lock();
        unheard.retain(|earlier| earlier.call != call);
        if unheard.len() >= MAX_UNHEARD {
            unheard.remove(0);
        }
        unheard.push(Unheard {
            employee: caller.employee.clone(),
            tool: caller.tool,
            call,
            card: card.id.clone(),
        });
    }

    pub(super) fn has_unheard(&self, caller: &Caller) -> bool {
        self.unheard.lock().iter().any(|it| it.tool == caller.tool && it.employee == caller.employee)
    }

    /// `call` is the digest of a call that has just run.
    pub(super) async fn unheard_note(self: &Arc<Self>, caller: &Caller, call: String) -> Option<String> {
        let id = self.unheard.lock().extract_if(.., |it| it.call == call).next()?.card;
        let (gate, employee) = (Arc::clone(self), caller.employee.clone());
        let collect = move || {
            gate.inbox.change(|inbox| {
                let Some(card) = inbox.card(&id)?.filter(|card| card.state == CardState::Approved) else {
                    return Ok(None);
                };
                let card = inbox.close(card, CardState::Used, None, gate.guard.now())?;
                gate.guard.record(employee.as_str(), &card.event(CardNews::Used {})).or_refuse()?;
                Ok(card.answer.and_then(|answer| answer.note))
            })
        };
        blocking(collect).await.inspect_err(|refusal| tracing::warn!("{refusal}")).ok()?
    }
}
