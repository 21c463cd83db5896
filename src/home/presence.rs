//! This gateway's presence in the home: its own locked file, and the instance lock if it can get it.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use tempfile::NamedTempFile;

use super::durable;
use super::gateways::GatewayRecord;
use super::layout::Home;
use super::lock::{Access, FileLock};
use crate::base::{Code, InstanceId, Refusal};
use crate::sql::Link;

/// Empty until this process serves, which a terminal command never does.
#[derive(Default)]
pub struct Presence(OnceLock<Instance>);

impl Presence {
    /// Makes this process a gateway that clients can find at `url` and that can hold leases.
    pub fn announce(&self, home: &Home, url: &str, now: Timestamp) -> io::Result<()> {
        let instance = Instance::announce(home, url, now)?;
        self.0.get_or_init(|| instance);
        Ok(())
    }

    pub fn id(&self) -> Option<&InstanceId> {
        self.0.get().map(|instance| &instance.id)
    }

    /// The id, for what only a gateway can do.
    pub fn serving(&self) -> Result<&InstanceId, Refusal> {
        self.id().ok_or_else(|| Refusal::new(Code::Internal, "Only a running gateway starts sessions."))
    }

    pub fn holds_instance_lock(&self) -> bool {
        self.0.get().is_some_and(|instance| instance.instance_lock.lock().is_some())
    }

    /// Whether this gateway looks after the workspaces, the inbox and the labels. In a fleet, one of all machines does.
    pub fn maintains_the_stores(&self) -> bool {
        self.holds_instance_lock()
            && self
                .0
                .get()
                .is_some_and(|it| it.home.fleet().is_none() || it.maintains.load(Ordering::Relaxed))
    }

    /// Tells the fleet that this gateway lives, and makes it the maintainer if there is none.
    pub fn beat(&self) -> Result<(), Refusal> {
        self.0.get().map_or(Ok(()), Instance::beat)
    }

    /// False whenever there is doubt. In a fleet, a missing lock file only shows that a gateway is not this machine's.
    pub fn is_provably_dead(&self, home: &Home, id: &InstanceId) -> bool {
        let is_dead_here = || GatewayRecord::is_provably_dead(home, id);
        Some(id) != self.id()
            && home.fleet().map_or_else(is_dead_here, |fleet| {
                (home.gateways_dir().join(id.as_str()).exists() && is_dead_here()) || fleet.has_ended(id)
            })
    }

    /// Takes the instance lock if it is free, and with it clears away the files of dead gateways.
    pub fn try_instance_lock(&self) -> io::Result<()> {
        self.0.get().map_or(Ok(()), Instance::try_instance_lock)
    }

    /// Tells clients and other gateways that this one is gone.
    pub fn withdraw(&self) {
        if let Some(Instance { home, id, instance_lock, fleet_lock, .. }) = self.0.get() {
            let _ = home.fleet().map(|fleet| fleet.note_ended(id));
            fleet_lock.lock().take();
            let _ = fs::remove_file(home.gateways_dir().join(id.as_str()));
            instance_lock.lock().take();
        }
    }
}

struct Instance {
    home: Home,
    id: InstanceId,
    _alive: FileLock,
    instance_lock: Mutex<Option<FileLock>>,
    url: String,
    fleet_lock: Mutex<Option<Link>>,
    maintains: AtomicBool,
}

impl Instance {
    fn announce(home: &Home, url: &str, now: Timestamp) -> io::Result<Self> {
        let id = InstanceId::random();
        let (pid, started_ms) = (std::process::id(), now.as_millisecond());
        let record = GatewayRecord {
            version: GatewayRecord::VERSION,
            id: id.clone(),
            url: url.to_owned(),
            pid,
            started_ms,
        };
        durable::create_dirs(&home.gateways_dir())?;
        // The file gets its name only once it is locked, so nobody can take this gateway for a dead one.
        let mut draft = NamedTempFile::new_in(home.gateways_dir())?;
        draft.write_all(&serde_json::to_vec(&record)?)?;
        let alive = FileLock::acquire(draft.as_file().try_clone()?, Access::Exclusive, Duration::ZERO)?;
        draft.persist(home.gateways_dir().join(id.as_str()))?;
        super::spare_levels::stock(home);
        let (instance_lock, fleet_lock, maintains) = Default::default();
        let instance = Self {
            home: home.clone(),
            id,
            _alive: alive,
            instance_lock,
            url: record.url,
            fleet_lock,
            maintains,
        };
        instance.try_instance_lock()?;
        Ok(instance)
    }

    fn beat(&self) -> Result<(), Refusal> {
        let (Some(fleet), mut held) = (self.home.fleet(), self.fleet_lock.lock()) else { return Ok(()) };
        if self.instance_lock.lock().is_some() {
            *held = fleet.try_to_maintain(held.take());
        }
        self.maintains.store(held.is_some(), Ordering::Relaxed);
        fleet.beat(&self.id, &self.url, held.is_some())
    }

    fn try_instance_lock(&self) -> io::Result<()> {
        let mut held = self.instance_lock.lock();
        if held.is_none() {
            let file = OpenOptions::new()
                .append(true)
                .create(true)
                .mode(0o600)
                .open(self.home.instance_lock_file())?;
            *held = match FileLock::acquire(file, Access::Exclusive, Duration::ZERO) {
                Err(error) if error.kind() == io::ErrorKind::TimedOut => return Ok(()),
                lock => Some(lock?),
            };
        }
        for entry in fs::read_dir(self.home.gateways_dir())?.flatten() {
            if entry.file_name().to_string_lossy().parse().is_ok_and(|id| {
                GatewayRecord::is_provably_dead(&self.home, &id)
                    && self.home.fleet().is_none_or(|fleet| fleet.note_ended(&id).is_ok())
            }) {
                let _ = fs::remove_file(entry.path());
            }
        }
        Ok(())
    }
}
