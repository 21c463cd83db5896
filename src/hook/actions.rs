//! A coding agent's use of one of its own tools, with the request that decides it.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::EmployeeName;
use crate::guard::{Action, Employee, EmployeeAttributes};
use crate::home::Threat;
use crate::policy::{Reference, TheGateway, TypedRequest, signatures};

signatures! {
    const USE_HOST_TOOL = "use_host_tool": EmployeeAttributes, TheGateway, HostToolContext;
}

/// What a call of a coding agent's own tool would reach. It holds folders that exist and command names, and
/// none of the call's text, which may be a file's content or a secret.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Exposure {
    /// Every folder that holds, at any depth, a path that the call names.
    pub folders: BTreeSet<String>,
    /// The folders whose whole content the call searches.
    pub searched: BTreeSet<String>,
    /// Our own commands that the call runs, as `policy` and as `policy install`.
    pub commands: BTreeSet<String>,
    /// The employees that those commands name with `--agent`.
    pub acts_as: BTreeSet<String>,
}

/// A coding agent is about to use one of its own tools, such as Bash or Read.
#[derive(Debug)]
pub struct UseHostTool {
    pub employee: Employee,
    pub threat: Threat,
    pub tool: String,
    pub reach: Exposure,
    pub home: String,
    pub above_home: BTreeSet<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct HostToolContext {
    host_tool: String,
    folders: BTreeSet<String>,
    searched: BTreeSet<String>,
    commands: BTreeSet<String>,
    acts_as: Vec<Reference<EmployeeName>>,
    home: String,
    above_home: BTreeSet<String>,
    threat: Option<Reference<Threat>>,
}

impl Action for UseHostTool {
    fn requests(&self) -> Vec<TypedRequest> {
        let context = HostToolContext {
            host_tool: self.tool.clone(),
            folders: self.reach.folders.clone(),
            searched: self.reach.searched.clone(),
            commands: self.reach.commands.clone(),
            acts_as: self.reach.acts_as.iter().map(Reference::named).collect(),
            home: self.home.clone(),
            above_home: self.above_home.clone(),
            threat: Some(Reference::to(&self.threat)),
        };
        vec![USE_HOST_TOOL.request(self.employee.entity(), TheGateway::entity(), context)]
    }
}
