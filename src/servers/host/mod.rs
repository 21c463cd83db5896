//! The servers' files, and the MCP client that speaks to one over pipes or HTTP.

mod client;
mod files;
mod http;
mod lines;
mod paths;
mod screening;

pub use client::{MAX_CALLS, ServerClient, ServerFault};
pub use files::ServerStore;
pub use paths::{find_program, is_there, real_path};
