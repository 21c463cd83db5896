//! Shows and changes a session's preset for its employee, and logs every preset that takes effect.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Shells;
use super::actions::{ChangePreset, ViewShell};
use super::host::sessions;
use super::seat::Seat;
use super::session::{ShellSession, approval_policy};
use crate::audit::{SecurityEvent, Severity};
use crate::base::{Refusal, ShellSessionId};
use crate::home::Preset;
use crate::tool::ToolCall;

#[derive(Debug, Deserialize, JsonSchema)]
pub struct PermissionArguments {
    /// Only when the user asks.
    preset: Option<Preset>,
}

#[derive(Debug, Serialize)]
pub struct PermissionView {
    session_id: ShellSessionId,
    preset: Preset,
    sandbox_mode: Preset,
    approval_policy: &'static str,
    root: PathBuf,
    max_preset: Preset,
}

/// One of the three rows that say what a session's preset now is.
#[derive(Serialize)]
struct PresetInForce<'a> {
    #[serde(skip)]
    heading: (&'static str, Severity),
    session_id: &'a ShellSessionId,
    value: &'static str,
    root: &'a Path,
    by: &'a str,
}

impl SecurityEvent for PresetInForce<'_> {
    fn heading(&self) -> (&'static str, Severity) {
        self.heading
    }

    fn employee<'a>(&'a self, agent_id: &'a str) -> Option<&'a str> {
        Some(agent_id)
    }
}

impl Seat {
    pub async fn permission(
        self: Arc<Self>,
        call: ToolCall,
        asked: PermissionArguments,
    ) -> Result<PermissionView, Refusal> {
        let view = self.attempt(&call, move |shells, _, setting| {
            let max_preset = setting.max_preset;
            let session = match asked.preset {
                None => shells.guard.authorize(ViewShell(setting))?.into_action().0.session,
                Some(preset) => {
                    let permit = shells.guard.authorize(ChangePreset { setting, preset })?;
                    let session = sessions::change_preset(shells.guard.home(), permit)?;
                    shells.log_preset(&session, "employee")?;
                    session
                }
            };
            let preset = session.preset_within(max_preset);
            Ok(PermissionView {
                session_id: session.id,
                preset,
                sandbox_mode: preset,
                approval_policy: approval_policy(preset),
                root: session.root,
                max_preset,
            })
        });
        view.await
    }
}

impl Shells {
    /// Writes the preset and the two things that it stands for to the security log.
    pub(super) fn log_preset(&self, session: &ShellSession, by: &str) -> Result<(), Refusal> {
        let ShellSession { id: session_id, root, preset, .. } = session;
        let severity = if *preset == Preset::DangerFullAccess { Severity::Warning } else { Severity::Info };
        let rows = [
            ("permission/preset", preset.into()),
            ("sandbox/mode", preset.into()),
            ("approval/policy", approval_policy(*preset)),
        ];
        rows.into_iter().try_for_each(|(event_type, value)| {
            let row = PresetInForce { heading: (event_type, severity), session_id, value, root, by };
            self.guard.record(session.employee.as_str(), &row).or_refuse()
        })
    }
}
