//! Installs site policies.
