//! The lists in an employee's or a team's file that operators are shown, and can edit.

use std::collections::BTreeMap;

use serde::Serialize;
use strum::{Display, EnumIter, IntoEnumIterator};

use crate::home::{AgentConfig, Switch};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display, EnumIter)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum List {
    Teams,
    AllowedDomains,
    Roots,
    /// The shell's `allowed_domains`.
    ShellDomains,
    Readable,
    Writable,
    Servers,
    AllowedTools,
    DeniedTools,
}

impl List {
    /// Where it stands in the file.
    pub(super) fn keys(self) -> &'static [&'static str] {
        match self {
            Self::Teams => &["capabilities", "teams"],
            Self::Servers => &["capabilities", "servers"],
            Self::AllowedTools => &["capabilities", "allowed_tools"],
            Self::DeniedTools => &["capabilities", "denied_tools"],
            Self::AllowedDomains => &["capabilities", "computer_use_config", "allowed_domains"],
            Self::Roots => &["capabilities", "shell_config", "roots"],
            Self::ShellDomains => &["capabilities", "shell_config", "allowed_domains"],
            Self::Readable => &["capabilities", "shell_config", "readable"],
            Self::Writable => &["capabilities", "shell_config", "writable"],
        }
    }

    pub(super) fn of(self, config: &AgentConfig) -> Vec<String> {
        match self {
            Self::Teams => config.teams.iter().map(ToString::to_string).collect(),
            Self::Servers => config.servers.iter().map(ToString::to_string).collect(),
            Self::AllowedTools => config.allowed_tools.clone(),
            Self::DeniedTools => config.denied_tools.clone(),
            Self::AllowedDomains => config.allowed_domains.clone(),
            Self::Roots => config.roots.clone(),
            Self::ShellDomains => config.shell_domains.clone(),
            Self::Readable => config.readable.clone(),
            Self::Writable => config.writable.clone(),
        }
    }
}

pub(super) fn keys_of(switch: Switch) -> &'static [&'static str] {
    match switch {
        Switch::ComputerUse => &["capabilities", "computer_use"],
        Switch::Shell => &["capabilities", "shell"],
        Switch::Workspace => &["capabilities", "computer_use_config", "workspace"],
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct SwitchesAndLists {
    pub computer_use: bool,
    pub workspace: bool,
    pub shell: bool,
    pub switched_off: Vec<Switch>,
    #[serde(flatten)]
    pub lists: BTreeMap<List, Vec<String>>,
}

impl SwitchesAndLists {
    pub(super) fn of(config: &AgentConfig) -> Self {
        let AgentConfig { computer_use, workspace, shell, .. } = *config;
        Self {
            computer_use,
            workspace,
            shell,
            switched_off: config.switched_off.clone(),
            lists: List::iter().map(|list| (list, list.of(config))).collect(),
        }
    }

    pub fn list(&self, list: List) -> &[String] {
        self.lists.get(&list).map_or(&[], Vec::as_slice)
    }
}
