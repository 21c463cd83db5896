//! Changes a file's mode, owner, times or extended attributes on a command's behalf.
//!
//! The file is opened, the place of that handle is judged, and the change goes through the same handle.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::libc;
use nix::sys::stat::{Mode, UtimensatFlags, utimensat};
use nix::sys::time::TimeSpec;
use rustix::fs::{XattrFlags, removexattr, setxattr};

use super::caller::{Named, Waiter};
use super::judge::Broker;
use super::notices::Reply;
use crate::shell::host::protection::Standing;
use crate::shell::host::sandbox::paths::HANDLE;

const MAX_ATTRIBUTE_BYTES: u64 = 64 << 10;

pub(super) enum Alteration {
    Mode(u64),
    Owner(u64, u64),
    /// The address of two `timespec`s, or 0 for now.
    Times(u64),
    /// The addresses of its name and its value, the value's length, and flags.
    Attribute(u64, u64, u64, u64),
    NoAttribute(u64),
}

impl Broker {
    /// A `named` with no name means its descriptor.
    pub(super) fn alter(
        &mut self,
        waiter: Waiter,
        named: Named,
        flags: u64,
        change: Alteration,
    ) -> io::Result<Reply> {
        let name = if named.1 == 0 { PathBuf::new() } else { waiter.text(named.1)? };
        self.desk.begin(false)?;
        let file = if name.as_os_str().is_empty() && (named.1 == 0 || flags & libc::AT_EMPTY_PATH as u64 != 0)
        {
            File::options().read(true).custom_flags(libc::O_PATH).open(waiter.descriptor_path(named.0))?
        } else {
            let spot = waiter.spot(&waiter.absolute(named.0, name)?)?;
            let stays = flags & libc::AT_SYMLINK_NOFOLLOW as u64 != 0;
            self.follow(waiter, spot, |_, _| stays)?.open(HANDLE, Mode::empty())?
        };
        let handle = PathBuf::from(format!("/proc/self/fd/{}", file.as_raw_fd()));
        let (path, found) = (fs::read_link(&handle)?, file.metadata()?);
        let is_own_terminal = self.has_namespaces && path.starts_with("/dev/pts");
        if path.is_absolute() && found.nlink() > 0 {
            // A stream of `cedarchest run` lies outside, under a name that may mean another file in here.
            let here = path.symlink_metadata().map_err(|_| Errno::EROFS)?;
            if (here.dev(), here.ino()) != (found.dev(), found.ino()) {
                return Err(Errno::EROFS.into());
            } else if !is_own_terminal {
                let standing = self.may_alter(&path)?;
                // What has been closed cannot be examined, for what it points at or for what `hide` matches in it.
                let needed = if found.is_dir() { 0o500 } else { 0o400 };
                let closes = matches!(change, Alteration::Mode(mode) if mode & needed != needed)
                    || matches!(change, Alteration::Attribute(..));
                let is_searched = found.is_dir()
                    && matches!(change, Alteration::Mode(_))
                    && !self.desk.protection.confinement.hidden_patterns.is_empty();
                let is_gits = matches!(standing, Standing::InGit | Standing::Vetted(_));
                if closes
                    && (is_gits
                        || standing == Standing::Ordinary
                            && (is_searched || self.desk.protection.is_pinned(&path)))
                {
                    return Err(if matches!(change, Alteration::Mode(_)) {
                        Errno::EPERM
                    } else {
                        Errno::EOPNOTSUPP
                    }
                    .into());
                }
            }
        }
        match change {
            Alteration::Mode(_) if found.is_symlink() => Err(Errno::EOPNOTSUPP.into()),
            Alteration::Mode(mode) => fs::set_permissions(handle, Permissions::from_mode(mode as u32)),
            Alteration::Owner(user, group) => {
                std::os::unix::fs::chown(handle, Some(user as u32), Some(group as u32))
            }
            Alteration::Times(address) => set_times(&handle, waiter, address),
            Alteration::Attribute(_, _, length, _) if length > MAX_ATTRIBUTE_BYTES => {
                Err(Errno::E2BIG.into())
            }
            Alteration::Attribute(name, value, length, flags) => {
                let (value, flags) =
                    (waiter.bytes(value, length as usize)?, XattrFlags::from_bits_retain(flags as u32));
                Ok(setxattr(handle, waiter.text(name)?, &value, flags)?)
            }
            Alteration::NoAttribute(name) => Ok(removexattr(handle, waiter.text(name)?)?),
        }?;
        Ok(Reply::Value(0))
    }
}

fn set_times(handle: &Path, waiter: Waiter, address: u64) -> io::Result<()> {
    let given = (address != 0).then(|| waiter.bytes(address, 32)).transpose()?;
    let words: Vec<i64> =
        given.iter().flat_map(|it| it.as_chunks().0).map(|word| i64::from_ne_bytes(*word)).collect();
    let [accessed, modified] = match words[..] {
        [a, b, c, d] => [TimeSpec::new(a, b), TimeSpec::new(c, d)],
        _ => [TimeSpec::UTIME_NOW; 2],
    };
    Ok(utimensat(nix::fcntl::AT_FDCWD, handle, &accessed, &modified, UtimensatFlags::FollowSymlink)?)
}
