//! Questions about policies.
