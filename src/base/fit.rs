//! How much of a result a client shows. Codex drops the middle of one at about 48,000 bytes, and Claude Code keeps
//! only the start of one beyond 50,000 characters.
//!
//! A result is JSON inside a JSON string, and is measured as that: in UTF-8, escaped twice.

use serde::Serialize;

pub const MAX_RESULT_BYTES: usize = 40_000;
/// For the text or the list in a result. The rest is for its other fields and an Admin's note.
pub const ROOM: usize = MAX_RESULT_BYTES - 2000;

/// What `value` takes of a result.
pub fn size(value: &impl Serialize) -> usize {
    serde_json::to_string(value).map_or(usize::MAX, |json| size_of_json(&json))
}

pub fn size_of_json(json: &str) -> usize {
    json.len() + memchr::memchr2_iter(b'"', b'\\', json.as_bytes()).count()
}

fn size_of_char(c: char) -> usize {
    match c {
        '"' | '\\' => 4,
        '\n' | '\r' | '\t' | '\u{8}' | '\u{c}' => 3,
        ..' ' => 7,
        _ => c.len_utf8(),
    }
}

/// The length in bytes of as many of `chars` as fit.
fn fitting(chars: impl Iterator<Item = char>, room: usize) -> usize {
    let take = |left: &mut usize, c: char| {
        *left = left.checked_sub(size_of_char(c))?;
        Some(c.len_utf8())
    };
    chars.scan(room, take).sum()
}

/// The longest start of `text` that fits in `room`.
pub fn start(text: &str, room: usize) -> &str {
    &text[..fitting(text.chars(), room)]
}

/// The longest end of `text` that fits in `room`.
pub fn end(text: &str, room: usize) -> &str {
    &text[text.len() - fitting(text.chars().rev(), room)..]
}

/// How many of a list's first items, of these sizes, fit in `room`.
pub fn count(sizes: impl Iterator<Item = usize>, room: usize) -> usize {
    let take = |left: &mut usize, size: usize| left.checked_sub(size + 1).map(|rest| *left = rest);
    sizes.scan(room, take).count()
}

/// Divides `room` evenly. What one does not want goes to the others.
pub fn shares(wanted: &[usize], mut room: usize) -> Vec<usize> {
    let (mut order, mut given) = (Vec::from_iter(0..wanted.len()), vec![0; wanted.len()]);
    order.sort_by_key(|at| wanted[*at]);
    for (served, at) in order.into_iter().enumerate() {
        given[at] = wanted[at].min(room / (wanted.len() - served));
        room -= given[at];
    }
    given
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_character_takes_what_it_takes_on_the_wire() {
        for c in ('\0'..='\u{a0}').chain("界🙂\u{2028}".chars()) {
            let wire = serde_json::json!(serde_json::json!(c).to_string()).to_string();
            assert_eq!((size_of_char(c), size(&c)), (wire.len() - 6, wire.len() - 2), "{c:?}");
        }
    }

    #[test]
    fn room_that_one_leaves_goes_to_the_others() {
        assert_eq!(shares(&[100, 2, 50], 22), [10, 2, 10]);
    }
}
