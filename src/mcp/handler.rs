//! The MCP server proper. Every tool call of every transport passes through [`Handler::call`].

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Instant;

use axum::http::request::Parts;
use futures_util::FutureExt;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, DiscoverResult, JsonObject, ListToolsResult,
    PaginatedRequestParams, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio_util::context::TokioContext;

use super::connection::{Connection, HungUp};
use super::handshake::{discovery, handshake};
use super::identity::Visitor;
use super::tools::{self, ServedTool, all_tools};
use super::{elicitation, message};
use crate::base::text::excerpt;
use crate::base::{Code, Refusal};
use crate::guard::{Caller, ClientAnswer};
use crate::tool::{Reply, ToolCall, Work, compact_size};

/// The `clientInfo` names of those that keep part of a long result from their model.
const CUT_LONG_RESULTS: [&str; 2] = ["claude-code", "codex-mcp-client"];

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
        tool: &'static ServedTool,
        arguments: JsonObject,
        context: RequestContext<RoleServer>,
    ) -> Result<Reply, Refusal> {
        let has_session = context.protocol_version().is_none_or(|version| version.has_initialize());
        let connection = if has_session { &self.connection } else { &self.sessionless };
        let bytes = compact_size(&arguments);
        let arguments = &tool.accept(arguments, bytes)?;
        let _in_flight = connection.visitor.allowance.call(bytes)?;
        let paced = connection.gateway.guard.pace(connection.visitor.employee.as_str());
        context.ct.run_until_cancelled(paced).await.ok_or_else(Refusal::cancelled)??;
        let caller = connection.visitor.caller(tool.description.name);
        let (running, cancelled) = (&tokio::sync::Mutex::new(()), &context.ct);
        let cuts = context.client_info().is_some_and(|client| CUT_LONG_RESULTS.contains(&&*client.name));
        let run = |caller: Caller| async move {
            let _running = running.lock().await;
            if cancelled.is_cancelled() {
                return Err(Refusal::cancelled());
            }
            // A yes can come long after the token was looked at.
            let has_waited = caller.approved.is_given() || caller.client_approved.is_given();
            if has_waited && !connection.visitor.is_current(&connection.gateway) {
                return Err(Visitor::gone());
            }
            match tool.prepare(connection, ToolCall { caller, cancelled: cancelled.clone() }, arguments)? {
                Work::Async(work) => work.await,
                Work::Blocking(work) => connection.run_blocking(work, cancelled).await,
            }
            .and_then(|reply| if cuts { reply.fitted() } else { Ok(reply) })
        };
        let (summary, peer) = (|| tool.summary(connection, arguments), &context.peer);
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
            outcome = connection.gateway.gate.call_with_note(&caller, summary, ask, run) => outcome.map(noted),
            () = given_up => Err(Refusal::cancelled()),
        }
    }

    /// The tools that this employee could be allowed, in some state and with some arguments.
    async fn listed(&self) -> Result<Vec<&'static ServedTool>, ErrorData> {
        let connection = Arc::clone(&self.connection);
        let _thread = self.connection.visitor.allowance.thread().await;
        let list = move || {
            let (guard, employee) = (&connection.gateway.guard, &connection.visitor.employee);
            if let Some(Err(invalid)) = guard.settings.agent(employee) {
                tracing::warn!("{invalid} Until it is mended, the employee is offered no tools.");
            }
            let (config, caller) = (guard.settings.config(), |tool: &ServedTool| {
                Caller::new(employee.clone(), tool.description.name)
            });
            all_tools()
                .iter()
                .filter(|tool| (tool.can_work)(&config) && guard.could_allow(&caller(tool), tool.action))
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
        Ok(discovery(self.listed().await?.iter().any(|tool| tool.description.name == "bash")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.listed().await?.into_iter().map(tools::listing).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        // A tool that is not listed can still be called, so that Cedar explains why not.
        let tool =
            all_tools().iter().find(|tool| tool.description.name == request.name).ok_or_else(|| {
                let message = format!(
                    "There is no tool {}. List the tools to see their names.",
                    excerpt(&request.name)
                );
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
        self.connection.gateway.oversight.tool_counters.observe(
            tool.description.name,
            refused,
            started.elapsed(),
        );
        Ok(message::result(outcome).into())
    }
}

/// Adds the note that an Admin gave with their yes to the result.
fn noted((mut reply, note): (Reply, Option<String>)) -> Reply {
    let Some(note) = note else { return reply };
    let Ok(mut result) = serde_json::from_str::<JsonObject>(&reply.json) else { return reply };
    result.insert("approval_note".to_owned(), note.into());
    reply.json = serde_json::Value::Object(result).to_string();
    reply
}
