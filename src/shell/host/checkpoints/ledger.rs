//! A root's timeline in its database: the checkpoints, the latest state, and what was changed from outside.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Result};

use super::changes::Loss;
use super::listing::Digest;
use crate::base::masking::mask;
use crate::base::secret::random_hex;
use crate::base::{TeamName, fit};
use crate::shell::checkpoint::{Cause, Checkpoint, Shortfall};

pub(super) const MIGRATIONS: [&str; 3] = [FORMAT_1, FORMAT_2, FORMAT_3];

const FORMAT_3: &str = "ALTER TABLE checkpoints ADD COLUMN labels TEXT NOT NULL DEFAULT '';";

const FORMAT_2: &str = "
    ALTER TABLE checkpoints ADD COLUMN unconfined INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE checkpoints ADD COLUMN teams TEXT NOT NULL DEFAULT '';
";

const FORMAT_1: &str = "
    CREATE TABLE head (root TEXT NOT NULL, state BLOB, shortfall TEXT) STRICT;
    CREATE TABLE objects (digest BLOB NOT NULL UNIQUE, size INTEGER NOT NULL, bytes BLOB) STRICT;
    CREATE INDEX large_objects ON objects (size) WHERE bytes IS NULL;
    CREATE TABLE checkpoints (
        number INTEGER PRIMARY KEY AUTOINCREMENT, suffix TEXT NOT NULL, at INTEGER NOT NULL, cause TEXT NOT NULL,
        session TEXT, command TEXT NOT NULL, before BLOB NOT NULL, after BLOB, changed INTEGER,
        loss INTEGER NOT NULL DEFAULT 0, went_back_to INTEGER, own_paths BLOB
    ) STRICT;
    CREATE TABLE outside (
        path BLOB NOT NULL, by_admin INTEGER NOT NULL, number INTEGER NOT NULL, PRIMARY KEY (path, by_admin)
    ) STRICT, WITHOUT ROWID;
";

const MAX_COMMAND_BYTES: usize = 2000;

/// What a checkpoint is taken before.
#[derive(Clone)]
pub(super) struct Label {
    pub cause: Cause,
    pub session: Option<String>,
    pub command: String,
    pub unconfined: bool,
    /// The employee's, if it was the employee that acted.
    pub teams: Vec<TeamName>,
    /// Those of whoever worded `command`.
    pub labels: Vec<String>,
}

pub(super) struct Row {
    pub number: i64,
    pub checkpoint: Checkpoint,
    pub before: Digest,
    pub after: Option<Digest>,
    /// For a restore of everything, the checkpoint's number.
    pub went_back_to: Option<i64>,
    pub lost_new: bool,
    pub labels: Vec<String>,
}

pub(super) struct Head {
    pub root: PathBuf,
    pub state: Option<Digest>,
    pub shortfall: Option<Shortfall>,
}

pub(super) struct Ledger<'a>(pub &'a Connection);

impl Ledger<'_> {
    pub fn head(&self) -> Result<Option<Head>> {
        let head = |row: &rusqlite::Row| {
            let shortfall =
                row.get::<_, Option<String>>(2)?.and_then(|json| serde_json::from_str(&json).ok());
            Ok(Head { root: row.get::<_, String>(0)?.into(), state: row.get(1)?, shortfall })
        };
        self.0.prepare_cached("SELECT root, state, shortfall FROM head")?.query_row([], head).optional()
    }

    pub fn begin(&self, root: &Path) -> Result<()> {
        self.0.execute("INSERT INTO head (root) VALUES (?)", [root.to_string_lossy()]).map(drop)
    }

    pub fn set_state(&self, state: Digest) -> Result<()> {
        self.0.prepare_cached("UPDATE head SET state = ?")?.execute([state]).map(drop)
    }

    pub fn set_shortfall(&self, shortfall: Option<Shortfall>) -> Result<()> {
        let json = shortfall.and_then(|shortfall| serde_json::to_string(&shortfall).ok());
        self.0
            .prepare_cached("UPDATE head SET shortfall = ?1 WHERE shortfall IS NOT ?1")?
            .execute([json])
            .map(drop)
    }

    pub fn add(&self, label: &Label, at: Timestamp, before: Digest) -> Result<i64> {
        let insert =
            "INSERT INTO checkpoints (suffix, at, cause, session, command, before, unconfined, teams, labels)
                      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let (cause, command): (&str, _) = (label.cause.into(), mask(&label.command));
        let command = fit::start(&command, MAX_COMMAND_BYTES);
        self.0.prepare_cached(insert)?.insert((
            random_hex::<8>(),
            at.as_millisecond(),
            cause,
            &label.session,
            command,
            before,
            label.unconfined,
            label.teams.iter().map(TeamName::as_str).collect::<Vec<_>>().join(" "),
            label.labels.join(" "),
        ))
    }

    pub fn finish(&self, number: i64, after: Digest, changed: usize, loss: Loss) -> Result<()> {
        let update = "UPDATE checkpoints SET after = ?, changed = ?, loss = ? WHERE number = ?";
        self.0.prepare_cached(update)?.execute((after, changed as i64, loss as i64, number)).map(drop)
    }

    /// For a command beside which other things changed: the paths that were its own, each ended by a NUL.
    pub fn set_own_paths<'a>(&self, number: i64, paths: impl Iterator<Item = &'a Path>) -> Result<()> {
        let joined: Vec<u8> =
            paths.flat_map(|path| path.as_os_str().as_bytes().iter().copied().chain([0])).collect();
        self.0.execute("UPDATE checkpoints SET own_paths = ? WHERE number = ?", (joined, number)).map(drop)
    }

    pub fn own_paths(&self, number: i64) -> Result<Option<HashSet<PathBuf>>> {
        let joined: Option<Vec<u8>> =
            self.0.query_row("SELECT own_paths FROM checkpoints WHERE number = ?", [number], |row| {
                row.get(0)
            })?;
        Ok(joined.map(|joined| {
            joined.split(|byte| *byte == 0).map(|path| OsStr::from_bytes(path).into()).collect()
        }))
    }

    /// Since 1970.
    pub fn last_loss(&self) -> Result<Option<Duration>> {
        let at: Option<i64> =
            self.0.query_row("SELECT max(at) FROM checkpoints WHERE loss > 0", [], |row| row.get(0))?;
        Ok(at.map(|at| Duration::from_millis(at.unsigned_abs())))
    }

    pub fn newest(&self) -> Result<i64> {
        self.0.query_row("SELECT coalesce(max(number), 0) FROM checkpoints", [], |row| row.get(0))
    }

    /// The checkpoint at which one of `paths` was last changed from outside.
    pub fn last_outside<'a>(&self, mut paths: impl Iterator<Item = &'a Path>) -> Result<Option<i64>> {
        let mut mark = self.0.prepare_cached("SELECT number FROM outside WHERE path = ? AND by_admin = 0")?;
        paths.try_fold(None, |last, path| {
            Ok(mark.query_row([path.as_os_str().as_bytes()], |row| row.get(0)).optional()?.max(last))
        })
    }

    pub fn went_back(&self, number: i64, to: i64) -> Result<()> {
        self.0
            .execute(
                "UPDATE checkpoints SET went_back_to = ? WHERE number = ? AND went_back_to IS NULL",
                (to, number),
            )
            .map(drop)
    }

    pub fn remove(&self, number: i64) -> Result<()> {
        self.0.prepare_cached("DELETE FROM checkpoints WHERE number = ?")?.execute([number]).map(drop)
    }

    /// Newest first. `key` names the store.
    pub fn rows(&self, key: &str) -> Result<Vec<Row>> {
        let root = self.head()?.map(|head| head.root).unwrap_or_default();
        let query = "SELECT number, suffix, at, cause, command, before, after, changed, went_back_to,
                            loss = 2 OR after IS NULL
                            OR session IS NOT NULL AND number = min(number) OVER (PARTITION BY session),
                            loss = 1, unconfined, teams, labels
                     FROM checkpoints ORDER BY number DESC";
        let row = |row: &rusqlite::Row| {
            let damaged = || rusqlite::Error::InvalidQuery;
            let checkpoint = Checkpoint {
                id: format!("cp-{key}{}", row.get::<_, String>(1)?).parse().map_err(|_| damaged())?,
                root: root.clone(),
                at: Timestamp::from_millisecond(row.get(2)?).map_err(|_| damaged())?,
                cause: row.get::<_, String>(3)?.parse().map_err(|_| damaged())?,
                command: row.get(4)?,
                changed: row.get(7)?,
                pinned: row.get(9)?,
                unconfined: row.get(11)?,
                teams: row.get::<_, String>(12)?.split_whitespace().map(String::from).collect(),
            };
            Ok(Row {
                number: row.get(0)?,
                checkpoint,
                before: row.get(5)?,
                after: row.get(6)?,
                went_back_to: row.get(8)?,
                lost_new: row.get(10)?,
                labels: row.get::<_, String>(13)?.split_whitespace().map(String::from).collect(),
            })
        };
        self.0.prepare_cached(query)?.query_map([], row)?.collect()
    }

    pub fn mark_outside<'a>(
        &self,
        mut paths: impl Iterator<Item = &'a Path>,
        by_admin: bool,
        number: i64,
    ) -> Result<()> {
        let mut mark = self.0.prepare_cached("INSERT INTO outside VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET number = max(number, excluded.number)")?;
        paths.try_for_each(|path| mark.execute((path.as_os_str().as_bytes(), by_admin, number)).map(drop))
    }

    /// What others have changed since the checkpoint `number`, and whether by an Admin's restore.
    pub fn outside_since(&self, number: i64) -> Result<Vec<(PathBuf, bool)>> {
        let row =
            |row: &rusqlite::Row| Ok((OsStr::from_bytes(&row.get::<_, Vec<u8>>(0)?).into(), row.get(1)?));
        self.0
            .prepare("SELECT path, by_admin FROM outside WHERE number >= ?")?
            .query_map([number], row)?
            .collect()
    }

    pub fn forget_old_marks(&self) -> Result<()> {
        self.0.execute_batch("DELETE FROM outside WHERE NOT EXISTS (SELECT 1 FROM checkpoints WHERE checkpoints.number <= outside.number)")
    }
}

#[cfg(test)]
mod fuzzed {
    use proptest::prelude::*;

    use super::*;
    use crate::base::cases;

    #[test]
    fn any_command_and_any_paths_leave_a_row_that_can_be_read() {
        let database = Connection::open_in_memory().unwrap();
        database.execute_batch(&MIGRATIONS.concat()).unwrap();
        let paths = prop::collection::hash_set(prop::collection::vec(1..=255_u8, 1..9), 1..5);
        let labels = prop::collection::vec("[a界_.:-]{1,4}", 0..3);
        proptest!(cases(300, 30_000), |(word in "[a界\0\n']{1,4}", times in 1..900_usize, paths in paths, labels in labels)| {
            let transaction = database.unchecked_transaction().unwrap();
            let (ledger, command, teams) = (Ledger(&transaction), word.repeat(times), Vec::new());
            let label = Label { cause: Cause::Command, session: None, command, unconfined: false, teams, labels };
            let number = ledger.add(&label, Timestamp::UNIX_EPOCH, [7; 32]).unwrap();
            let paths: HashSet<&Path> = paths.iter().map(|bytes| Path::new(OsStr::from_bytes(bytes))).collect();
            ledger.set_own_paths(number, paths.iter().copied()).unwrap();

            let row = ledger.rows(&"0".repeat(16)).unwrap().remove(0);
            let command = &row.checkpoint.command;
            prop_assert!(label.command.starts_with(command) && command.len() <= MAX_COMMAND_BYTES);
            prop_assert_eq!(row.labels, label.labels);
            let own = ledger.own_paths(number).unwrap().unwrap();
            prop_assert_eq!(own.iter().map(PathBuf::as_path).filter(|it| *it != "").collect::<HashSet<_>>(), paths);
        });
    }
}
