//! Writes a state back. It follows no link, replaces each file in one step, and replaces nothing that the checkpoint
//! before it does not hold.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::fchown;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use nix::errno::Errno;
use nix::fcntl::{AtFlags, OFlag, openat, readlinkat, renameat};
use nix::libc::{S_IFMT, S_IFREG, mode_t};
use nix::sys::stat::{FchmodatFlags, Mode, fchmod, fchmodat, fstat, fstatat, mkdirat};
use nix::unistd::{UnlinkatFlags, fchownat, symlinkat, unlinkat};
use parking_lot::Mutex;

use super::changes::{Change, Part};
use super::ledger::Label;
use super::listing::{Form, Item, Stamp};
use super::objects::Objects;
use super::plan::{RestorePlan, Restored};
use super::store::CheckpointTurn;
use super::trouble::Trouble;
use super::vetting::Vetting;
use super::walk::FOLDER;
use crate::base::{Code, Refusal};
use crate::blobs::{hash_of, in_chunks, write_paced};
use crate::guard::Permit;
use crate::home::take_after;
use crate::shell::actions::{RestoreCheckpoint, RestoreFiles};
use crate::shell::checkpoint::Cause;
use crate::shell::host::protection::{Protection, draft_name, hold_drafts};
use crate::shell::host::sandbox::{paths, turn_alone};
use crate::shell::host::scratch::Scratch;

const PROTECTED: &str = "other programs run it, so only an Admin can restore it";
const CHANGED: &str = "it changed during the restore";
const FILE: OFlag = OFlag::O_RDONLY
    .union(OFlag::O_NOFOLLOW)
    .union(OFlag::O_NONBLOCK)
    .union(OFlag::O_NOCTTY)
    .union(OFlag::O_CLOEXEC);

impl CheckpointTurn<'_> {
    pub fn restore_files(
        mut self,
        permit: Permit<RestoreFiles>,
        scratch: &Scratch,
    ) -> Result<Restored, Refusal> {
        let labels = permit.labels().to_vec();
        let RestoreFiles { setting, view, plan, .. } = permit.into_action();
        let _turn = turn_alone(scratch).map_err(|error| Trouble::from(error).refusal(&self.store.folder))?;
        let label = Label {
            unconfined: false,
            teams: setting.config.teams.clone(),
            labels,
            cause: Cause::Restore,
            session: Some(setting.session.tenure()),
            command: label_of(&plan),
        };
        self.restore(plan, &label, Vetting(view.map(|view| Protection::new(view.confinement))))
    }

    pub fn restore_for_admin(mut self, permit: Permit<RestoreCheckpoint>) -> Result<Restored, Refusal> {
        let RestoreCheckpoint { operator, plan, .. } = permit.into_action();
        let command = format!("{} by {}", label_of(&plan), operator.name);
        self.restore(
            plan,
            &Label {
                cause: Cause::AdminRestore,
                session: None,
                command,
                unconfined: false,
                teams: Vec::new(),
                labels: Vec::new(),
            },
            Vetting(None),
        )
    }

    fn restore(
        &mut self,
        mut plan: RestorePlan,
        label: &Label,
        vetting: Vetting,
    ) -> Result<Restored, Refusal> {
        if plan.changes.is_empty() {
            // The next undo then goes further back.
            plan.path.is_none().then(|| self.ledger().went_back(plan.number, plan.number));
            return Ok(plan.report);
        }
        let store = self.store;
        let touched = Arc::new(Mutex::new(plan.paths().map(Path::to_owned).collect()));
        let open = self.open(label, plan.now, touched).map_err(|trouble| trouble.refusal(&store.folder))?;
        let changes = std::mem::take(&mut plan.changes);
        let mut writing =
            Writing { objects: self.objects(), vetting, plan: &mut plan, modes: BTreeMap::new() };
        let written = writing.all(&changes);
        let finished = writing.finish();
        let mut note = || -> Result<_, Trouble> {
            let Some((_, done)) = self.close(&open, &plan.coverage)? else {
                return self.write(false, |ledger| ledger.remove(open.number)).map(|()| None);
            };
            self.write(true, |ledger| {
                let paths = done.iter().map(|change| change.path.as_path());
                ledger.mark_outside(
                    paths.filter(|_| label.cause == Cause::AdminRestore),
                    true,
                    open.number,
                )?;
                if plan.path.is_none() && written.is_ok() {
                    ledger.went_back(open.number, plan.number)
                } else {
                    Ok(())
                }
            })?;
            Ok(self.rows()?.into_iter().find(|row| row.number == open.number).map(|row| row.checkpoint.id))
        };
        let undo =
            note().inspect_err(|trouble| tracing::warn!("a restore was not noted: {trouble}")).ok().flatten();
        written.and(finished).map(|()| Restored { undo, ..plan.report }).map_err(|cause| {
            let message = format!(
                "The restore stopped partway: {cause}. Each file is whole, and the state from before it is the newest \
                 checkpoint. Mend the cause and restore again."
            );
            Refusal::new(Code::StorageFailed, message)
        })
    }
}

fn label_of(plan: &RestorePlan) -> String {
    let path = plan.path.as_ref().map(|path| format!(" {}", super::plan::shown(&plan.root, path)));
    format!("restore {}{}", plan.id, path.unwrap_or_default())
}

struct Writing<'a> {
    objects: &'a Objects,
    vetting: Vetting,
    plan: &'a mut RestorePlan,
    /// Folders get their modes last, since a mode can close one.
    modes: BTreeMap<PathBuf, mode_t>,
}

/// Done, or else why the path is left as it is.
type Step = Result<Result<(), &'static str>, Trouble>;

impl Writing<'_> {
    fn all(&mut self, changes: &[Change]) -> Result<(), Trouble> {
        let is_folder = |item: &Item| item.folder().is_some();
        let must_go = |it: &Change| {
            it.from
                .as_ref()
                .is_some_and(|from| it.to.as_ref().is_none_or(|to| is_folder(to) != is_folder(from)))
        };
        // Whatever is left as it is may still need any of git's objects, so they go last or not at all.
        let is_object = |it: &Change| it.part == Part::GitObjects;
        let is_late = |it: &Change| {
            it.to.is_none() && it.is_gits() && (is_object(it) || it.from.as_ref().is_some_and(is_folder))
        };
        let mut stuck = HashSet::new();
        for Change { path, from, .. } in changes {
            if let Some(closed) = from.as_ref().filter(|from| is_folder(from) && from.mode & 0o700 != 0o700)
                && self.vetting.may_remove(path)
                && self.set_mode(path, closed.mode | 0o700).is_ok()
            {
                self.modes.insert(path.clone(), closed.mode);
            }
        }
        let removals = || changes.iter().rev().filter(|it| must_go(it));
        for change in removals().filter(|it| !is_late(it)) {
            if !self.take(change, Self::remove, change.to.is_none())? {
                stuck.insert(&change.path);
            }
        }
        for change in changes.iter().filter(|change| change.to.is_some() && !stuck.contains(&change.path)) {
            self.take(change, Self::make, true)?;
        }
        let is_whole = self.plan.is_whole;
        for change in removals().filter(|it| is_late(it) && (is_whole || !is_object(it))) {
            self.take(change, Self::remove, true)?;
        }
        Ok(())
    }

    /// Says whether the step was taken. A fault of one path leaves that path, and one of the disk ends all.
    fn take(
        &mut self,
        change: &Change,
        step: fn(&mut Self, &Change) -> Step,
        is_last: bool,
    ) -> Result<bool, Trouble> {
        self.objects.faults.step("restore a path")?;
        let why = match step(self, change) {
            Ok(Ok(())) => {
                self.vetting.has_changed(&change.path);
                self.plan.report.restored += usize::from(is_last);
                return Ok(true);
            }
            Ok(Err(why)) => why.to_owned(),
            Err(Trouble::Io(error))
                if !matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) =>
            {
                error.to_string()
            }
            Err(trouble) => return Err(trouble),
        };
        self.plan.left(&change.path, why);
        Ok(false)
    }

    fn remove(&mut self, Change { path, from, .. }: &Change) -> Step {
        if !self.vetting.may_remove(path) {
            return Ok(Err(PROTECTED));
        }
        let (above, name) = self.above(path)?;
        let is_folder = from.as_ref().is_some_and(|from| from.folder().is_some());
        if !is_folder && !is_still(&above, name, from.as_ref())? {
            return Ok(Err(CHANGED));
        }
        match unlinkat(
            &above,
            name,
            if is_folder { UnlinkatFlags::RemoveDir } else { UnlinkatFlags::NoRemoveDir },
        ) {
            Err(Errno::ENOTEMPTY | Errno::EEXIST) => Ok(Err("it holds something that stays")),
            removed => {
                removed.map_err(io::Error::from)?;
                self.modes.remove(path);
                Ok(Ok(()))
            }
        }
    }

    fn make(&mut self, Change { path, from, to, .. }: &Change) -> Step {
        let Some(item) = to.as_ref().filter(|item| self.vetting.may_make(self.objects, path, item)) else {
            return Ok(Err(PROTECTED));
        };
        let (above, name) = self.above(path)?;
        if item.folder().is_some() {
            match mkdirat(&above, name, Mode::S_IRWXU) {
                Err(Errno::EEXIST) => {}
                made => made.map(|()| give_away(&above, name, item)).map_err(io::Error::from)?,
            }
            self.modes.insert(path.clone(), item.mode);
            return Ok(Ok(()));
        }
        let (_held, draft) = (hold_drafts(&above), draft_name());
        let replace = || -> Step {
            self.draft(&above, draft.as_ref(), name, item)?;
            if !is_still(&above, name, from.as_ref().filter(|from| from.folder().is_none()))? {
                return Ok(Err(CHANGED));
            }
            Ok(Ok(renameat(&above, draft.as_str(), &above, name).map_err(io::Error::from)?))
        };
        let replaced = replace();
        if !matches!(replaced, Ok(Ok(()))) {
            unlinkat(&above, draft.as_str(), UnlinkatFlags::NoRemoveDir).ok();
        }
        replaced
    }

    fn draft(&self, above: &File, draft: &OsStr, name: &OsStr, item: &Item) -> Result<(), Trouble> {
        let digest = match &item.form {
            Form::File { digest, .. } => *digest,
            Form::Link(target) => {
                symlinkat(target.as_os_str(), above, draft).map_err(io::Error::from)?;
                give_away(above, draft, item);
                return Ok(());
            }
            _ => return Err(io::Error::from(ErrorKind::InvalidInput).into()),
        };
        let flags = OFlag::O_WRONLY | OFlag::O_CREAT | OFlag::O_EXCL | OFlag::O_CLOEXEC;
        let file =
            File::from(openat(above, draft, flags, Mode::S_IRUSR | Mode::S_IWUSR).map_err(io::Error::from)?);
        let mut written = 0;
        in_chunks(self.objects.content(digest)?, |chunk| write_paced(&file, &mut written, chunk))?;
        // Attributes are not in a checkpoint, so those of the file that is there stay.
        if let Ok(old) = openat(above, name, FILE, Mode::empty()) {
            take_after(&file, &old.into()).ok();
        }
        let is_owned = fchown(&file, Some(item.owner.0), Some(item.owner.1)).is_ok();
        let mode = if is_owned { item.mode } else { item.mode & 0o777 };
        Ok(fchmod(&file, Mode::from_bits_truncate(mode)).map_err(io::Error::from)?)
    }

    /// The folder of `path`, which is made writable until the end.
    fn above<'p>(&mut self, path: &'p Path) -> io::Result<(File, &'p OsStr)> {
        let (folder, name) = path.parent().zip(path.file_name()).ok_or(Errno::EINVAL)?;
        let opened = paths::open(folder, FOLDER)?;
        let mode = fstat(&opened)?.st_mode & 0o7777;
        let is_ours = self.plan.coverage.tops.iter().any(|top| folder.starts_with(top));
        if mode & 0o300 != 0o300 && is_ours && fchmod(&opened, Mode::from_bits_truncate(mode | 0o700)).is_ok()
        {
            self.modes.entry(folder.to_owned()).or_insert(mode);
        }
        Ok((opened, name))
    }

    fn set_mode(&self, path: &Path, mode: mode_t) -> io::Result<()> {
        let mode = Mode::from_bits_truncate(mode);
        match paths::open(path, FOLDER) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                let (folder, name) = path.parent().zip(path.file_name()).ok_or(Errno::EINVAL)?;
                Ok(fchmodat(paths::open(folder, FOLDER)?, name, mode, FchmodatFlags::NoFollowSymlink)?)
            }
            folder => Ok(fchmod(folder?, mode)?),
        }
    }

    fn finish(mut self) -> Result<(), Trouble> {
        let tops: Vec<File> =
            self.plan.coverage.tops.iter().flat_map(|top| paths::open(top, FOLDER)).collect();
        for (path, mode) in std::mem::take(&mut self.modes).into_iter().rev() {
            if let Err(error) = self.set_mode(&path, mode) {
                self.plan.left(&path, error);
            }
        }
        self.objects.faults.step("sync a restore")?;
        Ok(tops.iter().try_for_each(sync_all_beneath)?)
    }
}

/// Only root can, and then it must.
fn give_away(above: &File, name: &OsStr, item: &Item) {
    fchownat(above, name, Some(item.owner.0.into()), Some(item.owner.1.into()), AtFlags::AT_SYMLINK_NOFOLLOW)
        .ok();
}

/// Whether `name` is what the state from before the restore has there.
fn is_still(above: &File, name: &OsStr, was: Option<&Item>) -> io::Result<bool> {
    let stat = match fstatat(above, name, AtFlags::AT_SYMLINK_NOFOLLOW) {
        Err(Errno::ENOENT) => return Ok(was.is_none()),
        stat => stat?,
    };
    Ok(match was.map(|was| &was.form) {
        Some(Form::Link(target)) => readlinkat(above, name).is_ok_and(|now| now == *target),
        Some(Form::File { stamp, .. }) if *stamp == Some(Stamp::of(&stat)) => true,
        Some(Form::File { digest, size, stamp })
            if stat.st_mode & S_IFMT == S_IFREG && stat.st_size.unsigned_abs() == *size =>
        {
            match openat(above, name, FILE, Mode::empty()) {
                Err(Errno::EACCES) => {
                    stamp.is_some_and(|then| then.written_at() == Stamp::of(&stat).written_at())
                }
                file => hash_of(File::from(file?))?.digest() == *digest,
            }
        }
        _ => false,
    })
}

/// One sync for each of thousands of files would take minutes.
fn sync_all_beneath(folder: &File) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::fs::syncfs(folder)?;
    #[cfg(not(target_os = "linux"))]
    rustix::fs::sync();
    folder.sync_all()
}
