//! Works out what a change would do, without doing it. The paths and sizes are facts for the decision; the
//! text, and anything wrong with the change, stay sealed until it is allowed.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;

use super::files::Found;
use super::registry::history::PURGED;
use super::registry::ledger;
use super::staging::{NewContent, Origin};
use super::store::{Locked, Store, io_failure};
use crate::base::masking::{SecretKinds, kinds_in_stream};
use crate::base::text::{excerpt, plain_text};
use crate::base::{Code, Edit, LabelDue, Refusal};
use crate::blobs::{ContentReader, Fingerprint};
use crate::sql::Sql;
use crate::workspaces::path::WorkspacePath;
use crate::workspaces::workspace::{MAX_FILE_BYTES, MAX_TEXT_BYTES, Usage, Workspace};

#[derive(Clone, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum FileChange {
    Write {
        path: WorkspacePath,
        content: NewContent,
    },
    /// A write that replaces nothing: if the path is taken, the file gets a number.
    #[strum(serialize = "write")]
    Add {
        path: WorkspacePath,
        content: NewContent,
    },
    Edit {
        path: WorkspacePath,
        edit: Edit,
    },
    Move {
        from: WorkspacePath,
        to: WorkspacePath,
    },
    Remove {
        path: WorkspacePath,
    },
    /// Without a path, the whole workspace.
    Restore {
        revision: i64,
        path: Option<WorkspacePath>,
    },
}

/// One path's content before and after; `None` is no file.
pub(super) struct FileSwap {
    pub path: WorkspacePath,
    pub old: Option<Fingerprint>,
    pub new: Option<NewContent>,
}

/// How a change would alter the room that a workspace and the disk have left.
#[derive(Clone, Copy, Debug, Default)]
pub struct Footprint {
    pub before: Usage,
    pub after: Usage,
    pub free_bytes_after: i64,
}

#[derive(Default)]
pub struct Touched {
    /// Each with the file's size, if there is a file.
    pub reads: Vec<(String, Option<i64>)>,
    pub removes: Vec<String>,
    /// Each with the size that the file would have, unless the change fails before that is known.
    pub writes: Vec<(String, Option<i64>)>,
    /// How many files a restore leaves as they are, because an Admin has erased what they held.
    pub purged: usize,
    /// Whether it is about every file, changed or not.
    pub everything: bool,
    /// The revision that it goes back to.
    pub restores: Option<i64>,
    /// What the files that it reads carry.
    pub labels: Vec<LabelDue>,
    /// Whether what it writes depends on a match in what it reads.
    pub matches_text: bool,
    /// The kinds in what it brings.
    pub secrets: SecretKinds,
}

impl Touched {
    /// Notes the size of the file that was last noted as written.
    fn brings(&mut self, size: i64) {
        if let Some((_, noted)) = self.writes.last_mut() {
            *noted = Some(size);
        }
    }
}

pub struct Plan {
    pub(super) locked: Locked,
    pub(super) kind: &'static str,
    pub(super) touched: Touched,
    pub(super) room: Footprint,
    /// Removals come first, since they may clear the way for what is written.
    pub(super) steps: Result<Vec<FileSwap>, Refusal>,
}

impl Plan {
    pub fn facts(&self) -> (&Workspace, &Touched, Footprint) {
        (&self.locked.workspace, &self.touched, self.room)
    }

    /// What it brings that the workspace does not hold already.
    pub fn new_bytes(&self) -> i64 {
        let contents = self.steps.iter().flatten().flat_map(|step| &step.new);
        contents.filter(|new| !matches!(new.source, Origin::Kept)).map(NewContent::size).sum()
    }
}

impl Store {
    /// A content that does not come through the model is searched for secrets only if a policy `minds_secrets`.
    pub fn plan(
        &self,
        locked: Locked,
        change: FileChange,
        expected_revision: Option<i64>,
        minds_secrets: bool,
    ) -> Plan {
        let (kind, usage, revision) =
            (<&str>::from(&change), locked.workspace.usage, locked.workspace.data_revision);
        let restores = if let FileChange::Restore { revision, .. } = change { Some(revision) } else { None };
        let mut touched = Touched { restores, ..Touched::default() };
        let mut steps = self.steps(&locked, change, &mut touched);
        if let Some(expected) = expected_revision.filter(|expected| *expected != revision) {
            let message = format!(
                "The workspace is at revision {revision}, not {expected}, so nothing was changed. Read what you \
                 rely on again, then repeat the call with the new revision."
            );
            steps = Err(Refusal::new(Code::RevisionConflict, message));
        }
        let mut room = Footprint { before: usage, after: usage, free_bytes_after: i64::MAX };
        let steps = steps.and_then(|steps| {
            room = self.footprint(&locked, &steps)?;
            for new in steps.iter().flat_map(|step| &step.new) {
                touched.secrets.extend(self.secrets_in(&locked, &steps, new, minds_secrets)?);
            }
            Ok(steps)
        });
        Plan { locked, kind, touched, room, steps }
    }

    /// Notes each path in `touched` before anything can fail, so that a failure is decided like a success.
    fn steps(
        &self,
        locked: &Locked,
        change: FileChange,
        touched: &mut Touched,
    ) -> Result<Vec<FileSwap>, Refusal> {
        let none = BTreeSet::new();
        match change {
            FileChange::Write { path, content } => {
                touched.writes.push((path.to_string(), content.final_size()));
                Ok(vec![self.put(locked, path, content, &none)?])
            }
            FileChange::Add { path, content } => {
                let free = self.free_path(locked, &path);
                touched.writes.push((free.as_ref().unwrap_or(&path).to_string(), content.final_size()));
                Ok(vec![self.put(locked, free?, content, &none)?])
            }
            FileChange::Edit { path, edit } => {
                touched.writes.push((path.to_string(), None));
                let file = self.read_for(locked, &path, touched)?;
                touched.matches_text = true;
                let old = file.fingerprint();
                if old.size > MAX_TEXT_BYTES as i64 {
                    let message = format!(
                        "{path} is {} bytes, and only a text of up to {} MiB can be edited. Replace it whole.",
                        old.size,
                        MAX_TEXT_BYTES >> 20
                    );
                    return Err(Refusal::new(Code::TooLarge, message));
                }
                let most = if old.size <= MAX_FILE_BYTES as i64 { MAX_FILE_BYTES } else { MAX_TEXT_BYTES };
                let not_text = |why| {
                    let message = format!("{path} {why}. It can still be overwritten, moved or removed.");
                    Refusal::new(Code::NotText, message)
                };
                let text = file.whole().map_err(io_failure("read the file"))?;
                let new =
                    NewContent::of(edit.apply(plain_text(&text).map_err(not_text)?, most)?.into_bytes());
                touched.brings(new.size());
                Ok(vec![FileSwap { path, old: Some(old), new: Some(new) }])
            }
            FileChange::Move { from, to } => {
                touched.removes.push(from.to_string());
                touched.writes.push((to.to_string(), None));
                let content = self.read_for(locked, &from, touched)?.fingerprint();
                touched.brings(content.size);
                let arrival =
                    self.put(locked, to, NewContent::kept(content.clone()), &BTreeSet::from([from.clone()]))?;
                if arrival.old.is_some() || arrival.path == from {
                    return Err(conflict(
                        &arrival.path,
                        "already exists. Remove it first, or choose another name",
                    ));
                }
                Ok(vec![FileSwap { path: from, old: Some(content), new: None }, arrival])
            }
            FileChange::Remove { path } => {
                touched.removes.push(path.to_string());
                Ok(vec![FileSwap { old: Some(self.existing(locked, &path)?.fingerprint()), new: None, path }])
            }
            FileChange::Restore { revision, path: Some(path) } => {
                touched.writes.push((path.to_string(), None));
                let content = self.held_at(locked, &path, revision)?.ok_or_else(|| {
                    let message = format!(
                        "There was no such file at revision {revision}. To bring back a file that a revision \
                         removed or moved away, restore the revision before that one."
                    );
                    Refusal::new(Code::NotFound, message)
                })?;
                touched.brings(content.size);
                Ok(vec![self.put(locked, path, NewContent::kept(content), &none)?])
            }
            FileChange::Restore { revision, path: None } => self.restore_all(locked, revision, touched),
        }
    }

    fn free_path(&self, locked: &Locked, wanted: &WorkspacePath) -> Result<WorkspacePath, Refusal> {
        let (mut path, mut number) = (wanted.clone(), 1);
        while self
            .look(locked, |db| ledger::at_or_below(db, &locked.workspace.id, &path, &BTreeSet::new()))?
            .is_some()
            || !matches!(self.find(locked, &path, false)?, Found::Nothing | Found::BelowFile)
        {
            number += 1;
            path = wanted.numbered(number);
        }
        Ok(path)
    }

    fn restore_all(
        &self,
        locked: &Locked,
        revision: i64,
        touched: &mut Touched,
    ) -> Result<Vec<FileSwap>, Refusal> {
        let (mut steps, mut returning) = (Vec::new(), Vec::new());
        touched.everything = true;
        for change in self.changes_after(locked, revision)? {
            let current = self.current(locked, &change.path)?.map(|now| now.fingerprint());
            if current.as_ref().map(|now| &now.sha256) == change.old_sha256.as_ref() {
                continue;
            }
            if change.old_sha256.as_deref() == Some(PURGED) {
                touched.purged += 1;
            } else if change.old_sha256.is_some() {
                let content = self.replaced(locked, &change).map(Option::unwrap_or_default);
                touched.writes.push((change.path.to_string(), content.as_ref().ok().map(|it| it.size)));
                returning.push((change.path, content));
            } else {
                touched.removes.push(change.path.to_string());
                steps.push(FileSwap { path: change.path, old: current, new: None });
            }
        }
        let leaving = steps.iter().map(|step| step.path.clone()).collect();
        for (path, content) in returning {
            steps.push(self.put(locked, path, NewContent::kept(content?), &leaving)?);
        }
        Ok(steps)
    }

    /// The file, noted as read whether or not it is there.
    fn read_for(
        &self,
        locked: &Locked,
        path: &WorkspacePath,
        touched: &mut Touched,
    ) -> Result<ContentReader, Refusal> {
        let file = self.existing(locked, path);
        touched.reads.push((path.to_string(), file.as_ref().ok().map(|file| file.size)));
        if file.is_ok() {
            touched.labels.extend(self.carried(locked, path, None)?);
        }
        file
    }

    fn existing(&self, locked: &Locked, path: &WorkspacePath) -> Result<ContentReader, Refusal> {
        match self.current(locked, path)? {
            Some(content) => Ok(content),
            None if self
                .look(locked, |db| ledger::at_or_below(db, &locked.workspace.id, path, &BTreeSet::new()))?
                .is_some_and(|other| other.is_below(path)) =>
            {
                Err(conflict(path, "is a folder. Name one file at a time; an empty folder goes by itself"))
            }
            None => Err(Refusal::not_found()),
        }
    }

    /// The step that gives `path` this content, once the files in `leaving` are gone.
    fn put(
        &self,
        locked: &Locked,
        path: WorkspacePath,
        content: NewContent,
        leaving: &BTreeSet<WorkspacePath>,
    ) -> Result<FileSwap, Refusal> {
        // Nothing is replaced on the strength of an announcement, so the file need not be read for one.
        let old = match self.find(locked, &path, !matches!(content.source, Origin::Announced(_)))? {
            Found::Unprocessable => return Err(Refusal::not_found()),
            Found::File(old) => Some(old),
            Found::Folder if !self.is_vacated(locked, &path, leaving)? => {
                return Err(conflict(&path, "is a folder. Name a file inside it, or choose another name"));
            }
            Found::BelowFile if !leaving.iter().any(|other| path.is_below(other)) => {
                return Err(conflict(&path, "has a file where it needs a folder. Choose another folder"));
            }
            _ => self.check_case(locked, &path, leaving).map(|()| None)?,
        };
        Ok(FileSwap { path, old, new: Some(content) })
    }

    /// What stands at `path`. Another file's name in another letter case is nothing.
    fn find(
        &self,
        locked: &Locked,
        path: &WorkspacePath,
        needs_the_hash: bool,
    ) -> Result<Found<Fingerprint>, Refusal> {
        if self.fleet().is_some() {
            return self.find_in_the_ledger(locked, path);
        }
        let files = self.files(locked)?;
        match files.find(path).map_err(io_failure("read the file"))? {
            Found::File(_) if files.ignores_case() && self.is_alias(&locked.workspace, path)? => {
                Ok(Found::Nothing)
            }
            found => found.and_then(|file| match needs_the_hash {
                true => self.content_of(&locked.workspace, path, file).map(|content| content.fingerprint()),
                false => Ok(Fingerprint::default()),
            }),
        }
    }

    /// Whether a folder goes away with the files in `leaving`.
    fn is_vacated(
        &self,
        locked: &Locked,
        folder: &WorkspacePath,
        leaving: &BTreeSet<WorkspacePath>,
    ) -> Result<bool, Refusal> {
        let staying = |db: Sql| ledger::at_or_below(db, &locked.workspace.id, folder, leaving);
        Ok(leaving.iter().any(|other| other.is_below(folder)) && self.look(locked, staying)?.is_none())
    }

    /// Names that differ only by case would be one file after a copy to macOS or Windows.
    fn check_case(
        &self,
        locked: &Locked,
        path: &WorkspacePath,
        leaving: &BTreeSet<WorkspacePath>,
    ) -> Result<(), Refusal> {
        for part in std::iter::successors(Some(path.clone()), WorkspacePath::parent) {
            let other =
                self.look(locked, |db| ledger::at_or_below(db, &locked.workspace.id, &part, leaving))?;
            if let Some(other) = other.filter(|other| *other != part && !other.is_below(&part)) {
                let spelled: Vec<&str> = other.names().take(part.names().count()).collect();
                let advice = format!(
                    "differs only by letter case from {}. Use that spelling, or another name",
                    excerpt(&spelled.join("/"))
                );
                return Err(conflict(&part, &advice));
            }
        }
        Ok(())
    }

    fn secrets_in(
        &self,
        locked: &Locked,
        steps: &[FileSwap],
        new: &NewContent,
        is_minded: bool,
    ) -> Result<SecretKinds, Refusal> {
        let found = match &new.source {
            Origin::Memory(bytes) if is_minded || bytes.len() <= MAX_FILE_BYTES => kinds_in_stream(&**bytes),
            Origin::Staged(drafts) if is_minded => {
                let drafts = drafts.lock();
                drafts
                    .iter()
                    .flatten()
                    .next()
                    .map_or(Err(io::ErrorKind::NotFound.into()), |it| File::open(it.path()))
                    .and_then(kinds_in_stream)
            }
            Origin::Uploaded(draft) if is_minded => kinds_in_stream(draft.reader()),
            Origin::Kept if is_minded => {
                let moved = steps.iter().find(|step| step.old.as_ref() == Some(&new.fingerprint));
                let content = match moved {
                    Some(step) => self.current(locked, &step.path)?,
                    None => self.open_kept(&locked.workspace.id, new.fingerprint.clone())?,
                };
                content.ok_or(io::ErrorKind::NotFound.into()).and_then(kinds_in_stream)
            }
            _ => Ok(SecretKinds::new()),
        };
        found.map_err(io_failure("search the file for secrets"))
    }

    fn footprint(&self, locked: &Locked, steps: &[FileSwap]) -> Result<Footprint, Refusal> {
        let before = locked.workspace.usage;
        let free_bytes = match self.fleet() {
            // The database does not tell how much room it has.
            Some(_) => i64::MAX / 2,
            None => self.files(locked)?.free_bytes().map_err(io_failure("measure the free disk space"))?,
        };
        self.look(locked, |db| {
            let mut room = Footprint { before, after: before, free_bytes_after: free_bytes };
            for step in steps {
                let recorded = match self.fleet() {
                    // It is where `old` came from.
                    Some(_) => step.old.as_ref().map(|old| old.size),
                    None => ledger::one(db, &locked.workspace.id, &step.path)?.map(|entry| entry.size),
                };
                let written = step.new.as_ref().map_or(0, NewContent::size);
                room.after.bytes_used += written - recorded.unwrap_or(0);
                room.after.files_used += i64::from(step.new.is_some()) - i64::from(recorded.is_some());
                room.free_bytes_after -= step.new.as_ref().map_or(0, NewContent::disk_bytes);
            }
            Ok(room)
        })
    }
}

fn conflict(path: &WorkspacePath, problem: &str) -> Refusal {
    Refusal::new(Code::PathConflict, format!("{} {problem}.", excerpt(path.as_str())))
}
