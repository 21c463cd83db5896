//! The MCP server proper. Every tool call of every transport passes through [`Handler::call`].

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use futures_util::FutureExt;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, DiscoverResult, Implementation, JsonObject, ListToolsResult,
    PaginatedRequestParams, ProtocolVersion, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::runtime::Handle;
use tokio_util::context::TokioContext;
use tokio_util::task::TaskTracker;

use super::dial::Greeting;
use super::identity::Visitor;
use super::tools::{self, Call, Reply, Tool};
use crate::config::Runtime;
use crate::domain::text::excerpt;
use crate::domain::{Caller, Code, Refusal};
use crate::gateway::Gateway;
use crate::gateway::gate::Question;
use crate::gateway::shell::{Origin, Seat};

/// What lasts as long as one bridge or one HTTP session.
pub struct Connection {
    pub gateway: Arc<Gateway>,
    pub visitor: Visitor,
    pub seat: Arc<Seat>,
    /// The calls in flight.
    pub calls: TaskTracker,
    /// Whether it has a thread to itself, and no further message is waiting for that thread.
    pub may_block: AtomicBool,
    /// The gateway's runtime. What a call starts, such as a browser or a job, belongs there and outlives a bridge.
    runtime: Handle,
}

impl Connection {
    pub fn new(gateway: &Arc<Gateway>, visitor: Visitor, greeting: Greeting) -> Arc<Self> {
        let Greeting { root, cwd, session, key, .. } = greeting;
        let seat = Seat::new(Origin { root, cwd, resume: session, key, run: visitor.run.clone() });
        Arc::new(Self {
            gateway: Arc::clone(gateway),
            visitor,
            seat: Arc::new(seat),
            calls: TaskTracker::new(),
            may_block: AtomicBool::new(false),
            runtime: Handle::current(),
        })
    }
}

pub struct Handler {
    connection: Arc<Connection>,
    /// The newest protocol has no HTTP sessions, so all such requests of one token count as one connection.
    sessionless: Arc<Connection>,
}

impl Handler {
    pub fn new(connection: Arc<Connection>) -> Self {
        Self { sessionless: Arc::clone(&connection), connection }
    }

    pub fn with_sessionless(self, sessionless: Arc<Connection>) -> Self {
        Self { sessionless, ..self }
    }

    async fn call(
        &self,
        tool: &'static Tool,
        arguments: JsonObject,
        context: RequestContext<RoleServer>,
    ) -> Result<Reply, Refusal> {
        let has_session = context.protocol_version().is_none_or(|version| version.has_initialize());
        let connection = if has_session { &self.connection } else { &self.sessionless };
        let bytes = tools::compact_size(&arguments);
        let arguments = Arc::new(tool.accept(arguments, bytes)?);
        let _in_flight = connection.visitor.allowance.call(bytes)?;
        let call = Call {
            gateway: Arc::clone(&connection.gateway),
            caller: Caller::new(connection.visitor.employee.clone(), tool.name),
            peer: context.peer,
            cancelled: context.ct,
            connection: Arc::clone(connection),
            arguments,
        };
        let running = tokio::sync::Mutex::new(());
        let run = |caller| {
            let (call, running) = (Call { caller, ..call.clone() }, &running);
            async move {
                let _running = running.lock().await;
                tool.run(call).await
            }
        };
        // A cancellation ends the wait for a person. A tool that is running winds up by itself.
        let cancelled = async {
            call.cancelled.cancelled().await;
            drop(running.lock().await);
        };
        tokio::select! {
            biased;
            outcome = call.gateway.gated(&call.caller, || Question::call("", &call.arguments), run) => outcome,
            () = cancelled => Err(tools::cancelled()),
        }
    }

    /// The tools that this employee could be allowed, in some state and with some arguments.
    async fn listed(&self) -> Result<Vec<&'static Tool>, ErrorData> {
        let connection = Arc::clone(&self.connection);
        let _thread = self.connection.visitor.allowance.thread().await;
        let list = move || {
            let caller = |tool: &Tool| Caller::new(connection.visitor.employee.clone(), tool.name);
            let settings = connection.gateway.settings();
            if let Some(Err(invalid)) = settings.agent(&connection.visitor.employee) {
                tracing::warn!("{invalid} Until it is mended, the employee is offered no tools.");
            }
            let config = settings.config();
            let has_browser =
                config.computer_use.as_ref().is_ok_and(|section| section.runtime == Runtime::Docker);
            tools::all()
                .iter()
                .filter(|tool| has_browser || !tool.needs_browser)
                .filter(|tool| connection.gateway.could_allow(&caller(tool), tool.action))
                .collect()
        };
        self.connection
            .runtime
            .spawn_blocking(list)
            .await
            .map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        handshake(None)
    }

    async fn discover(&self, _: RequestContext<RoleServer>) -> Result<DiscoverResult, ErrorData> {
        // A shell session belongs to an MCP session and may put a question to the client: both need a handshake.
        Ok(discovery(self.listed().await?.iter().any(|tool| tool.name == "bash")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.listed().await?.into_iter().map(Tool::listing).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        // A tool that is not listed can still be called, so that Cedar explains why not.
        let tool = tools::named(&request.name).ok_or_else(|| {
            let message =
                format!("There is no tool {}. List the tools to see their names.", excerpt(&request.name));
            ErrorData::invalid_params(message, None)
        })?;
        let started = Instant::now();
        let call = AssertUnwindSafe(self.call(tool, request.arguments.unwrap_or_default(), context));
        // Left to the SDK, a panic would leave the client waiting for ever.
        let call = TokioContext::new(call.catch_unwind(), self.connection.runtime.clone());
        let outcome = self.connection.calls.track_future(call).await.unwrap_or_else(|_| {
            let message = "The gateway failed during this call. Check whether it took effect, then retry.";
            Err(Refusal::new(Code::Internal, message))
        });
        let refused = outcome.as_ref().err().map(|refusal| refusal.code);
        self.connection.gateway.metrics.observe_tool(tool.name, refused, started.elapsed());
        Ok(Reply::result(outcome).into())
    }
}

fn versions(handshake_only: bool) -> impl Iterator<Item = ProtocolVersion> {
    ProtocolVersion::KNOWN_VERSIONS
        .iter()
        .filter(move |version| version.has_initialize() || !handshake_only)
        .cloned()
}

/// The answer to `initialize`.
pub fn handshake(wanted_version: Option<&str>) -> ServerConfig {
    let version = versions(true).find(|version| Some(version.as_str()) == wanted_version);
    // Prompts and resources are declared, and empty, because clients ask for them whether or not they are.
    let capabilities = ServerCapabilities::builder()
        .enable_prompts()
        .enable_resources()
        .enable_tools()
        .enable_tool_list_changed();
    ServerConfig::new(capabilities.build())
        .with_server_info(Implementation::new("cedarchest", env!("CARGO_PKG_VERSION")))
        .with_protocol_version(version.unwrap_or(ProtocolVersion::LATEST_WITH_INITIALIZE))
        .with_instructions(include_str!("instructions.md"))
}

/// The answer to `server/discover`. Offered only versions with a handshake, a client goes on to `initialize`.
pub fn discovery(handshake_only: bool) -> DiscoverResult {
    let mut server = handshake(None);
    // Without a handshake there are no subscriptions here; instead, no list of tools may be cached.
    server.capabilities.tools = Some(Default::default());
    DiscoverResult::from_server_info(versions(handshake_only).collect(), server)
}
