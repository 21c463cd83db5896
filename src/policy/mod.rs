//! Decides requests.
