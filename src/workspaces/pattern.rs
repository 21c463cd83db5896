//! Finding lines. Time is linear in the text, and composed and decomposed accents match each other.

use std::borrow::Cow;
use std::io::Read;
use std::iter::once;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};
use unicode_normalization::char::canonical_combining_class;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc, is_nfc_quick, is_nfd};

use crate::base::Refusal;
use crate::base::text::bytes_without_bom;

const MAX_QUERY_BYTES: usize = 1000;
/// How much of a matching line is shown, and how much of that comes before the match.
const SHOWN_BYTES: usize = 240;
const LEAD_BYTES: usize = 80;
/// How much of a file is searched at once. A longer line is searched in parts that overlap.
const PART_BYTES: usize = 4 << 20;
const OVERLAP_BYTES: usize = 16 * MAX_QUERY_BYTES;

/// The characters that composing always replaces, such as CJK compatibility ideographs, and what they become.
static REPLACED: LazyLock<Vec<(char, String)>> = LazyLock::new(|| {
    let known = ('\u{300}'..='\u{2FFF}').chain('\u{F900}'..='\u{FB4F}').chain('\u{1D100}'..='\u{1D1FF}');
    let replaced =
        known.chain('\u{2F800}'..='\u{2FA1F}').filter(|c| is_nfc_quick(once(*c)) == IsNormalized::No);
    replaced.map(|c| (c, c.nfc().collect())).collect()
});

pub struct Pattern {
    /// Matches within one composed line.
    line: Regex,
    sieve: Sieve,
    /// Those of [`REPLACED`] that become a character of the query. A file that has one passes the sieve.
    stand_ins: Option<Regex>,
}

/// How a whole file is ruled out without splitting or normalising it.
enum Sieve {
    /// A part of a literal query that has only one spelling.
    Part(Regex),
    /// The line's pattern, tried on the whole text if nothing in that could compose.
    WholeText,
    /// The pattern means something else in a whole text, or has marks that a file may hold in another order.
    None,
}

impl Pattern {
    pub fn new(query: &str, is_regex: bool, case_sensitive: bool) -> Result<Self, Refusal> {
        if query.is_empty() || query.len() > MAX_QUERY_BYTES || query.contains('\n') {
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
        let is_mark = |c: char| canonical_combining_class(c) != 0;
        let has_parts = |c: char| !is_nfd(c.encode_utf8(&mut [0; 4]));
        let has_marks = composed.contains(is_mark);
        let sieve = if is_regex {
            let local = ![r"\A", r"\z", "(?"].iter().any(|sign| query.replace("(?:", "").contains(sign));
            if local && !has_marks { Sieve::WholeText } else { Sieve::None }
        } else if composed.contains(has_parts) && !has_marks {
            Sieve::WholeText
        } else {
            let part = composed.split(|c| is_mark(c) || has_parts(c)).max_by_key(|part| part.len());
            Sieve::Part(compile(&regex::escape(part.unwrap_or_default()))?)
        };
        let stand_ins = REPLACED.iter().filter(|(_, becomes)| becomes.contains(|c| composed.contains(c)));
        let stand_ins: String = stand_ins.map(|(c, _)| c).collect();
        Ok(Self {
            line: compile(&if is_regex { composed } else { regex::escape(&composed) })?,
            sieve,
            stand_ins: (!stand_ins.is_empty())
                .then(|| compile(&format!("(?-i)[{stand_ins}]")))
                .transpose()?,
        })
    }

    /// As [`Pattern::matching_lines`], for a file of any `size`, from line `first` on. If it stops because it
    /// `is_late` at a line, that line comes too.
    pub fn search(
        &self,
        size: i64,
        mut file: impl Read,
        first: usize,
        limit: usize,
        is_late: impl Fn(usize) -> bool,
    ) -> (Vec<(usize, String)>, Option<usize>) {
        let mut part = Vec::with_capacity(PART_BYTES.min(size.unsigned_abs() as usize + 1));
        let (mut found, mut lines_before, mut next, mut is_cut) = (Vec::new(), 0, first, false);
        loop {
            let room = (PART_BYTES - part.len()) as u64;
            let is_last =
                !file.by_ref().take(room).read_to_end(&mut part).is_ok_and(|read| read as u64 == room);
            let boundary = |at: usize| (at - 3..=at).rev().find(|at| part[*at] & 0xC0 != 0x80).unwrap_or(at);
            let (end, done) = match memchr::memrchr(b'\n', &part) {
                _ if is_last => (part.len(), part.len()),
                Some(at) => (at + 1, at + 1),
                None => (boundary(PART_BYTES - 1), boundary(PART_BYTES - OVERLAP_BYTES)),
            };
            let left = limit - found.len();
            let mut text = Cow::from(&part[..end]);
            // One stray byte must not hide the lines around it, which `read` would show.
            if size > PART_BYTES as i64
                && memchr::memchr(0, &text).is_none()
                && let Cow::Owned(mended) = String::from_utf8_lossy(&text)
            {
                text = mended.into_bytes().into();
            }
            // An anchor must not take a cut for the end of the line.
            let (begins_cut, ends_cut) = (is_cut, done < end);
            if begins_cut || ends_cut {
                let mark = |is_cut: bool| if is_cut { "…" } else { "" }.as_bytes();
                text = [mark(begins_cut), &text, mark(ends_cut)].concat().into();
            }
            is_cut = ends_cut;
            let lines = self.matching_lines(&text, next.saturating_sub(lines_before), left);
            found.extend(lines.into_iter().map(|(line, text)| (lines_before + line, text)));
            if is_last || found.len() == limit {
                return (found, None);
            }
            lines_before += memchr::memchr_iter(b'\n', &part[..done]).count();
            next = found.last().map_or(first, |(line, _)| line + 1).max(lines_before + 1);
            if is_late(next) {
                return (found, Some(next));
            }
            part.drain(..done);
        }
    }

    /// Up to `limit` line numbers from `first` on, each with the part of its line around the match. What is not UTF-8 has none.
    fn matching_lines(&self, content: &[u8], first: usize, limit: usize) -> Vec<(usize, String)> {
        let content = bytes_without_bom(content);
        let possible = match &self.sieve {
            Sieve::Part(part) => part.is_match(content),
            Sieve::WholeText => self.line.is_match(content) || could_compose(content),
            Sieve::None => true,
        } || self.stand_ins.as_ref().is_some_and(|stand_ins| stand_ins.is_match(content));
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
        (1..).zip(text.lines()).skip(first.saturating_sub(1)).filter_map(matching).take(limit).collect()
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
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Latin with stacked accents, Hangul and its parts, ideographs, Devanagari, Hebrew, Arabic, kana, Greek.
    const TRICKY: &str = "[eEêệk \u{302}\u{323}\u{212A}Å\u{212B}]{1,5}|[가각\u{1100}\u{1161}\u{11A8}金\u{F90A}]{1,3}|\
                          [क\u{93C}\u{958}\u{94D}a]{1,3}|[ש\u{5C1}\u{5B8}\u{FB2A}]{1,3}|[ب\u{651}\u{64E}]{1,3}|\
                          [かが\u{3099}άΆ\u{1F71}]{1,3}";

    proptest! {
        #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_line_finds_itself_in_every_spelling(text in TRICKY, is_regex: bool, case_sensitive: bool) {
            let spellings = [text.nfc().collect(), text.nfd().collect(), text];
            for query in &spellings {
                let pattern = Pattern::new(query, is_regex, case_sensitive).unwrap();
                for text in &spellings {
                    let found = pattern.matching_lines(format!("-\n{text}\r\n").as_bytes(), 1, 9);
                    prop_assert_eq!(found, [(2, spellings[0].clone())], "{:?} in {:?}", query, text);
                }
            }
        }
    }

    #[test]
    fn an_accent_may_be_half_composed_as_vietnamese_keyboards_type_it() {
        assert_eq!(lines("việt", false, "Viet\nVi\u{EA}\u{323}t"), [2]);
    }

    #[test]
    fn every_character_that_is_replaced_is_known() {
        let all = (char::MIN..='\u{3FFFF}').filter(|c| is_nfc_quick(once(*c)) == IsNormalized::No);
        assert!(all.eq(REPLACED.iter().map(|(c, _)| *c)));
    }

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
        let found = Pattern::new(query, is_regex, false).unwrap().matching_lines(text.as_bytes(), 1, 10);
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
    fn a_match_is_found_once_wherever_the_parts_of_a_large_file_meet() {
        let pattern = Pattern::new("世界", false, true).unwrap();
        for before in [OVERLAP_BYTES + 3, OVERLAP_BYTES - 30, 6, 3, 0] {
            let text = format!("{}世界 and more\nno\n世界", "一".repeat((PART_BYTES - before) / 3));
            let (found, stopped) = pattern.search(text.len() as i64, text.as_bytes(), 1, 9, |_| false);
            assert_eq!(
                (Vec::from_iter(found.iter().map(|it| it.0)), stopped),
                (vec![1, 3], None),
                "{before}"
            );
        }
    }

    #[test]
    fn in_a_large_file_a_cut_is_no_line_end_and_a_stray_byte_hides_nothing() {
        let text = [&b"\xFF\nneedle\na"[..], "x".repeat(PART_BYTES + 9).as_bytes(), b"b"].concat();
        for (query, lines) in [("needle", &[2][..]), ("^x", &[]), ("x$", &[]), ("^a", &[3]), ("b$", &[3])] {
            let pattern = Pattern::new(query, true, true).unwrap();
            let (found, _) = pattern.search(text.len() as i64, &*text, 1, 9, |_| false);
            assert_eq!(Vec::from_iter(found.iter().map(|it| it.0)), lines, "{query}");
        }
    }

    #[test]
    fn a_literal_query_is_no_pattern() {
        assert_eq!(lines("a.c(", false, "abc(\na.c("), [2]);
    }

    #[test]
    fn a_long_line_is_cut_between_characters_around_the_match() {
        let text = format!("{0}世{0}", "界".repeat(1000));
        let found = Pattern::new("世", false, false).unwrap().matching_lines(text.as_bytes(), 1, 1);
        assert_eq!(found, [(1, format!("…{}世{}…", "界".repeat(27), "界".repeat(52)))]);
    }
}
