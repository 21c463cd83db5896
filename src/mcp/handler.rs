//! The MCP server proper. Every tool call of every transport passes through [`Handler::call`].

use std::panic::AssertUnwindSafe;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use axum::http::request::Parts;
use futures_util::FutureExt;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, DiscoverResult,
    InitializeRequestParams, JsonObject, ListToolsResult, PaginatedRequestParams, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio_util::context::TokioContext;
use tokio_util::task::AbortOnDropHandle;

use super::connection::{Connection, HungUp, Opened};
use super::handshake::{discovery, handshake, instructions};
use super::identity::Visitor;
use super::offer::{Listed, Offer, names};
use super::progress::Progress;
use super::tools::{self, ServedTool, all_tools};
use super::{batch, elicitation, message};
use crate::base::text::excerpt;
use crate::base::{Code, Refusal};
use crate::guard::{CallSummary, Caller, ClientAnswer};
use crate::servers::{ServerCall, ServerTool};
use crate::tool::{Reply, ToolCall, Work, compact_size};

/// The `clientInfo` names of those that keep part of a long result from their model.
const CUT_LONG_RESULTS: [&str; 2] = ["claude-code", "codex-mcp-client"];

pub struct Handler {
    connection: Arc<Connection>,
    /// The newest protocol has no HTTP sessions, so all such requests of one token count as one connection.
    sessionless: Arc<Connection>,
    offer: Arc<Offer>,
    announcing: OnceLock<AbortOnDropHandle<()>>,
}

impl Handler {
    pub fn new(connection: Arc<Connection>, offer: Arc<Offer>) -> Self {
        Self { sessionless: Arc::clone(&connection), connection, offer, announcing: OnceLock::new() }
    }

    pub fn with_sessionless(self, sessionless: Arc<Connection>) -> Self {
        Self { sessionless, ..self }
    }

    async fn call_own(
        &self,
        tool: &'static ServedTool,
        arguments: JsonObject,
        context: &RequestContext<RoleServer>,
        progress: &Progress,
    ) -> Result<CallToolResult, Refusal> {
        let (connection, bytes) = (self.connection_of(context), compact_size(&arguments));
        let arguments = &tool.accept(arguments, bytes)?;
        let cuts = context.client_info().is_some_and(|client| CUT_LONG_RESULTS.contains(&&*client.name));
        let run = |call| async move {
            let reply = match tool.prepare(connection, call, arguments)? {
                Work::Async(work) => work.await,
                Work::Blocking(work) => {
                    connection.run_blocking(work, &context.ct, progress.is_wanted()).await
                }
            };
            if cuts { reply?.fitted() } else { reply }
        };
        let outcome = self
            .call(
                tool.description.name,
                bytes,
                context,
                progress,
                || tool.summary(connection, arguments),
                run,
            )
            .await;
        let root_note = connection.seat.take_root_note();
        match outcome {
            Ok((reply, note)) => {
                Ok(message::result(Ok(noted(noted(reply, "approval_note", note), "root_note", root_note))))
            }
            Err(mut refusal) => {
                let is_about_a_job =
                    refusal.code == Code::NotFound && tool.description.name.starts_with("job_");
                if is_about_a_job || matches!(refusal.code, Code::NoSession | Code::LeaseHeld) {
                    let kind = if is_about_a_job { "shell" } else { "computer" };
                    refusal
                        .message
                        .extend(connection.gateway.sessions.whereabouts(&connection.visitor.employee, kind));
                }
                refusal.message.extend(root_note.map(|note| format!(" {note}")));
                Err(refusal)
            }
        }
    }

    async fn call_a_servers(
        &self,
        tool: &ServerTool,
        arguments: JsonObject,
        context: &RequestContext<RoleServer>,
        progress: &Progress,
    ) -> Result<CallToolResult, Refusal> {
        let (connection, bytes) = (self.connection_of(context), compact_size(&arguments));
        let servers = &connection.gateway.servers;
        let arguments = &servers.accept(&connection.visitor.caller(tool.name()), tool, arguments)?;
        let run = |call| {
            servers
                .call(ServerCall { call, tool, arguments, may_block: connection.has_its_thread() }, |told| {
                    progress.pass_on(told)
                })
        };
        let (mut result, note) =
            self.call(tool.name(), bytes, context, progress, || tool.summary(arguments), run).await?;
        result.content.extend(
            note.map(|note| ContentBlock::text(serde_json::json!({ "approval_note": note }).to_string())),
        );
        Ok(result)
    }

    fn connection_of(&self, context: &RequestContext<RoleServer>) -> &Arc<Connection> {
        if has_session(context) { &self.connection } else { &self.sessionless }
    }

    /// Runs `work`, and again with a yes if it needs one. `bytes` is the size of its arguments.
    async fn call<T, R: Future<Output = Result<T, Refusal>>>(
        &self,
        tool: &'static str,
        bytes: usize,
        context: &RequestContext<RoleServer>,
        progress: &Progress,
        summary: impl Fn() -> CallSummary,
        work: impl Fn(ToolCall) -> R,
    ) -> Result<(T, Option<String>), Refusal> {
        let (has_session, connection, work) = (has_session(context), self.connection_of(context), &work);
        // Nothing else tells when such a client has gone.
        let _line = (!has_session).then(|| connection.seat.line());
        let window = connection.window(|| Some(context.client_info()?.name));
        let _in_flight = connection.visitor.allowance.call(bytes)?;
        let paced = connection.gateway.guard.pace(connection.visitor.employee.as_str());
        context.ct.run_until_cancelled(paced).await.ok_or_else(Refusal::cancelled)??;
        let caller = connection.gateway.guard.counted(Caller { window, ..connection.visitor.caller(tool) });
        let (running, cancelled) = (&tokio::sync::Mutex::new(()), &context.ct);
        let run = |caller: Caller| async move {
            let _running = running.lock().await;
            if cancelled.is_cancelled() {
                return Err(Refusal::cancelled());
            }
            // A yes can come long after the token was looked at.
            let has_waited = caller.approved.is_given() || caller.client_approved.is_given();
            let home = connection.gateway.guard.home();
            if has_waited {
                home.catch_up()?;
            }
            // In a fleet, it was only counting the call that brought the tokens up to date.
            if (has_waited || home.fleet().is_some()) && !connection.visitor.is_current(&connection.gateway) {
                return Err(Visitor::gone());
            }
            progress.set_awaits_a_yes(false);
            let outcome = work(ToolCall { caller, cancelled: cancelled.clone() }).await;
            progress.set_awaits_a_yes(outcome.as_ref().is_err_and(|refusal| refusal.asking.is_some()));
            outcome
        };
        let peer = &context.peer;
        let ask = |text| async move {
            if !has_session {
                return ClientAnswer::Unsupported;
            }
            cancelled
                .run_until_cancelled(elicitation::ask(peer, text))
                .await
                .unwrap_or(ClientAnswer::Cancelled)
        };
        let hang_up = async {
            if let Some(HungUp(hung_up)) =
                context.extensions.get::<Parts>().and_then(|it| it.extensions.get())
            {
                hung_up.cancelled().await;
                cancelled.cancel();
            }
            std::future::pending().await
        };
        // A cancellation ends the wait for a person. A tool that is running winds up by itself.
        let given_up = async {
            cancelled.cancelled().await;
            drop(running.lock().await);
        };
        tokio::select! {
            biased;
            never = hang_up => never,
            outcome = connection.gateway.gate.call_with_note(&caller, summary, ask, run) => outcome,
            () = given_up => Err(Refusal::cancelled()),
        }
    }

    async fn on_a_thread<T: Send + 'static>(
        &self,
        look: impl FnOnce(&Offer, &Connection) -> T + Send + 'static,
    ) -> Result<T, ErrorData> {
        let (offer, connection) = (Arc::clone(&self.offer), Arc::clone(&self.connection));
        let _thread = self.connection.visitor.allowance.thread().await;
        let looked = self.connection.runtime.spawn_blocking(move || look(&offer, &connection)).await;
        looked.map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }

    /// The employee's tools, and the instructions that go with them.
    async fn introduce(&self) -> Result<(Listed, String), ErrorData> {
        let introduce = |offer: &Offer, connection: &Connection| {
            let listed = offer.tools();
            let has_shell = listed.own.iter().any(|tool| tools::is_the_shells(tool));
            let about_root = has_shell.then(|| connection.seat.about_root(&connection.visitor.employee));
            let text = instructions(&Vec::from_iter(names(&listed)), about_root.flatten());
            (listed, text)
        };
        self.on_a_thread(introduce).await
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        handshake(None, String::new())
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<ServerConfig, ErrorData> {
        context.peer.set_peer_info(request.clone());
        let (agreed, (listed, text)) = (self.negotiate_initialize(&request)?, self.introduce().await?);
        let connection = &self.connection;
        connection.takes_batches.store(agreed.protocol_version.as_str() == batch::VERSION, Ordering::Relaxed);
        if let Some(Opened(opened)) = context.extensions.get::<Parts>().and_then(|it| it.extensions.get()) {
            opened.get_or_init(|| Arc::downgrade(connection));
        }
        let announce = Arc::clone(&self.offer).announce_changes(listed, context.peer);
        self.announcing.get_or_init(|| AbortOnDropHandle::new(connection.runtime.spawn(announce)));
        Ok(agreed.with_instructions(text))
    }

    async fn discover(&self, _: RequestContext<RoleServer>) -> Result<DiscoverResult, ErrorData> {
        let (listed, text) = self.introduce().await?;
        // A shell session belongs to an MCP session and may put a question to the client: both need a handshake.
        let has_bash = names(&listed).any(|name| name == "bash");
        Ok(discovery(has_bash, text))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let listed = self.on_a_thread(|offer, _| offer.tools()).await?;
        let own = listed.own.iter().copied().map(tools::listing);
        Ok(ListToolsResult::with_all_items(
            own.chain(listed.of_servers.iter().filter_map(ServerTool::listing)).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        // A tool that is not listed can still be called, so that Cedar explains why not.
        let (name, servers) = (&*request.name, &self.connection.gateway.servers);
        let (own, anothers) =
            (all_tools().iter().find(|tool| tool.description.name == name), servers.find(name));
        let Some(name) = own.map(|tool| tool.description.name).or(anothers.as_ref().map(ServerTool::name))
        else {
            let message = format!("There is no tool {}. List the tools to see their names.", excerpt(name));
            let withheld = servers.withheld(&self.connection.visitor.employee, name);
            return withheld
                .map(|it| message::result(Err(it)).into())
                .ok_or(ErrorData::invalid_params(message, None));
        };
        let started = Instant::now();
        let progress = Progress::new(context.meta.get_progress_token(), context.peer.clone());
        let (arguments, (context, progress)) = (request.arguments.unwrap_or_default(), (&context, &progress));
        let call = async move {
            match (own, anothers) {
                (Some(tool), _) => self.call_own(tool, arguments, context, progress).await,
                (None, Some(tool)) => {
                    Box::pin(self.call_a_servers(&tool, arguments, context, progress)).await
                }
                (None, None) => Err(Refusal::not_found()),
            }
        };
        // Boxed, since each layer of the SDK would otherwise copy it whole.
        let call = AssertUnwindSafe(progress.during(Box::pin(call)));
        // Left to the SDK, a panic would leave the client waiting for ever.
        let call = TokioContext::new(call.catch_unwind(), self.connection.runtime.clone());
        let outcome = self.connection.calls.track_future(call).await.unwrap_or_else(|_| {
            let message = "The gateway failed during this call. Check whether it took effect, then retry.";
            Err(Refusal::new(Code::Internal, message))
        });
        let refused = outcome.as_ref().err().map(|refusal| refusal.code);
        self.connection.gateway.oversight.tool_counters.observe(name, refused, started.elapsed());
        Ok(outcome.unwrap_or_else(|refusal| message::result(Err(refusal))).into())
    }
}

fn has_session(context: &RequestContext<RoleServer>) -> bool {
    context.protocol_version().is_none_or(|version| version.has_initialize())
}

/// Adds a field to the result.
fn noted(mut reply: Reply, name: &str, note: Option<String>) -> Reply {
    let Some(note) = note else { return reply };
    let Ok(mut result) = serde_json::from_str::<JsonObject>(&reply.json) else { return reply };
    result.insert(name.to_owned(), note.into());
    reply.json = serde_json::Value::Object(result).to_string();
    reply
}
