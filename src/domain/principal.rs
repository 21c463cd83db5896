//! The two principals that are not employees: an operator, and the gateway's own maintenance.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr};

use super::{Entity, reference};
use crate::facts;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    Admin,
    Viewer,
    /// Whoever is at a terminal: it may be a person, or an agent with a shell.
    Unverified,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr)]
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
}

impl Operator {
    pub fn dashboard(name: impl Into<String>, role: Role) -> Self {
        Self { name: name.into(), role, surface: Surface::Dashboard, agent_identity: false }
    }

    pub fn terminal(agent_identity: bool) -> Self {
        Self {
            name: "terminal".to_owned(),
            role: Role::Unverified,
            surface: Surface::Terminal,
            agent_identity,
        }
    }

    pub fn entity(&self) -> Entity {
        let attrs = facts! {
            "role": reference("Role", <&str>::from(self.role)),
            "surface": reference("Surface", <&str>::from(self.surface)),
            "agentIdentity": self.agent_identity,
        };
        Entity::new("Operator", &self.name, attrs)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Maintenance {
    pub holds_instance_lock: bool,
}

impl Maintenance {
    pub fn entity(self) -> Entity {
        Entity::new("Maintenance", "gateway", facts! { "holdsInstanceLock": self.holds_instance_lock })
    }
}
