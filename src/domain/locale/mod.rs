//! Operator-facing text in each supported language.
