//! Names and ids. Each is checked when it is parsed, so each is safe as a file name.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::refusal::{Code, Refusal};
use super::secret::{random_hex, sha256_hex};
use super::text::excerpt;

macro_rules! checked_text {
    ($(#[$doc:meta])* $name:ident, $valid:expr, $advice:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
#[allow(dead_code, reason = "not every kind of name needs it")]
pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = Refusal;

            fn try_from(text: String) -> Result<Self, Refusal> {
                if $valid(&text) {
                    return Ok(Self(text));
                }
                Err(Refusal::new(Code::InvalidArguments, format!("{} is not {}", excerpt(&text), $advice)))
            }
        }

        impl FromStr for $name {
            type Err = Refusal;

            fn from_str(text: &str) -> Result<Self, Refusal> {
                text.to_owned().try_into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

macro_rules! random_id {
    ($(#[$doc:meta])* $name:ident, $prefix:literal, $advice:literal) => {
        checked_text!($(#[$doc])* $name, |text: &str| is_random_id(text, $prefix), $advice);

        impl $name {
            pub fn random() -> Self {
                Self(format!("{}{}", $prefix, random_hex::<16>()))
            }
        }
    };
}

checked_text!(
    /// The name of an employee's folder under `agents/`.
    EmployeeName,
    is_employee_name,
    "an employee name. Use up to 64 ASCII letters, digits, `-` and `_`, starting with a letter or a digit."
);
checked_text!(
    /// The name of a file under `teams/`, without `.toml`.
    TeamName,
    is_employee_name,
    "a team's name. Use up to 64 ASCII letters, digits, `-` and `_`, starting with a letter or a digit."
);
checked_text!(
    /// The name of a file under `servers/`, without `.json`. It ends where the first `__` of a tool's name begins.
    ServerName,
    |text: &str| is_employee_name(text)
        && text.len() <= 32
        && !text.contains(|c: char| c.is_ascii_uppercase())
        && !format!("{text}_").contains("__"),
    "a server's name. Use up to 32 lower-case ASCII letters, digits, `-` and single `_` between them."
);
checked_text!(
    /// Its first 16 digits name the store of its root's checkpoints.
    CheckpointId,
    |text: &str| is_random_id(text, "cp-"),
    "a checkpoint's id, which is `cp-` and 32 hex digits. Take one from the list of checkpoints."
);
random_id!(
    WorkspaceId,
    "ws-",
    "a workspace id, which is `ws-` and 32 hex digits. Take one from the list of workspaces."
);
random_id!(
    /// A computer session.
    SessionId,
    "cs-",
    "a computer session's id, which is `cs-` and 32 hex digits. Take one from the list of sessions."
);
random_id!(
    /// One run of one gateway.
    InstanceId,
    "gw-",
    "a gateway's id."
);

random_id!(
    ShellSessionId,
    "sh-",
    "a shell session's id, which is `sh-` and 32 hex digits. The `permission` tool shows it."
);

impl ShellSessionId {
    /// The same id whenever this employee presents this key.
    pub fn for_key(employee: &EmployeeName, key: &str) -> Self {
        Self(format!("sh-{:.32}", sha256_hex(format!("{employee}/{key}"))))
    }
}

fn is_random_id(text: &str, prefix: &str) -> bool {
    text.strip_prefix(prefix).is_some_and(|digits| {
        digits.len() == 32 && digits.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'))
    })
}

fn is_employee_name(text: &str) -> bool {
    text.len() <= 64
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.bytes().all(|b| b.is_ascii_alphanumeric() || matches!(b, b'-' | b'_'))
}
