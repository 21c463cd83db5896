//! Tests: strangers.
