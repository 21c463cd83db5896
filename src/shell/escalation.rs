//! A request for more than the session has, for one call: named paths and hosts, or a wider preset.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::Refusal;
use crate::base::text::excerpt;
use crate::home::Preset;
use crate::network::pattern;

/// A person has to read them.
const MAX_NAMED: usize = 32;

/// The arguments of a call that can change files.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct Escalation {
    /// Ask a person for these, once refused.
    #[serde(default)]
    write_paths: Vec<String>,
    /// Ask for a wider preset, as a last resort.
    sandbox_permissions: Option<WiderPreset>,
    /// Why you ask. Only when asking.
    justification: Option<String>,
}

/// All that a call asks for.
#[derive(Clone, Debug, Default)]
pub struct Asked {
    pub read_paths: Vec<String>,
    pub write_paths: Vec<String>,
    pub hosts: Vec<String>,
    pub preset: Option<Preset>,
    pub justification: Option<String>,
}

impl From<Escalation> for Asked {
    fn from(Escalation { write_paths, sandbox_permissions, justification }: Escalation) -> Self {
        Self { write_paths, preset: sandbox_permissions.map(Preset::from), justification, ..Self::default() }
    }
}

impl Asked {
    /// Whether it names no path and no host.
    pub(super) fn is_empty(&self) -> bool {
        self.count() == 0
    }

    /// The mode that the call asks to run in.
    pub(super) fn mode(&self, preset: Preset) -> Result<Preset, Refusal> {
        if self.count() > MAX_NAMED {
            return Err(Refusal::invalid(format!(
                "A call can ask for {MAX_NAMED} paths and hosts. Name their folder instead."
            )));
        }
        let justified = self.justification.as_ref().is_some_and(|reason| !reason.trim().is_empty());
        match self.preset {
            _ if justified != (self.preset.is_some() || !self.is_empty()) => Err(Refusal::invalid(
                "`justification` goes together with `read_paths`, `write_paths`, `hosts` or `sandbox_permissions`. Give both or neither.",
            )),
            None => Ok(preset),
            Some(mode) if mode > preset => Ok(mode),
            Some(mode) => Err(Refusal::invalid(format!(
                "This session is {preset} already, so {mode} asks for nothing more. Leave out `sandbox_permissions`."
            ))),
        }
    }

    pub(super) fn host_patterns(&self) -> Result<BTreeSet<String>, Refusal> {
        let unclear = |host: &String| {
            Refusal::invalid(format!(
                "{} in `hosts` is no host. Write example.com, *.example.com or host:port.",
                excerpt(host)
            ))
        };
        self.hosts
            .iter()
            .map(|host| {
                pattern(host)
                    .filter(|it| it.contains(['.', '[']) || !it.starts_with('*'))
                    .ok_or_else(|| unclear(host))
            })
            .collect()
    }

    fn count(&self) -> usize {
        self.read_paths.len() + self.write_paths.len() + self.hosts.len()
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
