//! The accounts use cases.

#[derive(Default)]
pub struct Accounts;
