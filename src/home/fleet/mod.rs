//! The database of the fleet that a home belongs to: its documents, its clock and its gateways.
//!
//! A *document* is what a single home keeps in a small file, such as an `agent.toml`, a token or a grant. Each process
//! has all of them in memory. Every call asks the database for their version, and fetches those that have changed.

mod clock;
mod gateways;
mod membership;
mod schema;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};

pub use self::clock::DatabaseClock;
pub use self::gateways::{FleetGateway, GATEWAY_IS_LIVE, host_name};
pub use self::membership::{DATABASE_VARIABLE, Membership, machine_id};
pub use self::schema::{FORMAT as FLEET_FORMAT, create as create_fleet};
use crate::base::Refusal;
use crate::sql::{Lane, Postgres, Sql, SqlResult, SqlRow, Transaction, Values, values};

/// What runs on asks again after this long, so a brake reaches it within that and one turn of its own timer.
const TRUSTED_FOR: Duration = Duration::from_millis(400);
/// A gateway that has not heard from the database for this long ends its sessions. Their leases last 75 s at least.
const LONGEST_SILENCE: Duration = Duration::from_secs(20);

/// The last columns of a statement that also tells whether the documents have changed.
pub const HEAD: &str = "fleet.format, fleet.version, now_us()";

type Hook = Box<dyn Fn(&Fleet) + Send + Sync>;

pub struct Fleet {
    pub postgres: Arc<Postgres>,
    pub id: String,
    /// Names this home among the fleet's.
    pub machine: String,
    pub clock: Arc<DatabaseClock>,
    documents: RwLock<Documents>,
    /// When the latest question was put whose answer `documents` has.
    asked_at: Mutex<Instant>,
    before_commit: OnceLock<Hook>,
}

#[derive(Default)]
struct Documents {
    version: i64,
    by_path: BTreeMap<String, Vec<u8>>,
}

impl std::fmt::Debug for Fleet {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.id)
    }
}

impl Fleet {
    pub(super) fn open(
        url: &str,
        machine: impl FnOnce() -> Result<String, Refusal>,
    ) -> Result<Self, Refusal> {
        let postgres = Postgres::at(url)?;
        let (id, (clock, documents, before_commit)) = (schema::open(&postgres)?, Default::default());
        let asked_at = Mutex::new(Instant::now());
        let fleet = Self { postgres, id, machine: machine()?, clock, documents, asked_at, before_commit };
        fleet.catch_up().map(|()| fleet)
    }

    /// Afterwards the documents are no older than this call.
    pub fn catch_up(&self) -> Result<(), Refusal> {
        self.postgres.with(Lane::Prompt, |db| self.catch_up_on(db))
    }

    /// For a call that arrived at `since`, and for whatever it has left running.
    pub fn catch_up_since(&self, since: Instant) -> Result<(), Refusal> {
        let asked_at = *self.asked_at.lock();
        if asked_at >= since && asked_at.elapsed() < TRUSTED_FOR { Ok(()) } else { self.catch_up() }
    }

    pub(super) fn catch_up_on(&self, db: Sql) -> Result<(), Refusal> {
        self.with_head(db, &format!("SELECT {HEAD} FROM fleet"), &[], |_| Ok(())).map(drop)
    }

    /// Catches up in the same round trip as `statement`, whose row ends with [`HEAD`].
    pub fn with_head<T>(
        &self,
        db: Sql,
        statement: &str,
        values: Values,
        read: impl Fn(&SqlRow) -> SqlResult<T>,
    ) -> Result<Option<T>, Refusal> {
        let asked_at = Instant::now();
        let row = db.one(statement, values, |row| {
            let at = row.width() - 3;
            Ok((row.get(at)?, row.get::<i64>(at + 1)?, row.get(at + 2)?, read(row)?))
        })?;
        let Some((format, version, now_us, answer)) = row else { return Ok(None) };
        schema::refuse_newer(format).inspect_err(|newer| self.postgres.forsake(newer))?;
        self.clock.set(now_us);
        if version != self.version() {
            self.fetch(db)?;
        }
        let mut latest = self.asked_at.lock();
        *latest = asked_at.max(*latest);
        Ok(Some(answer))
    }

    pub fn has_been_silent_too_long(&self) -> bool {
        self.asked_at.lock().elapsed() > LONGEST_SILENCE
    }

    /// Rises with every change of any document.
    pub fn version(&self) -> i64 {
        self.documents.read().version
    }

    pub fn document(&self, path: &str) -> Option<Vec<u8>> {
        self.documents.read().by_path.get(path).cloned()
    }

    /// The paths that begin so, sorted.
    pub fn paths(&self, prefix: &str) -> Vec<String> {
        let documents = self.documents.read();
        let from = documents.by_path.range(prefix.to_owned()..).map(|(path, _)| path);
        from.take_while(|path| path.starts_with(prefix)).cloned().collect()
    }

    /// `hook` runs before each [`Fleet::commit`].
    pub fn before_commits(&self, hook: impl Fn(&Fleet) + Send + Sync + 'static) {
        self.before_commit.get_or_init(|| Box::new(hook));
    }

    /// The logs' rows go first, so that no change is in the database without its decision.
    pub fn commit(&self, transaction: &Transaction) -> Result<(), Refusal> {
        self.before_commit.get().inspect(|hook| hook(self));
        transaction.commit()
    }

    /// A version below the known one is that of a database which was put back, so all is fetched anew.
    fn fetch(&self, db: Sql) -> SqlResult<()> {
        let query = "SELECT fleet.version, path, content FROM fleet
            LEFT JOIN documents ON documents.version > CASE WHEN fleet.version < ?1 THEN -1 ELSE ?1 END";
        loop {
            let known = self.version();
            let rows: Vec<(i64, Option<String>, Option<Vec<u8>>)> =
                db.all(query, values![known], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
            let (version, mut documents) = (rows.first().map_or(known, |row| row.0), self.documents.write());
            if documents.version != known {
                continue;
            } else if version < known {
                documents.by_path.clear();
            }
            for (path, content) in rows.into_iter().filter_map(|(_, path, content)| Some((path?, content))) {
                match content {
                    Some(content) => documents.by_path.insert(path, content),
                    None => documents.by_path.remove(&path),
                };
            }
            documents.version = version;
            return Ok(());
        }
    }
}
