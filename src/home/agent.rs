//! An employee's `agent.toml`, and a team's file, which has the same tables. One mistake invalidates the whole file,
//! because a misspelt list would otherwise allow what it was meant to deny.

use std::collections::BTreeMap;

use globset::GlobBuilder;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString};
use toml::Table;

use super::preset::Preset;
use super::section::{self, Invalid, Section};
use crate::base::{ServerName, TeamName};

pub const DEFAULT_CHECKPOINT_MIB: i64 = 8192;
/// A limit that a file does not state. Any that another file states is stricter.
pub(super) const UNSTATED: i64 = i64::MAX;
const MAX_TEAMS: usize = 32;

/// An on/off setting in `agent.toml`, named as its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Display, EnumIter, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Switch {
    ComputerUse,
    Workspace,
    Shell,
}

/// The default has every switch off; it stands in for a file that is gone or invalid.
#[derive(Clone, Debug, Default)]
pub struct AgentConfig {
    /// Sorted.
    pub teams: Vec<TeamName>,
    /// What stays off, whichever file switches it on.
    pub switched_off: Vec<Switch>,
    pub computer_use: bool,
    pub shell: bool,
    /// The other MCP servers that it is given.
    pub servers: Vec<ServerName>,
    pub denied_tools: Vec<String>,
    pub allowed_tools: Vec<String>,
    pub workspace: bool,
    pub allowed_domains: Vec<String>,
    pub max_session_minutes: i64,
    pub idle_minutes: i64,
    pub max_actions: i64,
    pub roots: Vec<String>,
    /// Paths and patterns.
    pub hide: Vec<String>,
    /// The shell's `allowed_domains`.
    pub shell_domains: Vec<String>,
    pub readable: Vec<String>,
    pub writable: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub max_memory_mib: i64,
    pub max_processes: i64,
    pub max_scratch_mib: i64,
    /// For each root. Zero switches checkpoints off.
    pub max_checkpoint_mib: i64,
    pub max_preset: Option<Preset>,
    pub ask_client: bool,
}

impl AgentConfig {
    /// Every switch off, and every limit at its default.
    pub fn of_nobody() -> Self {
        Self::stated_in("", "").map(Self::completed).unwrap_or_default()
    }

    pub fn widest_preset(&self) -> Preset {
        self.max_preset.unwrap_or(Preset::DangerFullAccess)
    }

    pub fn gives(&self, switch: Switch) -> bool {
        match switch {
            Switch::ComputerUse => self.computer_use,
            Switch::Workspace => self.workspace,
            Switch::Shell => self.shell,
        }
    }

    fn is_on(&self, switch: Switch) -> bool {
        self.gives(switch) && !self.switched_off.contains(&switch)
    }

    /// What is in force if no other file has a say.
    pub(super) fn completed(self) -> Self {
        let or = |stated: i64, default: i64| if stated == UNSTATED { default } else { stated };
        Self {
            computer_use: self.is_on(Switch::ComputerUse),
            workspace: self.is_on(Switch::Workspace),
            shell: self.is_on(Switch::Shell),
            max_session_minutes: or(self.max_session_minutes, 60),
            idle_minutes: or(self.idle_minutes, 15),
            max_actions: or(self.max_actions, 1000),
            max_memory_mib: or(self.max_memory_mib, 4096),
            max_processes: or(self.max_processes, 1024),
            max_scratch_mib: or(self.max_scratch_mib, 10_240),
            max_checkpoint_mib: or(self.max_checkpoint_mib, DEFAULT_CHECKPOINT_MIB),
            ..self
        }
    }

    /// `file` is what complaints call the file.
    #[cfg(any(test, feature = "internals"))]
    pub fn parse(file: &str, text: &str) -> Result<Self, Invalid> {
        Self::stated_in(file, text).map(Self::completed)
    }

    /// Only what the file says.
    pub(super) fn stated_in(file: &str, text: &str) -> Result<Self, Invalid> {
        const YEAR_MINUTES: i64 = 525_600;
        const PEBIBYTE_MIB: i64 = 1 << 30;
        /// The most that Linux takes as a limit.
        const MAX_PROCESSES: i64 = 1 << 22;
        let table = section::parse(file, text)?;
        let mut root = Section::root(file, &table);
        let mut capabilities = root.section("capabilities")?;
        let mut computer = capabilities.section("computer_use_config")?;
        let mut shell = capabilities.section("shell_config")?;
        // Overlooking any other key allows less, not more. A team brings restrictions too.
        root.misplaced(&["denied_tools", "allowed_tools", "teams", "switched_off"], "capabilities")?;
        root.misplaced(
            &["max_session_minutes", "idle_minutes", "max_actions"],
            "capabilities.computer_use_config",
        )?;
        root.misplaced(
            &[
                "hide",
                "max_preset",
                "max_memory_mib",
                "max_processes",
                "max_scratch_mib",
                "max_checkpoint_mib",
            ],
            "capabilities.shell_config",
        )?;
        let read = Self {
            teams: team_names(&mut capabilities)?,
            switched_off: switches(&mut capabilities)?,
            computer_use: capabilities.switch("computer_use")?,
            shell: capabilities.switch("shell")?,
            servers: server_names(&mut capabilities)?,
            denied_tools: tool_names(&mut capabilities, "denied_tools", file)?,
            allowed_tools: tool_names(&mut capabilities, "allowed_tools", file)?,
            workspace: computer.switch("workspace")?,
            allowed_domains: computer.texts("allowed_domains")?,
            max_session_minutes: computer.number("max_session_minutes", 1..=YEAR_MINUTES, UNSTATED)?,
            idle_minutes: computer.number("idle_minutes", 1..=YEAR_MINUTES, UNSTATED)?,
            max_actions: computer.number("max_actions", 1..=1_000_000_000, UNSTATED)?,
            roots: shell.texts("roots")?,
            hide: hidden_paths(&mut shell)?,
            shell_domains: shell.texts("allowed_domains")?,
            readable: whole_paths(&mut shell, "readable")?,
            writable: whole_paths(&mut shell, "writable")?,
            env: variables(&mut shell, &table)?,
            max_memory_mib: shell.number("max_memory_mib", 1..=PEBIBYTE_MIB, UNSTATED)?,
            max_processes: shell.number("max_processes", 1..=MAX_PROCESSES, UNSTATED)?,
            max_scratch_mib: shell.number("max_scratch_mib", 1..=PEBIBYTE_MIB, UNSTATED)?,
            max_checkpoint_mib: shell.number("max_checkpoint_mib", 0..=PEBIBYTE_MIB, UNSTATED)?,
            max_preset: shell.choice("max_preset")?,
            ask_client: shell.switch("ask_client")?,
        };
        [capabilities, computer, shell].into_iter().try_for_each(Section::no_other_keys)?;
        Ok(read)
    }
}

fn team_names(section: &mut Section) -> Result<Vec<TeamName>, Invalid> {
    let names = section.texts("teams")?.into_iter().map(|name| name.trim().parse());
    let names = names.collect::<Result<std::collections::BTreeSet<TeamName>, _>>().ok();
    let names = names.filter(|names| names.len() <= MAX_TEAMS).ok_or_else(|| {
        let wanted = format!(
            "takes up to {MAX_TEAMS} names of files in teams/, without `.toml`, each in its own quotes"
        );
        section.complain("teams", &wanted)
    })?;
    Ok(names.into_iter().collect())
}

fn server_names(section: &mut Section) -> Result<Vec<ServerName>, Invalid> {
    let names = section.texts("servers")?.into_iter().map(|name| name.trim().to_ascii_lowercase().parse());
    let complaint = "takes the names that `cedarchest server list` shows, each in its own quotes";
    names.collect::<Result<_, _>>().map_err(|_| section.complain("servers", complaint))
}

fn switches(section: &mut Section) -> Result<Vec<Switch>, Invalid> {
    let switches = section.texts("switched_off")?.into_iter().map(|name| name.parse());
    let complaint = "takes \"computer_use\", \"workspace\" and \"shell\"";
    switches.collect::<Result<_, _>>().map_err(|_| section.complain("switched_off", complaint))
}

/// A variable or another user's `~` would name no file, and so hide nothing.
fn hidden_paths(section: &mut Section) -> Result<Vec<String>, Invalid> {
    let paths = section.texts("hide")?;
    let is_sound = |path: &String| {
        let first = path.split('/').next().unwrap_or_default();
        !path.is_empty()
            && (first == "~" || !first.starts_with(['~', '$']))
            && GlobBuilder::new(path).literal_separator(true).build().is_ok()
    };
    if !paths.iter().all(is_sound) {
        return Err(section.complain(
            "hide",
            "takes paths and patterns, such as \"~/.ssh\" or \"**/.env\", without variables or an unclosed \
             bracket",
        ));
    }
    Ok(paths)
}

fn whole_paths(section: &mut Section, key: &'static str) -> Result<Vec<String>, Invalid> {
    let paths = section.texts(key)?;
    let is_whole = |path: &String| {
        (path == "~" || path.starts_with("~/") || path.starts_with('/'))
            && !path.contains(['*', '?', '\0'])
            && !path.contains("/$")
    };
    if !paths.iter().all(is_whole) {
        return Err(
            section.complain(key, "takes paths that start with / or ~/, without wildcards or variables")
        );
    }
    Ok(paths)
}

/// The gateway's own variables say who a command is, so no setting may replace them.
fn variables(shell: &mut Section, file: &Table) -> Result<BTreeMap<String, String>, Invalid> {
    let section = shell.section("env")?;
    let table = file.get("capabilities").and_then(|it| it.get("shell_config")?.get("env")?.as_table());
    let read = |(name, value): (&String, &toml::Value)| {
        let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        match value.as_str().filter(|text| !text.contains('\0')) {
            _ if !is_name => {
                Err(section.complain(name, "must be ASCII letters, digits and _, with no digit first"))
            }
            _ if name.starts_with("CEDARCHEST_") => Err(section.complain(name, "is the gateway's to set")),
            None => Err(section.complain(name, "must be text in quotes")),
            Some(text) => Ok((name.clone(), text.to_owned())),
        }
    };
    table.into_iter().flatten().map(read).collect()
}

/// Our own tools' names and servers' names are lower case, so `"Bash"` in a list can only mean `bash`. A server's tool
/// keeps its case. Clients show each with a prefix.
fn tool_names(section: &mut Section, key: &'static str, file: &str) -> Result<Vec<String>, Invalid> {
    let names = section.texts(key)?;
    // These would match no tool. `Bash(git *)` is another program's entry, and is left to it.
    if names.iter().any(|name| name.contains([',', '，', '*']) && !name.contains('(')) {
        return Err(section.complain(key, "takes whole names without wildcards, each in its own quotes"));
    }
    // An employee's name may hold `__` itself.
    let own_prefix =
        format!("mcp__cedarchest-{}__", file.split('/').nth(1).unwrap_or_default()).to_ascii_lowercase();
    let plain = |name: &String| {
        let (name, lower) = (name.trim(), name.trim().to_ascii_lowercase());
        let shown = lower.strip_prefix("mcp__cedarchest").and_then(|rest| rest.split_once("__"));
        let ours = shown.filter(|(employee, _)| employee.is_empty() || employee.starts_with('-'));
        let tool = lower.strip_prefix(&own_prefix).or(ours.map(|(_, tool)| tool)).unwrap_or(&lower);
        match tool.split_once("__") {
            Some((server, own)) => format!("{server}__{}", &name[name.len() - own.len()..]),
            None => tool.to_owned(),
        }
    };
    Ok(names.iter().map(plain).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(settings: &str) -> Result<AgentConfig, Invalid> {
        AgentConfig::parse("agent.toml", &format!("[capabilities.shell_config]\n{settings}"))
    }

    #[test]
    fn the_shells_lists_are_its_own_and_its_limits_have_defaults() {
        let agent = shell(
            r#"allowed_domains = ["example.com"]
            hide = ["**/.env", "*.pem", "~/.ssh"]
            readable = ["~", "/srv/data"]
            env = { RUST_LOG = "debug" }
            max_processes = 64"#,
        )
        .unwrap();
        assert_eq!((agent.shell_domains.len(), agent.allowed_domains.len()), (1, 0));
        assert_eq!(agent.env["RUST_LOG"], "debug");
        assert_eq!((agent.max_memory_mib, agent.max_processes, agent.max_scratch_mib), (4096, 64, 10_240));
    }

    #[test]
    fn an_entry_that_would_name_nothing_invalidates_the_file() {
        for (setting, complaint) in [
            ("hide = ['$HOME/.ssh']", "without variables"),
            ("hide = ['~ann/.ssh']", "without variables"),
            ("hide = ['key[12']", "unclosed"),
            ("readable = ['data']", "start with /"),
            ("writable = ['/srv/*']", "without wildcards"),
            ("writable = ['/home/$USER']", "or variables"),
            ("env = ['A=1']", "a table"),
            ("env = { A = 1 }", "in quotes"),
            ("env = { 'A=B' = '' }", "letters"),
            ("env = { '' = '' }", "letters"),
            ("env = { CEDARCHEST_AGENT_ID = 'bob' }", "gateway's"),
            ("max_memory_mib = 0", "from 1"),
        ] {
            assert!(shell(setting).unwrap_err().0.contains(complaint), "{setting}");
        }
    }
}
