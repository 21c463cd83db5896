//! The rows of `workspaces`. A change that depends on what was decided repeats that in its `WHERE`, and
//! reports whether it still held.

use serde_json::json;

use crate::base::{EmployeeName, InstanceId, TeamName, WorkspaceId};
use crate::home::fleet::{Fleet, HEAD};
use crate::sessions::Lease;
use crate::sql::{Json, Sql, SqlResult as Result, SqlRow, values};
use crate::workspaces::workspace::{Moment, State, Usage, Workspace};

const ROWS_AT_ONCE: usize = 1000;

/// The row as stored. What depends on the moment is filled in by the store.
fn workspace(row: &SqlRow) -> Result<Workspace> {
    let state = row.get(3)?;
    Ok(Workspace {
        id: row.get(0)?,
        owner: row.get(1)?,
        credential: row.get(2)?,
        state,
        stored_state: state,
        state_version: row.get(4)?,
        data_revision: row.get(5)?,
        usage: Usage { bytes_used: row.get(6)?, files_used: row.get(7)? },
        history_bytes: row.get(8)?,
        owned_since_ms: row.get(9)?,
        last_attached_ms: row.get(10)?,
        expires_at: None,
        lease_epoch: row.get(11)?,
        lease_holder: row.get(12)?,
        lease_until_ms: row.get(13)?,
        leased: false,
        unsettled: row.get(14)?,
        unknown_writes: row.get(15)?,
        late_writes: row.get(16)?,
        // `doctor` reads earlier formats as they are.
        name: if row.width() > 17 { row.get(17)? } else { None },
        shares: if row.width() > 18 {
            row.get::<Option<Json<_>>>(18)?.map(|it| it.0).unwrap_or_default()
        } else {
            Vec::new()
        },
        lost: None,
        moment: Moment::default(),
    })
}

pub fn one(db: Sql, id: &WorkspaceId) -> Result<Option<Workspace>> {
    db.one("SELECT * FROM workspaces WHERE id = ?", values![id], workspace)
}

/// Oldest first.
pub fn all(db: Sql, owner: Option<&str>) -> Result<Vec<Workspace>> {
    match owner {
        Some(owner) => db.all(
            "SELECT * FROM workspaces WHERE owner = ? ORDER BY owned_since_ms, id",
            values![owner],
            workspace,
        ),
        None => db.all("SELECT * FROM workspaces ORDER BY owned_since_ms, id", &[], workspace),
    }
}

/// In a fleet, where the row itself is the workspace's lock. The second statement begins once that is held, so a brake
/// that was pulled during the wait is known too.
pub fn locked(fleet: &Fleet, db: Sql, id: &WorkspaceId) -> Result<Option<Workspace>> {
    db.run("SELECT FROM workspaces WHERE id = ? FOR UPDATE", values![id])?;
    let query = format!(
        "SELECT workspaces.*, {HEAD} FROM workspaces, fleet WHERE workspaces.id = ? FOR UPDATE OF workspaces"
    );
    Ok(fleet.with_head(db, &query, values![id], workspace)?)
}

/// The leases that `holder` has, each with its workspace's revision.
pub fn held_by(db: Sql, holder: &InstanceId) -> Result<Vec<(Lease, i64)>> {
    let held = |row: &SqlRow| Ok((Lease { workspace: row.get(0)?, epoch: row.get(1)? }, row.get(2)?));
    db.all(
        "SELECT id, lease_epoch, data_revision FROM workspaces WHERE lease_holder = ?",
        values![holder],
        held,
    )
}

/// Those with a share for the employee of this name or for one of `teams`, oldest first.
pub fn shared_with(db: Sql, employee: &EmployeeName, teams: &[TeamName]) -> Result<Vec<WorkspaceId>> {
    if let Sql::Server(_) = db {
        let query = "SELECT id FROM workspaces WHERE id = ANY (ARRAY(
                SELECT shared.id FROM jsonb_array_elements(CAST(?2 AS TEXT)::jsonb) AS wanted,
                LATERAL (SELECT id FROM workspaces WHERE shares IS NOT NULL AND shares::jsonb @> wanted OFFSET 0) AS shared))
            AND owner != ?1 ORDER BY owned_since_ms, id";
        let teams = teams.iter().map(|team| json!([{ "team": team }]));
        return db.column(
            query,
            values![employee, json!(Vec::from_iter(teams.chain([json!([{ "employee": employee }])])))],
        );
    }
    let query = "SELECT id FROM workspaces INDEXED BY shared_workspaces WHERE shares IS NOT NULL AND owner != ?1 AND EXISTS (
                     SELECT 1 FROM json_each(shares) AS share
                     WHERE share.value ->> 'employee' = ?1 OR share.value ->> 'team' IN (SELECT value FROM json_each(?2)))
                 ORDER BY owned_since_ms, id";
    db.all(query, values![employee.as_str(), json!(teams).to_string()], |row| row.get(0))
}

pub fn insert(db: Sql, new: &Workspace) -> Result<()> {
    let insert = "INSERT INTO workspaces (id, owner, credential, state, state_version, owned_since_ms, last_attached_ms, name)
                  VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6, ?7)";
    db.run(
        insert,
        values![
            new.id,
            new.owner,
            new.credential,
            new.state,
            new.state_version,
            new.owned_since_ms,
            new.name
        ],
    )
}

pub fn take_lease(
    db: Sql,
    seen: &Workspace,
    holder: &InstanceId,
    now_ms: i64,
    until_ms: i64,
) -> Result<Option<Lease>> {
    let take = "UPDATE workspaces SET state_version = state_version + 1, lease_epoch = lease_epoch + 1,
                lease_holder = ?3, last_attached_ms = ?4, lease_until_ms = ?5
                WHERE id = ?1 AND state_version = ?2 RETURNING lease_epoch";
    let lease = |row: &SqlRow| Ok(Lease { workspace: seen.id.clone(), epoch: row.get(0)? });
    db.one(take, values![seen.id, seen.state_version, holder, now_ms, until_ms], lease)
}

/// The first renewal of a new workspace's lease is what makes it ready.
pub fn renew_lease(db: Sql, seen: &Workspace, now_ms: i64, until_ms: i64) -> Result<bool> {
    let renew = "UPDATE workspaces SET last_attached_ms = ?3, lease_until_ms = ?4, state = CASE WHEN state = 'creating' THEN 'ready' ELSE state END
                 WHERE id = ?1 AND lease_epoch = ?2 AND lease_holder IS NOT NULL";
    Ok(db.count(renew, values![seen.id, seen.lease_epoch, now_ms, until_ms])? == 1)
}

pub fn release_lease(db: Sql, id: &WorkspaceId, epoch: i64) -> Result<()> {
    let release =
        "UPDATE workspaces SET lease_holder = NULL, lease_until_ms = 0 WHERE id = ? AND lease_epoch = ?";
    db.run(release, values![id, epoch])
}

/// Records a state that had already come about, so it voids no approval.
pub fn record_state(db: Sql, seen: &Workspace, state: State) -> Result<()> {
    let record = "UPDATE workspaces SET state = ?3 WHERE id = ?1 AND state_version = ?2";
    db.run(record, values![seen.id, seen.state_version, state])
}

/// Stores an operator's change to owner, shares, state, retention and warnings. With `fence`, the lease is voided too.
pub fn administer(db: Sql, changed: &Workspace, fence: bool) -> Result<bool> {
    let change =
        "UPDATE workspaces SET state_version = state_version + 1, state = ?3, owner = ?4, credential = ?5,
                  owned_since_ms = ?6, last_attached_ms = ?7, unknown_writes = ?8, late_writes = ?9,
                  lease_epoch = lease_epoch + ?10, lease_holder = CASE WHEN ?10 = 0 THEN lease_holder END,
                  lease_until_ms = CASE WHEN ?10 = 0 THEN lease_until_ms ELSE 0 END, shares = ?11
                  WHERE id = ?1 AND state_version = ?2";
    let values = values![
        changed.id,
        changed.state_version,
        changed.stored_state,
        changed.owner,
        changed.credential,
        changed.owned_since_ms,
        changed.last_attached_ms,
        changed.unknown_writes,
        changed.late_writes,
        fence,
        (!changed.shares.is_empty()).then(|| json!(changed.shares).to_string())
    ];
    Ok(db.count(change, values)? == 1)
}

/// Erases a part of the ledger and history. False once none of them is left.
pub fn erase_some_rows(db: Sql, id: &WorkspaceId) -> Result<bool> {
    let tables = [
        ("versions", "path, since"),
        ("changes", "revision, path"),
        ("files", "folded, path"),
        ("gaps", "since"),
        ("labels", "path, since"),
    ];
    let mut is_more = false;
    for (table, key) in tables {
        let erase = format!(
            "DELETE FROM {table} WHERE (workspace, {key}) IN
             (SELECT workspace, {key} FROM {table} WHERE workspace = ? LIMIT {ROWS_AT_ONCE})"
        );
        is_more |= db.count(&erase, values![id])? == ROWS_AT_ONCE;
    }
    Ok(is_more)
}

pub fn erase(db: Sql, id: &WorkspaceId) -> Result<()> {
    db.run("DELETE FROM workspaces WHERE id = ?", values![id])
}
