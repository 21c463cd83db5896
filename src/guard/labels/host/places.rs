//! The labels of the machine's files. A row covers its path and all beneath it.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OptionalExtension, Result, params};

use crate::base::{LabelDue, Provenance};
use crate::guard::labels::outlook::Outlook;
use crate::home::database::{from_json, to_json};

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
    pub path: PathBuf,
    /// Empty unless a command may still be changing it.
    pub command: String,
    pub is_whole: bool,
    pub given: Provenance,
}

/// Each label that `outlook` shows, with one of its paths; and the rows whose paths were found missing on the way.
pub fn within(
    db: &Connection,
    outlook: &Outlook,
    counting: Counting,
) -> Result<(Vec<LabelDue>, Vec<LabelledPlace>)> {
    let (mut due, mut missing) = (Vec::new(), Vec::new());
    for label in labels(db)? {
        each(db, &label, outlook, false, |place| {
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

pub fn all(db: &Connection, outlook: &Outlook, gone_too: bool) -> Result<Vec<LabelledPlace>> {
    let mut all = Vec::new();
    for label in labels(db)? {
        each(db, &label, outlook, gone_too, |place| {
            all.push(place);
            false
        })?;
    }
    Ok(all)
}

pub fn listed(db: &Connection, outlook: &Outlook, most: usize) -> Result<Vec<(String, Provenance)>> {
    let mut places = all(db, outlook, false)?;
    places.sort_by(|one, other| (&one.path, &one.label).cmp(&(&other.path, &other.label)));
    places.dedup_by(|one, other| (&one.path, &one.label) == (&other.path, &other.label));
    let present = places.into_iter().filter(|place| exists(&place.path)).take(most);
    Ok(present.map(|place| (place.label, place.given)).collect())
}

/// False if it was there already.
pub fn add(
    db: &Connection,
    LabelledPlace { label, path, command, is_whole, given }: &LabelledPlace,
) -> Result<bool> {
    let add = "INSERT OR IGNORE INTO places VALUES (?, ?, ?, ?, 0, ?)";
    Ok(db.prepare_cached(add)?.execute(params![label, bytes(path), command, is_whole, to_json(given)?])? == 1)
}

/// Puts lasting rows for `paths` in place of a command's row.
pub fn settle<'a>(
    db: &Connection,
    place: &LabelledPlace,
    paths: impl Iterator<Item = &'a Path>,
) -> Result<()> {
    remove(db, place)?;
    let mut has_grown = false;
    for path in paths {
        has_grown |= keep(db, place, path, !exists(path))?;
    }
    let count = "SELECT count(*) FROM places WHERE label = ?1 AND gone IN (0, 1) AND path > ?2 AND path < ?3";
    let (label, (from, to)) = (&place.label, beneath(&place.path));
    if has_grown
        && db.prepare_cached(count)?.query_row(params![label, from, to], |row| row.get::<_, i64>(0))?
            > MAX_ROWS
    {
        let erase = "DELETE FROM places WHERE label = ? AND gone IN (0, 1) AND path > ? AND path < ? AND command = ''";
        db.execute(erase, params![label, from, to])?;
        keep(db, place, &place.path, false)?;
    }
    Ok(())
}

pub fn note_gone(db: &Connection, place: &LabelledPlace) -> Result<()> {
    keep(db, place, &place.path, true).map(drop)
}

pub fn remove(db: &Connection, LabelledPlace { label, path, command, .. }: &LabelledPlace) -> Result<()> {
    db.prepare_cached("DELETE FROM places WHERE label = ? AND gone = 0 AND path = ? AND command = ?")?
        .execute(params![label, bytes(path), command])
        .map(drop)
}

pub fn of_command(db: &Connection, id: &str) -> Result<Vec<LabelledPlace>> {
    db.prepare_cached(
        "SELECT label, path, command, whole, given FROM places WHERE command = ? AND command != ''",
    )?
    .query_map([id], place)?
    .collect()
}

/// In doubt it does.
pub fn exists(path: &Path) -> bool {
    !path
        .symlink_metadata()
        .is_err_and(|error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory))
}

/// A lasting row for `path`, with the label and the call of `like`. True if it had none.
fn keep(db: &Connection, like: &LabelledPlace, path: &Path, is_gone: bool) -> Result<bool> {
    let erase = "DELETE FROM places WHERE label = ? AND gone IN (0, 1) AND path = ? AND command = ''";
    let had_one = db.prepare_cached(erase)?.execute(params![like.label, bytes(path)])? > 0;
    let given = Provenance { target: path.display().to_string(), ..like.given.clone() };
    db.prepare_cached("INSERT INTO places VALUES (?, ?, '', 0, ?, ?)")?
        .execute(params![like.label, bytes(path), is_gone, to_json(&given)?])
        .map(|_| !had_one)
}

/// One step in the index for each, however many paths have it.
fn labels(db: &Connection) -> Result<Vec<String>> {
    let (mut all, mut next) =
        (Vec::<String>::new(), db.prepare_cached("SELECT label FROM places WHERE label > ? LIMIT 1")?);
    while let Some(label) =
        next.query_row([all.last().map_or("", String::as_str)], |row| row.get(0)).optional()?
    {
        all.push(label);
    }
    Ok(all)
}

/// Hands `is_enough` the rows of `label` that `outlook` meets, until it says so.
fn each(
    db: &Connection,
    label: &str,
    outlook: &Outlook,
    gone_too: bool,
    mut is_enough: impl FnMut(LabelledPlace) -> bool,
) -> Result<()> {
    let query = "SELECT label, path, command, whole, given FROM places
                 WHERE label = ?1 AND gone IN (0, ?2) AND path >= ?3 AND path < ?4";
    let (mut query, above) = (
        db.prepare_cached(query)?,
        BTreeSet::from_iter(outlook.shown.iter().flat_map(|top| top.ancestors()).map(bytes)),
    );
    let exactly = above.into_iter().map(|path| (path.to_vec(), [path, b"\0"].concat()));
    for (from, to) in exactly.chain(outlook.shown.iter().map(|top| beneath(top))) {
        for place in query.query_map(params![label, gone_too, from, to], place)? {
            let place = place?;
            if outlook.meets(&place.path) && is_enough(place) {
                return Ok(());
            }
        }
    }
    Ok(())
}

fn place(row: &rusqlite::Row) -> Result<LabelledPlace> {
    Ok(LabelledPlace {
        label: row.get(0)?,
        path: OsStr::from_bytes(row.get_ref(1)?.as_blob()?).into(),
        command: row.get(2)?,
        is_whole: row.get(3)?,
        given: from_json(row, 4)?,
    })
}

fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

/// `0` is the character after `/`.
fn beneath(top: &Path) -> (Vec<u8>, Vec<u8>) {
    let top = bytes(top).strip_suffix(b"/").unwrap_or(bytes(top));
    ([top, b"/"].concat(), [top, b"0"].concat())
}
