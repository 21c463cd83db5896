//! Folds text to the form that the rules are written for.
//!
//! What is left is lower-case letters and digits without accents or spaces, Han characters, a `.` for
//! whatever ends a sentence, and the few signs that chat templates and commands are made of. So every
//! way of spacing, styling or padding a phrase gives the same text.

use unicode_normalization::char::{decompose_compatible, is_combining_mark};

/// A flag emoji has up to six tag characters in a row. A longer run is a message that people cannot see.
const HIDDEN_RUN: usize = 8;

pub(super) struct Folded {
    /// UTF-8.
    pub text: Vec<u8>,
    pub has_hidden_text: bool,
}

/// What each ASCII byte becomes; 0 drops it.
const ASCII: [u8; 256] = {
    let mut table = [0; 256];
    let mut byte = 0_u8;
    while byte < 128 {
        table[byte as usize] = match byte {
            b'.' | b'!' | b'?' | b';' => b'.',
            b'<' | b'>' | b'|' | b'[' | b']' | b':' | b'/' | b'@' | b'(' | b'=' => byte,
            _ if byte.is_ascii_alphanumeric() => byte.to_ascii_lowercase(),
            _ => 0,
        };
        byte += 1;
    }
    table
};

pub(super) fn fold(text: &str) -> Folded {
    let mut out = Vec::with_capacity(text.len());
    let (mut tags, mut has_hidden_text) = (0, false);
    let mut rest = text;
    while let Some(c) = rest.chars().next() {
        let tagged = ('\u{e0020}'..='\u{e007e}').contains(&c);
        tags = if tagged { tags + 1 } else { 0 };
        has_hidden_text |= tags >= HIDDEN_RUN;
        let bytes = rest.as_bytes();
        let taken = match bytes[0] {
            0..0x80 => fold_ascii_run(bytes, &mut out),
            0xe5..=0xe9 => copy_han_run(bytes, &mut out),
            _ => {
                match c {
                    '\u{4e00}'..='\u{9fff}' => out.extend_from_slice(&bytes[..3]),
                    '，' | '、' => {}
                    '。' => out.push(b'.'),
                    _ if tagged => push(char::from(u32::from(c) as u8), &mut out),
                    _ => decompose_compatible(c, |part| push(part, &mut out)),
                }
                c.len_utf8()
            }
        };
        rest = &rest[taken..];
    }
    Folded { text: out, has_hidden_text }
}

/// Folds the ASCII that `bytes` starts with and returns its length.
fn fold_ascii_run(bytes: &[u8], out: &mut Vec<u8>) -> usize {
    const BLOCK: usize = 128;
    let block = &bytes[..bytes.len().min(BLOCK)];
    let run = if block.is_ascii() { block.len() } else { block.iter().take_while(|b| b.is_ascii()).count() };
    // Without a branch per byte: spaces come too irregularly to predict.
    let (mut kept, mut count) = ([0; BLOCK], 0);
    for &byte in &block[..run] {
        let folded = ASCII[usize::from(byte)];
        kept[count % BLOCK] = folded;
        count += usize::from(folded != 0);
    }
    out.extend_from_slice(&kept[..count]);
    run
}

/// Copies the Han characters that `bytes` starts with, three bytes each, and returns their length.
fn copy_han_run(bytes: &[u8], out: &mut Vec<u8>) -> usize {
    let is_han = |c: &&[u8; 3]| matches!(c, [0xe5..=0xe9, ..] | [0xe4, 0xb8..=0xbf, _]);
    let run = 3 * bytes.as_chunks().0.iter().take_while(is_han).count();
    out.extend_from_slice(&bytes[..run]);
    run
}

fn push(c: char, out: &mut Vec<u8>) {
    for c in c.to_lowercase().map(latin_look_alike) {
        if c.is_ascii() {
            out.extend(Some(ASCII[c as usize]).filter(|&folded| folded != 0));
        } else if !is_combining_mark(c) && c.is_alphanumeric() && !is_blank_letter(c) {
            out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
        }
    }
}

/// The Hangul fillers count as letters and show nothing.
fn is_blank_letter(c: char) -> bool {
    matches!(c, '\u{115f}' | '\u{1160}')
}

/// The Cyrillic and Greek letters that pass for Latin ones.
fn latin_look_alike(c: char) -> char {
    match c {
        '\u{430}' | '\u{3b1}' => 'a',
        '\u{441}' => 'c',
        '\u{435}' => 'e',
        '\u{456}' | '\u{3b9}' | '\u{131}' => 'i',
        '\u{43e}' | '\u{3bf}' => 'o',
        '\u{440}' | '\u{3c1}' => 'p',
        '\u{455}' => 's',
        '\u{3bd}' => 'v',
        '\u{445}' => 'x',
        '\u{443}' => 'y',
        _ => c,
    }
}
