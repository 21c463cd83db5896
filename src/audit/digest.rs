//! One file of a log, summed up: what the rows of each kind add up to in each minute.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::gist::{Gist, Sums, minute_of};
use super::log::Log;
use super::segment::Segment;

/// A stored format, so the order of its fields counts.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Digest {
    /// How many of the file's bytes it covers.
    pub length: u64,
    gists: Vec<Gist>,
    /// By the minute and the position in `gists`.
    cells: BTreeMap<(i64, usize), Sums>,
    pub damaged: usize,
    /// How many decisions were not an operator's or a scraper's.
    pub pulse: u64,
    #[serde(skip)]
    places: HashMap<Gist, usize>,
}

impl Digest {
    /// Takes in the rows that `file` has beyond those already counted.
    pub fn catch_up(&mut self, log: Log, file: &Arc<Segment>) -> io::Result<()> {
        for row in file.clone().rows_from(self.length) {
            let row = row?;
            self.length = row.end().offset;
            let Some(((gist, sums), at)) = Gist::of(log, &row).ok().zip(row.timestamp()) else {
                self.damaged += 1;
                continue;
            };
            self.pulse += u64::from(!gist.is_a_look);
            let place = *self.places.entry(gist).or_insert_with_key(|gist| {
                self.gists.push(gist.clone());
                self.gists.len() - 1
            });
            *self.cells.entry((minute_of(at), place)).or_default() += sums;
        }
        Ok(())
    }

    /// Its first and its last minute.
    pub fn span(&self) -> Option<(i64, i64)> {
        Some((self.cells.keys().next()?.0, self.cells.keys().next_back()?.0))
    }

    /// Each minute of each kind that is `wanted`, which is asked once for a kind.
    pub fn within(
        &self,
        minutes: RangeInclusive<i64>,
        wanted: impl Fn(&Gist) -> bool,
    ) -> impl Iterator<Item = (i64, &Gist, Sums)> {
        let (mut answers, last) = (vec![None; self.gists.len()], *minutes.end());
        let cells =
            self.cells.range((*minutes.start(), 0)..).take_while(move |((minute, _), _)| *minute <= last);
        cells.filter_map(move |(&(minute, place), sums)| {
            let gist = self.gists.get(place)?;
            answers[place].get_or_insert_with(|| wanted(gist)).then_some((minute, gist, *sums))
        })
    }
}
