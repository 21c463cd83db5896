//! Files that cedarchest did not write: saved by people's editors, or left by another version.

mod fuzzed;
mod fuzzed_state;
mod newer;
mod older;
mod older_state;
mod saved;
