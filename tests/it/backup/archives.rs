//! Archives that are damaged, altered or not ours are refused, and the home is not even created.

use std::fs;
use std::io::{Read, Write};
use std::process::Command;

use cedarchest::internals::{Gateway, Home, Operator, Options, sha256_hex};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use tar::{EntryType, Header};

use super::{archive_of, back_up, restore};
use crate::doctor::used_home;
use crate::support::{TestHome, finish};

const LABEL: &str = r#"{"format":1,"taken_at":"2030-01-01T00:00:00Z"}"#;

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
}

/// An archive of one more entry, with hashes that are right.
fn crafted(label: &str, name: &str, kind: EntryType, content: &str) -> Vec<u8> {
    let sums = format!("{}  cedarchest-backup.json\n{}  {name}\n", sha256_hex(label), sha256_hex(content));
    let mut tar = tar::Builder::new(Vec::new());
    let file = EntryType::Regular;
    for (name, kind, content) in
        [("cedarchest-backup.json", file, label), (name, kind, content), ("SHA256SUMS", file, &sums)]
    {
        let mut header = Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(kind);
        header.set_size(content.len() as u64);
        header.set_cksum();
        tar.append(&header, content.as_bytes()).unwrap();
    }
    gzip(&tar.into_inner().unwrap())
}

#[track_caller]
fn refused(archive: &[u8], cause: &str) {
    let home = TestHome::empty();
    fs::write(archive_of(&home), archive).unwrap();
    restore(&home, &archive_of(&home)).exits(1).says(cause);
    assert_eq!(fs::read_dir(home.path().parent().unwrap()).unwrap().count(), 1, "something was written");
}

#[test]
fn any_flipped_bit_or_cut_is_refused_before_the_home_exists() {
    let (source, home) = (TestHome::new().with_employee("ann"), TestHome::empty());
    back_up(&source, &[]).exits(0);
    let (sound, path) = (fs::read(archive_of(&source)).unwrap(), archive_of(&home));
    let gateway = Gateway::open(Home::locate(Some(home.path().into())).unwrap(), Options::default()).unwrap();
    let restores = |bytes: &[u8]| {
        fs::write(&path, bytes).unwrap();
        gateway.backups.restore_home(&Operator::terminal(false), &path, &|_, _| ()).is_ok()
    };
    let unpacked = |bytes: &[u8]| {
        let mut tar = Vec::new();
        GzDecoder::new(bytes).read_to_end(&mut tar).map(|_| tar).ok()
    };
    for at in (0..sound.len()).step_by(7).chain(sound.len() - 8..sound.len()) {
        let mut flipped = sound.clone();
        flipped[at] ^= 1 << (at % 8);
        // A few bits, such as gzip's own time stamp, are no part of the content.
        let is_harmless = unpacked(&flipped) == unpacked(&sound);
        assert!(is_harmless || !restores(&flipped), "byte {at} flipped");
        assert!(!restores(&sound[..at]), "cut at {at}");
        assert!(!home.path().exists());
    }
    assert!(restores(&sound));
}

#[test]
fn a_file_altered_inside_a_sound_gzip_is_found_by_its_hash() {
    let (home, _) = used_home();
    back_up(&home, &[]).exits(0);
    let mut tar = Vec::new();
    GzDecoder::new(fs::File::open(archive_of(&home)).unwrap()).read_to_end(&mut tar).unwrap();
    let at = memchr::memmem::find(&tar, "筆記".as_bytes()).unwrap();
    tar[at] ^= 1;
    refused(&gzip(&tar), "do not match");
}

#[test]
fn only_plain_files_inside_the_home_are_taken_from_an_archive() {
    let home = TestHome::empty();
    fs::write(archive_of(&home), crafted(LABEL, "home/config.toml", EntryType::Regular, "# ok")).unwrap();
    restore(&home, &archive_of(&home)).exits(0);
    assert_eq!(home.read("config.toml"), "# ok");
    for (name, kind) in [
        ("home/../../escaped", EntryType::Regular),
        ("escaped", EntryType::Regular),
        ("home/link", EntryType::Symlink),
        ("home/link", EntryType::Link),
        ("home/pipe", EntryType::Fifo),
    ] {
        refused(&crafted(LABEL, name, kind, ""), "no file or folder of a home");
    }
}

#[test]
fn what_is_no_backup_or_comes_from_a_newer_version_says_so() {
    refused(b"", "not a cedarchest backup");
    refused(&gzip(b"just text"), "not a cedarchest backup");
    refused(&crafted(r#"{"format":2}"#, "home/a", EntryType::Regular, ""), "newer cedarchest");
    refused(&crafted(LABEL, "home/decisions.jsonl", EntryType::Regular, "{\"v\":2}\n"), "newer cedarchest");
}

#[test]
#[cfg(target_os = "linux")]
fn stock_tools_open_and_check_an_archive() {
    let (home, id) = used_home();
    back_up(&home, &[]).exits(0);
    let mut check = Command::new("sh");
    check.args(["-c", "tar xzf \"$0\" && sha256sum -c SHA256SUMS"]).arg(archive_of(&home)).env("LC_ALL", "C");
    finish(check.current_dir(home.beside("unpacked")), "").exits(0).says(&format!("{id}/data/a.md: OK"));
}
