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
                format!(
                    "console: {}",
                    formatted(params["args"].as_array().into_iter().flatten().take(8).map(shown))
                )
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
        let said = line.lines().take_while(|line| !line.starts_with("    at ")).take(MAX_LINES);
        let line = clip_at(&without_login(&said.collect::<Vec<_>>().join(" ")), MAX_LINE_BYTES);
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

/// As the console puts the later arguments into the first. `%c` takes a style.
fn formatted(mut arguments: impl Iterator<Item = String>) -> String {
    let first = arguments.next().unwrap_or_default();
    let mut pieces = first.split('%');
    let mut line = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.starts_with(['s', 'd', 'i', 'f', 'o', 'O', 'c']).then(|| arguments.next()).flatten() {
            Some(argument) => line.extend([if piece.starts_with('c') { "" } else { &argument }, &piece[1..]]),
            None => line.extend(["%", piece]),
        }
    }
    arguments.fold(line, |line, argument| line + " " + &argument)
}

fn shown(object: &Value) -> String {
    let fields = object["preview"]["properties"].as_array().filter(|_| object["subtype"] != "error");
    match &object["value"] {
        Value::Null if let Some(fields) = fields => {
            let fields = fields.iter().map(|it| format!("{}: {}", text(&it["name"]), text(&it["value"])));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
        }
        Value::Null => text(&object["description"]).to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
