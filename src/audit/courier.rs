//! Copies a machine's two chains to its fleet's database, byte for byte.
//!
//! The database says how far each has come, so any process of the home can go on from there, and no row arrives twice.

use std::io;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::log::Log;
use super::logs::FILE_BYTES;
use super::position::{Position, Row};
use super::read::Snapshot;
use super::row::Link;
use crate::base::Refusal;
use crate::home::fleet::{Fleet, host_name};
use crate::sql::{Lane, Sql, values};

/// A reader fetches whole parts.
const PART_BYTES: usize = 128 << 10;

pub struct Courier {
    home: PathBuf,
    chains: [Mutex<Chain>; 2],
}

#[derive(Default)]
struct Chain {
    /// As the database has them: the position, and the hash of the row before it. `None` until it is asked.
    sent: Option<(String, String)>,
    /// The live file's inode and length when all of it had been sent.
    settled: Option<(u64, u64)>,
}

impl Courier {
    pub fn new(home: &Path) -> Self {
        Self { home: home.into(), chains: Default::default() }
    }

    pub fn deliver(&self, fleet: &Fleet) -> Result<(), Refusal> {
        let deliver = |log: Log| {
            let mut chain = self.chains[log as usize].lock();
            let file = std::fs::metadata(self.home.join(log.file_name())).ok();
            let stamp = file.map(|it| (std::os::unix::fs::MetadataExt::ino(&it), it.len()));
            if stamp != chain.settled {
                fleet.postgres.with(Lane::Prompt, |db| self.send(db, &fleet.machine, log, &mut chain))?;
                chain.settled = stamp;
            }
            Ok(())
        };
        Log::ALL.map(deliver).into_iter().collect()
    }

    /// Has the next delivery ask the database how far it has come. A crash there loses the latest parts.
    pub fn doubt(&self) {
        self.chains.iter().for_each(|chain| *chain.lock() = Chain::default());
    }

    /// For a new fleet, within the transaction that makes it.
    pub fn deliver_within(&self, db: Sql, machine: &str) -> Result<(), Refusal> {
        Log::ALL.iter().try_for_each(|&log| self.send(db, machine, log, &mut Chain::default()))
    }

    fn send(&self, db: Sql, machine: &str, log: Log, chain: &mut Chain) -> Result<(), Refusal> {
        let unreadable = |cause: io::Error| Refusal::storage("send the fleet the log", log.naming(&cause));
        loop {
            let (sent, head) = chain.sent.take().map_or_else(|| progress(db, machine, log), Ok)?;
            let own = Snapshot::take(&self.home, log).map_err(unreadable)?;
            let from = sent.parse().ok().filter(|at| follows(&own, *at, &head));
            let (mut rows, mut bytes) = (Vec::<Row>::new(), 0);
            for row in own.oldest_first(from) {
                let row = row.map_err(unreadable)?;
                bytes += row.bytes.len() + 1;
                rows.push(row);
                if bytes >= PART_BYTES {
                    break;
                }
            }
            let Some(last) = rows.last() else {
                chain.sent = Some((sent, head));
                return Ok(());
            };
            let part = Vec::from_iter(rows.iter().flat_map(|row| [&row.bytes[..], b"\n"])).concat();
            let numbers = || rows.iter().filter_map(Row::seq).map(u64::cast_signed);
            let (first_seq, last_seq) = (numbers().min().unwrap_or(0), numbers().max().unwrap_or(0));
            let latest_ms = rows.iter().filter_map(Row::timestamp).max().unwrap_or_default().as_millisecond();
            let (end, hash, most) = (last.end().to_string(), hash_of(last), FILE_BYTES as i64);
            let call =
                values![log.stem(), machine, sent, end, hash, first_seq, last_seq, latest_ms, part, most];
            if db.value("SELECT append_rows(?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", call)? == Some(true) {
                chain.sent = Some((end, hash));
                if bytes < PART_BYTES {
                    return Ok(());
                }
            }
        }
    }
}

fn progress(db: Sql, machine: &str, log: Log) -> Result<(String, String), Refusal> {
    let find = || {
        let query = "SELECT sent, head FROM chains WHERE log = ? AND machine = ?";
        db.one(query, values![log.stem(), machine], |row| Ok((row.get(0)?, row.get(1)?)))
    };
    if let Some(found) = find()? {
        return Ok(found);
    }
    let begin = "INSERT INTO chains (log, machine, host) VALUES (?, ?, ?) ON CONFLICT DO NOTHING";
    db.run(begin, values![log.stem(), machine, host_name()])?;
    Ok(find()?.unwrap_or_default())
}

/// If not, the log was cut or replaced. All of it is then sent, and verifying the fleet's shows the break.
fn follows(own: &Snapshot, at: Position, head: &str) -> bool {
    let has_expired = own.segments.first().is_some_and(|oldest| oldest.generation > at.generation);
    has_expired
        || own
            .newest_first(Some(at))
            .next()
            .is_some_and(|row| row.is_ok_and(|row| row.end() == at && hash_of(&row) == head))
}

fn hash_of(row: &Row) -> String {
    Link::of(&row.bytes).map(|link| link.hash.to_owned()).unwrap_or_default()
}
