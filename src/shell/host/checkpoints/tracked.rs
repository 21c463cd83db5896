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
