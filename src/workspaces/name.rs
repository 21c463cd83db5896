//! What a workspace is called. A name helps to tell workspaces apart; it need not be unique, and decides nothing.

use std::str::FromStr;

use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

use crate::base::Refusal;

const MAX_CHARS: usize = 80;

#[derive(Clone, Debug)]
pub struct WorkspaceName(pub(super) String);

impl FromStr for WorkspaceName {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        use GeneralCategory::{Control, Format, LineSeparator, ParagraphSeparator};
        let name: String = text.trim().nfc().collect();
        // The two joiners are a part of Persian words and of emoji.
        let is_unseen = |c: &char| {
            matches!(c.general_category(), Control | Format | LineSeparator | ParagraphSeparator)
                && !matches!(c, '\u{200C}' | '\u{200D}')
        };
        if let Some(c) = name.chars().find(is_unseen) {
            let code = u32::from(c);
            return Err(Refusal::invalid(format!(
                "`name` holds U+{code:04X}. Give one line of visible text."
            )));
        }
        match name.chars().count() {
            1..=MAX_CHARS => Ok(Self(name)),
            count => Err(Refusal::invalid(format!("`name` has {count} characters. Give 1 to {MAX_CHARS}."))),
        }
    }
}
