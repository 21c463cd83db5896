//! Secrets that show what they are: the keys of well-known services, and this gateway's tokens.

use std::ops::Range;

/// Where a secret stands in a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    /// One of [`super::SECRET_KINDS`].
    pub kind: &'static str,
    pub range: Range<usize>,
}

const SHORTEST_KEY: usize = 20;
#[rustfmt::skip]
const KEY_PREFIXES: &[&str] = &[
    "AKIA", "ASIA", "AIza", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "sk-", "sk_live_",
    "sk_test_", "rk_live_", "whsec_", "xoxa-", "xoxb-", "xoxp-", "xoxs-", "xapp-", "npm_", "pypi-", "hf_", "dop_v1_",
    "dckr_pat_", "AGE-SECRET-KEY-",
];
/// How the keys begin that have several parts, joined by dots. The first is a JSON Web Token's.
const DOTTED_PREFIXES: [&str; 3] = ["eyJ", "ya29.", "SG."];

pub(super) fn find(text: &str) -> Vec<Secret> {
    let (mut found, mut start) = (Vec::new(), 0);
    while start + SHORTEST_KEY <= text.len() {
        let length = word_length(&text.as_bytes()[start..]);
        let secret = (length > 0).then(|| secret_at(text, start..start + length)).flatten();
        start = secret.as_ref().map_or(start + length, |secret| secret.range.end) + 1;
        found.extend(secret);
    }
    found
}

fn word_length(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')).count()
}

fn secret_at(text: &str, range: Range<usize>) -> Option<Secret> {
    let (before, word) = (&text[..range.start], &text[range.clone()]);
    if DOTTED_PREFIXES.iter().any(|prefix| text[range.start..].starts_with(prefix)) {
        let mut end = range.end;
        // A host name's labels are not taken for further parts.
        while let Some(part) = text[end..].strip_prefix('.').map(|rest| &rest[..word_length(rest.as_bytes())])
            && part.len() >= 3
            && (part.len() >= SHORTEST_KEY || part.bytes().any(|byte| byte.is_ascii_uppercase()))
        {
            end += 1 + part.len();
        }
        let range = range.start..end;
        return (range.len() >= SHORTEST_KEY && range.len() > word.len())
            .then_some(Secret { kind: "token", range });
    }
    if word.len() < SHORTEST_KEY {
        return None;
    }
    // An employee's is `NAME.` and 64 digits, a run's `run-ID:` and as many. Alone, those digits are a digest.
    let is_run = || before.strip_suffix(':').and_then(|it| it.rsplit([' ', '=', '"', '\'', ':']).next());
    let is_led = before.ends_with('.') || is_run().is_some_and(|lead| lead.starts_with("run-"));
    let digits = word.strip_prefix("scrape-").or(is_led.then_some(word));
    if digits.is_some_and(|digits| digits.len() == 64 && digits.bytes().all(|byte| byte.is_ascii_hexdigit()))
    {
        return Some(Secret { kind: "gateway_token", range });
    }
    let rest = KEY_PREFIXES.iter().find_map(|prefix| word.strip_prefix(prefix))?;
    let has = |class: fn(&u8) -> bool| rest.as_bytes().iter().any(class);
    let is_random = rest.split(['_', '-']).any(|part| part.len() >= 16)
        || (has(u8::is_ascii_digit) && (has(u8::is_ascii_uppercase) || word.starts_with("xox")));
    is_random.then_some(Secret { kind: "api_key", range })
}
