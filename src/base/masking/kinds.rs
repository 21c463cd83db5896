//! The kinds of secret in a text, as a fact for policies. Nothing of the text is kept.

use std::collections::BTreeSet;
use std::io::{self, Read};

use serde_json::Value;

use super::{find_secrets, names_a_secret};

const CHUNK_BYTES: u64 = 1 << 20;
/// Of one chunk, searched again with the next. What marks a secret as one is far shorter.
const OVERLAP_BYTES: usize = 16 << 10;

pub const SECRET_KINDS: [&str; 7] =
    ["api_key", "authorization", "cookie", "gateway_token", "password", "private_key", "token"];

pub type SecretKinds = BTreeSet<&'static str>;

pub fn kinds_in(text: &str) -> SecretKinds {
    find_secrets(text).into_iter().map(|secret| secret.kind).collect()
}

/// Of a content of any size, which need not be text.
pub fn kinds_in_stream(mut from: impl Read) -> io::Result<SecretKinds> {
    let (mut kinds, mut chunk) = (SecretKinds::new(), Vec::new());
    while from.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk)? > 0 {
        kinds.extend(kinds_in(&String::from_utf8_lossy(&chunk)));
        chunk.drain(..chunk.len().saturating_sub(OVERLAP_BYTES));
    }
    Ok(kinds)
}

/// Of every name and text in a tool's arguments.
pub fn kinds_in_json(value: &Value) -> SecretKinds {
    let of_field = |(name, inner): (&String, &Value)| {
        let mut kinds = kinds_in_json(inner);
        if kinds.is_empty() && inner.as_str().is_some_and(|text| !text.is_empty()) {
            kinds.extend(names_a_secret(name));
        }
        kinds.into_iter().chain(kinds_in(name))
    };
    match value {
        Value::String(text) => kinds_in(text),
        Value::Array(items) => items.iter().flat_map(kinds_in_json).collect(),
        Value::Object(fields) => fields.iter().flat_map(of_field).collect(),
        _ => SecretKinds::new(),
    }
}
