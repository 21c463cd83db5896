//! The part of a file that a read shows, and the way to the rest. Following that way gives every byte once.

use std::io::{self, BufRead, BufReader, Read};

use serde::{Deserialize, Serialize};

use super::fit;
use super::refusal::Refusal;
use super::text::{LineRange, as_text, lines};

/// What is taken of a stream. It is more than any answer holds, so [`FileWindow::cut`] always ends it.
const PART_BYTES: usize = 256 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileWindow {
    #[serde(flatten)]
    range: LineRange,
    /// Where in the first line it starts, unless that is the line's start.
    #[serde(skip_serializing_if = "Option::is_none")]
    first_column: Option<usize>,
    /// Whether a limit of ours, and not the caller's, ended it.
    truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_offset: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_column: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    notice: Option<String>,
}

impl FileWindow {
    /// Up to `limit` lines, from character `column` of line `offset` on. Both count from 1.
    pub fn on(
        text: &str,
        offset: Option<usize>,
        column: Option<usize>,
        limit: Option<usize>,
    ) -> Result<(&str, Self), Refusal> {
        let (mut shown, range) = lines(text, offset, limit)?;
        let first_column = column.filter(|column| *column > 1);
        if let Some(column) = first_column {
            let line = shown.split_inclusive('\n').next().unwrap_or_default();
            let (at, _) = line.char_indices().nth(column - 1).ok_or_else(|| {
                let (number, length) = (range.first_line, line.chars().count());
                Refusal::invalid(format!("`column` is past the end: line {number} has {length} characters."))
            })?;
            shown = &shown[at..];
        }
        let (truncated, next_offset, next_column, notice) = Default::default();
        Ok((shown, Self { range, first_column, truncated, next_offset, next_column, notice }))
    }

    /// As [`FileWindow::on`], for a text that is too large to hold. Only the part that is taken has to be UTF-8.
    pub fn on_stream(
        text: impl Read,
        offset: Option<usize>,
        column: Option<usize>,
        limit: Option<usize>,
    ) -> Result<(String, Self), Refusal> {
        let (first_line, first_column) = (offset.unwrap_or(1).max(1), column.filter(|column| *column > 1));
        let (mut part, total_lines) =
            part_of(BufReader::with_capacity(PART_BYTES, text), first_line, first_column)
                .map_err(|error| Refusal::storage("read the file", error))?;
        if first_line > total_lines {
            return Err(Refusal::invalid(format!(
                "`offset` is past the end: the file has {total_lines} lines."
            )));
        }
        if part.is_empty() {
            return Err(Refusal::invalid(format!("`column` is past the end of line {first_line}.")));
        }
        if let Err(error) = str::from_utf8(&part)
            && error.error_len().is_none()
            && part.len() == PART_BYTES
        {
            part.truncate(error.valid_up_to());
        }
        let (shown, mut window) = Self::on(as_text(&part)?, None, None, limit)?;
        (window.range.first_line, window.range.total_lines, window.first_column) =
            (first_line, total_lines, first_column);
        Ok((shown.to_owned(), window))
    }

    /// Keeps of `shown` at most `max_lines` lines that fit in `room`. Only a line that cannot fit alone is split.
    pub fn cut<'a>(&mut self, shown: &'a str, max_lines: usize, room: usize) -> &'a str {
        let fitting = fit::start(shown, room);
        let ends = memchr::memchr_iter(b'\n', fitting.as_bytes()).map(|at| at + 1).take(max_lines);
        let (whole_lines, end) = (1..).zip(ends).last().unwrap_or((0, fitting.len()));
        if end == shown.len() || (fitting.len() == shown.len() && whole_lines < max_lines) {
            return shown;
        }
        let next_offset = self.range.first_line + whole_lines;
        self.range.lines = whole_lines.max(1);
        (self.truncated, self.next_offset) = (true, Some(next_offset));
        self.next_column =
            (whole_lines == 0).then(|| self.first_column.unwrap_or(1) + fitting.chars().count());
        let column = self.next_column.map(|column| format!(" and column={column}")).unwrap_or_default();
        self.notice = Some(format!(
            "This is only a part of the file. For the next, read again with offset={next_offset}{column}."
        ));
        &shown[..end]
    }
}

/// Up to [`PART_BYTES`] from that place on, or nothing if there is no such place; and how many lines there are.
fn part_of(mut text: impl BufRead, line: usize, column: Option<usize>) -> io::Result<(Vec<u8>, usize)> {
    let (mut part, mut passed, mut is_open) = (Vec::new(), 0, false);
    let mut to_skip = Some(column.unwrap_or(1) - 1);
    loop {
        let chunk = text.fill_buf()?;
        let Some(last) = chunk.last() else { return Ok((part, passed + usize::from(is_open))) };
        is_open = *last != b'\n';
        let ends = || memchr::memchr_iter(b'\n', chunk);
        let start =
            (line - 1).checked_sub(passed + 1).map_or(Some(0), |nth| ends().nth(nth).map(|at| at + 1));
        let mut rest = &chunk[start.unwrap_or(chunk.len())..];
        while part.is_empty()
            && let (Some(left), Some((byte, after))) = (to_skip, rest.split_first())
        {
            let begins = byte & 0xC0 != 0x80;
            if left == 0 && (begins || column.is_none()) {
                break;
            }
            (to_skip, rest) = ((*byte != b'\n').then(|| left - usize::from(begins)), after);
        }
        if to_skip.is_some() {
            part.extend_from_slice(&rest[..rest.len().min(PART_BYTES - part.len())]);
        }
        passed += ends().count();
        let length = chunk.len();
        text.consume(length);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_stream_gives_the_part_that_the_text_does(text in "[a界\n]{1,12}", line in 1..5_usize, column in 1..5_usize, chunk in 1..6_usize) {
            let (part, total_lines) = part_of(BufReader::with_capacity(chunk, text.as_bytes()), line, Some(column)).unwrap();
            let expected = FileWindow::on(&text, Some(line), Some(column), None).map_or("", |(shown, _)| shown);
            prop_assert_eq!((str::from_utf8(&part).unwrap(), total_lines), (expected, text.split_inclusive('\n').count()));
        }

        #[test]
        fn the_parts_fit_and_make_up_the_text(text in "[a界\"\r\n\u{1}]{0,40}", max_lines in 1..4_usize, room in 7..30_usize) {
            let (mut joined, mut next) = (String::new(), (Some(1), None));
            while next.0.is_some() {
                let (shown, mut window) = FileWindow::on(&text, next.0, next.1, None).unwrap();
                let part = window.cut(shown, max_lines, room);
                prop_assert!(fit::size(&part) <= room + 4 && window.range.lines <= max_lines);
                prop_assert_eq!(window.range.lines, part.split_inclusive('\n').count());
                joined.push_str(part);
                next = (window.next_offset, window.next_column);
            }
            prop_assert_eq!(joined, text);
        }
    }
}
