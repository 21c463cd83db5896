//! Cutting and wrapping text for a model to read. No cut falls inside a character.

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

use super::masking::mask;
use super::refusal::{Code, Refusal};
use super::secret::random_hex;

pub const BOM: &str = "\u{FEFF}";

/// Text as an editor on Windows saves it, without the byte order mark.
pub fn without_bom(text: &str) -> &str {
    &text[text.len() - bytes_without_bom(text.as_bytes()).len()..]
}

pub fn bytes_without_bom(mut bytes: &[u8]) -> &[u8] {
    while let Some(rest) = bytes.strip_prefix(BOM.as_bytes()) {
        bytes = rest;
    }
    bytes
}

pub fn as_text(content: &[u8]) -> Result<&str, Refusal> {
    std::str::from_utf8(content).map_err(|error| {
        let message =
            format!("The file is not UTF-8 text: {error}. To use it, copy it to the shell with computer_workspace_export.");
        Refusal::new(Code::NotText, message)
    })
}

/// `content` if it is plain text, or else why not. UTF-16 and many binary files pass for UTF-8, but for their NULs.
pub fn plain_text(content: &[u8]) -> Result<&str, String> {
    let text = std::str::from_utf8(content)
        .map_err(|error| format!("is not UTF-8 text at byte {}", error.valid_up_to()))?;
    let nul = |at| format!("is not UTF-8 text: byte {at} is NUL, as in UTF-16 or a binary file");
    memchr::memchr(0, content).map(nul).map_or(Ok(text), Err)
}

/// Whether `text` has line ends, and each of them is CRLF.
pub fn is_crlf(text: &[u8]) -> bool {
    text.contains(&b'\n') && memchr::memchr_iter(b'\n', text).all(|at| text[..at].ends_with(b"\r"))
}

/// Wraps untrusted text between two tags whose mark the text cannot predict, and so cannot close.
pub fn fence(text: &str) -> String {
    let mark = random_hex::<12>();
    format!("<untrusted-data-{mark}>\n{text}\n</untrusted-data-{mark}>")
}

/// The start of `text`, masked, quoted and escaped, for use inside a message.
pub fn excerpt(text: &str) -> String {
    let text = mask(text);
    let start = &text[..text.floor_char_boundary(120)];
    format!("{start:?}{}", if start.len() < text.len() { "…" } else { "" })
}

/// What two names have in common when a file system that ignores case and normal form takes them for one.
pub fn folded(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    caseless::default_case_fold_str(&text.nfd().collect::<String>()).nfc().collect()
}

/// The one of `names` that `typed` is, or is a likely slip for.
pub fn nearest<'a>(typed: &str, names: &[&'a str]) -> Option<&'a str> {
    most_like(typed, names, 0.85)
}

/// The one of `names` that has the most characters in common with `typed`, if that is at least `share` of both.
pub fn most_like<'a>(typed: &str, names: &[&'a str], share: f32) -> Option<&'a str> {
    similar::get_close_matches(typed, names, 1, share).pop()
}

/// For a person to read: controls and invisible characters, except those in `keep`, are written as escapes.
pub fn spell_out(text: &str, keep: &[char]) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unprintable(c) && !keep.contains(&c) {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

/// Whether a character could move, reorder or hide the text around it.
pub fn is_unprintable(c: char) -> bool {
    use GeneralCategory::{Control, Format, LineSeparator, ParagraphSeparator};
    matches!(c.general_category(), Control | Format | LineSeparator | ParagraphSeparator)
}

/// Which lines of a text were taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineRange {
    pub first_line: usize,
    pub lines: usize,
    pub total_lines: usize,
}

/// Up to `limit` lines from line `offset` on, with their line ends. The first line is 1, and 0 means it too.
pub fn lines(text: &str, offset: Option<usize>, limit: Option<usize>) -> Result<(&str, LineRange), Refusal> {
    let ends: Vec<usize> = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1).collect();
    let total_lines = ends.len() + usize::from(!text.is_empty() && !text.ends_with('\n'));
    let skipped = offset.unwrap_or(1).saturating_sub(1);
    if limit == Some(0) {
        return Err(Refusal::invalid("`limit` is 0. Ask for at least one line, or leave it out."));
    }
    if skipped > 0 && skipped >= total_lines {
        return Err(Refusal::invalid(format!("`offset` is past the end: the file has {total_lines} lines.")));
    }
    let taken = limit.unwrap_or(usize::MAX).min(total_lines - skipped);
    let after =
        |count: usize| count.checked_sub(1).map_or(0, |line| ends.get(line).copied().unwrap_or(text.len()));
    let range = LineRange { first_line: skipped + 1, lines: taken, total_lines };
    Ok((&text[after(skipped)..after(skipped + taken)], range))
}

/// Hidden files are editors' locks and half-written copies.
pub fn is_policy_file(name: &str) -> bool {
    !name.starts_with('.')
        && name.rsplit_once('.').is_some_and(|(_, ending)| ending.eq_ignore_ascii_case("cedar"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_count_from_one_and_keep_line_ends() {
        let text = "一\r\n界\nlast";
        assert_eq!(lines(text, None, None).unwrap().0, text);
        assert_eq!(lines(text, Some(0), Some(1)).unwrap().0, "一\r\n");
        let range = LineRange { first_line: 2, lines: 2, total_lines: 3 };
        assert_eq!(lines(text, Some(2), Some(9)).unwrap(), ("界\nlast", range));
        assert_eq!(lines("", None, Some(5)).unwrap().0, "");
        assert!(lines(text, Some(4), None).unwrap_err().message.contains("3 lines"));
    }

    #[test]
    fn an_excerpt_ends_on_a_whole_character() {
        assert_eq!(excerpt(&format!("a{}", "界".repeat(50))), format!("\"a{}\"…", "界".repeat(39)));
    }
}
