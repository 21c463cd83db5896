//! The policies that ship with cedarchest: the repository's `policies/` folder, embedded or read from disk.

use std::path::Path;

use include_dir::{Dir, include_dir};

use super::load::Source;
use crate::base::text::is_policy_file;

static EMBEDDED: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/policies");

pub(super) const SCHEMA: &str = "schema.cedarschema";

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
}

pub(super) fn is_cedar(path: &Path) -> bool {
    path.file_name().is_some_and(|name| is_policy_file(&name.to_string_lossy()))
}
