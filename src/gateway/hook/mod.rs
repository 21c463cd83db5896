//! The agent-file-guard hook: a coding agent's use of its own tools, put to Cedar like any other action.

mod reach;

use std::path::Path;

use reach::{Event, real_name};

use super::Gateway;
use crate::domain::upkeep::UseHostTool;
use crate::domain::{Caller, EmployeeName, Refusal};

impl Gateway {
    /// `event` is what Claude Code gives a `PreToolUse` hook.
    pub fn guard_host_tool(&self, employee: &EmployeeName, event: &[u8]) -> Result<(), Refusal> {
        let event = Event::parse(event)?;
        let root = self.home().root();
        let home = real_name(root).ok_or_else(|| {
            Refusal::invalid(format!(
                "There is no home at {}. An operator has to correct the hook.",
                root.display()
            ))
        })?;
        let action = UseHostTool {
            employee: self.call(&Caller::new(employee.clone(), "agent-file-guard"))?.call.employee,
            tool: event.tool_name.chars().take(100).collect(),
            reach: event.reach(root)?,
            above_home: Path::new(&home).ancestors().map(|folder| folder.display().to_string()).collect(),
            home,
        };
        self.authorize(action).map(drop)
    }
}
