//! Prints to a terminal. Text that came from an agent or a file can neither move the cursor, nor reorder or
//! hide what stands around it.

use std::fmt::{Display, Write as _};
use std::io::{self, Write as _};

use serde::Serialize;

use super::outcome::Failure;
use crate::base::text::{is_unprintable, spell_out};

/// Untrusted text for one line or table cell: controls, line breaks and invisible characters are spelled out.
pub fn line(text: &str) -> String {
    spell_out(text, &[])
}

/// Untrusted text that may span lines: as [`line()`], but newlines and tabs stay.
pub fn block(text: &str) -> String {
    spell_out(text, &['\n', '\t'])
}

/// Prints a line to stdout as it is. Unlike `println!`, a closed pipe ends the command quietly.
pub fn say(text: impl Display) -> Result<(), Failure> {
    writeln!(io::stdout(), "{text}").map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Failure::reader_gone(),
        _ => error.into(),
    })
}

/// A line for the person, beside an output that may go to a file.
pub fn tell(text: impl AsRef<str>) {
    let _ = writeln!(std::io::stderr(), "{}", line(text.as_ref()));
}

/// Prints a value as indented JSON that parses back to the same value and is safe to look at.
pub fn say_json(value: &impl Serialize) -> Result<(), Failure> {
    say(safe_json(&serde_json::to_string_pretty(value)?))
}

/// Escapes what JSON allows inside a string but a terminal would act on.
pub fn safe_json(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        if c > '~' && is_unprintable(c) {
            for unit in c.encode_utf16(&mut [0; 2]) {
                let _ = write!(safe, "\\u{unit:04x}");
            }
        } else {
            safe.push(c);
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_and_reordering_marks_are_spelled_out() {
        assert_eq!(line("筆記\u{1b}[2J\r\n\u{202e}\u{9b}"), r"筆記\u{1b}[2J\r\n\u{202e}\u{9b}");
        assert_eq!(block("a\n\tb\r"), "a\n\tb\\r");
    }

    #[test]
    fn safe_json_parses_back_to_the_same_text() {
        let text = "界\u{7f}\u{9b}\u{202e}\u{e0041}";
        let safe = safe_json(&serde_json::to_string(text).unwrap());
        assert_eq!(safe, r#""界\u007f\u009b\u202e\udb40\udc41""#);
        assert_eq!(serde_json::from_str::<String>(&safe).unwrap(), text);
    }
}
