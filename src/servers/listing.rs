//! The servers as an operator sees them. No row has a secret's value.

use serde::Serialize;
use serde_json::Value;

use super::Servers;
use super::actions::ListServers;
use super::changes::{ToolChange, scan_of};
use super::checks::Checks;
use super::host::ServerStore;
use crate::base::injection::Scan;
use crate::base::text::spell_out;
use crate::base::{EmployeeName, Refusal, ServerName};
use crate::guard::{Operator, Permit};
use crate::home::{Home, PinnedServer, ServerLaunch};

#[derive(Serialize)]
pub struct ServerList {
    pub servers: Vec<ServerRow>,
    /// What is wrong with each file that is no server's.
    pub invalid: Vec<String>,
}

#[derive(Serialize)]
pub struct ServerRow {
    pub name: ServerName,
    #[serde(flatten)]
    pub launch: ServerLaunch,
    pub command_line: String,
    pub missing_secrets: Vec<String>,
    /// Those who were given it, and those for whom this gateway has it running.
    pub employees: Vec<EmployeeName>,
    pub running: Vec<EmployeeName>,
    pub tools: Vec<ToolRow>,
    /// What it has said since it was pinned. `seen` names that, for whoever accepts it.
    pub changes: Vec<ToolChange>,
    pub seen: Option<String>,
}

#[derive(Serialize)]
pub struct ToolRow {
    /// As an agent calls it.
    pub name: String,
    pub description: String,
    pub read_only: bool,
    pub injection_scan: Scan,
    /// Why it is not offered, if its arguments cannot be checked.
    pub unusable: Option<String>,
}

impl ToolRow {
    pub(super) fn of(server: &ServerName, own: &str, definition: &Value) -> Self {
        Self {
            name: format!("{server}__{own}"),
            description: spell_out(
                definition["description"].as_str().unwrap_or_default().trim(),
                &['\n', '\t'],
            ),
            read_only: definition["annotations"]["readOnlyHint"] == true,
            injection_scan: scan_of(definition),
            unusable: Checks::of(definition).err(),
        }
    }
}

/// What stands between a server and its work, as far as its files tell.
pub struct Hindrances {
    pub missing_secrets: Vec<String>,
    /// The tools that are not as they were pinned, if it has said so.
    pub changed: Option<Vec<String>>,
}

impl Hindrances {
    pub fn of(home: &Home, server: &PinnedServer) -> Self {
        let store = ServerStore::of(home);
        let changes =
            store.offered(server).map(|offered| ToolChange::between(&server.record.tools, &offered.tools));
        let changed = changes.map(|changes| changes.into_iter().map(|it| it.tool).collect());
        Self { missing_secrets: store.missing_secrets(server), changed }
    }
}

impl Servers {
    /// How many have tools that wait for an Admin. It says nothing of any one of them, so it takes no permit.
    pub fn held(&self) -> usize {
        self.guard.settings.servers().all().filter(|server| self.store.offered(server).is_some()).count()
    }

    pub fn list(&self, operator: &Operator) -> Result<ServerList, Refusal> {
        let (permit, settings) = (self.guard.authorize(ListServers(operator))?, &self.guard.settings);
        let given = |name: EmployeeName| Some((settings.agent(&name)?.ok()?.servers.clone(), name));
        let (servers, employees) =
            (settings.servers(), Vec::from_iter(settings.employees().into_iter().filter_map(given)));
        Ok(ServerList {
            servers: servers.all().map(|server| self.row(&permit, server, &employees)).collect(),
            invalid: servers.invalid.iter().map(|(_, cause)| cause.to_string()).collect(),
        })
    }

    fn row(
        &self,
        _: &Permit<ListServers>,
        server: &PinnedServer,
        employees: &[(Vec<ServerName>, EmployeeName)],
    ) -> ServerRow {
        let (PinnedServer { name, record, .. }, offered) = (server, self.store.offered(server));
        ServerRow {
            name: name.clone(),
            launch: record.launch.clone(),
            command_line: record.launch.command_line(),
            missing_secrets: self.store.missing_secrets(server),
            employees: employees
                .iter()
                .filter(|(given, _)| given.contains(name))
                .map(|it| it.1.clone())
                .collect(),
            running: self.running(name),
            tools: record.tools.iter().map(|(own, definition)| ToolRow::of(name, own, definition)).collect(),
            changes: offered
                .iter()
                .flat_map(|offered| ToolChange::between(&record.tools, &offered.tools))
                .collect(),
            seen: offered.map(|offered| offered.digest.clone()),
        }
    }
}
