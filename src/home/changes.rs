//! Hears from the kernel that one of many files has changed, so that they need not each be asked.
//!
//! The kernel queues an event before the changing call returns, so a file that is not heard of is as it was.

#[cfg(not(target_os = "linux"))]
pub(super) use deaf::Listener;
#[cfg(target_os = "linux")]
pub(super) use inotify::Listener;

#[cfg(target_os = "linux")]
mod inotify {
    use std::collections::HashSet;
    use std::os::fd::OwnedFd;
    use std::path::{Path, PathBuf};

    use nix::sys::statfs::{self, FsType, statfs};
    use rustix::fs::inotify::{CreateFlags, WatchFlags, add_watch, init};
    use rustix::io::{Errno, read};

    use crate::home::links::{Resolved, resolve};

    const ZFS: FsType = FsType(0x2fc1_2fc1);
    const XFS: FsType = FsType(0x5846_5342);
    /// Elsewhere another machine can change a file without this kernel's knowledge.
    const LOCAL: [FsType; 7] = [
        statfs::EXT4_SUPER_MAGIC,
        statfs::BTRFS_SUPER_MAGIC,
        statfs::F2FS_SUPER_MAGIC,
        statfs::TMPFS_MAGIC,
        statfs::OVERLAYFS_SUPER_MAGIC,
        XFS,
        ZFS,
    ];

    pub struct Listener(OwnedFd);

    impl Listener {
        /// Listens to each of `paths`, and to every link and folder on the way there. `None` unless all can be heard.
        pub fn to(paths: impl Iterator<Item = PathBuf>) -> Option<Self> {
            let descriptor = init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            let moves = WatchFlags::MOVE_SELF
                | WatchFlags::DELETE_SELF
                | WatchFlags::DONT_FOLLOW
                | WatchFlags::MASK_ADD;
            let names = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
            let changes = moves | names | WatchFlags::ATTRIB | WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE;
            let mut above: HashSet<PathBuf> = HashSet::new();
            for path in paths {
                let Resolved { real, links } = resolve(&path).ok()?;
                for end in links.iter().chain([&real]) {
                    let folder = end.parent()?;
                    if !above.contains(folder) {
                        LOCAL.contains(&statfs(folder).ok()?.filesystem_type()).then_some(())?;
                    }
                    for folder in folder.ancestors().filter(|folder| above.insert(Path::to_owned(folder))) {
                        add_watch(&descriptor, folder, moves).ok()?;
                    }
                    add_watch(&descriptor, end, changes).ok()?;
                }
                // A link may have been turned elsewhere before it was listened to.
                (links.is_empty() || resolve(&path).ok()?.real == real).then_some(())?;
            }
            Some(Self(descriptor))
        }

        /// Whether anything has happened since it began. It is of no more use once it has said so.
        pub fn has_heard(&self) -> bool {
            read(&self.0, &mut [0_u8; 512]) != Err(Errno::AGAIN)
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod deaf {
    pub struct Listener;

    impl Listener {
        pub fn to(_: impl Iterator<Item = std::path::PathBuf>) -> Option<Self> {
            None
        }

        pub fn has_heard(&self) -> bool {
            true
        }
    }
}
