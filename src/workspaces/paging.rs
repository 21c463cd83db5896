//! The arguments that cut a long answer into pages.

use unicode_normalization::UnicodeNormalization;

use crate::base::Refusal;

#[derive(Clone, Debug, Default)]
pub struct PageBounds {
    /// Only paths that start with this.
    pub prefix: String,
    /// Only paths that sort after this.
    pub after: String,
    pub limit: usize,
}

pub(super) fn limit(given: Option<usize>, default: usize, max: usize) -> Result<usize, Refusal> {
    let limit = Some(given.unwrap_or(default)).filter(|limit| (1..=max).contains(limit));
    limit.ok_or_else(|| Refusal::invalid(format!("`limit` must be from 1 to {max}.")))
}

/// Paths are stored composed, so a prefix has to be too.
pub(super) fn prefix(given: Option<&str>) -> String {
    given.unwrap_or_default().nfc().collect()
}

pub(super) fn bad_cursor() -> Refusal {
    Refusal::invalid(
        "`cursor` is not a `next_cursor` of this workspace. Leave it out to start from the beginning.",
    )
}
