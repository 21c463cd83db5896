//! The labels of the machine's files. A row covers its path and all beneath it.
//!
//! In a fleet, a stored path begins with its machine's id.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::ops::ControlFlow;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::base::{LabelDue, Provenance};
use crate::guard::labels::outlook::Outlook;
use crate::sql::{Sql, SqlResult as Result, SqlRow, values};

/// For one label in one folder. Beyond this the folder has it as a whole.
const MAX_ROWS: i64 = 10_000;

/// Which of the labelled paths count.
#[derive(Clone, Copy, PartialEq)]
pub enum Counting {
    /// Those that exist.
    Present,
    /// Also those that did when they were last looked for.
    Lately,
}

#[derive(Clone)]
pub struct LabelledPlace {
    pub label: String,
    pub machine: String,
    pub path: PathBuf,
    /// Empty unless a command may still be changing it.
    pub command: String,
    pub is_whole: bool,
    pub given: Provenance,
}

/// Each label that `outlook` shows, with one of its paths; and the rows whose paths were found missing on the way.
pub fn within(
    db: Sql,
    machine: &str,
    outlook: &Outlook,
    counting: Counting,
) -> Result<(Vec<LabelDue>, Vec<LabelledPlace>)> {
    let (mut due, mut missing) = (Vec::new(), Vec::new());
    for label in labels(db)? {
        each(db, &label, machine, outlook, false, |place| {
            let counts = counting != Counting::Present || !place.command.is_empty() || exists(&place.path);
            if counts {
                due.push(LabelDue::carried_by(place.path.display(), &label))
            } else {
                missing.push(place)
            }
            counts
        })?;
    }
    Ok((due, missing))
}

pub fn all(db: Sql, machine: &str, outlook: &Outlook, gone_too: bool) -> Result<Vec<LabelledPlace>> {
    let mut all = Vec::new();
    for label in labels(db)? {
        each(db, &label, machine, outlook, gone_too, |place| {
            all.push(place);
            false
        })?;
    }
    Ok(all)
}

pub fn listed(db: Sql, machine: &str, outlook: &Outlook, most: usize) -> Result<Vec<(String, Provenance)>> {
    let mut places = all(db, machine, outlook, false)?;
    places.sort_by(|one, other| (&one.path, &one.label).cmp(&(&other.path, &other.label)));
    places.dedup_by(|one, other| (&one.path, &one.label) == (&other.path, &other.label));
    let present = places.into_iter().filter(|place| exists(&place.path)).take(most);
    Ok(present.map(|place| (place.label, place.given)).collect())
}

/// False if it was there already.
pub fn add(
    db: Sql,
    LabelledPlace { label, machine, path, command, is_whole, given }: &LabelledPlace,
) -> Result<bool> {
    let add = "INSERT INTO places VALUES (?, ?, ?, ?, 0, ?) ON CONFLICT DO NOTHING";
    Ok(db.count(add, values![label, bytes(machine, path), command, is_whole, json!(given)])? == 1)
}

/// Puts lasting rows for `paths` in place of a command's row.
pub fn settle<'a>(db: Sql, place: &LabelledPlace, paths: impl Iterator<Item = &'a Path>) -> Result<()> {
    remove(db, place)?;
    let mut has_grown = false;
    for path in paths {
        has_grown |= keep(db, place, path, !exists(path))?;
    }
    let count = "SELECT count(*) FROM places WHERE label = ?1 AND gone IN (0, 1) AND path > ?2 AND path < ?3";
    let (label, (from, to)) = (&place.label, beneath(&place.machine, &place.path));
    if has_grown && db.one(count, values![label, from, to], |row| row.get(0))? > Some(MAX_ROWS) {
        let erase = "DELETE FROM places WHERE label = ? AND gone IN (0, 1) AND path > ? AND path < ? AND command = ''";
        db.run(erase, values![label, from, to])?;
        keep(db, place, &place.path, false)?;
    }
    Ok(())
}

pub fn note_gone(db: Sql, place: &LabelledPlace) -> Result<()> {
    keep(db, place, &place.path, true).map(drop)
}

pub fn remove(db: Sql, LabelledPlace { label, machine, path, command, .. }: &LabelledPlace) -> Result<()> {
    db.run(
        "DELETE FROM places WHERE label = ? AND gone = 0 AND path = ? AND command = ?",
        values![label, bytes(machine, path), command],
    )
}

pub fn of_command(db: Sql, id: &str) -> Result<Vec<LabelledPlace>> {
    db.all(
        "SELECT label, path, command, whole, given FROM places WHERE command = ? AND command != ''",
        values![id],
        place,
    )
}

/// In doubt it does.
pub fn exists(path: &Path) -> bool {
    !path
        .symlink_metadata()
        .is_err_and(|error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory))
}

/// A lasting row for `path`, with the label and the call of `like`. True if it had none.
fn keep(db: Sql, like: &LabelledPlace, path: &Path, is_gone: bool) -> Result<bool> {
    let erase = "DELETE FROM places WHERE label = ? AND gone IN (0, 1) AND path = ? AND command = ''";
    let had_one = db.count(erase, values![like.label, bytes(&like.machine, path)])? > 0;
    let given = Provenance { target: path.display().to_string(), ..like.given.clone() };
    db.count(
        "INSERT INTO places VALUES (?, ?, '', false, ?, ?)",
        values![like.label, bytes(&like.machine, path), is_gone, json!(&given)],
    )
    .map(|_| !had_one)
}

/// One step in the index for each, however many paths have it.
fn labels(db: Sql) -> Result<Vec<String>> {
    let (mut all, next) =
        (Vec::<String>::new(), "SELECT label FROM places WHERE label > ? ORDER BY label LIMIT 1");
    while let Some(label) = db.value(next, values![all.last().map_or("", String::as_str)])? {
        all.push(label);
    }
    Ok(all)
}

/// Hands `is_enough` the rows of `label` that `outlook` meets, until it says so.
fn each(
    db: Sql,
    label: &str,
    machine: &str,
    outlook: &Outlook,
    gone_too: bool,
    mut is_enough: impl FnMut(LabelledPlace) -> bool,
) -> Result<()> {
    let query = "SELECT label, path, command, whole, given FROM places
        WHERE label = ?1 AND gone IN (0, ?2) AND path >= ?3 AND path < ?4";
    let above = BTreeSet::from_iter(
        outlook.shown.iter().flat_map(|top| top.ancestors()).map(|it| bytes(machine, it)),
    );
    let (exactly, mut is_done) =
        (above.into_iter().map(|path| (path.clone(), [&path[..], b"\0"].concat())), false);
    for (from, to) in exactly.chain(outlook.shown.iter().map(|top| beneath(machine, top))) {
        db.each(query, values![label, gone_too, from, to], |row| {
            let place = place(row)?;
            is_done = outlook.meets(&place.path) && is_enough(place);
            Ok(if is_done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        if is_done {
            break;
        }
    }
    Ok(())
}

fn place(row: &SqlRow) -> Result<LabelledPlace> {
    let stored: Vec<u8> = row.get(1)?;
    let (machine, path) = stored.split_at(memchr::memchr(b'/', &stored).unwrap_or(0));
    Ok(LabelledPlace {
        label: row.get(0)?,
        machine: String::from_utf8_lossy(machine).into_owned(),
        path: OsStr::from_bytes(path).into(),
        command: row.get(2)?,
        is_whole: row.get(3)?,
        given: row.json(4)?,
    })
}

fn bytes(machine: &str, path: &Path) -> Vec<u8> {
    [machine.as_bytes(), path.as_os_str().as_bytes()].concat()
}

/// `0` is the character after `/`.
fn beneath(machine: &str, top: &Path) -> (Vec<u8>, Vec<u8>) {
    let top = bytes(machine, top);
    let top = top.strip_suffix(b"/").unwrap_or(&top);
    ([top, b"/"].concat(), [top, b"0"].concat())
}
