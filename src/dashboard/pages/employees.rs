//! The table of employees with their teams, and each employee's timeline and settings.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};
use minijinja::value::Serde;
use minijinja::{Value, context};
use serde::Serialize;
use strum::IntoEnumIterator;

use super::overview::cards;
use crate::audit::{Filter, Log};
use crate::base::{EmployeeName, Refusal, refusal};
use crate::dashboard::methods::discreet;
use crate::dashboard::paging::Paged;
use crate::dashboard::staff::done;
use crate::dashboard::visit::{Fields, PageResult, Visit};
use crate::dashboard::{export, spool};
use crate::guard::Attempt;
use crate::oversight::{TimelineKind, TimelineQuery};
use crate::people::{EmployeeRow, List, Staff};
use crate::policy::Verdict;

const TIMELINE_ROWS: usize = 200;
const SHOWN_HOSTS: usize = 50;
const SHOWN_FILES: usize = 100;
/// How long an unconfined call marks its employee in the table.
const UNCONFINED_SHOWS_FOR: SignedDuration = SignedDuration::from_hours(24);

/// What the logs and the inbox say of one employee.
#[derive(Clone, Copy, Default, Serialize)]
struct Lately {
    /// The minute of its last call.
    last_at: Option<Timestamp>,
    unconfined_at: Option<Timestamp>,
    cards: usize,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    row: &'a EmployeeRow,
    #[serde(flatten)]
    lately: Lately,
}

pub(super) fn table(visit: &Visit) -> PageResult {
    show_table(visit, None)
}

/// Answers with the page itself, so that the token is never in an address or a cookie.
pub(super) fn rotate_token(visit: &Visit, form: &Fields) -> PageResult {
    let (attempt, name) = (Attempt::new(visit.operator.clone()), form.text("name").parse()?);
    let rotated = visit.gateway.people.rotate_token(&attempt, &name);
    let token = done(rotated.map_err(|refusal| discreet(&visit.gateway, &visit.operator, refusal))?)?;
    show_table(visit, Some(context! { name => name.as_str(), token }))
}

fn show_table(visit: &Visit, rotated: Option<Value>) -> PageResult {
    let (Staff { employees, teams }, query) = (visit.gateway.people.staff(&visit.operator)?, &visit.query);
    // The table carries the brakes, so it is shown without whatever cannot be read.
    let mut lately = HashMap::new();
    let trouble =
        [note_calls(visit, &mut lately), note_cards(visit, &mut lately)].into_iter().find_map(Result::err);
    let mut members: HashMap<&str, usize> = HashMap::new();
    employees
        .iter()
        .flat_map(|row| row.in_force.list(List::Teams))
        .for_each(|team| *members.entry(team).or_default() += 1);

    let wanted = query.text("q").trim().to_lowercase();
    let is_wanted = |row: &&EmployeeRow| {
        row.name.as_str().to_lowercase().contains(&wanted)
            && query
                .get("team")
                .is_none_or(|team| row.in_force.list(List::Teams).iter().any(|own| own == team))
    };
    let lately = |row: &EmployeeRow| lately.get(row.name.as_str()).copied().unwrap_or_default();
    let mut lines: Vec<Line> =
        employees.iter().filter(is_wanted).map(|row| Line { row, lately: lately(row) }).collect();
    match query.text("order") {
        "active" => lines.sort_by_key(|line| std::cmp::Reverse(line.lately.last_at)),
        "cards" => lines.sort_by_key(|line| std::cmp::Reverse(line.lately.cards)),
        _ => {}
    }
    let values = context! {
        rotated,
        total => employees.len(),
        teams => Serde(&teams),
        members => Serde(&members),
        page => Serde(Paged::of(&lines, query.parse("page")?)),
        trouble => trouble.map(|refusal| visit.reader.wording(&refusal)),
    };
    visit.show("employees.html", values)
}

fn note_calls(visit: &Visit, all: &mut HashMap<String, Lately>) -> Result<(), Refusal> {
    let (logbook, now) = (visit.gateway.oversight.logbook(&visit.operator)?, visit.gateway.guard.now());
    let counted = logbook.count(Log::Decisions, &Filter::default(), |minute, gist, _| {
        if let Some(employee) = &gist.employee {
            let lately = all.entry(employee.clone()).or_default();
            lately.last_at = lately.last_at.max(Some(minute));
            if gist.is_unconfined && gist.verdict == Some(Verdict::Allow) {
                lately.unconfined_at = lately.unconfined_at.max(Some(minute));
            }
        }
    });
    for (name, lately) in all {
        // The log goes by names, and counts by the minute.
        let removed_at_ms =
            name.parse().ok().and_then(|name| visit.gateway.guard.settings.removed_at_ms(&name).ok());
        let is_its_own = |minute: &Timestamp| minute.as_millisecond() + 60_000 > removed_at_ms.unwrap_or(0);
        lately.last_at = lately.last_at.filter(is_its_own);
        lately.unconfined_at = lately
            .unconfined_at
            .filter(|at| is_its_own(at) && now.duration_since(*at) < UNCONFINED_SHOWS_FOR);
    }
    counted.map(drop)
}

fn note_cards(visit: &Visit, all: &mut HashMap<String, Lately>) -> Result<(), Refusal> {
    if visit.gateway.gate.pulse()?.pending > 0 {
        cards(visit)?
            .0
            .into_iter()
            .filter_map(|card| card.matter.employee)
            .for_each(|name| all.entry(name).or_default().cards += 1);
    }
    Ok(())
}

pub(super) fn timeline(visit: &Visit) -> PageResult {
    let (query, staff) = (timeline_query(visit)?, visit.gateway.people.staff(&visit.operator)?);
    let employee = staff.employees.iter().find(|row| row.name == query.employee);
    let read = visit.gateway.oversight.logbook(&visit.operator).and_then(|logbook| {
        Ok((
            employee.is_some() || logbook.knows(&query.employee)?,
            logbook.timeline_totals(&query)?,
            logbook.timeline(&query, visit.query.get("cursor"), TIMELINE_ROWS)?,
        ))
    });
    let values = match read {
        // One that was removed still has its timeline.
        Ok((false, ..)) => {
            return Err(missing(&query.employee));
        }
        Ok((true, mut totals, log)) => {
            let host_count = totals.hosts.len();
            totals.hosts.truncate(SHOWN_HOSTS);
            context! { host_count, totals => Serde(totals), log => Serde(log) }
        }
        Err(refusal) => context! { problem => visit.reader.wording(&refusal) },
    };
    let head = context! {
        name => query.employee.as_str(),
        employee => Serde(employee),
        tab => "timeline",
        kinds => Serde(TimelineKind::iter().collect::<Vec<_>>()),
        since => Serde(query.since),
        until => Serde(query.until),
    };
    visit.show("timeline.html", context! { ..values, ..head })
}

pub(super) fn settings(visit: &Visit) -> PageResult {
    let (name, staff) = (name_of(visit)?, visit.gateway.people.staff(&visit.operator)?);
    let employee = staff.employees.iter().find(|row| row.name == name).ok_or_else(|| missing(&name))?;
    let values = context! { name => name.as_str(), employee => Serde(employee), teams => Serde(&staff.teams), tab => "settings" };
    visit.show("employee-settings.html", values)
}

pub(super) fn labels(visit: &Visit) -> PageResult {
    let (name, rows) = (name_of(visit)?, visit.gateway.people.employee_rows(&visit.operator)?);
    let employee = rows.iter().find(|row| row.name == name).ok_or_else(|| missing(&name))?;
    let values = context! {
        name => name.as_str(),
        employee => Serde(employee),
        standing => Serde(visit.gateway.clearing.standing(employee, SHOWN_FILES)?),
        most => SHOWN_FILES,
        known => rows.iter().map(|row| row.name.to_string()).collect::<Vec<_>>(),
        tab => "labels",
    };
    visit.show("employee-labels.html", values)
}

pub(super) fn as_csv(visit: &Visit) -> PageResult {
    let (query, logbook) = (timeline_query(visit)?, visit.gateway.oversight.logbook(&visit.operator)?);
    spool::download(&format!("{}-timeline.csv", query.employee), "text/csv; charset=utf-8", |file| {
        export::csv(&logbook, &query, file)
    })
}

pub(super) fn as_json(visit: &Visit) -> PageResult {
    let (query, logbook) = (timeline_query(visit)?, visit.gateway.oversight.logbook(&visit.operator)?);
    spool::download(&format!("{}-timeline.json", query.employee), "application/json", |file| {
        export::json(&logbook, &query, file)
    })
}

fn timeline_query(visit: &Visit) -> Result<TimelineQuery, Refusal> {
    let [since, until] = visit.time_range()?;
    Ok(TimelineQuery { employee: name_of(visit)?, kind: visit.query.parse("kind")?, since, until })
}

fn name_of(visit: &Visit) -> Result<EmployeeName, Refusal> {
    visit.subject.parse().map_err(|_| refusal!(NotFound, "dash-no-page"))
}

fn missing(name: &EmployeeName) -> Refusal {
    refusal!(NotFound, "agent-missing", name = name.as_str())
}
