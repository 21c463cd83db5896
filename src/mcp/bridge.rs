//! The stdio bridge: copies lines between a client and the gateway, and outlives the gateway.
//!
//! Every request gets one answer, and none is ever sent twice: one that was in flight when the gateway went
//! away is answered with that fact. The bridge runs on plain threads and builds no message that it forwards.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::os::fd::AsFd;
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use parking_lot::Mutex;
use rmcp::ErrorData;
use rmcp::model::{ErrorCode, RequestId};
use serde_json::{Value, json};

use super::batch::{self, Member, Outlet};
use super::dial::Dialer;
use super::message::{self, Envelope, LARGE_BYTES, MAX_MESSAGE_BYTES};
use super::{handshake, tools};
use crate::base::text::bytes_without_bom;
use crate::base::{Code, Refusal};

/// How often an absent gateway is looked for between calls.
const LOOK_AGAIN: Duration = Duration::from_millis(500);
/// How long a client that has closed our stdin, and still reads, is given for the answers to its last calls.
const LAST_ANSWERS: Duration = Duration::from_secs(5);
/// Some clients put the id last, so this much of a refused line's end is kept.
const TAIL_BYTES: usize = 256;
const PER_REQUEST_VERSION: &str = "io.modelcontextprotocol/protocolVersion";

/// Serves this process's stdin and stdout until the client has closed either.
pub fn run(target: Dialer) -> Result<(), Refusal> {
    let bridge = Bridge::new(target, |line| {
        // A client that stopped reading ends the bridge.
        let _ = io::stdout().write_all(line);
    });
    // It serves even an employee that is refused: Codex does not start while a server that it waits for exits.
    let refused = bridge.connect().err().inspect(|refusal| tracing::warn!("{}", refusal.message));
    thread::spawn(exit_with_the_client);
    let copied = bridge.copy(&mut io::stdin().lock());
    bridge.finish();
    copied.map_err(|error| Refusal::new(Code::Internal, format!("cannot read stdin: {error}")))?;
    refused.filter(|refusal| refusal.code != Code::GatewayUnavailable).map_or(Ok(()), Err)
}

/// A client that was killed reads our stdout no more. Exiting closes the connection, which cancels its calls.
fn exit_with_the_client() {
    let stdout = io::stdout();
    let mut output = [PollFd::new(stdout.as_fd(), PollFlags::empty())];
    while poll(&mut output, PollTimeout::NONE) == Err(Errno::EINTR) {}
    if output[0].revents().is_some_and(|events| events.intersects(PollFlags::POLLERR | PollFlags::POLLHUP)) {
        std::process::exit(0);
    }
}

pub(super) struct Bridge {
    target: Dialer,
    to_client: Arc<Outlet>,
    state: Mutex<BridgeState>,
    this: Weak<Self>,
}

#[derive(Default)]
struct BridgeState {
    link: Option<(Arc<GatewayLink>, JoinHandle<()>)>,
    /// The client's `initialize`, which each new gateway has to hear.
    handshake: Option<Value>,
    searching: bool,
}

/// One connection to one gateway.
struct GatewayLink {
    stream: TcpStream,
    /// The methods of the unanswered requests; `None` once the connection is gone.
    in_flight: Mutex<Option<HashMap<RequestId, String>>>,
}

impl Bridge {
    pub fn new(target: Dialer, to_client: impl Fn(&[u8]) + Send + Sync + 'static) -> Arc<Self> {
        let to_client = Arc::new(Outlet::new(Box::new(to_client)));
        Arc::new_cyclic(|this| Self { target, to_client, state: Mutex::default(), this: this.clone() })
    }

    pub fn connect(&self) -> Result<(), Refusal> {
        self.link(&mut self.state.lock()).map(drop)
    }

    fn copy(&self, input: &mut impl BufRead) -> io::Result<()> {
        let mut line = Vec::new();
        while input.take(MAX_MESSAGE_BYTES as u64 + 1).read_until(b'\n', &mut line)? > 0 {
            if line.len() > MAX_MESSAGE_BYTES && !line.ends_with(b"\n") {
                self.refuse_long_line(&mut line, input)?;
            } else if !line.trim_ascii().is_empty() {
                if !line.ends_with(b"\n") {
                    line.push(b'\n');
                }
                match bytes_without_bom(&line) {
                    line if batch::is_batch(line) => self.forward_batch(line),
                    line => self.forward(line),
                }
            }
            line.clear();
            line.shrink_to(LARGE_BYTES);
        }
        Ok(())
    }

    /// Answers at once, in case the line never ends, and again if its id only shows at the end.
    fn refuse_long_line(&self, line: &mut Vec<u8>, input: &mut impl BufRead) -> io::Result<()> {
        let mut envelope = Envelope::of(line);
        self.tell(&envelope.refuse(message::too_large()));
        while !line.ends_with(b"\n") {
            line.drain(..line.len().saturating_sub(TAIL_BYTES));
            if input.take(LARGE_BYTES as u64).read_until(b'\n', line)? == 0 {
                break;
            }
        }
        if envelope.id.is_none()
            && let Some(at) = memchr::memmem::rfind(line, b"\"id\"").filter(|at| line.len() - at < TAIL_BYTES)
            && let Ok(tail) = serde_json::from_slice::<Value>(&[b"{", &line[at..]].concat())
        {
            envelope.id = serde_json::from_value(tail["id"].clone()).ok();
            self.tell(&envelope.refuse(message::too_large()));
        }
        Ok(())
    }

    fn forward_batch(&self, line: &[u8]) {
        let is_negotiated = self
            .state
            .lock()
            .handshake
            .as_ref()
            .is_some_and(|params| params["protocolVersion"] == batch::VERSION);
        let members = match batch::split(line, is_negotiated) {
            Ok(members) => members,
            Err(refusal) => return self.tell(&refusal),
        };
        self.to_client.expect_answers(&members);
        for member in members {
            if let Member::Message(bytes, _) = member {
                self.forward(&[bytes, b"\n"].concat());
            }
        }
    }

    /// Takes one line, with its line break, from the client.
    pub fn forward(&self, line: &[u8]) {
        let envelope = Envelope::of(line);
        let params =
            || (line.len() < LARGE_BYTES).then(|| serde_json::from_slice::<Value>(line).ok()).flatten();
        let params = || params().map(|message| message["params"].clone()).unwrap_or_default();
        let mut state = self.state.lock();
        match self.link(&mut state) {
            Ok(link) => {
                if envelope.method.as_deref() == Some("notifications/cancelled")
                    && let Ok(id) = serde_json::from_value::<RequestId>(params()["requestId"].clone())
                {
                    link.forget(Some(&id));
                    self.to_client.settle(&id, None);
                }
                if !link.send(&envelope, line) {
                    self.stand_in(&envelope, &params(), self.target.no_gateway());
                }
            }
            Err(refusal) => self.stand_in(&envelope, &params(), refusal),
        }
        if envelope.method.as_deref() == Some("initialize") {
            state.handshake = Some(params());
        }
    }

    /// Answers in the gateway's place, so that a client which starts first still comes up.
    fn stand_in(&self, request: &Envelope, params: &Value, refusal: Refusal) {
        let (Some(_), Some(method)) = (&request.id, &request.method) else { return };
        // Which tools the employee has is not known here.
        let instructions = || handshake::instructions(&[], None);
        // The newest protocol requires these fields of a list, and the others allow them.
        let list = |name: &str, items: Value| {
            request
                .answer(json!({name: items, "resultType": "complete", "ttlMs": 0, "cacheScope": "private"}))
        };
        self.tell(&match method.as_str() {
            message::CALL => request.refuse(refusal),
            "initialize" => {
                request.answer(handshake::handshake(params["protocolVersion"].as_str(), instructions()))
            }
            // Only after a handshake can a client be told, unasked, that the tools have changed.
            "server/discover" => request.answer(handshake::discovery(true, instructions())),
            "tools/list" => list("tools", json!(tools::without_a_gateway())),
            "prompts/list" => list("prompts", json!([])),
            "resources/list" => list("resources", json!([])),
            "resources/templates/list" => list("resourceTemplates", json!([])),
            // The newest protocol has no ping.
            "ping" if params["_meta"][PER_REQUEST_VERSION].is_null() => request.answer(json!({})),
            _ => request.fail(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, refusal.message, None)),
        });
    }

    /// The live connection, made now if there is none.
    fn link(&self, state: &mut BridgeState) -> Result<Arc<GatewayLink>, Refusal> {
        if let Some((link, _)) = state.link.as_ref().filter(|(link, _)| link.in_flight.lock().is_some()) {
            return Ok(Arc::clone(link));
        }
        let (stream, reader) =
            self.target.dial(state.handshake.as_ref()).inspect_err(|_| self.search(state))?;
        let link = Arc::new(GatewayLink { stream, in_flight: Mutex::new(Some(HashMap::new())) });
        let (listened, to_client, bridge) =
            (Arc::clone(&link), Arc::clone(&self.to_client), self.this.clone());
        let listener = thread::spawn(move || {
            listened.listen(reader, &to_client);
            if let Some(bridge) = bridge.upgrade() {
                bridge.search(&mut bridge.state.lock());
            }
        });
        state.link = Some((Arc::clone(&link), listener));
        if state.handshake.is_some() {
            self.tell(&json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}));
        }
        Ok(link)
    }

    /// Keeps looking in the background, so that an idle client learns of its tools when a gateway appears.
    fn search(&self, state: &mut BridgeState) {
        if std::mem::replace(&mut state.searching, true) {
            return;
        }
        let bridge = self.this.clone();
        thread::spawn(move || {
            let mut pause = LOOK_AGAIN;
            loop {
                thread::sleep(pause);
                let Some(bridge) = bridge.upgrade() else { return };
                let mut state = bridge.state.lock();
                pause = match bridge.link(&mut state) {
                    Ok(_) => {
                        state.searching = false;
                        return;
                    }
                    Err(absent) if absent.code == Code::GatewayUnavailable => LOOK_AGAIN,
                    // Being turned away may cost a row in a log, and is not about to change.
                    Err(_) => (pause * 2).min(LOOK_AGAIN * 120),
                };
            }
        });
    }

    /// Waits a little for the answers to what was sent. The gateway then cancels the calls that are left, and has
    /// freed the shell session by the time that it closes the connection.
    pub fn finish(&self) {
        let link = self.state.lock().link.take();
        if let Some((link, listener)) = link {
            let wait_while = |goes_on: &dyn Fn() -> bool| {
                let began = Instant::now();
                while goes_on() && began.elapsed() < LAST_ANSWERS {
                    thread::sleep(Duration::from_millis(1));
                }
            };
            wait_while(&|| link.in_flight.lock().as_ref().is_some_and(|requests| !requests.is_empty()));
            let _ = link.stream.shutdown(Shutdown::Write);
            wait_while(&|| !listener.is_finished());
            let _ = link.stream.shutdown(Shutdown::Read);
            let _ = listener.join();
        }
    }

    fn tell(&self, message: &Value) {
        self.to_client.send(&message::line(message));
    }
}

impl Drop for Bridge {
    fn drop(&mut self) {
        if let Some((link, _)) = &self.state.get_mut().link {
            let _ = link.stream.shutdown(Shutdown::Both);
        }
    }
}

impl GatewayLink {
    /// False if nothing was sent. Otherwise [`Self::listen`] sees to the answer, whatever happens.
    fn send(&self, envelope: &Envelope, line: &[u8]) -> bool {
        match (self.in_flight.lock().as_mut(), &envelope.id, &envelope.method) {
            (None, ..) => return false,
            (Some(in_flight), Some(id), Some(method)) => drop(in_flight.insert(id.clone(), method.clone())),
            _ => {}
        }
        if (&self.stream).write_all(line).is_err() {
            let _ = self.stream.shutdown(Shutdown::Both);
        }
        true
    }

    fn forget(&self, id: Option<&RequestId>) {
        if let (Some(in_flight), Some(id)) = (self.in_flight.lock().as_mut(), id) {
            in_flight.remove(id);
        }
    }

    fn listen(&self, mut reader: BufReader<TcpStream>, to_client: &Outlet) {
        let mut line = Vec::new();
        // Half a line, from a gateway that died while writing, never reaches the client.
        while reader.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
            let envelope = Envelope::of(&line);
            if envelope.method.is_none() {
                self.forget(envelope.id.as_ref());
            }
            to_client.send(&line);
            line.clear();
            line.shrink_to(LARGE_BYTES);
        }
        let unanswered = self.in_flight.lock().take().unwrap_or_default();
        for (id, method) in unanswered {
            let why = "The connection to the gateway ended before it answered, so this request may or may not have \
                       taken effect. It was not sent again: check the current state, then retry if needed.";
            let request = Envelope { id: Some(id), method: Some(method) };
            to_client.send(&message::line(&request.refuse(Refusal::new(Code::GatewayUnavailable, why))));
        }
    }
}
