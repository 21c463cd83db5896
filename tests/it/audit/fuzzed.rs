//! Seeded damage to a compressed file of a log, and to its digest.

use std::fs;

use cedarchest::internals::{DecisionEntry, Filter, Log, LogSurvey, Logs};
use jiff::Timestamp;
use proptest::prelude::*;
use tempfile::TempDir;

use super::views::{decide, minutes_counted};
use crate::support::{cases, damaged_bytes};

/// A few compressed files, each with its digest.
fn tended() -> TempDir {
    let home = tempfile::tempdir().unwrap();
    let logs = Logs::rotating(home.path(), 2000);
    for minute in 0..12 {
        decide(&logs, minute, ["ann", "bob"][minute as usize % 2], "read", "allow", "grant");
    }
    logs.tend_files(None, Timestamp::now()).unwrap();
    home
}

#[test]
fn a_damaged_digest_changes_no_count_and_hides_no_row() {
    let home = tended();
    let file = home.path().join("log_digests/decisions.000001");
    let filter =
        Filter { principal: Some("bob".into()), since: Timestamp::from_second(60).ok(), ..Filter::default() };
    proptest!(cases(300, 20_000), |(bytes in damaged_bytes(&fs::read(&file).unwrap()))| {
        let logs = Logs::new(home.path());
        fs::write(&file, &bytes).unwrap();
        prop_assert_eq!(minutes_counted(&logs, &filter), [1, 3, 5, 7, 9, 11].map(|minute| (minute, 1)));
        fs::write(&file, &bytes).unwrap();
        let page = LogSurvey { logs: &logs, filter: &filter, may_see: &|_| true }.page::<DecisionEntry>(None, 50);
        prop_assert_eq!(page.unwrap().entries.len(), 6);
    });
}

#[test]
fn a_damaged_compressed_file_never_verifies_with_other_rows() {
    let home = tended();
    let (file, read) =
        (home.path().join("decisions.000001.jsonl.gz"), || Logs::new(home.path()).read(Log::Decisions));
    let sound: Vec<_> = read().unwrap().oldest_first(None).map(|row| row.unwrap().bytes).collect();
    proptest!(cases(300, 20_000), |(bytes in damaged_bytes(&fs::read(&file).unwrap()))| {
        fs::write(&file, bytes).unwrap();
        let log = read().unwrap();
        let forwards: Vec<_> = log.oldest_first(None).flatten().map(|row| row.bytes).collect();
        let backwards = log.newest_first(None).flatten().map(|row| row.bytes);
        let is_whole = forwards == sound && backwards.eq(sound.iter().rev().cloned());
        prop_assert!(is_whole || !log.verify(&[], |_| ()).is_ok_and(|verified| verified.fault.is_none()));
    });
}
