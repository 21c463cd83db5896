//! What an employee and an Admin are shown of a root's checkpoints.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;

use super::changes::{Change, between};
use super::coverage::Coverage;
use super::ledger::Row;
use super::listing::{Form, Item};
use super::objects::SMALL_BYTES;
use super::plan::{RestorePlan, no_such_checkpoint, shown};
use super::store::{CheckpointTurn, DATABASE, RootCheckpoints};
use super::trouble::Trouble;
use crate::base::text::plain_text;
use crate::base::{CheckpointId, LabelDue, Refusal, fit};
use crate::guard::Permit;
use crate::shell::actions::{InspectCheckpoint, ViewShell};
use crate::shell::checkpoint::{Cause, Checkpoint};

const LISTED: usize = 20;
const LISTED_PATHS: usize = 5;
const LISTED_COMMAND_BYTES: usize = 200;
const SHOWN_CHANGES: usize = 200;
/// Beyond this, a file's texts are given only if it is the one that was chosen.
const SHOWN_TEXT_BYTES: u64 = 200 << 10;

#[derive(Default, Serialize)]
pub struct OwnCheckpoints {
    checkpoints: Vec<OwnCheckpoint>,
    /// The one before the last change that has not been taken back.
    undo: Option<CheckpointId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_offset: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    checkpoint_warning: Option<String>,
    /// Those of the commands that it quotes.
    #[serde(skip)]
    pub labels: Vec<LabelDue>,
}

#[derive(Serialize)]
struct OwnCheckpoint {
    id: CheckpointId,
    at: Timestamp,
    command: String,
    changed: usize,
    /// The first few.
    paths: Vec<String>,
}

#[derive(Serialize)]
pub struct CheckpointDetail {
    pub checkpoint: Checkpoint,
    /// What came after it, with git's own files last.
    pub changes: Vec<ShownChange>,
    pub unshown: usize,
    /// How many later checkpoints restoring it would take back too.
    pub later: usize,
}

#[derive(Serialize)]
pub struct ShownChange {
    pub path: String,
    kind: &'static str,
    is_gits: bool,
    /// Where they differ, in octal.
    modes: Option<[String; 2]>,
    /// Whether it could have `texts`.
    has_text: bool,
    #[serde(skip)]
    pub texts: Option<[String; 2]>,
}

impl RootCheckpoints {
    /// The employee's own, newest first.
    pub fn list(
        &self,
        _: Permit<ViewShell>,
        offset: usize,
        is_hidden: &dyn Fn(&Path) -> bool,
    ) -> Result<OwnCheckpoints, Refusal> {
        let list = || -> Result<_, Trouble> {
            let turn = self.turn()?;
            let mut rows = turn.rows()?;
            rows.retain(|row| row.checkpoint.cause != Cause::Outside);
            let (mut checkpoints, mut labels) = (Vec::new(), Vec::new());
            for row in rows.iter().skip(offset).take(LISTED) {
                let mut changes = turn.changes_after(row)?;
                changes.retain(|change| !is_hidden(&change.path));
                let paths = changes.iter().take(LISTED_PATHS).map(|change| shown(&self.root, &change.path));
                let Checkpoint { id, at, command, .. } = row.checkpoint.clone();
                let command = fit::start(&command, LISTED_COMMAND_BYTES).to_owned();
                let paths = paths.map(|path| fit::end(&path, LISTED_COMMAND_BYTES).to_owned()).collect();
                labels.extend(row.labels.iter().map(|label| LabelDue::carried_by(&id, label)));
                checkpoints.push(OwnCheckpoint { id, at, command, changed: changes.len(), paths });
            }
            Ok(OwnCheckpoints {
                checkpoints,
                labels,
                undo: turn.to_undo(&rows),
                next_offset: Some(offset.saturating_add(LISTED)).filter(|next| *next < rows.len()),
                checkpoint_warning: turn.ledger().head()?.and_then(|head| Some(head.shortfall?.warning())),
            })
        };
        if !self.folder.join(DATABASE).exists() {
            return Ok(OwnCheckpoints::default());
        }
        list().map_err(|trouble| trouble.refusal(&self.folder))
    }

    /// The store stays locked until the plan has been carried out.
    pub fn plan_for_employee(
        &self,
        _: Permit<ViewShell>,
        coverage: Coverage,
        id: &CheckpointId,
        path: Option<PathBuf>,
        is_hidden: &dyn Fn(&Path) -> bool,
    ) -> Result<(CheckpointTurn<'_>, RestorePlan), Refusal> {
        self.plan(coverage, id, path, is_hidden)
    }

    pub fn plan_for_admin(
        &self,
        permit: &Permit<InspectCheckpoint>,
        coverage: Coverage,
        path: Option<PathBuf>,
    ) -> Result<(CheckpointTurn<'_>, RestorePlan), Refusal> {
        self.plan(coverage, &permit.action().id, path, &|_| false)
    }

    fn plan(
        &self,
        coverage: Coverage,
        id: &CheckpointId,
        path: Option<PathBuf>,
        is_hidden: &dyn Fn(&Path) -> bool,
    ) -> Result<(CheckpointTurn<'_>, RestorePlan), Refusal> {
        let failed = |trouble: Trouble| trouble.refusal(&self.folder);
        let mut turn = self.turn().map_err(failed)?;
        let plan = turn.plan(coverage, id, path, is_hidden).map_err(failed)??;
        Ok((turn, plan))
    }

    /// `chosen` is the one path to show, if one is.
    pub fn detail(
        &self,
        permit: &Permit<InspectCheckpoint>,
        chosen: Option<&str>,
    ) -> Result<CheckpointDetail, Refusal> {
        let detail = || -> Result<_, Trouble> {
            let turn = self.turn()?;
            let rows = turn.rows()?;
            let Some(later) = rows.iter().position(|row| row.checkpoint.id == permit.action().id) else {
                return Ok(None);
            };
            let mut all = turn.changes_after(&rows[later])?;
            all.retain(|change| chosen.is_none_or(|chosen| shown(&self.root, &change.path) == chosen));
            let mut room = if chosen.is_some() { u64::MAX } else { SHOWN_TEXT_BYTES };
            let changes =
                all.iter().take(SHOWN_CHANGES).map(|change| turn.show(change, &mut room, chosen.is_some()));
            let (changes, unshown) =
                (changes.collect::<Result<_, _>>()?, all.len().saturating_sub(SHOWN_CHANGES));
            Ok(Some(CheckpointDetail { checkpoint: rows[later].checkpoint.clone(), changes, unshown, later }))
        };
        detail().map_err(|trouble| trouble.refusal(&self.folder))?.ok_or_else(no_such_checkpoint)
    }
}

impl CheckpointTurn<'_> {
    /// Until its command ended, or else until the latest state. Git's own files come last.
    fn changes_after(&self, row: &Row) -> Result<Vec<Change>, Trouble> {
        let after = row.after.or(self.ledger().head()?.and_then(|head| head.state));
        let mut changes = between(self.objects(), row.before, after.unwrap_or(row.before))?;
        let own = self.ledger().own_paths(row.number)?;
        changes.retain(|change| change.counts() && own.as_ref().is_none_or(|own| own.contains(&change.path)));
        changes.sort_by_key(Change::is_gits);
        Ok(changes)
    }

    /// A restore of everything has taken back all that lay between, so that one undo after another goes further back.
    fn to_undo(&self, rows: &[Row]) -> Option<CheckpointId> {
        let mut before = i64::MAX;
        for row in rows.iter().filter(|row| !self.is_running(row)) {
            match row.went_back_to {
                _ if row.number >= before => {}
                Some(number) => before = number,
                None if row.checkpoint.cause == Cause::AdminRestore => {}
                None => return Some(row.checkpoint.id.clone()),
            }
        }
        None
    }

    fn show(&self, change: &Change, room: &mut u64, is_chosen: bool) -> Result<ShownChange, Trouble> {
        let (sides, is_gits) = ([&change.from, &change.to].map(Option::as_ref), change.is_gits());
        let size = |item: Option<&Item>| match item.map(|item| &item.form) {
            None | Some(Form::Link(_)) => Some(0),
            Some(Form::File { size, .. }) => Some(*size).filter(|size| *size <= SMALL_BYTES),
            Some(_) => None,
        };
        let bytes = size(sides[0]).zip(size(sides[1])).map(|(old, new)| old + new);
        let (mut has_text, mut texts) = (bytes.is_some(), None);
        if let Some(bytes) = bytes.filter(|bytes| bytes <= room && (is_chosen || !is_gits)) {
            *room -= bytes;
            texts = self.text(sides[0])?.zip(self.text(sides[1])?).map(<[String; 2]>::from);
            has_text = texts.is_some();
        }
        let kind = match sides {
            _ if !change.is_known() => "uncovered",
            [None, _] => "added",
            [_, None] => "removed",
            _ => "changed",
        };
        let modes = sides[0].zip(sides[1]).filter(|(old, new)| old.mode != new.mode && change.is_known());
        let modes = modes.map(|(old, new)| [old, new].map(|item| format!("{:o}", item.mode)));
        Ok(ShownChange { path: shown(&self.store.root, &change.path), kind, is_gits, modes, has_text, texts })
    }

    fn text(&self, item: Option<&Item>) -> Result<Option<String>, Trouble> {
        Ok(match item.map(|item| &item.form) {
            Some(Form::File { digest, .. }) => {
                plain_text(&self.objects().content(*digest)?.whole()?).ok().map(str::to_owned)
            }
            Some(Form::Link(target)) => Some(format!("→ {}", target.display())),
            _ => Some(String::new()),
        })
    }
}
