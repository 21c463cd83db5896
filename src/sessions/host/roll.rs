//! A fleet's table of sessions. Each gateway keeps its own rows current, and carries out the stops that others note in them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::base::{EmployeeName, InstanceId, Refusal};
use crate::guard::{Operator, Permit};
use crate::home::fleet::{Fleet, GATEWAY_IS_LIVE};
use crate::sessions::actions::{EndSession, Ender};
use crate::sql::{Lane, SqlRow, values};

/// Each session's employee and its row as operators see it, by its id.
pub type Roll = BTreeMap<String, (EmployeeName, Value)>;

/// Which of other gateways' sessions.
pub enum Among<'a> {
    All,
    Id(&'a str),
    Of(&'a EmployeeName),
}

/// `before` is what the table has, if that is known.
pub fn publish(
    fleet: &Fleet,
    gateway: &InstanceId,
    before: Option<&Roll>,
    now: &Roll,
) -> Result<(), Refusal> {
    let transaction = fleet.postgres.begin(Lane::Brief)?;
    let (db, ids) = (transaction.sql(), json!(Vec::from_iter(now.keys())));
    db.run(
        "DELETE FROM sessions WHERE gateway = ? AND NOT jsonb_exists(CAST(? AS TEXT)::jsonb, id)",
        values![gateway, ids],
    )?;
    for (id, (employee, shown)) in
        now.iter().filter(|(id, row)| before.and_then(|all| all.get(*id)) != Some(row))
    {
        let store =
            "INSERT INTO sessions VALUES (?1, ?2, ?3, ?4) ON CONFLICT (gateway, id) DO UPDATE SET shown = ?4";
        db.run(store, values![gateway, id, employee, shown])?;
    }
    transaction.commit()
}

/// The rows of live gateways other than `own`, each with its gateway's `host` and `url`.
pub fn elsewhere(fleet: &Fleet, own: Option<&InstanceId>, among: Among) -> Result<Vec<Value>, Refusal> {
    let (condition, wanted) = match among {
        Among::All => ("?2 = ''", ""),
        Among::Id(id) => ("sessions.id = ?2", id),
        Among::Of(name) => ("employee = ?2", name.as_str()),
    };
    let query = format!(
        "SELECT DISTINCT ON (sessions.id) shown, gateways.id, host, url FROM sessions JOIN gateways ON gateways.id = gateway
        WHERE gateway IS DISTINCT FROM ?1 AND {GATEWAY_IS_LIVE} AND {condition}"
    );
    let read = |row: &SqlRow| {
        let (mut shown, text): (Value, _) = (row.json(0)?, |column| row.get::<String>(column));
        shown["gateway"] = json!({"id": text(1)?, "host": text(2)?, "url": text(3)?});
        Ok(shown)
    };
    Ok(fleet.postgres.with(Lane::Brief, |db| db.all(&query, values![own, wanted], read))?)
}

pub fn order_stop(fleet: &Fleet, permit: Permit<EndSession>) -> Result<(), Refusal> {
    let EndSession { by, session, .. } = permit.into_action();
    let operator = match by {
        Ender::Operator(Operator { name, role, surface, .. }) => Some((name, role, surface)),
        _ => None,
    };
    let transaction = fleet.postgres.begin(Lane::Brief)?;
    transaction
        .sql()
        .run("UPDATE sessions SET stop = ? WHERE id = ?", values![json!(operator), session.id])?;
    fleet.commit(&transaction)
}

pub struct OrderedStop {
    pub session_id: String,
    pub employee: EmployeeName,
    /// `None` if the employee has asked for it.
    pub operator: Option<Operator>,
}

pub fn stops(fleet: &Fleet, gateway: &InstanceId) -> Result<Vec<OrderedStop>, Refusal> {
    let read = |row: &SqlRow| {
        let by: Option<(String, _, _)> = row.json(2)?;
        let operator =
            by.map(|(name, role, surface)| Operator { surface, ..Operator::dashboard(name, role) });
        Ok(OrderedStop { session_id: row.get(0)?, employee: row.get(1)?, operator })
    };
    let query = "SELECT id, employee, stop FROM sessions WHERE gateway = ? AND stop IS NOT NULL";
    Ok(fleet.postgres.with(Lane::Brief, |db| db.all(query, values![gateway], read))?)
}
