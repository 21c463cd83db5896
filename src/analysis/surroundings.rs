//! What policies are checked against, apart from the schema: the home's employees and the gateway's own names.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::base::text::most_like;
use crate::base::{EmployeeName, ServerName, TeamName};
use crate::home::{AgentConfig, ServerLaunch};

/// How alike a word and a tool's name are when one is a slip for the other: two letters exchanged in four.
const SLIP: f32 = 0.75;

pub struct Surroundings {
    /// One whose file is invalid has every switch off.
    pub employees: Vec<(EmployeeName, Arc<AgentConfig>)>,
    pub teams: Vec<TeamName>,
    /// What each valid team's file states.
    pub team_files: Vec<(TeamName, AgentConfig)>,
    pub servers: BTreeMap<ServerName, ServerLaunch>,
    /// The gateway's own, and the servers'.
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
    let is_of = |tool: &&str, part: &str| {
        tool.split_once("__").is_some_and(|(_, own)| own.eq_ignore_ascii_case(part))
    };
    let server = typed.split_once("__").map(|(server, _)| format!("{server}__"));
    let of_its_server: Vec<&str> =
        tools.iter().copied().filter(|tool| server.as_ref().is_some_and(|it| tool.starts_with(it))).collect();
    if tools
        .iter()
        .any(|tool| tool.eq_ignore_ascii_case(typed) && (*tool == typed || !of_its_server.is_empty()))
    {
        return None;
    } else if !of_its_server.is_empty() {
        return most_like(typed, &of_its_server, SLIP);
    } else if let Some(tool) = tools.iter().find(|tool| is_of(tool, typed)) {
        return Some(tool);
    }
    let bare = typed.rsplit("__").next().unwrap_or(typed).to_lowercase().replace('-', "_");
    most_like(&bare, tools, SLIP).filter(|tool| *tool != typed)
}
