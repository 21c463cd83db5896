//! Something that runs among the machine's files. Nobody sees what it reads, so its employee has the labels of all
//! that it could, for as long as it runs. A folder that it changes has that employee's labels as a whole meanwhile, and
//! afterwards only where it was changed.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::host::{Counting, RunningRow};
use super::outlook::Outlook;
use crate::base::secret::random_hex;
use crate::base::{LabelDue, Refusal};
use crate::guard::action::MovesTheHome;
use crate::guard::callers::Call;
use crate::guard::pipeline::{Guard, Permit};
use crate::sql::Sql;

/// Dropping it blocks. If that fails, or never happens, the folders stay labelled as a whole.
pub struct FileExposure {
    guard: Arc<Guard>,
    id: String,
    /// What lies beneath each counts too. `None` is everything.
    pub changed: Option<Vec<PathBuf>>,
}

impl Guard {
    /// The labels of the files that `outlook` shows.
    pub fn labels_in(&self, outlook: &Outlook, counting: Counting) -> Result<Vec<LabelDue>, Refusal> {
        self.labels.within(outlook, counting)
    }

    /// A fleet has to hear from this machine that a command's process has died.
    pub fn end_dead_commands(&self) -> Result<(), Refusal> {
        self.flow(|flow| flow.end_the_dead())
    }

    /// Notes the end of the commands whose end could not be stored then. Until that, nobody can clear their employee.
    pub fn end_commands_late(&self) -> Result<(), Refusal> {
        let all = self.labels.unended.lock().clone();
        all.iter().try_for_each(|id| {
            self.flow(|flow| flow.end(id, None))
                .map(|()| self.labels.unended.lock().retain(|other| other != id))
        })
    }

    pub fn move_labels_into(
        &self,
        _: &Permit<impl MovesTheHome>,
        to: Sql,
        machine: &str,
    ) -> Result<(), Refusal> {
        self.labels.move_into(to, machine, self.now())
    }

    /// `is_the_client` for the program of `cedarchest run`.
    pub fn expose(
        self: &Arc<Self>,
        call: &Call,
        outlook: Outlook,
        is_the_client: bool,
    ) -> Result<FileExposure, Refusal> {
        let row = RunningRow {
            id: random_hex::<8>(),
            machine: self.labels.machine().to_owned(),
            bearer: call.employee.bearer(),
            tool: call.tool.to_owned(),
            outlook,
            changing: Vec::new(),
        };
        let (holder, cleared_ms) =
            (self.labels.holder()?, (!is_the_client).then_some(call.employee.labels.cleared_ms));
        // A failure may be only that of the answer.
        self.flow(|flow| flow.begin(&row, holder, cleared_ms))
            .inspect_err(|_| self.labels.unended.lock().push(row.id.clone()))?;
        Ok(FileExposure { guard: Arc::clone(self), id: row.id, changed: None })
    }

    /// A restore `within` these brings back the labels that the paths which it `concerns` have had.
    pub fn expose_restore(
        self: &Arc<Self>,
        within: &Outlook,
        concerns: impl Fn(&Path) -> bool,
    ) -> Result<FileExposure, Refusal> {
        let id = random_hex::<8>();
        self.flow(|flow| flow.revive(&id, within, &concerns))?;
        Ok(FileExposure { guard: Arc::clone(self), id, changed: None })
    }
}

impl FileExposure {
    /// It is about to change something at or beneath `top`, for the first time.
    pub fn enter(&self, top: &Path) -> Result<(), Refusal> {
        self.guard.flow(|flow| flow.enter(&self.id, top))
    }
}

impl Drop for FileExposure {
    fn drop(&mut self) {
        if let Err(refusal) = self.guard.flow(|flow| flow.end(&self.id, self.changed.as_deref())) {
            self.guard.labels.unended.lock().push(self.id.clone());
            tracing::warn!("the folders that a command has changed stay labelled as a whole: {refusal}");
        }
    }
}
