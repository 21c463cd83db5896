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
    /// For a literal query: matches either spelling in the raw text, so that most files need no normalising.
    anywhere: Option<Regex>,
}

impl Pattern {
    pub fn new(query: &str, is_regex: bool, case_sensitive: bool) -> Result<Self, Refusal> {
        if query.is_empty() || query.len() > MAX_QUERY_BYTES || (!is_regex && query.contains('\n')) {
            return Err(Refusal::invalid(format!(
                "`query` must be one line of 1 to {MAX_QUERY_BYTES} bytes."
            )));
        }
        let compile = |source: &str| {
            RegexBuilder::new(source).case_insensitive(!case_sensitive).size_limit(2 << 20).build().map_err(|error| {
                Refusal::invalid(format!("`query` is not a usable regular expression. Simplify it, or leave out `regex`. {error}"))
            })
        };
        let composed: String = query.nfc().collect();
        if is_regex {
            return Ok(Self { line: compile(&composed)?, anywhere: None });
        }
        let either_spelling = |c: char| {
            let (whole, parts) = (c.to_string(), c.nfd().collect::<String>());
            if whole == parts {
                regex::escape(&whole)
            } else {
                format!("(?:{}|{})", regex::escape(&whole), regex::escape(&parts))
            }
        };
        let anywhere = compile(&composed.chars().map(either_spelling).collect::<String>())?;
        Ok(Self { line: compile(&regex::escape(&composed))?, anywhere: Some(anywhere) })
    }

    /// Up to `limit` line numbers, each with the part of its line around the match. What is not UTF-8 has none.
    pub fn matching_lines(&self, content: &[u8], limit: usize) -> Vec<(usize, String)> {
        if self.anywhere.as_ref().is_some_and(|anywhere| !anywhere.is_match(content)) {
            return Vec::new();
        }
        let text = std::str::from_utf8(content).unwrap_or_default().trim_start_matches('\u{FEFF}');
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

#[cfg(test)]
mod tests {
    use super::*;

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
