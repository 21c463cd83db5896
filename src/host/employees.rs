//! Stores employees.
