//! What an employee has spent in this hour and on this day, in `agents/<name>/state/usage`.
//!
//! Every process of the home counts in that one file, under its lock. It is not synced: a crash of the gateway loses
//! nothing, and one of the machine the last seconds. Counters that cannot be told count as spent.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Serialize;

use super::layout::Home;
use super::lock::{Access, FileLock};
use crate::base::{EmployeeName, Refusal};
use crate::sql::{Lane, Sql, SqlResult, values};

/// The file is five numbers of eight bytes, least first: this, the local hour since 1970, and the three counters.
const FORMAT: i64 = 1;
const PATIENCE: Duration = Duration::from_secs(1);
/// Past any budget, and with room for a policy to add to it.
const UNTOLD: i64 = 1 << 53;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spending {
    pub calls_this_hour: i64,
    pub bytes_written_today: i64,
    pub bytes_sent_today: i64,
}

impl Spending {
    const ALL: Self = Self { calls_this_hour: UNTOLD, bytes_written_today: UNTOLD, bytes_sent_today: UNTOLD };

    pub fn of(home: &Home, employee: &EmployeeName, now: Timestamp) -> Self {
        if let Some(fleet) = home.fleet() {
            return in_fleet::of(fleet, employee, hour_of(now)).unwrap_or(Self::ALL);
        }
        match File::open(home.usage_file(employee)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Self::default(),
            file => file.and_then(|file| read(&file, hour_of(now))).unwrap_or(Self::ALL),
        }
    }

    /// Adds this to the employee's counters, and gives them as they were before.
    pub fn count(self, home: &Home, employee: &EmployeeName, now: Timestamp) -> Self {
        if let Some(fleet) = home.fleet() {
            return in_fleet::count(fleet, employee, hour_of(now), self).unwrap_or(Self::ALL);
        }
        let count = || {
            let (lock, hour) =
                (FileLock::acquire(open(home, employee)?, Access::Exclusive, PATIENCE)?, hour_of(now));
            let before = read(lock.file(), hour)?;
            let sums = before
                .counters()
                .into_iter()
                .zip(self.counters())
                .map(|(so_far, more)| so_far.saturating_add(more));
            let bytes: Vec<u8> = [FORMAT, hour].into_iter().chain(sums).flat_map(i64::to_le_bytes).collect();
            lock.file().write_all_at(&bytes, 0).map(|()| before)
        };
        count().unwrap_or(Self::ALL)
    }

    /// A home's file goes to the trash with its employee. A fleet's row has to be told.
    pub fn forget(home: &Home, employee: &EmployeeName) -> Result<(), Refusal> {
        let forget = |db: Sql| db.run("DELETE FROM usage WHERE employee = ?", values![employee]);
        Ok(home.fleet().map_or(Ok(()), |fleet| fleet.postgres.with(Lane::Brief, forget))?)
    }

    /// Gives a new fleet the counters that `home` has.
    pub fn carry_over(home: &Home, employee: &EmployeeName, now: Timestamp, to: Sql) -> SqlResult<()> {
        let [calls, written, sent] = Self::of(home, employee, now).counters();
        to.run(
            "INSERT INTO usage VALUES (?, ?, ?, ?, ?)",
            values![employee, hour_of(now), calls, written, sent],
        )
    }

    fn counters(self) -> [i64; 3] {
        [self.calls_this_hour, self.bytes_written_today, self.bytes_sent_today]
    }
}

/// The same counters in a fleet's database. An hour never goes back, so gateways in two time zones reset nothing early.
mod in_fleet {
    use super::{EmployeeName, Lane, Refusal, Spending, SqlResult, values};
    use crate::home::fleet::{FLEET_FORMAT, Fleet, HEAD};
    use crate::sql::SqlRow;

    pub fn of(fleet: &Fleet, employee: &EmployeeName, hour: i64) -> SqlResult<Spending> {
        let query = "SELECT CASE WHEN hour >= ?2 THEN calls ELSE 0 END, written, sent FROM usage
            WHERE employee = ?1 AND hour / 24 >= ?2 / 24";
        let read = fleet.postgres.with(Lane::Prompt, |db| db.one(query, values![employee, hour], spending));
        read.map(Option::unwrap_or_default)
    }

    /// It also catches up with the fleet's documents, which saves each call a round trip.
    pub fn count(
        fleet: &Fleet,
        employee: &EmployeeName,
        hour: i64,
        more: Spending,
    ) -> Result<Spending, Refusal> {
        let count = format!(
            "WITH counted AS (
                INSERT INTO usage SELECT ?1, ?2, ?3, ?4, ?5 FROM fleet WHERE format = {FLEET_FORMAT}
                ON CONFLICT (employee) DO UPDATE SET hour = greatest(usage.hour, ?2),
                    calls = ?3 + CASE WHEN usage.hour >= ?2 THEN usage.calls ELSE 0 END,
                    written = ?4 + CASE WHEN usage.hour / 24 >= ?2 / 24 THEN usage.written ELSE 0 END,
                    sent = ?5 + CASE WHEN usage.hour / 24 >= ?2 / 24 THEN usage.sent ELSE 0 END
                RETURNING calls, written, sent
            )
            SELECT calls - ?3, written - ?4, sent - ?5, set_config('synchronous_commit', 'off', true), {HEAD}
            FROM fleet, counted"
        );
        let [calls, written, sent] = more.counters();
        let row = values![employee, hour, calls, written, sent];
        let before = fleet.postgres.with(Lane::Prompt, |db| fleet.with_head(db, &count, row, spending))?;
        Ok(before.unwrap_or(Spending::ALL))
    }

    fn spending(row: &SqlRow) -> SqlResult<Spending> {
        Ok(Spending {
            calls_this_hour: row.get(0)?,
            bytes_written_today: row.get(1)?,
            bytes_sent_today: row.get(2)?,
        })
    }
}

fn hour_of(now: Timestamp) -> i64 {
    (now.as_second() + i64::from(TimeZone::system().to_offset(now).seconds())).div_euclid(3600)
}

/// It does not bring back the folder of an employee that was removed.
fn open(home: &Home, employee: &EmployeeName) -> io::Result<File> {
    let open = || {
        OpenOptions::new()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .mode(0o600)
            .open(home.usage_file(employee))
    };
    open().or_else(|_| {
        DirBuilder::new().mode(0o700).create(home.state_dir(employee)).ok();
        open()
    })
}

/// A damaged file is spent until its next write is an hour or a day old. A newer one is left as it is.
fn read(file: &File, hour: i64) -> io::Result<Spending> {
    let mut numbers = [[0; 8]; 5];
    let length = file.read_at(numbers.as_flattened_mut(), 0)?;
    let [format, then, calls, written, sent] = numbers.map(i64::from_le_bytes);
    let of_today = |count: i64| if then.div_euclid(24) == hour.div_euclid(24) { count } else { 0 };
    match format {
        0 => Ok(Spending::default()),
        FORMAT if length == size_of_val(&numbers) && calls.min(written).min(sent) >= 0 => Ok(Spending {
            calls_this_hour: if then == hour { calls } else { 0 },
            bytes_written_today: of_today(written),
            bytes_sent_today: of_today(sent),
        }),
        2..256 => Err(io::Error::other("it is from a newer cedarchest")),
        _ => Ok(Spending::ALL),
    }
}
