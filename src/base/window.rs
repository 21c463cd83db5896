//! The part of a file that a read shows, and the way to the rest. Following that way gives every byte once.

use serde::{Deserialize, Serialize};

use super::fit;
use super::refusal::Refusal;
use super::text::{LineRange, lines};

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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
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
