//! Brings the store up to date with the root, and notes what was changed there by others.

use std::io::ErrorKind;
use std::path::Path;
use std::time::{Duration, Instant};

use nix::fcntl::OFlag;

use super::changes::{Change, between, loss};
use super::coverage::Coverage;
use super::ledger::Label;
use super::listing::{Digest, Form, Item, Listing};
use super::objects::SMALL_BYTES;
use super::store::{CheckpointTurn, Opened};
use super::trouble::Trouble;
use super::walk::{Extent, Found, Walk, Walked};
use crate::shell::checkpoint::{Cause, Shortfall};
use crate::shell::host::sandbox::paths;

/// Counting too many files takes seconds, so it is not tried before each command.
const GIVE_UP_FOR: Duration = Duration::from_secs(60);

/// What new contents may take.
struct Room {
    bytes: u64,
    /// Of that, the part that large files leave to small ones, so that sources stay covered longest.
    for_small: u64,
}

impl CheckpointTurn<'_> {
    /// The root's state now. `in_use` is a checkpoint that must not be dropped for it.
    pub(super) fn capture(
        &mut self,
        coverage: &Coverage,
        extent: Extent,
        in_use: Option<i64>,
    ) -> Result<Digest, Trouble> {
        let captured =
            match self.opened.gave_up_at.filter(|at| at.elapsed() < GIVE_UP_FOR && in_use.is_none()) {
                Some(_) => Err(Trouble::Uncovered(Shortfall::TooManyFiles)),
                None => self.advance(coverage, extent, in_use).inspect_err(|trouble| {
                    self.opened.gave_up_at =
                        (trouble.shortfall() == Some(Shortfall::TooManyFiles)).then(Instant::now);
                }),
            };
        let shortfall = match &captured {
            Ok(state) => {
                let files = self.objects().listing(Some(*state))?.sum().missed;
                (files > 0).then_some(Shortfall::SomeFiles { files })
            }
            Err(trouble) => trouble.shortfall(),
        };
        // On a full disk the operator has the security log and the session's card.
        self.ledger().set_shortfall(shortfall).ok();
        captured
    }

    fn advance(
        &mut self,
        coverage: &Coverage,
        extent: Extent,
        in_use: Option<i64>,
    ) -> Result<Digest, Trouble> {
        let old = self.ledger().head()?.and_then(|head| head.state);
        // A git folder stays covered when the root no longer leads to it, or what others do there would go unnoticed.
        let mut coverage = coverage.clone();
        coverage.tops.extend(self.objects().listing(old)?.items.iter().map(|top| top.name.clone().into()));
        let (walked, unread_bytes) = self.walk(&coverage, extent, old)?;
        if let Some(old) = old.filter(|_| walked.is_same()) {
            return Ok(old);
        }
        // A restore must be able to keep what it replaces, however full the store is.
        let max_bytes =
            coverage.max_bytes + if extent.wanted.is_some() { coverage.max_state_bytes() } else { 0 };
        let for_small = max_bytes / 8;
        let needed = unread_bytes + if unread_bytes > SMALL_BYTES { for_small } else { 0 };
        let bytes = self.make_room(needed, max_bytes, in_use)?;
        if bytes == 0 {
            return Err(Trouble::Uncovered(Shortfall::NoRoom));
        }
        let on_disk = coverage.spare_disk_bytes(&self.store.folder).map_err(std::io::Error::from)?;
        let mut room = Room {
            bytes: bytes.min(on_disk),
            for_small: for_small.saturating_sub(bytes.saturating_sub(on_disk)),
        };
        let stored = self.keep(Path::new(""), walked, &mut room)?;
        self.objects().commit()?;
        let new = Item::left_out("".as_ref(), stored).folder().unwrap_or_default();
        if old != Some(new) {
            self.move_head(old, new)?;
        }
        Ok(new)
    }

    /// Also gives the size of the files that are to be read. If the root is too large, its largest files are missed.
    fn walk(
        &mut self,
        coverage: &Coverage,
        mut extent: Extent,
        old: Option<Digest>,
    ) -> Result<(Walked, u64), Trouble> {
        let (Opened { objects, ignoring, cutoff, .. }, most) =
            (&mut *self.opened, coverage.max_state_bytes());
        if extent.only.is_some() {
            let mut walk = Walk::new(objects, ignoring, coverage, extent, *cutoff);
            let walked = walk.state(&coverage.tops, old)?;
            if objects.listing(old)?.sum().bytes + walk.unread_bytes <= most {
                return Ok((walked, walk.unread_bytes));
            }
            extent.only = None;
        }
        objects.age();
        let mut walk = Walk::new(objects, ignoring, coverage, extent, *cutoff);
        let mut walked = walk.state(&coverage.tops, old)?;
        let fitting = cutoff_for(&mut walk.sizes, most);
        if std::mem::replace(cutoff, fitting) != fitting {
            walk = Walk::new(objects, ignoring, coverage, extent, fitting);
            walked = walk.state(&coverage.tops, old)?;
        }
        Ok((walked, walk.unread_bytes))
    }

    fn keep(
        &self,
        path: &Path,
        Walked { stamp, old, found }: Walked,
        room: &mut Room,
    ) -> Result<Form, Trouble> {
        let mut items = Vec::with_capacity(found.len());
        for found in found {
            items.extend(match found {
                Found::Same(at) => old.items.get(at).cloned(),
                Found::New(item) => Some(*item),
                Found::Unread(item) => self.read(&path.join(&item.name), old.get(&item.name), *item, room)?,
                Found::Folder(folder) => {
                    let (item, walked) = *folder;
                    Some(Item { form: self.keep(&path.join(&item.name), walked, room)?, ..item })
                }
            });
        }
        self.objects().put_listing(Listing { stamp, items })
    }

    /// `None` if it has gone meanwhile.
    fn read(
        &self,
        path: &Path,
        old: Option<&Item>,
        item: Item,
        room: &mut Room,
    ) -> Result<Option<Item>, Trouble> {
        let Form::File { size, stamp, .. } = item.form else { return Ok(Some(item)) };
        let missed = Item::left_out(&item.name, Form::Missed(None));
        let file = match paths::open(path, OFlag::O_RDONLY | OFlag::O_NONBLOCK | OFlag::O_NOCTTY) {
            Ok(file) if file.metadata()?.is_file() => file,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            // If only its mode has changed, it holds what it held.
            _ => {
                let written = path.symlink_metadata().ok().and_then(|found| found.modified().ok());
                let is_unwritten = |old: &&Item| matches!(old.form, Form::File { size: then, stamp: Some(known), .. } if then == size && Some(known.written_at()) == written);
                return Ok(Some(
                    old.filter(is_unwritten).map_or(missed, |old| Item { form: old.form.clone(), ..item }),
                ));
            }
        };
        let held_back = if size > SMALL_BYTES { room.for_small.min(room.bytes) } else { 0 };
        let mut left = room.bytes - held_back;
        let kept = self.objects().put_file(&file, size, &mut left)?;
        room.bytes = left + held_back;
        Ok(Some(
            kept.map_or(missed, |(digest, size)| Item { form: Form::File { digest, size, stamp }, ..item }),
        ))
    }

    /// What no running command has touched was changed from outside, which gets a checkpoint of its own.
    fn move_head(&self, old: Option<Digest>, new: Digest) -> Result<(), Trouble> {
        let Some(old) = old else { return self.write(true, |ledger| ledger.set_state(new)) };
        let changes = between(self.objects(), old, new)?;
        let running: Vec<_> = self.store.running.lock().iter().filter_map(|(_, it)| it.upgrade()).collect();
        let is_outside = |change: &&Change| {
            change.is_known() && !running.iter().any(|touched| touched.lock().concerns(&change.path))
        };
        let outside: Vec<&Change> = changes.iter().filter(is_outside).collect();
        let loss = loss(
            outside.iter().copied(),
            self.objects().listing(Some(old))?.sum().files,
            self.ledger().last_loss()?,
        );
        // Nobody knows who changed something while it was left out.
        let mut unknown = Vec::new();
        for change in
            changes.iter().filter(|it| !running.iter().any(|touched| touched.lock().covers(&it.path)))
        {
            unknown.extend(change.brought_in(self.objects())?);
        }
        self.write(changes.iter().any(Change::counts), |ledger| {
            ledger.mark_outside(
                unknown.iter().map(|change| change.path.as_path()),
                false,
                ledger.newest()?,
            )?;
            if !outside.is_empty() {
                let label = Label {
                    labels: Vec::new(),
                    cause: Cause::Outside,
                    session: None,
                    command: String::new(),
                    unconfined: false,
                    teams: Vec::new(),
                };
                let number = ledger.add(&label, self.now(), old)?;
                ledger.finish(number, new, outside.len(), loss)?;
                ledger.mark_outside(outside.iter().map(|change| change.path.as_path()), false, number)?;
            }
            ledger.set_state(new)
        })
    }
}

/// The least size that a file must not have, so that all the smaller ones together stay within `most` bytes.
fn cutoff_for(sizes: &mut [u64], most: u64) -> u64 {
    if sizes.iter().fold(0_u64, |sum, size| sum.saturating_add(*size)) <= most {
        return u64::MAX;
    }
    sizes.sort_unstable();
    let mut sum = 0_u64;
    let is_over = |size: &u64| {
        sum = sum.saturating_add(*size);
        sum > most
    };
    sizes.iter().copied().find(is_over).unwrap_or(u64::MAX)
}
