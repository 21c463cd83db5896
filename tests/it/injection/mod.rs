//! Tests: injection.
