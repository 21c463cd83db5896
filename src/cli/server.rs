//! `server`: puts other MCP servers behind the policies.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::json;

use super::ops::{gate, open};
use super::outcome::{Exit, Failure, Outcome};
use super::terminal;
use crate::base::ServerName;
use crate::base::fit;
use crate::base::locale::{Language, say};
use crate::base::text::excerpt;
use crate::gateway::Gateway;
use crate::guard::{Attempt, Operator};
use crate::home::{Home, ServerLaunch};
use crate::servers::{LaunchOrder, ProbedServer, ServerRow, ToolChange, ToolRow};

/// How much of a description stands beside a tool's name.
const DESCRIPTION_BYTES: usize = 70;

/// Put other MCP servers behind the policies
///
/// Once an Admin exists, each change waits for their approval.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cedarchest server list

See `cedarchest server add --help` for adding one.")]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
    /// Wait for the Admin's answer, and go on as soon as it is yes
    #[arg(long, global = true)]
    wait: bool,
}

#[derive(clap::Subcommand)]
enum Verb {
    Add(Box<Add>),
    /// List the servers, their tools, and what they have changed since they were pinned
    List,
    /// Connect again, show what has changed, and pin that
    Pin {
        name: ServerName,
        #[command(flatten)]
        secrets: GivenSecrets,
    },
    /// Remove a server and its secrets
    Remove {
        name: ServerName,
    },
}

/// Connect to a server, show its tools, and pin them
///
/// A program runs in a sandbox that has only what is named here. A server of the same name is replaced.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("how").required(true))]
struct Add {
    /// Its tools are offered as NAME__tool
    name: ServerName,
    /// A file or folder that it may read; repeatable
    #[arg(long, value_name = "DIR", conflicts_with = "url")]
    readable: Vec<PathBuf>,
    /// A file or folder that it may write; repeatable
    #[arg(long, value_name = "DIR", conflicts_with = "url")]
    writable: Vec<PathBuf>,
    /// A host that it may connect to, written as in allowed_domains; repeatable
    #[arg(long, conflicts_with = "url")]
    host: Vec<String>,
    #[command(flatten)]
    secrets: GivenSecrets,
    /// A variable that is no secret; repeatable
    #[arg(long, value_name = "NAME=VALUE", conflicts_with = "url")]
    set: Vec<String>,
    /// How long it may stay silent when it starts or is called
    #[arg(long, value_name = "SECONDS", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..=3600))]
    timeout: u32,
    /// How long it is kept running without a call
    #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = clap::value_parser!(u32).range(1..=86_400))]
    idle: u32,
    /// The address of a server that speaks Streamable HTTP
    #[arg(long, group = "how", conflicts_with = "env")]
    url: Option<String>,
    /// The program of a server that speaks on stdio, and its arguments
    #[arg(last = true, group = "how", conflicts_with = "header")]
    command: Vec<String>,
}

#[derive(clap::Args)]
struct GivenSecrets {
    /// A secret variable, with the value that it has here, or as NAME=VALUE; repeatable
    #[arg(long, value_name = "NAME")]
    env: Vec<String>,
    /// A secret header for a URL; repeatable
    #[arg(long, value_name = "NAME: VALUE", conflicts_with = "env")]
    header: Vec<String>,
}

impl GivenSecrets {
    fn values(&self, language: Language) -> Result<BTreeMap<String, String>, Failure> {
        let variable = |given: &String| match given.split_once('=') {
            Some((name, value)) => Ok((name.to_owned(), value.to_owned())),
            None => std::env::var(given)
                .map(|value| (given.clone(), value))
                .map_err(|_| Failure::usage(say!(language, "server-unset-variable", name = excerpt(given)))),
        };
        let header = |given: &String| {
            let (name, value) =
                given.split_once(':').ok_or_else(|| Failure::usage(say!(language, "server-bad-header")))?;
            Ok((name.trim().to_ascii_lowercase(), value.trim().to_owned()))
        };
        self.env.iter().map(variable).chain(self.header.iter().map(header)).collect()
    }
}

pub fn run(home: Home, Args { verb, json, wait }: Args) -> Outcome {
    let (attempt, language, gateway) = (gate::attempt(), Language::of_terminal(), open(home)?);
    let (servers, operator) = (&gateway.servers, &attempt.operator);
    let runtime = tokio::runtime::Runtime::new()?;
    let (name, probed) = match verb {
        Verb::List => return list(&gateway, operator, json, language),
        Verb::Remove { name } => {
            let gated =
                gate::drive(&gateway, attempt.clone(), wait, |attempt| servers.remove(attempt, &name));
            let done = |()| say!(language, "server-removed", name = name.as_str());
            return gate::report(&gateway, gated, json.then(|| json!({ "server": name })), done);
        }
        Verb::Pin { name, secrets } => (
            name.clone(),
            runtime.block_on(servers.probe_again(
                operator,
                name,
                secrets.values(language)?,
                !secrets.header.is_empty(),
            )),
        ),
        Verb::Add(add) => (
            add.name.clone(),
            runtime.block_on(servers.probe_new(operator, add.name.clone(), order(*add, language)?)),
        ),
    };
    // A thread that still looks a name up must not keep a finished command alive.
    runtime.shutdown_background();
    match probed {
        Ok(probed) => pin(&gateway, attempt, &name, &probed, (json, wait)),
        Err(refusal) => {
            gate::report(&gateway, Err(refusal), json.then(|| json!({ "server": name })), |()| String::new())
        }
    }
}

fn order(add: Add, language: Language) -> Result<LaunchOrder, Failure> {
    let Add { readable, writable, host: hosts, secrets, set, timeout, idle, url, command, .. } = add;
    let pair =
        |given: &String| given.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()));
    let variables = set
        .iter()
        .map(pair)
        .collect::<Option<_>>()
        .ok_or_else(|| Failure::usage(say!(language, "server-bad-set")))?;
    let launch = ServerLaunch {
        command,
        url,
        readable,
        writable,
        hosts,
        variables,
        secrets: Default::default(),
        timeout_seconds: timeout,
        idle_seconds: idle,
    };
    Ok(LaunchOrder { launch, secrets: secrets.values(language)? })
}

fn pin(
    gateway: &Gateway,
    attempt: Attempt,
    name: &ServerName,
    probed: &ProbedServer,
    (json, wait): (bool, bool),
) -> Outcome {
    let (language, tools, changes) = (Language::of_terminal(), probed.tools(), probed.changes());
    if !json {
        print_tools(&tools, language)?;
        match &changes {
            Some(changes) if changes.is_empty() => terminal::say(say!(language, "server-unchanged"))?,
            changes => print_changes(changes.as_deref().unwrap_or_default())?,
        }
    }
    let gated = gate::drive(gateway, attempt, wait, |attempt| gateway.servers.pin(attempt, probed));
    let fields = json.then(|| json!({ "server": name, "tools": tools, "changes": changes }));
    gate::report(gateway, gated, fields, |()| {
        let key = if changes.is_some() { "server-pinned" } else { "server-added" };
        say!(language, key, name = name.as_str(), count = tools.len())
    })
}

fn list(gateway: &Gateway, operator: &Operator, json: bool, language: Language) -> Outcome {
    let list = gateway.servers.list(operator)?;
    if json {
        return terminal::say_json(&list).map(|()| Exit::Done);
    }
    if list.servers.is_empty() && list.invalid.is_empty() {
        terminal::say(say!(language, "server-none"))?;
    }
    for ServerRow { name, launch, command_line, missing_secrets, employees, tools, changes, .. } in
        &list.servers
    {
        terminal::say(terminal::line(&format!("{name}: {}", launch.url.as_ref().unwrap_or(command_line))))?;
        let names = Vec::from_iter(employees.iter().map(ToString::to_string)).join(", ");
        terminal::say(format!(
            "  {}",
            say!(language, "server-given-to", count = employees.len(), names = names)
        ))?;
        print_tools(tools, language)?;
        if !missing_secrets.is_empty() {
            terminal::say(say!(
                language,
                "server-lacks-secrets",
                name = name.as_str(),
                names = missing_secrets.join(", ")
            ))?;
        }
        if !changes.is_empty() {
            print_changes(changes)?;
            terminal::say(say!(language, "server-has-changes", name = name.as_str()))?;
        }
    }
    list.invalid.iter().try_for_each(|cause| terminal::say(terminal::line(cause)))?;
    Ok(Exit::Done)
}

fn print_tools(tools: &[ToolRow], language: Language) -> Result<(), Failure> {
    let width = tools.iter().map(|tool| tool.name.len()).max().unwrap_or_default();
    for ToolRow { name, description, read_only, injection_scan, unusable } in tools {
        let kind = say!(language, if *read_only { "server-tool-read-only" } else { "server-tool-asks" });
        let start = fit::start(description.lines().next().unwrap_or_default(), DESCRIPTION_BYTES);
        let more = if start.len() < description.len() { "…" } else { "" };
        terminal::say(terminal::line(&format!("  {name:width$}  {kind:9}  {start}{more}")))?;
        if injection_scan.flagged {
            let warning = say!(language, "server-tool-flagged", rules = injection_scan.rules.join(", "));
            terminal::say(terminal::line(&format!("    {warning} {description}")))?;
        }
        if let Some(cause) = unusable {
            terminal::say(terminal::line(&format!(
                "    {}",
                say!(language, "server-tool-unusable", cause = cause)
            )))?;
        }
    }
    Ok(())
}

fn print_changes(changes: &[ToolChange]) -> Result<(), Failure> {
    changes
        .iter()
        .try_for_each(|change| terminal::say(terminal::block(&format!("\n{}", change.diff().trim_end()))))
}
