//! Finds what looks like a secret in a text, in linear time, and masks it.
//!
//! A secret is known by what leads up to it (`leads.rs`) or by its own shape (`shapes.rs`). Whoever wrote the text may
//! want to hide something else, so a find takes in no substitution, pipe, redirection, path or address (`extent.rs`).

mod extent;
mod kinds;
mod leads;
mod shapes;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

pub use kinds::{SECRET_KINDS, SecretKinds, kinds_in, kinds_in_json, kinds_in_stream};
pub use shapes::Secret;

use self::extent::MASK;

/// The secrets in `text`, in order. One that is known in two ways is there twice.
pub fn find_secrets(text: &str) -> Vec<Secret> {
    let mut found = shapes::find(text);
    // Every lead has one of these, and ids and most paths have none.
    if text.bytes().any(|byte| matches!(byte, b' ' | b'=' | b':')) {
        leads::find(text, &mut found);
    }
    found.sort_by_key(|secret| secret.range.start);
    found
}

/// `text` with `[masked]` in place of each secret. Masking it again changes nothing.
pub fn mask(text: &str) -> Cow<'_, str> {
    let found = find_secrets(text);
    if found.is_empty() {
        return Cow::Borrowed(text);
    }
    let (mut masked, mut done) = (String::new(), 0);
    for Secret { range, .. } in found {
        if range.start >= done {
            masked.extend([&text[done..range.start], MASK]);
        }
        done = done.max(range.end);
    }
    Cow::Owned(masked + &text[done..])
}

/// As [`mask`], for a value whose name may be all that marks it as a secret, such as an argument `password`.
pub fn mask_named<'a>(name: &str, value: &'a str) -> Cow<'a, str> {
    if !value.is_empty() && names_a_secret(name).is_some() { MASK.into() } else { mask(value) }
}

/// The kind of secret that a value of this name is.
fn names_a_secret(name: &str) -> Option<&'static str> {
    const ENDINGS: [(&str, &[&str]); 6] = [
        ("password", &["password", "passwd", "passphrase", "credentials"]),
        ("token", &["secret", "token"]),
        ("api_key", &["apikey", "accesskey", "secretkey"]),
        ("private_key", &["privatekey"]),
        ("authorization", &["authorization"]),
        ("cookie", &["cookie"]),
    ];
    let letters = || name.bytes().rev().filter(u8::is_ascii_alphanumeric).map(|it| it.to_ascii_lowercase());
    let ends_so = |ending: &&str| letters().take(ending.len()).eq(ending.bytes().rev());
    ENDINGS.iter().find(|(_, endings)| endings.iter().any(ends_so)).map(|(kind, _)| *kind)
}
