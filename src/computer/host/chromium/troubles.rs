//! A page's console errors, uncaught exceptions and failed requests, as few short lines.

use serde_json::Value;

use crate::computer::step::{clip_at, without_login};

const MAX_LINES: usize = 10;
const MAX_LINE_BYTES: usize = 400;

#[derive(Default)]
pub(super) struct Troubles {
    lines: Vec<String>,
    left_out: usize,
}

impl Troubles {
    pub fn observe(&mut self, event: &str, params: &Value) {
        let line = match event {
            "Runtime.consoleAPICalled" if matches!(text(&params["type"]), "error" | "assert") => {
                let words: Vec<String> =
                    params["args"].as_array().into_iter().flatten().take(8).map(shown).collect();
                format!("console: {}", words.join(" "))
            }
            "Runtime.exceptionThrown" => {
                let details = &params["exceptionDetails"];
                format!("{} {}", text(&details["text"]), shown(&details["exception"]))
            }
            // What the gateway refused is told as `blocked`, with its cause.
            "Log.entryAdded"
                if params["entry"]["level"] == "error"
                    && !text(&params["entry"]["text"]).contains("ERR_SOCKS") =>
            {
                format!(
                    "{}: {}",
                    clip_at(text(&params["entry"]["url"]), MAX_LINE_BYTES / 2),
                    text(&params["entry"]["text"])
                )
            }
            _ => return,
        };
        let line = clip_at(&without_login(line.lines().next().unwrap_or_default()), MAX_LINE_BYTES);
        match self.lines.contains(&line) {
            false if self.lines.len() < MAX_LINES => self.lines.push(line),
            false => self.left_out += 1,
            true => {}
        }
    }

    pub fn take(&mut self) -> Vec<String> {
        let Self { mut lines, left_out } = std::mem::take(self);
        lines.extend((left_out > 0).then(|| format!("and {left_out} more")));
        lines
    }
}

fn shown(object: &Value) -> String {
    match &object["value"] {
        Value::Null => text(&object["description"]).to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
