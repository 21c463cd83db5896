//! Finds the folders in which this process may make a cgroup. It changes nothing: a controller that is not
//! handed down already stays off.

use std::fs;
use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Version {
    One,
    Two,
}

/// Where a new cgroup gets some of the controllers.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Parent {
    pub folder: PathBuf,
    pub version: Version,
    pub memory: bool,
    pub processes: bool,
}

pub(super) fn parents() -> Vec<Parent> {
    let read = |file| fs::read_to_string(file).unwrap_or_default();
    parents_among(&read("/proc/self/cgroup"), &read("/proc/self/mountinfo"))
}

fn parents_among(memberships: &str, mounts: &str) -> Vec<Parent> {
    memberships.lines().filter_map(|membership| parent(membership, mounts)).collect()
}

fn parent(membership: &str, mounts: &str) -> Option<Parent> {
    let (controllers, path) = membership.split_once(':')?.1.split_once(':')?;
    let (top, own) = mounts.lines().find_map(|mount| mounted(mount, controllers, Path::new(path)))?;
    if !controllers.is_empty() {
        return offering(&own, Version::One, controllers);
    }
    // Only the topmost cgroup can both hold processes and hand controllers down, so a sibling is the usual way.
    own.ancestors().take(2).filter(|folder| folder.starts_with(&top)).find_map(|folder| {
        // Moving a process takes this right in the cgroup above both ends.
        access(&folder.join("cgroup.procs"), AccessFlags::W_OK).ok()?;
        offering(folder, Version::Two, &fs::read_to_string(folder.join("cgroup.subtree_control")).ok()?)
    })
}

/// The mount point and the cgroup's folder, if this line of `mountinfo` shows that cgroup.
fn mounted(mount: &str, controllers: &str, cgroup: &Path) -> Option<(PathBuf, PathBuf)> {
    let (place, source) = mount.split_once(" - ")?;
    let (mut place, mut source) = (place.split(' ').skip(3), source.split(' '));
    let (shown, top) = (place.next()?, Path::new(place.next()?));
    let fits = match (source.next()?, source.nth(1)?) {
        ("cgroup2", _) => controllers.is_empty(),
        ("cgroup", options) => controllers.split(',').all(|name| options.split(',').any(|it| it == name)),
        _ => false,
    };
    let below = cgroup.strip_prefix(shown).ok().filter(|below| fits && !below.starts_with(".."))?;
    Some((top.to_owned(), top.join(below)))
}

fn offering(folder: &Path, version: Version, controllers: &str) -> Option<Parent> {
    let has = |name| controllers.split([',', ' ', '\n']).any(|it| it == name);
    let (memory, processes) = (has("memory"), has("pids"));
    ((memory || processes) && access(folder, AccessFlags::W_OK).is_ok()).then(|| Parent {
        folder: folder.to_owned(),
        version,
        memory,
        processes,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_unified_hierarchy_offers_the_nearest_cgroup_that_hands_controllers_down() {
        let top = tempfile::tempdir().unwrap();
        for (folder, handed_down) in
            [("", "memory pids\n"), ("app", "pids\n"), ("app/a", ""), ("app/a/b", "")]
        {
            let folder = top.path().join(folder);
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join("cgroup.procs"), "").unwrap();
            fs::write(folder.join("cgroup.subtree_control"), handed_down).unwrap();
        }
        let mounts = format!("30 24 0:26 / {} rw shared:4 - cgroup2 cgroup2 rw", top.path().display());
        let app =
            Parent { folder: top.path().join("app"), version: Version::Two, memory: false, processes: true };
        assert_eq!(parents_among("0::/app/a\n", &mounts), [app]);
        assert!(parents_among("0::/\n", &mounts)[0].memory);
        assert_eq!(parents_among("0::/app/a/b\n", &mounts), []);
    }

    #[test]
    fn a_container_finds_its_own_cgroup_at_the_mount_point() {
        let top = tempfile::tempdir().unwrap();
        let mounts = format!("30 24 0:26 /docker/1 {} rw - cgroup cgroup rw,memory", top.path().display());
        let found = parents_among("5:pids:/docker/1\n4:memory:/docker/1\n0::/\n", &mounts);
        assert_eq!(
            found,
            [Parent { folder: top.path().into(), version: Version::One, memory: true, processes: false }]
        );
    }
}
