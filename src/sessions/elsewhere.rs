//! The sessions on a fleet's other gateways. Each stays where it began; the database only tells of it, and carries a stop.

use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::{Value, json};

use super::host::roll::{self, Among, OrderedStop, Roll};
use super::{
    EndSession, Ender, PauseSession, SessionFacts, SessionListing, SessionRow, Sessions, no_such_session,
};
use crate::audit::{SecurityEvent, Severity};
use crate::base::{EmployeeName, Refusal, refusal};
use crate::guard::{Call, Caller, Guard, Operator, Permit};

const CONFIRMED_WITHIN: Duration = Duration::from_secs(4);

/// Its own gateway only finds the employee paused.
#[derive(Serialize)]
struct PausedElsewhere<'a> {
    session_id: &'a str,
    operator: &'a str,
    action: &'static str,
    #[serde(skip)]
    event_type: &'static str,
}

impl SecurityEvent for PausedElsewhere<'_> {
    fn heading(&self) -> (&'static str, Severity) {
        (self.event_type, Severity::Info)
    }

    fn employee<'a>(&'a self, agent_id: &'a str) -> Option<&'a str> {
        Some(agent_id)
    }
}

impl Sessions {
    /// Tells the fleet this gateway's sessions, after ending those that were ordered stopped.
    pub fn keep_the_roll(&self) -> Result<(), Refusal> {
        let Some((fleet, gateway)) = self.guard.home().fleet().zip(self.guard.presence.id()) else {
            return Ok(());
        };
        let mut published = self.published.lock();
        let before = published.take();
        if before.as_ref().is_none_or(|before| !before.is_empty()) {
            for OrderedStop { session_id, employee, operator } in roll::stops(fleet, gateway)? {
                let by = match operator {
                    Some(operator) => Ender::Operator(operator),
                    None => Ender::Employee(Box::new(
                        self.guard.gather(&Caller::new(employee, "computer_session_stop"))?.call,
                    )),
                };
                // It may have ended by itself.
                let _ = self.end_here(by, &session_id).map(tokio::spawn);
            }
        }
        let mut now = Roll::new();
        for kind in &self.kinds {
            let rows = kind.list(&SessionListing(()))?.into_iter();
            now.extend(rows.map(|row| (row.session_id.clone(), (row.employee.clone(), json!(row)))));
        }
        if before.as_ref() != Some(&now) {
            roll::publish(fleet, gateway, before.as_ref(), &now)?;
        }
        *published = Some(now);
        Ok(())
    }

    /// A sentence for a call that has come to the wrong gateway.
    pub fn whereabouts(&self, employee: &EmployeeName, kind: &str) -> Option<String> {
        let row = self.elsewhere(Among::Of(employee)).ok()?.into_iter().find(|row| row.kind == kind)?;
        let gateway = &row.particulars["gateway"];
        let way_on = match kind {
            "computer" => "Call computer_session_stop to end it there, then start anew.",
            _ => "A new command starts a shell here.",
        };
        Some(format!(
            " Your session {} is on another gateway, {} on {}, and stays there. {way_on} If this keeps happening, \
             tell the operator: the load balancer must send every call with your token to one gateway.",
            row.session_id,
            gateway["id"].as_str()?,
            gateway["host"].as_str()?
        ))
    }

    /// For what only a session's own gateway can do.
    pub fn or_held_elsewhere(&self, id: &str, refusal: Refusal) -> Refusal {
        if refusal.code != no_such_session().code {
            return refusal;
        }
        let row = self.elsewhere(Among::Id(id)).unwrap_or_default().pop();
        let host = row.as_ref().and_then(|row| row.particulars["gateway"]["host"].as_str());
        host.map_or(refusal, |host| refusal!(NotFound, "fleet-held-elsewhere", host = host))
    }

    pub(super) fn elsewhere(&self, among: Among) -> Result<Vec<SessionRow>, Refusal> {
        let Some(fleet) = self.guard.home().fleet() else { return Ok(Vec::new()) };
        let row = |mut shown: Value| {
            let mut take = |key| shown.as_object_mut()?.shift_remove(key);
            let (kind, id, employee, started_at) =
                (take("kind")?, take("session_id")?, take("employee")?, take("started_at")?);
            let (employee, _) = (employee.as_str()?.parse().ok()?, take("paused"));
            Some(SessionRow {
                kind: self.kinds.iter().map(|it| it.name()).find(|name| kind == *name)?,
                session_id: id.as_str()?.to_owned(),
                paused: self.guard.settings.restraints(&employee).paused,
                employee,
                started_at: started_at.as_str()?.parse().ok()?,
                particulars: shown,
            })
        };
        Ok(roll::elsewhere(fleet, self.guard.presence.id(), among)?.into_iter().filter_map(row).collect())
    }

    pub(super) fn find_elsewhere(&self, id: &str) -> Result<(EmployeeName, SessionFacts), Refusal> {
        let row = self.elsewhere(Among::Id(id))?.pop().ok_or_else(no_such_session)?;
        Ok((
            row.employee,
            SessionFacts { id: row.session_id, running: true, paused: row.paused, lease: None },
        ))
    }

    pub(super) fn note_pause_elsewhere(&self, permit: &Permit<PauseSession>) {
        let PauseSession { by, employee, session, paused } = permit.action();
        let event_type = match (session.id.starts_with("sh-"), paused) {
            (true, _) => "shell_session_action",
            (false, true) => "computer_session_paused",
            (false, false) => "computer_session_resumed",
        };
        let action = if *paused { "pause" } else { "resume" };
        self.guard.record(
            employee.as_str(),
            &PausedElsewhere { session_id: &session.id, operator: &by.name, action, event_type },
        );
    }

    pub(super) fn stop_elsewhere(&self, operator: Operator, id: &str) -> Result<(), Refusal> {
        let (employee, session) = self.find_elsewhere(id)?;
        order_stop(&self.guard, EndSession { by: Ender::Operator(operator), employee, session })
    }
}

/// Ends the caller's computer session on another gateway, if it has one, and gives its id. A proxy moves an agent back
/// once its gateway has recovered, and the agent would otherwise wait for that session to idle out.
pub fn stop_own_elsewhere(guard: &Guard, call: &Call) -> Result<Option<String>, Refusal> {
    let (Some(fleet), employee) = (guard.home().fleet(), call.employee.name.clone()) else { return Ok(None) };
    let rows = roll::elsewhere(fleet, guard.presence.id(), Among::Of(&employee))?;
    let row = rows.iter().find(|row| row["kind"] == "computer");
    let Some(id) = row.and_then(|row| row["session_id"].as_str()) else { return Ok(None) };
    let paused = guard.settings.restraints(&employee).paused;
    let session = SessionFacts { id: id.to_owned(), running: true, paused, lease: None };
    order_stop(guard, EndSession { by: Ender::Employee(Box::new(call.clone())), employee, session })?;
    Ok(Some(id.to_owned()))
}

/// The order stands even if its gateway is slow to say that it is carried out.
fn order_stop(guard: &Guard, end: EndSession) -> Result<(), Refusal> {
    let (fleet, id) = (guard.home().fleet().ok_or_else(no_such_session)?, end.session.id.clone());
    roll::order_stop(fleet, guard.authorize(end)?)?;
    let began = Instant::now();
    while !roll::elsewhere(fleet, guard.presence.id(), Among::Id(&id))?.is_empty() {
        if began.elapsed() > CONFIRMED_WITHIN {
            return Err(refusal!(GatewayUnavailable, "fleet-stop-unconfirmed"));
        }
        std::thread::sleep(Duration::from_millis(25));
    }
    Ok(())
}
