//! The agents' entrance: MCP over Streamable HTTP, and over stdio through a bridge.
//!
//! ```text
//! client ── stdio ── bridge ── dial ──▶ listener ─▶ upgrade ─┐
//! client ──────────── HTTP ───────────▶ listener ─▶ http ────┴▶ handler ─▶ tools ─▶ gateway
//! ```
//!
//! Who is calling comes from the bearer token alone. Nothing here decides what a caller may do: these files
//! only bound what a caller can cost.

mod allowance;
pub mod bridge;
pub mod client;
pub mod dial;
mod handler;
mod http;
mod identity;
pub mod listener;
mod message;
pub mod rebinding;
pub mod tools;
mod upgrade;

pub use message::{MAX_BYTES as MAX_MESSAGE_BYTES, check_shape};

pub fn tool_names() -> Vec<&'static str> {
    tools::all().iter().map(|tool| tool.name).collect()
}
