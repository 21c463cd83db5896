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
    let mut resolved = Resolved { real: PathBuf::new(), links: Vec::new() };
    follow(&std::path::absolute(path)?, &mut resolved)?;
    Ok(resolved)
}

fn follow(path: &Path, resolved: &mut Resolved) -> io::Result<()> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.real.pop()),
            part => {
                resolved.real.push(part);
                let Ok(target) = fs::read_link(&resolved.real) else { continue };
                if resolved.links.len() == MAX_LINKS {
                    return Err(nix::Error::ELOOP.into());
                }
                resolved.links.push(resolved.real.clone());
                resolved.real.pop();
                follow(&target, resolved)?;
            }
        }
    }
    Ok(())
}
