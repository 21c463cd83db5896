//! Stores accounts.
