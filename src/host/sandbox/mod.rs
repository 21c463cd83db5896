//! Drives the sandbox.
