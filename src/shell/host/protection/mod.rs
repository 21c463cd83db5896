//! Keeps a command from leaving anything that git, a shell, an editor or an agent's client picks up by itself.
//!
//! These files tell what a path or a text is. The sandbox's broker asks them before each change.

mod discovery;
mod git_config;
mod names;
mod reserved;
mod standing;
mod vetting;

pub use discovery::{Discovered, gitfile_target, text_of};
pub use names::{ANYWHERE, START_UP};
pub use reserved::{clear_draft, draft_name, hold_drafts, is_draft};
pub use standing::{Protection, Standing, VettedFile, shapes_a_repository};
pub use vetting::names_scratch;
