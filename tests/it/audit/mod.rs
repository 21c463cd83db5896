//! The two logs, and the commands that check and show them.

mod chain;
mod commands;
mod metrics;
mod views;
