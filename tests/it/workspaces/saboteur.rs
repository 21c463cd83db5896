//! Fails a chosen I/O step of a [`Rig`]. A crash fails every later step too, so that nothing is cleaned up, and
//! then the gateway is replaced.

use std::io;
use std::sync::Arc;

use cedarchest::internals::Faults;
use parking_lot::Mutex;

use super::rig::Rig;
use crate::support::wait_until;

#[derive(Default)]
struct Plan {
    /// How many more steps succeed; `None` while nothing is to fail.
    remaining: Option<usize>,
    crash: bool,
    struck: bool,
}

#[derive(Clone, Default)]
pub struct Saboteur(Arc<Mutex<Plan>>);

impl Saboteur {
    pub fn faults(&self) -> Faults {
        let plan = self.0.clone();
        Faults::new(move |step| {
            let mut plan = plan.lock();
            if plan.remaining != Some(0) {
                plan.remaining = plan.remaining.map(|steps| steps - 1);
                return Ok(());
            }
            (plan.struck, plan.remaining) = (true, plan.crash.then_some(0));
            Err(io::Error::other(format!("injected at: {step}")))
        })
    }

    /// Runs `act` with its `n`th step failing, then lets the gateway recover. `None` once `act` has fewer steps.
    pub fn strike<T>(
        &self,
        rig: &mut Option<Rig>,
        n: usize,
        crash: bool,
        act: impl FnOnce(&Rig) -> T,
    ) -> Option<T> {
        *self.0.lock() = Plan { remaining: Some(n), crash, struck: false };
        let outcome = act(rig.as_ref().unwrap());
        // A brake that failed is retried on a thread of its own, which a real crash would end.
        let guard = &rig.as_ref().unwrap().gateway.guard;
        let (brakes, guard) = (Arc::clone(&guard.settings.brakes), Arc::downgrade(guard));
        if crash {
            brakes.abandon();
        }
        let struck = std::mem::take(&mut *self.0.lock()).struck;
        if crash {
            *rig = rig.take().map(|rig| rig.restart(self.faults()));
            wait_until("the old gateway's end", || guard.strong_count() == 0);
            // The count falls before that thread has let go of the lock, and without the lock no pass does anything.
            let presence = &rig.as_ref().unwrap().gateway.guard.presence;
            wait_until("the instance lock", || {
                presence.try_instance_lock().is_ok() && presence.holds_instance_lock()
            });
        }
        wait_until("the brakes to be stored", || brakes.held().is_empty());
        struck.then_some(outcome)
    }
}
