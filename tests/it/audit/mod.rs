//! The two logs, and the commands that check and show them.

mod chain;
