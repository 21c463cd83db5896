//! Makes one `PATH` of several.

use std::collections::HashSet;

const SYSTEM: [&str; 6] = ["/usr/local/bin", "/usr/bin", "/bin", "/usr/local/sbin", "/usr/sbin", "/sbin"];

/// In order, except that what precedes the system's folders in any of them still does, since it is there to
/// replace the system's version. A relative entry would mean another folder in every command, and is dropped.
pub(super) fn merge(paths: Vec<&str>) -> Vec<String> {
    let (mut before, mut after) = (Vec::new(), Vec::new());
    for path in paths {
        let mut entries: Vec<&str> = path
            .split(':')
            .map(|entry| entry.trim_end_matches('/'))
            .filter(|it| it.starts_with('/'))
            .collect();
        let last_to_replace = entries.iter().position(|entry| ["/usr/bin", "/bin"].contains(entry));
        after.extend(entries.split_off(last_to_replace.unwrap_or(entries.len())));
        before.push(entries);
    }
    // `/usr/local/bin` replaces too, but must not get ahead of a later list's toolchains.
    let (mut leading, mut local) = (Vec::new(), Vec::new());
    for mut entries in before {
        let first = entries.iter().position(|entry| SYSTEM.contains(entry));
        local.extend(entries.split_off(first.unwrap_or(entries.len())));
        leading.extend(entries);
    }
    let (mut seen, all) = (HashSet::new(), [leading, local, after, SYSTEM[..3].to_vec()].concat());
    all.into_iter().filter(|entry| seen.insert(*entry)).map(str::to_owned).collect()
}
