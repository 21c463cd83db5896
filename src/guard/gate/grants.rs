//! The grants that are in force: using, listing and revoking them, and clearing away those that have ended.

use std::path::PathBuf;
use std::sync::Arc;

use super::actions::{ListGrants, REVOKE_GRANT, RevokeGrant, UseGrant};
use super::grant::{Grant, Wish};
use super::host::granting::{self, GrantList};
use super::pass::Gate;
use crate::base::{EmployeeName, Reach, Refusal, refusal};
use crate::guard::callers::Employee;
use crate::guard::labels::EndsLabels;
use crate::guard::operators::Operator;
use crate::guard::pipeline::Permit;
use crate::guard::trail::{About, Trail};
use crate::home::Brake;

impl Gate {
    /// All that the employee's live grants cover in one shell session.
    pub fn granted(&self, employee: &Employee, session: &str) -> Result<Reach, Refusal> {
        let (grants, mut reach) = (self.grants_of(&employee.name)?, Reach::default());
        if !grants.is_empty() {
            let (removed_at_ms, now, engine) =
                (employee.removed_at_ms, self.guard.now(), self.guard.engine());
            let labels =
                employee.labels.names().into_iter().filter(|label| engine.interests().minds(label)).collect();
            let live =
                grants.iter().filter(|grant| grant.is_current(now) && removed_at_ms <= grant.removed_at_ms);
            live.filter(|grant| {
                grant.session.as_ref().is_none_or(|own| own == session) && grant.cover.includes(&labels)
            })
            .for_each(|grant| reach.add(&grant.cover.reach));
        }
        Ok(reach)
    }

    /// The paths that any employee's grants make writable.
    pub fn granted_writes(&self) -> Vec<PathBuf> {
        self.every_grant().flat_map(|grant| grant.cover.reach.write.clone()).map(PathBuf::from).collect()
    }

    /// The paths that each employee's grants let it see.
    pub fn granted_paths(&self) -> Vec<(EmployeeName, Vec<PathBuf>)> {
        let paths = |Reach { read, write, .. }: &Reach| read.iter().chain(write).map(PathBuf::from).collect();
        self.every_grant().map(|grant| (grant.employee.clone(), paths(&grant.cover.reach))).collect()
    }

    /// Or else they would cover those labels when they are taken again.
    pub fn discard_grants_under(&self, permit: &Permit<impl EndsLabels>) -> Result<(), Refusal> {
        let (employee, ended) = (&permit.action().employee().name, permit.action().labels());
        let grants = self.guard.grants.of(employee)?.into_iter();
        grants
            .filter(|grant| grant.cover.labels.iter().flatten().any(|label| ended.contains(label)))
            .try_for_each(|grant| granting::discard(self.guard.home(), &grant))
    }

    /// The id of a grant that Cedar lets stand in for a card. Those that it does not are not worth a row in the log.
    pub(super) fn use_grant(&self, employee: &Employee, wish: &Wish) -> Result<Option<String>, Refusal> {
        let (grants, now) = (self.grants_of(&employee.name)?, self.guard.now());
        let mut uses = grants.iter().map(|grant| UseGrant { employee, grant, wish, now });
        let permit =
            uses.find(|it| self.guard.would_allow(it)).map(|it| self.guard.authorize(it)).transpose()?;
        Ok(permit.map(|permit| permit.into_action().grant.id.clone()))
    }

    pub fn grants(&self, operator: &Operator) -> Result<GrantList, Refusal> {
        let permit = self.guard.authorize(ListGrants(operator))?;
        let mut list = granting::list(&self.guard.settings, &self.guard.grants, permit);
        let sight = self.guard.sight(operator);
        list.grants.retain(|grant| sight.covers(grant.employee.as_str()) && !self.has_ended(grant));
        list.unreadable.retain(|_| sight.is_whole());
        Ok(list)
    }

    /// It binds the next call in every gateway, and stops the commands that hold what it gave.
    pub fn revoke_grant(&self, operator: &Operator, id: &str) -> Result<(), Refusal> {
        let about = About { subject: &id[..id.floor_char_boundary(64)] };
        Trail::new(&self.guard, operator, REVOKE_GRANT.name, about).run(|| {
            let grant = self.every_grant().find(|grant| grant.id == id);
            let grant = grant.ok_or_else(|| refusal!(NotFound, "gate-no-grant"))?;
            let permit = self.guard.authorize(RevokeGrant { operator: operator.clone(), grant })?;
            self.guard.brake(Brake::RevokeGrant(id.to_owned()), move |home| granting::revoke(home, &permit))
        })
    }

    pub fn discard_ended_grants(&self) -> Result<(), Refusal> {
        let mut ended = self.every_grant().filter(|grant| self.has_ended(grant));
        ended.try_for_each(|grant| granting::discard(self.guard.home(), &grant))
    }

    pub(super) fn removed_at_ms(&self, employee: &EmployeeName) -> Result<i64, Refusal> {
        let removed_at_ms = self.guard.settings.removed_at_ms(employee);
        removed_at_ms.map_err(|cause| Refusal::storage("tell which grants are the employee's", cause))
    }

    fn grants_of(&self, employee: &EmployeeName) -> Result<Vec<Arc<Grant>>, Refusal> {
        let held = self.guard.settings.brakes.held();
        let mut grants = self.guard.grants.of(employee)?;
        grants.retain(|grant| held.is_empty() || !held.contains(&Brake::RevokeGrant(grant.id.clone())));
        Ok(grants)
    }

    fn every_grant(&self) -> impl Iterator<Item = Arc<Grant>> {
        let employees = self.guard.settings.employees().into_iter();
        employees.flat_map(|employee| self.guard.grants.of(&employee).unwrap_or_default())
    }

    /// Whether `target` is a server's tool in a form in which it is no longer pinned.
    fn is_unpinned(&self, target: &str) -> bool {
        let Some((action, pin)) = target.split_once(" @").filter(|(action, _)| !action.contains(' ')) else {
            return false;
        };
        let Some(((server, own), servers)) = action.split_once("__").zip(Some(self.guard.settings.servers()))
        else {
            return false;
        };
        servers.invalid.is_empty()
            && servers.get(server).and_then(|it| it.tools.get(own)).is_none_or(|tool| tool.pin != pin)
    }

    /// Whether it can never serve again. In doubt it has not, so that it stays in the list and can be revoked.
    fn has_ended(&self, grant: &Grant) -> bool {
        grant.until.is_some_and(|until| self.guard.now() >= until)
            || grant.cover.targets.iter().any(|target| self.is_unpinned(target))
            || self.removed_at_ms(&grant.employee).is_ok_and(|at| at > grant.removed_at_ms)
            || grant
                .session
                .as_ref()
                .zip(self.sessions())
                .is_some_and(|(id, sessions)| sessions.has_ended(id))
    }
}
