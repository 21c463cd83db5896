//! Streamable HTTP at `/mcp`. Each token has its own table of sessions, so a session id is worth nothing to
//! anyone else.

use std::collections::HashMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use futures_util::StreamExt;
use futures_util::stream::select_all;
use http_body_util::BodyExt;
use parking_lot::Mutex;
use rmcp::ErrorData;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{
    SessionId, SessionManager, StreamableHttpServerConfig, StreamableHttpService,
};
use tokio_util::sync::CancellationToken;

use super::allowance::Allowance;
use super::batch::{self, Member};
use super::connection::{Connection, HungUp, Opened};
use super::handler::Handler;
use super::identity::{Entrance, Visitor};
use super::message::{self, Envelope, LARGE_BYTES, MAX_MESSAGE_BYTES};
use super::offer::{Offer, Offers};
use crate::base::Code;
use crate::http::{DEADLINE, refuse};

/// Past this many for one token, the one unused for longest is closed: clients often leave without a word.
const MAX_SESSIONS: usize = 256;
/// An agent may think, or its user sleep, for a long time between two calls.
const SESSION_IDLE: Duration = Duration::from_secs(24 * 60 * 60);
const EVENT_STREAM: &str = "text/event-stream";

#[derive(Default)]
pub struct TokenServices(Mutex<HashMap<String, Arc<TokenService>>>);

struct TokenService {
    visitor: Visitor,
    service: StreamableHttpService<Handler, LocalSessionManager>,
    sessions: Arc<LocalSessionManager>,
    open: Mutex<HashMap<SessionId, OpenSession>>,
}

struct OpenSession {
    last_used: Instant,
    connection: Weak<Connection>,
}

pub async fn serve(
    State(entrance): State<Arc<Entrance>>,
    Extension(services): Extension<Arc<TokenServices>>,
    Extension(offers): Extension<Arc<Offers>>,
    visitor: Visitor,
    mut request: Request,
) -> Response {
    let place = match visitor.allowance.connection() {
        Ok(place) => place,
        Err(busy) => return refuse(StatusCode::TOO_MANY_REQUESTS, busy.code, &busy.message),
    };
    let endpoint = services.of(&entrance, &offers, visitor);
    // No stream can be resumed, so a call whose stream is dropped has lost its client for good.
    let hung_up = CancellationToken::new();
    request.extensions_mut().insert(HungUp(hung_up.clone()));
    let listening = hung_up.drop_guard();
    let response = endpoint.handle(request).await.unwrap_or_else(|refusal| *refusal);
    keeping(response, (place, listening))
}

/// A streamed answer keeps `kept` for as long as it lasts.
fn keeping(response: Response, kept: impl Send + 'static) -> Response {
    response.map(|body| {
        Body::new(body.map_err(move |error| {
            let _ = &kept;
            error
        }))
    })
}

impl TokenServices {
    fn of(self: Arc<Self>, entrance: &Entrance, offers: &Offers, visitor: Visitor) -> Arc<TokenService> {
        let mut endpoints = self.0.lock();
        if let Some(endpoint) = endpoints.get(&visitor.token) {
            return Arc::clone(endpoint);
        }
        let (gateway, closing) = (Arc::clone(&entrance.gateway), entrance.stopping.child_token());
        let endpoint = Arc::new(TokenService::new(
            entrance,
            visitor.clone(),
            offers.to(&visitor.employee),
            closing.clone(),
        ));
        endpoints.insert(visitor.token.clone(), Arc::clone(&endpoint));
        drop(endpoints);
        // Its sessions, their streams and their calls end with the token.
        tokio::spawn(async move {
            closing.run_until_cancelled(visitor.voided(&gateway)).await;
            closing.cancel();
            self.0.lock().remove(&visitor.token);
        });
        endpoint
    }
}

impl TokenService {
    fn new(entrance: &Entrance, visitor: Visitor, offer: Arc<Offer>, closing: CancellationToken) -> Self {
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = Some(SESSION_IDLE);
        // No stream is resumed, so none is primed for it or kept after its answer.
        sessions.session_config.sse_retry = None;
        sessions.session_config.completed_cache_ttl = Duration::ZERO;
        let sessions = Arc::new(sessions);
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts() // The listener checks them for every route.
            .with_sse_retry(None)
            .with_json_response(true)
            .with_max_request_body_bytes(MAX_MESSAGE_BYTES)
            .with_cancellation_token(closing);
        let (gateway, owner) = (Arc::clone(&entrance.gateway), visitor.clone());
        let connect = move || Connection::new(&gateway, owner.clone(), Default::default());
        let sessionless = connect();
        let handler = move || {
            Ok(Handler::new(connect(), Arc::clone(&offer)).with_sessionless(Arc::clone(&sessionless)))
        };
        Self {
            visitor,
            service: StreamableHttpService::new(handler, Arc::clone(&sessions), config),
            sessions,
            open: Mutex::default(),
        }
    }

    async fn handle(&self, request: Request) -> Result<Response, Box<Response>> {
        let (parts, body) = request.into_parts();
        let mut turn = None;
        let read = read(&parts.headers, body, &self.visitor.allowance, &mut turn);
        let bytes = tokio::time::timeout(DEADLINE, read).await.map_err(|_| {
            let message = format!("The message did not arrive in full within {} s.", DEADLINE.as_secs());
            refuse(StatusCode::REQUEST_TIMEOUT, Code::InvalidArguments, &message)
        })??;
        let (session, method) = (session_of(&parts.headers), parts.method.clone());
        let connection = session.as_ref().and_then(|id| self.open.lock().get(id)?.connection.upgrade());
        if method == Method::POST && batch::is_batch(&bytes) {
            if session.is_some() && connection.is_none() {
                return Ok(session_ended(&Envelope::default()));
            }
            let is_negotiated = connection.is_some_and(|it| it.takes_batches.load(Ordering::Relaxed));
            let members = batch::split(&bytes, is_negotiated);
            let members =
                members.map_err(|refusal| (StatusCode::BAD_REQUEST, Json(refusal)).into_response())?;
            return Ok(self.pass_batch(parts, members).await);
        }
        let response = self.pass(parts, bytes).await?;
        Ok(match connection.filter(|_| response.status().is_success()) {
            // A client that was killed deletes nothing, but its stream ends.
            Some(connection) if method == Method::GET => keeping(response, connection.seat.line()),
            Some(connection) if method == Method::DELETE => {
                let _ = tokio::task::spawn_blocking(move || connection.seat.leave()).await;
                // The SDK's 202 is a failure to the official clients.
                StatusCode::OK.into_response()
            }
            _ => response,
        })
    }

    /// The answers come on one stream, each when it is ready.
    async fn pass_batch(&self, parts: Parts, members: Vec<Member<'_>>) -> Response {
        let event = |json: &[u8]| Body::from([b"data: ", json, b"\n\n"].concat());
        let mut answers = Vec::new();
        for member in members {
            let response = match member {
                Member::Message(bytes, _) => {
                    self.pass(parts.clone(), bytes.to_vec()).await.unwrap_or_else(|it| *it)
                }
                Member::Refused(response) => Json(response).into_response(),
            };
            match response.headers().get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok()) {
                Some(EVENT_STREAM) => answers.push(response.into_body()),
                Some("application/json") => {
                    let json = axum::body::to_bytes(response.into_body(), usize::MAX).await;
                    answers.push(event(&json.unwrap_or_default()));
                }
                _ if response.status() == StatusCode::ACCEPTED => {}
                // It is about the headers, which all members share.
                _ => return response,
            }
        }
        if answers.is_empty() {
            return StatusCode::ACCEPTED.into_response();
        }
        let events = Body::from_stream(select_all(answers.into_iter().map(Body::into_data_stream)));
        ([(header::CONTENT_TYPE, EVENT_STREAM), (header::CACHE_CONTROL, "no-cache")], events).into_response()
    }

    /// Hands one message to the SDK.
    async fn pass(&self, mut parts: Parts, mut bytes: Vec<u8>) -> Result<Response, Box<Response>> {
        let opened = Opened::default();
        parts.extensions.insert(opened.clone());
        if parts.method == Method::POST {
            let screened = message::screen(&bytes).map_err(|response| {
                let is_result = response.get("result").is_some();
                (if is_result { StatusCode::OK } else { StatusCode::BAD_REQUEST }, Json(response))
                    .into_response()
            })?;
            if let std::borrow::Cow::Owned(mended) = screened {
                bytes = mended;
            }
        }
        let (envelope, session) = (Envelope::of(&bytes), session_of(&parts.headers));
        let response = self.service.handle(Request::from_parts(parts, Body::from(bytes))).await;
        if let Some(session) = &session
            && response.status() == StatusCode::NOT_FOUND
            && !matches!(self.sessions.has_session(session).await, Ok(true))
        {
            return Ok(session_ended(&envelope));
        }
        self.note_use(session, session_of(response.headers()).zip(opened.0.get().cloned())).await;
        Ok(response.map(Body::new))
    }

    async fn note_use(&self, used: Option<SessionId>, opened: Option<(SessionId, Weak<Connection>)>) {
        if let Some(used) = used {
            self.open.lock().entry(used).and_modify(|session| session.last_used = Instant::now());
        }
        let Some((opened, connection)) = opened else { return };
        let served = self.sessions.sessions.read().await;
        let oldest = {
            let mut open = self.open.lock();
            open.retain(|id, _| served.contains_key(id));
            open.insert(opened, OpenSession { last_used: Instant::now(), connection });
            let oldest = open.iter().min_by_key(|(_, session)| session.last_used).map(|(id, _)| id.clone());
            oldest.filter(|id| open.len() > MAX_SESSIONS && open.remove(id).is_some())
        };
        drop(served);
        if let Some(oldest) = oldest {
            let _ = self.sessions.close_session(&oldest).await;
        }
    }
}

fn session_ended(request: &Envelope) -> Response {
    let why = "This MCP session has ended, most likely because the gateway restarted. Nothing was done: reconnect \
               (initialize again), then retry.";
    (StatusCode::NOT_FOUND, Json(request.fail(ErrorData::invalid_request(why, None)))).into_response()
}

fn session_of(headers: &HeaderMap) -> Option<SessionId> {
    Some(headers.get("mcp-session-id")?.to_str().ok()?.into())
}

async fn read<'a>(
    headers: &HeaderMap,
    body: Body,
    allowance: &'a Allowance,
    turn: &mut Option<tokio::sync::SemaphorePermit<'a>>,
) -> Result<Vec<u8>, Box<Response>> {
    let too_large = || {
        let response = Envelope::default().refuse(message::too_large());
        Box::new((StatusCode::PAYLOAD_TOO_LARGE, Json(response)).into_response())
    };
    let announced = headers.get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
    if announced.is_some_and(|length: u64| length > MAX_MESSAGE_BYTES as u64) {
        return Err(too_large());
    }
    let (mut bytes, mut chunks) = (Vec::new(), body.into_data_stream());
    while let Some(chunk) = chunks.next().await {
        let cut = |_| refuse(StatusCode::BAD_REQUEST, Code::InvalidArguments, "The message was cut off.");
        let chunk = chunk.map_err(cut)?;
        if bytes.len() + chunk.len() > MAX_MESSAGE_BYTES {
            return Err(too_large());
        }
        bytes.extend_from_slice(&chunk);
        if bytes.len() > LARGE_BYTES && turn.is_none() {
            *turn = allowance.large_message().await;
        }
    }
    Ok(bytes)
}
