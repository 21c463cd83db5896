//! An employee's `agent.toml`. One mistake invalidates the whole file, because a misspelt list would
//! otherwise allow what it was meant to deny.

use super::preset::Preset;
use super::section::{self, Invalid, Section};

/// The default has every switch off; it stands in for a file that is gone or invalid.
#[derive(Clone, Debug, Default)]
pub struct AgentConfig {
    pub computer_use: bool,
    pub shell: bool,
    pub denied_tools: Vec<String>,
    pub allowed_tools: Vec<String>,
    pub workspace: bool,
    pub allowed_domains: Vec<String>,
    pub max_session_minutes: i64,
    pub idle_minutes: i64,
    pub max_actions: i64,
    pub roots: Vec<String>,
    pub hide: Vec<String>,
    pub max_preset: Option<Preset>,
    pub ask_client: bool,
}

impl AgentConfig {
    pub fn widest_preset(&self) -> Preset {
        self.max_preset.unwrap_or(Preset::DangerFullAccess)
    }

    /// `file` is what complaints call the file.
    pub fn parse(file: &str, text: &str) -> Result<Self, Invalid> {
        const YEAR_MINUTES: i64 = 525_600;
        let table = section::parse(file, text)?;
        let mut root = Section::root(file, &table);
        let mut capabilities = root.section("capabilities")?;
        let mut computer = capabilities.section("computer_use_config")?;
        let mut shell = capabilities.section("shell_config")?;
        // Overlooking any other key allows less, not more.
        root.misplaced(&["denied_tools", "allowed_tools"], "capabilities")?;
        root.misplaced(
            &["max_session_minutes", "idle_minutes", "max_actions"],
            "capabilities.computer_use_config",
        )?;
        root.misplaced(&["hide", "max_preset"], "capabilities.shell_config")?;
        let read = Self {
            computer_use: capabilities.switch("computer_use")?,
            shell: capabilities.switch("shell")?,
            denied_tools: tool_names(&mut capabilities, "denied_tools")?,
            allowed_tools: tool_names(&mut capabilities, "allowed_tools")?,
            workspace: computer.switch("workspace")?,
            allowed_domains: computer.texts("allowed_domains")?,
            max_session_minutes: computer.number("max_session_minutes", 1..=YEAR_MINUTES, 60)?,
            idle_minutes: computer.number("idle_minutes", 1..=YEAR_MINUTES, 15)?,
            max_actions: computer.number("max_actions", 1..=1_000_000_000, 1000)?,
            roots: shell.texts("roots")?,
            hide: hidden_paths(&mut shell)?,
            max_preset: shell.choice("max_preset")?,
            ask_client: shell.switch("ask_client")?,
        };
        [capabilities, computer, shell].into_iter().try_for_each(Section::no_other_keys)?;
        Ok(read)
    }
}

/// A pattern or a variable would name no file, and so hide nothing.
fn hidden_paths(section: &mut Section) -> Result<Vec<String>, Invalid> {
    let paths = section.texts("hide")?;
    let is_plain = |path: &String| {
        let first = path.split('/').next().unwrap_or_default();
        !path.is_empty() && !path.contains(['*', '?']) && (first == "~" || !first.starts_with(['~', '$']))
    };
    if !paths.iter().all(is_plain) {
        return Err(section.complain(
            "hide",
            "takes whole paths, such as \"~/.ssh\" or \".env\", without wildcards or variables",
        ));
    }
    Ok(paths)
}

/// Every tool's name is lower case, so `"Bash"` in a list can only mean `bash`. Clients show it with a prefix.
fn tool_names(section: &mut Section, key: &'static str) -> Result<Vec<String>, Invalid> {
    let names = section.texts(key)?;
    // These would match no tool. `Bash(git *)` is another program's entry, and is left to it.
    if names.iter().any(|name| name.contains([',', '，', '*']) && !name.contains('(')) {
        return Err(section.complain(key, "takes whole names without wildcards, each in its own quotes"));
    }
    let plain =
        |name: &String| name.trim().to_ascii_lowercase().trim_start_matches("mcp__cedarchest__").to_owned();
    Ok(names.iter().map(plain).collect())
}
