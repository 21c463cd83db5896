//! The home's layout and files.
