//! Suspending an employee, which ends all that it has, and lifting what restrains it when it may have no session.

use std::sync::Arc;

use super::Sessions;
use super::actions::{
    Duty, LIFT_NARROWING, LiftNarrowing, REMOVAL, RESUME_EMPLOYEE, SUSPEND_EMPLOYEE, SetDuty,
};
use super::restraints::{lift, restrain};
use crate::base::{EmployeeName, Refusal};
use crate::guard::{About, Attempt, Gated, Matter, Operator, Permit, Presented, Trail};
use crate::home::{Brake, Restraint};

impl Sessions {
    /// What the employee has on this gateway has ended when this returns, and elsewhere within a second.
    pub fn suspend(&self, attempt: &Attempt, name: &EmployeeName) -> Result<Gated<()>, Refusal> {
        self.set_duty(attempt, name, Duty::Suspended)
    }

    /// Lifts a suspension and a pause. A narrowing stays.
    pub fn resume(&self, attempt: &Attempt, name: &EmployeeName) -> Result<Gated<()>, Refusal> {
        self.set_duty(attempt, name, Duty::Resumed)
    }

    pub fn lift_narrowing(&self, operator: &Operator, name: &EmployeeName) -> Result<(), Refusal> {
        Trail::new(&self.guard, operator, LIFT_NARROWING.name, About { subject: name.as_str() })
            .concerning(name.as_str())
            .run(|| {
                let permit =
                    self.guard.authorize(LiftNarrowing { by: operator.clone(), employee: name.clone() })?;
                self.guard.settings.require_employee(name)?;
                lift(&self.guard, &permit, &Restraint::NARROWINGS)
            })
    }

    /// An employee must not go on working until the terminal that asked to remove or suspend it comes back.
    pub(super) fn after_yes(&self, admin: &Operator, matter: &Matter) {
        let duty = match matter.action.as_str() {
            REMOVAL => Duty::AwaitingRemoval,
            action if action == SUSPEND_EMPLOYEE.name => Duty::Suspended,
            _ => return,
        };
        let attempt = Attempt::new(admin.clone());
        if let Err(refusal) = matter.subject.parse().and_then(|name| self.set_duty(&attempt, &name, duty)) {
            tracing::error!("{} was not suspended: {refusal}", matter.subject);
        }
    }

    fn set_duty(&self, attempt: &Attempt, name: &EmployeeName, duty: Duty) -> Result<Gated<()>, Refusal> {
        let about = About { subject: name.as_str() };
        let trail = Trail::new(&self.guard, &attempt.operator, duty.signature().name, about)
            .concerning(name.as_str());
        // Nobody should be asked about an employee that is not there.
        let admin_exists = trail
            .check(self.guard.settings.require_employee(name).and_then(|()| self.gate.admin_exists()))?;
        let action = SetDuty { by: attempt.operator.clone(), employee: name.clone(), duty, admin_exists };
        self.gate.command(attempt, &trail, &action, |permit| match duty {
            Duty::Resumed => lift(&self.guard, &permit, &[Restraint::Pause, Restraint::Suspend]),
            Duty::Suspended | Duty::AwaitingRemoval => self.end_all(Arc::new(permit)),
        })
    }

    fn end_all(&self, permit: Arc<Permit<Presented<SetDuty>>>) -> Result<(), Refusal> {
        restrain(&self.guard, &permit, Restraint::Suspend)?;
        let (name, gate) = (permit.action().action.employee.clone(), Arc::clone(&self.gate));
        self.kinds.iter().for_each(|kind| kind.tend_where(&|employee| *employee == name));
        self.guard.brake(Brake::WithdrawCards(name.clone()), move |_| {
            // A yes to lifting an earlier suspension must not lift this one.
            let resumes =
                |matter: &Matter| matter.action == RESUME_EMPLOYEE.name && matter.subject == name.as_str();
            gate.withdraw_cards("employee_suspended", |matter| {
                matter.asker() == name.as_str() || resumes(matter)
            })
        })
    }
}
