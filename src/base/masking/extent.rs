//! How far a secret reaches from where it starts. When in doubt it ends early: what a command does must stay visible.

use std::ops::Range;

pub(super) const MASK: &str = "[masked]";

/// The stretch after a lead that was looked at, and the secrets in it. Nothing is looked at twice.
#[derive(Default)]
pub(super) struct Extent {
    pub length: usize,
    pub secrets: Vec<Range<usize>>,
}

impl Extent {
    fn of(length: usize, secret: Option<Range<usize>>) -> Self {
        Self { length, secrets: secret.into_iter().collect() }
    }
}

/// A word, or all that stands in the quotes that `lead` opened.
pub(super) fn value(lead: &str, rest: &str) -> Extent {
    let is_option = lead.ends_with(char::is_whitespace) && rest.starts_with('-');
    if is_option || rest.starts_with('=') || rest.starts_with(MASK) || is_path(rest) || is_url(rest) {
        return Extent::default();
    }
    let quote = lead.chars().next_back().filter(|last| matches!(last, '"' | '\''));
    let secret = match quote.and_then(|quote| rest.split_once(quote)).map(|(it, _)| it.trim_end_matches('\\'))
    {
        Some(quoted) if is_data(quoted) && (quote == Some('\'') || !has_expansion(quoted)) => quoted,
        // It reads as a command, whose first word says most.
        Some(quoted) if quoted.contains(char::is_whitespace) => "",
        _ => word(rest),
    };
    let is_call = rest[secret.len()..].starts_with('(');
    Extent::of(secret.len(), (!is_call && secret.contains(char::is_alphanumeric)).then_some(0..secret.len()))
}

/// As [`value`], after a lead that prose has too: "a bearer token", "the secret: none".
pub(super) fn unlikely_word(lead: &str, rest: &str) -> Extent {
    let mut extent = value(lead, rest);
    extent.secrets.retain(|it| it.len() >= 16 || rest[it.clone()].contains(|c: char| c.is_ascii_digit()));
    extent
}

/// What a URL has before its `@`: the password, or a token that stands alone.
pub(super) fn user_info(_: &str, rest: &str) -> Extent {
    let authority =
        rest.split(|c: char| c.is_whitespace() || "/?#\\'\"".contains(c)).next().unwrap_or_default();
    let Some((info, _)) = authority.rsplit_once('@') else { return Extent::default() };
    let start = match info.find(':') {
        Some(colon) => colon + 1,
        None if info.len() >= 20 => 0,
        None => return Extent::default(),
    };
    let whole = &info[start..];
    let secret = if is_data(whole) && !has_expansion(whole) { whole } else { word(whole) };
    Extent::of(
        info.len(),
        (!secret.is_empty() && !secret.starts_with(MASK)).then(|| start..start + secret.len()),
    )
}

/// The values of `a=1; b=2`.
pub(super) fn cookies(lead: &str, rest: &str) -> Extent {
    let mut extent = Extent::default();
    loop {
        let pair = word(&rest[extent.length..]);
        let Some((name, secret)) = pair.split_once('=') else {
            return if extent.length == 0 { unlikely_word(lead, rest) } else { extent };
        };
        let (start, end) = (extent.length + name.len() + 1, extent.length + pair.len());
        extent.secrets.extend((start < end && !is_path(secret) && secret != MASK).then_some(start..end));
        let next = rest[end..].strip_prefix(';').map(|next| next.trim_start_matches(' '));
        extent.length = next.map_or(end, |next| rest.len() - next.len());
        if next.is_none() {
            return extent;
        }
    }
}

/// The Base64 after a private key's first line. Its line breaks may be written `\n`.
pub(super) fn key_lines(_: &str, rest: &str) -> Extent {
    let after_breaks = |mut at: usize| loop {
        match rest.as_bytes()[at..] {
            [b' ' | b'\t' | b'\r' | b'\n', ..] => at += 1,
            [b'\\', b'r' | b'n', ..] => at += 2,
            _ => return at,
        }
    };
    let start = after_breaks(0);
    let (mut next, mut end) = (start, start);
    loop {
        let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
        let line = &rest[next..next + rest[next..].bytes().take_while(is_base64).count()];
        let after = after_breaks(next + line.len());
        let is_last = rest[after..].starts_with("-----END");
        if line.is_empty() || is_path(line) || (line.len() < 16 && !is_last) {
            return Extent::of(end, (start < end).then_some(start..end));
        }
        (end, next) = (next + line.len(), after);
    }
}

/// The start of `text`, up to whatever a shell would act on.
fn word(text: &str) -> &str {
    let ends =
        |&(at, c): &(usize, char)| c.is_whitespace() || "'\"`;|&<>(){}\\".contains(c) || expands(text, at);
    &text[..text.char_indices().find(ends).map_or(text.len(), |(at, _)| at)]
}

fn has_expansion(text: &str) -> bool {
    text.match_indices('$').any(|(at, _)| expands(text, at))
}

/// Whether a variable or a substitution starts here, rather than the `$` of `pa$$word`.
fn expands(text: &str, at: usize) -> bool {
    matches!(text.as_bytes()[at..], [b'$', next, ..] if at == 0 || matches!(next, b'(' | b'{' | b'A'..=b'Z'))
}

/// Whether `text` would do next to nothing even if its quotes were none, or it were evaluated.
fn is_data(text: &str) -> bool {
    if text.contains(['`', '\n', '\'', '"', '\\', '|', '<', '>'])
        || text.contains("$(")
        || text.contains("${")
    {
        return false;
    }
    if text.contains(char::is_whitespace) {
        return text.split(' ').all(|word| {
            word.starts_with(char::is_alphanumeric) && !word.contains([';', '&', '/', '$', '(', '.', '\t'])
        });
    }
    let could_run = |piece: &str| {
        let name = piece.trim_end_matches(|c: char| c.is_ascii_digit());
        piece.contains(['/', '$', '('])
            || (!name.is_empty() && name.chars().all(|c| matches!(c, 'a'..='z' | '.' | '_' | '-')))
    };
    !text.split([';', '&']).skip(1).any(could_run)
}

/// Base64 may start with a slash too, but has many capitals.
fn is_path(text: &str) -> bool {
    let start = || text.bytes().take(64).take_while(u8::is_ascii_graphic);
    ["./", "../", "~/"].iter().any(|lead| text.starts_with(lead))
        || (text.starts_with('/') && start().filter(u8::is_ascii_uppercase).count() * 6 < start().count())
}

fn is_url(text: &str) -> bool {
    text[text.bytes().take(16).take_while(u8::is_ascii_alphabetic).count()..].starts_with("://")
}
