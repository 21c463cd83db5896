//! Exact replacement. Every byte outside the match stays as it is, and the replacement is taken as typed.

use memchr::memmem;
use unicode_normalization::UnicodeNormalization;

use super::text::excerpt;
use super::{Code, Refusal};

#[derive(Clone, Debug)]
pub struct Edit {
    pub old_string: String,
    pub new_string: String,
    pub replace_all: bool,
}

impl Edit {
    /// The edited text, refused before it is built if it would pass `max_bytes`.
    pub fn apply(&self, text: &str, max_bytes: usize) -> Result<String, Refusal> {
        let (old, new) = (self.old_string.as_str(), self.new_string.as_str());
        if old.is_empty() {
            return Err(Refusal::invalid(
                "`old_string` is empty. Give the exact text to replace, or write the file.",
            ));
        }
        let finder = memmem::Finder::new(old);
        let Some(first) = finder.find(text.as_bytes()) else {
            let message =
                format!("`old_string` is not in the file, which is unchanged. {}", closest(text, old));
            return Err(Refusal::new(Code::NoMatch, message));
        };
        let count = finder.find_iter(text.as_bytes()).count();
        // `aa` stands twice in `aaa`, though a count of separate matches says once.
        if !self.replace_all && finder.find(&text.as_bytes()[first + 1..]).is_some() {
            let message = format!(
                "`old_string` matches {} times, first on line {}; the file is unchanged. Add the text around the one \
                 you mean, or set `replace_all`.",
                count.max(2),
                line_at(text, first)
            );
            return Err(Refusal::new(Code::AmbiguousMatch, message));
        }
        let bytes = (text.len() - count * old.len()).saturating_add(count.saturating_mul(new.len()));
        if bytes > max_bytes {
            let message = format!(
                "The edit would make the file {bytes} bytes; the limit is {max_bytes}. Split the file."
            );
            return Err(Refusal::new(Code::TooLarge, message));
        }
        Ok(text.replace(old, new))
    }
}

fn line_at(text: &str, at: usize) -> usize {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..at]).count() + 1
}

type Blur = fn(&str) -> String;

/// Says which kind of difference keeps `old` from matching. Each blur keeps `\n`, so line numbers hold.
fn closest(text: &str, old: &str) -> String {
    let blurs: [(&str, Blur); 4] = [
        ("line ends (CRLF against LF)", |s| s.replace('\r', "")),
        ("spaces or tabs (whitespace)", |s| s.chars().filter(|c| *c == '\n' || !c.is_whitespace()).collect()),
        ("how accents are composed", |s| s.nfc().collect()),
        ("letter case", str::to_lowercase),
    ];
    let show = |line: usize| excerpt(text.split_inclusive('\n').nth(line - 1).unwrap_or_default());
    let (mut blurred, mut wanted) = (text.to_owned(), old.to_owned());
    for (difference, blur) in blurs {
        (blurred, wanted) = (blur(&blurred), blur(&wanted));
        if let Some(at) = blurred.find(&wanted).filter(|_| !wanted.is_empty()) {
            let line = line_at(&blurred, at);
            return format!(
                "The text at line {line} differs in {difference}: {}. Copy it exactly.",
                show(line)
            );
        }
    }
    match wanted.lines().find(|line| !line.is_empty()).and_then(|first| blurred.find(first)) {
        Some(at) => format!(
            "Its first line is like line {}, but what follows differs. Read the file again.",
            line_at(&blurred, at)
        ),
        None => "Nothing comes close. Read the file again and copy the text exactly.".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(text: &str, old: &str, new: &str, replace_all: bool) -> Result<String, Refusal> {
        Edit { old_string: old.into(), new_string: new.into(), replace_all }.apply(text, 64)
    }

    #[test]
    fn other_bytes_stay_and_the_replacement_is_literal() {
        assert_eq!(edit("\u{FEFF}a\r\nb\nc\rd", "b", "$$1 $&", false).unwrap(), "\u{FEFF}a\r\n$$1 $&\nc\rd");
    }

    #[test]
    fn several_matches_are_counted_even_when_they_overlap() {
        for (text, old) in [("x\nx", "x"), ("aaa", "aa")] {
            let refusal = edit(text, old, "y", false).unwrap_err();
            assert_eq!(refusal.code, Code::AmbiguousMatch);
            assert!(refusal.message.contains("2 times"));
        }
        assert_eq!(edit("x\nx", "x", "y", true).unwrap(), "y\ny");
    }

    #[test]
    fn no_match_says_what_is_closest() {
        for (old, hint) in [
            ("one\n\ttwo", "line 2 differs in line ends"),
            ("  two", "line 3 differs in spaces"),
            ("cafe\u{301}", "line 1 differs in how accents"),
            ("ONE", "line 2 differs in letter case"),
            ("one\nthree", "like line 2"),
            ("zebra", "Nothing comes close"),
        ] {
            let refusal = edit("café\r\none\r\n\ttwo\r\n", old, "", false).unwrap_err();
            assert!(refusal.message.contains(hint), "{old:?}: {}", refusal.message);
        }
    }

    #[test]
    fn a_result_past_the_limit_is_refused() {
        assert_eq!(edit(&"x".repeat(33), "x", "yy", true).unwrap_err().code, Code::TooLarge);
    }
}
