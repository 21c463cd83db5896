//! One transaction of `labels.db`, in which a label goes as far as it can.
//!
//! An employee that takes one passes it to the folders that its commands are changing, and a folder passes it to the
//! employees whose commands can read there. So it is always ahead of the content.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Result, params};
use serde::{Deserialize, Serialize};

use super::holders;
use super::places::{self, Counting, LabelledPlace};
use crate::base::masking::mask;
use crate::base::{EmployeeName, LabelDue, Provenance, fit};
use crate::guard::labels::held::{Bearer, HeldLabel, HeldLabels};
use crate::guard::labels::outlook::Outlook;
use crate::home::Home;
use crate::home::database::{from_json, to_json};

const MAX_TARGET_BYTES: usize = 1000;

/// A command, a server's process or a file tool.
#[derive(Serialize, Deserialize)]
pub struct RunningRow {
    pub id: String,
    pub bearer: Bearer,
    pub tool: String,
    pub outlook: Outlook,
    /// The folders and files in which it has begun to change something.
    pub changing: Vec<PathBuf>,
}

pub struct Flow<'a> {
    db: &'a Connection,
    home: &'a Home,
    now: Timestamp,
    /// Read when a label first moves.
    running: Option<Rc<[RunningRow]>>,
    pub(super) needs_sync: bool,
    pub(super) taken: Vec<(String, Provenance)>,
}

pub fn held(db: &Connection, name: &EmployeeName, removed_at_ms: i64) -> Result<HeldLabels> {
    let read = |row: &rusqlite::Row| Ok(HeldLabels { labels: from_json(row, 0)?, cleared_ms: row.get(1)? });
    db.prepare_cached("SELECT labels, cleared_ms FROM employees WHERE name = ? AND removed_at_ms = ?")?
        .query_row(params![name.as_str(), removed_at_ms], read)
        .optional()
        .map(Option::unwrap_or_default)
}

impl<'a> Flow<'a> {
    pub(super) fn new(db: &'a Connection, home: &'a Home, now: Timestamp) -> Self {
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
        self.db.prepare_cached("INSERT INTO commands VALUES (?, ?, ?, ?, ?)")?.execute(params![
            row.id,
            holder,
            row.bearer.name.as_str(),
            cleared_ms,
            to_json(row)?
        ])?;
        self.look_around(row)
    }

    pub fn enter(&mut self, id: &str, top: &Path) -> Result<()> {
        let query = "SELECT row FROM commands WHERE id = ?";
        let mut row: RunningRow = self.db.prepare_cached(query)?.query_row([id], |row| from_json(row, 0))?;
        row.changing.extend((!row.changing.iter().any(|it| it == top)).then(|| top.to_owned()));
        self.db
            .prepare_cached("UPDATE commands SET row = ? WHERE id = ?")?
            .execute(params![to_json(&row)?, id])?;
        self.held(&row.bearer)?
            .labels
            .keys()
            .try_for_each(|label| self.stain(self.place(&row, label, top, false)))
    }

    pub fn revive(&mut self, id: &str, within: &Outlook, concerns: impl Fn(&Path) -> bool) -> Result<()> {
        let all = places::all(self.db, within, true)?.into_iter();
        all.filter(|place| concerns(&place.path)).try_for_each(|place| {
            self.stain(LabelledPlace { command: id.to_owned(), is_whole: true, ..place })
        })
    }

    /// `changed` is `None` if that is not known.
    pub fn end(&mut self, id: &str, changed: Option<&[PathBuf]>) -> Result<()> {
        self.db.prepare_cached("DELETE FROM commands WHERE id = ?")?.execute([id])?;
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
        let query = "SELECT 1 FROM commands WHERE name = ? AND cleared_ms < ?";
        self.db.prepare_cached(query)?.exists(params![bearer.name.as_str(), cleared_ms])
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
            for place in places::all(self.db, folders, false)? {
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
        let (due, missing) = places::within(self.db, &row.outlook, Counting::Present)?;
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
            .filter(|row| row.outlook.meets(&place.path))
            .try_for_each(|row| self.mark(&row.bearer, &row.tool, &due))
    }

    fn running(&mut self) -> Result<Rc<[RunningRow]>> {
        if self.running.is_none() {
            self.end_the_dead()?;
            let mut query = self.db.prepare_cached("SELECT row FROM commands")?;
            self.running = Some(query.query_map([], |row| from_json(row, 0))?.collect::<Result<_>>()?);
        }
        Ok(self.running.clone().unwrap_or_default())
    }

    fn end_the_dead(&mut self) -> Result<()> {
        let mut query = self.db.prepare_cached("SELECT id, holder FROM commands")?;
        let all: Vec<(String, String)> = query.query_map([], |row| row.try_into())?.collect::<Result<_>>()?;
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
        let row =
            params![bearer.name.as_str(), bearer.removed_at_ms, to_json(&held.labels)?, held.cleared_ms];
        self.db.prepare_cached("INSERT OR REPLACE INTO employees VALUES (?, ?, ?, ?)")?.execute(row).map(drop)
    }
}
