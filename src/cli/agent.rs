//! `agent`: add, list, suspend and remove employees, and print or replace their tokens.

use std::path::{Path, PathBuf};

use clap::Subcommand;
use serde_json::json;

use super::ops::{gate, open, table};
use super::outcome::{Exit, Failure, Outcome};
use super::terminal;
use crate::base::locale::{Language, say};
use crate::base::{EmployeeName, Refusal, TeamName};
use crate::doctor::shell_faults;
use crate::gateway::Gateway;
use crate::guard::{Attempt, Gated, Operator};
use crate::home::{Home, Restraints};
use crate::people::{EmployeeRow, List, NewEmployees};
use crate::sessions::Sessions;

const EXAMPLES: &str = "\
Examples:
  cedarchest agent add ann --workspaces             # an employee with a browser and workspaces
  cedarchest agent add dev --shell ~/code/app       # one with a sandboxed shell in that folder
  cedarchest agent add bo cy di --team finance      # three that have what teams/finance.toml gives
  cedarchest agent token ann                        # its bearer token, for MCP over HTTP
  cedarchest agent token ann --rotate               # a new one, which ends all that the old one started";

/// Add, list, suspend and remove employees
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Add employees
    Add {
        /// Up to 64 ASCII letters, digits, `-` and `_`
        #[arg(value_name = "NAME", required = true)]
        names: Vec<EmployeeName>,
        /// Join this team; may be repeated; needs an approval once an Admin exists
        #[arg(long, value_name = "TEAM")]
        team: Vec<TeamName>,
        /// Wait for the Admin's answer, and act at once on a yes
        #[arg(long, requires = "team")]
        wait: bool,
        /// Switch on computer use and workspaces
        #[arg(long)]
        workspaces: bool,
        /// Switch on the shell, with this folder as a root; may be repeated
        #[arg(long, value_name = "DIR")]
        shell: Vec<PathBuf>,
    },
    /// Show every employee with its switches
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// End all that an employee has, and refuse it everything; needs an approval once an Admin exists
    Suspend(Order),
    /// Lift an employee's suspension and pause; needs an approval once an Admin exists
    Resume(Order),
    /// Move an employee to the trash; needs an approval once an Admin exists
    Remove(Order),
    /// Print an employee's bearer token and nothing else
    Token {
        /// The employee
        name: EmployeeName,
        /// Replace the token first, and end what the old one started; needs an approval once an Admin exists
        #[arg(long)]
        rotate: bool,
        /// Wait for the Admin's answer, and act at once on a yes
        #[arg(long, requires = "rotate")]
        wait: bool,
    },
}

#[derive(clap::Args)]
struct Order {
    /// The employee
    name: EmployeeName,
    /// Wait for the Admin's answer, and act at once on a yes
    #[arg(long)]
    wait: bool,
    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(home: Home, args: Args) -> Outcome {
    let language = Language::of_terminal();
    match args.command {
        Command::Add { names, team: mut teams, wait, workspaces, shell } => {
            let shell_roots = shell.iter().map(|folder| root(folder, language)).collect::<Result<_, _>>()?;
            teams.sort();
            teams.dedup();
            return add(home, &NewEmployees { names, workspaces, shell_roots, teams }, wait, language);
        }
        Command::List { json } => {
            list(&open(home)?.people.employee_rows(&Operator::at_terminal())?, json, language)?
        }
        Command::Suspend(order) => {
            let done = say!(language, "agent-suspended", name = order.name.as_str());
            return restrain(home, order, "suspend_employee", Sessions::suspend, done);
        }
        Command::Resume(order) => {
            let done = say!(language, "agent-resumed", name = order.name.as_str());
            return restrain(home, order, "resume_employee", Sessions::resume, done);
        }
        Command::Remove(Order { name, wait, json }) => {
            let (attempt, gateway) = (gate::attempt(), open(home)?);
            let gated = gate::drive(&gateway, attempt, wait, |attempt| {
                gateway.people.remove_employee(attempt, &name)
            });
            let json = json.then(|| json!({ "action": "remove_employee", "name": name }));
            return gate::report(&gateway, gated, json, |folder| {
                say!(language, "agent-removed", name = name.as_str(), folder = folder.display().to_string())
            });
        }
        Command::Token { name, rotate: true, wait } => {
            let (attempt, gateway) = (gate::attempt(), open(home)?);
            let gated =
                gate::drive(&gateway, attempt, wait, |attempt| gateway.people.rotate_token(attempt, &name));
            return gate::report(&gateway, gated, None, |token| token);
        }
        Command::Token { name, .. } => {
            terminal::say(open(home)?.people.employee_token(&Operator::at_terminal(), &name)?)?;
        }
    }
    Ok(Exit::Done)
}

fn restrain(
    home: Home,
    Order { name, wait, json }: Order,
    action: &str,
    act: impl Fn(&Sessions, &Attempt, &EmployeeName) -> Result<Gated<()>, Refusal>,
    done: String,
) -> Outcome {
    let (attempt, gateway) = (gate::attempt(), open(home)?);
    let gated = gate::drive(&gateway, attempt, wait, |attempt| act(&gateway.sessions, attempt, &name));
    gate::report(&gateway, gated, json.then(|| json!({ "action": action, "name": name })), |()| done)
}

fn add(home: Home, new: &NewEmployees, wait: bool, language: Language) -> Outcome {
    let (attempt, gateway) = (gate::attempt(), Gateway::on(home.clone())?);
    let gated = gate::drive(&gateway, attempt, wait, |attempt| gateway.people.add_employees(attempt, new));
    let added = |name: &EmployeeName| {
        say!(
            language,
            "agent-added",
            name = name.as_str(),
            file = home.agent_file(name).display().to_string()
        )
    };
    let exit =
        gate::report(&gateway, gated, None, |()| new.names.iter().map(added).collect::<Vec<_>>().join("\n"))?;
    if let Some(first) = new.names.first().filter(|_| matches!(exit, Exit::Done)) {
        super::fleet::show_the_files(&gateway)?;
        advise(home, &gateway, first, language)?;
    }
    Ok(exit)
}

/// Says what keeps a new employee from working.
fn advise(home: Home, gateway: &Gateway, name: &EmployeeName, language: Language) -> Result<(), Failure> {
    let employee = match gateway.guard.settings.agent(name) {
        Some(Err(invalid)) => return terminal::say(terminal::block(&invalid.0)),
        read => read.and_then(Result::ok).unwrap_or_default(),
    };
    if !employee.computer_use && !employee.shell {
        terminal::say(say!(language, "agent-no-switches"))?;
    }
    if employee.workspace && !gateway.guard.settings.config().limits().enabled {
        terminal::say(say!(language, "agent-workspaces-off"))?;
    }
    if employee.shell {
        for fault in shell_faults(home, language) {
            terminal::say(terminal::line(&fault.message))?;
            fault
                .mend
                .iter()
                .try_for_each(|mend| terminal::say(format_args!("→ {}", terminal::line(mend))))?;
        }
    }
    Ok(())
}

fn list(rows: &[EmployeeRow], json: bool, language: Language) -> Result<(), Failure> {
    if json {
        return terminal::say_json(&json!({ "employees": rows }));
    }
    if rows.is_empty() {
        return terminal::say(say!(language, "agent-none"));
    }
    let head = ["name", "computer", "workspaces", "shell", "roots", "state", "teams"];
    let head = head.map(|column| language.format(&format!("agent-column-{column}"), &[]));
    let switch = |on: bool| if on { say!(language, "agent-on") } else { say!(language, "agent-off") };
    let cells = |row: &EmployeeRow| {
        [
            row.name.to_string(),
            switch(row.in_force.computer_use),
            switch(row.in_force.workspace),
            switch(row.in_force.shell),
            row.in_force.list(List::Roots).join(", "),
            state(row.restraints, language),
            row.in_force.list(List::Teams).join(", "),
        ]
    };
    terminal::say(table::render(head, rows.iter().map(cells)))?;
    rows.iter()
        .filter_map(|row| row.problem.as_deref())
        .try_for_each(|problem| terminal::say(terminal::block(problem)))
}

fn state(Restraints { suspended, paused, narrowed_to }: Restraints, language: Language) -> String {
    let all = [
        suspended.then(|| say!(language, "agent-state-suspended")),
        paused.then(|| say!(language, "agent-state-paused")),
        narrowed_to.map(|preset| say!(language, "agent-state-narrowed", preset = preset.to_string())),
    ];
    let named = all.into_iter().flatten().reduce(|left, right| format!("{left}, {right}"));
    named.unwrap_or_else(|| say!(language, "agent-state-active"))
}

/// `folder` as `agent.toml` needs it: absolute, without links, and text.
fn root(folder: &Path, language: Language) -> Result<String, Failure> {
    let resolve = || {
        let resolved = folder.canonicalize()?;
        resolved.read_dir()?;
        resolved.into_os_string().into_string().map_err(|_| std::io::Error::other("its name is not UTF-8"))
    };
    resolve().map_err(|cause| {
        Failure::new(say!(
            language,
            "agent-bad-root",
            folder = folder.display().to_string(),
            cause = cause.to_string()
        ))
    })
}
