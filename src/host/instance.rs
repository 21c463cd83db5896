//! This gateway's presence in the home: its own locked file, and the instance lock if it can get it.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use tempfile::NamedTempFile;

use super::durable;
use super::lock::{Access, FileLock};
use crate::config::{GatewayRecord, Home};
use crate::domain::InstanceId;

pub struct Instance {
    home: Home,
    id: InstanceId,
    _alive: FileLock,
    instance_lock: Mutex<Option<FileLock>>,
}

impl Instance {
    pub fn announce(home: &Home, url: &str, now: Timestamp) -> io::Result<Self> {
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
        let instance = Self { home: home.clone(), id, _alive: alive, instance_lock: Mutex::default() };
        instance.try_instance_lock()?;
        Ok(instance)
    }

    pub fn id(&self) -> &InstanceId {
        &self.id
    }

    pub fn holds_instance_lock(&self) -> bool {
        self.instance_lock.lock().is_some()
    }

    /// Takes the instance lock if it is free, and with it clears away the files of dead gateways.
    pub fn try_instance_lock(&self) -> io::Result<()> {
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
            if entry
                .file_name()
                .to_string_lossy()
                .parse()
                .is_ok_and(|id| GatewayRecord::is_provably_dead(&self.home, &id))
            {
                let _ = fs::remove_file(entry.path());
            }
        }
        Ok(())
    }

    /// Tells clients and other gateways that this one is gone.
    pub fn withdraw(&self) {
        let _ = fs::remove_file(self.home.gateways_dir().join(self.id.as_str()));
        self.instance_lock.lock().take();
    }
}
