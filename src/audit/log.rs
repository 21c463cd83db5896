//! Which logs there are, and how much of each is kept.

use serde::Serialize;

/// One of the two logs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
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

    pub(super) fn rotation(self) -> Rotation {
        let file_bytes = 32 << 20;
        match self {
            Self::Decisions => Rotation { file_bytes, rotated_files: 7 },
            Self::Security => Rotation { file_bytes, rotated_files: 31 },
        }
    }
}

/// How much of a log stays on disk.
#[derive(Debug, Clone, Copy)]
pub struct Rotation {
    /// A file is rotated before a row would take it past this size.
    pub file_bytes: u64,
    /// How many rotated files are kept, at least one. Older ones are deleted.
    pub rotated_files: usize,
}
