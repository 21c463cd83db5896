//! The system's own folders, which every command sees.

use std::fs;
use std::path::{Path, PathBuf};

use super::view::View;

#[cfg(not(target_os = "macos"))]
const FOLDERS: &str = "/usr /etc /bin /sbin /lib /lib32 /lib64 /libx32 /nix/store /gnu/store \
    /sys/devices/system/cpu /sys/devices/system/node /sys/fs/cgroup /sys/kernel/mm/transparent_hugepage \
    /var/lib/ca-certificates";

/// `/System` as a whole would include the data volume.
#[cfg(target_os = "macos")]
const FOLDERS: &str = "/usr /etc /bin /sbin /nix/store /System/Library /System/Cryptexes /System/iOSSupport \
    /System/Volumes/Preboot/Cryptexes /Library/Apple /Library/Developer /Library/Frameworks /Library/Java \
    /Applications/Xcode.app /var/db/timezone /var/db/dyld /var/db/xcode_select_link /var/select";

/// Some systems keep the certificates elsewhere, and link to them from here.
const STORES: [&str; 5] = [
    "/etc/ssl/certs",
    "/etc/ssl/cert.pem",
    "/etc/ssl/ca-bundle.pem",
    "/etc/pki/tls/certs",
    "/etc/ssl/certs/java/cacerts",
];

pub(super) fn show(view: &mut View) {
    view.set_system(FOLDERS.split(' ').map(Path::new));
    let bundles = fs::read_dir("/etc/ssl/certs").into_iter().flatten().flatten().map(|entry| entry.path());
    let bundles = bundles.filter(|file| file.extension().is_some_and(|ending| ending == "crt"));
    for store in STORES.into_iter().map(PathBuf::from).chain(bundles) {
        view.show(&store);
    }
}
