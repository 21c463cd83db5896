//! Where contents are kept, and that they go.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use cedarchest::internals::{Order, sha256_hex};
use serde_json::json;

use super::rig::{Rig, admin};
use super::transfers::noise;
use super::{Desk, files_below, files_holding};
use crate::support::{TestHome, wait_until};

impl Desk {
    fn blobs(&self) -> Vec<PathBuf> {
        files_below(&self.data().with_file_name("blobs"))
    }
}

#[test]
fn identical_versions_share_a_blob_that_the_host_cannot_reach_through_data() {
    let mut desk = Desk::new();
    let (one, two) = (noise(1, 100_000), noise(2, 100_000));
    for (path, bytes) in [("a.bin", &one), ("b.bin", &one), ("a.bin", &two), ("a.bin", &one)] {
        desk.put(path, bytes);
    }
    assert_eq!(desk.blobs().len(), 2);
    assert!(
        desk.blobs()
            .iter()
            .all(|blob| blob.metadata().is_ok_and(|it| (it.nlink(), it.mode() & 0o77) == (1, 0)))
    );
    fs::write(desk.data().join("a.bin"), noise(3, 100_000)).unwrap();
    assert_eq!(desk.get("a.bin"), sha256_hex(noise(3, 100_000)));
    desk.ok("restore", json!({"revision": 4}));
    assert_eq!([desk.get("a.bin"), desk.get("a.bin?revision=5")], [one, noise(3, 100_000)].map(sha256_hex));
}

#[test]
fn a_damaged_or_missing_blob_is_not_restored() {
    let mut desk = Desk::new();
    desk.put("a.bin", &noise(1, 100_000));
    let blob = desk.blobs().remove(0);
    desk.write("a.bin", "new");
    fs::write(&blob, noise(2, 100_000)).unwrap();
    assert!(desk.refused("restore", json!({"revision": 1}), "storage_failed").contains("hash"));
    fs::remove_file(&blob).unwrap();
    desk.refused("restore", json!({"revision": 1}), "history_gone");
    assert_eq!(desk.read("a.bin"), "new");
}

#[test]
fn a_move_mends_a_damaged_copy_and_takes_no_room_in_history() {
    let mut desk = Desk::with("max_bytes = 1048576");
    let content = noise(1, 400_000);
    desk.put("0.bin", &content);
    fs::write(desk.blobs().remove(0), noise(2, 400_000)).unwrap();
    for n in 0..5 {
        desk.ok("move", json!({"from": format!("{n}.bin"), "to": format!("{}.bin", n + 1)}));
    }
    for n in 0..6 {
        assert_eq!(desk.get(&format!("{n}.bin?revision={}", n + 1)), sha256_hex(&content));
    }
}

#[test]
fn blobs_go_with_their_versions_and_drafts_with_their_writer() {
    let mut desk = Desk::with("max_bytes = 1048576");
    for seed in 0..12 {
        desk.put("a.bin", &noise(seed, 400_000));
    }
    assert_eq!(desk.blobs().len(), 3);
    fs::write(desk.data().with_file_name("blobs").join("draft-left"), "x").unwrap();
    desk.server.restart();
    wait_until("the draft to go", || desk.blobs().len() == 3);
}

#[test]
fn purge_and_delete_erase_and_give_the_space_back() {
    let rig = Rig::new();
    let (id, registry) = (rig.start_new(), rig.home.path().join("computer_workspaces.db"));
    let save = |text: String| {
        rig.gateway.workspaces.save_text(&super::rig::ann(), &id, "a.md".parse().unwrap(), text)
    };
    for n in 0..100 {
        save(format!("hunter2 {n:03}\n").repeat(4000)).unwrap();
        rig.write(&id, "b.md", &format!("bystander {n:03}\n").repeat(3000)).unwrap();
    }
    save("hunter2\n".repeat(20_000)).unwrap();
    save("clean".into()).unwrap();
    assert_eq!(rig.gateway.workspaces.purge_history(&admin(), &id, "a.md").unwrap(), 101);
    assert_eq!(files_holding(&rig.home, "hunter2"), [""; 0]);
    assert!((4 << 20..5 << 20).contains(&registry.metadata().unwrap().len()));
    rig.order(&id, Order::Delete).unwrap();
    assert_eq!(files_holding(&rig.home, "bystander"), [""; 0]);
    assert!(registry.metadata().unwrap().len() < 100_000);
}

#[test]
fn a_backup_holds_large_files_and_their_past() {
    let mut desk = Desk::new();
    let (one, two) = (noise(1, 300_000), noise(2, 300_000));
    desk.put("a.bin", &one);
    desk.put("a.bin", &two);
    let archive = desk.home.beside("backups").join("home.tar.gz");
    let elsewhere = TestHome::empty();
    desk.home.cli(&["backup", archive.to_str().unwrap()]).exits(0);
    desk.server.kill();
    elsewhere.cli(&["restore", archive.to_str().unwrap()]).exits(0);
    desk.home = elsewhere;
    desk.server = desk.home.serve();
    assert_eq!([desk.get("a.bin?revision=1"), desk.get("a.bin")], [one, two].map(sha256_hex));
}
