//! The folder `servers/`: each server's pinned file, its secrets, and what it has said since it was pinned.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::base::secret::{random_hex, sha256_hex};
use crate::base::{Refusal, ServerName};
use crate::guard::{Permit, Presented};
use crate::home::{
    Access, Alteration, Definitions, FileLock, Home, PATIENCE, PinnedServer, SERVER_SECRETS_FOLDER,
    SERVERS_VERSION, ServerRecord, Watched, durable,
};
use crate::servers::actions::{PinServer, RemoveServer};

pub struct ServerStore {
    home: Home,
    offered: Watched<Offered>,
}

/// A server's tools as it last gave them, where that is not as they are pinned.
#[derive(Default, Serialize, Deserialize)]
pub struct Offered {
    version: u32,
    /// The digest of the server's file at that time. It is empty if this one cannot be read, and then counts.
    against: String,
    pub tools: Definitions,
    #[serde(skip)]
    pub digest: String,
}

#[derive(Serialize, Deserialize)]
struct StoredSecrets {
    version: u32,
    /// Of the program or the URL that they were given for. No other gets them.
    identity: String,
    values: BTreeMap<String, String>,
}

impl ServerStore {
    pub fn of(home: &Home) -> Self {
        Self { home: home.clone(), offered: Watched::of(home) }
    }

    /// One that cannot be read has no tools, so all are withheld.
    pub fn offered(&self, server: &PinnedServer) -> Option<Arc<Offered>> {
        let parse = |text: &str| {
            let read = serde_json::from_str(text).ok().filter(|it: &Offered| it.version == SERVERS_VERSION);
            Offered { digest: sha256_hex(text), ..read.unwrap_or_default() }
        };
        let offered = self
            .offered
            .file(self.offered_file(&server.name), parse)
            .unwrap_or_else(|_| Some(Arc::default()))?;
        (offered.against.is_empty() || offered.against == server.digest).then_some(offered)
    }

    pub fn note_offered(&self, server: &PinnedServer, tools: Definitions) -> Result<(), Refusal> {
        let offered = Offered {
            version: SERVERS_VERSION,
            against: server.digest.clone(),
            tools,
            digest: String::new(),
        };
        let note = |files: &Alteration| {
            files.replace(&self.offered_file(&server.name), serde_json::to_vec(&offered)?)
        };
        self.home
            .alter(|files| note(files).map_err(|cause| Refusal::storage("note the server's tools", cause)))
    }

    /// The names of the secrets that it needs and that are not stored.
    pub fn missing_secrets(&self, server: &PinnedServer) -> Vec<String> {
        let stored = self.secrets(server);
        server.record.launch.secrets.iter().filter(|name| !stored.contains_key(*name)).cloned().collect()
    }

    pub fn secrets(&self, server: &PinnedServer) -> BTreeMap<String, String> {
        let launch = &server.record.launch;
        let stored = self
            .home
            .read(&self.secrets_file(&server.name))
            .ok()
            .and_then(|raw| serde_json::from_slice(&raw).ok());
        let stored = stored
            .filter(|it: &StoredSecrets| it.version == SERVERS_VERSION && it.identity == launch.identity());
        stored
            .into_iter()
            .flat_map(|it| it.values)
            .filter(|(name, _)| launch.secrets.contains(name))
            .collect()
    }

    /// What binds an approval to `secrets`. Without the salt, the logs would let short ones be guessed.
    pub fn digest_of(&self, secrets: &BTreeMap<String, String>) -> Result<String, Refusal> {
        if secrets.is_empty() {
            return Ok(String::new());
        }
        let file = self.home.root().join(SERVER_SECRETS_FOLDER).join("salt");
        // Of two processes one wins, and both read what it wrote.
        self.home.alter(|files| Ok(files.create(&file, random_hex::<32>()).is_ok()))?;
        let salt =
            self.home.read(&file).map_err(|cause| Refusal::storage("keep the server's secrets", cause))?;
        Ok(sha256_hex(format!("{}{secrets:?}", String::from_utf8_lossy(&salt))))
    }

    /// `still_fits` is asked under the lock that a policy is installed under.
    pub fn pin(
        &self,
        permit: Permit<Presented<PinServer>>,
        still_fits: impl FnOnce() -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        let PinServer { name, launch, tools, secrets, replaces, .. } = permit.into_action().action;
        let failed = |cause| Refusal::storage("store the server", cause);
        let _turn = self.turn().map_err(failed)?;
        let store = |files: &Alteration| {
            match secrets.map(|(secrets, _)| secrets.values) {
                Some(values) if values.is_empty() => files.remove(&self.secrets_file(&name))?,
                Some(values) => {
                    let stored =
                        StoredSecrets { version: SERVERS_VERSION, identity: launch.identity(), values };
                    files.replace(&self.secrets_file(&name), serde_json::to_vec(&stored)?)?;
                }
                None => {}
            }
            let revision = random_hex::<8>();
            let record = ServerRecord {
                version: SERVERS_VERSION,
                origin: replaces.map_or_else(|| revision.clone(), |it| it.record.origin.clone()),
                revision,
                launch,
                tools: Arc::unwrap_or_clone(tools),
            };
            files.replace(&self.file(&name), serde_json::to_string_pretty(&record)? + "\n")?;
            files.remove(&self.offered_file(&name))
        };
        self.home.alter(|files| still_fits().and_then(|()| store(files).map_err(failed)))
    }

    pub fn remove(
        &self,
        permit: Permit<Presented<RemoveServer>>,
        still_fits: impl FnOnce() -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        let (name, failed) =
            (permit.into_action().action.name, |cause| Refusal::storage("remove the server", cause));
        let _turn = self.turn().map_err(failed)?;
        let all = [self.secrets_file(&name), self.file(&name), self.offered_file(&name)];
        self.home.alter(|files| {
            still_fits().and_then(|()| all.iter().try_for_each(|it| files.remove(it)).map_err(failed))
        })
    }

    fn turn(&self) -> io::Result<FileLock> {
        durable::create_dirs(&self.home.policies_dir())?;
        FileLock::acquire(File::open(self.home.policies_dir())?, Access::Exclusive, PATIENCE)
    }

    fn file(&self, name: &ServerName) -> PathBuf {
        self.home.servers_dir().join(format!("{name}.json"))
    }

    fn offered_file(&self, name: &ServerName) -> PathBuf {
        self.home.servers_dir().join(format!("offered/{name}.json"))
    }

    fn secrets_file(&self, name: &ServerName) -> PathBuf {
        self.home.root().join(format!("{SERVER_SECRETS_FOLDER}/{name}.json"))
    }
}
