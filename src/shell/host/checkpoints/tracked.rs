//! Reads the names in git's index, since a tracked file is kept even where it is ignored.

/// The paths from the top of the work tree, in order. `None` unless it is an index of version 2 to 4.
pub(super) fn names_in(index: &[u8]) -> Option<Vec<Vec<u8>>> {
    // The index does not say whether its hashes are SHA-1 or SHA-256. The lengths of the names fit only one.
    [20, 32].into_iter().find_map(|hash_bytes| parse(index, hash_bytes))
}

fn parse(index: &[u8], hash_bytes: usize) -> Option<Vec<Vec<u8>>> {
    const STAT_BYTES: usize = 40;
    const EXTENDED: u16 = 0x4000;
    const LENGTH: u16 = 0xfff;
    let (version, rest) = index.strip_prefix(b"DIRC")?.split_first_chunk()?;
    let (count, mut rest) = rest.split_first_chunk()?;
    let version = Some(u32::from_be_bytes(*version)).filter(|version| (2..=4).contains(version))?;
    let (mut names, mut total) = (Vec::<Vec<u8>>::new(), 0);
    for _ in 0..u32::from_be_bytes(*count) {
        let before = rest.len();
        let flags = u16::from_be_bytes(*rest.get(STAT_BYTES + hash_bytes..)?.first_chunk()?);
        rest = rest.get(STAT_BYTES + hash_bytes + if flags & EXTENDED == 0 { 2 } else { 4 }..)?;
        let mut name = Vec::new();
        if version == 4 {
            let last = names.last().map_or(&[][..], Vec::as_slice);
            name.extend_from_slice(&last[..last.len().checked_sub(number(&mut rest)?)?]);
        }
        let end = memchr::memchr(0, rest)?;
        name.extend_from_slice(&rest[..end]);
        let padding = if version == 4 { 1 } else { 8 - (before - rest.len() + end) % 8 };
        rest = rest.get(end + padding..)?;
        total += name.len();
        if name.len().min(LENGTH.into()) != usize::from(flags & LENGTH) || total > 4 * index.len() {
            return None;
        }
        names.push(name);
    }
    names.sort();
    Some(names)
}

/// How much of the last name version 4 drops.
fn number(rest: &mut &[u8]) -> Option<usize> {
    let mut value: usize = 0;
    loop {
        let byte = *rest.split_off_first()?;
        value = value.checked_mul(128)?.checked_add(usize::from(byte & 127))?;
        if byte < 128 {
            return Some(value);
        }
        value = value.checked_add(1)?;
    }
}

#[cfg(test)]
mod fuzzed {
    use std::path::Path;
    use std::process::Command;

    use proptest::prelude::*;

    use super::*;
    use crate::base::{cases, damaged_bytes};

    /// What git makes of these names. Those that end in `x` get flags that only version 3 and later have.
    fn index_of(names: &[&String], version: u8, hash: &str) -> Vec<u8> {
        let (folder, digits) = (tempfile::tempdir().unwrap(), if hash == "sha1" { 40 } else { 64 });
        let git = |folder: &Path, arguments: Vec<String>| {
            let mut git = Command::new("git");
            git.env_clear().env("PATH", "/usr/bin:/bin").current_dir(folder);
            assert!(git.args(arguments).status().unwrap().success());
        };
        let words = |line: String| line.split(' ').map(String::from).collect::<Vec<_>>();
        git(folder.path(), words(format!("init -q --template= --object-format={hash}")));
        let mut update = words(format!("update-index --index-version {version} --add"));
        for name in names {
            update.extend(["--cacheinfo".to_owned(), format!("100644,{},{name}", "a".repeat(digits))]);
        }
        update.extend(words("--skip-worktree --".to_owned()));
        update.extend(names.iter().filter(|name| name.ends_with('x')).map(|name| (*name).clone()));
        git(folder.path(), update);
        std::fs::read(folder.path().join(".git/index")).unwrap()
    }

    #[test]
    #[ignore = "needs git"]
    fn the_names_are_those_that_git_was_given() {
        let names = prop::collection::btree_set("((a|ab|界|l{140})/){0,2}f[a界 \n,x]{0,9}", 1..12);
        proptest!(cases(40, 4000), |(names in names, version in 2..5_u8, hash in "sha1|sha256")| {
            let read = names_in(&index_of(&Vec::from_iter(&names), version, &hash));
            prop_assert_eq!(read, Some(names.into_iter().map(String::into_bytes).collect()));
        });
    }

    #[test]
    #[ignore = "needs git"]
    fn a_damaged_index_gives_no_more_than_it_has_room_for_and_in_order() {
        let names = ["a/b/x", "a/b/界", "a/c", "d"].map(String::from);
        let [third, fourth] = [3, 4].map(|version| index_of(&names.each_ref(), version, "sha1"));
        proptest!(cases(2000, 400_000), |(index in prop_oneof![damaged_bytes(&third), damaged_bytes(&fourth)])| {
            let Some(read) = names_in(&index) else { return Ok(()) };
            prop_assert!(read.is_sorted() && read.len() <= index.len() / 62 && read.concat().len() <= 4 * index.len());
            prop_assert!(!read.concat().contains(&0));
        });
    }
}
