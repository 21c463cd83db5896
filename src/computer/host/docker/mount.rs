//! The workspace inside a container. Docker takes a path, and looks it up later and perhaps on another
//! machine, so the folder that it mounted is identified from inside before anyone uses the session.

use std::fs::File;
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, SystemTime};

use bollard::models::{MountBindOptions, MountType};
use nix::fcntl::OFlag;

use crate::base::{Code, Refusal};

/// Where a container finds its workspace.
pub const MOUNT_PATH: &str = "/workspace/files";
const SCREEN_PATH: &str = "/workspace";

/// A folder to mount, with the device and inode that it must still have.
pub(super) struct Source<'a> {
    pub path: &'a Path,
    pub identity: (u64, u64),
}

/// The small tmpfs above the mount, which only root can enter. Root owns it by default, and Podman refuses `uid=`.
pub(super) fn screen() -> (String, String) {
    (SCREEN_PATH.into(), "size=64k,mode=0700".into())
}

/// A mount rather than a "bind", for which Docker would create a source that it cannot find.
pub(super) fn bind(source: &Source) -> Result<bollard::models::Mount, Refusal> {
    Ok(bollard::models::Mount {
        typ: Some(MountType::BIND),
        source: Some(source.path.to_str().ok_or_else(unseen)?.to_owned()),
        target: Some(MOUNT_PATH.into()),
        read_only: Some(true),
        // Before Docker 25, whatever is mounted below a read-only mount comes along writable.
        bind_options: Some(MountBindOptions { non_recursive: Some(true), ..Default::default() }),
        ..Default::default()
    })
}

/// What a container with a workspace runs first, as root: it prints one line about the mount, and gives up
/// root for good before the command after it starts. An exec would cost a second start, and Docker 20.10
/// gives it no capability in a container whose own user is not root.
pub(super) fn prelude(account: &str) -> Vec<String> {
    let script = format!(
        "echo $(stat --format '%a %u %Y %d %i' {SCREEN_PATH} {MOUNT_PATH}); \
         exec setpriv --reuid={account} --regid={account} --clear-groups \"$@\""
    );
    vec!["sh".into(), "-c".into(), script, "prelude".into()]
}

pub(super) fn unseen() -> Refusal {
    Refusal::new(
        Code::RuntimeUnavailable,
        "Docker does not see the workspace's folder as the gateway does, so the session was not started. An \
         operator points DOCKER_HOST at an engine on this machine, or shares the home's folder with Docker's VM.",
    )
}

/// A random modification time on the workspace's folder, for as long as this lives. Unlike an inode number
/// it shows through the file sharing of a VM, and a copy of the home does not have it.
pub struct Mark {
    folder: File,
    before: SystemTime,
    seconds: u32,
    identity: (u64, u64),
}

impl Mark {
    pub fn set(source: &Source) -> Result<Self, Refusal> {
        let mark = || {
            let flags = OFlag::O_DIRECTORY | OFlag::O_NOFOLLOW;
            let folder = File::options().read(true).custom_flags(flags.bits()).open(source.path)?;
            let found = folder.metadata()?;
            let identity = (found.dev(), found.ino());
            if identity != source.identity {
                return Err(io::Error::other("it was replaced during the start"));
            }
            // From 1987 to 2004, which every file system can hold.
            let seconds = 1 << 29 | getrandom::u32().map_err(io::Error::other)? >> 3;
            folder.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.into()))?;
            Ok(Self { before: found.modified()?, folder, seconds, identity })
        };
        mark().map_err(|cause| Refusal::storage("mount the workspace's folder", cause))
    }

    /// `seen` is the line that the [`prelude`] printed.
    pub fn confirm(self, seen: &str) -> Result<(), Refusal> {
        let numbers: Vec<u64> = seen.split_whitespace().map_while(|word| word.parse().ok()).collect();
        let [700, 0, _, _, _, _, _, seconds, device, inode] = numbers[..] else {
            let why = "The container does not keep /workspace to root alone. An operator rebuilds its image with \
                       `cedarchest image build`.";
            return Err(Refusal::new(Code::RuntimeUnavailable, why));
        };
        // Elsewhere the engine always runs in a VM, which numbers inodes its own way.
        let same_inode = !cfg!(target_os = "linux") || (device, inode) == self.identity;
        if seconds == u64::from(self.seconds) && same_inode { Ok(()) } else { Err(unseen()) }
    }
}

impl Drop for Mark {
    fn drop(&mut self) {
        let _ = self.folder.set_modified(self.before);
    }
}
