//! A new registry that is filled from the live one a workspace at a time.
//!
//! Each workspace's rows are copied while its lock is held, so they agree with its files although other
//! workspaces go on changing. The tables are whatever the live registry has.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, Result};

use crate::base::WorkspaceId;

pub struct RegistryCopy {
    db: Connection,
    /// For each table, the statement that copies one workspace's rows.
    inserts: Vec<String>,
}

impl RegistryCopy {
    pub fn create(path: &Path, live: &Path) -> Result<Self> {
        let db = Connection::open(path)?;
        db.busy_timeout(Duration::from_secs(5))?;
        db.execute_batch("PRAGMA main.auto_vacuum = INCREMENTAL")?;
        // The copy is scratch until the archive is synced.
        db.execute_batch("PRAGMA main.journal_mode = MEMORY; PRAGMA main.synchronous = OFF")?;
        db.execute("ATTACH CAST(? AS TEXT) AS live", [live.as_os_str().as_encoded_bytes()])?;
        let schema: Vec<(String, String, String)> = db
            .prepare("SELECT type, name, sql FROM live.sqlite_schema WHERE name NOT GLOB 'sqlite_*' ORDER BY rowid")?
            .query_map([], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?
            .collect::<Result<_>>()?;
        let mut inserts = Vec::new();
        for (kind, name, sql) in schema {
            db.execute_batch(&sql)?;
            if kind == "table" {
                let key = if name == "workspaces" { "id" } else { "workspace" };
                inserts.push(format!(
                    r#"INSERT INTO main."{name}" SELECT * FROM live."{name}" WHERE {key} = ?"#
                ));
            }
        }
        let format: i64 = db.query_row("PRAGMA live.user_version", [], |row| row.get(0))?;
        db.execute_batch(&format!("PRAGMA main.user_version = {format}"))?;
        Ok(Self { db, inserts })
    }

    pub fn add(&mut self, id: &WorkspaceId) -> Result<()> {
        let transaction = self.db.transaction()?;
        for insert in &self.inserts {
            transaction.prepare_cached(insert)?.execute([id.as_str()])?;
        }
        transaction.commit()
    }

    /// No session outlives a restore, so no lease does.
    pub fn finish(self) -> Result<()> {
        self.db.execute_batch(
            "DETACH live;
             UPDATE workspaces SET lease_holder = NULL, lease_until_ms = 0;
             PRAGMA journal_mode = WAL",
        )?;
        self.db.close().map_err(|(_, error)| error)
    }
}
