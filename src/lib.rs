//! A gateway for AI agents in which Cedar decides every action.

#[doc(hidden)]
pub mod analysis;
#[doc(hidden)]
pub mod audit;
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod config;
#[doc(hidden)]
pub mod dashboard;
#[doc(hidden)]
pub mod doctor;
#[doc(hidden)]
pub mod domain;
#[doc(hidden)]
pub mod gateway;
#[doc(hidden)]
pub mod host;
#[doc(hidden)]
pub mod mcp;
pub mod policy;
