//! The one integration test binary: a module per feature.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a test fails by panicking")]

mod analysis;
mod audit;
mod backup;
mod browser;
mod clients;
mod dashboard;
mod doctor;
mod fleet;
mod floods;
mod hook;
mod injection;
mod labels;
mod layers;
mod manual;
mod mcp;
mod operators;
mod servers;
mod settings;
mod shell;
mod strangers;
mod support;
mod workspaces;
