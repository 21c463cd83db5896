//! Keeps a store within its bounds. For a week nothing pushes out a pinned checkpoint: what is new goes without.

use jiff::SignedDuration;

use super::ledger::Row;
use super::store::CheckpointTurn;
use super::trouble::Trouble;

const PINNED_FOR: SignedDuration = SignedDuration::from_hours(7 * 24);
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(30 * 24);
const NEWEST: usize = 2;
/// Of those that are not pinned. They go a batch at a time, since each erasing reads all that stays.
const MAX_OTHERS: usize = 250;
const BATCH: usize = 50;

impl CheckpointTurn<'_> {
    /// Drops what is too old or too many.
    pub(super) fn thin(&self) -> Result<(), Trouble> {
        let (rows, now) = (self.rows()?, self.now());
        let others = self
            .spare(&rows, None)
            .into_iter()
            .filter(|row| !row.checkpoint.pinned && !row.lost_new)
            .collect::<Vec<_>>();
        let excess = if others.len() > MAX_OTHERS { others.len() + BATCH - MAX_OTHERS } else { 0 };
        let old = rows
            .iter()
            .filter(|row| now.duration_since(row.checkpoint.at) > KEPT_FOR && !self.is_running(row));
        let going: Vec<&Row> = others.into_iter().take(excess).chain(old).collect();
        if going.is_empty() { Ok(()) } else { self.erase(&going) }
    }

    /// Tries to get down to `max_bytes` with `needed` added, and says how much room there is. `in_use` stays.
    pub(super) fn make_room(&self, needed: u64, max_bytes: u64, in_use: Option<i64>) -> Result<u64, Trouble> {
        let used = || self.objects().used_bytes();
        if used()? + needed > max_bytes {
            let rows = self.rows()?;
            let spare = self.spare(&rows, in_use);
            self.erase(&[])?;
            for batch in spare.chunks(spare.len().div_ceil(8).max(1)) {
                if used()? + needed <= max_bytes / 8 * 7 {
                    break;
                }
                self.erase(batch)?;
            }
        }
        Ok(max_bytes.saturating_sub(used()?))
    }

    /// Those that may go, in the order in which they do.
    fn spare<'a>(&self, rows: &'a [Row], in_use: Option<i64>) -> Vec<&'a Row> {
        let is_held =
            |row: &Row| row.checkpoint.pinned && self.now().duration_since(row.checkpoint.at) <= PINNED_FOR;
        let mut spare: Vec<&Row> = rows
            .iter()
            .skip(NEWEST)
            .filter(|row| !is_held(row) && !self.is_running(row) && Some(row.number) != in_use)
            .collect();
        // Of losses of what was new, the later go first, so that churn pushes out its own.
        spare.sort_by_key(|row| match (row.checkpoint.pinned, row.lost_new) {
            (true, _) => (2, row.number),
            (_, true) => (1, -row.number),
            _ => (0, row.number),
        });
        spare
    }

    pub(super) fn is_running(&self, row: &Row) -> bool {
        self.store
            .running
            .lock()
            .iter()
            .any(|(number, touched)| *number == row.number && touched.strong_count() > 0)
    }

    fn erase(&self, going: &[&Row]) -> Result<(), Trouble> {
        self.write(true, |ledger| {
            going.iter().try_for_each(|row| ledger.remove(row.number))?;
            ledger.forget_old_marks()
        })?;
        let states = self.rows()?.into_iter().flat_map(|row| [Some(row.before), row.after]);
        self.objects()
            .keep_only(states.chain(self.ledger().head()?.map(|head| head.state)).flatten().collect())
    }
}
