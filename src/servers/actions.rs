//! What can be done with another MCP server, each with the requests that decide it. They state facts only.

use std::collections::BTreeSet;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::changes::ToolChange;
use super::secrets::Secrets;
use crate::base::masking::{SecretKinds, kinds_in_json};
use crate::base::secret::sha256_hex;
use crate::base::{Code, ServerName};
use crate::guard::{
    Action, Asker, Audience, Call, EmployeeAttributes, HomeChangeContext, InCall, Matter, NeedsApproval,
    Operator, OperatorAttributes, Presentation, TokenFacts,
};
use crate::home::{Definitions, PinnedServer, PinnedTool, ServerLaunch, Threat};
use crate::network::{Egress, Endpoint, Via};
use crate::policy::{
    EntityType, Input, NoFacts, Reference, TheGateway, TypedEntity, TypedRequest, signatures,
};
use crate::sessions::SessionFacts;
use crate::shell::{CallsServer, ServerPlan, StartsServer, UsageFacts};

signatures! {
    const CALL_TOOL = "call_tool": EmployeeAttributes, ServerAttributes, InCall<ToolContext>;
    const RUN_SERVER = "run_server": EmployeeAttributes, ServerAttributes, RunContext;
    const PROBE_SERVER = "probe_server": OperatorAttributes, ServerAttributes, ProbeContext;
    pub const PIN_SERVER = "pin_server": OperatorAttributes, TheGateway, HomeChangeContext;
    pub const REMOVE_SERVER = "remove_server": OperatorAttributes, TheGateway, HomeChangeContext;
    const LIST_SERVERS = "list_servers": OperatorAttributes, TheGateway, NoFacts;
}

#[derive(Serialize, JsonSchema)]
struct ServerAttributes {}

impl EntityType for ServerAttributes {
    const NAME: &'static str = ServerName::NAME;
}

fn entity(name: &ServerName) -> TypedEntity<ServerAttributes> {
    TypedEntity::new(name, ServerAttributes {})
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ToolContext {
    read_only: bool,
    pin: String,
    changed: bool,
    inexact: Option<BTreeSet<String>>,
    #[serde(skip_serializing_if = "SecretKinds::is_empty")]
    secrets: SecretKinds,
    audience: Option<Audience>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ProbeContext {
    threat: Reference<Threat>,
    agents_write: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct RunContext {
    #[serde(flatten)]
    start: ProbeContext,
    usage: Option<UsageFacts>,
    token: Option<TokenFacts>,
    #[serde(rename = "labelsCleared")]
    labels_cleared: Option<bool>,
}

/// Where a server has a URL, if it has a valid one.
pub(super) fn endpoint_of(launch: &ServerLaunch) -> Option<Endpoint> {
    Endpoint::of_url(&launch.url.as_ref()?.parse().ok()?)
}

/// Where a server may connect, or be reached, in this call.
pub(super) fn egress(call: Call, name: &ServerName, launch: &ServerLaunch) -> Egress {
    Egress {
        call,
        session: SessionFacts { running: true, ..SessionFacts::default() },
        allowed_domains: launch
            .hosts
            .iter()
            .cloned()
            .chain(endpoint_of(launch).map(|it| it.to_string()))
            .collect(),
        approved: Default::default(),
        via: Via::Server(name.clone()),
    }
}

/// A call's arguments as they are sent, and as Cedar sees them.
pub struct CheckedArguments {
    pub(super) sent: Value,
    pub(super) input: Input,
}

pub struct CallTool {
    pub call: Call,
    pub server: Arc<PinnedServer>,
    /// The server's own name for it.
    pub tool: String,
    pub arguments: Arc<CheckedArguments>,
    pub changed: bool,
    pub audience: Option<Audience>,
}

/// The first request of a [`CallTool`].
pub(super) fn call_request(
    call: &Call,
    server: &ServerName,
    tool: &PinnedTool,
    changed: bool,
    input: &Input,
    (secrets, audience): (SecretKinds, Option<Audience>),
) -> TypedRequest {
    let inexact = Some(input.inexact.clone()).filter(|names| !names.is_empty());
    let own = ToolContext {
        read_only: tool.is_read_only,
        pin: tool.pin.clone(),
        changed,
        inexact,
        secrets,
        audience,
    };
    let mut context = call.context(own);
    context.tool = tool.action;
    CALL_TOOL
        .request(call.employee.entity(), entity(server), context)
        .of_tool(tool.action, input.value.clone())
}

impl Action for CallTool {
    fn requests(&self) -> Vec<TypedRequest> {
        let Self { call, server, tool, arguments, changed, audience } = self;
        let (name, launch) = (&server.name, &server.record.launch);
        let connect =
            endpoint_of(launch).map(|endpoint| egress(call.clone(), name, launch).request(&endpoint, None));
        [call_request(
            call,
            name,
            &server.tools[tool],
            *changed,
            &arguments.input,
            (kinds_in_json(&arguments.sent), audience.clone()),
        )]
        .into_iter()
        .chain(connect)
        .collect()
    }

    fn detail(&self, code: Code) -> Option<String> {
        self.call.detail(code)
    }
}

impl CallsServer for CallTool {
    fn label(&self) -> String {
        self.call.tool.to_owned()
    }
}

/// On whose behalf a server runs.
#[derive(Clone)]
pub enum Starter {
    Employee,
    /// Only to list its tools.
    Operator(Operator),
}

/// Start a server, or connect to one; without a `plan`, also let one go on.
pub struct RunServer {
    pub by: Starter,
    pub call: Call,
    pub name: ServerName,
    pub launch: ServerLaunch,
    pub secrets: Secrets,
    pub plan: Option<ServerPlan>,
    pub agents_write: Vec<String>,
    pub usage: Option<UsageFacts>,
    pub token: Option<TokenFacts>,
    pub labels_cleared: bool,
}

impl RunServer {
    /// Whether the employee could have this server at all.
    pub(super) fn at_all(call: Call, server: &PinnedServer) -> Self {
        let (name, launch) = (server.name.clone(), server.record.launch.clone());
        Self {
            by: Starter::Employee,
            call,
            name,
            launch,
            secrets: Secrets::default(),
            plan: None,
            agents_write: Vec::new(),
            usage: None,
            token: None,
            labels_cleared: false,
        }
    }
}

impl Action for RunServer {
    fn requests(&self) -> Vec<TypedRequest> {
        let start = ProbeContext {
            threat: Reference::to(&self.call.threat),
            agents_write: self.agents_write.clone(),
        };
        vec![match &self.by {
            Starter::Operator(operator) => PROBE_SERVER.request(operator.entity(), entity(&self.name), start),
            Starter::Employee => RUN_SERVER.request(
                self.call.employee.entity(),
                entity(&self.name),
                RunContext {
                    start,
                    usage: self.usage,
                    token: self.token.clone(),
                    labels_cleared: self.labels_cleared.then_some(true),
                },
            ),
        }]
    }

    fn detail(&self, code: Code) -> Option<String> {
        match code {
            Code::SandboxDenied => Some(format!("(Writable: {}.)", self.agents_write.join(", "))),
            _ => self.call.detail(code),
        }
    }
}

impl StartsServer for RunServer {
    fn plan(&self) -> Option<&ServerPlan> {
        self.plan.as_ref()
    }

    fn is_an_employees(&self) -> bool {
        matches!(self.by, Starter::Employee)
    }
}

/// Add a server, replace one, or accept what its tools say now.
#[derive(Clone)]
pub struct PinServer {
    pub operator: Operator,
    pub name: ServerName,
    pub launch: ServerLaunch,
    pub tools: Arc<Definitions>,
    /// With a salted digest of them. `None` leaves the stored ones.
    pub secrets: Option<(Secrets, String)>,
    pub replaces: Option<Arc<PinnedServer>>,
    pub admin_exists: bool,
}

impl NeedsApproval for PinServer {
    fn asker(&self) -> Asker<'_> {
        Asker::Operator(&self.operator)
    }

    fn matter(&self) -> Matter {
        let Self { name, launch, tools, secrets, replaces, .. } = self;
        let bound = json!([
            name,
            launch,
            **tools,
            secrets.as_ref().map(|it| &it.1),
            replaces.as_ref().map(|it| &it.digest)
        ]);
        let changes = ToolChange::between(
            &replaces.as_ref().map(|it| it.record.tools.clone()).unwrap_or_default(),
            tools,
        );
        let mut fields = fields_of(launch);
        fields.push(("tools".to_owned(), changes.iter().map(ToolChange::diff).collect()));
        fields.retain(|(_, value)| !value.is_empty());
        let matter =
            Matter::of_home(PIN_SERVER.name, name.to_string(), sha256_hex(bound.to_string()), fields);
        Matter { contents: vec!["tools".to_owned()], ..matter }
    }

    fn request(&self, approval: Presentation) -> TypedRequest {
        let context = HomeChangeContext { approval, admin_exists: self.admin_exists };
        PIN_SERVER.request(self.operator.entity(), TheGateway::entity(), context)
    }
}

/// Each path and host is a field of its own, so that none can pose as two.
fn fields_of(launch: &ServerLaunch) -> Vec<(String, String)> {
    let ServerLaunch { url, readable, writable, hosts, variables, secrets, .. } = launch;
    let paths = [("read_paths", readable), ("write_paths", writable)];
    let fields = [("command", launch.command_line()), ("url", url.clone().unwrap_or_default())]
        .into_iter()
        .chain(
            paths
                .into_iter()
                .flat_map(|(name, all)| all.iter().map(move |path| (name, path.display().to_string()))),
        )
        .chain(hosts.iter().map(|host| ("hosts", host.clone())))
        .chain(variables.iter().map(|(name, value)| ("variable", format!("{name}={value}"))))
        .chain([("secret_names", Vec::from_iter(secrets.iter().cloned()).join(", "))]);
    fields.map(|(name, value)| (name.to_owned(), value)).collect()
}

#[derive(Clone)]
pub struct RemoveServer {
    pub operator: Operator,
    pub name: ServerName,
    /// `None` if its file is invalid.
    pub server: Option<Arc<PinnedServer>>,
    pub admin_exists: bool,
}

impl NeedsApproval for RemoveServer {
    fn asker(&self) -> Asker<'_> {
        Asker::Operator(&self.operator)
    }

    fn matter(&self) -> Matter {
        let mut fields = self.server.as_ref().map(|it| fields_of(&it.record.launch)).unwrap_or_default();
        fields.retain(|(_, value)| !value.is_empty());
        let terms = self.server.as_ref().map(|it| it.digest.as_str()).unwrap_or_default();
        Matter::of_home(REMOVE_SERVER.name, self.name.to_string(), format!("{} {terms}", self.name), fields)
    }

    fn request(&self, approval: Presentation) -> TypedRequest {
        let context = HomeChangeContext { approval, admin_exists: self.admin_exists };
        REMOVE_SERVER.request(self.operator.entity(), TheGateway::entity(), context)
    }
}

pub struct ListServers<'a>(pub &'a Operator);

impl Action for ListServers<'_> {
    fn requests(&self) -> Vec<TypedRequest> {
        vec![LIST_SERVERS.request(self.0.entity(), TheGateway::entity(), NoFacts {})]
    }
}
