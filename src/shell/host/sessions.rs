//! Shell sessions on disk: `shell_sessions/<id>.json`, and a locked file under `live/` for each
//! connection that is using one, and an empty file under `left/`, dated by its last use, for each that a new
//! connection might take up.
//!
//! The record is the only truth about a session, so a change made through any gateway binds the
//! next call in all of them. The kernel drops a dead process's locks, so `live/` never lies.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::base::secret::random_hex;
use crate::base::{Code, Refusal, ShellSessionId};
use crate::guard::Permit;
use crate::home::{Access, FileLock, Home, PATIENCE, Preset, durable, set_key};
use crate::sessions::{EndSession, PauseSession, SessionListing, no_such_session};
use crate::shell::actions::{
    ChangePreset, ForgetShell, OpenShell, Opening, SetDefault, SetPreset, StoredShell,
};
use crate::shell::session::ShellSession;

const VERSION: u32 = 1;
/// Starts the ending of a hold that no client is behind.
const NO_CLIENT: &str = "left-";
/// Far longer than any session can be taken up.
const LEFT_KEPT: SignedDuration = SignedDuration::from_hours(1);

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

impl Hold {
    pub fn has_client(&self) -> bool {
        is_a_clients(&self.path)
    }

    pub fn set_has_client(&mut self, has_client: bool) {
        if has_client != self.has_client() {
            let mark = if has_client { "" } else { NO_CLIENT };
            let path = self.path.with_extension(format!("{mark}{}", random_hex::<8>()));
            if fs::rename(&self.path, &path).is_ok() {
                self.path = path;
            }
        }
    }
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

/// Stores the session if it is fresh or taken up, and holds it. `None` if another connection took it up first.
pub fn open(home: &Home, permit: Permit<OpenShell>) -> Result<Option<Hold>, Refusal> {
    let OpenShell { setting, opening } = permit.into_action();
    let (session, failed) = (setting.session, |cause| Refusal::storage("store the shell session", cause));
    let (_turn, record) = (lock(home).map_err(failed)?, record_file(home, &session.id));
    match opening {
        Opening::Fresh if !record.try_exists().map_err(failed)? => store(home, &session).map_err(failed)?,
        Opening::Fresh | Opening::Resumed => {}
        Opening::TakenUp(_) => {
            let is_as_decided = |it: &ShellSession| {
                (it.taken_up + 1, it.chosen) == (session.taken_up, session.chosen)
                    && !has_client(home, &it.id)
            };
            let Some(stored) = load(home, &session.id)?.filter(is_as_decided) else { return Ok(None) };
            let ShellSession { preset, taken_up, taken_by, .. } = session.clone();
            store(home, &ShellSession { preset, taken_up, taken_by, ..stored }).map_err(failed)?;
        }
    }
    let hold = || {
        File::open(record)?.set_modified(SystemTime::now())?;
        fs::remove_file(left_file(home, &session.id)).ok();
        let is_the_run = matches!(opening, Opening::Fresh) && session.run_token.is_some();
        let holder = if is_the_run { "run".to_owned() } else { random_hex::<8>() };
        let path = folder(home).join(format!("live/{}.{holder}", session.id));
        let lock = File::options().write(true).create_new(true).mode(0o600).open(&path)?;
        lock.lock()?;
        Ok::<_, io::Error>(Some(Hold { path, _lock: lock }))
    };
    hold().map_err(failed)
}

fn left_file(home: &Home, id: &ShellSessionId) -> PathBuf {
    folder(home).join("left").join(id.as_str())
}

/// Puts the session among those that a new connection asks about. Without this it can still be resumed.
pub fn note_use(home: &Home, id: &ShellSessionId, now: Timestamp) {
    let note = || {
        let file =
            File::options().write(true).create(true).truncate(false).mode(0o600).open(left_file(home, id))?;
        file.set_modified(now.try_into().map_err(io::Error::other)?)
    };
    if let Err(cause) = note() {
        tracing::debug!(%cause, session = %id, "will not be taken up");
    }
}

pub fn noted_use(home: &Home, id: &ShellSessionId) -> Option<Timestamp> {
    fs::metadata(left_file(home, id)).and_then(|file| file.modified()).ok()?.try_into().ok()
}

/// Those sessions with their last use, the latest first. It clears away old notes.
pub fn noted(home: &Home, now: Timestamp) -> Vec<(Timestamp, ShellSessionId)> {
    let read = |entry: fs::DirEntry| {
        let id = id_of(&entry.path())?;
        let used = noted_use(home, &id)?;
        if now.duration_since(used) > LEFT_KEPT {
            fs::remove_file(entry.path()).ok();
            return None;
        }
        Some((used, id))
    };
    let entries = fs::read_dir(folder(home).join("left")).into_iter().flatten().flatten();
    let mut noted: Vec<_> = entries.filter_map(read).collect();
    noted.sort_by_key(|(used, _)| std::cmp::Reverse(*used));
    noted
}

/// Whether a client is using the session, through any gateway. In doubt one is.
pub fn has_client(home: &Home, id: &ShellSessionId) -> bool {
    let Ok(holds) = fs::read_dir(folder(home).join("live")) else { return true };
    let mut holds = holds.flatten().map(|entry| entry.path());
    holds.any(|path| id_of(&path).as_ref() == Some(id) && is_a_clients(&path) && is_held(&path))
}

fn is_a_clients(hold: &Path) -> bool {
    hold.extension().is_some_and(|holder| !holder.to_string_lossy().starts_with(NO_CLIENT))
}

/// The session that the bridge with this key took up.
pub fn taken_by(home: &Home, key: &ShellSessionId) -> Option<ShellSessionId> {
    records(home).find(|session| session.taken_by.as_ref() == Some(key)).map(|session| session.id)
}

/// Those that can be read.
fn records(home: &Home) -> impl Iterator<Item = ShellSession> {
    let entries = fs::read_dir(folder(home)).into_iter().flatten().flatten();
    entries.filter_map(|entry| load(home, &id_of(&entry.path())?).ok()?)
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

/// The sessions that a client, a job or a `cedarchest run` is using.
pub fn list(home: &Home, _: &SessionListing) -> Result<BTreeSet<ShellSessionId>, Refusal> {
    live(home)
}

/// The widest preset among the sessions that the employee of a stopped one could take up.
pub fn widest_preset(home: &Home, permit: &Permit<EndSession>) -> Option<Preset> {
    records(home)
        .filter(|it| it.employee == permit.action().employee && !it.stopped)
        .map(|it| it.preset)
        .max()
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
        (session.preset, session.chosen) = (preset, Some(preset));
        Ok(())
    })
}

pub fn set_preset(home: &Home, permit: &Permit<SetPreset>) -> Result<(), Refusal> {
    let action = permit.action();
    let set = |session: &mut ShellSession| {
        // A narrowing may be stored late, after a further one.
        session.preset = if action.narrows() { action.preset.min(session.preset) } else { action.preset };
        session.chosen.take_if(|chosen| *chosen < session.preset);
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
    durable::create_dirs(&folder(home).join("left"))?;
    FileLock::acquire(File::open(folder(home))?, Access::Exclusive, patience)
}
