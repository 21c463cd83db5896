//! A request for more than the session's preset, for one call.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::Refusal;
use crate::home::Preset;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct Escalation {
    /// Ask a person to run this one call with more than the session's preset. Only after the sandbox refused it.
    sandbox_permissions: Option<WiderPreset>,
    /// With sandbox_permissions: why it is needed, in a sentence for that person.
    justification: Option<String>,
}

impl Escalation {
    /// The mode that the call asks to run in.
    pub(super) fn mode(&self, preset: Preset) -> Result<Preset, Refusal> {
        let justified = self.justification.as_ref().is_some_and(|reason| !reason.trim().is_empty());
        match (self.sandbox_permissions.map(Preset::from), justified) {
            (None, false) => Ok(preset),
            (Some(mode), true) if mode > preset => Ok(mode),
            (Some(mode), true) => Err(Refusal::invalid(format!(
                "This session is {preset} already, so {mode} asks for nothing more. Leave out \
                 `sandbox_permissions` and `justification`."
            ))),
            _ => Err(Refusal::invalid(
                "`sandbox_permissions` and `justification` go together. Give both or neither.",
            )),
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum WiderPreset {
    WorkspaceWrite,
    DangerFullAccess,
}

impl From<WiderPreset> for Preset {
    fn from(wider: WiderPreset) -> Self {
        match wider {
            WiderPreset::WorkspaceWrite => Self::WorkspaceWrite,
            WiderPreset::DangerFullAccess => Self::DangerFullAccess,
        }
    }
}
