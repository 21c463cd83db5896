//! Looking at checkpoints and restoring them. An employee's restore is a `write_file` of each path.

use std::collections::HashSet;
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::context::texts;
use super::running::{FileContext, WRITE_FILE, WriteFileContext};
use crate::base::text::excerpt;
use crate::base::{CheckpointId, Code, EmployeeName, Needs};
use crate::guard::{Action, Operator, OperatorAttributes};
use crate::policy::{EntityType, NoFacts, Reference, TheGateway, TypedEntity, TypedRequest, signatures};
use crate::shell::host::checkpoints::RestorePlan;
use crate::shell::setting::Setting;
use crate::shell::view::View;

signatures! {
    const LIST_CHECKPOINTS = "list_checkpoints": OperatorAttributes, TheGateway, NoFacts;
    const INSPECT_CHECKPOINT = "inspect_checkpoint": OperatorAttributes, CheckpointAttributes, NoFacts;
    const RESTORE_CHECKPOINT = "restore_checkpoint": OperatorAttributes, CheckpointAttributes, RestoreContext;
}

/// An employee restores its root.
pub struct RestoreFiles {
    pub setting: Setting,
    /// Full access has none.
    pub view: Option<View>,
    pub plan: RestorePlan,
    /// Those of the plan's paths that other programs run.
    pub protected: HashSet<String>,
    /// Whether the paths that are refused are only left out.
    pub sift: bool,
}

impl RestoreFiles {
    fn is_changed_outside(&self, path: &Path) -> bool {
        self.plan.outside.contains(path) || self.plan.by_admins.contains(path)
    }
}

impl Action for RestoreFiles {
    fn requests(&self) -> Vec<TypedRequest> {
        let (Self { setting, plan, .. }, view) = (self, self.view.as_ref());
        let mut paths: Vec<&Path> = plan.paths().collect();
        // Also one that would change nothing is refused to whoever may not write.
        if paths.is_empty() {
            paths.push(plan.path.as_ref().unwrap_or(&plan.root));
        }
        let shown = |view: &View| {
            let tops = paths.iter().filter(|path| view.confinement.shows(path));
            let tops: HashSet<&Path> = tops.filter_map(|path| Some(view.confinement.zone(path)?.0)).collect();
            tops.into_iter().map(|top| top.to_string_lossy().into_owned()).collect::<Vec<_>>()
        };
        let request = |changed_outside: bool| {
            let paths = paths.iter().filter(|path| self.is_changed_outside(path) == changed_outside);
            let paths: Vec<String> = paths.map(|path| path.to_string_lossy().into_owned()).collect();
            let context = WriteFileContext {
                file: FileContext {
                    path: paths.first()?.clone(),
                    path_and_above: Vec::new(),
                    visible: view.map(shown),
                },
                writable: view.map(|view| texts(&view.writable)).unwrap_or_default(),
                protected: paths.iter().filter(|path| self.protected.contains(*path)).cloned().collect(),
                changed_outside: Some(changed_outside),
                secrets: Default::default(),
                audience: setting.audience(&[plan.path.as_ref().unwrap_or(&plan.root)]),
            };
            let request = setting
                .request(WRITE_FILE, setting.acting(setting.preset(), view, plan.path.as_deref(), context));
            if self.sift { request.sifting(paths) } else { request.for_paths(paths) }
        };
        [false, true].into_iter().filter_map(request).collect()
    }

    fn withhold(&mut self, paths: &[String]) {
        let withheld: HashSet<&str> = paths.iter().map(String::as_str).collect();
        let outside: HashSet<_> =
            self.plan.paths().filter(|it| self.is_changed_outside(it)).map(Path::to_owned).collect();
        let protected = &self.protected;
        self.plan.leave(|path| match &*path.to_string_lossy() {
            text if !withheld.contains(text) => None,
            _ if outside.contains(path) => Some("it was changed from outside your shell"),
            text if protected.contains(text) => {
                Some("other programs run it, so only an Admin can restore it")
            }
            _ => Some("a policy refuses it; name it as `path` for the reason"),
        });
    }

    fn needs(&self) -> Option<Needs> {
        Some(self.setting.needs(self.setting.preset(), self.view.as_ref()))
    }

    fn detail(&self, code: Code) -> Option<String> {
        match code {
            Code::Conflict => Some(listed(self.plan.named(|path| self.is_changed_outside(path)))),
            _ => self.setting.detail(code),
        }
    }
}

fn listed((paths, count): (Vec<String>, usize)) -> String {
    let more = (count > paths.len()).then(|| format!(" and {} more", count - paths.len()));
    format!(
        "({}{})",
        paths.iter().map(|path| excerpt(path)).collect::<Vec<_>>().join(", "),
        more.unwrap_or_default()
    )
}

/// See an employee's timeline, without what is in the files.
pub struct ListCheckpoints {
    pub operator: Operator,
    /// Without one, it is whoever had a checkpoint last.
    pub employee: Option<EmployeeName>,
}

impl Action for ListCheckpoints {
    fn requests(&self) -> Vec<TypedRequest> {
        vec![LIST_CHECKPOINTS.request(self.operator.entity(), TheGateway::entity(), NoFacts {})]
    }
}

#[derive(Serialize, JsonSchema)]
struct CheckpointAttributes {}

impl EntityType for CheckpointAttributes {
    const NAME: &'static str = "Checkpoint";
}

/// See what changed after a checkpoint, and what restoring it would overwrite.
pub struct InspectCheckpoint {
    pub operator: Operator,
    pub id: CheckpointId,
}

impl Action for InspectCheckpoint {
    fn requests(&self) -> Vec<TypedRequest> {
        let checkpoint = TypedEntity::new(&self.id, CheckpointAttributes {});
        vec![INSPECT_CHECKPOINT.request(self.operator.entity(), checkpoint, NoFacts {})]
    }
}

pub struct RestoreCheckpoint {
    pub operator: Operator,
    pub employee: EmployeeName,
    pub plan: RestorePlan,
    pub acknowledged: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RestoreContext {
    employee: Reference<EmployeeName>,
    /// The root, or the one path.
    within: String,
    changed_outside: usize,
    acknowledged: bool,
}

impl Action for RestoreCheckpoint {
    fn requests(&self) -> Vec<TypedRequest> {
        let plan = &self.plan;
        let context = RestoreContext {
            employee: Reference::to(&self.employee),
            within: plan.path.as_ref().unwrap_or(&plan.root).to_string_lossy().into_owned(),
            changed_outside: plan.overwrites().1,
            acknowledged: self.acknowledged,
        };
        vec![RESTORE_CHECKPOINT.request(
            self.operator.entity(),
            TypedEntity::new(&plan.id, CheckpointAttributes {}),
            context,
        )]
    }

    fn detail(&self, code: Code) -> Option<String> {
        (code == Code::AcknowledgementRequired).then(|| listed(self.plan.overwrites()))
    }
}
