//! A blocking client for the commands that call tools themselves. It is a bridge with a channel for a stdout,
//! so it meets a restart as every other client does.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use serde_json::{Value, json};

use super::bridge::Bridge;
use super::dial::Dialer;
use super::message::{self, MAX_MESSAGE_BYTES};
use crate::base::{Code, Refusal};

pub struct Client {
    bridge: Arc<Bridge>,
    events: Receiver<Event>,
    canceller: Canceller,
    last_id: u64,
}

enum Event {
    Line(Vec<u8>),
    Cancel,
}

/// Ends the call in flight, from any thread.
#[derive(Clone)]
pub struct Canceller(Sender<Event>);

impl Canceller {
    pub fn cancel(&self) {
        let _ = self.0.send(Event::Cancel);
    }
}

/// A tool's result.
pub struct ToolAnswer {
    /// The value is then `{code, message, policies}`.
    pub is_error: bool,
    pub value: Value,
    /// The PNG after it, in Base64.
    pub image: Option<String>,
}

impl Client {
    pub fn connect(target: Dialer) -> Result<Self, Refusal> {
        let (sender, events) = channel();
        let canceller = Canceller(sender.clone());
        let bridge = Bridge::new(target, move |line| drop(sender.send(Event::Line(line.to_vec()))));
        bridge.connect()?;
        let mut client = Self { bridge, events, canceller, last_id: 0 };
        let me = json!({"name": "cedarchest", "version": env!("CARGO_PKG_VERSION")});
        client.request(
            "initialize",
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": me}),
        )?;
        client.notify("notifications/initialized", json!({}));
        Ok(client)
    }

    pub fn canceller(&self) -> Canceller {
        self.canceller.clone()
    }

    /// A tool's refusal is an `Answer`; an `Err` is a call that was cancelled or names no tool.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<ToolAnswer, Refusal> {
        let result = self.request(message::CALL, json!({"name": tool, "arguments": arguments}))?;
        let text = result["content"][0]["text"].as_str().unwrap_or_default();
        let is_a_refusal = result["isError"] == true && serde_json::from_str::<Refusal>(text).is_ok();
        // Another server's result is given whole.
        if tool.contains("__") && !is_a_refusal {
            let mut blocks = result["content"].as_array().into_iter().flatten();
            let image =
                blocks.find(|it| it["type"] == "image").and_then(|it| it["data"].as_str()).map(str::to_owned);
            return Ok(ToolAnswer { is_error: result["isError"] == true, value: result, image });
        }
        Ok(ToolAnswer {
            is_error: result["isError"] == true,
            value: serde_json::from_str(text)
                .map_err(|error| Refusal::new(Code::Internal, error.to_string()))?,
            image: result["content"][1]["data"].as_str().map(str::to_owned),
        })
    }

    /// The tools that this employee is shown, as `tools/list` describes them.
    pub fn tools(&mut self) -> Result<Value, Refusal> {
        Ok(self.request("tools/list", json!({}))?["tools"].take())
    }

    fn request(&mut self, method: &str, params: Value) -> Result<Value, Refusal> {
        // A cancellation between two calls has nothing to cancel.
        self.events.try_iter().for_each(drop);
        self.last_id += 1;
        let line =
            message::line(&json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}));
        if line.len() > MAX_MESSAGE_BYTES {
            return Err(message::too_large());
        }
        self.bridge.forward(&line);
        while let Ok(Event::Line(line)) = self.events.recv() {
            let mut response: Value = serde_json::from_slice(&line).unwrap_or_default();
            if response["id"] == self.last_id && response["method"].is_null() {
                return match response["error"]["message"].as_str() {
                    Some(why) => Err(Refusal::new(Code::InvalidArguments, why)),
                    None => Ok(response["result"].take()),
                };
            }
        }
        self.notify("notifications/cancelled", json!({"requestId": self.last_id}));
        Err(Refusal::cancelled())
    }

    fn notify(&self, method: &str, params: Value) {
        self.bridge.forward(&message::line(&json!({"jsonrpc": "2.0", "method": method, "params": params})));
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.bridge.finish();
    }
}
