//! What an employee gets from its teams. What is granted adds up, and of restrictions the strictest holds.

use std::sync::Arc;

use super::agent::AgentConfig;
use super::section::Invalid;

/// Stands in an `allowed_tools` that its files leave no tool in, since an empty list allows them all.
pub const NO_TOOL: &str = "(none in common)";

/// One employee's or team's file.
pub struct SettingsFile {
    /// What it says, with no default filled in.
    pub stated: AgentConfig,
    /// What is in force for an employee that is in no team.
    pub(super) alone: Arc<AgentConfig>,
}

impl SettingsFile {
    /// `file` is what complaints call the file.
    pub fn of_employee(file: &str, text: &str) -> Result<Self, Invalid> {
        let stated = AgentConfig::stated_in(file, text)?;
        Ok(Self { alone: Arc::new(stated.clone().completed()), stated })
    }

    pub fn of_team(file: &str, text: &str) -> Result<Self, Invalid> {
        let read = Self::of_employee(file, text)?;
        if !read.stated.teams.is_empty() {
            return Err(Invalid(format!(
                "{file} has `teams`, but only an employee can join a team. Remove that key."
            )));
        }
        Ok(read)
    }

    /// `teams` are the files of the teams that this one names, in that order.
    pub(super) fn joined(&self, teams: &[Arc<Self>]) -> Result<AgentConfig, Invalid> {
        let mut all = self.stated.clone();
        for (name, team) in self.stated.teams.iter().zip(teams) {
            for (variable, value) in &team.stated.env {
                let given = all.env.entry(variable.clone()).or_insert_with(|| value.clone());
                if given != value && !self.stated.env.contains_key(variable) {
                    return Err(Invalid(format!(
                        "teams/{name}.toml gives the variable {variable} another value than an earlier team of this \
                         employee does. Set it in the employee's own agent.toml."
                    )));
                }
            }
            all = with_team(all, &team.stated);
        }
        Ok(all.completed())
    }
}

/// Every field is named, so that a new setting cannot be left without its rule.
fn with_team(own: AgentConfig, team: &AgentConfig) -> AgentConfig {
    AgentConfig {
        teams: own.teams,
        env: own.env,
        computer_use: own.computer_use || team.computer_use,
        workspace: own.workspace || team.workspace,
        shell: own.shell || team.shell,
        ask_client: own.ask_client || team.ask_client,
        allowed_domains: both(own.allowed_domains, &team.allowed_domains),
        shell_domains: both(own.shell_domains, &team.shell_domains),
        servers: both(own.servers, &team.servers),
        roots: both(own.roots, &team.roots),
        readable: both(own.readable, &team.readable),
        writable: both(own.writable, &team.writable),
        switched_off: both(own.switched_off, &team.switched_off),
        denied_tools: both(own.denied_tools, &team.denied_tools),
        hide: both(own.hide, &team.hide),
        allowed_tools: in_common(own.allowed_tools, &team.allowed_tools),
        max_session_minutes: own.max_session_minutes.min(team.max_session_minutes),
        idle_minutes: own.idle_minutes.min(team.idle_minutes),
        max_actions: own.max_actions.min(team.max_actions),
        max_memory_mib: own.max_memory_mib.min(team.max_memory_mib),
        max_processes: own.max_processes.min(team.max_processes),
        max_scratch_mib: own.max_scratch_mib.min(team.max_scratch_mib),
        max_checkpoint_mib: own.max_checkpoint_mib.min(team.max_checkpoint_mib),
        max_preset: own.max_preset.into_iter().chain(team.max_preset).min(),
    }
}

fn both<T: Clone + Eq + std::hash::Hash>(own: Vec<T>, team: &[T]) -> Vec<T> {
    let mut seen = std::collections::HashSet::new();
    own.iter().chain(team).filter(|item| seen.insert(*item)).cloned().collect()
}

fn in_common(mut own: Vec<String>, team: &[String]) -> Vec<String> {
    if own.is_empty() || team.is_empty() {
        return both(own, team);
    }
    own.retain(|tool| team.contains(tool));
    if own.is_empty() { vec![NO_TOOL.to_owned()] } else { own }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::home::Preset;

    fn joined(own: &str, [a, b]: [&str; 2]) -> Result<AgentConfig, Invalid> {
        let team =
            |text| Arc::new(SettingsFile::of_team("a team", &format!("[capabilities]\n{text}")).unwrap());
        let own =
            SettingsFile::of_employee("agent.toml", &format!("[capabilities]\nteams = ['b', 'a']\n{own}"))?;
        own.joined(&[team(a), team(b)])
    }

    #[test]
    fn what_is_granted_adds_up_unless_it_is_switched_off() {
        let teams = ["shell = true\nshell_config.roots = ['/a', '/own']", "computer_use = true"];
        let all = joined("shell = false\nshell_config.roots = ['/own']", teams).unwrap();
        assert_eq!((all.shell, all.computer_use, all.workspace), (true, true, false));
        assert_eq!(all.roots, ["/own", "/a"]);
        assert!(!joined("switched_off = ['shell']", teams).unwrap().shell);
    }

    #[test]
    fn the_strictest_stated_limit_holds_and_a_default_is_none() {
        let teams = [
            "shell_config = { max_memory_mib = 9000, max_processes = 5000, max_preset = 'workspace-write' }",
            "shell_config = { max_processes = 2000, max_preset = 'read-only' }",
        ];
        let all = joined("shell_config.max_processes = 3000", teams).unwrap();
        assert_eq!((all.max_memory_mib, all.max_processes, all.max_scratch_mib), (9000, 2000, 10_240));
        assert_eq!(all.max_preset, Some(Preset::ReadOnly));
    }

    #[test]
    fn lists_of_allowed_tools_with_nothing_in_common_allow_none() {
        let allowed = |own, teams| joined(own, teams).unwrap().allowed_tools;
        assert_eq!(allowed("", ["", ""]), [""; 0]);
        assert_eq!(allowed("", ["allowed_tools = ['read', 'Bash']", "allowed_tools = ['bash']"]), ["bash"]);
        assert_eq!(allowed("allowed_tools = ['read']", ["allowed_tools = ['bash']", ""]), [NO_TOOL]);
    }

    #[test]
    fn teams_that_disagree_on_a_variable_leave_it_to_the_employee() {
        let teams = ["shell_config.env.STAGE = 'a'", "shell_config.env.STAGE = 'b'"];
        assert!(joined("", teams).unwrap_err().0.contains("STAGE"));
        assert_eq!(joined("shell_config.env.STAGE = 'own'", teams).unwrap().env["STAGE"], "own");
    }
}
