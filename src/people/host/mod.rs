//! `accounts.json`, the employees' folders and the teams' files.

pub mod accounts;
pub mod editing;
pub mod employees;
pub mod sign_ins;
pub mod tokens;

pub use employees::{EmployeeRow, TeamRow};
