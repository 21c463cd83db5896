//! What policies are checked against, apart from the schema: the home's employees and the gateway's own names.

use std::sync::Arc;

use crate::base::{EmployeeName, TeamName};
use crate::home::AgentConfig;

/// How alike a word and a tool's name are when one is a slip for the other: two letters exchanged in four.
const SLIP: f32 = 0.75;

pub struct Surroundings {
    /// One whose file is invalid has every switch off.
    pub employees: Vec<(EmployeeName, Arc<AgentConfig>)>,
    pub teams: Vec<TeamName>,
    /// What each valid team's file states.
    pub team_files: Vec<(TeamName, AgentConfig)>,
    pub tools: Vec<&'static str>,
    pub is_workspace_path: fn(&str) -> bool,
}

impl Surroundings {
    pub(super) fn is_employee(&self, name: &str) -> bool {
        self.employees.iter().any(|(one, _)| one.as_str() == name)
    }
}

/// The one of `tools` that `typed` was probably meant to be, unless it is one. Clients show a tool with a prefix.
pub fn tool_meant_by<'a>(typed: &str, tools: &[&'a str]) -> Option<&'a str> {
    let bare = typed.rsplit("__").next().unwrap_or(typed).to_lowercase().replace('-', "_");
    similar::get_close_matches(bare.as_str(), tools, 1, SLIP).pop().filter(|tool| *tool != typed)
}
