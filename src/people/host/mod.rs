//! `accounts.json`, and the employees' folders.

pub mod accounts;
pub mod employees;

pub use employees::EmployeeRow;
