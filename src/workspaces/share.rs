//! What an Admin has given others of a workspace.

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use crate::base::{EmployeeName, Refusal, TeamName, WorkspaceId, refusal};
use crate::guard::{Employee, PersonalShare, ShareFacts};
use crate::policy::Reference;

pub const MAX_SHARES: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sharee {
    Employee(EmployeeName),
    Team(TeamName),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ShareAccess {
    None,
    Read,
    Write,
}

/// As the registry stores it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    #[serde(flatten)]
    pub with: Sharee,
    pub access: ShareAccess,
    /// The workspace's revision when the share was first given.
    pub since_revision: i64,
    pub given_by: String,
    pub given_ms: i64,
    /// The digest of the credential that an employee was given for it; empty for a team.
    pub credential: String,
}

impl Sharee {
    pub fn either(employee: Option<EmployeeName>, team: Option<TeamName>) -> Result<Self, Refusal> {
        match (employee, team) {
            (Some(employee), None) => Ok(Self::Employee(employee)),
            (None, Some(team)) => Ok(Self::Team(team)),
            _ => Err(refusal!(InvalidArguments, "ops-share-whom")),
        }
    }
}

impl fmt::Display for Sharee {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Employee(name) => write!(f, "employee {name}"),
            Self::Team(name) => write!(f, "team {name}"),
        }
    }
}

impl Share {
    pub fn names(&self, employee: &Employee) -> bool {
        match &self.with {
            Sharee::Employee(name) => *name == employee.name,
            Sharee::Team(team) => employee.teams.contains(team),
        }
    }

    /// False if it was given to an earlier employee of the name. That is for choosing among shares, and for showing
    /// them: Cedar decides by the facts.
    pub fn is_held(&self, credential: Option<&String>, removed_at_ms: i64) -> bool {
        matches!(self.with, Sharee::Team(_))
            || (credential == Some(&self.credential) && removed_at_ms <= self.given_ms)
    }

    pub fn facts(&self, workspace: &WorkspaceId) -> ShareFacts {
        let (team, personal) = match &self.with {
            Sharee::Team(team) => (Some(Reference::to(team)), None),
            Sharee::Employee(name) => {
                let (employee, credential) = (Reference::to(name), self.credential.clone());
                (None, Some(PersonalShare { employee, credential, given_at: self.given_ms }))
            }
        };
        let write = self.access == ShareAccess::Write;
        ShareFacts { workspace: Reference::to(workspace), write, since: self.since_revision, team, personal }
    }
}
