//! The methods about employees and teams.

use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::{MethodArguments, Texts, take, time_range};
use crate::base::{Code, EmployeeName, Refusal, TeamName, refusal};
use crate::gateway::Gateway;
use crate::guard::{Attempt, Gated, Operator};
use crate::home::Switch;
use crate::oversight::{TimelineKind, TimelineQuery};
use crate::people::{List, NewEmployees, SettingsEdit, WhoseFile};

const TIMELINE_ROWS: usize = 1000;
const LISTS: [&str; 8] = [
    "allowed_domains",
    "roots",
    "shell_domains",
    "readable",
    "writable",
    "servers",
    "allowed_tools",
    "denied_tools",
];

/// What is left out stays as it is.
#[derive(Deserialize)]
struct Lists {
    teams: Option<Texts>,
    allowed_domains: Option<Texts>,
    roots: Option<Texts>,
    shell_domains: Option<Texts>,
    readable: Option<Texts>,
    writable: Option<Texts>,
    servers: Option<Texts>,
    allowed_tools: Option<Texts>,
    denied_tools: Option<Texts>,
}

impl Lists {
    fn given(self) -> Vec<(List, Vec<String>)> {
        let all = [
            (List::Teams, self.teams),
            (List::AllowedDomains, self.allowed_domains),
            (List::Roots, self.roots),
            (List::ShellDomains, self.shell_domains),
            (List::Readable, self.readable),
            (List::Writable, self.writable),
            (List::Servers, self.servers),
            (List::AllowedTools, self.allowed_tools),
            (List::DeniedTools, self.denied_tools),
        ];
        all.into_iter().filter_map(|(list, texts)| Some((list, texts?.entries()))).collect()
    }
}

/// `None` if there is no such method.
pub(super) fn on_staff(
    gateway: &Gateway,
    operator: &Operator,
    method: &str,
    arguments: MethodArguments,
) -> Result<Option<Value>, Refusal> {
    let (people, attempt) = (&gateway.people, &Attempt::new(operator.clone()));
    let employee = || {
        take!(arguments => name: EmployeeName);
        Ok::<_, Refusal>(name)
    };
    match method {
        "employees.list" => return Ok(Some(json!({ "employees": people.employee_rows(operator)? }))),
        "teams.list" => return Ok(Some(json!({ "teams": people.staff(operator)?.teams }))),
        "employees.rotate_token" => {
            return Ok(Some(json!({ "token": done(people.rotate_token(attempt, &employee()?)?)? })));
        }
        "employees.timeline" => return timeline(gateway, operator, employee()?, arguments).map(Some),
        "employees.add" => {
            arguments.refuse_others_than(&["name", "names", "teams", "workspaces"])?;
            take!(arguments => name: Option<EmployeeName>, names: Option<Texts>, teams: Option<Texts>, workspaces: Option<bool>);
            let more = names.iter().flat_map(Texts::entries).collect::<Vec<_>>().join(" ");
            let more = more
                .split(|c: char| c == ',' || c.is_whitespace())
                .filter(|name| !name.is_empty())
                .map(str::parse);
            let new = NewEmployees {
                names: name.map(Ok).into_iter().chain(more).collect::<Result<_, _>>()?,
                workspaces: workspaces == Some(true),
                shell_roots: Vec::new(),
                teams: teams.map(|teams| teams.names()).transpose()?.unwrap_or_default(),
            };
            done(people.add_employees(attempt, &new)?)?;
        }
        "employees.edit" => {
            arguments.refuse_others_than(&[&["name", "teams"], &LISTS[..]].concat())?;
            let edit = SettingsEdit { switches: Vec::new(), lists: arguments.parse::<Lists>()?.given() };
            people.edit_settings(operator, &WhoseFile::Employee(employee()?), &edit)?;
        }
        "teams.add" | "teams.edit" => {
            arguments.refuse_others_than(
                &[&["name", "computer_use", "workspace", "shell"], &LISTS[..]].concat(),
            )?;
            take!(arguments => name: TeamName, computer_use: Option<bool>, workspace: Option<bool>, shell: Option<bool>);
            let switches =
                [(Switch::ComputerUse, computer_use), (Switch::Workspace, workspace), (Switch::Shell, shell)];
            let switches = switches.into_iter().filter_map(|(switch, on)| Some((switch, on?))).collect();
            let whose = if method == "teams.add" {
                gateway.workspaces.require_no_leftover_share(operator, &name)?;
                WhoseFile::NewTeam(name)
            } else {
                WhoseFile::Team(name)
            };
            people.edit_settings(
                operator,
                &whose,
                &SettingsEdit { switches, lists: arguments.parse::<Lists>()?.given() },
            )?;
        }
        "employees.remove" => drop(done(people.remove_employee(attempt, &employee()?)?)?),
        "employees.set_switch" => {
            take!(arguments => switch: Switch, on: bool);
            people.set_switch(operator, &employee()?, switch, on)?;
        }
        "employees.suspend" => done(gateway.sessions.suspend(attempt, &employee()?)?)?,
        "employees.resume" => done(gateway.sessions.resume(attempt, &employee()?)?)?,
        "employees.clear_labels" => {
            arguments.refuse_others_than(&["name", "folders"])?;
            take!(arguments => folders: Option<bool>);
            gateway.clearing.clear(operator, &employee()?, folders.unwrap_or_default())?;
        }
        "employees.lift_narrowing" => gateway.sessions.lift_narrowing(operator, &employee()?)?,
        _ => return Ok(None),
    }
    Ok(Some(json!({})))
}

fn timeline(
    gateway: &Gateway,
    operator: &Operator,
    employee: EmployeeName,
    arguments: MethodArguments,
) -> Result<Value, Refusal> {
    arguments.refuse_others_than(&["name", "since", "until", "kind", "cursor"])?;
    take!(arguments => since: Option<String>, until: Option<String>, kind: Option<TimelineKind>, cursor: Option<String>);
    let [since, until] = time_range([since.as_deref(), until.as_deref()], gateway.guard.now())?;
    let (query, logbook) =
        (TimelineQuery { employee, kind, since, until }, gateway.oversight.logbook(operator)?);
    if !logbook.knows(&query.employee)?
        && gateway.people.employee_rows(operator)?.iter().all(|row| row.name != query.employee)
    {
        return Err(refusal!(NotFound, "agent-missing", name = query.employee.as_str()));
    }
    let mut answer = json!(logbook.timeline(&query, cursor.as_deref(), TIMELINE_ROWS)?);
    answer["totals"] = json!(logbook.timeline_totals(&query)?);
    Ok(answer)
}

/// In the dashboard, nothing should have to wait for a card.
pub(super) fn done<T>(gated: Gated<T>) -> Result<T, Refusal> {
    match gated {
        Gated::Done(result) => Ok(result),
        Gated::Waiting { .. } => Err(Refusal::new(Code::ApprovalPending, "This is waiting in the inbox.")),
    }
}
