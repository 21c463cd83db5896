//! Shortens a row until it fits, and notes the length and digest of each part that was cut.
//!
//! Secrets are masked first: half of one could no longer be recognised.

use serde_json::{Value, json};

use crate::base::secret::sha256_hex;

#[derive(Clone, Copy)]
struct Limit {
    /// Of one text, or one list of texts.
    bytes: usize,
    /// How many of a list of records, such as a batch's requests. With 0, no record is kept at all.
    records: usize,
}

/// Tried in turn, so that only the longest parts lose anything.
const LIMITS: [(usize, usize); 8] =
    [(3072, 8), (2048, 8), (1024, 8), (1024, 4), (512, 4), (512, 2), (256, 1), (128, 0)];
/// A note without its `at`.
const NOTE_BYTES: usize = 120;

/// `row` in at most `max_bytes`, unless it has too many fields of its own for that.
pub(super) fn shortened(row: &Value, max_bytes: usize) -> Option<Vec<u8>> {
    LIMITS.into_iter().find_map(|(bytes, records)| {
        let mut places = Vec::new();
        let mut short = cut(row, "", Limit { bytes, records }, &mut places);
        if short.to_string().len() + places.iter().map(|(at, _)| at.len() + NOTE_BYTES).sum::<usize>()
            > max_bytes
        {
            return None;
        }
        short["cut"] = places.iter().map(|(at, whole)| note(at, whole)).collect();
        Some(short.to_string().into_bytes())
    })
}

fn note(at: &str, whole: &Value) -> Value {
    let (length, digest) = match whole {
        Value::String(text) => (text.len(), sha256_hex(text)),
        other => (other.as_array().map_or(1, Vec::len), sha256_hex(other.to_string())),
    };
    json!({ "at": at, "length": length, "sha256": digest })
}

fn cut<'a>(value: &'a Value, at: &str, limit: Limit, places: &mut Vec<(String, &'a Value)>) -> Value {
    let mut inner = |key: &dyn std::fmt::Display, value| cut(value, &format!("{at}/{key}"), limit, places);
    let (short, is_whole): (Value, bool) = match value {
        Value::Object(_) if limit.records == 0 && !at.is_empty() => (json!({}), false),
        Value::Object(fields) => {
            (fields.iter().map(|(name, it)| (name.clone(), inner(name, it))).collect(), true)
        }
        Value::Array(items) if !items.iter().all(Value::is_string) => {
            let kept = items.iter().take(limit.records).enumerate();
            (kept.map(|(n, it)| inner(&n, it)).collect(), items.len() <= limit.records)
        }
        Value::Array(items) => {
            let mut room = limit.bytes;
            let fits = |text: &&str| room.checked_sub(text.len() + 3).map(|left| room = left).is_some();
            let mut kept: Vec<_> = items.iter().filter_map(Value::as_str).take_while(fits).collect();
            let is_whole = kept.len() == items.len();
            if kept.is_empty() {
                // An empty list would read as "none".
                kept.extend(items.first().and_then(Value::as_str).map(|text| start(text, limit)));
            }
            (kept.into(), is_whole)
        }
        Value::String(text) => (start(text, limit).into(), text.len() <= limit.bytes),
        other => (other.clone(), true),
    };
    if !is_whole {
        places.push((at.to_owned(), value));
    }
    short
}

fn start(text: &str, limit: Limit) -> &str {
    &text[..text.floor_char_boundary(limit.bytes)]
}
