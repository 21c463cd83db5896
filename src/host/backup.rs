//! Stores backup.
