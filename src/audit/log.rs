//! Which logs there are.

use std::io;

use serde::Serialize;

/// One of the two logs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Log {
    /// Every decision, with the facts to replay it.
    Decisions,
    /// Operator actions, approvals, refusals and sign-ins.
    Security,
}

impl Log {
    /// Both logs.
    pub const ALL: [Self; 2] = [Self::Decisions, Self::Security];

    pub(super) fn stem(self) -> &'static str {
        match self {
            Self::Decisions => "decisions",
            Self::Security => "security_audit",
        }
    }

    /// The name, in the home, of the file that rows are appended to.
    pub fn file_name(self) -> String {
        format!("{}.jsonl", self.stem())
    }

    /// Names the file but not the home, since an agent may be shown the error.
    pub(super) fn naming(self, error: &io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("{}: {error}", self.file_name()))
    }
}
