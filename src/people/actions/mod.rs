//! What can be done with accounts and employees, each with the request that decides it. They state facts only.

mod accounts;
mod employees;
mod tokens;

pub use accounts::{ChangeAccounts, ListAccounts};
pub use employees::{
    ADD_EMPLOYEE, AddEmployee, LIST_EMPLOYEES, ListEmployees, NewEmployee, REMOVE_EMPLOYEE, REVEAL_TOKEN,
    RemoveEmployee, RevealToken, SET_SWITCH, SetSwitch,
};
pub use tokens::{ROTATE_TOKEN, RotateToken};
