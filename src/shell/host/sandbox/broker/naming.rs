//! Makes, removes, moves and links names on a command's behalf.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use nix::errno::Errno;
use nix::fcntl::AtFlags;
use nix::libc;
use nix::sys::stat::{Mode, SFlag, mkdirat, mknodat};
use nix::unistd::{UnlinkatFlags, linkat, symlinkat, unlinkat};
use rustix::fs::{RenameFlags, renameat_with};

use super::caller::{Named, Spot, Waiter, ends_with_dots, ends_with_slash};
use super::judge::Broker;
use super::notices::Reply;
use crate::shell::host::protection::{Standing, is_draft, names_scratch, shapes_a_repository};

use crate::shell::host::sandbox::wire::Obstacle;

const DONE: io::Result<Reply> = Ok(Reply::Value(0));
/// The target of the link with which git finds out whether it can make any.
const GITS_TRIAL: &str = "testing";

impl Broker {
    pub(super) fn make_folder(&mut self, waiter: Waiter, named: Named, mode: u64) -> io::Result<Reply> {
        let path = waiter.path(named)?;
        if !self.made.is_empty()
            && waiter
                .real(&path)
                .is_ok_and(|real| real.is_dir() && self.takes_as_new(waiter, &real, mode as u32))
        {
            return DONE;
        }
        match self.vacancy(waiter, &path).and_then(|spot| self.may_make(&spot.path).map(|_| spot)) {
            // Refused a folder, a checkout stops with half of the other files missing. Refused each file, it goes on.
            Err(error)
                if error.kind() == io::ErrorKind::PermissionDenied
                    && self.is_protected_from_git(waiter, &path) =>
            {
                DONE
            }
            Err(error) => Err(error),
            Ok(spot) => {
                waiter.adopt_umask()?;
                mkdirat(&spot.folder, spot.name.as_os_str(), Mode::from_bits_truncate(mode as u32))?;
                DONE
            }
        }
    }

    fn is_protected_from_git(&mut self, waiter: Waiter, path: &Path) -> bool {
        std::fs::read(waiter.own("comm")).is_ok_and(|name| name == b"git\n")
            && waiter.real(path).is_ok_and(|real| self.standing(&real) == Standing::Protected)
    }

    pub(super) fn make_node(&mut self, waiter: Waiter, named: Named, mode: u64) -> io::Result<Reply> {
        let spot = self.vacancy(waiter, &waiter.path(named)?)?;
        self.may_make_plain(&spot.path)?;
        waiter.adopt_umask()?;
        let (kind, mode) = (SFlag::from_bits_truncate(mode as u32), Mode::from_bits_truncate(mode as u32));
        mknodat(&spot.folder, spot.name.as_os_str(), kind, mode, 0)?;
        DONE
    }

    pub(super) fn make_link(&mut self, waiter: Waiter, target: u64, named: Named) -> io::Result<Reply> {
        let (target, spot) = (waiter.text(target)?, self.vacancy(waiter, &waiter.path(named)?)?);
        let is_allowed = match self.may_make_plain(&spot.path)? {
            Standing::Free | Standing::Unlocked => true,
            Standing::InGit => target == Path::new(GITS_TRIAL) && is_trial(&spot),
            _ => !names_scratch(target.as_os_str().as_bytes()) && !self.desk.protection.is_pinned(&spot.path),
        };
        if !is_allowed {
            return Err(self.refuse(&spot.path, Standing::Protected));
        }
        symlinkat(&target, &spot.folder, spot.name.as_os_str())?;
        DONE
    }

    pub(super) fn remove(&mut self, waiter: Waiter, named: Named, flags: u64) -> io::Result<Reply> {
        let path = waiter.path(named)?;
        let shapes = shapes_a_repository(&path);
        self.desk.begin(shapes)?;
        let (spot, name) = existing(waiter, &path)?;
        // A draft can go from wherever an ordinary file can, since no command can put another in its place.
        let ordinary = is_draft(&spot.name).then(|| spot.path.with_file_name("cedarchest-draft"));
        if self.may_take_away(ordinary.as_ref().unwrap_or(&spot.path))? != Standing::Free && shapes {
            self.desk.announce_move()?;
        }
        let is_folder = flags & libc::AT_REMOVEDIR as u64 != 0;
        unlinkat(
            &spot.folder,
            name.as_os_str(),
            if is_folder { UnlinkatFlags::RemoveDir } else { UnlinkatFlags::NoRemoveDir },
        )?;
        DONE
    }

    pub(super) fn rename(&mut self, waiter: Waiter, from: Named, to: Named, flags: u64) -> io::Result<Reply> {
        let (flags, from, to) =
            (RenameFlags::from_bits_retain(flags as u32), waiter.path(from)?, waiter.path(to)?);
        if flags.contains(RenameFlags::WHITEOUT)
            || ends_with_dots(&to) && !flags.contains(RenameFlags::NOREPLACE)
        {
            return Err(Errno::EINVAL.into());
        }
        self.desk.begin(true)?;
        let ((from, from_name), to_slash, to) =
            (existing(waiter, &from)?, ends_with_slash(&to), self.new_spot(waiter, &to)?);
        if flags.contains(RenameFlags::NOREPLACE) && to.stat().is_ok() {
            return Err(Errno::EEXIST.into());
        }
        let standing = self.may_move(&from, &to)?;
        if flags.contains(RenameFlags::EXCHANGE)
            && (standing.is_protected() || self.may_move(&to, &from)?.is_protected())
        {
            return Err(self.refuse(&to.path, Standing::Protected));
        }
        if let Standing::Vetted(kind) = standing {
            return self.rename_vetted(waiter, kind, &from, &to);
        }
        renameat_with(&from.folder, from_name, &to.folder, spelt(&to, to_slash), flags)?;
        DONE
    }

    pub(super) fn hard_link(
        &mut self,
        waiter: Waiter,
        from: Named,
        to: Named,
        flags: u64,
    ) -> io::Result<Reply> {
        let (from, to) = (waiter.path(from)?, waiter.path(to)?);
        self.desk.begin(true)?;
        let mut from = waiter.spot(&from)?;
        if flags & libc::AT_SYMLINK_FOLLOW as u64 != 0 {
            from = self.follow(waiter, from, |_, _| false)?;
        }
        let (kind, to) = (from.kind()?, self.new_spot(waiter, &to)?);
        if to.stat().is_ok() {
            return Err(Errno::EEXIST.into());
        }
        // A second name would be a second way to write it. Told that the two lie apart, programs copy instead.
        let (source, standing) = (self.standing(&from.path), self.may_make(&to.path)?);
        let is_plain = |it| matches!(it, Standing::Ordinary | Standing::InGit);
        let alike = source == standing && matches!(source, Standing::Free | Standing::Unlocked);
        if !(alike || is_plain(source) && is_plain(standing) && kind != libc::S_IFLNK) {
            return Err(Errno::EXDEV.into());
        }
        linkat(&from.folder, from.name.as_os_str(), &to.folder, to.name.as_os_str(), AtFlags::empty())?;
        DONE
    }

    /// The standing of `to`, if `from` may take that name.
    fn may_move(&mut self, from: &Spot, to: &Spot) -> io::Result<Standing> {
        let (kind, source, standing) =
            (from.kind()?, self.may_take_away(&from.path)?, self.may_make(&to.path)?);
        if (source == Standing::Free) != (standing == Standing::Free) {
            // What was made unguarded is copied instead, and so judged name by name.
            return Err(Errno::EXDEV.into());
        }
        // A folder or a link brings names with it that nobody has judged in the new place.
        let brings_names = kind == libc::S_IFDIR || kind == libc::S_IFLNK;
        for (spot, standing) in [(from, source), (to, standing)].into_iter().filter(|_| brings_names) {
            let is_in_git = matches!(standing, Standing::InGit | Standing::Vetted(_));
            if is_in_git {
                return Err(self.refuse(&spot.path, Standing::Protected));
            } else if standing != Standing::Unlocked && self.desk.protection.is_pinned(&spot.path) {
                return Err(self.report(&spot.path, Obstacle::Pinned));
            }
        }
        if source != Standing::Free && (brings_names || shapes_a_repository(&from.path)) {
            self.desk.announce_move()?;
        }
        Ok(standing)
    }

    /// Begins a turn, and finds a place where nothing is yet.
    fn vacancy(&mut self, waiter: Waiter, path: &Path) -> io::Result<Spot> {
        self.desk.begin(shapes_a_repository(path))?;
        let spot = self.new_spot(waiter, path)?;
        if spot.stat().is_ok() { Err(Errno::EEXIST.into()) } else { Ok(spot) }
    }

    /// For what is neither a folder nor a text that could be vetted.
    pub(super) fn may_make_plain(&mut self, path: &Path) -> io::Result<Standing> {
        match self.may_make(path)? {
            standing @ Standing::Vetted(_) => Err(self.refuse(path, standing)),
            standing => Ok(standing),
        }
    }
}

/// git calls its trial `tXXXXXX`, and libgit2 `_git2_…`. Neither is a name that git looks at.
fn is_trial(spot: &Spot) -> bool {
    let name = spot.name.as_bytes();
    name.starts_with(b"t") && name.len() == 7 || name.starts_with(b"_git2_")
}

fn existing(waiter: Waiter, path: &Path) -> io::Result<(Spot, OsString)> {
    if ends_with_dots(path) {
        return Err(Errno::EINVAL.into());
    }
    let spot = waiter.spot(path)?;
    spot.stat()?;
    let name = spelt(&spot, ends_with_slash(path));
    Ok((spot, name))
}

/// With its last slash, which the kernel takes as a demand for a folder.
fn spelt(spot: &Spot, with_slash: bool) -> OsString {
    let mut name = spot.name.clone();
    name.push(if with_slash { "/" } else { "" });
    name
}
