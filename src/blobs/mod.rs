//! Contents that are known by their hash, as workspaces and checkpoints both keep them.

mod content;
mod folder;

pub use content::{ContentReader, Fingerprint, hash_of, in_chunks, write_paced};
pub use folder::{BLOBS, Blobs, Draft};
