//! Backing up a home and restoring one, each with the request that decides it.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use crate::guard::{Action, Operator, OperatorAttributes};
use crate::policy::{NoFacts, TheGateway, TypedRequest, signatures};
use crate::workspaces::CopiesEveryWorkspace;

signatures! {
    const BACK_UP = "back_up": OperatorAttributes, TheGateway, NoFacts;
    const RESTORE_HOME = "restore_home": OperatorAttributes, TheGateway, RestoreContext;
}

/// Copy the whole home, secrets included, to an archive.
#[derive(Debug)]
pub struct BackUp {
    pub operator: Operator,
    pub archive: PathBuf,
    /// Whether a file that is at `archive` already may be replaced.
    pub overwrite: bool,
}

impl Action for BackUp {
    fn requests(&self) -> Vec<TypedRequest> {
        vec![BACK_UP.request(self.operator.entity(), TheGateway::entity(), NoFacts {})]
    }
}

impl CopiesEveryWorkspace for BackUp {}

/// Fill a home from an archive.
#[derive(Debug)]
pub struct RestoreHome {
    pub operator: Operator,
    pub archive: PathBuf,
    /// How many files and folders the home holds now.
    pub entries: usize,
}

#[derive(Serialize, JsonSchema)]
struct RestoreContext {
    entries: usize,
}

impl Action for RestoreHome {
    fn requests(&self) -> Vec<TypedRequest> {
        vec![RESTORE_HOME.request(
            self.operator.entity(),
            TheGateway::entity(),
            RestoreContext { entries: self.entries },
        )]
    }
}
