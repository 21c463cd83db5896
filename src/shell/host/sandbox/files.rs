//! The file tools, as a sandbox's clerk performs them.
//!
//! No link is followed. A file keeps all but its text, and is left alone if it differs from what was seen.

use std::fs::{File, Metadata, TryLockError};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::fcntl::OFlag;
use nix::sys::stat::{Mode, mkdirat};
use serde::{Deserialize, Serialize};

use super::desk::Desk;
use super::draft::{Draft, can_be_matched, overwrite};
use super::wire::FileTask;
use super::{hard_links, paths};
use crate::base::pictures::{ShownImage, picture};
use crate::base::secret::{Hashed, sha256_hex};
use crate::base::text::{bytes_without_bom, excerpt, is_crlf, plain_text};
use crate::base::{Code, Edit, FileWindow, Refusal, fit};
use crate::blobs::hash_of;
use crate::home::Stamp;
use crate::shell::actions::FileOperation;
use crate::shell::host::protection::Standing;

const MAX_FILE_BYTES: usize = 16 << 20;
const DEFAULT_LINES: usize = 2000;
/// Shorter than the gateway waits, so that nothing is written after it has given up.
const LOCK_PATIENCE: Duration = Duration::from_secs(15);

/// A file as an operation left it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileState {
    pub sha256: String,
    pub bytes: usize,
    /// What a read took.
    pub shown: Option<Shown>,
    /// What was done that the caller may not expect.
    pub notice: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Shown {
    Text(String, FileWindow),
    Image(ShownImage),
    /// The file counts as seen all the same, so that it can be replaced.
    Nothing(Refusal),
}

/// A content that does not pass through a message.
pub type FileStream = Box<dyn Read + Send>;

pub(super) type FileReport = Result<FileState, Refusal>;

/// There is no `desk` under Full access. `stream` is what a `Put` reads, and what an `Open` leaves.
pub(super) fn operate(task: &FileTask, mut desk: Option<&mut Desk>, stream: &mut Option<File>) -> FileReport {
    let path = &task.path;
    match &task.operation {
        FileOperation::Read { offset, column, limit } => {
            let (_, bytes) =
                load(path, OFlag::O_RDONLY)?.ok_or_else(|| refusal(path, &Errno::ENOENT.into()))?;
            let (shown, notice) = match plain_text(&bytes) {
                Ok(text) => {
                    let (asked, mut window) = FileWindow::on(text, *offset, *column, *limit)?;
                    let room =
                        fit::ROOM.saturating_sub(fit::size(&path.to_string_lossy())).max(fit::ROOM / 4);
                    let content = window.cut(asked, limit.unwrap_or(DEFAULT_LINES), room);
                    (Shown::Text(content.to_owned(), window), None)
                }
                Err(why) => other_than_text(path, &bytes, &why),
            };
            Ok(FileState { sha256: sha256_hex(&bytes), bytes: bytes.len(), shown: Some(shown), notice })
        }
        FileOperation::Open => {
            let (file, found) =
                open(path, OFlag::O_RDONLY)?.ok_or_else(|| refusal(path, &Errno::ENOENT.into()))?;
            *stream = Some(file);
            Ok(FileState { sha256: String::new(), bytes: found.len() as usize, shown: None, notice: None })
        }
        FileOperation::Put { size, sha256, seen } => {
            make_way(desk.as_deref_mut(), task)?;
            let content = stream.take().ok_or_else(|| refusal(path, &Errno::EMFILE.into()))?;
            put(task, desk, content.take(*size), sha256, seen.as_deref())?;
            Ok(FileState { sha256: sha256.clone(), bytes: *size as usize, shown: None, notice: None })
        }
        FileOperation::Write { content, seen } => {
            make_way(desk.as_deref_mut(), task)?;
            replace(task, desk, seen.as_deref(), |old| match (old, seen) {
                (Some(_), None) => Err(conflict(path, "exists, and this session has not read it")),
                _ => Ok((content.clone(), old.and_then(|old| lost_form(old, content.as_bytes())))),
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
                let text = plain_text(old).map_err(|why| {
                    not_text(path, &why, "It is unchanged. Use bash, with `iconv` to convert it, or `sed`")
                })?;
                Ok((edit.apply(text, MAX_FILE_BYTES)?, None))
            })
        }
    }
}

fn make_way(mut desk: Option<&mut Desk>, task: &FileTask) -> Result<(), Refusal> {
    let folder = task.path.parent().unwrap_or(&task.path);
    in_turn(desk.as_deref_mut(), task, &task.path, || Ok(()))?;
    let missing: Vec<_> = folder.ancestors().take_while(|it| !it.exists()).collect();
    missing.into_iter().rev().try_for_each(|missing| {
        in_turn(desk.as_deref_mut(), task, missing, || {
            make_folder(missing).map_err(|error| refusal(folder, &error))
        })
    })
}

/// As [`replace`], for a content of any size. It always takes a draft, so other names of the file keep what they had.
fn put(
    task: &FileTask,
    desk: Option<&mut Desk>,
    content: impl Read,
    sha256: &str,
    seen: Option<&str>,
) -> Result<(), Refusal> {
    let path = &task.path;
    let failed = |error: io::Error| refusal(path, &error);
    let (above, name) = path.parent().zip(path.file_name()).ok_or_else(|| failed(Errno::EISDIR.into()))?;
    let (folder, old) = (wait_for_lock(above).map_err(failed)?, open(path, OFlag::O_RDWR)?);
    let unseen = || {
        let message = format!(
            "{} exists, and is not as this session last saw it, so it was left alone. Name another path, or first \
             remove it with bash.",
            shown(path)
        );
        Refusal::new(Code::RevisionConflict, message)
    };
    if let Some((old, _)) = &old {
        let read = hash_of(old).map_err(failed)?;
        if read.sha256() == sha256 {
            return Ok(());
        } else if Some(read.sha256().as_str()) != seen {
            return Err(unseen());
        }
    }
    let mut content = Hashed::new(content);
    let draft = Draft::write(&folder, &mut content, old.is_some()).map_err(failed)?;
    if content.sha256() != sha256 {
        return Err(failed(io::ErrorKind::UnexpectedEof.into()));
    }
    // Where the owner cannot be kept, the file stays private to whoever may write it.
    old.iter().for_each(|(old, _)| drop(draft.take_after(old)));
    draft.sync().map_err(failed)?;
    in_turn(desk, task, path, || {
        let stamp = |file: &Option<(File, Metadata)>| file.as_ref().map(|(_, found)| Stamp::of(found));
        if stamp(&open(path, OFlag::O_RDWR)?) != stamp(&old) {
            return Err(unseen());
        }
        draft
            .rename(&paths::open(above, paths::HANDLE).map_err(failed)?, name)
            .map_err(|error| failed(error.into()))
    })?;
    folder.sync_all().map_err(failed)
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

fn other_than_text(path: &Path, bytes: &[u8], why: &str) -> (Shown, Option<String>) {
    let refused = |why: &str, tools: &str| {
        let way_on = format!("Use bash, with {tools}; or replace all of it with `write`, which now can");
        (Shown::Nothing(not_text(path, why, &way_on)), None)
    };
    match picture(bytes) {
        Some(Ok(image)) => {
            let notice = image.notice();
            (Shown::Image(image), notice)
        }
        Some(Err(error)) => {
            let cause = excerpt(&error.to_string());
            refused(&format!("is an image that is damaged or too large to show: {cause}"), "an image tool")
        }
        None => refused(why, "`file`, `iconv` or `xxd`"),
    }
}

/// A write stores its text as given, so it says what a model is apt to drop unawares.
fn lost_form(old: &[u8], new: &[u8]) -> Option<&'static str> {
    let has_bom = |text: &[u8]| bytes_without_bom(text).len() < text.len();
    if is_crlf(old) && new.contains(&b'\n') && !is_crlf(new) {
        return Some(
            "The file had CRLF line ends, and now has LF, as given. `edit` keeps a file's line ends.",
        );
    }
    (has_bom(old) && !has_bom(new)).then_some("The file had a byte order mark, and the text given has none.")
}

/// The file, if it exists. A named pipe is refused, not waited for.
fn open(path: &Path, access: OFlag) -> Result<Option<(File, Metadata)>, Refusal> {
    let file = match paths::open(path, access | OFlag::O_NONBLOCK | OFlag::O_NOCTTY) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        opened => opened.map_err(|error| refusal(path, &error))?,
    };
    let metadata = file.metadata().map_err(|error| refusal(path, &error))?;
    if !metadata.is_file() {
        return Err(refusal(path, &Errno::EISDIR.into()));
    }
    Ok(Some((file, metadata)))
}

fn load(path: &Path, access: OFlag) -> Result<Option<(File, Vec<u8>)>, Refusal> {
    let (Some((file, _)), mut bytes) = (open(path, access)?, Vec::new()) else { return Ok(None) };
    (&file).take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(|error| refusal(path, &error))?;
    if bytes.len() > MAX_FILE_BYTES {
        let message = format!("{} is larger than 16 MiB. Use bash, with `head` or `sed`.", shown(path));
        return Err(Refusal::new(Code::TooLarge, message));
    }
    Ok(Some((file, bytes)))
}

fn replace(
    task: &FileTask,
    mut desk: Option<&mut Desk>,
    seen: Option<&str>,
    new_text: impl FnOnce(Option<&[u8]>) -> Result<(String, Option<&'static str>), Refusal>,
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
    let old_bytes = old.as_ref().map(|(_, bytes)| bytes.as_slice());
    let (text, notice) = new_text(old_bytes)?;

    let mut draft = match Draft::write(&folder, text.as_bytes(), old.is_some()) {
        // A file can be open to change in a folder that is not.
        Err(error) if old.is_some() && error.kind() == io::ErrorKind::PermissionDenied => None,
        draft => Some(draft.map_err(failed)?),
    };
    let is_alike = draft
        .as_ref()
        .is_some_and(|draft| old.as_ref().is_none_or(|(old, _)| draft.take_after(old).unwrap_or(false)));
    draft.iter().try_for_each(Draft::sync).map_err(failed)?;
    let was = old.as_ref().map(|(old, _)| old.metadata()).transpose().map_err(failed)?;
    let linked = was.as_ref().filter(|was| was.nlink() > 1);
    // A package manager's store is linked into many projects, and must not change with one of them.
    let leaves_links = linked
        .zip(desk.as_deref_mut())
        .is_some_and(|(was, desk)| !hard_links::are_all_writable(&mut desk.protection, path, was));
    in_turn(desk, task, path, || {
        let now = load(path, OFlag::O_RDWR)?;
        let is = now.as_ref().map(|(now, _)| now.metadata()).transpose().map_err(failed)?;
        let identity = |file: &Metadata| (file.dev(), file.ino(), file.nlink());
        if now.as_ref().map(|(_, bytes)| bytes.as_slice()) != old_bytes
            || is.as_ref().map(identity) != was.as_ref().map(identity)
        {
            return Err(changed());
        }
        let can_replace = is_alike && (leaves_links || was.as_ref().is_none_or(can_be_matched));
        if let Some(draft) = draft.as_ref().filter(|_| can_replace) {
            // By its name once more, since it is the name that was judged.
            match draft.rename(&paths::open(above, paths::HANDLE).map_err(failed)?, name) {
                // The file is a mount of its own.
                Err(Errno::EBUSY) => {}
                renamed => return renamed.map_err(|error| failed(error.into())),
            }
        }
        let (file, bytes) = now.filter(|_| !leaves_links).ok_or_else(|| entangled(path))?;
        draft.iter_mut().try_for_each(Draft::keep_through_a_crash).map_err(failed)?;
        overwrite(&file, &bytes, text.as_bytes()).map_err(failed)
    })?;
    drop(draft);
    folder.sync_all().map_err(failed)?;
    let unlinked = "The file had a hard link that you cannot write, which keeps the old text.";
    let notice = leaves_links.then_some(unlinked).or(notice).map(String::from);
    Ok(FileState { sha256: sha256_hex(&text), bytes: text.len(), shown: None, notice })
}

fn not_text(path: &Path, why: &str, way_on: &str) -> Refusal {
    Refusal::new(Code::NotText, format!("{} {why}. {way_on}.", shown(path)))
}

fn entangled(path: &Path) -> Refusal {
    let message = format!(
        "{} has a hard link that you cannot write, and a copy would lose its owner, group or attributes. It is \
         unchanged. To accept that loss, copy it with bash and move the copy over it.",
        shown(path)
    );
    Refusal::new(Code::PathConflict, message)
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
