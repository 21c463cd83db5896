//! The vocabulary.

pub mod account;
pub mod browser;
pub mod injection;
pub mod locale;
pub mod operator;
pub mod shell;
pub mod upkeep;
