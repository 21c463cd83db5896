//! The stores of all roots: `checkpoints/<employee>/<key>/`.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;

use super::ledger::{Ledger, MIGRATIONS};
use super::plan::no_such_checkpoint;
use super::store::{DATABASE, LOCK, RootCheckpoints, key_of};
use super::trouble::Trouble;
use crate::base::secret::sha256_hex;
use crate::base::{CheckpointId, Clock, EmployeeName, Faults, Refusal};
use crate::guard::{Employee, Permit, Sight};
use crate::home::{Access, FileLock, Home, database};
use crate::shell::actions::{ForgetCheckpoints, InspectCheckpoint, ListCheckpoints, StoredCheckpoints};
use crate::shell::checkpoint::{Checkpoint, Checkpoints, Shortfall, UncoveredRoot};

const KEY_DIGITS: usize = 16;

pub struct Shelf {
    home: Home,
    clock: Arc<dyn Clock>,
    faults: Faults,
    open: Mutex<HashMap<PathBuf, Weak<RootCheckpoints>>>,
}

/// A root, what its checkpoints lack, and the checkpoints.
type OfRoot = (PathBuf, Option<Shortfall>, Vec<Checkpoint>);

impl Shelf {
    pub fn new(home: Home, clock: Arc<dyn Clock>, faults: Faults) -> Self {
        Self { home, clock, faults, open: Mutex::default() }
    }

    /// A later employee of the same name gets another.
    pub fn of(&self, employee: &Employee, root: &Path) -> Arc<RootCheckpoints> {
        let key = sha256_hex(format!("{} {} {}", employee.name, employee.removed_at_ms, root.display()));
        self.at(self.home.checkpoints_dir().join(employee.name.as_str()).join(&key[..KEY_DIGITS]), root)
    }

    fn at(&self, folder: PathBuf, root: &Path) -> Arc<RootCheckpoints> {
        let mut open = self.open.lock();
        open.retain(|_, store| store.strong_count() > 0);
        let new = || {
            RootCheckpoints::new(
                folder.clone(),
                root.to_owned(),
                Arc::clone(&self.clock),
                self.faults.clone(),
            )
        };
        let store = open.get(&folder).and_then(Weak::upgrade).unwrap_or_else(|| Arc::new(new()));
        open.insert(folder, Arc::downgrade(&store));
        store
    }

    /// Whose checkpoint it is, and its store.
    pub fn find(
        &self,
        permit: &Permit<InspectCheckpoint>,
    ) -> Result<(EmployeeName, Arc<RootCheckpoints>), Refusal> {
        let is_its = |folder: &PathBuf| is_in(&permit.action().id, folder);
        let (employee, folder) =
            self.all().into_iter().find(|(_, folder)| is_its(folder)).ok_or_else(no_such_checkpoint)?;
        let (root, ..) =
            read(&folder).map_err(|trouble| trouble.refusal(&folder))?.ok_or_else(no_such_checkpoint)?;
        Ok((employee, self.at(folder, &root)))
    }

    /// It waits for no command.
    pub fn list(&self, permit: Permit<ListCheckpoints>, sight: &Sight) -> Result<Checkpoints, Refusal> {
        let mut latest = self.stored();
        latest.retain(|(employee, _, facts)| facts.newer == 0 && sight.covers(employee.as_str()));
        latest.sort_by_key(|(_, _, facts)| std::cmp::Reverse(facts.last_used));
        let employees: Vec<_> = latest.into_iter().map(|(employee, ..)| employee).collect();
        let whose = permit.into_action().employee.or(employees.first().cloned());
        let name = whose.as_ref().map_or("", EmployeeName::as_str);
        let own =
            self.all().into_iter().filter(|(employee, _)| employee.as_str() == name && sight.covers(name));
        let roots = own
            .filter_map(|(_, folder)| read(&folder).map_err(|trouble| trouble.refusal(&folder)).transpose());
        let (mut checkpoints, mut uncovered) = (Vec::new(), Vec::new());
        for root in roots {
            let (root, shortfall, own) = root?;
            let before = checkpoints.len();
            checkpoints.extend(own.into_iter().filter(|checkpoint| sight.covers_teams(&checkpoint.teams)));
            let shortfall = shortfall.filter(|_| sight.is_whole() || checkpoints.len() > before);
            uncovered.extend(shortfall.map(|shortfall| UncoveredRoot { root, shortfall }));
        }
        checkpoints.sort_by_key(|checkpoint| std::cmp::Reverse(checkpoint.at));
        Ok(Checkpoints { employees, employee: whose, checkpoints, uncovered })
    }

    /// Each store, with its key.
    pub fn stored(&self) -> Vec<(EmployeeName, String, StoredCheckpoints)> {
        let used =
            |folder: &Path| Timestamp::try_from(folder.join(LOCK).metadata().ok()?.modified().ok()?).ok();
        let mut all: Vec<_> = self
            .all()
            .into_iter()
            .map(|(name, folder)| (name, used(&folder).unwrap_or_default(), folder))
            .collect();
        all.sort_by(|a, b| b.cmp(a));
        let facts = |(newer, (name, at, folder)): (usize, &(EmployeeName, Timestamp, PathBuf))| {
            let held = self.open.lock().get(folder).is_some_and(|store| store.strong_count() > 0);
            (
                name.clone(),
                key_of(folder).to_owned(),
                StoredCheckpoints { last_used: at.as_millisecond(), held, newer },
            )
        };
        all.chunk_by(|a, b| a.0 == b.0).flat_map(|own| own.iter().enumerate().map(facts)).collect()
    }

    pub fn forget(&self, permit: Permit<ForgetCheckpoints>) -> io::Result<()> {
        let ForgetCheckpoints { employee, key, .. } = permit.into_action();
        let folder = self.home.checkpoints_dir().join(employee.as_str()).join(key);
        let lock = File::open(folder.join(LOCK))
            .ok()
            .map(|lock| FileLock::acquire(lock, Access::Exclusive, Duration::ZERO));
        let _held = lock.transpose()?;
        // First, so that what a crash leaves names no content that is gone.
        fs::remove_file(folder.join(DATABASE)).ok();
        fs::remove_dir_all(&folder)
    }

    fn all(&self) -> Vec<(EmployeeName, PathBuf)> {
        let within = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
        let employees = within(self.home.checkpoints_dir()).filter_map(|entry| {
            Some((entry.file_name().to_str()?.parse::<EmployeeName>().ok()?, entry.path()))
        });
        let stores = employees
            .flat_map(|(name, folder)| within(folder).map(move |store| (name.clone(), store.path())));
        stores
            .filter(|(_, folder)| key_of(folder).len() == KEY_DIGITS && hex::decode(key_of(folder)).is_ok())
            .collect()
    }
}

fn is_in(id: &CheckpointId, folder: &Path) -> bool {
    id.as_str().trim_start_matches("cp-").starts_with(key_of(folder))
}

fn read(folder: &Path) -> Result<Option<OfRoot>, Trouble> {
    if !folder.join(DATABASE).is_file() {
        return Ok(None);
    }
    let database = database::open(&folder.join(DATABASE), &MIGRATIONS)?;
    let checkpoints = Ledger(&database).rows(key_of(folder))?.into_iter().map(|row| row.checkpoint).collect();
    Ok(Ledger(&database).head()?.map(|head| (head.root, head.shortfall, checkpoints)))
}
