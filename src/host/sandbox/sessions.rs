//! Shell sessions on disk: `shell_sessions/<id>.json`, and a locked file under `live/` for each
//! process that is using one.
//!
//! The record is the only truth about a session, so a change made through any gateway binds the
//! next call in all of them. The kernel drops a dead process's locks, so `live/` never lies.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::config::Home;
use crate::domain::secret::random_hex;
use crate::domain::shell::{
    ChangePreset, Open, SetDefault, SetPreset, ShellSession, ShellSessionId, Steer, SteerSession,
};
use crate::domain::{Code, Refusal};
use crate::host::durable;
use crate::host::lock::{Access, FileLock, PATIENCE};
use crate::policy::Permit;

const VERSION: u32 = 1;

/// A session that nobody has taken up for this long is forgotten.
const KEPT_FOR: Duration = Duration::from_hours(30 * 24);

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
pub fn open(home: &Home, permit: Permit<Open>) -> Result<Hold, Refusal> {
    let Open { setting, fresh } = permit.into_action();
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
pub fn live(home: &Home) -> Result<BTreeSet<ShellSessionId>, Refusal> {
    let list = || {
        let mut live = BTreeSet::new();
        if !folder(home).try_exists()? {
            return Ok(live);
        }
        let _turn = lock(home)?;
        for entry in fs::read_dir(folder(home).join("live"))? {
            let path = entry?.path();
            if is_held(&path) {
                live.extend(id_of(&path));
            } else {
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

/// Removes the records of sessions that are long out of use.
pub fn forget_unused(home: &Home) -> Result<(), Refusal> {
    let live = live(home)?;
    for entry in fs::read_dir(folder(home)).into_iter().flatten().flatten() {
        let age = entry.metadata().and_then(|file| file.modified()).ok().and_then(|at| at.elapsed().ok());
        if age.is_some_and(|age| age > KEPT_FOR) && id_of(&entry.path()).is_some_and(|id| !live.contains(&id))
        {
            fs::remove_file(entry.path()).ok();
        }
    }
    Ok(())
}

pub fn change_preset(home: &Home, permit: Permit<ChangePreset>) -> Result<ShellSession, Refusal> {
    let ChangePreset { setting, preset } = permit.into_action();
    update(home, &setting.session.id, |session| {
        // What was narrowing a moment ago would be widening, had an Admin just narrowed further.
        if session.preset != setting.session.preset {
            return Err(Refusal::new(Code::Conflict, "The preset has just been changed. Look at it again."));
        }
        session.preset = preset;
        Ok(())
    })
}

pub fn set_preset(home: &Home, permit: Permit<SetPreset>) -> Result<ShellSession, Refusal> {
    let SetPreset { session, preset, .. } = permit.into_action();
    update(home, &session.id, |session| {
        session.preset = preset;
        Ok(())
    })
}

pub fn steer(home: &Home, permit: Permit<SteerSession>) -> Result<ShellSession, Refusal> {
    let SteerSession { session, steer, .. } = permit.into_action();
    update(home, &session.id, |session| {
        match steer {
            Steer::Pause | Steer::Resume => session.paused = steer == Steer::Pause,
            Steer::Stop => session.stopped = true,
        }
        Ok(())
    })
}

/// Changes one key of `config.toml` and keeps the rest, comments included.
pub fn set_default(home: &Home, permit: Permit<SetDefault>) -> Result<(), Refusal> {
    let preset = <&str>::from(permit.into_action().preset);
    let set = || {
        let _turn = lock(home)?;
        // The file may be a link into a folder under version control.
        let file = super::resolve(&home.config_file())?.real;
        let text = if file.try_exists()? { fs::read_to_string(&file)? } else { String::new() };
        let mut document: toml_edit::DocumentMut = text.parse().map_err(io::Error::other)?;
        let section = document.entry("permission").or_insert(toml_edit::table()).as_table_like_mut();
        let section = section.ok_or_else(|| io::Error::other("`permission` is not a table"))?;
        let item = section.entry("default_preset").or_insert(toml_edit::value(preset));
        let mut value = toml_edit::Value::from(preset);
        *value.decor_mut() = item.as_value().map(|old| old.decor().clone()).unwrap_or_default();
        *item = value.into();
        durable::replace_file(&file, document.to_string())
    };
    set().map_err(|cause| Refusal::storage("change config.toml", cause))
}

fn update(
    home: &Home,
    id: &ShellSessionId,
    change: impl FnOnce(&mut ShellSession) -> Result<(), Refusal>,
) -> Result<ShellSession, Refusal> {
    let failed = |cause| Refusal::storage(format_args!("change shell_sessions/{id}.json"), cause);
    let _turn = lock(home).map_err(failed)?;
    let mut session = load(home, id)?.ok_or_else(|| failed(ErrorKind::NotFound.into()))?;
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
    durable::create_dirs(&folder(home).join("live"))?;
    FileLock::acquire(File::open(folder(home))?, Access::Exclusive, PATIENCE)
}
