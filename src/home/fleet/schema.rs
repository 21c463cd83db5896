//! The format of a fleet's database. An older one is migrated in one transaction; a newer or foreign one is refused
//! untouched.

use std::sync::Arc;

use crate::base::secret::random_hex;
use crate::base::{Refusal, refusal};
use crate::sql::{Lane, Postgres, Sql, Transaction, values};

const MIGRATIONS: &[&str] = &[include_str!("format-1.sql")];
pub const FORMAT: i64 = MIGRATIONS.len() as i64;

/// Makes the tables of a new fleet, and gives its id. Nothing of it stays unless `transaction` commits.
pub fn create(transaction: &Transaction) -> Result<String, Refusal> {
    transaction.take_turn("format")?;
    let db = transaction.sql();
    let tables = "SELECT 1 FROM pg_class WHERE relnamespace = current_schema()::regnamespace";
    if db.exists(tables, &[])? {
        return Err(refusal!(Conflict, "fleet-not-empty"));
    }
    if db.value("SELECT current_setting('server_encoding')", &[])? != Some("UTF8".to_owned()) {
        return Err(refusal!(InvalidArguments, "fleet-not-utf8"));
    }
    MIGRATIONS.iter().try_for_each(|migration| transaction.0.batch(migration))?;
    let id = format!("fl-{}", random_hex::<16>());
    db.run("INSERT INTO fleet (id, format) VALUES (?, ?)", values![id, FORMAT])?;
    Ok(id)
}

/// Gives the fleet's id.
pub(super) fn open(postgres: &Arc<Postgres>) -> Result<String, Refusal> {
    let (id, found) = postgres.with(Lane::Prompt, stored)?;
    if found < FORMAT {
        let transaction = postgres.begin(Lane::Documents)?;
        transaction.take_turn("format")?;
        let done = stored(transaction.sql())?.1 as usize;
        MIGRATIONS.iter().skip(done).try_for_each(|migration| transaction.0.batch(migration))?;
        transaction.sql().run("UPDATE fleet SET format = ?", values![FORMAT])?;
        transaction.commit()?;
    }
    Ok(id)
}

fn stored(db: Sql) -> Result<(String, i64), Refusal> {
    let none = || refusal!(NotFound, "fleet-none");
    db.exists("SELECT 1 WHERE to_regclass('fleet') IS NOT NULL", &[])?.then_some(()).ok_or_else(none)?;
    let (id, format) = db
        .one("SELECT id, format FROM fleet", &[], |row| Ok((row.get(0)?, row.get(1)?)))?
        .ok_or_else(none)?;
    refuse_newer(format).map(|()| (id, format))
}

pub(super) fn refuse_newer(found: i64) -> Result<(), Refusal> {
    (found <= FORMAT)
        .then_some(())
        .ok_or_else(|| refusal!(DatabaseUnavailable, "fleet-newer", found = found, known = FORMAT))
}
