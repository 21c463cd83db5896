//! Compares a root with its last state by names and stamps alone. It reads no content, and follows no link.
//!
//! On its way it removes the drafts that a killed gateway has left.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use nix::dir::Dir;
use nix::errno::Errno;
use nix::fcntl::{AtFlags, OFlag, openat, readlinkat};
use nix::libc::{S_IFDIR, S_IFLNK, S_IFMT, S_IFREG};
use nix::sys::stat::{FileStat, Mode, fstatat, lstat};

use super::coverage::Coverage;
use super::ignoring::{Ignoring, Place, Rules};
use super::listing::{Digest, Form, Item, Listing, Stamp, Trace, birth_of};
use super::objects::{Objects, SMALL_BYTES};
use super::trouble::Trouble;
use crate::shell::checkpoint::Shortfall;
use crate::shell::host::protection::{clear_draft, is_draft};
use crate::shell::host::sandbox::paths;
use crate::shell::host::touched::TouchedPaths;

const MAX_ITEMS: usize = 500_000;
const MAX_DEPTH: usize = 128;
pub(super) const FOLDER: OFlag =
    OFlag::O_RDONLY.union(OFlag::O_DIRECTORY).union(OFlag::O_NOFOLLOW).union(OFlag::O_CLOEXEC);

pub(super) enum Found {
    /// As at this place in the old listing.
    Same(usize),
    New(Box<Item>),
    /// A file whose content is still to be read.
    Unread(Box<Item>),
    Folder(Box<(Item, Walked)>),
}

#[derive(Default)]
pub(super) struct Walked {
    pub stamp: Option<Stamp>,
    pub old: Arc<Listing>,
    pub found: Vec<Found>,
}

impl Walked {
    pub fn is_same(&self) -> bool {
        self.stamp == self.old.stamp
            && self.found.len() == self.old.items.len()
            && self.found.iter().all(|found| matches!(found, Found::Same(_)))
    }
}

/// How far a walk looks.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent<'a> {
    /// If given, all else is taken to be as it was.
    pub only: Option<&'a TouchedPaths>,
    /// A state that is about to be restored. What it holds is looked at even if it is ignored or too large by now.
    pub wanted: Option<Digest>,
}

pub(super) struct Walk<'a> {
    objects: &'a Objects,
    ignoring: &'a mut Ignoring,
    extent: Extent<'a>,
    own_folders: Vec<(u64, u64)>,
    /// Files of this size and more are missed.
    cutoff: u64,
    now: Duration,
    items: usize,
    /// Of the files that should be kept, whether or not they are.
    pub sizes: Vec<u64>,
    pub unread_bytes: u64,
}

/// One name in a folder.
struct Spot<'a> {
    name: &'a OsStr,
    stat: FileStat,
    old: Option<(usize, &'a Item)>,
    wanted: Option<&'a Item>,
}

impl Spot<'_> {
    fn as_(&self, item: Item) -> Found {
        self.old
            .filter(|(_, old)| **old == item)
            .map_or_else(|| Found::New(Box::new(item)), |(at, _)| Found::Same(at))
    }

    fn left_out(&self, path: &Path, form: fn(Option<Trace>) -> Form) -> Found {
        let (stamp, is_file) = (Stamp::of(&self.stat), self.stat.st_mode & S_IFMT == S_IFREG);
        let known = self.old.and_then(|(_, old)| old.trace()).filter(|known| known.stamp == stamp);
        let trace = || Trace {
            stamp,
            size: is_file.then_some(self.stat.st_size.unsigned_abs()),
            birth: birth_of(path),
        };
        self.as_(Item::left_out(self.name, form(Some(known.unwrap_or_else(trace)))))
    }

    /// The old item's place, if its mode and owner still hold.
    fn unaltered(&self) -> Option<usize> {
        let now = (self.stat.st_mode & 0o7777, (self.stat.st_uid, self.stat.st_gid));
        self.old.filter(|(_, old)| (old.mode, old.owner) == now).map(|(at, _)| at)
    }
}

impl<'a> Walk<'a> {
    pub fn new(
        objects: &'a Objects,
        ignoring: &'a mut Ignoring,
        coverage: &Coverage,
        extent: Extent<'a>,
        cutoff: u64,
    ) -> Self {
        let (own_folders, now) =
            (coverage.own_folders(), SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
        Self {
            objects,
            ignoring,
            extent,
            own_folders,
            cutoff,
            now,
            items: 0,
            sizes: Vec::new(),
            unread_bytes: 0,
        }
    }

    /// The first of `tops` is the root. One that is gone counts as an empty folder.
    pub fn state(&mut self, tops: &[PathBuf], old: Option<Digest>) -> Result<Walked, Trouble> {
        let (old, wanted) = (self.objects.listing(old)?, self.objects.listing(self.extent.wanted)?);
        let mut found = Vec::new();
        for name in tops.iter().map(|top| top.as_os_str()).collect::<BTreeSet<_>>() {
            let (top, was) = (Path::new(name), old.position(name).map(|at| (at, &old.items[at])));
            if let Some((at, _)) = was.filter(|_| self.extent.only.is_some_and(|only| !only.concerns(top))) {
                found.push(Found::Same(at));
                continue;
            }
            let rules = match tops.first().is_some_and(|root| root == top) {
                true => self.ignoring.around(top),
                false => Rules::default().in_place(Place::Git),
            };
            let spot = lstat(top).map(|stat| Spot { name, stat, old: was, wanted: wanted.get(name) });
            let opened = paths::open(top, FOLDER);
            let walked =
                spot.ok().map(|spot| self.subfolder(&spot, opened, top, &rules)).transpose()?.flatten();
            let empty =
                || Found::Folder(Box::new((Item::left_out(name, Form::Missed(None)), Walked::default())));
            found.push(walked.unwrap_or_else(empty));
        }
        self.ignoring.end_walk();
        Ok(Walked { stamp: None, old, found })
    }

    /// `None` if it is no folder any more.
    fn subfolder(
        &mut self,
        spot: &Spot,
        opened: io::Result<File>,
        path: &Path,
        rules: &Rules,
    ) -> Result<Option<Found>, Trouble> {
        let old = spot.old.map(|(_, old)| old).filter(|old| old.folder().is_some());
        let walked = opened.map_err(Trouble::from).and_then(|folder| {
            // One that can be listed and not searched shows nothing either.
            fstatat(&folder, ".", AtFlags::empty()).map_err(io::Error::from)?;
            let listings = [old, spot.wanted].map(|item| self.objects.listing(item.and_then(Item::folder)));
            let [old, wanted] = listings;
            self.folder(&folder, path, &spot.stat, old?, &*wanted?, rules)
        });
        let errno = |error: &io::Error| error.raw_os_error().map(Errno::from_raw);
        Ok(match walked {
            Ok(walked) => match spot.unaltered().filter(|_| old.is_some() && walked.is_same()) {
                Some(at) => Some(Found::Same(at)),
                None => Some(Found::Folder(Box::new((
                    Item::of(spot.name, &spot.stat, Form::Missed(None)),
                    walked,
                )))),
            },
            Err(Trouble::Io(error))
                if matches!(errno(&error), Some(Errno::ENOENT | Errno::ENOTDIR | Errno::ELOOP)) =>
            {
                None
            }
            // What it held is taken to be there still, so that giving it its mode back is all that a restore does.
            Err(Trouble::Io(error)) if error.kind() == io::ErrorKind::PermissionDenied => Some(match old {
                Some(old) => spot.as_(Item::of(spot.name, &spot.stat, old.form.clone())),
                None => spot.left_out(path, Form::Missed),
            }),
            Err(trouble) => return Err(trouble),
        })
    }

    fn folder(
        &mut self,
        folder: &File,
        path: &Path,
        stat: &FileStat,
        old: Arc<Listing>,
        wanted: &Listing,
        rules: &Rules,
    ) -> Result<Walked, Trouble> {
        let mut stamp = Stamp::of(stat).settled(self.now);
        let is_listed = stamp.is_some() && stamp == old.stamp;
        let only = self.extent.only.filter(|only| !only.covers(path)).map(|only| only.names_in(path));
        let (known, read) =
            (old.items.iter().map(|item| item.name.as_os_str()), !is_listed && only.is_none());
        let read = if read { self.names_in(folder)? } else { Vec::new() };
        let names: Vec<&OsStr> = match &only {
            _ if is_listed => known.collect(),
            Some(only) => {
                stamp = None;
                known.chain(only.iter().copied()).collect::<BTreeSet<_>>().into_iter().collect()
            }
            None => read.iter().map(OsString::as_os_str).collect(),
        };
        self.items += names.len();
        if self.items > MAX_ITEMS {
            return Err(Trouble::Uncovered(Shortfall::TooManyFiles));
        }
        let has = |name: &str| names.binary_search(&OsStr::new(name)).is_ok();
        let rules = self.ignoring.inside(rules, path, has(".git"), has(".gitignore"));
        // A command that changes one of git's objects has touched it, and a restore looks at all.
        let is_trusted = is_listed
            && rules.place == Place::GitObjects
            && self.extent.only.is_none()
            && self.extent.wanted.is_none();
        let mut found = Vec::with_capacity(names.len());
        for (at, name) in names.into_iter().enumerate() {
            let was = if is_listed { Some(at) } else { old.position(name) }.map(|at| (at, &old.items[at]));
            match was {
                Some((at, _)) if only.as_ref().is_some_and(|only| !only.contains(name)) => {
                    found.push(Found::Same(at))
                }
                Some((at, Item { form: Form::File { size, stamp: Some(_), .. }, .. }))
                    if is_trusted && *size < self.cutoff =>
                {
                    self.sizes.push(*size);
                    found.push(Found::Same(at));
                }
                _ if is_draft(name) => {
                    clear_draft(folder, name);
                    // So that one which stays is met again.
                    stamp = None;
                }
                _ => match fstatat(folder, name, AtFlags::AT_SYMLINK_NOFOLLOW) {
                    Ok(stat) => {
                        let spot =
                            Spot { name, stat, old: was, wanted: wanted.get(name).filter(|it| it.is_kept()) };
                        found.extend(self.item(folder, path, &spot, &rules)?);
                    }
                    Err(Errno::ENOENT | Errno::ENAMETOOLONG) => {}
                    Err(_) => found.push(Found::New(Box::new(Item::left_out(name, Form::Missed(None))))),
                },
            }
        }
        Ok(Walked { stamp, old, found })
    }

    fn item(
        &mut self,
        folder: &File,
        above: &Path,
        spot: &Spot,
        rules: &Rules,
    ) -> Result<Option<Found>, Trouble> {
        let (name, stat) = (spot.name, &spot.stat);
        match stat.st_mode & S_IFMT {
            S_IFREG => Ok(Some(self.file(above, spot, rules))),
            S_IFLNK => Ok(readlinkat(folder, name)
                .ok()
                .map(|target| spot.as_(Item::of(name, stat, Form::Link(target))))),
            S_IFDIR => {
                let path = above.join(name);
                let place = match rules.place {
                    Place::Git
                        if name == "objects" && !path.iter().any(|it| it == "refs" || it == "logs") =>
                    {
                        Place::GitObjects
                    }
                    place @ (Place::Git | Place::GitObjects) => place,
                    _ if name == ".git" => Place::Git,
                    _ if rules.ignore(&path, true) => Place::Ignored,
                    place => place,
                };
                #[allow(clippy::unnecessary_cast, reason = "a device's number has another type on macOS")]
                let is_own = self.own_folders.contains(&(stat.st_dev as u64, stat.st_ino));
                if is_own
                    || place == Place::Ignored
                        && spot.wanted.is_none()
                        && !self.ignoring.is_tracked(rules, &path)
                {
                    return Ok(Some(spot.left_out(&path, Form::Ignored)));
                } else if path.iter().count() > MAX_DEPTH {
                    return Ok(Some(spot.left_out(&path, Form::Missed)));
                }
                let opened =
                    openat(folder, name, FOLDER, Mode::empty()).map(File::from).map_err(io::Error::from);
                self.subfolder(spot, opened, &path, &rules.in_place(place))
            }
            _ => Ok(Some(spot.left_out(&above.join(name), Form::Ignored))),
        }
    }

    fn file(&mut self, above: &Path, spot: &Spot, rules: &Rules) -> Found {
        let (size, stamp) = (spot.stat.st_size.unsigned_abs(), Stamp::of(&spot.stat));
        if spot.wanted.is_none() {
            let path = (size > SMALL_BYTES).then(|| above.join(spot.name));
            if path.is_some_and(|path| rules.ignore(&path, false) && !self.ignoring.is_tracked(rules, &path))
            {
                return spot.left_out(&above.join(spot.name), Form::Ignored);
            }
            self.sizes.push(size);
            if size >= self.cutoff {
                return spot.left_out(&above.join(spot.name), Form::Missed);
            }
        }
        let is_same = |old: &Item| matches!(old.form, Form::File { size: then, stamp: known, .. } if (then, known) == (size, Some(stamp)));
        if let Some(at) = spot.unaltered().filter(|_| spot.old.is_some_and(|(_, old)| is_same(old))) {
            return Found::Same(at);
        }
        self.unread_bytes += size;
        let form = Form::File { digest: Digest::default(), size, stamp: stamp.settled(self.now) };
        Found::Unread(Box::new(Item::of(spot.name, &spot.stat, form)))
    }

    fn names_in(&self, folder: &File) -> io::Result<Vec<OsString>> {
        let mut names = Vec::new();
        for entry in Dir::from_fd(folder.try_clone()?.into())?.iter().take(MAX_ITEMS + 3) {
            names.push(OsStr::from_bytes(entry?.file_name().to_bytes()).to_owned());
        }
        names.retain(|name| name != "." && name != "..");
        names.sort();
        names.dedup();
        Ok(names)
    }
}
