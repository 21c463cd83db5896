//! Flags text that tries to instruct its reader.
