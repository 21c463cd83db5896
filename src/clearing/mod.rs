//! Taking an employee's labels away, by an Admin's order or in time. Whatever may hold what they stood for ends first:
//! its commands, servers and pages, and its `/tmp`. Its sessions and its client go on.

mod actions;

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

use self::actions::{CLEAR_LABELS, ClearLabels, ExpireLabel};
use crate::audit::{SecurityEvent, Severity};
use crate::base::{EmployeeName, Provenance, Refusal};
use crate::computer::Computers;
use crate::guard::{About, Caller, Employee, EndsLabels, Gate, Guard, HeldLabel, Operator, Permit, Trail};
use crate::people::EmployeeRow;
use crate::shell::Shells;

pub struct Clearing {
    guard: Arc<Guard>,
    gate: Arc<Gate>,
    computers: Arc<Computers>,
    shells: Arc<Shells>,
}

/// How long an employee's labels last, and the files from which it would take them again.
#[derive(Serialize)]
pub struct LabelStanding {
    until: BTreeMap<String, Timestamp>,
    files: Vec<(String, Provenance)>,
}

#[derive(Serialize)]
struct LabelsCleared<'a> {
    labels: Vec<String>,
    /// Absent if their time ran out.
    operator: Option<&'a str>,
    folders: bool,
}

impl SecurityEvent for LabelsCleared<'_> {
    fn heading(&self) -> (&'static str, Severity) {
        ("labels_cleared", Severity::Info)
    }

    fn employee<'a>(&'a self, agent_id: &'a str) -> Option<&'a str> {
        Some(agent_id)
    }
}

impl Clearing {
    pub fn new(guard: Arc<Guard>, gate: Arc<Gate>, computers: Arc<Computers>, shells: Arc<Shells>) -> Self {
        Self { guard, gate, computers, shells }
    }

    /// With `folders`, the files that its shell sees lose theirs too. It blocks.
    pub fn clear(&self, operator: &Operator, name: &EmployeeName, folders: bool) -> Result<(), Refusal> {
        Trail::new(&self.guard, operator, CLEAR_LABELS.name, About { subject: name.as_str() }).run(|| {
            let employee = self.employee(name)?;
            let folders = folders.then(|| self.shells.folders_of(&employee));
            let permit = self.guard.authorize(ClearLabels { by: operator.clone(), employee, folders })?;
            self.guard.settings.require_employee(name)?;
            self.carry_out(permit, Some(&operator.name))
        })
    }

    /// For an employee that an operator has been shown. At most `most` files are listed.
    pub fn standing(&self, row: &EmployeeRow, most: usize) -> Result<LabelStanding, Refusal> {
        let (employee, config) = (self.employee(&row.name)?, self.guard.settings.config());
        let until = |(label, held): (&String, &HeldLabel)| {
            let minutes = config.label_minutes.as_ref().ok()?.get(label)?;
            Some((label.clone(), Timestamp::from_millisecond(held.lasts_until_ms(*minutes)).ok()?))
        };
        Ok(LabelStanding {
            until: employee.labels.labels.iter().filter_map(until).collect(),
            files: self.guard.labels.places(&self.shells.folders_of(&employee), most)?,
        })
    }

    /// Ends the labels that Cedar lets go. The others are not worth a row in the logs.
    pub fn expire(&self) -> Result<(), Refusal> {
        let config = self.guard.settings.config();
        let Some(minutes) = config.label_minutes.as_ref().ok().filter(|all| !all.is_empty()) else {
            return Ok(());
        };
        let expire = |name: &EmployeeName| {
            let employee = self.employee(name)?;
            for (label, held) in &employee.labels.labels {
                let action = ExpireLabel {
                    by: self.guard.maintenance(),
                    employee: employee.clone(),
                    label: label.clone(),
                    lasts_until_ms: minutes.get(label).map(|minutes| held.lasts_until_ms(*minutes)),
                    now_ms: self.guard.now().as_millisecond(),
                };
                if self.guard.would_allow(&action) {
                    self.carry_out(self.guard.authorize(action)?, None)?;
                }
            }
            Ok(())
        };
        // One employee's trouble must not keep the others' labels.
        let outcomes: Vec<_> = self
            .guard
            .labels
            .bearers()?
            .iter()
            .flat_map(|name| name.parse())
            .map(|name| expire(&name))
            .collect();
        outcomes.into_iter().collect()
    }

    fn employee(&self, name: &EmployeeName) -> Result<Employee, Refusal> {
        Ok(self.guard.gather(&Caller::new(name.clone(), ""))?.call.employee)
    }

    fn carry_out(&self, permit: Permit<impl EndsLabels>, operator: Option<&str>) -> Result<(), Refusal> {
        let (name, labels) = (permit.action().employee().name.clone(), permit.action().labels());
        let folders = permit.action().folders().is_some();
        self.guard.end_what_runs(&permit)?;
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.block_on(self.computers.close_all_cleared_pages());
        }
        self.shells.empty_temporary(&permit)?;
        self.gate.discard_grants_under(&permit)?;
        self.guard.remove_labels(permit)?;
        self.guard.record(name.as_str(), &LabelsCleared { labels, operator, folders });
        Ok(())
    }
}
