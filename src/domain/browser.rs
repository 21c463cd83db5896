//! What a browser is asked to do.
