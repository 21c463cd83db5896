//! One folder as it was. This is a stored format: listings are kept as postcard, so the order of fields and variants
//! counts.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use nix::libc::mode_t;
use nix::sys::stat::FileStat;
use serde::{Deserialize, Serialize};

pub(super) type Digest = [u8; 32];

/// A state is a listing too, whose names are the whole paths of the root and of a git folder outside it.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Listing {
    pub stamp: Option<Stamp>,
    /// In the order of their names' bytes.
    pub items: Vec<Item>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Item {
    pub name: OsString,
    pub mode: mode_t,
    pub owner: (u32, u32),
    pub form: Form,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Form {
    File {
        digest: Digest,
        size: u64,
        stamp: Option<Stamp>,
    },
    Link(OsString),
    Folder {
        digest: Digest,
        sum: Sum,
    },
    /// An ignored folder, a large ignored file, a socket or the like.
    Ignored(Option<Trace>),
    /// It should have been kept, and could not be.
    Missed(Option<Trace>),
}

/// Enough of something that is left out to tell that it was overwritten, or renamed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Trace {
    pub stamp: Stamp,
    /// If it is a file.
    pub size: Option<u64>,
    pub birth: Option<Birth>,
}

/// A number alone is used again as soon as it is free.
pub(super) type Birth = (u64, Duration);

pub(super) fn birth_of(path: &Path) -> Option<Birth> {
    let found = path.symlink_metadata().ok()?;
    Some((found.ino(), found.created().ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()?))
}

/// Of all that lies beneath a folder. `files` leaves out git's own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Sum {
    pub files: u64,
    pub bytes: u64,
    pub missed: u64,
}

/// While this stays the same, so does the content.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Stamp {
    inode: u64,
    written: (i64, i64),
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(stat: &FileStat) -> Self {
        Self {
            inode: stat.st_ino,
            written: (stat.st_mtime, stat.st_mtime_nsec),
            changed: (stat.st_ctime, stat.st_ctime_nsec),
        }
    }

    pub fn written_at(self) -> SystemTime {
        SystemTime::UNIX_EPOCH + since_1970(self.written)
    }

    pub fn changed_at(self) -> Duration {
        since_1970(self.changed)
    }

    /// None while a second change could still get the same times. They advance by the kernel's tick, or on some file
    /// systems by whole seconds.
    pub fn settled(self, now: Duration) -> Option<Self> {
        let tick = Duration::from_millis(if self.changed.1 == 0 { 2000 } else { 25 });
        (since_1970(self.changed) + tick < now).then_some(self)
    }
}

fn since_1970((seconds, nanoseconds): (i64, i64)) -> Duration {
    Duration::new(seconds.max(0).unsigned_abs(), nanoseconds as u32)
}

impl Listing {
    pub fn position(&self, name: &OsStr) -> Option<usize> {
        self.items.binary_search_by(|item| item.name.as_os_str().cmp(name)).ok()
    }

    pub fn get(&self, name: &OsStr) -> Option<&Item> {
        self.items.get(self.position(name)?)
    }

    pub fn sum(&self) -> Sum {
        self.items.iter().fold(Sum::default(), |all, item| {
            let Sum { files, bytes, missed } = match item.form {
                Form::File { size, .. } => Sum { files: 1, bytes: size, missed: 0 },
                Form::Folder { sum, .. } if item.name.as_encoded_bytes().ends_with(b".git") => {
                    Sum { files: 0, ..sum }
                }
                Form::Folder { sum, .. } => sum,
                Form::Missed(_) => Sum { missed: 1, ..Sum::default() },
                Form::Link(_) | Form::Ignored(_) => Sum::default(),
            };
            Sum { files: all.files + files, bytes: all.bytes + bytes, missed: all.missed + missed }
        })
    }
}

impl Item {
    pub fn of(name: &OsStr, stat: &FileStat, form: Form) -> Self {
        Self { name: name.to_owned(), mode: stat.st_mode & 0o7777, owner: (stat.st_uid, stat.st_gid), form }
    }

    pub fn left_out(name: &OsStr, form: Form) -> Self {
        Self { name: name.to_owned(), mode: 0, owner: (0, 0), form }
    }

    pub fn is_kept(&self) -> bool {
        !matches!(self.form, Form::Ignored(_) | Form::Missed(_))
    }

    pub fn trace(&self) -> Option<Trace> {
        if let Form::Ignored(trace) | Form::Missed(trace) = self.form { trace } else { None }
    }

    pub fn folder(&self) -> Option<Digest> {
        if let Form::Folder { digest, .. } = self.form { Some(digest) } else { None }
    }

    /// Whether a person would see no difference in the thing itself. What is in a folder does not count.
    pub fn is_like(&self, other: &Self) -> bool {
        match (&self.form, &other.form) {
            (Form::File { digest, .. }, Form::File { digest: theirs, .. }) => {
                digest == theirs && self.mode == other.mode
            }
            (Form::Folder { .. }, Form::Folder { .. }) => self.mode == other.mode,
            (Form::Link(target), Form::Link(theirs)) => target == theirs,
            _ => {
                let text = |item: &Self| item.trace().and_then(|it| Some((it.size?, it.stamp.written)));
                !self.is_kept() && !other.is_kept() && text(self) == text(other)
            }
        }
    }
}
