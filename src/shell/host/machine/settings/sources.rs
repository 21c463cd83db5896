//! Reads the user's settings files, and remembers which it looked for.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::base::text::without_bom;
use crate::shell::host::machine::user::User;
use crate::shell::host::machine::view::View;

const MAX_BYTES: u64 = 4 << 20;

/// Identity, size and time of change; `None` for a file that is missing.
type Stamp = Option<(u64, u64, i64, i64)>;

#[derive(Default)]
pub struct Stamps(Vec<(PathBuf, Stamp)>);

impl Stamps {
    pub fn hold(&self) -> bool {
        self.0.iter().all(|(file, then)| stamp(file) == *then)
    }
}

pub(in super::super) struct Sources<'a> {
    pub view: &'a mut View,
    pub user: &'a User,
    pub stamps: Stamps,
}

impl<'a> Sources<'a> {
    pub fn new(view: &'a mut View, user: &'a User) -> Self {
        Self { view, user, stamps: Stamps::default() }
    }

    /// Notes the file, and says whether it can be read.
    pub fn watch(&mut self, file: &Path) -> bool {
        self.stamps.0.push((file.to_owned(), stamp(file)));
        fs::metadata(file).is_ok_and(|it| it.is_file() && it.len() <= MAX_BYTES)
    }

    /// Empty if a command could have written it: one employee must not choose another's mirrors.
    pub fn text(&mut self, file: &Path) -> String {
        let is_readable = self.view.untrusted.avoided_by(file).is_some() && self.watch(file);
        let bytes = is_readable.then(|| fs::read(file).ok()).flatten().unwrap_or_default();
        without_bom(&String::from_utf8_lossy(&bytes)).replace("\r\n", "\n")
    }

    /// A setting that names certificates, which are then shown.
    pub fn certificates(&mut self, value: &str) -> Option<String> {
        let path = self.user.expand(value)?;
        self.view.show_certificates(&path).then(|| path.display().to_string())
    }
}

fn stamp(file: &Path) -> Stamp {
    fs::metadata(file).ok().map(|it| (it.ino(), it.len(), it.ctime(), it.ctime_nsec()))
}
