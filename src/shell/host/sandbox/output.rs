//! Keeps the head and the tail of a stream, in bounded memory.
//!
//! No cut falls inside a character. Bytes that are not UTF-8 become U+FFFD.

const HEAD_BYTES: usize = 16 * 1024;
const TAIL_BYTES: usize = 16 * 1024;
/// Stands around the count of what was left out.
pub(super) const GAP: [&str; 2] = ["\n[... ", " bytes left out ...]\n"];

/// What one stream has said since it was last taken.
#[derive(Debug, Default)]
pub(super) struct Capture {
    head: Vec<u8>,
    tail: Vec<u8>,
    dropped_bytes: usize,
}

/// A command's output, ready to show.
#[derive(Debug, Default)]
pub struct Output {
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
    /// Whether the middle of either was left out.
    pub truncated: bool,
    /// How many rows were drawn over, and are not shown.
    pub overwritten: usize,
}

impl Capture {
    pub(super) fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend_from_slice(tail);
        // Trimming only at twice the size keeps the cost linear for a stream of tiny writes.
        if self.tail.len() > 2 * TAIL_BYTES {
            self.trim();
        }
    }

    /// Whether a take would give nothing.
    pub(super) fn is_empty(&self) -> bool {
        whole_characters(&self.head) == 0
    }

    fn trim(&mut self) {
        let excess = self.tail.len().saturating_sub(TAIL_BYTES);
        self.tail.drain(..excess);
        self.dropped_bytes += excess;
    }

    /// Empties the capture into text, and says whether some was left out. Until the stream has
    /// `ended`, half a character at its end stays behind for the next take.
    pub(super) fn take(&mut self, ended: bool) -> (String, bool) {
        self.trim();
        let Self { mut head, mut tail, mut dropped_bytes } = std::mem::take(self);
        let truncated = dropped_bytes > 0;
        if truncated {
            let head_end = whole_characters(&head);
            let tail_start = tail.iter().take(3).take_while(|byte| is_continuation(**byte)).count();
            dropped_bytes += head.len() - head_end + tail_start;
            head.truncate(head_end);
            tail.drain(..tail_start);
            head.extend_from_slice(format!("{}{dropped_bytes}{}", GAP[0], GAP[1]).as_bytes());
        }
        head.append(&mut tail);
        if !ended {
            self.head = head.split_off(whole_characters(&head));
        }
        (String::from_utf8_lossy(&head).into_owned(), truncated)
    }
}

fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

/// The length of `bytes` without an unfinished character at the end.
fn whole_characters(bytes: &[u8]) -> usize {
    let unfinished = bytes
        .utf8_chunks()
        .last()
        .map(|chunk| chunk.invalid())
        .filter(|rest| std::str::from_utf8(rest).is_err_and(|error| error.error_len().is_none()));
    bytes.len() - unfinished.map_or(0, <[u8]>::len)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_stream_keeps_both_ends_and_breaks_no_character_wherever_the_cuts_fall() {
        for shift in 0..3 {
            let text = format!("{}{}{}", "a".repeat(shift), "界".repeat(40_000), "z".repeat(shift));
            let mut capture = Capture::default();
            text.as_bytes().chunks(1000).for_each(|chunk| capture.push(chunk));
            let (kept, truncated) = capture.take(true);
            let (head, rest) = kept.split_once("\n[... ").unwrap();
            let (count, tail) = rest.split_once(" bytes left out ...]\n").unwrap();
            assert!(truncated && text.starts_with(head) && text.ends_with(tail));
            assert_eq!(head.len() + count.parse::<usize>().unwrap() + tail.len(), text.len());
            assert!(kept.len() < HEAD_BYTES + TAIL_BYTES + 64);
        }
    }

    #[test]
    fn half_a_character_waits_for_its_other_half() {
        let mut capture = Capture::default();
        capture.push(&"a界".as_bytes()[..3]);
        assert_eq!(capture.take(false).0, "a");
        capture.push(&"界".as_bytes()[2..]);
        capture.push(b"\xff");
        assert_eq!(capture.take(false).0, "界\u{fffd}");
    }
}

#[cfg(test)]
mod fuzzed {
    use proptest::prelude::*;

    use super::*;
    use crate::base::cases;

    proptest! {
        #![proptest_config(cases(100, 20_000))]

        #[test]
        fn what_is_shown_and_what_is_counted_make_up_the_stream(
            word in "[aü界𝄞]{1,5}", bytes in 30_000..100_000_usize, chunk in 100..40_000_usize,
        ) {
            let (stream, mut capture) = (word.repeat(bytes / word.len()), Capture::default());
            stream.as_bytes().chunks(chunk).for_each(|bytes| capture.push(bytes));
            let (shown, is_cut) = capture.take(true);
            let parts = shown.split_once(GAP[0]).and_then(|(head, rest)| Some((head, rest.split_once(GAP[1])?)));
            let (head, (left_out, tail)) = parts.unwrap_or((&shown, ("0", "")));
            prop_assert!(stream.starts_with(head) && stream.ends_with(tail) && is_cut == parts.is_some());
            prop_assert_eq!(head.len() + left_out.parse::<usize>().unwrap() + tail.len(), stream.len());
        }
    }
}
