//! The agent-file-guard hook: a coding agent's use of its own tools, put to Cedar like any other action.

mod actions;
mod host;

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::actions::{Exposure, UseHostTool};
use self::host::{HookEvent, real_name};
use crate::base::{EmployeeName, Refusal};
use crate::guard::{Caller, Guard, Permit};

/// What is decided of one call. It can be read without the home, and sent to whoever has that.
#[derive(Serialize, Deserialize)]
pub struct HostToolCall {
    tool: String,
    reach: Exposure,
}

impl HostToolCall {
    /// `event` is what Claude Code gives a `PreToolUse` hook.
    pub fn read(event: &[u8], home: &Path) -> Result<Self, Refusal> {
        let event = HookEvent::parse(event)?;
        Ok(Self { reach: event.reach(home)?, tool: event.tool_name })
    }
}

pub struct Hook {
    guard: Arc<Guard>,
}

impl Hook {
    pub fn new(guard: Arc<Guard>) -> Self {
        Self { guard }
    }

    /// The coding agent acts by itself, once told of the permit.
    pub fn guard_host_tool(
        &self,
        employee: &EmployeeName,
        call: HostToolCall,
    ) -> Result<Permit<UseHostTool>, Refusal> {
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
            tool: call.tool.chars().take(100).collect(),
            reach: call.reach,
            above_home: Path::new(&home).ancestors().map(|folder| folder.display().to_string()).collect(),
            home,
        };
        self.guard.authorize(action)
    }
}
