//! The gateway's end of a bridge: an HTTP request that is upgraded to lines of JSON-RPC, as on stdio.
//!
//! A bridge that does not collect its answers is not read from either, so it can pile up nothing.
//!
//! Each bridge has a thread to itself. Handing a small read from thread to thread takes longer than doing it.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use axum::Extension;
use axum::extract::{Query, Request, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use hyper::upgrade::Parts;
use hyper_util::rt::TokioIo;
use rmcp::model::{
    ClientJsonRpcMessage, JsonRpcError, JsonRpcMessage, JsonRpcNotification, RequestId, ServerJsonRpcMessage,
    ServerNotification,
};
use rmcp::transport::Transport;
use rmcp::{RoleServer, ServiceExt};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::allowance::{Allowance, Unsent};
use super::connection::Connection;
use super::dial::{Greeting, PROTOCOL};
use super::handler::Handler;
use super::identity::{Entrance, Visitor};
use super::message::{self, Envelope, LARGE_BYTES, MAX_MESSAGE_BYTES};
use super::offer::Offers;
use crate::base::Code;
use crate::base::secret::random_hex;
use crate::http::{DEADLINE, refuse};

const QUEUED_ANSWERS: usize = 16;

pub async fn serve(
    State(entrance): State<Arc<Entrance>>,
    Extension(offers): Extension<Arc<Offers>>,
    visitor: Visitor,
    Query(greeting): Query<Greeting>,
    request: Request,
) -> Response {
    if request.headers().get(header::UPGRADE).is_none_or(|protocol| protocol != PROTOCOL) {
        let message = "This bridge and the gateway are of different versions. Restart both from one binary.";
        return refuse(StatusCode::UPGRADE_REQUIRED, Code::GatewayUnavailable, message);
    }
    if greeting.agent != visitor.employee.as_str() {
        let message =
            format!("This token belongs to the employee {}. Pass that name to --agent.", visitor.employee);
        return refuse(StatusCode::FORBIDDEN, Code::Forbidden, &message);
    }
    let place = match visitor.allowance.connection() {
        Ok(place) => place,
        Err(busy) => return refuse(StatusCode::TOO_MANY_REQUESTS, busy.code, &busy.message),
    };
    let connection = Connection::new(&entrance.gateway, visitor, greeting);
    let handler = Handler::new(Arc::clone(&connection), offers.to(&connection.visitor.employee));
    let stopping = entrance.stopping.clone();
    entrance.tasks.spawn(async move {
        if let Err(error) = converse_on_own_thread(request, Arc::clone(&connection), handler, stopping).await
        {
            tracing::warn!(%error, "could not serve a bridge");
        }
        drop((connection, place));
    });
    (StatusCode::SWITCHING_PROTOCOLS, [(header::CONNECTION, "upgrade"), (header::UPGRADE, PROTOCOL)])
        .into_response()
}

async fn converse_on_own_thread(
    request: Request,
    connection: Arc<Connection>,
    handler: Handler,
    stopping: CancellationToken,
) -> io::Result<()> {
    let upgraded = hyper::upgrade::on(request).await.map_err(io::Error::other)?;
    let Parts { io, read_buf, .. } =
        upgraded.downcast::<TokioIo<TcpStream>>().map_err(|_| io::Error::other("not TCP"))?;
    let (stream, (finish, finished)) = (io.into_inner().into_std()?, oneshot::channel());
    let serve = async move {
        let (reader, writer) = TcpStream::from_std(stream)?.into_split();
        converse(io::Cursor::new(read_buf).chain(reader), writer, Arc::clone(&connection), handler, stopping)
            .await;
        // The calls' tasks go with this thread, and none may be dropped halfway.
        connection.calls.close();
        connection.calls.wait().await;
        Ok(())
    };
    std::thread::Builder::new().name("bridge".into()).spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let _ = finish.send(runtime.and_then(|runtime| runtime.block_on(serve)));
    })?;
    finished.await.map_err(io::Error::other)?
}

async fn converse(
    reader: impl AsyncRead + Unpin,
    writer: impl AsyncWrite + Unpin,
    connection: Arc<Connection>,
    handler: Handler,
    stopping: CancellationToken,
) {
    let closing = stopping.child_token();
    let (deliver, messages) = mpsc::channel(1);
    let (queue, queued) = mpsc::channel(QUEUED_ANSWERS);
    let answers = Answers { queue, allowance: Arc::clone(&connection.visitor.allowance) };
    let lines = Lines { messages, answers: answers.clone(), mark: format!("{}-", random_hex::<8>()) };
    let read = async {
        tokio::select! {
            read = read(reader, deliver, answers, &connection) => {
                read.unwrap_or_else(|error| tracing::debug!(%error, "stopped reading from a bridge"));
            }
            () = connection.visitor.voided(&connection.gateway) => {}
            () = closing.cancelled() => {}
        }
        // A bridge keeps the connection open while it wants an answer, so the calls in flight are nobody's now.
        closing.cancel();
        // This comes before the connection's end, so that whoever waits for that finds the shell session free.
        if !stopping.is_cancelled() {
            connection.seat.leave();
        }
    };
    let serve = async {
        if let Ok(service) = handler.serve_with_ct(lines, closing.child_token()).await {
            let _ = service.waiting().await;
        }
        closing.cancel();
    };
    let write = async {
        let _ = write(writer, queued).await;
        closing.cancel();
    };
    tokio::join!(read, serve, write);
}

async fn read(
    reader: impl AsyncRead + Unpin,
    deliver: mpsc::Sender<ClientJsonRpcMessage>,
    answers: Answers,
    connection: &Connection,
) -> io::Result<()> {
    let (mut reader, mut line) = (BufReader::new(reader), Vec::new());
    loop {
        drop(answers.queue.reserve().await.map_err(io::Error::other)?);
        line.clear();
        line.shrink_to(LARGE_BYTES / 8);
        if (&mut reader).take(LARGE_BYTES as u64).read_until(b'\n', &mut line).await? == 0 {
            return Ok(());
        }
        let mut _turn = None;
        if !line.ends_with(b"\n") {
            _turn = connection.visitor.allowance.large_message().await;
            let mut rest = (&mut reader).take((MAX_MESSAGE_BYTES + 1 - line.len()) as u64);
            timeout(DEADLINE, rest.read_until(b'\n', &mut line)).await??;
        }
        if !line.ends_with(b"\n") {
            // Either the bridge died in mid-message, or this is not our bridge, which refuses long lines itself.
            if line.len() > MAX_MESSAGE_BYTES {
                answers.send(&Envelope::of(&line).refuse(message::too_large())).await?;
            }
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        if !connection.visitor.is_current(&connection.gateway) {
            // Closing makes the bridge come back with the token of whoever bears the name now.
            answers.send(&Envelope::of(&line).refuse(Visitor::gone())).await?;
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        connection.may_block.store(reader.buffer().is_empty(), Ordering::Relaxed);
        match message::parse(&line) {
            Ok(message) => deliver.send(message).await.map_err(|_| io::ErrorKind::BrokenPipe)?,
            Err(refusal) => answers.send(&refusal).await?,
        }
    }
}

async fn write(mut writer: impl AsyncWrite + Unpin, mut queued: mpsc::Receiver<Unsent>) -> io::Result<()> {
    while let Some(answer) = queued.recv().await {
        timeout(DEADLINE, writer.write_all(&answer.line)).await??;
    }
    writer.shutdown().await
}

#[derive(Clone)]
struct Answers {
    queue: mpsc::Sender<Unsent>,
    allowance: Arc<Allowance>,
}

impl Answers {
    fn send<M: serde::Serialize>(&self, message: &M) -> impl Future<Output = io::Result<()>> + use<M> {
        let (queue, answer) = (self.queue.clone(), self.allowance.unsent(message::line(message)));
        async move { queue.send(answer).await.map_err(|_| io::ErrorKind::BrokenPipe.into()) }
    }
}

struct Lines {
    messages: mpsc::Receiver<ClientJsonRpcMessage>,
    answers: Answers,
    /// Put before the ids of our own requests. The client outlives this connection, and its late yes to a
    /// question of the last gateway must not pass for the answer to one of ours.
    mark: String,
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(
        &mut self,
        mut message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let ours = match &mut message {
            JsonRpcMessage::Request(request) => Some(&mut request.id),
            JsonRpcMessage::Notification(JsonRpcNotification {
                notification: ServerNotification::CancelledNotification(cancelled),
                ..
            }) => cancelled.params.request_id.as_mut(),
            _ => None,
        };
        if let Some(id) = ours {
            *id = RequestId::String(format!("{}{id}", self.mark).into());
        }
        self.answers.send(&message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            let mut message = self.messages.recv().await?;
            let id = match &mut message {
                JsonRpcMessage::Response(response) => &mut response.id,
                JsonRpcMessage::Error(JsonRpcError { id: Some(id), .. }) => id,
                _ => return Some(message),
            };
            if let Some(number) =
                id.to_string().strip_prefix(&self.mark).and_then(|number| number.parse().ok())
            {
                *id = RequestId::Number(number);
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
