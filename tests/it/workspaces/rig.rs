//! A gateway in this process, with a clock and faults that the test controls, used by the employee `ann`.

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use cedarchest::internals::{
    Attempt, Caller, Faults, Gateway, Operator, Options, Order, Refusal, Role, SessionStarted,
    StartArguments, Workspace, WorkspaceId, WorkspaceListing, Written, sha256_hex,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::support::{ManualClock, TestHome, unfence};

pub struct Rig {
    pub gateway: Arc<Gateway>,
    pub clock: Arc<ManualClock>,
    pub home: Rc<TestHome>,
    runtime: tokio::runtime::Runtime,
}

pub fn admin() -> Operator {
    Operator::dashboard("root", Role::Admin)
}

pub fn ann() -> Caller {
    Caller::new("ann".parse().unwrap(), "test")
}

/// A tool's arguments, with the workspace's id filled in.
pub fn arguments<T: DeserializeOwned>(id: &WorkspaceId, arguments: Value) -> T {
    serde_json::from_value(super::with_id(id.as_str(), arguments)).unwrap()
}

impl Rig {
    pub fn new() -> Self {
        Self::with("")
    }

    pub fn with(limits: &str) -> Self {
        let home = Rc::new(TestHome::empty().with_workspaces(limits).with_employee("ann"));
        Self::on(home, Arc::new(ManualClock::starting_at(jiff::Timestamp::now())), Faults::default())
    }

    /// Another gateway on the same home and clock.
    pub fn beside(&self) -> Self {
        Self::on(self.home.clone(), self.clock.clone(), Faults::default())
    }

    /// Drops this gateway without a shutdown, as a crash would, and opens the next one.
    pub fn restart(self, faults: Faults) -> Self {
        let (home, clock) = (self.home.clone(), self.clock.clone());
        drop(self);
        Self::on(home, clock, faults)
    }

    pub fn on(home: Rc<TestHome>, clock: Arc<ManualClock>, faults: Faults) -> Self {
        let options = Options { clock: clock.clone(), faults, ..Options::default() };
        let gateway = Gateway::open(home.opened(), options).unwrap();
        gateway.upkeep.announce("").unwrap();
        Self {
            gateway,
            clock,
            home,
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap(),
        }
    }

    pub fn start(&self, workspace: &str) -> Result<SessionStarted, Refusal> {
        let arguments = StartArguments { workspace: Some(workspace.into()), ..StartArguments::default() };
        self.runtime.block_on(self.gateway.computers.start_session(&ann(), arguments))
    }

    pub fn start_new(&self) -> WorkspaceId {
        self.start("new").unwrap().attached.unwrap().status.workspace_id
    }

    pub fn stop(&self) {
        self.runtime.block_on(self.gateway.computers.stop_session(&ann())).unwrap();
    }

    /// One round of lease renewals.
    pub fn tend(&self) {
        self.runtime.block_on(self.gateway.computers.tend_sessions());
    }

    pub fn order(&self, id: &WorkspaceId, order: Order) -> Result<(), Refusal> {
        self.gateway.guard.home().catch_up()?;
        self.gateway.workspaces.order(&Attempt::new(admin()), id, order, "").map(drop)
    }

    pub fn write(&self, id: &WorkspaceId, path: &str, content: &str) -> Result<Written, Refusal> {
        self.gateway.workspaces.write_file(&ann(), arguments(id, json!({"path": path, "content": content})))
    }

    pub fn read(&self, id: &WorkspaceId, path: &str) -> Result<String, Refusal> {
        let file = self.gateway.workspaces.read_file(&ann(), arguments(id, json!({"path": path})))?;
        Ok(unfence(&file.content.into()).to_owned())
    }

    pub fn list(&self, id: &WorkspaceId) -> WorkspaceListing {
        self.gateway
            .workspaces
            .list_workspaces(&ann(), arguments(id, json!({})))
            .unwrap()
            .workspaces
            .remove(0)
    }

    /// Each file's path and text.
    pub fn contents(&self, id: &WorkspaceId) -> Vec<(String, String)> {
        self.list(id)
            .files
            .iter()
            .map(|file| (file.path.to_string(), self.read(id, file.path.as_str()).unwrap()))
            .collect()
    }

    /// Ledger, usage and disk agree, and no temporary file or empty folder is left.
    #[track_caller]
    pub fn assert_sound(&self, id: &WorkspaceId) {
        let (listed, contents, registered) = (self.list(id), self.contents(id), self.workspace(id));
        let hashes: Vec<_> = contents.iter().map(|(_, text)| Some(sha256_hex(text))).collect();
        assert_eq!(listed.files.iter().map(|file| file.sha256.clone()).collect::<Vec<_>>(), hashes);
        assert_eq!(
            (registered.usage, registered.unsettled, registered.unknown_writes),
            (listed.status.usage, false, 0)
        );
        if self.gateway.guard.home().fleet().is_some() {
            return;
        }
        let folder = self.home.path().join("computer_workspaces").join(id.as_str());
        let files: Vec<_> = contents.iter().map(|(path, _)| folder.join("data").join(path)).collect();
        let strays = crate::doctor::tree(&folder).into_keys().filter(|found| {
            let is_blob =
                found.parent() == Some(&folder.join("blobs")) && found.file_name().unwrap().len() == 64;
            let is_known =
                is_blob || ["data", "revision", "blobs"].iter().any(|name| *found == folder.join(name));
            !is_known && !files.iter().any(|file| file.starts_with(found))
        });
        assert_eq!(strays.collect::<Vec<_>>(), [] as [PathBuf; 0]);
    }

    /// The registry's view.
    pub fn workspace(&self, id: &WorkspaceId) -> Workspace {
        self.gateway
            .workspaces
            .registered()
            .unwrap()
            .into_iter()
            .find(|workspace| workspace.id == *id)
            .unwrap()
    }
}
