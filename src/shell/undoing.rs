//! Lists and restores checkpoints, for an employee and for operators.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Shells;
use super::actions::{InspectCheckpoint, ListCheckpoints, RestoreCheckpoint, RestoreFiles, ViewShell};
use super::checkpoint::Checkpoints;
use super::confinement::{Openness, hidden_set};
use super::escalation::Asked;
use super::host::checkpoints::RestorePlan;
use super::host::checkpoints::{CheckpointDetail, OwnCheckpoints, Restored};
use super::host::lookout::Purpose;
use super::host::protection::{Protection, Standing};
use super::host::touched::TouchedPaths;
use super::seat::Seat;
use super::setting::Setting;
use super::view::View;
use crate::audit::{SecurityEvent, Severity};
use crate::base::text::excerpt;
use crate::base::{CheckpointId, Code, EmployeeName, Refusal};
use crate::guard::{FileExposure, Operator, Outlook};
use crate::sessions::{ChangedPaths, FilesChanged};
use crate::tool::ToolCall;

#[derive(Debug, Deserialize, JsonSchema)]
pub struct ListOwnCheckpoints {
    /// From next_offset.
    offset: Option<usize>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct WhichCheckpoint {
    /// From checkpoint_list.
    pub id: CheckpointId,
    /// Only this file or folder.
    pub path: Option<String>,
}

/// A checkpoint as an Admin sees it.
pub struct InspectedCheckpoint {
    pub detail: CheckpointDetail,
    /// The first of the changes from outside that restoring it would overwrite, and their number.
    pub overwrites: Result<(Vec<String>, usize), Refusal>,
}

#[derive(Serialize)]
struct CheckpointRestored<'a> {
    checkpoint: &'a CheckpointId,
    root: &'a Path,
    path: Option<&'a str>,
    operator: &'a str,
    restored: usize,
    not_restored: usize,
}

impl SecurityEvent for CheckpointRestored<'_> {
    fn heading(&self) -> (&'static str, Severity) {
        ("checkpoint_restored", Severity::Info)
    }

    fn employee<'a>(&'a self, agent_id: &'a str) -> Option<&'a str> {
        Some(agent_id)
    }
}

impl Seat {
    pub async fn checkpoint_list(
        self: Arc<Self>,
        call: ToolCall,
        asked: ListOwnCheckpoints,
    ) -> Result<OwnCheckpoints, Refusal> {
        let list = self.attempt(&call, move |shells, live, setting| {
            let view =
                live.viewer.view(&setting, setting.preset(), &Asked::default(), &[], Purpose::Reading)?;
            let is_hidden = hiding(&setting, view.as_ref());
            let permit = shells.guard.authorize(ViewShell(setting.clone()))?;
            let list = live.checkpoints.list(permit, asked.offset.unwrap_or(0), &is_hidden)?;
            shells.guard.take_labels(&setting.call.employee, setting.call.tool, &list.labels).map(|()| list)
        });
        list.await
    }

    pub async fn checkpoint_restore(
        self: Arc<Self>,
        call: ToolCall,
        asked: WhichCheckpoint,
    ) -> Result<Restored, Refusal> {
        let restored = self.attempt(&call, move |shells, live, setting| {
            let view =
                live.viewer.view(&setting, setting.preset(), &Asked::default(), &[], Purpose::Changing)?;
            let (path, is_hidden) = (asked.path_in(&live.root)?, hiding(&setting, view.as_ref()));
            let coverage = shells.coverage(&setting.config, &live.root, &setting.roots);
            let mut setting = setting.clone();
            setting.hidden.extend(path.clone().filter(|path| is_hidden(path)));
            let mut sift = path.is_none();
            loop {
                let looking = shells.guard.authorize(ViewShell(setting.clone()))?;
                let (turn, plan) = live.checkpoints.plan_for_employee(
                    looking,
                    coverage.clone(),
                    &asked.id,
                    path.clone(),
                    &is_hidden,
                )?;
                let mut protection = view.as_ref().map(|view| Protection::new(view.confinement.clone()));
                let is_protected = |path: &&Path| {
                    protection.as_mut().is_some_and(|it| it.standing(path) == Standing::Protected)
                };
                let protected = plan
                    .paths()
                    .filter(is_protected)
                    .map(|path| path.to_string_lossy().into_owned())
                    .collect();
                sift &= plan.paths().next().is_some();
                let permit = shells.guard.authorize(RestoreFiles {
                    setting: setting.clone(),
                    view: view.clone(),
                    plan,
                    protected,
                    sift,
                })?;
                if !sift || permit.action().plan.paths().next().is_some() {
                    let _exposure = shells.expose_restore(&permit.action().plan)?;
                    let done = turn.restore_files(permit, &live.sandboxes.quota.scratch)?;
                    let (call, paths) = (&setting.call, &ChangedPaths::unnamed(done.restored));
                    shells.guard.record(
                        call.employee.name.as_str(),
                        &FilesChanged { tool: call.tool, workspace_id: None, paths },
                    );
                    return Ok(done);
                }
                // Every path was refused. Asked as a whole, Cedar says why, or that a person can allow it.
                sift = false;
            }
        });
        restored.await
    }
}

impl Shells {
    pub fn checkpoints(
        &self,
        operator: &Operator,
        employee: Option<EmployeeName>,
    ) -> Result<Checkpoints, Refusal> {
        let permit = self.guard.authorize(ListCheckpoints { operator: operator.clone(), employee })?;
        self.shelf.list(permit, &self.guard.sight(operator))
    }

    /// `chosen` is the one changed path to show, if one is.
    pub fn inspect_checkpoint(
        &self,
        operator: &Operator,
        id: CheckpointId,
        chosen: Option<&str>,
    ) -> Result<InspectedCheckpoint, Refusal> {
        let permit = self.guard.authorize(InspectCheckpoint { operator: operator.clone(), id })?;
        let (employee, store) = self.shelf.find(&permit)?;
        let coverage = self.coverage(&self.shell_config(&employee), store.root(), &[]);
        let overwrites = store.plan_for_admin(&permit, coverage, None).map(|(_, plan)| plan.overwrites());
        Ok(InspectedCheckpoint { detail: store.detail(&permit, chosen)?, overwrites })
    }

    pub fn restore_checkpoint(
        &self,
        operator: &Operator,
        asked: &WhichCheckpoint,
        acknowledged: bool,
    ) -> Result<Restored, Refusal> {
        let looking =
            self.guard.authorize(InspectCheckpoint { operator: operator.clone(), id: asked.id.clone() })?;
        let (employee, store) = self.shelf.find(&looking)?;
        let coverage = self.coverage(&self.shell_config(&employee), store.root(), &[]);
        let (turn, plan) = store.plan_for_admin(&looking, coverage, asked.path_in(store.root())?)?;
        let restore =
            RestoreCheckpoint { operator: operator.clone(), employee: employee.clone(), plan, acknowledged };
        let permit = self.guard.authorize(restore)?;
        let _exposure = self.expose_restore(&permit.action().plan)?;
        let done = turn.restore_for_admin(permit)?;
        let row = CheckpointRestored {
            checkpoint: &asked.id,
            root: store.root(),
            path: asked.path.as_deref(),
            operator: &operator.name,
            restored: done.restored,
            not_restored: done.not_restored_count,
        };
        self.guard.record(employee.as_str(), &row);
        Ok(done)
    }

    fn expose_restore(&self, plan: &RestorePlan) -> Result<FileExposure, Refusal> {
        let paths: TouchedPaths = plan.paths().map(Path::to_owned).collect();
        self.guard.expose_restore(&Outlook::on(plan.tops().to_vec()), |path| paths.concerns(path))
    }
}

impl WhichCheckpoint {
    /// By its name alone: what the links on the way were then is for the checkpoint to say.
    fn path_in(&self, root: &Path) -> Result<Option<PathBuf>, Refusal> {
        let Some(given) = self.path.as_deref().filter(|path| !path.is_empty()) else { return Ok(None) };
        let path: PathBuf = root.join(given).components().collect();
        if given.len() > 4096
            || given.contains('\0')
            || path.components().any(|part| part == Component::ParentDir)
        {
            let message = format!(
                "The path {} is too long, or holds `..` or U+0000. Name it from the root.",
                excerpt(given)
            );
            return Err(Refusal::new(Code::InvalidPath, message));
        }
        Ok(Some(path).filter(|path| path != root))
    }
}

/// Whether a path is hidden from the call, whether or not it exists now.
fn hiding<'a>(setting: &'a Setting, view: Option<&'a View>) -> impl Fn(&Path) -> bool + 'a {
    let patterns = hidden_set(&setting.hidden_patterns).ok();
    move |path| {
        view.is_some_and(|view| {
            view.confinement.openness(path) == Some(Openness::Hidden)
                || setting.hidden.iter().any(|hidden| path.starts_with(hidden))
                || patterns
                    .as_ref()
                    .is_none_or(|set| !set.is_empty() && path.ancestors().any(|it| set.is_match(it)))
        })
    }
}
