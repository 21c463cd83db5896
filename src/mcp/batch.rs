//! JSON-RPC batches, which only MCP 2025-03-26 has. Each member is served as a message of its own.

use parking_lot::Mutex;
use rmcp::ErrorData;
use rmcp::model::RequestId;
use serde_json::Value;
use serde_json::value::RawValue;

use super::message::{self, Envelope};

pub const VERSION: &str = "2025-03-26";
/// As many as an employee may have calls in flight.
const MAX_MEMBERS: usize = 128;

pub enum Member<'a> {
    /// With its id, if an answer is due.
    Message(&'a [u8], Option<RequestId>),
    /// The response that refuses it.
    Refused(Value),
}

pub fn is_batch(bytes: &[u8]) -> bool {
    bytes.trim_ascii_start().starts_with(b"[")
}

/// The members, or the response that refuses the whole.
pub fn split(bytes: &[u8], is_negotiated: bool) -> Result<Vec<Member<'_>>, Value> {
    let invalid =
        |envelope: &Envelope, why: &str| envelope.fail(ErrorData::invalid_request(why.to_owned(), None));
    let whole = Envelope::default();
    message::check_shape(bytes).map_err(|refusal| whole.refuse(refusal))?;
    let members: Vec<&RawValue> = serde_json::from_slice(bytes).map_err(|error| {
        whole.fail(ErrorData::parse_error(format!("The message is not valid UTF-8 JSON: {error}."), None))
    })?;
    if !is_negotiated {
        return Err(invalid(
            &whole,
            &format!("Only MCP {VERSION} has batches. Send each message by itself."),
        ));
    }
    if !(1..=MAX_MEMBERS).contains(&members.len()) {
        return Err(invalid(&whole, &format!("A batch holds from 1 to {MAX_MEMBERS} messages.")));
    }
    let mut ids = Vec::new();
    let members = members.into_iter().map(|member| {
        let (bytes, envelope) = (member.get().as_bytes(), Envelope::of(member.get().as_bytes()));
        let is_answer = || {
            let message: Value = serde_json::from_slice(bytes).unwrap_or_default();
            message.get("result").or(message.get("error")).is_some()
        };
        match (&envelope.id, envelope.method.as_deref()) {
            (_, Some("initialize")) => {
                Member::Refused(invalid(&envelope, "`initialize` cannot be part of a batch."))
            }
            (Some(id), Some(_)) if ids.contains(id) => {
                Member::Refused(invalid(&envelope, "Another request of this batch has that id."))
            }
            (id, Some(_)) => {
                ids.extend(id.clone());
                Member::Message(bytes, id.clone())
            }
            (_, None) if is_answer() => Member::Message(bytes, None),
            (_, None) => Member::Refused(invalid(&envelope, "This is not a JSON-RPC 2.0 message.")),
        }
    });
    Ok(members.collect())
}

type Write = Box<dyn Fn(&[u8]) + Send + Sync>;

/// The way of every line to a stdio client. The answers to a batch are held back, and written as one array.
pub struct Outlet {
    write: Write,
    batches: Mutex<Vec<Unfinished>>,
}

#[derive(Default)]
struct Unfinished {
    awaited: Vec<RequestId>,
    answers: Vec<Vec<u8>>,
}

impl Outlet {
    pub fn new(write: Write) -> Self {
        Self { write, batches: Mutex::default() }
    }

    /// Comes before any of the members is sent.
    pub fn expect_answers(&self, members: &[Member]) {
        let mut batch = Unfinished::default();
        for member in members {
            match member {
                Member::Message(_, id) => batch.awaited.extend(id.clone()),
                Member::Refused(response) => batch.answers.push(response.to_string().into_bytes()),
            }
        }
        self.batches.lock().push(batch);
        self.write_finished();
    }

    /// Takes one line, with its line break.
    pub fn send(&self, line: &[u8]) {
        let is_awaited = !self.batches.lock().is_empty()
            && matches!(Envelope::of(line), Envelope { id: Some(id), method: None } if self.settle(&id, Some(line)));
        if !is_awaited {
            (self.write)(line);
        }
    }

    /// Whether a batch waited for this request. One that was cancelled has no `answer`.
    pub fn settle(&self, id: &RequestId, answer: Option<&[u8]>) -> bool {
        let mut batches = self.batches.lock();
        let Some(batch) = batches.iter_mut().find(|batch| batch.awaited.contains(id)) else { return false };
        batch.awaited.retain(|awaited| awaited != id);
        batch.answers.extend(answer.map(|line| line.trim_ascii_end().to_vec()));
        drop(batches);
        self.write_finished();
        true
    }

    fn write_finished(&self) {
        let finished: Vec<_> = self.batches.lock().extract_if(.., |batch| batch.awaited.is_empty()).collect();
        for Unfinished { answers, .. } in finished.into_iter().filter(|batch| !batch.answers.is_empty()) {
            (self.write)(&[b"[", &answers.join(&b',')[..], b"]\n"].concat());
        }
    }
}
