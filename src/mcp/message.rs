//! A JSON-RPC message as bytes: its limits, and what can be learnt from it without building it.
//!
//! A message is only parsed once its size, depth and number of values are known to be small, because a parsed
//! value costs some fifty times its text. A refusal carries the request's id whenever the bytes show one.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequest, CallToolResult, ClientJsonRpcMessage, ClientRequest, ContentBlock, JsonRpcRequest,
    RequestId,
};
use serde::de::{Deserializer, Error, IgnoredAny, MapAccess, Visitor};
use serde_json::{Value, json};

use crate::base::{Code, Refusal};
use crate::tool::{NOT_AN_OBJECT, Reply};

pub const MAX_MESSAGE_BYTES: usize = 8 << 20;
/// Above this, an employee's messages take turns.
pub const LARGE_BYTES: usize = 128 << 10;

const MAX_DEPTH: usize = 64;
const MAX_VALUES: usize = 10_000;

pub const CALL: &str = "tools/call";

/// The outside of a message.
#[derive(Debug, Default, PartialEq)]
pub struct Envelope {
    pub id: Option<RequestId>,
    pub method: Option<String>,
}

impl Envelope {
    /// Reads as far as needed or possible: `bytes` may be cut off or malformed further on.
    pub fn of(bytes: &[u8]) -> Self {
        let mut envelope = Self::default();
        let _ = serde_json::Deserializer::from_slice(bytes).deserialize_map(&mut envelope);
        envelope
    }

    /// The response that refuses this message: a tool's result for a call, else a protocol error.
    pub fn refuse(&self, refusal: Refusal) -> Value {
        if self.id.is_some() && self.method.as_deref() == Some(CALL) {
            return self.answer(result(Err(refusal)));
        }
        self.fail(ErrorData::invalid_request(refusal.message, Some(json!({"code": refusal.code}))))
    }

    pub fn answer(&self, result: impl serde::Serialize) -> Value {
        json!({"jsonrpc": "2.0", "id": self.id, "result": result})
    }

    pub fn fail(&self, error: ErrorData) -> Value {
        json!({"jsonrpc": "2.0", "id": self.id, "error": error})
    }
}

impl<'de> Visitor<'de> for &mut Envelope {
    type Value = ();

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a JSON-RPC message")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        /// Refuses an array or object at its first byte, where `RequestId` would build all of it first.
        struct Scalar(RequestId);
        impl<'de> serde::Deserialize<'de> for Scalar {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let raw = <&serde_json::value::RawValue>::deserialize(deserializer)?.get();
                if raw.starts_with(['[', '{']) || raw.len() > 1024 {
                    return Err(D::Error::custom("not an id"));
                }
                serde_json::from_str(raw).map(Self).map_err(D::Error::custom)
            }
        }
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "id" => self.id = Some(map.next_value::<Scalar>()?.0),
                "method" => self.method = Some(map.next_value()?),
                "result" | "error" if self.id.is_some() => break,
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
            if self.id.is_some() && self.method.is_some() {
                break;
            }
        }
        Ok(())
    }
}

/// A refusal is a result too, so that the model reads it and can do what it says.
pub fn result(outcome: Result<Reply, Refusal>) -> CallToolResult {
    match outcome {
        Ok(Reply { json, image, .. }) => {
            let image = image.map(|(kind, data)| ContentBlock::image(BASE64_STANDARD.encode(data), kind));
            CallToolResult::success([ContentBlock::text(json)].into_iter().chain(image).collect())
        }
        Err(refusal) => CallToolResult::error(vec![ContentBlock::text(json!(refusal).to_string())]),
    }
}

pub fn too_large() -> Refusal {
    let message =
        format!("The message is over {} MiB and was not read. Send less at a time.", MAX_MESSAGE_BYTES >> 20);
    Refusal::new(Code::TooLarge, message)
}

/// The message, or the response that refuses it.
pub fn parse(bytes: &[u8]) -> Result<ClientJsonRpcMessage, Value> {
    check_shape(bytes).map_err(|refusal| Envelope::of(bytes).refuse(refusal))?;
    // Nearly every message is a well-formed call, which need not be tried against each other kind first.
    if let Ok(call) = serde_json::from_slice::<JsonRpcRequest<CallToolRequest>>(bytes) {
        return Ok(ClientJsonRpcMessage::request(ClientRequest::CallToolRequest(call.request), call.id));
    }
    serde_json::from_slice(&mend(bytes)?).map_err(|_| {
        Envelope::of(bytes).fail(ErrorData::invalid_request("This is not a JSON-RPC 2.0 message.", None))
    })
}

/// The bytes for a parser other than [`parse`], or the response that refuses them.
pub fn screen(bytes: &[u8]) -> Result<Cow<'_, [u8]>, Value> {
    check_shape(bytes).map_err(|refusal| Envelope::of(bytes).refuse(refusal))?;
    mend(bytes)
}

/// The SDK makes a protocol error of `arguments` that are no object. We take `null` as absent, and let the
/// tool refuse the rest in a result that the model gets to see.
fn mend(bytes: &[u8]) -> Result<Cow<'_, [u8]>, Value> {
    let mut message: Value = serde_json::from_slice(bytes).map_err(|error| {
        let (envelope, why) = (Envelope::of(bytes), format!("The message is not valid UTF-8 JSON: {error}."));
        if envelope.id.is_some() && envelope.method.as_deref() == Some(CALL) {
            envelope.refuse(Refusal::new(Code::InvalidArguments, why))
        } else {
            envelope.fail(ErrorData::parse_error(why, None))
        }
    })?;
    let is_call = message["method"] == CALL;
    match message.pointer_mut("/params/arguments") {
        Some(arguments) if is_call && !arguments.is_object() => {
            *arguments = if arguments.is_null() { json!({}) } else { json!({NOT_AN_OBJECT: true}) };
            Ok(message.to_string().into_bytes().into())
        }
        _ => Ok(bytes.into()),
    }
}

/// Refuses JSON that would be costly to build.
pub fn check_shape(bytes: &[u8]) -> Result<(), Refusal> {
    let (mut depth, mut values, mut at) = (0_usize, 0, 0);
    while let Some(&byte) = bytes.get(at) {
        at += 1;
        match byte {
            b'"' => at = end_of_string(bytes, at),
            b'[' | b'{' => (depth, values) = (depth + 1, values + 1),
            b']' | b'}' => depth = depth.saturating_sub(1),
            b',' => values += 1,
            _ => {}
        }
        if depth > MAX_DEPTH || values > MAX_VALUES {
            let message = format!(
                "The message nests more than {MAX_DEPTH} deep or holds more than {MAX_VALUES} values. A tool's \
                 arguments are one flat object."
            );
            return Err(Refusal::new(Code::InvalidArguments, message));
        }
    }
    Ok(())
}

/// The position after the quote that closes the string whose text starts at `at`.
fn end_of_string(bytes: &[u8], mut at: usize) -> usize {
    while let Some(offset) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if bytes[at + offset] == b'"' {
            return at + offset + 1;
        }
        at += offset + 2;
    }
    bytes.len()
}

pub fn line(message: &impl serde::Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).unwrap_or_default();
    line.push(b'\n');
    line
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn json() -> impl Strategy<Value = Value> {
        let text = r#"[\[\]{}",\\:a界\n]{0,12}"#;
        let leaf = prop_oneof![any::<i32>().prop_map(Value::from), text.prop_map(Value::from)];
        leaf.prop_recursive(4, 24, 4, move |inner| {
            let key =
                prop_oneof![Just("id".to_owned()), Just("method".to_owned()), text.prop_map(String::from)];
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((key, inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    fn depth(value: &Value) -> usize {
        match value {
            Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
            Value::Object(map) => 1 + map.values().map(depth).max().unwrap_or(0),
            _ => 0,
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn the_depth_limit_agrees_with_a_real_parser(value in json()) {
            let wrapped = |levels| format!("{}{value}{}", "[".repeat(levels), "]".repeat(levels));
            let room = MAX_DEPTH - depth(&value);
            prop_assert!(check_shape(wrapped(room).as_bytes()).is_ok());
            prop_assert!(check_shape(wrapped(room + 1).as_bytes()).is_err());
        }

        #[test]
        fn only_the_outermost_id_and_method_count(params in json()) {
            let message = json!({"params": params, "method": "ping", "id": 7}).to_string();
            let expected = Envelope { id: Some(RequestId::Number(7)), method: Some("ping".into()) };
            prop_assert_eq!(Envelope::of(message.as_bytes()), expected);
        }

        #[test]
        fn a_damaged_call_is_parsed_or_answered_under_its_id(
            arguments in json(), at in any::<prop::sample::Index>(), byte in any::<u8>(), cut in any::<bool>(),
        ) {
            let head = br#"{"jsonrpc":"2.0","id":7,"method":"tools/call","#;
            let mut rest = format!(r#""params":{{"name":"x","arguments":{arguments}}}}}"#).into_bytes();
            let at = at.index(rest.len());
            rest[at] = byte;
            rest.truncate(if cut { at } else { usize::MAX });
            if let Err(response) = parse(&[head, &rest[..]].concat()) {
                prop_assert_eq!(&response["id"], 7);
            }
        }
    }
}
