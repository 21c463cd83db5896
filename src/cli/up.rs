//! `up`: the one command of a first run. It fills in only a home that has no configuration, and says what it wrote.

use std::sync::Arc;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::connect::{ClientCommand, FIRST_EMPLOYEE};
use super::gateway::ListenAddress;
use super::outcome::{Failure, Outcome, block_on};
use super::terminal;
use crate::base::EmployeeName;
use crate::base::locale::{Language, say};
use crate::gateway::Gateway;
use crate::guard::{Attempt, Operator};
use crate::home::{Home, Runtime};
use crate::people::NewEmployees;

/// Set up an empty home, then run the gateway
///
/// On a home without a config.toml this switches workspaces on and adds the employee `assistant`. An existing
/// configuration is never changed.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cedarchest up
  cedarchest up --runtime none --listen 127.0.0.1:8000
  cedarchest --home ~/.cedarchest-trial up --listen 127.0.0.1:7879")]
pub struct Args {
    #[command(flatten)]
    address: ListenAddress,
    /// What a new home's sessions run in [default: docker if the engine and the image are there, else none]
    #[arg(long, value_parser = PossibleValuesParser::new(["docker", "none"]).try_map(|name| name.parse::<Runtime>()))]
    runtime: Option<Runtime>,
}

pub fn run(home: Home, args: Args) -> Outcome {
    block_on(async {
        // The port comes first, so that a mistaken second `up` writes nothing.
        let bound = args.address.bind().await?;
        let (gateway, language) = (Gateway::on(home)?, Language::of_terminal());
        let file = gateway.guard.home().config_file();
        if !gateway.guard.home().has_config() {
            set_up(&gateway, args.runtime, language).await?;
        } else {
            tell(say!(language, "up-kept-config", file = file.display().to_string()))?;
            report_config(&gateway, args.runtime, language)?;
        }
        super::fleet::show_the_files(&gateway)?;
        next_steps(&gateway, &bound.url, language)?;
        bound.serve(gateway).await
    })
}

/// The configuration is written last: until it is there, another `up` finishes the job.
async fn set_up(gateway: &Arc<Gateway>, chosen: Option<Runtime>, language: Language) -> Result<(), Failure> {
    let home = gateway.guard.home();
    home.create()?;
    if gateway.guard.settings.employees().is_empty() {
        let name: EmployeeName = FIRST_EMPLOYEE.parse()?;
        let file = home.agent_file(&name).display().to_string();
        gateway.people.add_employees(
            &Attempt::new(Operator::at_terminal()),
            &NewEmployees { names: vec![name], workspaces: true, ..NewEmployees::default() },
        )?;
        tell(say!(language, "up-added-employee", file = file, name = FIRST_EMPLOYEE))?;
    }
    let no_browser =
        if chosen == Some(Runtime::None) { None } else { gateway.computers.docker_ready().await.err() };
    let runtime = chosen.unwrap_or(if no_browser.is_none() { Runtime::Docker } else { Runtime::None });
    home.write_first_config(runtime)?;
    let file = home.config_file().display().to_string();
    tell(say!(language, "up-wrote-config", file = file, runtime = runtime.to_string()))?;
    no_browser.map_or(Ok(()), |why| tell(say!(language, "up-no-browser", cause = why.message)))
}

fn report_config(gateway: &Gateway, chosen: Option<Runtime>, language: Language) -> Result<(), Failure> {
    let config = gateway.guard.settings.config();
    if chosen
        .is_some_and(|chosen| !config.computer_use.as_ref().is_ok_and(|section| section.runtime == chosen))
    {
        tell(say!(language, "up-kept-runtime"))?;
    }
    match &config.workspaces {
        Ok(limits) if limits.enabled => Ok(()),
        Ok(_) => tell(say!(language, "up-workspaces-off")),
        Err(invalid) => tell(invalid.to_string()),
    }
}

fn next_steps(gateway: &Gateway, url: &str, language: Language) -> Result<(), Failure> {
    let employees = gateway.guard.settings.employees();
    if let Some(name) = employees.iter().find(|name| name.as_str() == FIRST_EMPLOYEE).or(employees.first()) {
        super::connect::leave_the_token(gateway.guard.home(), name)?;
        let launch = ClientCommand::new(gateway.guard.home(), name, None)?;
        let (json, command) = (launch.mcp_servers(), launch.claude_command()?);
        tell(format!("\n{}\n\n{json:#}\n", say!(language, "up-connect")))?;
        tell(format!("{}\n\n  {command}\n", say!(language, "up-claude-code")))?;
    } else {
        tell(say!(language, "up-no-employee"))?;
    }
    match gateway.people.first_admin_link()? {
        Some(link) => tell(format!("{}\n\n  {url}{link}\n", say!(language, "up-first-admin"))),
        None => tell(say!(language, "up-dashboard", url = url)),
    }
}

fn tell(text: String) -> Result<(), Failure> {
    terminal::say(terminal::block(&text))
}
