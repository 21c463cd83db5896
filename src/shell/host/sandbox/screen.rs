//! Turns a stream into what a terminal would leave standing: the last frame of whatever is redrawn, without colours.
//!
//! A row that is drawn again is replaced whole, since what is left of a longer frame would read as part of the new one.
//! A lone carriage return also occurs in data, and before a warning, so a frame with other words than its successors stays.
//! A stream with no escape, backspace or lone carriage return passes unchanged.

use memchr::{memchr3, memrchr};

use super::output::Capture;

const ESCAPE: u8 = 0x1b;
const BACKSPACE: u8 = 0x08;
const BELL: u8 = 0x07;
/// How much of the latest text can still be drawn over.
const WINDOW_BYTES: usize = 32 * 1024;
/// Anything longer is no escape sequence, and is shown.
const MAX_SEQUENCE_BYTES: usize = 4096;
/// More different frames than this are an animation.
const MAX_FRAMES_KEPT: usize = 8;
const WHOLE_ROW: usize = usize::MAX;

#[derive(Debug, Default)]
pub(super) struct Screen {
    capture: Capture,
    /// It ends with the cursor's row.
    text: Vec<u8>,
    /// The rows beneath the cursor, the nearest last, each with its line feed before it.
    below: Vec<u8>,
    /// How many characters at the end of the row the next text replaces.
    rewound: usize,
    /// A carriage return that is part of the line's end if a line feed follows.
    has_returned: bool,
    is_redrawn: bool,
    /// What carriage returns have taken from the last row, and nothing like it has replaced.
    frames: Vec<Vec<u8>>,
    is_animated: bool,
    /// An escape sequence that has not ended.
    sequence: Vec<u8>,
    overwritten: usize,
}

impl Screen {
    pub(super) fn push(&mut self, mut bytes: &[u8]) {
        while let Some((&byte, rest)) = bytes.split_first() {
            if self.sequence.is_empty() && ![b'\r', ESCAPE, BACKSPACE].contains(&byte) {
                let (plain, rest) =
                    bytes.split_at(memchr3(b'\r', ESCAPE, BACKSPACE, bytes).unwrap_or(bytes.len()));
                self.write(plain);
                bytes = rest;
            } else if self.control(byte) {
                bytes = rest;
            }
        }
        if self.text.len() > 2 * WINDOW_BYTES {
            let settled = self.text.len() - WINDOW_BYTES;
            self.capture.push(&self.text[..settled]);
            self.text.drain(..settled);
        }
    }

    pub(super) fn is_blank(&self) -> bool {
        self.text.is_empty() && self.below.is_empty() && self.capture.is_empty()
    }

    /// How many rows were drawn over since this was last asked.
    pub(super) fn take_overwritten(&mut self) -> usize {
        std::mem::take(&mut self.overwritten)
    }

    /// Moves all that stands into the capture, after which none of it can be drawn over.
    pub(super) fn settle(&mut self, ended: bool) -> &mut Capture {
        if ended {
            self.show_sequence();
        }
        self.restore_frames();
        while self.go_down() {}
        self.capture.push(&std::mem::take(&mut self.text));
        &mut self.capture
    }

    fn write(&mut self, mut plain: &[u8]) {
        // Once the cursor is at the end of everything, the rest needs no look.
        while self.rewound > 0 || self.has_returned || self.is_redrawn || !self.below.is_empty() {
            let Some(end) = memchr::memchr(b'\n', plain) else { break };
            self.draw(&plain[..end]);
            self.end_line();
            plain = &plain[end + 1..];
        }
        self.draw(plain);
    }

    fn draw(&mut self, text: &[u8]) {
        if !text.is_empty() {
            if self.has_returned && self.rewound > 0 && self.below.is_empty() && !self.is_animated {
                self.keep_frame();
            }
            self.erase();
            self.has_returned = false;
            self.text.extend_from_slice(text);
        }
    }

    fn keep_frame(&mut self) {
        let frame = &self.text[self.row_start()..];
        if !frame.trim_ascii().is_empty() {
            self.frames.retain(|earlier| !are_alike(earlier, frame));
            self.frames.push(frame.to_vec());
        }
        if self.frames.len() > MAX_FRAMES_KEPT {
            (self.frames, self.is_animated) = (Vec::new(), true);
        }
    }

    /// Puts them before the row, each with its carriage return.
    fn restore_frames(&mut self) {
        let (mut frames, start) = (std::mem::take(&mut self.frames), self.row_start());
        frames.retain(|frame| !are_alike(frame, &self.text[start..]));
        self.overwritten = self.overwritten.saturating_sub(frames.len());
        self.is_animated = false;
        self.text.splice(start..start, frames.into_iter().flat_map(|frame| frame.into_iter().chain([b'\r'])));
    }

    fn end_line(&mut self) {
        self.restore_frames();
        let is_crlf = self.has_returned && !self.is_redrawn;
        if !self.go_down() {
            self.text.extend_from_slice(if is_crlf { b"\r\n" } else { b"\n" });
            self.rewound = 0;
        }
        (self.has_returned, self.is_redrawn) = (false, false);
    }

    fn row_start(&self) -> usize {
        memrchr(b'\n', &self.text).map_or(0, |at| at + 1)
    }

    /// From the cursor to the end of its row.
    fn erase(&mut self) {
        let Some(skipped) = std::mem::take(&mut self.rewound).checked_sub(1) else { return };
        let start = self.row_start();
        let mut characters = (start..self.text.len()).rev().filter(|at| self.text[*at] & 0xC0 != 0x80);
        let cursor = if skipped < self.text.len() - start { characters.nth(skipped) } else { None };
        let cursor = cursor.unwrap_or(start);
        if cursor < self.text.len() {
            self.overwritten += 1;
            self.is_redrawn = true;
            self.text.truncate(cursor);
        }
    }

    fn go_up(&mut self) -> bool {
        self.frames.clear();
        self.rewound = WHOLE_ROW;
        let above = self.row_start().checked_sub(1).filter(|_| self.below.len() < WINDOW_BYTES);
        above.map(|end| self.below.extend(self.text.drain(end..))).is_some()
    }

    fn go_down(&mut self) -> bool {
        let Some(start) = memrchr(b'\n', &self.below) else { return false };
        self.text.extend(self.below.drain(start..));
        self.rewound = WHOLE_ROW;
        true
    }

    /// False if `byte` has ended what was no sequence after all, and is still to be read.
    fn control(&mut self, byte: u8) -> bool {
        let is_last = match (self.sequence.as_slice(), byte) {
            ([], b'\r') => {
                (self.rewound, self.has_returned) = (WHOLE_ROW, true);
                return true;
            }
            ([], BACKSPACE) => {
                self.rewound = self.rewound.saturating_add(1);
                return true;
            }
            (begun, _) if begun.len() >= MAX_SEQUENCE_BYTES => return self.show_sequence(),
            ([], _) | ([_], b'[' | b']' | b'(' | b')') | ([_, b'[', ..], 0x20..=0x3f) => false,
            ([_], b'7' | b'8' | b'=' | b'>' | b'M' | b'c')
            | ([_, b'(' | b')'], b'0' | b'A' | b'B')
            | ([_, b'[', ..], 0x40..=0x7e)
            | ([_, b']', ..], BELL)
            | ([_, b']', .., ESCAPE], b'\\') => true,
            // A window's title, or the address of a link.
            ([_, b']', ..], ESCAPE | 0x20..) => false,
            _ => return self.show_sequence(),
        };
        self.sequence.push(byte);
        if is_last {
            match std::mem::take(&mut self.sequence).as_slice() {
                [_, b'[', numbers @ .., order] => self.obey(*order, numbers),
                [_, b'M'] => self.obey(b'A', b""),
                _ => {}
            }
        }
        true
    }

    fn show_sequence(&mut self) -> bool {
        let sequence = std::mem::take(&mut self.sequence);
        self.draw(&sequence);
        false
    }

    /// Clearing the whole screen erases nothing, since nobody has read it yet.
    fn obey(&mut self, order: u8, numbers: &[u8]) {
        let number = str::from_utf8(numbers).ok().and_then(|text| text.parse().ok()).unwrap_or(0);
        let count = usize::max(number, 1);
        match (order, number) {
            (b'A' | b'F', _) => drop((0..count).all(|_| self.go_up())),
            (b'B' | b'E', _) => drop((0..count).all(|_| self.go_down())),
            (b'G', 0 | 1) => self.rewound = WHOLE_ROW,
            (b'C' | b'G', _) => {
                self.rewound = 0;
                self.draw(b" ");
            }
            (b'D', _) => self.rewound = self.rewound.saturating_add(count),
            (b'H' | b'f', _) if self.row_start() < self.text.len() => self.end_line(),
            (b'K', 0) => self.erase(),
            (b'K', _) => {
                self.rewound = WHOLE_ROW;
                self.erase();
            }
            (b'J', 0) => {
                self.erase();
                self.below.clear();
            }
            _ => {}
        }
    }
}

/// Whether two frames have words, and the same ones.
fn are_alike(one: &[u8], other: &[u8]) -> bool {
    let words = |frame| String::from_utf8_lossy(frame).replace(|c: char| !c.is_alphabetic() && c != '%', "");
    let own = words(one);
    !own.is_empty() && own == words(other)
}

#[cfg(test)]
mod tests {
    use super::*;

    pub(super) fn shown(stream: &str, chunk: usize) -> String {
        let mut screen = Screen::default();
        stream.as_bytes().chunks(chunk).for_each(|bytes| screen.push(bytes));
        screen.settle(true).take(true).0
    }

    #[test]
    fn only_the_last_frame_stands_wherever_the_reads_fall() {
        for (stream, expected) in [
            ("one\r\n\r\ntwo\n\0\x07", "one\r\n\r\ntwo\n\0\x07"),
            ("left: 1000\rleft: 99\r\ndone\r", "left: 99\ndone"),
            ("10%\r\x1b[Kwarning\n\r20%\r   \r", "warning\n20%\r   "),
            ("at 10%\rdisk is bad\rat 20%\rat 30%\r\n", "disk is bad\rat 30%\n"),
            ("name\r id\n5\r 1\na,b\r1,2\r3,4\r", "name\r id\n5\r 1\na,b\r1,2\r3,4"),
            ("1\r2\r3\r4\r5\r6\r7\r8\r9\r10\r11\n", "11\n"),
            ("\x1b[1;31merror\x1b(B\x1b[m\x1b[K: x\x1b[?25h\n", "error: x\n"),
            ("\x1b]8;;http://a.test\x1b\\link\x1b]8;;\x07", "link"),
            ("a 1\nb 1\n\x1b[2Aa 2\nb 2\nend", "a 2\nb 2\nend"),
            ("top\na 1\nb 1\x1b[2K\x1b[1A\x1b[2K\x1b[Ga 2\nb 2", "top\na 2\nb 2"),
            ("\router 1\n\rinner 1\x1b[A\router 2", "outer 2\ninner 1"),
            ("a\nb\nc\n\x1b[2F\x1b[Jd\n", "a\nd\n"),
            ("start\n\x1b[A\x1b[60C[ok]\n", "start [ok]\n"),
            ("first\x1b[2J\x1b[Hsecond", "first\nsecond"),
            ("wait |\x08/\x08界\x08ok N\x08N 9%\x08\x08\n", "wait ok N 9%\n"),
            ("\x1b]no end\nkept \x1bx \x1b[", "\x1b]no end\nkept \x1bx \x1b["),
        ] {
            for chunk in [1, 2, 5, 1000] {
                assert_eq!(shown(stream, chunk), expected, "{stream:?} by {chunk}");
            }
        }
    }

    #[test]
    fn rows_that_are_left_beneath_the_cursor_take_bounded_memory() {
        let mut screen = Screen::default();
        screen.push(&[b'\n'; 500]);
        (0..500).for_each(|_| screen.push(format!("{}\x1b[A", "x".repeat(1000)).as_bytes()));
        assert!(screen.text.len() + screen.below.len() < 3 * WINDOW_BYTES);
    }
}

#[cfg(test)]
mod fuzzed {
    use proptest::prelude::*;

    use super::tests::shown;
    use crate::base::cases;

    proptest! {
        #![proptest_config(cases(256, 40_000))]

        #[test]
        fn any_stream_reads_the_same_in_pieces(stream in r"(a|界|\n|\r|\x08|\x07|\x1b|\x1b\]|\x1b\[[0-3]?[A-Km]?){0,40}") {
            prop_assert_eq!(shown(&stream, 1), shown(&stream, 1000));
        }

        #[test]
        fn colours_and_links_go_and_all_other_text_stays(
            parts in prop::collection::vec(
                (r"([a界\[;m1\t\x00\n]|\r\n){0,6}", r"\x1b\[[0-9;]{0,6}m|\x1b\]8;;[a-z:/]{0,6}(\x07|\x1b\\)|"), 0..8,
            ),
            chunk in 1..9_usize,
        ) {
            let stream: String = parts.iter().flat_map(|(text, sequence)| [text.as_str(), sequence]).collect();
            prop_assert_eq!(shown(&stream, chunk), parts.into_iter().map(|(text, _)| text).collect::<String>());
        }
    }
}
