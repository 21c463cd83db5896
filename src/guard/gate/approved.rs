//! A person's yes, as a value. Only the gate can make one that is true.

use schemars::JsonSchema;
use serde::Serialize;

/// An Admin has approved this very request.
#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
pub struct Approved(pub(super) bool);

/// The person at the MCP client has.
#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
pub struct ClientApproved(pub(super) bool);

impl Approved {
    pub fn is_given(self) -> bool {
        self.0
    }

    #[cfg(test)]
    pub fn in_a_test() -> Self {
        Self(true)
    }
}
