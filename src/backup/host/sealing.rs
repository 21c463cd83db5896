//! Keeps tokens out of an archive: each is replaced by its digest, which no gateway takes for a token.

use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

use crate::base::text::without_bom;
use crate::home::{Settings, Tokens};

/// Larger files are no copy of a token file and no client's configuration, and are streamed as they are.
pub(super) const MAX_BYTES: u64 = 1 << 20;

static TOKEN: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?-u)([\w-]{1,64})\.[0-9a-f]{64}").ok());

/// What the archive gets for the file at `path` in the home.
pub(super) fn sealed(settings: &Settings, path: &Path, content: &[u8]) -> Vec<u8> {
    // Also one in the trash or in a copied folder, which a move could put to use again.
    if path.ends_with("state/token") {
        let text = String::from_utf8_lossy(content);
        let lines = without_bom(&text).lines().map(str::trim).filter(|line| !line.is_empty());
        return lines.flat_map(|line| (Tokens::sealed(line) + "\n").into_bytes()).collect();
    }
    // Elsewhere only what would really be accepted, so that a text which merely looks like a token is kept.
    let seal = |found: &Captures| {
        let (token, name) = (String::from_utf8_lossy(&found[0]), String::from_utf8_lossy(&found[1]));
        let tokens = name.parse().ok().and_then(|name| settings.tokens(&name).ok());
        if tokens.is_some_and(|tokens| tokens.accepts(&token)) {
            Tokens::sealed(&token)
        } else {
            token.into_owned()
        }
    };
    TOKEN.as_ref().map_or(content.into(), |token| token.replace_all(content, seal)).into_owned()
}
