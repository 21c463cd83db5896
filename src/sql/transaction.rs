//! A transaction on the fleet's database. One that is dropped is rolled back.
//!
//! If the answer to a commit is lost, the outcome is still found out. Each commit brings a row of `commits`, and
//! whoever lost the answer tries to put the opposite row there: only one of the two can ever be stored.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Lane, Link, Postgres, Sql, SqlResult, values};
use crate::base::secret::random_hex;
use crate::base::{Code, Refusal, refusal};

/// Time for a restart, or for the server to give up a connection that has gone silent.
const OUTCOME_WITHIN: Duration = Duration::from_secs(15);

pub struct Transaction(pub Link);

impl Postgres {
    pub fn begin(self: &Arc<Self>, lane: Lane) -> Result<Transaction, Refusal> {
        self.open(lane, "BEGIN")
    }

    /// Sees one moment, and takes no lock.
    pub fn snapshot(self: &Arc<Self>, lane: Lane) -> Result<Transaction, Refusal> {
        self.open(lane, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
    }

    fn open(self: &Arc<Self>, lane: Lane, begin: &str) -> Result<Transaction, Refusal> {
        let link = self.link(lane)?;
        link.in_transaction.set(true);
        link.run(begin, &[]).map(|()| Transaction(link))
    }
}

impl Transaction {
    pub fn sql(&self) -> Sql<'_> {
        Sql::Server(&self.0)
    }

    /// Waits until no other transaction has the turn of this name.
    pub fn take_turn(&self, name: &str) -> SqlResult<()> {
        self.sql().count("SELECT pg_advisory_xact_lock(hashtextextended(?, 0))", values![name]).map(drop)
    }

    /// On the server's disk when it returns, whatever that is set to.
    pub fn commit(&self) -> Result<(), Refusal> {
        // PostgreSQL answers the commit of a failed transaction as if all were well.
        if self.0.has_failed() {
            return Err(refusal!(DatabaseUnavailable, "fleet-not-committed"));
        }
        let id = random_hex::<12>();
        let witness = "INSERT INTO commits (id, committed) VALUES (?, true) RETURNING CASE \
            WHEN current_setting('synchronous_commit') = 'off' THEN set_config('synchronous_commit', 'on', true) END";
        let committed = self.0.run(witness, values![id]).and_then(|()| self.0.ask("COMMIT", &[]));
        self.0.in_transaction.set(false);
        match committed {
            Err(lost) if lost.code == Code::DatabaseUnavailable => self.outcome_of(&id),
            committed => committed.map(drop),
        }
    }

    fn outcome_of(&self, id: &str) -> Result<(), Refusal> {
        let settle = "INSERT INTO commits (id, committed) VALUES (?, false) \
            ON CONFLICT (id) DO UPDATE SET at = now() RETURNING committed";
        let began = Instant::now();
        while began.elapsed() < OUTCOME_WITHIN {
            match self.0.postgres.with(Lane::Prompt, |db| db.value(settle, values![id])) {
                Ok(Some(true)) => return Ok(()),
                Ok(_) => return Err(refusal!(DatabaseUnavailable, "fleet-not-committed")),
                Err(_) => std::thread::sleep(Duration::from_millis(100)),
            }
        }
        Err(refusal!(DatabaseUnavailable, "fleet-outcome-unknown"))
    }
}
