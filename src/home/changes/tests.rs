//! No way of changing a file is missed, and a file that is left alone is not asked.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

const ASKED: [&str; 6] =
    ["home/file", "home/linked", "home/absent", "home/later/file", "home/folder", "home/folder/file"];

/// A home whose `linked` goes through `live` to `v1`, and another with the same names.
fn scene() -> (tempfile::TempDir, Changes) {
    let (scratch, changes) = (tempfile::tempdir_in("/dev/shm").unwrap(), Changes::default());
    let at = |path: &str| scratch.path().join(path);
    for path in ["home/file", "home/folder/file", "other/file", "v1/linked", "v2/linked"] {
        fs::create_dir_all(at(path).parent().unwrap()).unwrap();
        fs::write(at(path), "old").unwrap();
    }
    symlink("v1", at("live")).unwrap();
    symlink("../live/linked", at("home/linked")).unwrap();
    changes.listen();
    (scratch, changes)
}

#[test]
fn each_change_gives_its_file_another_stamp_at_once_and_leaves_the_others_theirs() {
    type Change = fn(&dyn Fn(&str) -> PathBuf) -> io::Result<()>;
    let cases: [(Change, &[&str]); 13] = [
        (|at| fs::write(at("home/unknown"), "new"), &[]),
        (|at| fs::write(at("home/file"), "new"), &["home/file"]),
        (|at| fs::remove_file(at("home/file")), &["home/file"]),
        (|at| fs::set_permissions(at("home/file"), fs::Permissions::from_mode(0o200)), &["home/file"]),
        (|at| fs::rename(at("other/file"), at("home/file")), &["home/file"]),
        (
            |at| fs::hard_link(at("home/file"), at("alias")).and_then(|()| fs::write(at("alias"), "new")),
            &["home/file"],
        ),
        (|at| fs::write(at("home/absent"), "new"), &["home/absent"]),
        (|at| fs::rename(at("other"), at("home/later")), &["home/later/file"]),
        (|at| fs::write(at("home/folder/more"), "new"), &["home/folder"]),
        (|at| fs::write(at("v1/linked"), "new"), &["home/linked"]),
        (|at| symlink("v2", at("next")).and_then(|()| fs::rename(at("next"), at("live"))), &["home/linked"]),
        (|at| fs::rename(at("v1"), at("v0")).and_then(|()| fs::rename(at("v2"), at("v1"))), &["home/linked"]),
        (
            |at| fs::rename(at("home"), at("old")).and_then(|()| fs::rename(at("other"), at("home"))),
            &["home/file", "home/linked", "home/folder", "home/folder/file"],
        ),
    ];
    for (number, (change, expected)) in cases.into_iter().enumerate() {
        let (scratch, changes) = scene();
        let at = |path: &str| scratch.path().join(path);
        let stamps = || ASKED.map(|path| changes.stamp(&at(path)).unwrap());
        let (before, count) = (stamps(), changes.count());
        assert!(before.iter().flatten().all(|stamp| stamp.has_settled()), "they were looked at, not heard");
        change(&at).unwrap();
        assert_eq!(changes.count() != count, !expected.is_empty(), "change {number}");
        let differing =
            ASKED.into_iter().zip(before.into_iter().zip(stamps())).filter(|(_, (old, new))| old != new);
        assert_eq!(Vec::from_iter(differing.map(|(path, _)| path)), expected, "change {number}");
    }
}

#[test]
fn a_change_that_the_kernels_queue_had_no_room_for_is_not_missed() {
    let (scratch, changes) = scene();
    let (file, noise) = (scratch.path().join("home/file"), scratch.path().join("noise"));
    let before = changes.stamp(&file).unwrap();
    let room: usize =
        fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap().trim().parse().unwrap();
    for _ in 0..=room / 2 {
        fs::create_dir(&noise).and_then(|()| fs::remove_dir(&noise)).unwrap();
    }
    fs::write(&file, "new").unwrap();
    assert_ne!(changes.stamp(&file).unwrap(), before);
}

#[test]
fn what_cannot_be_heard_is_looked_at_each_time() {
    let (scratch, changes) = scene();
    let count = changes.count();
    assert!(changes.stamp(Path::new("/proc/uptime")).unwrap().is_some());
    assert_ne!(changes.count(), count);
    let below_a_file = changes.stamp(&scratch.path().join("home/file/x"));
    assert_eq!(below_a_file.unwrap_err().kind(), io::ErrorKind::NotADirectory);
}

#[test]
fn a_file_that_could_be_mapped_for_writing_is_not_vouched_for_by_silence() {
    let (scratch, changes) = scene();
    let [early, late, untouched] =
        ["home/file", "other/file", "v1/linked"].map(|path| [scratch.path().join(path)]);
    let open = |[path]: &[PathBuf; 1]| fs::File::options().read(true).write(true).open(path).unwrap();
    let _before_the_watch = open(&early);
    let [_, of_late, of_untouched] = [&early, &late, &untouched].map(|path| changes.heard(path));
    let _after_it = open(&late);
    assert!(of_late.is_some() && changes.heard(&late) != of_late);
    assert_eq!(changes.heard(&early), None);
    assert!(of_untouched.is_some() && changes.heard(&untouched) == of_untouched);
}
