//! `accounts.json`, and the employees' folders.

pub mod accounts;
pub mod employees;
pub mod tokens;

pub use employees::EmployeeRow;
