//! `ops`: an operator's commands on workspaces. All but `list` go through the approval gate.

pub mod gate;
pub mod table;

use std::sync::Arc;

use clap::Subcommand;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;

use super::outcome::{Exit, Failure, Outcome};
use super::terminal;
use crate::base::locale::{Language, say};
use crate::base::{EmployeeName, TeamName, WorkspaceId};
use crate::gateway::Gateway;
use crate::guard::Operator;
use crate::home::Home;
use crate::workspaces::{Order, ShareAccess, Sharee, WorkspaceRow};

/// Operate on workspaces
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    topic: Topic,
}

const EXAMPLES: &str = "\
Examples:
  cedarchest ops computer-workspaces list --owner ann
  cedarchest ops computer-workspaces revoke ID           # ask; run it again once approved
  cedarchest ops computer-workspaces revoke ID --wait    # ask, and act on the Admin's yes
  cedarchest ops computer-workspaces share ID --team finance --access read

Every command but `list` needs an Admin's approval. In an emergency, act in the dashboard.";

#[derive(Subcommand)]
enum Topic {
    /// List, fence, revoke, regrant, renew, delete, reassign or share workspaces
    #[command(subcommand, after_help = EXAMPLES)]
    ComputerWorkspaces(Command),
}

#[derive(Subcommand)]
enum Command {
    /// Show every workspace with its state, owner, usage and lease
    List {
        /// Only this employee's
        #[arg(long, value_name = "NAME")]
        owner: Option<EmployeeName>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Take a workspace away from the session that holds it
    Fence {
        #[command(flatten)]
        target: OrderArgs,
        /// Why; the Admin sees this, and the approval covers no other reason
        #[arg(long, default_value = "", hide_default_value = true)]
        reason: String,
    },
    /// Suspend a workspace: its owner sees its status and nothing else
    Revoke(OrderArgs),
    /// Undo a revoke
    Regrant(OrderArgs),
    /// Start the retention period again, which revives an expired workspace
    Renew(OrderArgs),
    /// Delete a workspace with its files and their history, for good
    Delete {
        #[command(flatten)]
        target: OrderArgs,
        /// Required, because this cannot be undone
        #[arg(long)]
        confirm: bool,
    },
    /// Give a workspace to another employee, with its files and their history
    Reassign {
        #[command(flatten)]
        target: OrderArgs,
        /// The new owner
        #[arg(long, value_name = "NAME")]
        owner: EmployeeName,
    },
    /// Let another employee or a team read a workspace, or also write it; or end that
    #[command(group = clap::ArgGroup::new("whom").required(true).args(["employee", "team"]))]
    Share {
        #[command(flatten)]
        target: OrderArgs,
        /// With this employee
        #[arg(long, value_name = "NAME")]
        employee: Option<EmployeeName>,
        /// With this team's members
        #[arg(long, value_name = "NAME")]
        team: Option<TeamName>,
        /// `read`, `write`, or `none` to end the share
        #[arg(long, value_parser = PossibleValuesParser::new(["read", "write", "none"]).try_map(|it| it.parse::<ShareAccess>()))]
        access: ShareAccess,
    },
}

#[derive(clap::Args)]
struct OrderArgs {
    /// The workspace's id
    id: WorkspaceId,
    /// Wait for the Admin's answer, and act at once on a yes
    #[arg(long)]
    wait: bool,
    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(home: Home, args: Args) -> Outcome {
    let (attempt, Topic::ComputerWorkspaces(command)) = (gate::attempt(), args.topic);
    let language = Language::of_terminal();
    let (target, order, reason) = match command {
        Command::List { owner, json } => return list(home, owner.as_ref(), json, language),
        Command::Fence { target, reason } => (target, Order::Fence, reason),
        Command::Revoke(target) => (target, Order::Revoke, String::new()),
        Command::Regrant(target) => (target, Order::Regrant, String::new()),
        Command::Renew(target) => (target, Order::Renew, String::new()),
        Command::Delete { confirm: false, .. } => return Err(Failure::usage(say!(language, "ops-confirm"))),
        Command::Delete { target, .. } => (target, Order::Delete, String::new()),
        Command::Reassign { target, owner } => (target, Order::Reassign(owner), String::new()),
        Command::Share { target, employee, team, access } => {
            (target, Order::Share(Sharee::either(employee, team)?, access), String::new())
        }
    };
    let (gateway, action) = (open(home)?, order.name());
    let gated = gate::drive(&gateway, attempt, target.wait, |attempt| {
        gateway.workspaces.order(attempt, &target.id, order.clone(), &reason)
    });
    let values = [("id", target.id.as_str().into()), ("terms", order.terms(&reason).1.into())];
    let text = language.format(&format!("ops-done-{action}"), &values);
    gate::report(
        &gateway,
        gated,
        target.json.then(|| json!({ "action": action, "workspace_id": target.id })),
        |()| text,
    )
}

/// For the commands that make no sense on a home that is not there, and so must not create one.
pub(super) fn open(home: Home) -> Result<Arc<Gateway>, Failure> {
    if !home.exists() {
        let folder = home.root().display().to_string();
        return Err(Failure::new(say!(Language::of_terminal(), "ops-no-home", folder = folder)));
    }
    Ok(Gateway::on(home)?)
}

fn list(home: Home, owner: Option<&EmployeeName>, json: bool, language: Language) -> Outcome {
    let owner = owner.map(EmployeeName::as_str);
    let rows = open(home)?.workspaces.rows(&Operator::at_terminal(), owner)?;
    match (owner, rows.len()) {
        _ if json => terminal::say_json(&json!({ "workspaces": rows }))?,
        (Some(owner), 0) => terminal::say(say!(language, "ops-none-of", owner = owner))?,
        (None, 0) => terminal::say(say!(language, "ops-none"))?,
        (_, count) => {
            let head = ["id", "state", "owner", "files", "bytes", "lease", "expires"];
            let head = head.map(|column| language.format(&format!("ops-column-{column}"), &[]));
            terminal::say(table::render(head, rows.iter().map(cells)))?;
            terminal::say(say!(language, "ops-count", count = count))?;
            for row in rows.iter().filter(|row| row.lost.is_some()) {
                terminal::say(say!(language, "ops-lost", id = row.status.workspace_id.as_str()))?;
            }
        }
    }
    Ok(Exit::Done)
}

fn cells(row: &WorkspaceRow) -> [String; 7] {
    let status = &row.status;
    let or_dash = |text: Option<String>| text.unwrap_or_else(|| "-".to_owned());
    [
        status.workspace_id.to_string(),
        status.state.to_string(),
        row.owner.clone(),
        status.usage.files_used.to_string(),
        indicatif::HumanBytes(status.usage.bytes_used.unsigned_abs()).to_string(),
        or_dash(row.lease_until.map(|at| format!("{at:.0}"))),
        or_dash(status.expires_at.map(|at| at.strftime("%F").to_string())),
    ]
}
