//! The agents' entrance, through the real binary: the protocol, both transports, their limits and the commands.

mod arguments;
mod bridge;
mod commands;
mod cost;
mod fuzzed;
mod http;
mod limits;
mod protocol;
mod python;
mod telling;
mod versions;
mod windows;

use serde_json::{Value, json};

use crate::support::{Client, MemoryCap, Server, TestHome};

const LIST: &str = "computer_workspace_list";
const READ: &str = "computer_workspace_read";
const WRITE: &str = "computer_workspace_write";
const START: &str = "computer_session_start";

/// A gateway with the employees ann and bob. The server is dropped before its home.
struct Office {
    server: Server,
    home: TestHome,
}

impl Office {
    fn open() -> Self {
        Self::through(&[])
    }

    fn under(cap: &MemoryCap) -> Self {
        Self::through(&cap.wrapper())
    }

    fn through(wrapper: &[&str]) -> Self {
        let home = TestHome::new().with_employee("ann").with_employee("bob");
        Self { server: Server::start(home.wrapped(wrapper, &["gateway"])), home }
    }

    /// Ann over each transport.
    fn both(&self) -> [Client; 2] {
        [self.home.stdio("ann"), self.home.http(&self.server.url, "ann")]
    }
}

fn note(workspace: &str, content: &str) -> Value {
    json!({"workspace_id": workspace, "path": "note.md", "content": content})
}

/// A `tools/call` whose arguments are spelled exactly so.
fn raw_call(id: u64, tool: &str, arguments: &str) -> Vec<u8> {
    let params = format!(r#"{{"name":"{tool}","arguments":{arguments}}}"#);
    format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"method\":\"tools/call\",\"params\":{params}}}\n")
        .into_bytes()
}

#[track_caller]
fn assert_says(refusal: &Value, text: &str) {
    assert!(refusal["message"].as_str().unwrap().contains(text), "no {text:?} in {refusal}");
}
