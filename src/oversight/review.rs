//! The policies in force with what `policy check` warns of, and what that check has to know of a home.

use super::Oversight;
use super::actions::ReviewPolicies;
use crate::analysis::{Checker, Listing, Subject, Surroundings, Warning};
use crate::base::locale::Language;
use crate::base::{Code, Refusal, TeamName};
use crate::computer::{browser_tools, session_tools};
use crate::exchange::exchange_tools;
use crate::guard::Operator;
use crate::home::Settings;
use crate::policy::Builtin;
use crate::shell::shell_tools;
use crate::tool::Tool;
use crate::workspaces::{WorkspacePath, workspace_tools};

impl Oversight {
    pub fn policies(
        &self,
        operator: &Operator,
        language: Language,
    ) -> Result<(Listing, Vec<Warning>), Refusal> {
        let permit = self.guard.authorize(ReviewPolicies { operator, policies: self.guard.engine() })?;
        let engine = permit.into_action().policies;
        let listing = Listing::from(&*engine);
        let warnings = Subject::new(&Builtin::embedded().schema, engine).and_then(|subject| {
            Checker::new(&subject, &surroundings(&self.guard.settings), language)?.warnings(&[])
        });
        Ok((listing, warnings.map_err(|cause| Refusal::new(Code::Internal, cause.to_string()))?))
    }
}

pub fn surroundings(settings: &Settings) -> Surroundings {
    fn names<S>(tools: Vec<Tool<S>>) -> Vec<&'static str> {
        tools.iter().map(|tool| tool.description.name).collect()
    }
    let employees = settings.employees().into_iter().filter_map(|name| {
        let agent = settings.agent(&name)?.unwrap_or_default();
        Some((name, agent))
    });
    let teams = settings.teams();
    let stated = |team: &TeamName| Some((team.clone(), settings.team_file(team)?.ok()?.stated.clone()));
    let team_files = teams.iter().filter_map(stated).collect();
    let servers = settings.servers();
    Surroundings {
        servers: servers.all().map(|server| (server.name.clone(), server.record.launch.clone())).collect(),
        employees: employees.collect(),
        teams,
        team_files,
        tools: [
            names(session_tools()),
            names(workspace_tools()),
            names(exchange_tools()),
            names(browser_tools()),
            names(shell_tools()),
            servers.schemas().map(|(action, _)| action).collect(),
        ]
        .concat(),
        is_workspace_path: |text| text.parse::<WorkspacePath>().is_ok(),
    }
}
