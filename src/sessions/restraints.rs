//! Imposing and lifting an employee's restraints. They bind all of its sessions, in every gateway on the home.

use std::sync::Arc;

use super::actions::Restrains;
use super::host::{self, Imposed};
use crate::base::Refusal;
use crate::guard::{Guard, Permit};
use crate::home::{Brake, Restraint};

pub fn restrain<A: Restrains + Send + Sync + 'static>(
    guard: &Guard,
    permit: &Arc<Permit<A>>,
    restraint: Restraint,
) -> Result<(), Refusal> {
    let (action, permit) = (permit.action(), Arc::clone(permit));
    let imposed =
        Imposed { by: action.by().to_owned(), at: guard.now(), for_removal: action.is_for_removal() };
    guard.brake(Brake::Restraint(action.employee().clone(), restraint), move |home| {
        host::impose(home, &permit, restraint, &imposed)
    })
}

pub fn lift(guard: &Guard, permit: &Permit<impl Restrains>, restraints: &[Restraint]) -> Result<(), Refusal> {
    let employee = permit.action().employee();
    guard.settings.brakes.require_stored(
        |brake| matches!(brake, Brake::Restraint(of, held) if of == employee && restraints.contains(held)),
    )?;
    restraints.iter().try_for_each(|restraint| host::lift(guard.home(), permit, *restraint))
}
