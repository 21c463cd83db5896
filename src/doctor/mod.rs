//! Finds what is wrong with a home.
