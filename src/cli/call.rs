//! `call`: one tool call from a terminal, through the running gateway like any agent's.

use std::io::Read;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::mcp::ActingEmployee;
use super::outcome::{Exit, Failure, Outcome};
use super::terminal;
use crate::base::locale::{Language, say};
use crate::base::text::bytes_without_bom;
use crate::base::{Code, Refusal};
use crate::home::Home;
use crate::mcp::{Client, MAX_MESSAGE_BYTES, ToolAnswer, check_shape};

/// Call one tool as an employee and print its result
///
/// The result is one JSON object on stdout. A refusal is {code, message, policies} with exit status 1, or 3 while
/// it waits for an approval.
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  cedarchest call --agent assistant
  cedarchest call --agent assistant computer_session_start '{"workspace": "new"}'
  cedarchest call --agent assistant computer_workspace_write - < arguments.json
  cedarchest call --agent assistant computer_screenshot --image page.png"#)]
pub struct Args {
    #[command(flatten)]
    acting: ActingEmployee,
    /// The tool; left out, the employee's tools are listed
    tool: Option<String>,
    /// Its arguments as a JSON object, or - to read them from stdin
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
    /// Save the result's image, if it has one
    #[arg(long, value_name = "FILE")]
    image: Option<PathBuf>,
    /// List the tools as JSON; a call's result always is
    #[arg(long)]
    json: bool,
}

pub fn run(home: Home, args: Args) -> Outcome {
    let arguments = arguments(args.arguments)?;
    let client = Client::connect(args.acting.target(home));
    let Some(tool) = args.tool else { return list(client?.tools()?, args.json) };
    let refused = |refusal: Refusal| ToolAnswer { is_error: true, value: json!(refusal), image: None };
    let answer = client.and_then(|mut client| client.call(&tool, arguments)).unwrap_or_else(refused);
    terminal::say_json(&answer.value)?;
    if let (Some(file), Some(image)) = (args.image, answer.image) {
        std::fs::write(&file, BASE64_STANDARD.decode(image)?)
            .map_err(|error| Failure::new(format!("{}: {error}", file.display())))?;
    }
    Ok(match answer.is_error {
        false => Exit::Done,
        true if answer.value["code"] == json!(Code::ApprovalPending) => Exit::Waiting,
        true => Exit::Failed,
    })
}

fn arguments(given: String) -> Result<Value, Failure> {
    let mut bytes = given.into_bytes();
    if bytes == b"-" {
        bytes.clear();
        std::io::stdin().take(MAX_MESSAGE_BYTES as u64).read_to_end(&mut bytes)?;
    }
    let usage = |cause: String| Failure::usage(say!(Language::of_terminal(), "call-bad-json", cause = cause));
    check_shape(&bytes).map_err(|refusal| usage(refusal.message))?;
    let json = bytes_without_bom(&bytes);
    serde_json::from_slice(json).map(Value::Object).map_err(|error| usage(error.to_string()))
}

fn list(tools: Value, as_json: bool) -> Outcome {
    if as_json {
        terminal::say_json(&json!({"tools": tools}))?;
        return Ok(Exit::Done);
    }
    if tools.as_array().is_none_or(Vec::is_empty) {
        return Err(Failure::new(say!(Language::of_terminal(), "call-no-tools")));
    }
    for tool in tools.as_array().into_iter().flatten() {
        let schema = &tool["inputSchema"];
        let required =
            |name: &str| schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        let names = schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
        let names: Vec<_> =
            names.map(|name| format!("{name}{}", if required(name) { "" } else { "?" })).collect();
        terminal::say(terminal::line(&format!(
            "{}({})",
            tool["name"].as_str().unwrap_or_default(),
            names.join(", ")
        )))?;
    }
    Ok(Exit::Done)
}
