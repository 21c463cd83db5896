//! The shell use cases.
