//! The other MCP servers in `servers/`: how each is reached, and its tools as an Admin has pinned them.
//!
//! No secret is in these files, only the names of those that a server needs.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::policy_folder::{PolicyFile, PolicyFiles};
use super::section::Invalid;
use crate::base::ServerName;
use crate::base::secret::sha256_hex;

pub const SERVERS_VERSION: u32 = 1;

/// Each tool's definition as MCP gives it, by its name.
pub type Definitions = BTreeMap<String, Value>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ServerLaunch {
    /// The program, by its whole path, and its arguments. Empty for a server that has a `url`.
    pub command: Vec<String>,
    pub url: Option<String>,
    /// Real paths.
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    pub hosts: Vec<String>,
    /// The variables that are no secrets.
    pub variables: BTreeMap<String, String>,
    /// The names of the other variables, or of the headers.
    pub secrets: BTreeSet<String>,
    pub timeout_seconds: u32,
    pub idle_seconds: u32,
}

impl ServerLaunch {
    /// As a shell would read it.
    pub fn command_line(&self) -> String {
        shlex::try_join(self.command.iter().map(String::as_str)).unwrap_or_default()
    }

    /// Names the program or the address, which is what secrets are given to.
    pub fn identity(&self) -> String {
        sha256_hex(json!([self.command, self.url]).to_string())
    }
}

/// A server's file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ServerRecord {
    pub version: u32,
    /// New whenever it is stored, so that a process that has the earlier secrets is replaced.
    pub revision: String,
    /// Its first revision, which tells it from a removed server of the same name.
    pub origin: String,
    pub launch: ServerLaunch,
    pub tools: Definitions,
}

#[derive(Debug)]
pub struct PinnedServer {
    pub name: ServerName,
    pub record: ServerRecord,
    /// By the server's own name for each.
    pub tools: BTreeMap<String, PinnedTool>,
    /// Of its file.
    pub digest: String,
}

#[derive(Debug)]
pub struct PinnedTool {
    /// Its name for an agent and in Cedar.
    pub action: &'static str,
    pub is_read_only: bool,
    /// Names its definition together with its server and all that this was given. A grant is bound to it.
    pub pin: String,
}

/// All that the folder holds.
#[derive(Default)]
pub struct ServerFiles {
    pinned: BTreeMap<ServerName, Arc<PinnedServer>>,
    /// The files that are no server's, each by its name without `.json`.
    pub invalid: Vec<(String, Invalid)>,
}

pub fn is_server_file(name: &str) -> bool {
    name.ends_with(".json") && !name.starts_with('.')
}

/// The characters that MCP allows.
pub fn is_tool_name(name: &str) -> bool {
    (1..=128).contains(&name.len())
        && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-.".contains(&it))
}

impl ServerFiles {
    /// A server whose file is as in `before` stays the same `Arc`.
    pub(super) fn of(files: &PolicyFiles, before: &Self) -> Self {
        let mut all = Self::default();
        all.invalid.extend(files.clone().err().map(|cause| (String::new(), cause)));
        for PolicyFile { name, text } in files.iter().flat_map(|files| files.iter()).map(|file| &**file) {
            let (stem, digest) =
                (name.trim_start_matches("servers/").trim_end_matches(".json"), sha256_hex(text));
            let read =
                stem.parse().map_err(|cause| format!("{cause}")).and_then(|server: ServerName| match before
                    .get(server.as_str())
                    .filter(|known| known.digest == digest)
                {
                    Some(known) => Ok(Arc::clone(known)),
                    None => PinnedServer::parse(server, text, digest).map(Arc::new),
                });
            match read {
                Ok(server) => drop(all.pinned.insert(server.name.clone(), server)),
                Err(cause) => {
                    all.invalid.push((stem.to_owned(), Invalid(format!("{name} cannot be used: {cause}"))))
                }
            }
        }
        all
    }

    pub fn get(&self, name: &str) -> Option<&Arc<PinnedServer>> {
        self.pinned.get(&name.parse().ok()?)
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<PinnedServer>> {
        self.pinned.values()
    }

    /// Each tool's action, and the schema of its arguments.
    pub fn schemas(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        self.all().flat_map(|server| server.schemas())
    }
}

impl PinnedServer {
    fn parse(name: ServerName, text: &str, digest: String) -> Result<Self, String> {
        let file: Value =
            serde_json::from_str(text).map_err(|cause| format!("{cause}. Add the server again."))?;
        if file["version"].as_u64().is_some_and(|version| version > SERVERS_VERSION.into()) {
            return Err("a newer cedarchest wrote it. Upgrade cedarchest.".to_owned());
        }
        let record: ServerRecord =
            serde_json::from_value(file).map_err(|cause| format!("{cause}. Add the server again."))?;
        if record.launch.command.is_empty() == record.launch.url.is_none() {
            return Err("it needs either a `command` or a `url`. Add the server again.".to_owned());
        }
        let identity = json!([record.origin, record.launch]);
        let tool = |(own, definition): (&String, &Value)| {
            let action = lasting(format!("{name}__{own}"));
            let pin = format!("{:.16}", sha256_hex(format!("{identity}{definition}")));
            (
                own.clone(),
                PinnedTool { action, is_read_only: definition["annotations"]["readOnlyHint"] == true, pin },
            )
        };
        let tools = record.tools.iter().filter(|(own, _)| is_tool_name(own)).map(tool).collect();
        Ok(Self { name, record, tools, digest })
    }

    pub fn schemas(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        self.tools.iter().map(|(own, tool)| (tool.action, &self.record.tools[own]["inputSchema"]))
    }
}

/// Tools' names live as long as the process. Only a pin adds one, so no agent and no server can fill this.
fn lasting(name: String) -> &'static str {
    static NAMES: LazyLock<Mutex<HashSet<&'static str>>> = LazyLock::new(Mutex::default);
    let mut names = NAMES.lock();
    let name = names.get(name.as_str()).copied().unwrap_or_else(|| name.leak());
    names.insert(name);
    name
}
