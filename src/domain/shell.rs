//! Presets and what a shell is asked to do.
