//! The policies that ship with cedarchest: the repository's `policies/` folder, embedded or read from disk.

use std::fs;
use std::path::Path;

use include_dir::{Dir, include_dir};

use super::{LoadError, Source};

static EMBEDDED: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/policies");

const SCHEMA: &str = "schema.cedarschema";

/// The texts of a folder laid out like `policies/`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Builtin {
    /// `schema.cedarschema`.
    pub schema: Source,
    /// `grants/*.cedar`, then `guardrails/*.cedar`.
    pub policies: Vec<Source>,
    /// `properties/*.cedar`: what is proved about the policies. They take no part in decisions.
    pub properties: Vec<Source>,
}

impl Builtin {
    /// The set compiled into this build.
    pub fn embedded() -> Self {
        let source = |file: &include_dir::File| {
            Source::new(file.path().to_string_lossy(), String::from_utf8_lossy(file.contents()))
        };
        let folder = |name: &str| -> Vec<Source> {
            let files = EMBEDDED.get_dir(name).into_iter().flat_map(Dir::files);
            files.filter(|file| is_cedar(file.path())).map(source).collect()
        };
        Self {
            schema: EMBEDDED.get_file(SCHEMA).map_or_else(|| Source::new(SCHEMA, ""), source),
            policies: [folder("grants"), folder("guardrails")].concat(),
            properties: folder("properties"),
        }
    }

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

fn is_cedar(path: &Path) -> bool {
    path.file_name().is_some_and(|name| crate::config::is_policy_file(&name.to_string_lossy()))
}
