//! Appending, rotating, reading and verifying, on real files.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use cedarchest::internals::{FaultKind, Log, Logs, MAX_ROW_BYTES, Position, Row, Severity, Verification};
use jiff::Timestamp;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tempfile::{TempDir, tempdir};

fn append(logs: &Logs, n: u64) -> String {
    logs.decision(Timestamp::UNIX_EPOCH, &json!({ "n": n, "text": "界\n\"" })).written().unwrap()
}

/// About six rows to a file.
fn small(home: &Path) -> Logs {
    Logs::rotating(home, 1900)
}

fn filled(rows: u64) -> (TempDir, PathBuf) {
    let home = tempdir().unwrap();
    let logs = Logs::new(home.path());
    (1..=rows).for_each(|n| drop(append(&logs, n)));
    let path = home.path().join("decisions.jsonl");
    (home, path)
}

fn verify(home: &Path) -> Verification {
    Logs::new(home).read(Log::Decisions).unwrap().verify(&[], |_| ()).unwrap()
}

fn fault(home: &Path) -> Option<(FaultKind, u64)> {
    verify(home).fault.map(|fault| (fault.kind, fault.seq))
}

fn edit_lines(path: &Path, edit: impl FnOnce(&mut Vec<String>)) {
    let mut lines = fs::read_to_string(path).unwrap().lines().map(|line| format!("{line}\n")).collect();
    edit(&mut lines);
    fs::write(path, lines.concat()).unwrap();
}

fn numbers(rows: impl Iterator<Item = std::io::Result<Row>>) -> Vec<u64> {
    rows.map(|row| row.unwrap().parse::<Value>().unwrap()["n"].as_u64().unwrap()).collect()
}

#[test]
fn nothing_is_created_before_the_first_append() {
    let home = tempdir().unwrap();
    let found = verify(home.path());
    assert_eq!((found.rows, found.head, found.fault), (0, None, None));
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 0);
}

#[test]
fn a_security_row_is_private_json_whose_hash_anyone_can_recompute() {
    let home = tempdir().unwrap();
    let details = json!({ "phase": "applied" });
    Logs::new(home.path())
        .security(
            Timestamp::UNIX_EPOCH,
            "ann",
            &[],
            &super::Event { heading: ("sign_in", Severity::Warning), details },
        )
        .written()
        .unwrap();
    let path = home.path().join("security_audit.jsonl");
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    let line = fs::read_to_string(path).unwrap();
    let row: Value = serde_json::from_str(&line).unwrap();
    let hash = hex::encode(Sha256::digest(line.rsplit_once(",\"hash\"").unwrap().0));
    let expected = json!({
        "v": 1, "seq": 1, "id": row["id"], "timestamp": "1970-01-01T00:00:00.000000Z", "event_type": "sign_in",
        "actor": "ann", "action": "sign_in", "outcome": "done",
        "agent_id": "ann", "severity": "warning", "details": { "phase": "applied" },
        "prev": "0".repeat(64), "hash": hash,
    });
    assert_eq!(row, expected);
}

#[test]
fn every_changed_byte_is_found_in_its_row() {
    let (home, path) = filled(3);
    let sound = fs::read(&path).unwrap();
    for at in 0..sound.len() - 1 {
        let mut bytes = sound.clone();
        bytes[at] ^= 1;
        fs::write(&path, bytes).unwrap();
        let row = 1 + sound[..at].iter().filter(|&&byte| byte == b'\n').count() as u64;
        assert_eq!(fault(home.path()), Some((FaultKind::Changed, row)), "byte {at}");
    }
}

#[test]
fn a_row_rewritten_with_a_matching_hash_is_found_by_the_next_link() {
    let (home, path) = filled(4);
    edit_lines(&path, |lines| {
        let body = lines[1].rsplit_once(",\"hash\"").unwrap().0.replace("\"n\":2", "\"n\":7");
        lines[1] = format!("{body},\"hash\":\"{}\"}}\n", hex::encode(Sha256::digest(&body)));
    });
    let found = verify(home.path()).fault.unwrap();
    assert_eq!((found.kind, found.seq, found.line), (FaultKind::Changed, 2, 2));
}

#[test]
fn removed_moved_and_repeated_rows_are_told_apart() {
    let after = |edit: fn(&mut Vec<String>)| {
        let (home, path) = filled(5);
        edit_lines(&path, edit);
        fault(home.path())
    };
    assert_eq!(after(|_| ()), None);
    assert_eq!(after(|lines| drop(lines.remove(0))), Some((FaultKind::Removed, 1)));
    assert_eq!(after(|lines| drop(lines.remove(2))), Some((FaultKind::Removed, 3)));
    assert_eq!(after(|lines| lines.swap(0, 1)), Some((FaultKind::Reordered, 1)));
    assert_eq!(after(|lines| lines.swap(1, 3)), Some((FaultKind::Reordered, 2)));
    assert_eq!(after(|lines| lines.insert(2, lines[1].clone())), Some((FaultKind::Reordered, 3)));
}

#[test]
fn a_line_torn_at_any_byte_is_no_fault_and_appending_goes_on() {
    let (home, path) = filled(2);
    let whole = fs::read(&path).unwrap();
    for length in 0..whole.len() {
        fs::write(&path, &whole[..length]).unwrap();
        assert_eq!(fault(home.path()), None, "cut at {length}");
        append(&Logs::new(home.path()), 9);
        let found = verify(home.path());
        assert_eq!((found.fault, found.torn_bytes), (None, 0), "cut at {length}");
        let whole_rows = whole[..=length].iter().filter(|&&byte| byte == b'\n').count() as u64;
        assert_eq!(found.rows, whole_rows + 1, "cut at {length}");
    }
}

#[test]
fn a_changed_last_row_cannot_pass_for_torn_by_losing_its_line_break() {
    for (from, to) in [("\"n\":2", "\"n\":7"), ("\"seq\":2", "\"seq\": 2")] {
        let (home, path) = filled(2);
        edit_lines(&path, |lines| lines[1] = lines[1].trim_end().replace(from, to));
        assert_eq!(fault(home.path()), Some((FaultKind::Changed, 2)));
        append(&Logs::new(home.path()), 3);
        assert_eq!(fault(home.path()), Some((FaultKind::Changed, 2)));
    }
}

#[test]
fn a_damaged_last_row_stays_as_evidence_and_does_not_stop_appending() {
    let (home, path) = filled(2);
    edit_lines(&path, |lines| lines.push("oops\n".into()));
    append(&Logs::new(home.path()), 3);
    assert_eq!(fault(home.path()), Some((FaultKind::Changed, 3)));
    assert_eq!(verify(home.path()).rows, 4);
}

#[test]
fn rotation_bounds_each_file_and_carries_the_chain() {
    let home = tempdir().unwrap();
    let logs = small(home.path());
    for n in 1..=100 {
        append(&logs, n);
        assert_eq!(fault(home.path()), None, "after row {n}");
    }
    let sizes: Vec<_> =
        fs::read_dir(home.path()).unwrap().map(|f| f.unwrap().metadata().unwrap().len()).collect();
    assert!(sizes.len() > 10 && sizes.iter().all(|&size| size <= 1900), "{sizes:?}");
    let found = verify(home.path());
    assert_eq!(found.first_seq, Some(1));
    assert_eq!(found.head.unwrap().seq, 100);
}

#[test]
fn deleting_a_rotated_file_is_not_mistaken_for_expiry() {
    for victim in 0..3 {
        let home = tempdir().unwrap();
        let logs = small(home.path());
        (1..=100).for_each(|n| drop(append(&logs, n)));
        let name = logs.read(Log::Decisions).unwrap().files().nth(victim).unwrap().0.to_owned();
        let text = fs::read_to_string(home.path().join(&name)).unwrap();
        let first: Value = serde_json::from_str(text.lines().next().unwrap()).unwrap();
        fs::remove_file(home.path().join(name)).unwrap();
        assert_eq!(fault(home.path()), Some((FaultKind::Removed, first["seq"].as_u64().unwrap())));
    }
}

#[test]
fn a_crash_just_after_rotating_loses_no_link() {
    let (home, path) = filled(3);
    fs::rename(path, home.path().join("decisions.000001.jsonl")).unwrap();
    append(&Logs::new(home.path()), 4);
    assert_eq!(verify(home.path()).head.unwrap().seq, 4);
}

#[test]
fn appenders_with_their_own_handles_make_one_chain_through_rotations() {
    let home = tempdir().unwrap();
    std::thread::scope(|scope| {
        for writer in 0..6 {
            let logs = Logs::rotating(home.path(), 20_000);
            scope.spawn(move || (0..200).for_each(|n| drop(append(&logs, writer * 200 + n))));
        }
        (0..20).for_each(|_| assert_eq!(fault(home.path()), None));
    });
    assert_eq!(verify(home.path()).head.unwrap().seq, 1200);
    let mut seen = numbers(Logs::new(home.path()).read(Log::Decisions).unwrap().oldest_first(None));
    seen.sort_unstable();
    assert_eq!(seen, (0..1200).collect::<Vec<_>>());
}

#[test]
fn a_log_removed_emptied_or_replaced_under_a_process_shows_the_gap() {
    let damages: [fn(&Path); 3] = [
        |path| fs::remove_file(path).unwrap(),
        |path| fs::write(path, "").unwrap(),
        |path| {
            fs::write(path.with_extension("new"), "").unwrap();
            fs::rename(path.with_extension("new"), path).unwrap();
        },
    ];
    for damage in damages {
        let home = tempdir().unwrap();
        let logs = Logs::new(home.path());
        (1..=3).for_each(|n| drop(append(&logs, n)));
        damage(&home.path().join("decisions.jsonl"));
        append(&logs, 4);
        assert_eq!(numbers(logs.read(Log::Decisions).unwrap().oldest_first(None)), [4]);
        assert_eq!(fault(home.path()), Some((FaultKind::Removed, 1)));
    }
}

#[test]
fn an_unwritable_log_fails_the_next_append_until_it_is_mended() {
    let home = tempdir().unwrap();
    let (path, aside) = (home.path().join("decisions.jsonl"), home.path().join("aside"));
    let logs = Logs::new(home.path());
    let refusal = || logs.decision(Timestamp::UNIX_EPOCH, &json!({})).written().unwrap_err().to_string();
    append(&logs, 1);

    fs::set_permissions(&path, fs::Permissions::from_mode(0o400)).unwrap();
    assert!(refusal().contains("decisions.jsonl: the file is read-only"));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
    append(&logs, 2);

    fs::rename(&path, &aside).unwrap();
    fs::create_dir(&path).unwrap();
    assert!(refusal().contains("not a regular file"));
    fs::remove_dir(&path).unwrap();
    symlink(&aside, &path).unwrap();
    assert!(refusal().contains("not a regular file"));
    fs::remove_file(&path).unwrap();
    nix::unistd::mkfifo(&path, nix::sys::stat::Mode::S_IRWXU).unwrap();
    assert!(refusal().contains("not a regular file"));

    fs::rename(&aside, &path).unwrap();
    append(&logs, 3);
    assert_eq!(verify(home.path()).head.unwrap().seq, 3);
}

#[test]
fn a_log_from_a_newer_version_is_left_untouched() {
    let (home, path) = filled(1);
    fs::File::options().append(true).open(&path).unwrap().write_all(b"{\"v\":2,\"seq\":2}\ntorn").unwrap();
    let before = fs::read(&path).unwrap();
    let logs = Logs::new(home.path());
    let error = logs.decision(Timestamp::UNIX_EPOCH, &json!({})).written().unwrap_err();
    assert!(error.to_string().contains("newer cedarchest"), "{error}");
    assert!(logs.check_versions().is_err());
    assert_eq!(fault(home.path()), Some((FaultKind::Newer, 2)));
    assert_eq!(fs::read(&path).unwrap(), before);
}

#[test]
fn an_earlier_versions_long_row_is_read_both_ways() {
    let (home, path) = filled(1);
    let (logs, prev) = (Logs::new(home.path()), verify(home.path()).head.unwrap().hash);
    let body = format!(r#"{{"v":1,"seq":2,"n":2,"pad":"{}","prev":"{prev}""#, "x".repeat(40 * MAX_ROW_BYTES));
    edit_lines(&path, |lines| {
        lines.push(format!("{body},\"hash\":\"{}\"}}\n", hex::encode(Sha256::digest(&body))))
    });
    append(&logs, 3);
    let snapshot = logs.read(Log::Decisions).unwrap();
    assert_eq!(numbers(snapshot.oldest_first(None)), [1, 2, 3]);
    assert_eq!(numbers(snapshot.newest_first(None)), [3, 2, 1]);
    assert_eq!(fault(home.path()), None);
}

#[test]
fn readers_resume_from_any_position_and_find_any_id_across_compressed_files() {
    let home = tempdir().unwrap();
    let logs = small(home.path());
    let mut ids: Vec<_> = (1..=10).map(|n| append(&logs, n)).collect();
    let early = logs.read(Log::Decisions).unwrap();
    ids.extend((11..=30).map(|n| append(&logs, n)));
    logs.tend_files(None, Timestamp::UNIX_EPOCH).unwrap();
    assert!(home.path().join("decisions.000001.jsonl.gz").exists());
    let snapshot = logs.read(Log::Decisions).unwrap();

    assert_eq!(numbers(early.oldest_first(None)), (1..=10).collect::<Vec<_>>());
    assert_eq!(numbers(snapshot.oldest_first(Some(early.end()))), (11..=30).collect::<Vec<_>>());
    let mut bytes = 0;
    for (id, n) in ids.iter().zip(1..) {
        let row = snapshot.find(id).unwrap().unwrap();
        let start: Position = row.start.to_string().parse().unwrap();
        assert_eq!(numbers(snapshot.oldest_first(Some(row.end()))), (n + 1..=30).collect::<Vec<_>>());
        assert_eq!(numbers(snapshot.newest_first(Some(start))), (1..n).rev().collect::<Vec<_>>());
        bytes += row.bytes.len() as u64 + 1;
        assert_eq!(snapshot.bytes_before(row.end()), bytes);
    }
    assert_eq!(snapshot.total_bytes(), bytes);
    for unknown in ["", "5", "5-zzzzzz", "99-000000"] {
        assert!(snapshot.find(unknown).unwrap().is_none());
    }
}
