//! Shows and changes a session's preset for its employee, and logs every preset that takes effect.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::step::ShellCall;
use crate::audit::Severity;
use crate::domain::shell::{ChangePreset, ShellSession, ShellSessionId, approval_policy};
use crate::domain::{Code, Preset, Refusal};
use crate::gateway::Gateway;
use crate::host::sandbox::sessions;

#[derive(Debug, Deserialize)]
pub struct PermissionArguments {
    preset: Option<Preset>,
}

#[derive(Debug, Serialize)]
pub struct Permission {
    session_id: ShellSessionId,
    preset: Preset,
    sandbox_mode: Preset,
    approval_policy: &'static str,
    root: PathBuf,
    max_preset: Preset,
}

impl Gateway {
    pub async fn permission(
        self: &Arc<Self>,
        call: &ShellCall,
        asked: PermissionArguments,
    ) -> Result<Permission, Refusal> {
        self.step(call, move |step| {
            let (gateway, setting) = (step.gateway, step.setting.clone());
            let max_preset = setting.max_preset;
            let session = match asked.preset {
                None => step.authorize(setting.view()).map(|_allowed| setting.session)?,
                Some(preset) => {
                    let permit = step.authorize(ChangePreset { setting, preset })?;
                    let session = sessions::change_preset(gateway.home(), permit)?;
                    gateway.log_preset(&session, "employee")?;
                    session
                }
            };
            let preset = session.preset_within(max_preset);
            Ok(Permission {
                session_id: session.id,
                preset,
                sandbox_mode: preset,
                approval_policy: approval_policy(preset),
                root: session.root,
                max_preset,
            })
        })
        .await
    }

    /// Writes the preset and the two things that it stands for to the security log.
    pub(super) fn log_preset(&self, session: &ShellSession, by: &str) -> Result<(), Refusal> {
        let name = <&str>::from(session.preset);
        let severity =
            if session.preset == Preset::DangerFullAccess { Severity::Warning } else { Severity::Info };
        let rows = [
            ("permission/preset", name),
            ("sandbox/mode", name),
            ("approval/policy", approval_policy(session.preset)),
        ];
        rows.into_iter().try_for_each(|(event, value)| {
            let details = json!({"session_id": session.id, "value": value, "root": session.root, "by": by});
            self.audit.security(self.now(), event, session.employee.as_str(), severity, details).map_err(
                |cause| {
                    let message = format!(
                        "The preset could not be logged: {cause}. An operator can run `cedarchest doctor`."
                    );
                    Refusal::new(Code::LogUnavailable, message)
                },
            )
        })
    }
}
