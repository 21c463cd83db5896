//! A gateway for AI agents in which Cedar decides every action.
//!
//! [`policy`] is the library: it loads policies and decides requests. The rest is the `cedarchest` command.

#![cfg_attr(feature = "internals", allow(missing_docs, reason = "the feature shows private items to tests"))]

mod analysis;
mod audit;
mod backup;
mod base;
mod blobs;
mod clearing;
mod cli;
mod computer;
mod dashboard;
mod doctor;
mod exchange;
mod fleet;
mod gateway;
mod guard;
mod home;
mod hook;
mod http;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals;
mod mcp;
mod network;
mod oversight;
mod people;
pub mod policy;
mod servers;
mod sessions;
mod shell;
mod sql;
mod tool;
mod upkeep;
mod workspaces;

#[doc(hidden)]
pub use cli::main;
