//! One transaction of `labels.db`, in which a label goes as far as it can.
//!
//! An employee that takes one passes it to the folders that its commands are changing, and a folder passes it to the
//! employees whose commands can read there. So it is always ahead of the content.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::holders;
use super::holders::machine_of;
use super::places::{self, Counting, LabelledPlace};
use crate::base::masking::mask;
use crate::base::{EmployeeName, LabelDue, Provenance, fit};
use crate::guard::labels::held::{Bearer, HeldLabel, HeldLabels};
use crate::guard::labels::outlook::Outlook;
use crate::home::Home;
use crate::home::fleet::GATEWAY_IS_LIVE;
use crate::sql::{Sql, SqlError, SqlResult as Result, SqlRow, values};

const MAX_TARGET_BYTES: usize = 1000;

/// A command, a server's process or a file tool.
#[derive(Serialize, Deserialize)]
pub struct RunningRow {
    pub id: String,
    /// Whose paths these are, in a fleet.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub machine: String,
    pub bearer: Bearer,
    pub tool: String,
    pub outlook: Outlook,
    /// The folders and files in which it has begun to change something.
    pub changing: Vec<PathBuf>,
}

pub struct Flow<'a> {
    db: Sql<'a>,
    home: &'a Home,
    now: Timestamp,
    /// Read when a label first moves.
    running: Option<Rc<[RunningRow]>>,
    pub(super) needs_sync: bool,
    pub(super) taken: Vec<(String, Provenance)>,
}

pub fn held(db: Sql, name: &EmployeeName, removed_at_ms: i64) -> Result<HeldLabels> {
    let read = |row: &SqlRow| Ok(HeldLabels { labels: row.json(0)?, cleared_ms: row.get(1)? });
    db.one(
        "SELECT labels, cleared_ms FROM employees WHERE name = ? AND removed_at_ms = ?",
        values![name.as_str(), removed_at_ms],
        read,
    )
    .map(Option::unwrap_or_default)
}

impl<'a> Flow<'a> {
    pub(super) fn new(db: Sql<'a>, home: &'a Home, now: Timestamp) -> Self {
        Self { db, home, now, running: None, needs_sync: false, taken: Vec::new() }
    }

    pub fn mark(
        &mut self,
        bearer: &Bearer,
        tool: &str,
        LabelDue { label, target, policy }: &LabelDue,
    ) -> Result<()> {
        let (mut held, seen_ms) = (self.held(bearer)?, self.now.as_millisecond());
        if held.is_current(label, seen_ms) {
            return Ok(());
        } else if let Some(earlier) = held.labels.get_mut(label) {
            earlier.seen_ms = seen_ms;
            return self.store(bearer, &held);
        }
        let given = Provenance { policy: policy.clone(), ..self.call(bearer, tool, target) };
        held.labels.insert(label.clone(), HeldLabel { given: given.clone(), seen_ms });
        self.store(bearer, &held)?;
        self.taken.push((label.clone(), given));
        self.needs_sync = true;
        // A file that such a command has open may have been given any name since.
        for row in self.running()?.iter().filter(|row| row.bearer == *bearer) {
            row.changing.iter().try_for_each(|top| self.stain(self.place(row, label, top, true)))?;
        }
        Ok(())
    }

    pub fn begin(&mut self, row: &RunningRow, holder: &str, cleared_ms: Option<i64>) -> Result<()> {
        self.db.count(
            "INSERT INTO commands VALUES (?, ?, ?, ?, ?)",
            values![row.id, holder, row.bearer.name.as_str(), cleared_ms, json!(row)],
        )?;
        self.look_around(row)
    }

    pub fn enter(&mut self, id: &str, top: &Path) -> Result<()> {
        let query = r#"SELECT "row" FROM commands WHERE id = ?"#;
        let mut row: RunningRow = self
            .db
            .one(query, values![id], |row| row.json(0))?
            .ok_or_else(|| SqlError::Unfit("the command is not on record".to_owned()))?;
        row.changing.extend((!row.changing.iter().any(|it| it == top)).then(|| top.to_owned()));
        self.db.count(r#"UPDATE commands SET "row" = ? WHERE id = ?"#, values![json!(&row), id])?;
        self.held(&row.bearer)?
            .labels
            .keys()
            .try_for_each(|label| self.stain(self.place(&row, label, top, false)))
    }

    pub fn revive(&mut self, id: &str, within: &Outlook, concerns: impl Fn(&Path) -> bool) -> Result<()> {
        let all = places::all(self.db, machine_of(self.home), within, true)?.into_iter();
        all.filter(|place| concerns(&place.path)).try_for_each(|place| {
            self.stain(LabelledPlace { command: id.to_owned(), is_whole: true, ..place })
        })
    }

    /// `changed` is `None` if that is not known.
    pub fn end(&mut self, id: &str, changed: Option<&[PathBuf]>) -> Result<()> {
        self.db.count("DELETE FROM commands WHERE id = ?", values![id])?;
        for place in places::of_command(self.db, id)? {
            let top = place.path.as_path();
            match changed.filter(|all| !place.is_whole && !all.iter().any(|path| top.starts_with(path))) {
                Some(all) => places::settle(
                    self.db,
                    &place,
                    all.iter().map(PathBuf::as_path).filter(|it| it.starts_with(top)),
                )?,
                None => places::settle(self.db, &place, [top].into_iter())?,
            }
        }
        Ok(())
    }

    /// Gives the employee's new `cleared_ms`.
    pub fn note_clearing(&mut self, bearer: &Bearer) -> Result<i64> {
        let held = self.held(bearer)?;
        let cleared_ms = self.now.as_millisecond().max(held.cleared_ms + 1);
        self.store(bearer, &HeldLabels { cleared_ms, ..held }).map(|()| cleared_ms)
    }

    pub fn runs_from_before(&mut self, bearer: &Bearer, cleared_ms: i64) -> Result<bool> {
        self.end_the_dead()?;
        let mut query = "SELECT 1 FROM commands WHERE name = ? AND cleared_ms < ?".to_owned();
        if self.home.fleet().is_some() {
            // A machine that is cut off or gone has ended its commands, and cannot say so.
            let (machine, own) = ("split_part(holder, '/', 1)", machine_of(self.home));
            query += &format!(
                " AND ({machine} = '{own}' OR {machine} IN (SELECT machine FROM gateways WHERE {GATEWAY_IS_LIVE}))"
            );
        }
        self.db.exists(&query, values![bearer.name.as_str(), cleared_ms])
    }

    pub fn remove(&mut self, bearer: &Bearer, labels: &[String], folders: Option<&Outlook>) -> Result<()> {
        let mut held = self.held(bearer)?;
        held.labels.retain(|label, _| !labels.contains(label));
        self.store(bearer, &held)?;
        self.needs_sync = true;
        let running = self.running()?;
        if let Some(folders) = folders {
            // What reaches beyond them, or is being changed by another, is not this employee's to lose.
            let is_anothers = |place: &LabelledPlace| {
                running.iter().any(|it| it.id == place.command && it.bearer != *bearer)
            };
            for place in places::all(self.db, machine_of(self.home), folders, false)? {
                if folders.shown.iter().any(|top| place.path.starts_with(top)) && !is_anothers(&place) {
                    // A checkpoint may still have what it held.
                    places::remove(self.db, &place)?;
                    places::note_gone(self.db, &place)?;
                }
            }
        }
        running.iter().filter(|row| row.bearer == *bearer).try_for_each(|row| self.look_around(row))
    }

    fn look_around(&mut self, row: &RunningRow) -> Result<()> {
        // Only its own machine can tell that a path is gone.
        let counting =
            if row.machine == machine_of(self.home) { Counting::Present } else { Counting::Lately };
        let (due, missing) = places::within(self.db, &row.machine, &row.outlook, counting)?;
        missing.iter().try_for_each(|place| places::note_gone(self.db, place))?;
        due.iter().try_for_each(|one| self.mark(&row.bearer, &row.tool, one))
    }

    fn stain(&mut self, place: LabelledPlace) -> Result<()> {
        if !places::add(self.db, &place)? {
            return Ok(());
        }
        self.needs_sync = true;
        let due = LabelDue::carried_by(place.path.display(), &place.label);
        let running = self.running()?;
        running
            .iter()
            .filter(|row| row.machine == place.machine && row.outlook.meets(&place.path))
            .try_for_each(|row| self.mark(&row.bearer, &row.tool, &due))
    }

    fn running(&mut self) -> Result<Rc<[RunningRow]>> {
        if self.running.is_none() {
            self.end_the_dead()?;
            let rows: Vec<RunningRow> =
                self.db.all(r#"SELECT "row" FROM commands"#, &[], |row| row.json(0))?;
            self.running = Some(rows.into());
        }
        Ok(self.running.clone().unwrap_or_default())
    }

    pub fn end_the_dead(&mut self) -> Result<()> {
        let all: Vec<(String, String)> =
            self.db.all("SELECT id, holder FROM commands", &[], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let mut known = HashMap::new();
        for (id, holder) in &all {
            if *known.entry(holder).or_insert_with(|| holders::is_dead(self.home, holder)) {
                self.end(id, None)?;
            }
        }
        Ok(())
    }

    fn place(&self, row: &RunningRow, label: &str, top: &Path, is_whole: bool) -> LabelledPlace {
        let given = self.call(&row.bearer, &row.tool, &top.display().to_string());
        LabelledPlace {
            label: label.to_owned(),
            machine: row.machine.clone(),
            path: top.to_owned(),
            command: row.id.clone(),
            is_whole,
            given,
        }
    }

    fn call(&self, bearer: &Bearer, tool: &str, target: &str) -> Provenance {
        let target = fit::start(&mask(target), MAX_TARGET_BYTES).to_owned();
        Provenance {
            at: self.now,
            employee: bearer.name.to_string(),
            tool: tool.to_owned(),
            target,
            policy: None,
        }
    }

    fn held(&self, bearer: &Bearer) -> Result<HeldLabels> {
        held(self.db, &bearer.name, bearer.removed_at_ms)
    }

    fn store(&self, bearer: &Bearer, held: &HeldLabels) -> Result<()> {
        let row = values![bearer.name.as_str(), bearer.removed_at_ms, json!(&held.labels), held.cleared_ms];
        self.db.run("INSERT INTO employees VALUES (?1, ?2, ?3, ?4) ON CONFLICT (name, removed_at_ms) DO UPDATE SET labels = ?3, cleared_ms = ?4", row)
    }
}
