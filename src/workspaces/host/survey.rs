//! Many workspaces at once, without their files.

use std::sync::Arc;

use super::files::{self, Files};
use super::registry::{Registry, workspaces};
use super::store::Store;
use crate::base::{EmployeeName, Faults, Refusal, WorkspaceId};
use crate::guard::{Action, Employee, Permit};
use crate::home::{Settings, database};
use crate::sessions::Lease;
use crate::workspaces::actions::{Chore, Enumerate, ListWorkspaces};
use crate::workspaces::workspace::{Errand, Workspace};

/// An action that, once allowed, shows the facts of every workspace.
pub trait SeesEveryWorkspace: Action {}

impl SeesEveryWorkspace for ListWorkspaces<'_> {}

/// A workspace as `doctor` finds it.
pub struct Probed {
    pub workspace: Workspace,
    pub data_unreadable: bool,
}

pub struct ProbedHome {
    pub workspaces: Vec<Probed>,
    /// Why the registry cannot be used, if it is lost and only the folders were found.
    pub registry_lost: Option<Refusal>,
}

impl Store {
    /// All of them, or those that carry `owner`'s name, oldest first, with the folders that the registry has lost.
    pub fn all(
        &self,
        _: &Permit<impl SeesEveryWorkspace>,
        owner: Option<&str>,
    ) -> Result<Vec<Workspace>, Refusal> {
        let mut all = self.workspaces_and_folders()?;
        all.retain(|workspace| owner.is_none_or(|owner| owner == workspace.owner));
        Ok(all)
    }

    pub fn one(&self, _: Permit<ListWorkspaces>, id: &WorkspaceId) -> Result<Workspace, Refusal> {
        self.workspace_or_folder(id)
    }

    /// Those that carry the employee's name, and then those with a share that names it or one of its teams. That is
    /// every workspace which Cedar could let it reach; whether it does is another decision for each.
    pub fn enumerate(&self, permit: Permit<Enumerate>) -> Result<Vec<WorkspaceId>, Refusal> {
        let employee = &permit.into_action().0.employee;
        let Employee { name, teams, credentials, removed_at_ms, .. } = employee;
        let named = self.workspaces(Some(name.as_str()))?.into_iter().map(|workspace| workspace.id);
        let mut shared = self.registry.read(|db| workspaces::shared_with(db, name, teams))?;
        // Cedar refuses a predecessor's share, and each list would put that refusal on this employee's record.
        shared.retain(|id| {
            let is_stale = |workspace: Workspace| {
                let share = workspace.share_for(employee, Errand::Looking);
                share.is_some_and(|share| !share.is_held(credentials.get(id), *removed_at_ms))
            };
            !self.workspace(id).is_ok_and(is_stale)
        });
        Ok(named.chain(shared).collect())
    }

    /// What maintenance should ask to do.
    pub fn chores(&self) -> Result<Vec<(WorkspaceId, Chore)>, Refusal> {
        let due = |workspace: Workspace| {
            Chore::ALL.map(|chore| chore.is_due(&workspace).then(|| (workspace.id.clone(), chore)))
        };
        Ok(self.workspaces(None)?.into_iter().flat_map(due).flatten().collect())
    }

    /// The workspaces whose folders maintenance should compare with their ledgers.
    pub fn tracked(&self) -> Result<Vec<WorkspaceId>, Refusal> {
        self.registry.on_file(|_| {
            Ok(self.workspaces(None)?.into_iter().filter(Workspace::is_tracked).map(|it| it.id).collect())
        })
    }

    /// Fails if the registry is lost.
    pub fn require_registry(&self) -> Result<(), Refusal> {
        self.registry.read(|_| Ok(()))
    }

    /// A live lease on a workspace that carries the employee's name.
    pub fn lease_of(&self, employee: &EmployeeName) -> Result<Option<Lease>, Refusal> {
        let held = self.workspaces(Some(employee.as_str()))?.into_iter().find(|workspace| workspace.leased);
        Ok(held.map(|workspace| Lease { workspace: workspace.id, epoch: workspace.lease_epoch }))
    }

    /// Every workspace, with no decision and so no row in the log.
    #[cfg(feature = "internals")]
    pub fn registered(&self) -> Result<Vec<Workspace>, Refusal> {
        self.workspaces(None)
    }
}

/// Checks the registry and each workspace's folder, and leaves every file as it is.
pub fn probe_workspaces(settings: Arc<Settings>) -> Result<ProbedHome, Refusal> {
    let (presence, faults) = Default::default();
    let registry = Registry::of(settings.home(), Faults::default(), database::open_read_only);
    let store = Store {
        clock: settings.home().clock(),
        settings,
        presence,
        faults,
        registry,
        mounted: Default::default(),
        unchanged: Default::default(),
    };
    let registry_lost = match store.check_registry() {
        Err(refusal) if !store.registry.is_lost() => return Err(refusal),
        checked => checked.err(),
    };
    let probe = |workspace: Workspace| {
        let opened = files::open_workspace_dir(store.home(), &workspace.id)
            .and_then(|folder| Files::open(&folder, &store.faults).map(drop));
        Probed {
            data_unreadable: store.fleet().is_none() && workspace.is_whole() && opened.is_err(),
            workspace,
        }
    };
    Ok(ProbedHome {
        workspaces: store.workspaces_and_folders()?.into_iter().map(probe).collect(),
        registry_lost,
    })
}
