//! The fleet's gateways. One that is silent may only be cut off, so it counts as dead only on its own machine's word.

use jiff::Timestamp;
use serde::Serialize;

use super::Fleet;
use crate::base::{InstanceId, Refusal};
use crate::sql::{Lane, Link, Sql, SqlResult, SqlRow, values};

/// A condition on a row of `gateways`. By the end of this time, a gateway that is cut off has ended its sessions.
pub const GATEWAY_IS_LIVE: &str = "(NOT gateways.ended AND gateways.seen_ms > now_us() / 1000 - 30000)";

#[derive(Debug, Serialize)]
pub struct FleetGateway {
    pub id: InstanceId,
    pub machine: String,
    pub host: String,
    pub url: String,
    pub version: String,
    pub started_at: Timestamp,
    pub seen_at: Timestamp,
    /// `serving`; `silent` after three seconds without a word; `gone` after thirty, or once it has ended.
    pub state: String,
    pub maintainer: bool,
    pub sessions: i64,
}

pub fn host_name() -> String {
    nix::sys::utsname::uname().map(|it| it.nodename().to_string_lossy().into_owned()).unwrap_or_default()
}

impl Fleet {
    /// Says that a gateway lives, and makes its row if there is none.
    pub fn beat(&self, id: &InstanceId, url: &str, maintains: bool) -> Result<(), Refusal> {
        let beat = "INSERT INTO gateways VALUES (?1, ?2, ?3, ?4, ?5, now_us() / 1000, now_us() / 1000, ?6)
            ON CONFLICT (id) DO UPDATE SET seen_ms = excluded.seen_ms, maintains = ?6";
        let row = values![id, self.machine, host_name(), url, env!("CARGO_PKG_VERSION"), maintains];
        Ok(self.postgres.with(Lane::Brief, |db| db.run(beat, row))?)
    }

    pub fn note_ended(&self, id: &InstanceId) -> Result<(), Refusal> {
        let end = "UPDATE gateways SET ended = true WHERE id = ?";
        Ok(self.postgres.with(Lane::Prompt, |db| db.run(end, values![id]))?)
    }

    pub fn has_ended(&self, id: &InstanceId) -> bool {
        let ended = |db: Sql| db.exists("SELECT 1 FROM gateways WHERE id = ? AND ended", values![id]);
        self.postgres.with(Lane::Prompt, ended).unwrap_or(false)
    }

    /// The oldest first. Of those that are gone, only the last of a machine that has no other.
    pub fn gateways(&self) -> Result<Vec<FleetGateway>, Refusal> {
        let query = format!(
            "SELECT id, machine, host, url, release, started_ms, seen_ms,
                CASE WHEN NOT {GATEWAY_IS_LIVE} THEN 'gone' WHEN seen_ms < now_us() / 1000 - 3000 THEN 'silent'
                    ELSE 'serving' END,
                maintains AND NOT ended AND seen_ms >= now_us() / 1000 - 3000,
                (SELECT count(*) FROM sessions WHERE gateway = gateways.id AND {GATEWAY_IS_LIVE})
            FROM gateways WHERE {GATEWAY_IS_LIVE} OR NOT EXISTS (
                SELECT 1 FROM gateways AS later WHERE later.machine = gateways.machine AND later.seen_ms > gateways.seen_ms)
            ORDER BY started_ms"
        );
        Ok(self.postgres.with(Lane::Brief, |db| db.all(&query, &[], gateway))?)
    }

    /// The advisory lock that picks the maintainer. It lasts as long as the connection.
    pub fn try_to_maintain(&self, held: Option<Link>) -> Option<Link> {
        let take = "SELECT pg_try_advisory_lock(hashtextextended('maintainer', 0))";
        if let Some(link) = held {
            return Sql::Server(&link).run("SELECT", &[]).is_ok().then_some(link);
        }
        let taken = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory'
            AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
            AND (classid::bigint << 32 | objid::bigint) = hashtextextended('maintainer', 0)";
        if self.postgres.with(Lane::Brief, |db| db.exists(taken, &[])).ok()? {
            return None;
        }
        let link = self.postgres.link(Lane::Maintainer).ok()?;
        // A maintainer that is frozen or cut off gives way.
        link.batch("SET idle_session_timeout = '30s'").ok()?;
        Sql::Server(&link).value::<bool>(take, &[]).ok()??.then_some(link)
    }

    /// Forgets what nobody will ask about again.
    pub fn tidy(&self) -> Result<(), Refusal> {
        let chores = [
            "DELETE FROM commits WHERE at < now() - interval '10 minutes'",
            "DELETE FROM gateways WHERE seen_ms < (now_us() / 1000 - 7 * 86400000::bigint)",
            "DELETE FROM blobs WHERE sha256 IS NULL AND at < now() - interval '1 day'",
        ];
        Ok(self.postgres.with(Lane::Brief, |db| chores.iter().try_for_each(|chore| db.run(chore, &[])))?)
    }
}

fn gateway(row: &SqlRow) -> SqlResult<FleetGateway> {
    let time = |column| row.get(column).map(|ms| Timestamp::from_millisecond(ms).unwrap_or_default());
    Ok(FleetGateway {
        id: row.get(0)?,
        machine: row.get(1)?,
        host: row.get(2)?,
        url: row.get(3)?,
        version: row.get(4)?,
        started_at: time(5)?,
        seen_at: time(6)?,
        state: row.get(7)?,
        maintainer: row.get(8)?,
        sessions: row.get(9)?,
    })
}
