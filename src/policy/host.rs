//! Reads policy texts from disk, for whoever has no home to take them from.

use std::fs;
use std::path::Path;

use super::builtin::{Builtin, SCHEMA, is_cedar};
use super::load::{LoadError, Source};

impl Builtin {
    /// The set in `root`.
    pub fn read(root: &Path) -> Result<Self, LoadError> {
        let folder = |name: &str| -> Result<Vec<Source>, LoadError> {
            let sources = Source::read_folder(&root.join(name))?;
            Ok(sources
                .into_iter()
                .map(|source| Source { name: format!("{name}/{}", source.name), ..source })
                .collect())
        };
        Ok(Self {
            schema: Source::read(&root.join(SCHEMA))?,
            policies: [folder("grants")?, folder("guardrails")?].concat(),
            properties: folder("properties")?,
        })
    }
}

impl Source {
    /// One file, named by its last component.
    pub fn read(path: &Path) -> Result<Self, LoadError> {
        let text = fs::read_to_string(path).map_err(|cause| LoadError::unreadable(path, &cause))?;
        Ok(Self::new(path.file_name().unwrap_or_default().to_string_lossy(), text))
    }

    /// The `*.cedar` files in a folder, in order of name.
    pub fn read_folder(folder: &Path) -> Result<Vec<Self>, LoadError> {
        let mut paths = fs::read_dir(folder)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, _>>())
            .map_err(|cause| LoadError::unreadable(folder, &cause))?;
        paths.sort();
        paths.iter().filter(|path| is_cedar(path)).map(|path| Self::read(path)).collect()
    }
}
