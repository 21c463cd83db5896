//! A terminal's side of the approval gate: what it prints, how it waits and how it exits.

use std::io::Write;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::base::Refusal;
use crate::base::locale::{Language, say};
use crate::cli::outcome::{Exit, Outcome, sentence};
use crate::cli::terminal;
use crate::gateway::Gateway;
use crate::guard::{Attempt, Gated, Operator};

const POLL: Duration = Duration::from_millis(200);

/// Call this before anything slow: the sooner `began` is taken, the surer it is that two commands started
/// together are seen as such.
pub fn attempt() -> Attempt {
    Attempt { began: Some(Timestamp::now()), ..Attempt::new(Operator::at_terminal()) }
}

/// Runs `command`; with `wait`, runs it once more when its card has been answered.
pub fn drive<T>(
    gateway: &Gateway,
    attempt: Attempt,
    wait: bool,
    mut command: impl FnMut(&Attempt) -> Result<Gated<T>, Refusal>,
) -> Result<Gated<T>, Refusal> {
    match command(&attempt)? {
        Gated::Waiting { card, .. } if wait => {
            let _ = writeln!(std::io::stderr(), "{}", waiting(gateway, &card, None));
            while gateway.gate.is_pending(&card)? {
                std::thread::sleep(POLL);
            }
            command(&Attempt { waited_for: Some(card), ..attempt })
        }
        gated => Ok(gated),
    }
}

/// Prints how a command ended: as text, or as more fields of `json`.
pub fn report<T>(
    gateway: &Gateway,
    gated: Result<Gated<T>, Refusal>,
    json: Option<Value>,
    done: impl FnOnce(T) -> String,
) -> Outcome {
    let (exit, mut fields, message) = match gated {
        Ok(Gated::Done(result)) => (Exit::Done, json!({ "phase": "applied" }), done(result)),
        Ok(Gated::Waiting { card, minutes }) => (
            Exit::Waiting,
            json!({ "phase": "requested", "approval_id": card }),
            waiting(gateway, &card, Some(minutes)),
        ),
        Err(refusal) if json.is_none() => return Err(refusal.into()),
        Err(refusal) => (
            Exit::Failed,
            json!({ "phase": "refused", "code": refusal.code, "policies": refusal.policies }),
            sentence(&refusal),
        ),
    };
    if let Some(Value::Object(more)) = json {
        for (name, value) in more.into_iter().chain([("message".to_owned(), message.into())]) {
            fields[name] = value;
        }
        terminal::say_json(&fields)?;
    } else {
        terminal::say(terminal::block(&message))?;
    }
    Ok(exit)
}

/// `minutes` is given when the command exits and has to be run again.
fn waiting(gateway: &Gateway, card: &str, minutes: Option<i64>) -> String {
    let language = Language::of_terminal();
    let next = minutes.map_or_else(
        || say!(language, "gate-waits"),
        |minutes| {
            format!(
                "{}\n{}",
                say!(language, "gate-run-again", minutes = minutes),
                say!(language, "gate-void-if")
            )
        },
    );
    let no_admin = (gateway.gate.admin_exists() == Ok(false)).then(|| say!(language, "gate-no-admin"));
    [say!(language, "gate-waiting", card = card), next]
        .into_iter()
        .chain(no_admin)
        .collect::<Vec<_>>()
        .join("\n")
}
