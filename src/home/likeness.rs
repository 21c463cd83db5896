//! Gives a file what the user has set on the one that it is to replace.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::os::unix::fs::{MetadataExt, fchown};

use xattr::FileExt;

/// The owner, the group, the extended attributes and last the mode, so that a failure opens `draft` to no other group.
pub fn take_after(draft: &File, old: &File) -> io::Result<()> {
    let was = old.metadata()?;
    fchown(draft, Some(was.uid()), Some(was.gid()))?;
    let names = |file: &File| match file.list_xattr() {
        Err(error) if error.kind() == io::ErrorKind::Unsupported => Ok(BTreeSet::new()),
        names => names.map(BTreeSet::from_iter),
    };
    for name in names(old)?.union(&names(draft)?) {
        match old.get_xattr(name)? {
            // Setting a label takes a right of its own, even if it changes nothing.
            Some(value) if name == "security.selinux" && draft.get_xattr(name)?.as_ref() == Some(&value) => {}
            Some(value) => draft.set_xattr(name, &value)?,
            None => draft.remove_xattr(name)?,
        }
    }
    draft.set_permissions(was.permissions())
}
