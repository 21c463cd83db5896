//! Results as a client with a limit meets them.

use serde_json::Value;

use super::{Answer, Client, unfence};

/// The value of a success that is no longer than 40,000 bytes on the wire.
#[track_caller]
pub fn fitting(answer: Answer) -> Value {
    assert!(!answer.is_error, "{}", answer.value);
    let bytes = answer.result.to_string().len();
    assert!(bytes <= 40_000, "{bytes} bytes");
    answer.value
}

/// Reads a file by going where each result points.
#[track_caller]
pub fn read_in_parts(client: &mut Client, tool: &str, mut arguments: Value) -> Vec<String> {
    let mut parts = Vec::new();
    loop {
        let part = fitting(client.call(tool, arguments.clone()));
        parts.push(unfence(&part["content"]).to_owned());
        if part["truncated"] == false {
            return parts;
        }
        assert!(part["notice"].as_str().unwrap().contains(&format!("offset={}", part["next_offset"])));
        arguments["offset"] = part["next_offset"].clone();
        arguments["column"] = part["next_column"].clone();
    }
}
