//! One MCP session with a server. It lists tools and calls them, and refuses whatever the server asks.

use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, ClientConfig, ClientRequest, ClientResult,
    ContentBlock, ErrorCode, Implementation, ListToolsRequest, PaginatedRequestParams, PingRequest,
    ProgressNotificationParam, ProtocolVersion, ServerNotification, ServerRequest, ServerResult,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, NotificationContext, PeerRequestOptions, RequestContext,
    RunningService, serve_client_with_lifecycle,
};
use rmcp::transport::Transport;
use rmcp::transport::streamable_http_client::StreamableHttpError;
use rmcp::{ErrorData, RoleClient, Service, ServiceError};
use serde_json::json;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::http;
use super::lines::PipeLines;
use super::screening::{Heard, MAX_REPLY_BYTES, Screened};
use crate::base::text::excerpt;
use crate::base::with_causes;
use crate::guard::Permit;
use crate::home::{Definitions, is_tool_name};
use crate::servers::actions::{CallTool, RunServer, endpoint_of};
use crate::servers::secrets::Secrets;

/// At once, so that a server that hangs cannot take all of its employee's calls.
pub const MAX_CALLS: usize = 16;
const MAX_TOOLS: usize = 2000;
/// However much progress it reports, unless its time-out is longer still.
const LONGEST_CALL: Duration = Duration::from_secs(600);
const PING_WITHIN: Duration = Duration::from_secs(1);

/// Why a server gave no answer. Its words may hold secrets.
pub enum ServerFault {
    Silent,
    Cancelled,
    /// It has only the protocol without a handshake.
    NoHandshake(String),
    /// It has gone, as far as can be told.
    Closed,
    Broken(String),
}

pub struct ServerClient {
    service: RunningService<RoleClient, AsksNothing>,
    heard: Arc<Heard>,
}

struct AsksNothing;

impl Service<RoleClient> for AsksNothing {
    async fn handle_request(
        &self,
        request: ServerRequest,
        _: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        match request {
            ServerRequest::PingRequest(_) => Ok(ClientResult::empty(())),
            _ => Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "This client only calls tools.", None)),
        }
    }

    async fn handle_notification(
        &self,
        _: ServerNotification,
        _: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        Ok(())
    }

    fn get_info(&self) -> ClientConfig {
        let me = Implementation::new("cedarchest", env!("CARGO_PKG_VERSION"));
        ClientConfig::new(Default::default(), me)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }
}

impl ServerClient {
    /// `pipes` are those of its process, if it has one.
    pub async fn open(
        permit: &Permit<RunServer>,
        pipes: Option<[OwnedFd; 2]>,
        has_handshake: bool,
    ) -> Result<Self, ServerFault> {
        let (RunServer { launch, secrets, .. }, heard) = (permit.action(), Arc::<Heard>::default());
        match (pipes, launch.url.as_ref().zip(endpoint_of(launch))) {
            (Some(pipes), _) => {
                let lines = PipeLines::new(pipes, Arc::clone(&heard)).map_err(|cause| broken(&cause))?;
                Self::greet(lines, heard, has_handshake).await
            }
            (None, Some((url, endpoint))) => {
                let transport = http::transport(url, &endpoint, &secrets.values, MAX_CALLS)
                    .map_err(ServerFault::Broken)?;
                Self::greet(transport, heard, has_handshake).await
            }
            (None, None) => Err(ServerFault::Broken("its `url` is none".to_owned())),
        }
    }

    async fn greet(
        transport: impl Transport<RoleClient> + 'static,
        heard: Arc<Heard>,
        has_handshake: bool,
    ) -> Result<Self, ServerFault> {
        let newer = ProtocolVersion::KNOWN_VERSIONS.iter().rev().filter(|version| !version.has_initialize());
        let lifecycle = match has_handshake {
            true => ClientLifecycleMode::Initialize,
            false => ClientLifecycleMode::Discover { preferred_versions: newer.cloned().collect() },
        };
        match serve_client_with_lifecycle(
            AsksNothing,
            Screened::new(transport, Arc::clone(&heard)),
            lifecycle,
        )
        .await
        {
            Ok(service) => Ok(Self { service, heard }),
            Err(ClientInitializeError::JsonRpcError(error)) => {
                Err(ServerFault::NoHandshake(format!("it answered: {}", error.message)))
            }
            Err(ClientInitializeError::TransportError { error, .. }) => Err(broken(&*error.error)),
            Err(_) if heard.overflowed.load(SeqCst) => Err(overflow()),
            Err(ClientInitializeError::ConnectionClosed(_)) => Err(ServerFault::Closed),
            Err(other) => Err(broken(&other)),
        }
    }

    /// Whether it has said that its tools changed since they were last listed.
    pub fn has_news(&self) -> bool {
        self.heard.list_changed.load(SeqCst)
    }

    pub fn is_closed(&self) -> bool {
        self.service.is_transport_closed()
    }

    pub fn close(&self) {
        self.service.cancellation_token().cancel();
    }

    /// Every page. A tool whose name MCP does not allow is left out, and so are icons, which are addresses to fetch.
    pub async fn list(&self, secrets: &Secrets) -> Result<Definitions, ServerFault> {
        self.heard.list_changed.store(false, SeqCst);
        let (mut tools, mut cursor, mut bytes) = (Definitions::new(), None, 0);
        for _ in 0..MAX_TOOLS {
            let request = ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
            let page = match self.service.send_request(ClientRequest::ListToolsRequest(request)).await {
                Ok(ServerResult::ListToolsResult(page)) => page,
                Ok(_) => {
                    return Err(ServerFault::Broken(
                        "its list of tools is not as MCP describes one".to_owned(),
                    ));
                }
                Err(error) => return Err(self.fault(error)),
            };
            for mut tool in page.tools.into_iter().filter(|tool| is_tool_name(&secrets.hidden_in(&tool.name)))
            {
                (tool.icons, tool.meta) = (None, None);
                let mut definition = json!(tool);
                secrets.hide_within(&mut definition);
                bytes += definition.to_string().len();
                if tools.insert(tool.name.to_string(), definition).is_some() {
                    return Err(ServerFault::Broken(format!(
                        "it lists the tool {} twice",
                        excerpt(&tool.name)
                    )));
                }
            }
            cursor = page.next_cursor.filter(|cursor| !cursor.is_empty());
            if tools.len() > MAX_TOOLS || bytes > MAX_REPLY_BYTES {
                break;
            } else if cursor.is_none() {
                return Ok(tools);
            }
        }
        Err(ServerFault::Broken(format!(
            "its list goes on past {MAX_TOOLS} tools or pages, or {} MiB",
            MAX_REPLY_BYTES >> 20
        )))
    }

    /// Sends the call, once. Each progress gives it its time-out anew.
    pub async fn call<P: Future<Output = ()>>(
        &self,
        permit: &Permit<CallTool>,
        cancelled: &CancellationToken,
        on_progress: impl Fn(ProgressNotificationParam) -> P,
    ) -> Result<CallToolResult, ServerFault> {
        let CallTool { server, tool, arguments, .. } = permit.action();
        let params = CallToolRequestParams::new(tool.clone())
            .with_arguments(arguments.sent.as_object().cloned().unwrap_or_default());
        let (request, mut progress) =
            (ClientRequest::CallToolRequest(CallToolRequest::new(params)), self.heard.progress.subscribe());
        let mut sent = self
            .service
            .send_cancellable_request(request, PeerRequestOptions::no_options())
            .await
            .map_err(|it| self.fault(it))?;
        let patience = Duration::from_secs(server.record.launch.timeout_seconds.into());
        let (last_moment, mut due) = (Instant::now() + patience.max(LONGEST_CALL), Instant::now() + patience);
        let fault = loop {
            tokio::select! {
                biased;
                () = cancelled.cancelled() => break ServerFault::Cancelled,
                () = tokio::time::sleep_until(due) => break ServerFault::Silent,
                told = progress.recv() => if let Some(told) = told.ok().filter(|it| it.progress_token == sent.progress_token) {
                    due = last_moment.min(Instant::now() + patience);
                    let _ = timeout(PING_WITHIN, on_progress(told)).await;
                },
                answer = &mut sent.rx => return match answer.unwrap_or(Err(ServiceError::TransportClosed)) {
                    Ok(ServerResult::CallToolResult(result)) => Ok(result),
                    Ok(ServerResult::EmptyResult(_)) => Ok(CallToolResult::success(Vec::new())),
                    Ok(ServerResult::InputRequiredResult(_)) => Ok(failed("The server asked for more input, which is not passed on.")),
                    Ok(_) => Ok(failed("The server's answer is not a tool's result. Check whether the call took effect.")),
                    Err(ServiceError::McpError(error)) => Ok(failed(&format!("The server's error {}: {}", error.code.0, error.message))),
                    Err(error) => Err(self.fault(error)),
                },
            }
        };
        let _ = timeout(PING_WITHIN, sent.cancel(None)).await;
        Err(fault)
    }

    /// Whether it answers at all. An error will do.
    pub async fn answers(&self) -> bool {
        let answer = timeout(
            PING_WITHIN,
            self.service.send_request(ClientRequest::PingRequest(PingRequest::default())),
        )
        .await;
        matches!(answer, Ok(Ok(_) | Err(ServiceError::McpError(_))))
    }

    fn fault(&self, error: ServiceError) -> ServerFault {
        match error {
            _ if self.heard.overflowed.load(SeqCst) => overflow(),
            ServiceError::TransportSend(error) => broken(&*error.error),
            ServiceError::TransportClosed => ServerFault::Closed,
            other => broken(&other),
        }
    }
}

fn failed(text: &str) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(text)])
}

fn overflow() -> ServerFault {
    ServerFault::Broken(format!(
        "it sent a message of over {} MiB, or with too many values",
        MAX_REPLY_BYTES >> 20
    ))
}

fn broken(error: &(dyn std::error::Error + 'static)) -> ServerFault {
    // The SDK's error does not give its source, which says whether it was the name, the port or the certificate.
    if let Some(StreamableHttpError::<reqwest::Error>::Client(inner)) = error.downcast_ref() {
        return broken(inner);
    }
    ServerFault::Broken(with_causes(error))
}
