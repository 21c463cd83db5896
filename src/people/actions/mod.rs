//! What can be done with accounts and employees, each with the request that decides it. They state facts only.

mod accounts;
mod editing;
mod employees;
mod tokens;

pub use accounts::{ChangeAccounts, ListAccounts};
pub use editing::{EditSettings, SettingsEdit, WhoseFile};
pub use employees::{
    ADD_EMPLOYEE, AddEmployee, JOIN_TEAM, JoinTeams, LIST_EMPLOYEES, ListEmployees, NewEmployees,
    REMOVE_EMPLOYEE, REVEAL_TOKEN, RemoveEmployee, RevealToken, SET_SWITCH, SetSwitch,
};
pub use tokens::{ROTATE_TOKEN, RotateToken};
