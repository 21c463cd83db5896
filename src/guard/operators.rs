//! The two principals that are not employees: an operator, and the gateway's own maintenance.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::audit::{TERMINAL, TERMINAL_PRINCIPAL};
use crate::base::TeamName;
use crate::policy::{EntityType, Reference, TypedEntity};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    Admin,
    Viewer,
    /// Whoever is at a terminal: it may be a person, or an agent with a shell.
    Unverified,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Surface {
    Dashboard,
    Terminal,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operator {
    pub name: String,
    pub role: Role,
    pub surface: Surface,
    /// Whether the process carries a variable that marks it as an agent's.
    pub agent_identity: bool,
    /// There if its account is limited to these teams.
    pub teams: Option<Vec<TeamName>>,
}

impl Operator {
    pub fn dashboard(name: impl Into<String>, role: Role) -> Self {
        Self { name: name.into(), role, surface: Surface::Dashboard, agent_identity: false, teams: None }
    }

    pub fn terminal(agent_identity: bool) -> Self {
        Self {
            name: TERMINAL_PRINCIPAL.to_owned(),
            role: Role::Unverified,
            surface: Surface::Terminal,
            agent_identity,
            teams: None,
        }
    }

    /// Whoever runs this process, marked as an agent if it carries an [`identity_variable`].
    pub fn at_terminal() -> Self {
        Self::terminal(identity_variable().is_some())
    }

    /// Its `agent_id` in the security log.
    pub fn logged_name(&self) -> &str {
        if self.surface == Surface::Terminal { TERMINAL } else { &self.name }
    }

    pub fn entity(&self) -> TypedEntity<OperatorAttributes> {
        let (role, surface) = (Reference::to(&self.role), Reference::to(&self.surface));
        TypedEntity::new(
            &self.name,
            OperatorAttributes {
                role,
                surface,
                agent_identity: self.agent_identity,
                teams: self.teams.as_deref().map(Reference::to_each),
            },
        )
    }
}

/// The first variable in this process's environment that marks it as an agent's. An empty one counts.
pub fn identity_variable() -> Option<String> {
    ["CEDARCHEST", "DUDUCLAW"]
        .into_iter()
        .flat_map(|ours| {
            ["AGENT_ID", "AGENT_TOKEN", "SESSION_ID", "TURN_ID"].map(|name| format!("{ours}_{name}"))
        })
        .find(|name| std::env::var_os(name).is_some())
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OperatorAttributes {
    role: Reference<Role>,
    surface: Reference<Surface>,
    agent_identity: bool,
    teams: Option<Vec<Reference<TeamName>>>,
}

impl EntityType for OperatorAttributes {
    const NAME: &'static str = "Operator";
}

impl EntityType for Role {
    const NAME: &'static str = "Role";
    const MEMBERS: &'static [&'static str] = Self::VARIANTS;
}

impl EntityType for Surface {
    const NAME: &'static str = "Surface";
    const MEMBERS: &'static [&'static str] = Self::VARIANTS;
}

#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Maintenance {
    pub holds_instance_lock: bool,
}

impl EntityType for Maintenance {
    const NAME: &'static str = "Maintenance";
}

impl Maintenance {
    pub fn entity(self) -> TypedEntity<Self> {
        TypedEntity::new("gateway", self)
    }
}
