//! Dashboard accounts.
