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
use crate::base::EmployeeName;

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
        match File::open(home.usage_file(employee)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Self::default(),
            file => file.and_then(|file| read(&file, hour_of(now))).unwrap_or(Self::ALL),
        }
    }

    /// Adds this to the employee's counters, and gives them as they were before.
    pub fn count(self, home: &Home, employee: &EmployeeName, now: Timestamp) -> Self {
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

    fn counters(self) -> [i64; 3] {
        [self.calls_this_hour, self.bytes_written_today, self.bytes_sent_today]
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
