//! `labels.db`, which every process of the home shares, or the same tables in a fleet. A change that gives a label is synced before it is reported.

mod flow;
mod holders;
mod places;

use std::io;
use std::path::Path;
use std::sync::OnceLock;

use jiff::Timestamp;
use parking_lot::Mutex;
use rusqlite::{Connection, TransactionBehavior};

pub use self::flow::{Flow, RunningRow};
use self::holders::Holder;
pub use self::places::Counting;
use super::held::HeldLabels;
use super::outlook::Outlook;
use crate::base::refusal;
use crate::base::{EmployeeName, LabelDue, Provenance, Refusal};
use crate::home::{Home, database};
use crate::sql::{Lane, Sql, SqlError, SqlResult, copy_table, values};

const MIGRATIONS: &[&str] = &[include_str!("format-1.sql")];

/// What a step of a transaction gives.
pub type Flowed<T> = SqlResult<T>;

pub struct LabelStore {
    home: Home,
    /// Apart from the writer, so that no call waits for another's sync.
    reader: Mutex<Option<Connection>>,
    writer: Mutex<Option<Connection>>,
    holder: OnceLock<Holder>,
    /// The ids of this process's commands that are over and still on record.
    pub(super) unended: Mutex<Vec<String>>,
}

impl LabelStore {
    /// Creates nothing.
    pub fn new(home: Home) -> Self {
        let (reader, writer, holder, unended) = Default::default();
        Self { home, reader, writer, holder, unended }
    }

    pub fn refuse_newer(&self) -> Result<(), Refusal> {
        database::refuse_newer(&self.home.labels_file(), MIGRATIONS)
    }

    /// What is wrong with the file, if anything. It is left as it is.
    pub fn probe(home: &Home) -> Option<String> {
        let check = |db: Connection| db.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0));
        let file = Some(home.labels_file()).filter(|file| file.exists())?;
        match database::open_read_only(&file, MIGRATIONS).and_then(|db| Ok(check(db)?)) {
            Ok(verdict) => Some(verdict).filter(|verdict| verdict != "ok"),
            Err(cause) => Some(cause.to_string()),
        }
    }

    /// Copies the file as it is at one moment. False if there is none.
    pub fn copy(home: &Home, to: &Path) -> io::Result<bool> {
        let copy = |db: Sql| {
            db.run("VACUUM INTO CAST(? AS TEXT)", values![to.as_os_str().as_encoded_bytes()])?;
            Connection::open(to)?.execute_batch("DELETE FROM commands; PRAGMA journal_mode = WAL")?;
            Ok(true)
        };
        Self::new(home.clone()).read(copy).map_err(|refusal| io::Error::other(refusal.message))
    }

    pub fn of(&self, name: &EmployeeName, removed_at_ms: i64) -> Result<HeldLabels, Refusal> {
        self.read(|db| flow::held(db, name, removed_at_ms))
    }

    /// The names under which someone has, or has had, a label.
    pub fn bearers(&self) -> Result<Vec<String>, Refusal> {
        self.read(|db| db.column("SELECT DISTINCT name FROM employees WHERE labels != '{}'", &[]))
    }

    pub(super) fn within(&self, outlook: &Outlook, counting: Counting) -> Result<Vec<LabelDue>, Refusal> {
        self.read(|db| Ok(places::within(db, self.machine(), outlook, counting)?.0))
    }

    /// The first `most` files and folders that have a label in `outlook`, each with the call that gave it.
    pub fn places(&self, outlook: &Outlook, most: usize) -> Result<Vec<(String, Provenance)>, Refusal> {
        self.read(|db| places::listed(db, self.machine(), outlook, most))
    }

    pub(super) fn machine(&self) -> &str {
        holders::machine_of(&self.home)
    }

    /// Gives a new fleet the labels, and this home's files as those of `machine`. Nothing may be running.
    pub(super) fn move_into(&self, to: Sql, machine: &str, now: Timestamp) -> Result<(), Refusal> {
        self.write(now, |flow| flow.end_the_dead())?;
        self.read(|from| {
            if from.exists("SELECT 1 FROM commands", &[])? {
                return Err(refusal!(Busy, "fleet-still-running").into());
            }
            copy_table(
                from,
                to,
                "employees",
                "name, removed_at_ms, labels, cleared_ms",
                "ORDER BY 1, 2",
                &[],
            )?;
            copy_table(
                from,
                to,
                "places",
                "label, path, command, whole, gone, given",
                "ORDER BY 1, 2, 3, 5",
                &[],
            )?;
            to.run("UPDATE places SET path = ? || path", values![machine.as_bytes()])
        })
    }

    /// What stands for this process in the rows of its commands.
    pub(super) fn holder(&self) -> Result<&str, Refusal> {
        if let Some(holder) = self.holder.get() {
            return Ok(&holder.name);
        }
        let new = Holder::new(&self.home)
            .map_err(|cause| Refusal::storage("note the command in labels.db", cause))?;
        Ok(&self.holder.get_or_init(|| new).name)
    }

    /// One transaction. Also gives the labels that employees have taken by it.
    pub(super) fn write<T>(
        &self,
        now: Timestamp,
        change: impl Fn(&mut Flow) -> Flowed<T>,
    ) -> Result<(T, Vec<(String, Provenance)>), Refusal> {
        let mut slot = self.writer.lock();
        if let Some(fleet) = self.home.fleet() {
            let transaction = fleet.postgres.begin(Lane::Brief)?;
            transaction.take_turn("labels")?;
            let mut flow = Flow::new(transaction.sql(), &self.home, now);
            let done = change(&mut flow)?;
            return fleet.commit(&transaction).map(|()| (done, flow.taken));
        }
        let db = self.connect(&mut slot)?;
        // SQLite wants to know beforehand, so a change that turns out to need a sync is made again with one.
        let mut is_synced = false;
        let mut write = || loop {
            db.execute_batch(if is_synced {
                "PRAGMA synchronous = FULL"
            } else {
                "PRAGMA synchronous = NORMAL"
            })?;
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let mut flow = Flow::new(Sql::File(&transaction), &self.home, now);
            let (done, Flow { needs_sync, taken, .. }) = (change(&mut flow)?, flow);
            if is_synced || !needs_sync {
                return transaction.commit().map(|()| (done, taken)).map_err(SqlError::from);
            }
            is_synced = true;
        };
        write().map_err(|cause| Refusal::storage("write to labels.db", cause))
    }

    fn read<T: Default>(&self, look: impl FnOnce(Sql) -> SqlResult<T>) -> Result<T, Refusal> {
        if let Some(fleet) = self.home.fleet() {
            return Ok(fleet.postgres.with(Lane::Prompt, look)?);
        }
        let mut slot = self.reader.lock();
        if slot.is_none() && matches!(self.home.changes.stamp(&self.home.labels_file()), Ok(None)) {
            return Ok(T::default());
        }
        look(Sql::File(self.connect(&mut slot)?)).map_err(|cause| cause.refusal("read labels.db"))
    }

    fn connect<'a>(&self, slot: &'a mut Option<Connection>) -> Result<&'a mut Connection, Refusal> {
        let open = || database::open(&self.home.labels_file(), MIGRATIONS);
        let db =
            slot.take().map_or_else(open, Ok).map_err(|cause| Refusal::storage("open labels.db", cause))?;
        Ok(slot.insert(db))
    }
}
