//! A small blocking MCP client, over stdio or Streamable HTTP. It shares no code with the product.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};

use super::{PATIENCE, http_agent};

pub struct Client {
    wire: Wire,
    inbox: Receiver<String>,
    /// Messages that arrived while another was awaited.
    held: Vec<Value>,
    last_id: u64,
}

enum Wire {
    Stdio(Child),
    Http { url: String, token: String, session: Arc<OnceLock<String>>, inbox: Sender<String> },
}

/// A tool's result.
#[derive(Debug)]
pub struct Answer {
    pub is_error: bool,
    /// The JSON object in the first content block.
    pub value: Value,
    /// The whole `result`, with any further blocks.
    pub result: Value,
}

impl Answer {
    /// The error code of a refusal; empty for a success.
    pub fn code(&self) -> &str {
        if self.is_error { self.value["code"].as_str().unwrap() } else { "" }
    }
}

impl Client {
    /// Starts a stdio server. Nothing is sent yet.
    pub fn stdio(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let (sender, inbox) = channel();
        std::thread::spawn(move || lines.map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { wire: Wire::Stdio(child), inbox, held: Vec::new(), last_id: 0 }
    }

    /// `url` is the gateway's, without `/mcp`. Nothing is sent yet.
    pub fn http(url: &str, token: &str) -> Self {
        let (sender, inbox) = channel();
        let wire =
            Wire::Http { url: url.into(), token: token.into(), session: Arc::default(), inbox: sender };
        Self { wire, inbox, held: Vec::new(), last_id: 0 }
    }

    #[track_caller]
    pub fn initialized(mut self) -> Self {
        self.initialize(json!({}));
        self
    }

    /// Shakes hands with these client capabilities, and returns the server's answer.
    #[track_caller]
    pub fn initialize(&mut self, capabilities: Value) -> Value {
        let client = json!({"name": "tests", "version": "1"});
        let params =
            json!({"protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": client});
        let response = self.request("initialize", params);
        assert!(response["result"].is_object(), "{response}");
        self.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        response["result"].clone()
    }

    /// Calls a tool that must succeed.
    #[track_caller]
    pub fn ok(&mut self, tool: &str, arguments: Value) -> Value {
        let answer = self.call(tool, arguments);
        assert!(!answer.is_error, "{tool} was refused: {}", answer.value);
        answer.value
    }

    /// Calls a tool that must be refused with `code`, and returns `{code, message, policies}`.
    #[track_caller]
    pub fn refused(&mut self, tool: &str, arguments: Value, code: &str) -> Value {
        let answer = self.call(tool, arguments);
        assert_eq!(answer.code(), code, "{tool} answered {}", answer.value);
        answer.value
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Answer {
        let id = self.begin(tool, arguments);
        self.answer(id)
    }

    /// Starts a session on a new workspace and returns the workspace's id.
    #[track_caller]
    pub fn new_workspace(&mut self) -> String {
        self.ok("computer_session_start", json!({"workspace": "new"}))["workspace_id"]
            .as_str()
            .unwrap()
            .into()
    }

    /// The names in `tools/list`.
    pub fn tools(&mut self) -> Vec<String> {
        let list = self.request("tools/list", json!({}));
        let tools = list["result"]["tools"].as_array().unwrap_or_else(|| panic!("{list}"));
        tools.iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }

    /// Sends a call without waiting; [`Self::answer`] collects it.
    pub fn begin(&mut self, tool: &str, arguments: Value) -> u64 {
        self.ask("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    #[track_caller]
    pub fn answer(&mut self, id: u64) -> Answer {
        let response = self.response(id);
        let result = response["result"].clone();
        let text = result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no result: {response}"));
        Answer { is_error: result["isError"] == true, value: serde_json::from_str(text).unwrap(), result }
    }

    pub fn cancel(&mut self, id: u64) {
        self.send(
            json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}),
        );
    }

    /// Any request; returns the whole JSON-RPC response.
    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.ask(method, params);
        self.response(id)
    }

    pub fn ask(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send(json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    #[track_caller]
    pub fn response(&mut self, id: u64) -> Value {
        self.receive(|message| message["id"] == id && message.get("method").is_none())
    }

    /// The next message that `wanted` picks, such as a notification or a request of the server's.
    #[track_caller]
    pub fn receive(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        if let Some(index) = self.held.iter().position(&wanted) {
            return self.held.remove(index);
        }
        loop {
            let message = self.line();
            assert_eq!(message["jsonrpc"], "2.0", "not JSON-RPC: {message}");
            if wanted(&message) {
                return message;
            }
            self.held.push(message);
        }
    }

    /// Whatever comes next, such as the answers to a batch.
    #[track_caller]
    pub fn line(&mut self) -> Value {
        let Ok(line) = self.inbox.recv_timeout(PATIENCE) else { panic!("no answer; got {:?}", self.held) };
        serde_json::from_str(&line).unwrap_or_else(|_| panic!("not JSON: {line}"))
    }

    pub fn send(&mut self, message: Value) {
        self.send_bytes(format!("{message}\n").into_bytes());
    }

    /// Bytes as they are: onto stdin, or as the body of one POST.
    pub fn send_bytes(&mut self, bytes: Vec<u8>) {
        match &mut self.wire {
            Wire::Stdio(child) => child.stdin.as_mut().unwrap().write_all(&bytes).unwrap(),
            Wire::Http { url, token, session, inbox } => {
                let mut post = http_agent()
                    .post(format!("{url}/mcp"))
                    .header("Authorization", format!("Bearer {token}"))
                    .header("Accept", "application/json, text/event-stream")
                    .header("Content-Type", "application/json");
                if let Some(id) = session.get() {
                    post = post.header("Mcp-Session-Id", id).header("MCP-Protocol-Version", "2025-11-25");
                }
                let response = post.send(&bytes[..]).unwrap();
                if let Some(id) = response.headers().get("mcp-session-id") {
                    session.get_or_init(|| id.to_str().unwrap().to_owned());
                }
                let streamed = response.body().mime_type() == Some("text/event-stream");
                let (inbox, body) = (inbox.clone(), BufReader::new(response.into_body().into_reader()));
                std::thread::spawn(move || {
                    for line in body.lines().map_while(Result::ok) {
                        let data =
                            if streamed { line.strip_prefix("data:").unwrap_or("").trim() } else { &line };
                        if !data.is_empty() {
                            let _ = inbox.send(data.to_owned());
                        }
                    }
                });
            }
        }
    }

    /// Points an HTTP client at a restarted gateway, keeping its session id.
    pub fn follow(&mut self, new_url: &str) {
        let Wire::Http { url, .. } = &mut self.wire else { panic!("the bridge finds the gateway itself") };
        *url = new_url.to_owned();
    }

    /// The `Mcp-Session-Id` of an HTTP client.
    pub fn session_id(&self) -> String {
        let Wire::Http { session, .. } = &self.wire else { panic!("stdio has no session id") };
        session.get().unwrap().clone()
    }

    /// The stdio server's process id.
    pub fn pid(&self) -> u32 {
        let Wire::Stdio(child) = &self.wire else { panic!("HTTP has no process") };
        child.id()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        match &mut self.wire {
            Wire::Stdio(child) => {
                let _ = child.kill();
                let _ = child.wait();
            }
            Wire::Http { url, token, session, .. } => {
                let delete = http_agent().delete(format!("{url}/mcp"));
                if let Some(id) = session.get() {
                    let _ = delete
                        .header("Authorization", format!("Bearer {token}"))
                        .header("Mcp-Session-Id", id)
                        .call();
                }
            }
        }
    }
}

/// What stands between a fence's first and last line.
#[track_caller]
pub fn unfence(content: &Value) -> &str {
    let (_opening, rest) = content.as_str().unwrap().split_once('\n').unwrap();
    rest.rsplit_once('\n').unwrap().0
}
