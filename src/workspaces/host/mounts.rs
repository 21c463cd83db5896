//! In a fleet, a container mounts a copy of its workspace on this machine. Nothing is ever read back from one.
//!
//! A change through this gateway is in the copy before it is acknowledged. Another's follows within a second.

use std::collections::HashMap;
use std::fs::{self, File};
use std::sync::Arc;

use parking_lot::Mutex;

use super::copies::MountedCopy;
use super::create::Mount;
use super::files::Files;
use super::registry::{ledger, workspaces};
use super::store::{Store, changed_meanwhile, io_failure};
use crate::base::{Refusal, WorkspaceId};
use crate::blobs::Fingerprint;
use crate::home::durable;
use crate::sessions::Lease;
use crate::workspaces::path::WorkspacePath;

impl Store {
    /// A session that has no container gets no copy. If the copy cannot be made, the lease is given back.
    pub(super) fn mount_a_copy(&self, lease: Option<Lease>, is_wanted: bool) -> Result<Mount, Refusal> {
        let Lease { workspace: id, epoch } = lease.ok_or_else(changed_meanwhile)?;
        let gateway = self.home().mounts_dir().join(self.presence.serving()?.as_str());
        let (folder, failed) =
            (gateway.join(format!("{id}.{epoch}")), io_failure("copy the workspace for the browser"));
        let make = || {
            let copy = Arc::new(Mutex::new(MountedCopy {
                folder: folder.clone(),
                revision: 0,
                hashes: HashMap::new(),
            }));
            durable::create_dirs(&folder.join("data")).map_err(&failed)?;
            self.fill(&id, &mut copy.lock())?;
            let identity = File::open(&folder)
                .and_then(|it| Files::open(&it, &self.faults)?.identity())
                .map_err(&failed)?;
            self.mounted.0.lock().insert(id.clone(), (epoch, copy));
            Ok(identity)
        };
        let (device, inode) = if is_wanted { make() } else { Ok((0, 0)) }.inspect_err(|_: &Refusal| {
            let _ = self
                .registry
                .write_a_part("release the lease", |db| workspaces::release_lease(db, &id, epoch));
        })?;
        Ok(Mount { data_dir: folder.join("data"), workspace: id, lease_epoch: epoch, device, inode })
    }

    pub(super) fn drop_the_copy(&self, lease: &Lease) {
        let mut all = self.mounted.0.lock();
        let copy = all
            .get(&lease.workspace)
            .is_some_and(|(epoch, _)| *epoch == lease.epoch)
            .then(|| all.remove(&lease.workspace));
        drop((all, copy));
    }

    /// What fails is tried again at the next [`Store::tend_copies`].
    pub(super) fn bring_the_copy_up_to(&self, id: &WorkspaceId, revision: i64) {
        let Some((_, copy)) = self.mounted.0.lock().get(id).cloned() else { return };
        let mut copy = copy.lock();
        match (copy.revision < revision).then(|| self.fill(id, &mut copy)) {
            Some(Ok(())) => copy.revision = revision,
            Some(Err(refusal)) => tracing::warn!(workspace = %id, "its mounted copy is behind: {refusal}"),
            None => {}
        }
    }

    /// The leases that this gateway has, each with its workspace's revision.
    pub fn leases_held(&self) -> Result<Vec<(Lease, i64)>, Refusal> {
        let holder = self.presence.serving()?;
        self.registry.read(|db| workspaces::held_by(db, holder))
    }

    pub fn tend_copies(&self) -> Result<(), Refusal> {
        if !self.mounted.0.lock().is_empty() {
            self.leases_held()?
                .iter()
                .for_each(|(lease, revision)| self.bring_the_copy_up_to(&lease.workspace, *revision));
        }
        Ok(())
    }

    /// Removes the copies that dead gateways of this machine have left.
    pub fn clear_away_copies(&self) {
        for entry in fs::read_dir(self.home().mounts_dir()).into_iter().flatten().flatten() {
            if entry
                .file_name()
                .to_string_lossy()
                .parse()
                .is_ok_and(|id| self.presence.is_provably_dead(self.home(), &id))
            {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
    }

    fn fill(&self, id: &WorkspaceId, copy: &mut MountedCopy) -> Result<(), Refusal> {
        let failed = io_failure("copy the workspace for the browser");
        let (wanted, folder) =
            (self.registry.read(|db| ledger::all(db, id))?, File::open(&copy.folder).map_err(&failed)?);
        let files = Files::open(&folder, &self.faults).map_err(&failed)?;
        for path in Vec::from_iter(copy.hashes.keys().filter(|path| !wanted.contains_key(*path)).cloned()) {
            files.remove(&path.parse()?).map_err(&failed)?;
            copy.hashes.remove(&path);
        }
        for (name, entry) in wanted {
            let Some(sha256) = entry.sha256.filter(|sha256| copy.hashes.get(&name) != Some(sha256)) else {
                continue;
            };
            let path: WorkspacePath = name.parse()?;
            let content = self.open_kept(id, Fingerprint { sha256: sha256.clone(), size: entry.size })?;
            files
                .stage(&path, content.ok_or_else(changed_meanwhile)?)
                .and_then(|()| files.install(&path))
                .map_err(&failed)?;
            copy.hashes.insert(name, sha256);
        }
        Ok(())
    }
}
