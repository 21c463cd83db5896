//! Shell sessions on disk: `shell_sessions/<id>.json`, and a locked file under `live/` for each
//! process that is using one.
//!
//! The record is the only truth about a session, so a change made through any gateway binds the
//! next call in all of them. The kernel drops a dead process's locks, so `live/` never lies.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::secret::random_hex;
use crate::base::{Code, Refusal, ShellSessionId};
use crate::guard::Permit;
use crate::home::{Access, FileLock, Home, PATIENCE, Preset, durable, set_key};
use crate::sessions::{EndSession, ListSessions, PauseSession, no_such_session};
use crate::shell::actions::{ChangePreset, ForgetShell, OpenShell, SetDefault, SetPreset, StoredShell};
use crate::shell::session::ShellSession;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Record<S> {
    version: u32,
    session: S,
}

/// Shows a session as live for as long as it exists.
pub struct Hold {
    path: PathBuf,
    _lock: File,
}

impl Drop for Hold {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
    }
}

fn folder(home: &Home) -> PathBuf {
    home.root().join("shell_sessions")
}

fn record_file(home: &Home, id: &ShellSessionId) -> PathBuf {
    folder(home).join(format!("{id}.json"))
}

pub fn load(home: &Home, id: &ShellSessionId) -> Result<Option<ShellSession>, Refusal> {
    let read = || {
        let bytes = match fs::read(record_file(home, id)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            bytes => bytes?,
        };
        let record: Record<serde_json::Value> = serde_json::from_slice(&bytes)?;
        if record.version > VERSION {
            return Err(io::Error::other(format!(
                "it has format {}, from a newer cedarchest",
                record.version
            )));
        }
        Ok(Some(serde_json::from_value(record.session)?))
    };
    read().map_err(|cause| Refusal::storage(format_args!("read shell_sessions/{id}.json"), cause))
}

/// Stores the session if it is fresh, and holds it.
pub fn open(home: &Home, permit: Permit<OpenShell>) -> Result<Hold, Refusal> {
    let OpenShell { setting, fresh } = permit.into_action();
    let session = setting.session;
    let open = || {
        let _turn = lock(home)?;
        let record = record_file(home, &session.id);
        if fresh && !record.try_exists()? {
            store(home, &session)?;
        }
        File::open(record)?.set_modified(SystemTime::now())?;
        let holder = if fresh && session.run_token.is_some() { "run".to_owned() } else { random_hex::<8>() };
        let path = folder(home).join(format!("live/{}.{holder}", session.id));
        let lock = File::options().write(true).create_new(true).mode(0o600).open(&path)?;
        lock.lock()?;
        Ok::<_, io::Error>(Hold { path, _lock: lock })
    };
    open().map_err(|cause| Refusal::storage("store the shell session", cause))
}

/// The sessions that some process holds. It clears away what dead ones left.
fn live(home: &Home) -> Result<BTreeSet<ShellSessionId>, Refusal> {
    let list = || {
        let mut live = BTreeSet::new();
        if !folder(home).try_exists()? {
            return Ok(live);
        }
        // An operator who looks for a session to stop does not wait for a frozen process.
        let turn = lock_within(home, Duration::ZERO);
        for entry in fs::read_dir(folder(home).join("live"))? {
            let path = entry?.path();
            if is_held(&path) {
                live.extend(id_of(&path));
            } else if turn.is_ok() {
                fs::remove_file(path).ok();
            }
        }
        Ok::<_, io::Error>(live)
    };
    list().map_err(|cause| Refusal::storage("list the shell sessions", cause))
}

/// Whether the `cedarchest run` that started this session still runs.
pub fn run_is_alive(home: &Home, id: &ShellSessionId) -> bool {
    is_held(&folder(home).join(format!("live/{id}.run")))
}

fn is_held(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(fs::TryLockError::WouldBlock)))
}

fn id_of(path: &Path) -> Option<ShellSessionId> {
    path.file_stem()?.to_str()?.parse().ok()
}

/// The facts about every record.
pub fn stored(home: &Home) -> Result<Vec<(ShellSessionId, StoredShell)>, Refusal> {
    let live = live(home)?;
    let facts = |entry: fs::DirEntry| {
        let (id, modified) = (id_of(&entry.path())?, entry.metadata().and_then(|file| file.modified()).ok()?);
        let stored = StoredShell {
            last_used: Timestamp::try_from(modified).ok()?.as_millisecond(),
            held: live.contains(&id),
        };
        Some((id, stored))
    };
    Ok(fs::read_dir(folder(home)).into_iter().flatten().flatten().filter_map(facts).collect())
}

pub fn forget(home: &Home, permit: Permit<ForgetShell>) {
    fs::remove_file(record_file(home, &permit.into_action().id)).ok();
}

/// The sessions that a client or a `cedarchest run` is using.
pub fn list(home: &Home, _: &Permit<ListSessions>) -> Result<BTreeSet<ShellSessionId>, Refusal> {
    live(home)
}

/// The widest preset among the sessions that the employee of a stopped one could take up.
pub fn widest_preset(home: &Home, permit: &Permit<EndSession>) -> Option<Preset> {
    let records = fs::read_dir(folder(home)).into_iter().flatten().flatten();
    let sessions = records.filter_map(|entry| load(home, &id_of(&entry.path())?).ok()?);
    sessions.filter(|it| it.employee == permit.action().employee && !it.stopped).map(|it| it.preset).max()
}

pub fn count(home: &Home) -> Result<usize, Refusal> {
    Ok(live(home)?.len())
}

pub fn change_preset(home: &Home, permit: Permit<ChangePreset>) -> Result<ShellSession, Refusal> {
    let ChangePreset { setting, preset } = permit.into_action();
    update(home, &setting.session.id, |session| {
        // What was narrowing a moment ago would be widening, had an Admin just narrowed further.
        if session.preset < setting.session.preset {
            return Err(Refusal::new(Code::Conflict, "The preset has just been changed. Look at it again."));
        }
        session.preset = preset;
        Ok(())
    })
}

pub fn set_preset(home: &Home, permit: &Permit<SetPreset>) -> Result<(), Refusal> {
    let action = permit.action();
    let set = |session: &mut ShellSession| {
        // A narrowing may be stored late, after a further one.
        session.preset = if action.narrows() { action.preset.min(session.preset) } else { action.preset };
        Ok(())
    };
    update(home, &action.session.id, set).map(drop)
}

/// Clears a pause that is the session's own.
pub fn resume(home: &Home, permit: &Permit<PauseSession>) -> Result<(), Refusal> {
    let resume = |session: &mut ShellSession| {
        session.paused = false;
        Ok(())
    };
    update(home, &permit.action().session.id.parse()?, resume).map(drop)
}

pub fn stop(home: &Home, permit: &Permit<EndSession>) -> Result<(), Refusal> {
    let stop = |session: &mut ShellSession| {
        session.stopped = true;
        Ok(())
    };
    let id = permit.action().session.id.parse()?;
    let _ = stop_in_place(&record_file(home, &id));
    update(home, &id, stop).map(drop)
}

/// Needs neither the lock nor room on the disk, so other processes see a stop at once. The lock's holder may undo it.
fn stop_in_place(record: &Path) -> io::Result<()> {
    let file = File::options().read(true).write(true).open(record)?;
    let at = io::read_to_string(&file)?.find(r#""stopped":false"#);
    at.map_or(Ok(()), |at| file.write_all_at(br#""stopped":true "#, at as u64))
}

pub fn set_default(home: &Home, permit: Permit<SetDefault>) -> Result<(), Refusal> {
    let preset = permit.into_action().preset.to_string();
    set_key(home, &home.config_file(), &["permission", "default_preset"], preset)
        .map_err(|cause| Refusal::storage("change config.toml", cause))
}

fn update(
    home: &Home,
    id: &ShellSessionId,
    change: impl FnOnce(&mut ShellSession) -> Result<(), Refusal>,
) -> Result<ShellSession, Refusal> {
    let failed = |cause| Refusal::storage(format_args!("change shell_sessions/{id}.json"), cause);
    let _turn = lock(home).map_err(failed)?;
    let mut session = load(home, id)?.ok_or_else(no_such_session)?;
    change(&mut session)?;
    store(home, &session).map_err(failed)?;
    Ok(session)
}

fn store(home: &Home, session: &ShellSession) -> io::Result<()> {
    durable::replace_file(
        &record_file(home, &session.id),
        serde_json::to_vec(&Record { version: VERSION, session })?,
    )
}

/// Held while records or holds change, by whichever process.
fn lock(home: &Home) -> io::Result<FileLock> {
    lock_within(home, PATIENCE)
}

fn lock_within(home: &Home, patience: Duration) -> io::Result<FileLock> {
    durable::create_dirs(&folder(home).join("live"))?;
    FileLock::acquire(File::open(folder(home))?, Access::Exclusive, patience)
}
