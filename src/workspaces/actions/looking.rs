//! Seeing workspaces, their files and their past.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::{Code, LabelDue, Refusal};
use crate::guard::{Action, Call, EmployeeAttributes, InCall, Operator, OperatorAttributes, Seeing, Whose};
use crate::policy::{EachPath, NoFacts, TheGateway, TypedRequest, signatures};
use crate::workspaces::host::{Located, Locked, Timeline};
use crate::workspaces::paging::PageBounds;
use crate::workspaces::path::WorkspacePath;
use crate::workspaces::pattern::Pattern;
use crate::workspaces::workspace::{Errand, Workspace, WorkspaceAttributes};

signatures! {
    pub const ENUMERATE = "enumerate": EmployeeAttributes, TheGateway, InCall<NoFacts>;
    const STATUS = "status": EmployeeAttributes, WorkspaceAttributes, InCall<NoFacts>;
    const LIST = "list": EmployeeAttributes, WorkspaceAttributes, InCall<NoFacts>;
    pub const READ = "read": EmployeeAttributes, WorkspaceAttributes, InCall<ReadContext>;
    const INSPECT = "inspect": OperatorAttributes, WorkspaceAttributes, Whose;
    const LIST_WORKSPACES = "list_workspaces": OperatorAttributes, TheGateway, NoFacts;
}

#[derive(Serialize, JsonSchema)]
pub struct ReadContext {
    path: EachPath,
    /// Filled in with the path.
    size: Option<i64>,
    revision: Option<i64>,
}

pub fn list_request(call: &Call, workspace: &Workspace) -> TypedRequest {
    LIST.request(
        workspace.visitor(&call.employee, Errand::Looking),
        workspace.entity(),
        call.context(NoFacts {}),
    )
}

/// It still needs its paths.
pub fn read_request(call: &Call, workspace: &Workspace) -> TypedRequest {
    read_as_of(call, workspace, None)
}

fn read_as_of(call: &Call, workspace: &Workspace, revision: Option<i64>) -> TypedRequest {
    READ.request(
        workspace.visitor(&call.employee, Errand::Looking),
        workspace.entity(),
        call.context(ReadContext { path: EachPath, size: None, revision }),
    )
}

fn status_request(call: &Call, workspace: &Workspace) -> TypedRequest {
    STATUS.request(
        workspace.visitor(&call.employee, Errand::Looking),
        workspace.entity(),
        call.context(NoFacts {}),
    )
}

/// The paths come in the order in which they were asked, which is sorted.
fn is_among(withheld: &[String], path: &WorkspacePath) -> bool {
    withheld.binary_search_by(|other| other.as_str().cmp(path.as_str())).is_ok()
}

/// Who looks into a workspace.
#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "there is one for each call, and nearly all are employees'")]
pub enum FileReader {
    Employee(Call),
    Operator(Operator),
}

impl FileReader {
    /// An employee's requests come from `of_employee`; an operator has one action for every kind of look.
    fn requests(
        &self,
        workspace: &Workspace,
        of_employee: impl FnOnce(&Call) -> Vec<TypedRequest>,
    ) -> Vec<TypedRequest> {
        match self {
            Self::Employee(call) => of_employee(call),
            Self::Operator(operator) => {
                vec![INSPECT.request(operator.entity(), workspace.entity(), Whose::of(workspace.teams()))]
            }
        }
    }

    fn detail(&self, code: Code) -> Option<String> {
        if let Self::Employee(call) = self { call.detail(code) } else { None }
    }
}

/// Ask which workspaces one has.
pub struct Enumerate<'a>(pub &'a Call);

impl Action for Enumerate<'_> {
    fn requests(&self) -> Vec<TypedRequest> {
        vec![ENUMERATE.request(self.0.employee.entity(), TheGateway::entity(), self.0.context(NoFacts {}))]
    }

    fn detail(&self, code: Code) -> Option<String> {
        self.0.detail(code)
    }
}

/// See a workspace without its files.
pub struct SeeStatus<'a> {
    pub call: &'a Call,
    pub workspace: Workspace,
}

impl Action for SeeStatus<'_> {
    fn requests(&self) -> Vec<TypedRequest> {
        vec![status_request(self.call, &self.workspace)]
    }
}

/// An operator sees every workspace, without its files.
pub struct ListWorkspaces<'a>(pub &'a Operator);

impl Action for ListWorkspaces<'_> {
    fn requests(&self) -> Vec<TypedRequest> {
        vec![LIST_WORKSPACES.request(self.0.entity(), TheGateway::entity(), NoFacts {})]
    }
}

pub struct ListFiles {
    pub by: FileReader,
    pub locked: Locked,
    pub page: PageBounds,
}

impl Action for ListFiles {
    fn requests(&self) -> Vec<TypedRequest> {
        let workspace = self.locked.workspace();
        self.by
            .requests(workspace, |call| vec![status_request(call, workspace), list_request(call, workspace)])
    }

    fn detail(&self, code: Code) -> Option<String> {
        self.by.detail(code)
    }
}

pub struct ReadFile {
    pub by: FileReader,
    pub file: Located,
}

impl Action for ReadFile {
    fn requests(&self) -> Vec<TypedRequest> {
        let (workspace, path, size) = self.file.facts();
        self.by.requests(workspace, |call| {
            Vec::from_iter(
                read_as_of(call, workspace, self.file.revision).for_files(vec![(path.to_string(), size)]),
            )
        })
    }

    fn detail(&self, code: Code) -> Option<String> {
        self.by.detail(code)
    }

    fn carried(&self) -> Vec<LabelDue> {
        self.file.labels.clone()
    }
}

/// One slice of a search.
pub struct SearchFiles<'a> {
    pub call: Call,
    pub workspace: Workspace,
    /// Sorted, with their sizes. A folder that cannot be listed is reported only after the decision.
    pub paths: Result<Vec<(WorkspacePath, i64)>, Refusal>,
    /// A path, and the first of its lines that counts.
    pub from: (&'a str, usize),
    pub pattern: &'a Pattern,
    /// How many matching lines are enough.
    pub wanted: usize,
    pub deadline_ms: i64,
    /// Whether any policy looks at sizes.
    pub minds_sizes: &'a (dyn Fn() -> bool + Sync),
}

impl Action for SearchFiles<'_> {
    fn requests(&self) -> Vec<TypedRequest> {
        let (call, workspace) = (&self.call, &self.workspace);
        let paths =
            self.paths.iter().flatten().map(|(path, size)| (path.as_str().to_owned(), Some(*size))).collect();
        [list_request(call, workspace)]
            .into_iter()
            .chain(read_request(call, workspace).sifting_files(paths))
            .collect()
    }

    fn withhold(&mut self, withheld: &[String]) {
        if let Ok(paths) = &mut self.paths {
            paths.retain(|(path, _)| !is_among(withheld, path));
        }
    }

    fn detail(&self, code: Code) -> Option<String> {
        self.call.detail(code)
    }

    fn seeing(&self) -> Seeing {
        Seeing::Later
    }
}

/// The files in which a search has found what it returns, with their sizes and what they carry.
pub struct ShowHits<'a> {
    pub call: &'a Call,
    pub workspace: &'a Workspace,
    pub files: Vec<(String, Option<i64>)>,
    pub labels: Vec<LabelDue>,
}

impl Action for ShowHits<'_> {
    fn requests(&self) -> Vec<TypedRequest> {
        let reads = read_request(self.call, self.workspace).for_files(self.files.clone());
        [list_request(self.call, self.workspace)].into_iter().chain(reads).collect()
    }

    fn carried(&self) -> Vec<LabelDue> {
        self.labels.clone()
    }
}

pub struct ReadHistory {
    pub by: FileReader,
    pub timeline: Timeline,
}

impl Action for ReadHistory {
    fn requests(&self) -> Vec<TypedRequest> {
        let (workspace, earliest) = (&self.timeline.workspace, self.timeline.earliest_revision());
        self.by.requests(workspace, |call| match &self.timeline.path {
            Some(path) => {
                Vec::from_iter(read_as_of(call, workspace, earliest).for_paths(vec![path.to_string()]))
            }
            None => {
                let reads = read_as_of(call, workspace, earliest).sifting(self.timeline.paths());
                [list_request(call, workspace)].into_iter().chain(reads).collect()
            }
        })
    }

    fn withhold(&mut self, withheld: &[String]) {
        self.timeline.retain(|path| !is_among(withheld, path));
    }

    fn detail(&self, code: Code) -> Option<String> {
        self.by.detail(code)
    }

    fn carried(&self) -> Vec<LabelDue> {
        self.timeline.labels()
    }
}

/// An operator downloads all the files.
pub struct Archive {
    pub by: Operator,
    pub locked: Locked,
}

impl Action for Archive {
    fn requests(&self) -> Vec<TypedRequest> {
        let workspace = self.locked.workspace();
        vec![INSPECT.request(self.by.entity(), workspace.entity(), Whose::of(workspace.teams()))]
    }
}
