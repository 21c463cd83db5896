//! Key presses, parsed from the names that models use for them: the web's, and X11's.

use std::str::FromStr;

use crate::base::Refusal;

/// The web's name of each key that prints nothing, its Windows key code (which pages read as `keyCode`) and
/// its other names.
const NAMED: &[(&str, u32, &[&str])] = &[
    ("Backspace", 8, &[]),
    ("Tab", 9, &[]),
    ("Enter", 13, &["return", "kpenter"]),
    ("Escape", 27, &["esc"]),
    ("PageUp", 33, &["pgup", "prior"]),
    ("PageDown", 34, &["pgdn", "next"]),
    ("End", 35, &[]),
    ("Home", 36, &[]),
    ("ArrowLeft", 37, &["left"]),
    ("ArrowUp", 38, &["up"]),
    ("ArrowRight", 39, &["right"]),
    ("ArrowDown", 40, &["down"]),
    ("Insert", 45, &["ins"]),
    ("Delete", 46, &["del"]),
];
const F1_CODE: u32 = 112;

/// One key with the modifiers held down for it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Key {
    /// [`Key::ALT`] and its like, or-ed together as the DevTools protocol wants them.
    pub modifiers: u8,
    /// What a page reads as `KeyboardEvent.key`.
    pub name: String,
    /// What a page reads as `KeyboardEvent.code`.
    pub position: String,
    /// What a page reads as `KeyboardEvent.keyCode`.
    pub code: u32,
    /// What the press types.
    pub text: String,
}

impl Key {
    /// The Alt modifier.
    pub const ALT: u8 = 1;
    /// The Control modifier.
    pub const CONTROL: u8 = 2;
    /// The Meta modifier.
    pub const META: u8 = 4;
    /// The Shift modifier.
    pub const SHIFT: u8 = 8;

    /// The press that types `c`.
    pub fn of_char(c: char) -> Self {
        let upper = c.to_ascii_uppercase();
        let (position, code) = match c {
            ' ' => ("Space".to_owned(), upper.into()),
            '0'..='9' => (format!("Digit{c}"), upper.into()),
            'a'..='z' | 'A'..='Z' => (format!("Key{upper}"), upper.into()),
            _ => (String::new(), 0),
        };
        Self { modifiers: 0, name: c.into(), position, code, text: c.into() }
    }

    fn named(name: &str) -> Option<Self> {
        let plain = name.to_ascii_lowercase().replace(['_', ' ', '-'], "");
        let (name, code) = match (plain.as_str(), plain.strip_prefix('f').map(str::parse::<u32>)) {
            ("space", _) => return Some(Self::of_char(' ')),
            ("plus", _) => return Some(Self::of_char('+')),
            ("minus", _) => return Some(Self::of_char('-')),
            (_, Some(Ok(number @ 1..=12))) => (format!("F{number}"), F1_CODE + number - 1),
            (plain, _) => NAMED
                .iter()
                .find(|(name, _, others)| name.eq_ignore_ascii_case(plain) || others.contains(&plain))
                .map(|(name, code, _)| ((*name).to_owned(), *code))?,
        };
        let text = if name == "Enter" { "\r" } else { "" };
        Some(Self { modifiers: 0, position: name.clone(), name, code, text: text.into() })
    }
}

fn unknown() -> Refusal {
    Refusal::invalid(
        "`key` names no key. Give one character or one of Enter, Tab, Escape, Backspace, Delete, Space, Home, End, \
         PageUp, PageDown, ArrowUp, ArrowDown, ArrowLeft, ArrowRight, F1 to F12, after any of Ctrl+, Alt+, Shift+ \
         and Meta+. To enter text, use computer_type.",
    )
}

impl FromStr for Key {
    type Err = Refusal;

    fn from_str(chord: &str) -> Result<Self, Refusal> {
        let (mut modifiers, mut rest) = (0, chord);
        while let Some((held, after)) = rest.split_once('+').filter(|(held, _)| !held.is_empty()) {
            modifiers |= match held.trim().to_ascii_lowercase().as_str() {
                "alt" | "option" => Self::ALT,
                // The browser runs on Linux, where Control does what Command does on a Mac.
                "ctrl" | "control" | "cmd" | "command" => Self::CONTROL,
                "meta" | "super" | "win" => Self::META,
                "shift" => Self::SHIFT,
                _ => return Err(unknown()),
            };
            rest = after.trim();
        }
        let mut key = match rest.parse::<char>() {
            Ok(c) if c.is_control() => return Err(unknown()),
            Ok(c) if modifiers & Self::SHIFT != 0 => Self::of_char(c.to_ascii_uppercase()),
            Ok(c) if modifiers != 0 => Self::of_char(c.to_ascii_lowercase()),
            Ok(c) => Self::of_char(c),
            Err(_) => Self::named(rest).ok_or_else(unknown)?,
        };
        if modifiers & !Self::SHIFT != 0 {
            key.text.clear();
        }
        Ok(Self { modifiers, ..key })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_has_many_names() {
        for (a, b) in [
            ("Return", "enter"),
            ("Page_Down", "PageDown"),
            ("cmd+A", "Ctrl + a"),
            ("ctrl++", "Control+plus"),
        ] {
            assert_eq!(a.parse::<Key>().unwrap(), b.parse().unwrap());
        }
    }

    #[test]
    fn a_shortcut_types_nothing() {
        let typed = |chord: &str| chord.parse::<Key>().unwrap().text;
        assert_eq!(["ctrl+a", "shift+a", "界", "+", "F5"].map(typed), ["", "A", "界", "+", ""]);
    }

    #[test]
    fn what_names_no_key_is_refused() {
        for chord in ["", "hello", "ctrl+", "hyper+a", "a+b", "F13", "F0", "\0"] {
            assert!(chord.parse::<Key>().is_err(), "{chord:?}");
        }
    }
}
