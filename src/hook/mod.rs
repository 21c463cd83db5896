//! The agent-file-guard hook: a coding agent's use of its own tools, put to Cedar like any other action.

mod actions;
mod host;

use std::path::Path;
use std::sync::Arc;

pub use actions::UseHostTool;

use self::host::{HookEvent, real_name};
use crate::base::{EmployeeName, Refusal};
use crate::guard::{Caller, Guard, Permit};

pub struct Hook {
    guard: Arc<Guard>,
}

impl Hook {
    pub fn new(guard: Arc<Guard>) -> Self {
        Self { guard }
    }

    /// `event` is what Claude Code gives a `PreToolUse` hook. It acts by itself, once told of the permit.
    pub fn guard_host_tool(
        &self,
        employee: &EmployeeName,
        event: &[u8],
    ) -> Result<Permit<UseHostTool>, Refusal> {
        let event = HookEvent::parse(event)?;
        let root = self.guard.home().root();
        let home = real_name(root).ok_or_else(|| {
            Refusal::invalid(format!(
                "There is no home at {}. An operator has to correct the hook.",
                root.display()
            ))
        })?;
        let action = UseHostTool {
            employee: self.guard.gather(&Caller::new(employee.clone(), "agent-file-guard"))?.call.employee,
            threat: self.guard.settings.threat(),
            tool: event.tool_name.chars().take(100).collect(),
            reach: event.reach(root)?,
            above_home: Path::new(&home).ancestors().map(|folder| folder.display().to_string()).collect(),
            home,
        };
        self.guard.authorize(action)
    }
}
