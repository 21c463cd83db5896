//! Exact replacement. Every byte outside the match stays as it is, and the replacement is taken as typed,
//! except that a file whose lines all end in CRLF stays so.

use std::ops::Range;

use memchr::memmem;
use unicode_normalization::UnicodeNormalization;

use super::refusal::{Code, Refusal};
use super::text::{excerpt, fence, is_crlf};

#[derive(Clone, Debug)]
pub struct Edit {
    pub old_string: String,
    pub new_string: String,
    pub replace_all: bool,
}

impl Edit {
    /// The edited text, refused before it is built if it would pass `max_bytes`.
    pub fn apply(&self, text: &str, max_bytes: usize) -> Result<String, Refusal> {
        let [old, new] = self.spelled_for(text);
        let (old, new) = (old.as_str(), new.as_str());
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

    /// Both strings with the line ends of `text`. An edit that does nothing but take CRs away means just that.
    fn spelled_for(&self, text: &str) -> [String; 2] {
        let typed = [self.old_string.clone(), self.new_string.clone()];
        if !is_crlf(text.as_bytes()) {
            return typed;
        }
        let [old, new] = typed.each_ref().map(|it| it.replace("\r\n", "\n").replace('\n', "\r\n"));
        if old == new && old == self.old_string { typed } else { [old, new] }
    }
}

fn line_at(text: &str, at: usize) -> usize {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..at]).count() + 1
}

type Blur = fn(&str) -> String;

/// Says which kind of difference keeps `old` from matching, and where. Each blur keeps `\n`, so line numbers hold.
fn closest(text: &str, old: &str) -> String {
    let blurs: [(&str, Blur); 4] = [
        ("line ends (CRLF against LF)", |s| s.replace('\r', "")),
        ("spaces or tabs (whitespace)", |s| s.chars().filter(|c| *c == '\n' || !c.is_whitespace()).collect()),
        ("how accents are composed", |s| s.nfc().collect()),
        ("letter case", str::to_lowercase),
    ];
    let (mut blurred, mut wanted) = (text.to_owned(), old.to_owned());
    for (difference, blur) in blurs {
        (blurred, wanted) = (blur(&blurred), blur(&wanted));
        if let Some(at) = blurred.find(&wanted).filter(|_| !wanted.is_empty()) {
            let bytes_of = |lines| text.split_inclusive('\n').take(lines).map(str::len).sum::<usize>();
            let (start, end) =
                (bytes_of(line_at(&blurred, at) - 1), bytes_of(line_at(&blurred, at + wanted.len())));
            return point_at(text, start + longest_start(&text[start..end], old).end, difference);
        }
    }
    let matched = longest_start(text, old);
    if matched.len() >= (old.len() / 2).clamp(3, 20) {
        return point_at(text, matched.end, "its wording");
    }
    match wanted.lines().find(|line| !line.is_empty()).and_then(|first| blurred.find(first)) {
        Some(at) => format!(
            "Its first line is like line {}, but what follows differs. Read the file again.",
            line_at(&blurred, at)
        ),
        None => "Nothing comes close. Read the file again and copy the text exactly.".to_owned(),
    }
}

/// Where `text` has the longest start of `old`.
fn longest_start(text: &str, old: &str) -> Range<usize> {
    let ends: Vec<usize> = old.char_indices().map(|(end, _)| end).collect();
    let length = ends[ends.partition_point(|end| text.contains(&old[..*end])) - 1];
    let start = text.find(&old[..length]).unwrap_or_default();
    start..start + length
}

/// The file's text is fenced here too, since a model takes the rest of a refusal for advice.
fn point_at(text: &str, at: usize, difference: &str) -> String {
    let line_start = text[..at].rfind('\n').map_or(0, |end| end + 1);
    let shown = &text[line_start.max(text.floor_char_boundary(at.saturating_sub(60)))..];
    format!(
        "The text at line {} differs in {difference}. Copy it exactly. There the file has:\n{}",
        line_at(text, at),
        fence(&excerpt(shown.split_inclusive('\n').next().unwrap_or_default()))
    )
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
    fn a_crlf_file_stays_so_unless_its_line_ends_are_what_is_edited() {
        for (old, new, edited) in [
            ("a\nb", "a\nx\nb", "a\r\nx\r\nb\r\n"),
            ("a\r\n", "a\r\nx\n", "a\r\nx\r\nb\r\n"),
            ("\nb", "", "a\r\n"),
            ("a\nb", "a\nb", "a\r\nb\r\n"),
            ("\r\n", "\n", "a\nb\n"),
        ] {
            assert_eq!(edit("a\r\nb\r\n", old, new, true).unwrap(), edited, "{old:?}");
        }
        assert_eq!(edit("a", "a", "a\nb", false).unwrap(), "a\nb");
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
            ("one\r\n two", "line 3 differs in spaces"),
            ("one\r\n\ttoo", "line 3 differs in its wording"),
            ("zebra", "Nothing comes close"),
        ] {
            let refusal = edit("café\none\r\n\ttwo\r\n", old, "", false).unwrap_err();
            assert!(refusal.message.contains(hint), "{old:?}: {}", refusal.message);
        }
    }

    #[test]
    fn the_closest_text_is_cut_around_the_difference_and_fenced() {
        let text = format!("{} it’s here", "界".repeat(100));
        let message = edit(&text, "界 it's here", "", false).unwrap_err().message;
        let shown: Vec<&str> = message.lines().skip(1).collect();
        assert!(
            shown[0].starts_with("<untrusted-data-") && shown[1].ends_with("界 it’s here\""),
            "{message}"
        );
    }

    #[test]
    fn a_result_past_the_limit_is_refused() {
        assert_eq!(edit(&"x".repeat(33), "x", "yy", true).unwrap_err().code, Code::TooLarge);
    }
}
