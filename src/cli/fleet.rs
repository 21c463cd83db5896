//! `fleet`: several machines on one PostgreSQL database.

use serde_json::json;

use super::ops::{gate, table};
use super::outcome::{Exit, Failure, Outcome};
use super::terminal;
use crate::base::locale::{Language, say};
use crate::base::refusal;
use crate::gateway::Gateway;
use crate::guard::Operator;
use crate::home::Home;
use crate::home::fleet::Membership;

/// Run several gateways on the PostgreSQL database that CEDARCHEST_DATABASE_URL names
#[derive(clap::Args)]
#[command(after_help = "Examples:
  export CEDARCHEST_DATABASE_URL=postgres://cedarchest:PASSWORD@db.example.com/cedarchest
  cedarchest fleet init        # once, on the home that is to become the fleet
  cedarchest gateway           # on every machine
  cedarchest fleet status")]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Move this home, whole and verified, into the empty database; stop its gateways first
    #[command(after_help = "Examples:\n  cedarchest fleet init")]
    Init,
    /// Send the fleet the settings, employees, teams and policies that were changed in this home; once an Admin
    /// exists, after their approval
    #[command(after_help = "Examples:\n  cedarchest fleet apply --wait")]
    Apply {
        /// Wait for the Admin's answer, and apply as soon as it is yes
        #[arg(long)]
        wait: bool,
    },
    /// Bring this home's settings files up to date with the fleet's
    #[command(after_help = "Examples:\n  cedarchest fleet pull")]
    Pull,
    /// List the gateways
    #[command(after_help = "Examples:\n  cedarchest fleet status --json")]
    Status,
}

/// `join` gives the home as a member of its fleet.
pub fn run(home: Home, join: impl FnOnce() -> Result<Home, Failure>, Args { verb, json }: Args) -> Outcome {
    let (attempt, language) = (gate::attempt(), Language::of_terminal());
    let url = Home::database_url().ok_or_else(|| refusal!(InvalidArguments, "fleet-needs-variable"))?;
    match verb {
        Verb::Init => return init(home, &url, json, language),
        Verb::Apply { wait } => {
            let (gateway, mut changed) = (Gateway::on(join()?)?, Vec::new());
            let gated = gate::drive(&gateway, attempt, wait, |attempt| gateway.fleet.apply(attempt));
            if let Ok(crate::guard::Gated::Done(paths)) = &gated {
                changed.clone_from(paths);
            }
            return gate::report(&gateway, gated, json.then(|| json!({ "paths": changed })), |paths| {
                match paths.len() {
                    0 => say!(language, "fleet-nothing-to-apply"),
                    _ => say!(language, "fleet-applied", paths = paths.join(", ")),
                }
            });
        }
        Verb::Pull => {
            let pulled = Gateway::on(join()?)?.fleet.pull(&attempt.operator, true)?;
            if json {
                return terminal::say_json(&pulled).map(|()| Exit::Done);
            }
            terminal::say(say!(
                language,
                "fleet-pulled",
                count = pulled.updated.len() + pulled.set_aside.len()
            ))?;
            for path in &pulled.set_aside {
                terminal::say(say!(language, "fleet-set-aside", path = terminal::line(path)))?;
            }
        }
        Verb::Status => status(&*Gateway::on(join()?)?, json, language)?,
    }
    Ok(Exit::Done)
}

/// For a command that has changed a fleet's settings, and has named their files.
pub(super) fn show_the_files(gateway: &Gateway) -> Result<(), Failure> {
    if gateway.guard.home().fleet().is_some() {
        gateway.fleet.pull(&Operator::at_terminal(), false)?;
        terminal::tell(say!(Language::of_terminal(), "fleet-working-copy"));
    }
    Ok(())
}

fn init(home: Home, url: &str, json: bool, language: Language) -> Outcome {
    if Membership::of(home.root())?.is_some() {
        return Err(refusal!(Conflict, "fleet-member-already").into());
    }
    let founded = Gateway::on(home.clone())?.fleet.found(&Operator::at_terminal(), url)?;
    // The row that tells of the move came after it.
    Gateway::on(home.in_fleet(url)?)?.guard.deliver_logs()?;
    if json {
        return terminal::say_json(&founded).map(|()| Exit::Done);
    }
    let (moved, folder) = (&founded.workspaces, founded.left_behind.display().to_string());
    terminal::say(say!(
        language,
        "fleet-founded",
        employees = founded.employees,
        workspaces = moved.workspaces,
        files = moved.files
    ))?;
    if moved.unprocessable_items > 0 {
        terminal::say(say!(language, "fleet-unprocessable", count = moved.unprocessable_items))?;
    }
    if founded.left_behind.exists() {
        terminal::say(say!(language, "fleet-left-behind", folder = terminal::line(&folder)))?;
    }
    terminal::say(say!(language, "fleet-next")).map(|()| Exit::Done)
}

fn status(gateway: &Gateway, json: bool, language: Language) -> Result<(), Failure> {
    let (gateways, threat) =
        (gateway.fleet.gateways(&Operator::at_terminal())?, gateway.guard.settings.shared_threat());
    let own = Some(gateway.guard.settings.threat()).filter(|own| *own > threat);
    if json {
        return terminal::say_json(
            &json!({"threat_level": threat, "own_threat_level": own, "gateways": gateways}),
        );
    }
    terminal::say(say!(language, "fleet-threat", level = threat.to_string()))?;
    if let Some(own) = own {
        terminal::say(say!(language, "fleet-own-threat", level = own.to_string()))?;
    }
    if gateways.is_empty() {
        return terminal::say(say!(language, "fleet-no-gateway"));
    }
    let heading = ["host", "url", "state", "sessions", "version", "seen"]
        .map(|name| say!(language, &format!("fleet-column-{name}")));
    let rows = gateways.into_iter().map(|it| {
        let state =
            say!(language, &format!("fleet-state-{}", if it.maintainer { "maintains" } else { &it.state }));
        [it.host, it.url, state, it.sessions.to_string(), it.version, format!("{:.0}", it.seen_at)]
    });
    terminal::say(table::render(heading, rows))
}
