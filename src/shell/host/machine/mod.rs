//! What of this machine a confined command sees. It is a list, and no credential comes along.
//!
//! Every path outside the system's folders gets in through `view.rs`, which holds the rules. `toolchains.rs`,
//! `variables.rs` and `settings/` only propose.

mod cache;
mod child;
mod credentials;
mod login;
mod search_path;
mod settings;
mod survey;
mod system;
#[cfg(test)]
mod tests;
mod toolchains;
mod urls;
mod user;
mod variables;
mod view;

pub use cache::machine;
pub use survey::Machine;
