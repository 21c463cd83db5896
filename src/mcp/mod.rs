//! The agents' entrance.
