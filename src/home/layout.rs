//! Where everything lives inside the home.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::changes::Changes;
use super::fleet::{DATABASE_VARIABLE, Fleet, Membership, machine_id};
use crate::base::{Clock, EmployeeName, Refusal, SystemClock, TeamName, WorkspaceId};

/// Holds each employee's own `/tmp` and caches. Commands fill it, so nothing in it is read or backed up.
pub const SCRATCH_FOLDER: &str = "shell_scratch";
/// Holds the earlier states of the shells' roots. Like the roots themselves, they are not backed up.
pub const CHECKPOINTS_FOLDER: &str = "checkpoints";

/// Holds the variables and headers of other MCP servers. It is not backed up.
pub const SERVER_SECRETS_FOLDER: &str = "servers/secrets";

/// An absolute path, which need not exist yet.
#[derive(Clone, Debug)]
pub struct Home {
    root: PathBuf,
    fleet: Option<Arc<Fleet>>,
    pub changes: Arc<Changes>,
}

impl Home {
    /// `given`, else `$CEDARCHEST_HOME`, else `~/.cedarchest`.
    pub fn locate(given: Option<PathBuf>) -> io::Result<Self> {
        let root = given
            .or_else(|| std::env::var_os("CEDARCHEST_HOME").filter(|dir| !dir.is_empty()).map(PathBuf::from))
            .or_else(|| std::env::home_dir().map(|dir| dir.join(".cedarchest")))
            .ok_or_else(|| io::Error::other("this user has no home folder; pass --home DIR"))?;
        Ok(Self { root: std::path::absolute(root)?, fleet: None, changes: Arc::default() })
    }

    /// As a member of the fleet that the environment names, if it names one.
    pub fn joined(self) -> Result<Self, Refusal> {
        match Self::database_url() {
            Some(url) => self.in_fleet(&url),
            None => Membership::check(&self.root, None).map(|()| self),
        }
    }

    pub fn database_url() -> Option<String> {
        let url = std::env::var_os(DATABASE_VARIABLE)?.to_string_lossy().into_owned();
        Some(url).filter(|url| !url.trim().is_empty())
    }

    pub fn in_fleet(self, url: &str) -> Result<Self, Refusal> {
        let fleet = Fleet::open(url, || machine_id(&self.root))?;
        Membership::check(&self.root, Some(&fleet))?;
        Ok(Self { fleet: Some(Arc::new(fleet)), ..self })
    }

    pub fn fleet(&self) -> Option<&Arc<Fleet>> {
        self.fleet.as_ref()
    }

    /// The folder alone, without its fleet.
    pub fn on_this_machine(&self) -> Self {
        Self { fleet: None, ..self.clone() }
    }

    /// Afterwards nothing that was changed before this call is missed. A home of its own looks at each use.
    pub fn catch_up(&self) -> Result<(), Refusal> {
        self.fleet().map_or(Ok(()), |fleet| fleet.catch_up())
    }

    pub fn clock(&self) -> Arc<dyn Clock> {
        match self.fleet() {
            Some(fleet) => fleet.clock.clone(),
            None => Arc::new(SystemClock),
        }
    }

    /// Holds a fleet's copy of each workspace that a container on this machine has mounted.
    pub fn mounts_dir(&self) -> PathBuf {
        self.root.join("mounted_workspaces")
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn config_file(&self) -> PathBuf {
        self.root.join("config.toml")
    }

    pub fn threat_file(&self) -> PathBuf {
        self.root.join("threat_level")
    }

    pub fn policies_dir(&self) -> PathBuf {
        self.root.join("policies")
    }

    pub fn servers_dir(&self) -> PathBuf {
        self.root.join("servers")
    }

    pub fn teams_dir(&self) -> PathBuf {
        self.root.join("teams")
    }

    pub fn team_file(&self, name: &TeamName) -> PathBuf {
        self.teams_dir().join(format!("{name}.toml"))
    }

    pub fn agents_dir(&self) -> PathBuf {
        self.root.join("agents")
    }

    pub fn trash_dir(&self) -> PathBuf {
        self.root.join("agents/_trash")
    }

    pub fn agent_dir(&self, name: &EmployeeName) -> PathBuf {
        self.agents_dir().join(name.as_str())
    }

    pub fn agent_file(&self, name: &EmployeeName) -> PathBuf {
        self.agent_dir(name).join("agent.toml")
    }

    pub fn state_dir(&self, name: &EmployeeName) -> PathBuf {
        self.agent_dir(name).join("state")
    }

    pub fn credentials_file(&self, name: &EmployeeName) -> PathBuf {
        self.agent_dir(name).join("state/computer_workspaces.json")
    }

    pub fn token_file(&self, name: &EmployeeName) -> PathBuf {
        self.agent_dir(name).join("state/token")
    }

    pub fn usage_file(&self, name: &EmployeeName) -> PathBuf {
        self.agent_dir(name).join("state/usage")
    }

    pub fn labels_file(&self) -> PathBuf {
        self.root.join("labels.db")
    }

    pub fn workspaces_dir(&self) -> PathBuf {
        self.root.join("computer_workspaces")
    }

    pub fn workspace_dir(&self, id: &WorkspaceId) -> PathBuf {
        self.workspaces_dir().join(id.as_str())
    }

    pub fn data_dir(&self, id: &WorkspaceId) -> PathBuf {
        self.workspace_dir(id).join("data")
    }

    pub fn checkpoints_dir(&self) -> PathBuf {
        self.root.join(CHECKPOINTS_FOLDER)
    }

    pub fn registry_file(&self) -> PathBuf {
        self.root.join("computer_workspaces.db")
    }

    /// Locked by the one gateway that maintains the registry.
    pub fn instance_lock_file(&self) -> PathBuf {
        self.root.join("gateway.lock")
    }

    /// Holds a locked file for each running gateway.
    pub fn gateways_dir(&self) -> PathBuf {
        self.root.join("gateways")
    }

    /// The room on the disk that holds the workspaces, or would hold them.
    pub fn free_bytes(&self) -> io::Result<u64> {
        let folder = self.workspaces_dir();
        let disk = nix::sys::statvfs::statvfs(folder.ancestors().find(|it| it.exists()).unwrap_or(&folder))?;
        Ok(u64::try_from(u128::from(disk.blocks_available()) * u128::from(disk.fragment_size()))
            .unwrap_or(u64::MAX))
    }

    pub fn exists(&self) -> bool {
        self.root.is_dir()
    }

    /// Whether `up` has been through. A link to nothing counts, so that it is not replaced.
    pub fn has_config(&self) -> bool {
        match self.fleet {
            Some(_) => self.read(&self.config_file()).is_ok(),
            None => self.config_file().symlink_metadata().is_ok(),
        }
    }
}
