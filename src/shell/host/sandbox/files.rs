//! The file tools, as a sandbox's clerk performs them.
//!
//! No link is followed, a file is replaced in one step, and never if it differs from what was seen.

use std::fs::{File, Permissions, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::fcntl::{OFlag, openat, renameat};
use nix::sys::stat::{Mode, mkdirat};
use nix::unistd::{UnlinkatFlags, unlinkat};
use serde::{Deserialize, Serialize};

use super::desk::Desk;
use super::paths;
use super::wire::FileTask;
use crate::base::secret::{random_hex, sha256_hex};
use crate::base::text::{excerpt, lines};
use crate::base::{Code, Edit, Refusal};
use crate::shell::actions::FileOperation;
use crate::shell::host::protection::{RESERVED, Standing};

const MAX_FILE_BYTES: usize = 16 << 20;
const MAX_SHOWN_BYTES: usize = 64 << 10;
const DEFAULT_LINES: usize = 2000;
/// Shorter than the gateway waits, so that nothing is written after it has given up.
const LOCK_PATIENCE: Duration = Duration::from_secs(15);

/// A file as an operation left it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileState {
    pub sha256: String,
    pub bytes: usize,
    /// What a read took.
    pub window: Option<ShownLines>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShownLines {
    pub content: String,
    pub first_line: usize,
    pub lines: usize,
    pub total_lines: usize,
    /// Whether a limit of ours, and not the caller's, ended it.
    pub truncated: bool,
}

pub(super) type FileReport = Result<FileState, Refusal>;

/// There is no `desk` under Full access.
pub(super) fn operate(task: &FileTask, mut desk: Option<&mut Desk>) -> FileReport {
    let path = &task.path;
    match &task.operation {
        FileOperation::Read { offset, limit } => {
            let (_, bytes) =
                load(path, OFlag::O_RDONLY)?.ok_or_else(|| refusal(path, &Errno::ENOENT.into()))?;
            let window = window(as_text(path, &bytes)?, *offset, *limit)?;
            Ok(FileState { sha256: sha256_hex(&bytes), bytes: bytes.len(), window: Some(window) })
        }
        FileOperation::Write { content, seen } => {
            let folder = path.parent().unwrap_or(path);
            in_turn(desk.as_deref_mut(), task, path, || Ok(()))?;
            for missing in
                folder.ancestors().take_while(|it| !it.exists()).collect::<Vec<_>>().into_iter().rev()
            {
                in_turn(desk.as_deref_mut(), task, missing, || {
                    make_folder(missing).map_err(|error| refusal(folder, &error))
                })?;
            }
            replace(task, desk, seen.as_deref(), |old| match (old, seen) {
                (Some(_), None) => Err(conflict(path, "exists, and this session has not read it")),
                _ => Ok(content.clone()),
            })
        }
        FileOperation::Edit { old_string, new_string, replace_all, seen } => {
            let edit = Edit {
                old_string: old_string.clone(),
                new_string: new_string.clone(),
                replace_all: *replace_all,
            };
            replace(task, desk, seen.as_deref(), |old| {
                let old = old.ok_or_else(|| refusal(path, &Errno::ENOENT.into()))?;
                edit.apply(as_text(path, old)?, MAX_FILE_BYTES)
            })
        }
    }
}

/// Does `change` if a command could make `path`, while no command can move a folder.
fn in_turn<T>(
    desk: Option<&mut Desk>,
    task: &FileTask,
    path: &Path,
    change: impl FnOnce() -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    let Some(desk) = desk else { return change() };
    desk.begin(false).map_err(|error| refusal(path, &error))?;
    let done = match desk.protection.standing(path) {
        Standing::Free if task.scratch_is_full => Err(refusal(path, &Errno::EDQUOT.into())),
        Standing::Free | Standing::Unlocked | Standing::Ordinary | Standing::InGit => change(),
        // `.git`, as a folder on the way.
        Standing::Vetted(_) if path != task.path => change(),
        _ => Err(refusal(path, &Errno::EACCES.into())),
    };
    desk.end();
    done
}

fn make_folder(path: &Path) -> io::Result<()> {
    let (above, name) = path.parent().zip(path.file_name()).ok_or(Errno::EEXIST)?;
    match mkdirat(paths::open(above, paths::HANDLE)?, name, Mode::from_bits_truncate(0o777)) {
        Err(Errno::EEXIST) => Ok(()),
        made => Ok(made?),
    }
}

fn wait_for_lock(path: &Path) -> io::Result<File> {
    let (folder, began) = (paths::open(path, OFlag::O_RDONLY | OFlag::O_DIRECTORY)?, Instant::now());
    loop {
        match folder.try_lock() {
            Err(TryLockError::WouldBlock) if began.elapsed() < LOCK_PATIENCE => {
                std::thread::sleep(Duration::from_millis(2))
            }
            locked => return Ok(locked.map(|()| folder)?),
        }
    }
}

fn window(text: &str, offset: Option<usize>, limit: Option<usize>) -> Result<ShownLines, Refusal> {
    let (asked, range) = lines(text, offset, limit.or(Some(DEFAULT_LINES)))?;
    let mut content = &asked[..asked.floor_char_boundary(MAX_SHOWN_BYTES)];
    if content.len() < asked.len() {
        // Whole lines where there is one, so that the next read can start where this one ends.
        content = content.rfind('\n').map_or(content, |end| &content[..=end]);
    }
    let more = range.first_line + range.lines <= range.total_lines;
    Ok(ShownLines {
        content: content.to_owned(),
        first_line: range.first_line,
        lines: content.split_inclusive('\n').count(),
        total_lines: range.total_lines,
        truncated: content.len() < asked.len() || (limit.is_none() && more),
    })
}

/// The file's mode and bytes, if it exists. A named pipe is refused, not waited for.
fn load(path: &Path, access: OFlag) -> Result<Option<(u32, Vec<u8>)>, Refusal> {
    let file = match paths::open(path, access | OFlag::O_NONBLOCK | OFlag::O_NOCTTY) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        opened => opened.map_err(|error| refusal(path, &error))?,
    };
    let metadata = file.metadata().map_err(|error| refusal(path, &error))?;
    if !metadata.is_file() {
        return Err(refusal(path, &Errno::EISDIR.into()));
    }
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(|error| refusal(path, &error))?;
    if bytes.len() > MAX_FILE_BYTES {
        let message = format!("{} is larger than 16 MiB. Use bash, with `head` or `sed`.", shown(path));
        return Err(Refusal::new(Code::TooLarge, message));
    }
    Ok(Some((metadata.mode(), bytes)))
}

fn replace(
    task: &FileTask,
    desk: Option<&mut Desk>,
    seen: Option<&str>,
    new_text: impl FnOnce(Option<&[u8]>) -> Result<String, Refusal>,
) -> FileReport {
    let path = &task.path;
    let failed = |error: io::Error| refusal(path, &error);
    let (above, name) = path.parent().zip(path.file_name()).ok_or_else(|| failed(Errno::EISDIR.into()))?;
    // The file tools of all sessions take turns. Commands do not, hence the second look below.
    let folder = wait_for_lock(above).map_err(failed)?;
    // Opening it for writing makes a file that bash could not overwrite fail here too.
    let old = load(path, OFlag::O_RDWR)?;
    let changed = || conflict(path, "has changed since this session read it");
    if old.as_ref().zip(seen).is_some_and(|((_, bytes), seen)| sha256_hex(bytes) != seen) {
        return Err(changed());
    }
    let text = new_text(old.as_ref().map(|(_, bytes)| bytes.as_slice()))?;

    let draft = format!("{RESERVED}{}", random_hex::<8>());
    let written = write_draft(&folder, &draft, &text, old.as_ref().map(|(mode, _)| *mode)).map_err(failed);
    let committed = written.and_then(|()| {
        in_turn(desk, task, path, || {
            if load(path, OFlag::O_RDONLY)? != old {
                return Err(changed());
            }
            // By its name once more, since it is the name that was judged.
            let named = paths::open(above, paths::HANDLE).map_err(failed)?;
            renameat(&folder, draft.as_str(), &named, name).map_err(|error| failed(error.into()))
        })
    });
    if committed.is_err() {
        unlinkat(&folder, draft.as_str(), UnlinkatFlags::NoRemoveDir).ok();
    }
    committed?;
    folder.sync_all().map_err(failed)?;
    Ok(FileState { sha256: sha256_hex(&text), bytes: text.len(), window: None })
}

fn write_draft(folder: &File, name: &str, text: &str, mode: Option<u32>) -> io::Result<()> {
    let flags = OFlag::O_WRONLY | OFlag::O_CREAT | OFlag::O_EXCL | OFlag::O_CLOEXEC;
    let at_first = Mode::from_bits_truncate(if mode.is_some() { 0o600 } else { 0o666 });
    let mut draft = File::from(openat(folder, name, flags, at_first)?);
    draft.write_all(text.as_bytes())?;
    mode.map(|mode| draft.set_permissions(Permissions::from_mode(mode & 0o777))).transpose()?;
    draft.sync_all()
}

fn as_text<'a>(path: &Path, bytes: &'a [u8]) -> Result<&'a str, Refusal> {
    std::str::from_utf8(bytes).map_err(|error| {
        let at = error.valid_up_to();
        Refusal::new(
            Code::NotText,
            format!("{} is not UTF-8 at byte {at}. Use bash, with `iconv` or `xxd`.", shown(path)),
        )
    })
}

fn conflict(path: &Path, how: &str) -> Refusal {
    Refusal::new(
        Code::RevisionConflict,
        format!("{} {how}, so it was left alone. Read it, then try again.", shown(path)),
    )
}

fn refusal(path: &Path, error: &io::Error) -> Refusal {
    let (code, why) = match Errno::from_raw(error.raw_os_error().unwrap_or_default()) {
        Errno::ENOENT => (Code::NotFound, "does not exist. Look for it with bash and `ls`.".to_owned()),
        Errno::EISDIR | Errno::ENXIO => {
            (Code::PathConflict, "is not a regular file. Name one, or use bash.".to_owned())
        }
        Errno::ENOTDIR | Errno::EEXIST => {
            (Code::PathConflict, "has a file where a folder should be.".to_owned())
        }
        _ if error.kind() == io::ErrorKind::WouldBlock => {
            (Code::TimedOut, "lies in a folder that stays locked. Try again.".to_owned())
        }
        Errno::EDQUOT => {
            (Code::QuotaExceeded, "does not fit. Delete files in /tmp and $XDG_CACHE_HOME.".to_owned())
        }
        Errno::ENAMETOOLONG => (Code::InvalidPath, "has a name that is too long.".to_owned()),
        Errno::ELOOP => (Code::SandboxDenied, "became a link while the call ran. Try again.".to_owned()),
        Errno::EACCES | Errno::EPERM | Errno::EROFS | Errno::EBUSY => (
            Code::SandboxDenied,
            format!("is closed to you by the sandbox or by its own permissions: {error}."),
        ),
        _ => (Code::StorageFailed, format!("could not be used: {error}.")),
    };
    Refusal::new(code, format!("{} {why}", shown(path)))
}

fn shown(path: &Path) -> String {
    excerpt(&path.to_string_lossy())
}
