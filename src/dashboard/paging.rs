//! Cuts a list to the rows of one page, so that a page's size never depends on the list's.

use serde::Serialize;

const PAGE_ROWS: usize = 100;

/// `number`, `first` and `last` count from 1.
#[derive(Serialize)]
pub(super) struct Paged<'a, T> {
    pub rows: &'a [T],
    number: usize,
    first: usize,
    last: usize,
    total: usize,
}

impl<'a, T> Paged<'a, T> {
    /// A number past the end gives the last page, since the list may have shrunk under a link.
    pub fn of(all: &'a [T], number: Option<usize>) -> Self {
        let number = number.unwrap_or(1).min(all.len().div_ceil(PAGE_ROWS)).max(1);
        let skipped = (number - 1) * PAGE_ROWS;
        let last = all.len().min(skipped + PAGE_ROWS);
        Self { rows: &all[skipped..last], number, first: skipped + 1, last, total: all.len() }
    }

    /// The same without its rows.
    pub fn place(&self) -> Paged<'static, ()> {
        let Self { number, first, last, total, .. } = *self;
        Paged { rows: &[], number, first, last, total }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_page_number_gives_a_page_that_exists() {
        let all: Vec<_> = (1..=201).collect();
        assert_eq!(Paged::of(&all, Some(0)).rows, &all[..100]);
        assert_eq!(Paged::of(&all, Some(2)).rows, &all[100..200]);
        assert_eq!(Paged::of(&all, Some(usize::MAX)).rows, [201]);
        assert!(Paged::of(&all[..0], Some(3)).rows.is_empty());
    }
}
