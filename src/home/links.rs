//! Where a path leads once its links are followed.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

/// Linux gives up after the same number.
const MAX_LINKS: usize = 40;

/// Where a path leads.
#[derive(Debug)]
pub struct Resolved {
    /// The path without links, `.` or `..`. Its last parts need not exist.
    pub real: PathBuf,
    /// Where each link on the way lies. Whoever can write there chooses `real`.
    pub links: Vec<PathBuf>,
}

/// Follows `path` as the kernel would, as far as it exists.
pub fn resolve(path: &Path) -> io::Result<Resolved> {
    resolve_by(path, &|link| fs::read_link(link).ok())
}

/// The same for a path beneath `base`, which is known to be free of links.
pub fn resolve_beneath(base: &Path, path: &Path) -> io::Result<Resolved> {
    resolve_by(&base.join(path), &|link| if base.starts_with(link) { None } else { fs::read_link(link).ok() })
}

/// The same for someone who sees other links than this process does.
pub fn resolve_by(path: &Path, read_link: &dyn Fn(&Path) -> Option<PathBuf>) -> io::Result<Resolved> {
    let mut resolved = Resolved { real: PathBuf::new(), links: Vec::new() };
    follow(&std::path::absolute(path)?, read_link, &mut resolved)?;
    Ok(resolved)
}

/// Whether one of these failed because the links never end.
pub fn is_loop(error: &io::Error) -> bool {
    error.raw_os_error() == Some(nix::libc::ELOOP)
}

fn follow(
    path: &Path,
    read_link: &dyn Fn(&Path) -> Option<PathBuf>,
    resolved: &mut Resolved,
) -> io::Result<()> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::RootDir => resolved.real.push("/"),
            Component::ParentDir => drop(resolved.real.pop()),
            part => {
                resolved.real.push(part);
                let Some(target) = read_link(&resolved.real) else { continue };
                if resolved.links.len() == MAX_LINKS {
                    return Err(nix::Error::ELOOP.into());
                }
                resolved.links.push(resolved.real.clone());
                resolved.real.pop();
                follow(&target, read_link, resolved)?;
            }
        }
    }
    Ok(())
}
