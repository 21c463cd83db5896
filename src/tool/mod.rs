//! What a feature declares to offer an employee a tool. An entry says once what a model is told and what runs, so
//! the two cannot drift apart. It knows no transport.

mod arguments;
mod entry;
mod reply;

pub use arguments::{Arguments, NOT_AN_OBJECT, NoArguments, compact_size};
pub use entry::{Description, Tool, ToolCall, Work};
pub use reply::{Divisible, IntoReply, Reply};
