//! The files of one workspace. Everything is opened from a folder handle, one name at a time; no link is
//! followed, and type and link count are checked on the open handle.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;

use nix::dir::Dir;
use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, AtFlags, OFlag, openat, renameat};
use nix::sys::stat::{FileStat, Mode, SFlag, fstatat, mkdirat};
use nix::sys::statvfs::fstatvfs;
use nix::unistd::{UnlinkatFlags, unlinkat};

use crate::base::{Faults, WorkspaceId};
use crate::blobs::{ContentReader, Draft, Fingerprint, hash_of, in_chunks, write_paced};
use crate::home::{Home, has_writer, take_after};
use crate::workspaces::path::WorkspacePath;
use crate::workspaces::workspace::{MAX_FILE_BYTES, MAX_LARGE_FILE_BYTES, Usage};

const FOLDER: OFlag = OFlag::O_DIRECTORY.union(OFlag::O_NOFOLLOW).union(OFlag::O_CLOEXEC);
/// O_NONBLOCK keeps a FIFO from blocking the open.
const FILE: OFlag = OFlag::O_NOFOLLOW.union(OFlag::O_NONBLOCK).union(OFlag::O_NOCTTY).union(OFlag::O_CLOEXEC);
/// The next file is written here, beside `data/`, so a container never sees half of it.
const INCOMING: &str = "incoming";

/// What stands at a path.
pub enum Found<F = OpenFile> {
    File(F),
    Nothing,
    Folder,
    /// A file stands where the path has a folder.
    BelowFile,
    Unprocessable,
}

impl Found {
    pub fn and_then<T, E>(self, take: impl FnOnce(OpenFile) -> Result<T, E>) -> Result<Found<T>, E> {
        Ok(match self {
            Self::File(file) => Found::File(take(file)?),
            Self::Nothing => Found::Nothing,
            Self::Folder => Found::Folder,
            Self::BelowFile => Found::BelowFile,
            Self::Unprocessable => Found::Unprocessable,
        })
    }

    pub fn into_file(self) -> Option<OpenFile> {
        match self {
            Self::File(file) => Some(file),
            _ => None,
        }
    }
}

/// A file of `data/`. The gateway replaces files and never writes into one, so it stays as it is without the lock.
pub struct OpenFile {
    file: File,
    pub size: i64,
    /// As [`WalkedFile::stamp`].
    pub stamp: i64,
    pub changed_s: i64,
}

impl OpenFile {
    /// Its bytes, unchecked.
    pub fn raw(self) -> impl Read {
        self.file.take(self.size.unsigned_abs())
    }

    /// Reads it once for its hash, unless that is `known`.
    pub fn content(mut self, known: Option<String>) -> io::Result<ContentReader> {
        if let Some(sha256) = known {
            return Ok(ContentReader::new(Fingerprint { sha256, size: self.size }, self.file));
        }
        if self.size <= MAX_FILE_BYTES as i64 {
            let mut bytes = vec![0; self.size.unsigned_abs() as usize];
            return self.file.read_exact(&mut bytes).map(|()| ContentReader::of(bytes));
        }
        let fingerprint = Fingerprint::taken(&hash_of((&self.file).take(self.size.unsigned_abs()))?);
        self.file.rewind().map(|()| ContentReader::new(fingerprint, self.file))
    }
}

fn stamp(stat: &FileStat) -> i64 {
    let changed_ns = stat.st_ctime.wrapping_mul(1_000_000_000).wrapping_add(stat.st_ctime_nsec);
    changed_ns ^ stat.st_ino.rotate_left(32).cast_signed()
}

pub struct WalkedFile {
    pub path: WorkspacePath,
    pub size: i64,
    /// Changes with every write, replacement and change of mode, unless that falls into the same tick of the
    /// file system's clock as `changed_s`.
    pub stamp: i64,
    pub changed_s: i64,
}

#[derive(Default)]
pub struct Walk {
    /// In order of path.
    pub files: Vec<WalkedFile>,
    pub folders: Vec<WorkspacePath>,
    pub unprocessable: usize,
}

impl Walk {
    pub fn usage(&self) -> Usage {
        Usage {
            bytes_used: self.files.iter().map(|file| file.size).sum(),
            files_used: self.files.len() as i64,
        }
    }
}

pub fn open_workspace_dir(home: &Home, id: &WorkspaceId) -> io::Result<File> {
    let root = openat(AT_FDCWD, &home.workspaces_dir(), FOLDER, Mode::empty())?;
    Ok(open_folder(&root, id.as_str())?)
}

fn open_folder(parent: &impl AsFd, name: &str) -> nix::Result<File> {
    openat(parent, name, FOLDER, Mode::empty()).map(File::from)
}

fn kind(stat: &FileStat) -> SFlag {
    SFlag::from_bits_truncate(stat.st_mode) & SFlag::S_IFMT
}

/// Whether the gateway has put a large file at a path. Any other file over 48 KiB is unprocessable.
type IsLarge<'a> = Box<dyn Fn(&WorkspacePath) -> io::Result<bool> + Sync + 'a>;

pub struct Files<'a> {
    is_large: IsLarge<'a>,
    workspace: &'a File,
    data: File,
    faults: &'a Faults,
}

impl<'a> Files<'a> {
    /// Takes every large file for the gateway's, which suits a folder that the registry cannot speak for.
    pub fn open(workspace: &'a File, faults: &'a Faults) -> io::Result<Self> {
        Ok(Self {
            is_large: Box::new(|_| Ok(true)),
            workspace,
            data: open_folder(workspace, "data")?,
            faults,
        })
    }

    pub fn knowing(self, is_large: IsLarge<'a>) -> Self {
        Self { is_large, ..self }
    }

    /// The device and inode of `data/`.
    pub fn identity(&self) -> io::Result<(u64, u64)> {
        self.data.metadata().map(|metadata| (metadata.dev(), metadata.ino()))
    }

    /// Whether this file system takes names that differ only by letter case for the same.
    pub fn ignores_case(&self) -> bool {
        fstatat(self.workspace, "DATA", AtFlags::AT_SYMLINK_NOFOLLOW) != Err(Errno::ENOENT)
    }

    pub fn free_bytes(&self) -> io::Result<i64> {
        let disk = fstatvfs(&self.data)?;
        Ok(i64::try_from(u128::from(disk.blocks_available()) * u128::from(disk.fragment_size()))
            .unwrap_or(i64::MAX))
    }

    pub fn find(&self, path: &WorkspacePath) -> io::Result<Found> {
        let mut held: Option<File> = None;
        for name in path.parent().iter().flat_map(WorkspacePath::names) {
            let parent = held.as_ref().unwrap_or(&self.data);
            held = match open_folder(parent, name) {
                Ok(folder) => Some(folder),
                Err(Errno::ENOENT) => return Ok(Found::Nothing),
                Err(Errno::ENOTDIR | Errno::ELOOP) => {
                    let above = path.parent().map(|parent| self.find(&parent)).transpose()?;
                    let is_file = matches!(above, Some(Found::File(_) | Found::BelowFile));
                    return Ok(if is_file { Found::BelowFile } else { Found::Unprocessable });
                }
                Err(errno) => return Err(errno.into()),
            };
        }
        self.find_in(held.as_ref().unwrap_or(&self.data), path)
    }

    /// Whether a program on the host has the file open for writing. What it writes next would go to a replaced file.
    pub fn is_being_saved(&self, path: &WorkspacePath) -> bool {
        self.open_file(path).is_ok_and(|file| has_writer(&file))
    }

    fn open_file(&self, path: &WorkspacePath) -> nix::Result<File> {
        let mut held: Option<File> = None;
        for name in path.parent().iter().flat_map(WorkspacePath::names) {
            held = Some(open_folder(held.as_ref().unwrap_or(&self.data), name)?);
        }
        openat(held.as_ref().unwrap_or(&self.data), path.file_name(), FILE, Mode::empty()).map(File::from)
    }

    pub fn walk(&self) -> io::Result<Walk> {
        let mut walk = Walk::default();
        self.walk_into(&self.data, None, &mut walk)?;
        walk.files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(walk)
    }

    /// Writes and syncs the content that the next [`Files::install`] puts at `path`.
    pub fn stage(&self, path: &WorkspacePath, content: impl Read) -> io::Result<()> {
        self.faults.step("create the temporary file")?;
        let flags = OFlag::O_WRONLY | OFlag::O_CREAT | OFlag::O_EXCL | OFlag::O_CLOEXEC;
        let create = || openat(self.workspace, INCOMING, flags, Mode::S_IRUSR | Mode::S_IWUSR);
        let file = File::from(match create() {
            Err(Errno::EEXIST) => self.discard_staged().and_then(|()| Ok(create()?))?,
            created => created?,
        });
        self.faults.step("write the temporary file")?;
        let mut written = 0;
        in_chunks(content, |chunk| write_paced(&file, &mut written, chunk))?;
        self.finish_staging(path, &file)
    }

    /// As [`Files::stage`], for a content that is on disk already.
    pub fn stage_draft(&self, path: &WorkspacePath, draft: Draft) -> io::Result<()> {
        self.faults.step("move a draft")?;
        renameat(AT_FDCWD, draft.path(), self.workspace, INCOMING)?;
        self.finish_staging(path, draft.file())
    }

    fn finish_staging(&self, path: &WorkspacePath, file: &File) -> io::Result<()> {
        if let Ok(old) = self.open_file(path)
            && old.metadata().is_ok_and(|found| found.is_file())
        {
            // If the gateway may not give it that owner or group, it stays private.
            take_after(file, &old).ok();
        }
        self.faults.step("sync the temporary file")?;
        file.sync_all()
    }

    pub fn discard_staged(&self) -> io::Result<()> {
        self.faults.step("remove the temporary file")?;
        match unlinkat(self.workspace, INCOMING, UnlinkatFlags::NoRemoveDir) {
            Ok(()) | Err(Errno::ENOENT) => Ok(()),
            Err(errno) => Err(errno.into()),
        }
    }

    pub fn install(&self, path: &WorkspacePath) -> io::Result<()> {
        let mut held: Option<File> = None;
        for name in path.parent().iter().flat_map(WorkspacePath::names) {
            let parent = held.as_ref().unwrap_or(&self.data);
            held = Some(match open_folder(parent, name) {
                Err(Errno::ENOENT) => {
                    self.faults.step("make a folder")?;
                    mkdirat(parent, name, Mode::S_IRWXU)?;
                    self.sync(parent)?;
                    open_folder(parent, name)?
                }
                opened => opened?,
            });
        }
        let folder = held.as_ref().unwrap_or(&self.data);
        self.faults.step("rename")?;
        renameat(self.workspace, INCOMING, folder, path.file_name())?;
        self.sync(folder)
    }

    /// Removes the file if there is one, and the folders that this leaves empty.
    pub fn remove(&self, path: &WorkspacePath) -> io::Result<()> {
        self.remove_below(&self.data, &path.names().collect::<Vec<_>>())
    }

    /// Makes sure that what a cut-off change did at `path` is on disk.
    pub fn sync_above(&self, path: &WorkspacePath) -> io::Result<()> {
        let mut folder = self.data.try_clone()?;
        for name in path.names() {
            self.sync(&folder)?;
            match open_folder(&folder, name) {
                Ok(next) => folder = next,
                Err(_) => break,
            }
        }
        Ok(())
    }

    fn remove_below(&self, parent: &File, names: &[&str]) -> io::Result<()> {
        let Some((name, below)) = names.split_first() else { return Ok(()) };
        let how = match (open_folder(parent, name), below.is_empty()) {
            (Ok(_), true) | (Err(Errno::ENOENT), _) | (Err(Errno::ENOTDIR | Errno::ELOOP), false) => {
                return Ok(());
            }
            (Err(_), true) => UnlinkatFlags::NoRemoveDir,
            (folder, false) => self.remove_below(&folder?, below).map(|()| UnlinkatFlags::RemoveDir)?,
        };
        self.faults.step("unlink")?;
        match unlinkat(parent, *name, how) {
            Ok(()) => self.sync(parent),
            Err(Errno::ENOTEMPTY | Errno::EEXIST) => Ok(()),
            Err(errno) => Err(errno.into()),
        }
    }

    fn sync(&self, folder: &File) -> io::Result<()> {
        self.faults.step("sync a folder")?;
        folder.sync_all()
    }

    fn find_in(&self, folder: &File, path: &WorkspacePath) -> io::Result<Found> {
        let name = path.file_name();
        let file = match openat(folder, name, FILE, Mode::empty()) {
            Ok(file) => File::from(file),
            Err(Errno::ENOENT) => return Ok(Found::Nothing),
            Err(errno) => {
                let stat = fstatat(folder, name, AtFlags::AT_SYMLINK_NOFOLLOW)?;
                return if self.is_processable(path, &stat)? {
                    Err(errno.into())
                } else {
                    Ok(Found::Unprocessable)
                };
            }
        };
        let stat = nix::sys::stat::fstat(&file)?;
        if !self.is_processable(path, &stat)? {
            return Ok(if kind(&stat) == SFlag::S_IFDIR { Found::Folder } else { Found::Unprocessable });
        }
        Ok(Found::File(OpenFile { file, size: stat.st_size, stamp: stamp(&stat), changed_s: stat.st_ctime }))
    }

    fn is_processable(&self, path: &WorkspacePath, stat: &FileStat) -> io::Result<bool> {
        let fits = |bytes: usize| stat.st_size <= bytes as i64;
        Ok(kind(stat) == SFlag::S_IFREG
            && stat.st_nlink == 1
            && (fits(MAX_FILE_BYTES) || (fits(MAX_LARGE_FILE_BYTES) && (self.is_large)(path)?)))
    }

    fn walk_into(&self, folder: &File, at: Option<&WorkspacePath>, walk: &mut Walk) -> io::Result<()> {
        for entry in Dir::openat(folder, ".", FOLDER, Mode::empty())? {
            let entry = entry?;
            let name = entry.file_name();
            if matches!(name.to_bytes(), b"." | b"..") {
                continue;
            }
            let path = name.to_str().ok().and_then(|name| WorkspacePath::found(at, name));
            let taken = match (path, fstatat(folder, name, AtFlags::AT_SYMLINK_NOFOLLOW)) {
                (Some(path), Ok(stat)) if self.is_processable(&path, &stat)? => {
                    let stamp = stamp(&stat);
                    walk.files.push(WalkedFile { path, size: stat.st_size, stamp, changed_s: stat.st_ctime });
                    true
                }
                (Some(path), Ok(stat)) if kind(&stat) == SFlag::S_IFDIR => {
                    walk.folders.push(path.clone());
                    open_folder(folder, path.file_name())
                        .is_ok_and(|below| self.walk_into(&below, Some(&path), walk).is_ok())
                }
                _ => false,
            };
            walk.unprocessable += usize::from(!taken);
        }
        Ok(())
    }
}
