//! What is known of each name on the way to the files that were asked about. It is forgotten when the kernel tells of a
//! change to that name, to the file itself, or to the mounts.
//!
//! A name is watched before it is looked at, and its folder before that, so no change falls in between.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::statfs::{self, FsType, statfs};
use rustix::fs::inotify::{CreateFlags, ReadFlags, Reader, WatchFlags, add_watch, init, remove_watch};
use rustix::fs::{Mode, OFlags, open};
use rustix::io::Errno;

use super::stamp::{Changed, Stamp};
use crate::base::text::folded;
use crate::home::links::resolve_by;
use crate::home::saving::has_writer;

const ROOT: &str = "/";
const ZFS: FsType = FsType(0x2fc1_2fc1);
const XFS: FsType = FsType(0x5846_5342);
/// Elsewhere another machine can change a file without this kernel's knowledge.
const LOCAL: [FsType; 7] = [
    statfs::EXT4_SUPER_MAGIC,
    statfs::BTRFS_SUPER_MAGIC,
    statfs::F2FS_SUPER_MAGIC,
    statfs::TMPFS_MAGIC,
    statfs::OVERLAYFS_SUPER_MAGIC,
    XFS,
    ZFS,
];
/// Strangers can ask about names that nobody has.
const MAX_NAMES: usize = 1 << 15;

/// A watch costs ten looks, so many files get theirs over several calls.
const NEW_AT_ONCE: usize = 128;

enum Known {
    Absent,
    Unheard,
    Present(Watch),
}

struct Watch {
    number: i32,
    stamp: Stamp,
    link: Option<PathBuf>,
    /// For a folder, the paths that are known in it. They go by their folded names, since it may ignore letter case.
    inside: Option<HashMap<String, Vec<OsString>>>,
    /// Whether its stamp has been given out. A busy folder that is only on the way, such as `/tmp`, counts no changes.
    is_asked: bool,
}

pub struct Listener {
    events: OwnedFd,
    /// It polls as urgent once after each change to the mounts.
    mounts: File,
    /// By a path with no link before its last name.
    known: HashMap<OsString, Known>,
    watched: HashMap<i32, Vec<OsString>>,
    max_watches: usize,
    /// The last number that a stamp was given.
    serial: u64,
    count: u64,
}

impl Listener {
    pub fn new(max_watches: usize) -> Option<Self> {
        let events = init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
        let (mounts, (known, watched)) = (File::open("/proc/self/mountinfo").ok()?, Default::default());
        Some(Self { events, mounts, known, watched, max_watches, serial: 0, count: 0 })
    }

    /// The outer `None` means that it cannot be heard.
    pub fn stamp(&mut self, path: &Path) -> Option<Option<Stamp>> {
        let heard = self.given(path).or_else(|| self.follow(path));
        self.count += u64::from(heard.is_none());
        heard
    }

    /// As [`Self::stamp`], if that would learn nothing.
    pub fn known_stamp(&self, path: &Path) -> Option<Option<Stamp>> {
        match self.known.get(path.as_os_str())? {
            Known::Absent => Some(None),
            Known::Present(Watch { link: None, is_asked: true, stamp, .. }) => Some(Some(*stamp)),
            _ => None,
        }
    }

    /// No link is followed. A write to a mapped file makes no event, so here an open counts as a change.
    pub fn stamps(&mut self, paths: &[PathBuf]) -> Option<Vec<Stamp>> {
        let mut new = 0..NEW_AT_ONCE;
        let stamp = |path: &PathBuf| {
            self.known_stamp(path).unwrap_or_else(|| {
                new.next()?;
                let is_a_file = matches!(self.learn(path)?, Known::Present(Watch { inside: None, .. }));
                if is_a_file && !hears_every_open(&self.events, path) {
                    self.forget(path.as_os_str());
                    return None;
                }
                self.given(path)?
            })
        };
        paths.iter().map(stamp).collect()
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    fn given(&mut self, path: &Path) -> Option<Option<Stamp>> {
        match self.known.get_mut(path.as_os_str())? {
            Known::Absent => Some(None),
            Known::Present(Watch { link: None, stamp, is_asked, .. }) => {
                *is_asked = true;
                Some(Some(*stamp))
            }
            _ => None,
        }
    }

    fn follow(&mut self, path: &Path) -> Option<Option<Stamp>> {
        let (this, dead_end) = (RefCell::new(self), OnceCell::new());
        let resolved = resolve_by(path, &|path| {
            let end = match this.borrow_mut().learn(path) {
                Some(Known::Present(watch)) => return watch.link.clone(),
                Some(Known::Absent) => Some(None),
                Some(Known::Unheard) | None => None,
            };
            dead_end.get_or_init(|| end);
            None
        });
        dead_end.into_inner().unwrap_or_else(|| this.into_inner().given(&resolved.ok()?.real))
    }

    /// `None` unless it lies in a folder that is heard.
    fn learn(&mut self, path: &Path) -> Option<&mut Known> {
        let key = path.as_os_str();
        if !self.known.contains_key(key) {
            if let Some((folder, name)) = path.parent().zip(path.file_name()) {
                let Known::Present(Watch { inside, .. }) = self.learn(folder)? else { return None };
                let namesakes = inside.as_mut()?.entry(folded(&name.to_string_lossy())).or_default();
                if !namesakes.iter().any(|other| other == key) {
                    namesakes.push(key.into());
                }
            }
            let found = self.watch(path);
            self.known.insert(key.into(), found);
        }
        self.known.get_mut(key)
    }

    fn watch(&mut self, path: &Path) -> Known {
        if self.watched.len() >= self.max_watches {
            return Known::Unheard;
        }
        let itself =
            WatchFlags::DONT_FOLLOW | WatchFlags::ATTRIB | WatchFlags::MOVE_SELF | WatchFlags::DELETE_SELF;
        let names = WatchFlags::ONLYDIR | WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
        // On a folder these would tell of every write to a log.
        let writes = WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE;
        let watch = |flags| add_watch(&self.events, path, itself | flags);
        let number = match watch(names)
            .or_else(|errno| if errno == Errno::NOTDIR { watch(writes) } else { Err(errno) })
        {
            Ok(number) => number,
            Err(Errno::NOENT) => return Known::Absent,
            Err(_) => return Known::Unheard,
        };
        let is_local = || statfs(path).is_ok_and(|disk| LOCAL.contains(&disk.filesystem_type()));
        let found = fs::symlink_metadata(path).ok().filter(|found| found.is_symlink() || is_local());
        let link = fs::read_link(path).ok();
        let Some(found) = found.filter(|found| found.is_symlink() == link.is_some()) else {
            self.unwatch(number, path.as_os_str());
            return Known::Unheard;
        };
        self.watched.entry(number).or_default().push(path.into());
        self.serial += 1;
        let stamp = Stamp { changed: Changed::Counted(self.serial), ..Stamp::of(&found) };
        Known::Present(Watch {
            number,
            stamp,
            link,
            inside: found.is_dir().then(HashMap::new),
            is_asked: false,
        })
    }

    fn unwatch(&mut self, number: i32, path: &OsStr) {
        let paths = self.watched.entry(number).or_default();
        paths.retain(|other| other != path);
        if paths.is_empty() {
            self.watched.remove(&number);
            // It has gone by itself if its file has.
            let _ = remove_watch(&self.events, number);
        }
    }

    /// `None` if the kernel has nothing to tell, and else whether the mounts may have changed. That is told only once.
    pub fn news(&self) -> Option<bool> {
        let mut both = [
            PollFd::new(self.events.as_fd(), PollFlags::POLLIN),
            PollFd::new(self.mounts.as_fd(), PollFlags::POLLPRI),
        ];
        let polled = poll(&mut both, PollTimeout::ZERO);
        let is_in_doubt = polled.is_err() || both[1].any() != Some(false) || self.known.len() > MAX_NAMES;
        (is_in_doubt || polled != Ok(0)).then_some(is_in_doubt)
    }

    pub fn catch_up(&mut self, mut is_in_doubt: bool) {
        let (mut buffer, mut events) = ([MaybeUninit::uninit(); 4096], Vec::new());
        let mut reader = Reader::new(&self.events, &mut buffer);
        // A folder that never rests must not keep this from ending.
        let end = loop {
            match reader.next() {
                Ok(_) if events.len() > MAX_NAMES => break Errno::OVERFLOW,
                Ok(event) => events.push((
                    event.wd(),
                    event.events(),
                    event.file_name().map(|it| folded(&it.to_string_lossy())),
                )),
                Err(errno) => break errno,
            }
        };
        is_in_doubt |= end != Errno::AGAIN;
        for (number, kind, name) in events {
            is_in_doubt |= kind.contains(ReadFlags::QUEUE_OVERFLOW);
            for path in self.watched.get(&number).cloned().unwrap_or_default() {
                match &name {
                    Some(name) => self.forget_within(&path, name, kind),
                    None => self.forget(&path),
                }
            }
        }
        if is_in_doubt {
            self.forget(ROOT.as_ref());
        }
    }

    fn forget_within(&mut self, folder: &OsStr, name: &str, kind: ReadFlags) {
        let Some(Known::Present(folder)) = self.known.get_mut(folder) else { return };
        if folder.is_asked && !kind.contains(ReadFlags::ATTRIB) {
            (self.serial, self.count) = (self.serial + 1, self.count + 1);
            folder.stamp.changed = Changed::Counted(self.serial);
        }
        let namesakes = folder.inside.as_mut().and_then(|inside| inside.remove(name));
        namesakes.iter().flatten().for_each(|path| self.forget(path));
    }

    /// With all that lies beneath it.
    pub fn forget(&mut self, path: &OsStr) {
        self.count += 1;
        if let Some(Known::Present(Watch { number, inside, .. })) = self.known.remove(path) {
            self.unwatch(number, path);
            inside.iter().flat_map(HashMap::values).flatten().for_each(|path| self.forget(path));
        }
    }
}

/// Adds opens to what is heard of a file. False if it may be open for writing already.
fn hears_every_open(events: &OwnedFd, path: &Path) -> bool {
    let plainly = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let opens = WatchFlags::MASK_ADD | WatchFlags::DONT_FOLLOW | WatchFlags::OPEN;
    // In this order, so that this open is not heard and no other falls in between.
    open(path, plainly, Mode::empty())
        .is_ok_and(|file| add_watch(events, path, opens).is_ok() && !has_writer(&file.into()))
}
