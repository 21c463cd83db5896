//! Finding lines. Time is linear in the text, and composed and decomposed accents match each other.

use std::borrow::Cow;

use regex::bytes::{Regex, RegexBuilder};
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::Refusal;

const MAX_QUERY_BYTES: usize = 1000;
/// How much of a matching line is shown, and how much of that comes before the match.
const SHOWN_BYTES: usize = 240;
const LEAD_BYTES: usize = 80;

pub struct Pattern {
    /// Matches within one composed line.
    line: Regex,
    sieve: Sieve,
}

/// How a whole file is ruled out without splitting or normalising it.
enum Sieve {
    /// Matches a literal query in any of its spellings.
    Spellings(Regex),
    /// The line's pattern, tried on the whole text if nothing in that could compose.
    WholeText,
    /// The pattern means something else in a whole text, or has characters that normalising replaces.
    None,
}

impl Pattern {
    pub fn new(query: &str, is_regex: bool, case_sensitive: bool) -> Result<Self, Refusal> {
        if query.is_empty() || query.len() > MAX_QUERY_BYTES || (!is_regex && query.contains('\n')) {
            return Err(Refusal::invalid(format!(
                "`query` must be one line of 1 to {MAX_QUERY_BYTES} bytes."
            )));
        }
        let compile = |source: &str| {
            RegexBuilder::new(source).case_insensitive(!case_sensitive).multi_line(true).crlf(true).size_limit(2 << 20).build().map_err(|error| {
                Refusal::invalid(format!("`query` is not a usable regular expression. Simplify it, or leave out `regex`. {error}"))
            })
        };
        let composed: String = query.nfc().collect();
        if is_regex {
            let local = composed == query
                && ![r"\A", r"\z", "(?"].iter().any(|sign| query.replace("(?:", "").contains(sign));
            return Ok(Self {
                line: compile(&composed)?,
                sieve: if local { Sieve::WholeText } else { Sieve::None },
            });
        }
        let either_spelling = |c: char| {
            let (whole, parts) = (c.to_string(), c.nfd().collect::<String>());
            if whole == parts {
                regex::escape(&whole)
            } else {
                format!("(?:{}|{})", regex::escape(&whole), regex::escape(&parts))
            }
        };
        let anywhere = composed.chars().map(either_spelling).collect::<String>();
        let spellings = compile(&if composed == query {
            anywhere
        } else {
            format!("{anywhere}|{}", regex::escape(query))
        })?;
        Ok(Self { line: compile(&regex::escape(&composed))?, sieve: Sieve::Spellings(spellings) })
    }

    /// Up to `limit` line numbers, each with the part of its line around the match. What is not UTF-8 has none.
    pub fn matching_lines(&self, content: &[u8], limit: usize) -> Vec<(usize, String)> {
        let content = content.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(content);
        let possible = match &self.sieve {
            Sieve::Spellings(spellings) => spellings.is_match(content),
            Sieve::WholeText => self.line.is_match(content) || could_compose(content),
            Sieve::None => true,
        };
        let text = if possible { std::str::from_utf8(content).unwrap_or_default() } else { "" };
        let matching = |(number, line): (usize, &str)| {
            let line: Cow<str> =
                if line.is_ascii() || is_nfc(line) { line.into() } else { line.nfc().collect() };
            let start =
                line.floor_char_boundary(self.line.find(line.as_bytes())?.start().saturating_sub(LEAD_BYTES));
            let end = line.floor_char_boundary(start + SHOWN_BYTES);
            let cut = |is_cut: bool| if is_cut { "…" } else { "" };
            Some((number, format!("{}{}{}", cut(start > 0), &line[start..end], cut(end < line.len()))))
        };
        (1..).zip(text.lines()).filter_map(matching).take(limit).collect()
    }
}

/// Looks for the leading bytes of every character that composes with the one before it.
fn could_compose(text: &[u8]) -> bool {
    let rare: [&[u8]; 4] = [b"\xE3\x82\x99", b"\xE3\x82\x9A", b"\xF0\x91", b"\xF0\x96"];
    memchr::memchr3(0xCC, 0xCD, 0xD9, text).or_else(|| memchr::memchr2(0xE0, 0xE1, text)).is_some()
        || rare.iter().any(|start| memchr::memmem::find(text, start).is_some())
}

#[cfg(test)]
mod tests {
    use unicode_normalization::{IsNormalized, is_nfc_quick};

    use super::*;

    #[test]
    fn the_sieve_knows_every_character_that_composes() {
        let composing =
            (char::MIN..='\u{1FFFF}').filter(|c| is_nfc_quick([*c].into_iter()) == IsNormalized::Maybe);
        assert_eq!(composing.filter(|c| !could_compose(c.to_string().as_bytes())).collect::<String>(), "");
    }

    #[test]
    fn anchors_hold_for_each_line_and_a_replaced_character_finds_itself() {
        for query in ["^b$", r"\Ab\z", "(?-m)^b$"] {
            assert_eq!(lines(query, true, "\u{FEFF}b\r\na\r\nb\r\nbb"), [1, 3], "{query}");
        }
        assert_eq!([true, false].map(|regex| lines("\u{F90A}", regex, "a\n\u{F90A}")), [[2], [2]]);
    }

    fn lines(query: &str, is_regex: bool, text: &str) -> Vec<usize> {
        let found = Pattern::new(query, is_regex, false).unwrap().matching_lines(text.as_bytes(), 10);
        found.into_iter().map(|(line, _)| line).collect()
    }

    #[test]
    fn accents_match_in_either_spelling_and_case() {
        let text = "café\r\nCAFE\u{301}\ncafe\n";
        assert_eq!(lines("café", false, text), [1, 2]);
        assert_eq!(lines("cafe\u{301}", false, text), [1, 2]);
        assert_eq!(lines("^caf[é]$", true, text), [1, 2]);
        assert_eq!(lines("cafe", false, text), [3]);
    }

    #[test]
    fn a_literal_query_is_no_pattern() {
        assert_eq!(lines("a.c(", false, "abc(\na.c("), [2]);
    }

    #[test]
    fn a_long_line_is_cut_between_characters_around_the_match() {
        let text = format!("{0}世{0}", "界".repeat(1000));
        let found = Pattern::new("世", false, false).unwrap().matching_lines(text.as_bytes(), 1);
        assert_eq!(found, [(1, format!("…{}世{}…", "界".repeat(27), "界".repeat(52)))]);
    }
}
