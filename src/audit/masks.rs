//! Takes the secrets out of a row, and notes where they stood.
//!
//! A note's digest is salted with a file that never leaves the home. Without the salt, whoever reads the log could try
//! short passwords against it.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::base::masking::{find_secrets, mask_named};
use crate::base::secret::{random_hex, sha256_hex};
use crate::home::durable;

pub const SALT_FILE: &str = "audit.salt";
const MAX_NOTES: usize = 8;

#[derive(Debug)]
pub(super) struct Salt(PathBuf);

impl Salt {
    pub(super) fn of(home: &Path) -> Self {
        Self(home.join(SALT_FILE))
    }

    /// `None` if there is no salt and none can be made.
    fn digest(&self, text: &str) -> Option<String> {
        if !self.0.exists() && self.0.parent()?.is_dir() {
            // Of two processes one wins, and both read what it wrote.
            let _ = durable::create_file(&self.0, random_hex::<32>());
        }
        let salt = fs::read_to_string(&self.0).ok().filter(|salt| salt.len() >= 32)?;
        Some(sha256_hex(salt + text))
    }
}

/// The JSON object with its secrets masked. Without `salt` the notes have no digest.
pub(super) fn masked<'a>(json: &'a [u8], salt: Option<&Salt>) -> Cow<'a, [u8]> {
    // Where nothing is escaped, every other piece between quotes is a string, and most rows need no parsing.
    let is_clean = |json: &str| {
        !json.contains('\\') && json.split('"').skip(1).step_by(2).all(|text| find_secrets(text).is_empty())
    };
    let has_no_secret_argument = |json: &str| {
        let mut pieces =
            json.split_once(r#""input":{"#).into_iter().flat_map(|(_, rest)| rest.split(r#"":"#));
        pieces.all(|before| mask_named(before.rsplit('"').next().unwrap_or_default(), "-") == "-")
    };
    if str::from_utf8(json).is_ok_and(|json| is_clean(json) && has_no_secret_argument(json)) {
        return Cow::Borrowed(json);
    }
    let Ok(mut row @ Value::Object(_)) = serde_json::from_slice(json) else { return Cow::Borrowed(json) };
    let mut notes = Vec::new();
    mask_within(&mut row, "", salt, &mut notes);
    if notes.is_empty() {
        return Cow::Borrowed(json);
    }
    notes.extend(row["masked"].as_array().into_iter().flatten().cloned());
    row["masked"] = if notes.len() > MAX_NOTES { json!([{ "at": "" }]) } else { notes.into() };
    Cow::Owned(row.to_string().into_bytes())
}

/// A list of texts gets one note for all of them.
fn mask_within(value: &mut Value, at: &str, salt: Option<&Salt>, notes: &mut Vec<Value>) {
    let texts = match value {
        Value::Object(fields) => {
            return fields
                .iter_mut()
                .for_each(|(name, it)| mask_within(it, &format!("{at}/{name}"), salt, notes));
        }
        Value::Array(items) if !items.iter().all(Value::is_string) => {
            return (0..).zip(items).for_each(|(n, it)| mask_within(it, &format!("{at}/{n}"), salt, notes));
        }
        Value::Array(items) => items.as_mut_slice(),
        other => std::slice::from_mut(other),
    };
    let whole = || texts.iter().filter_map(Value::as_str);
    let mut kinds: BTreeSet<_> = whole().flat_map(find_secrets).map(|secret| secret.kind).collect();
    let name =
        at.split_once("/context/input/").and_then(|(_, rest)| rest.rsplit('/').next()).unwrap_or_default();
    kinds.extend(
        (!name.is_empty() && whole().any(|text| mask_named(name, text) != text) && kinds.is_empty())
            .then_some("password"),
    );
    if kinds.is_empty() {
        return;
    }
    let digest = salt.and_then(|salt| salt.digest(&whole().collect::<Vec<_>>().join("\n")));
    notes.push(json!({ "at": at, "kinds": kinds, "salted_sha256": digest }));
    for text in texts {
        *text = mask_named(name, text.as_str().unwrap_or_default()).into();
    }
}
