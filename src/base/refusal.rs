//! The one way in which a request fails: a stable code, and a sentence with the cause and the next step.

use std::fmt::Display;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString, IntoStaticStr};

use super::locale::{Language, say};
use super::reach::Asking;

/// Why a request failed. When several guardrails match, the code that stands first here is reported.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    EnumIter,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "docs/tools.md has the table of codes")]
pub enum Code {
    NotFound,
    Unauthorized,
    Suspended,
    AgentIdentity,
    Forbidden,
    ToolDenied,
    Disabled,
    ToolChanged,
    Revoked,
    Expired,
    ThreatLevel,
    NoSession,
    SessionActive,
    SessionPaused,
    LeaseLost,
    LeaseHeld,
    WrongState,
    Conflict,
    WorkspaceLimit,
    QuotaExceeded,
    DiskLow,
    ActionLimit,
    Busy,
    Throttled,
    HostDenied,
    AcknowledgementRequired,
    PolicyDenied,
    SandboxDenied,
    ApprovalRequired,
    PolicyInvalid,
    ApprovalRejected,
    ApprovalPending,
    ApprovalUnavailable,
    InvalidArguments,
    InvalidPath,
    TooLarge,
    NotText,
    PathConflict,
    RevisionConflict,
    HistoryGone,
    NoMatch,
    AmbiguousMatch,
    SandboxUnavailable,
    RuntimeUnavailable,
    GatewayUnavailable,
    ServerUnavailable,
    BrowserFailed,
    NavigationFailed,
    StaleRef,
    TimedOut,
    Cancelled,
    LogUnavailable,
    StorageFailed,
    DatabaseUnavailable,
    Internal,
}

/// A request that was refused or that failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Refusal {
    /// What a program matches on.
    pub code: Code,
    /// The cause and the next step.
    pub message: String,
    /// The `@id`s of the policies that decided, the one whose reason is given first.
    #[serde(default)]
    pub policies: Vec<String>,
    /// Whether a person's approval would turn this refusal into a permit.
    #[serde(skip)]
    pub ask: bool,
    /// Whether a yes from the person at the MCP client would do as well.
    #[serde(skip)]
    pub(crate) client_may_answer: bool,
    /// What that person would be saying yes to.
    #[serde(skip)]
    pub(crate) asking: Option<Box<Asking>>,
    /// `message` in Traditional Chinese, if it is meant for an operator and no policy gave it.
    #[serde(skip)]
    pub(crate) chinese: Option<String>,
}

/// The one way to word a refusal for an operator, from a message of `src/locales/`:
/// `refusal!(Conflict, "agent-exists", name = n)`. It carries both languages, so whoever refuses need not know who
/// will read it.
macro_rules! refusal {
    ($code:ident, $($message:tt)+) => {
        $crate::base::Refusal::worded($crate::base::Code::$code, &|language| $crate::base::locale::say!(language, $($message)+))
    };
}
pub(crate) use refusal;

impl Refusal {
    /// A refusal that no policy decided.
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            policies: Vec::new(),
            ask: false,
            client_may_answer: false,
            asking: None,
            chinese: None,
        }
    }

    /// What [`refusal!`] expands to.
    pub(crate) fn worded(code: Code, words: &dyn Fn(Language) -> String) -> Self {
        Self { chinese: Some(words(Language::Chinese)), ..Self::new(code, words(Language::English)) }
    }

    /// As [`refusal!`], for a message that has this refusal's own text as its `$cause`.
    pub(crate) fn within(&self, key: &str) -> Self {
        Self::worded(self.code, &|language| say!(language, key, cause = self.text(language)))
    }

    /// The message in `language`, or in English if there is no translation.
    pub(crate) fn text(&self, language: Language) -> String {
        let translated = self.chinese.clone().filter(|_| language == Language::Chinese);
        translated.unwrap_or_else(|| language.refusal(&self.policies, &self.message))
    }

    /// The one answer for whatever is absent or hidden, so that the two cannot be told apart.
    pub(crate) fn not_found() -> Self {
        Self::new(
            Code::NotFound,
            "There is no such workspace or file. List the workspaces to see what there is.",
        )
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::InvalidArguments, message)
    }

    /// `doing` completes "Could not …".
    pub(crate) fn storage(doing: impl Display, cause: impl Display) -> Self {
        let message =
            format!("Could not {doing}: {cause}. An operator can look into it with `cedarchest doctor`.");
        Self::new(Code::StorageFailed, message)
    }

    pub(crate) fn cancelled() -> Self {
        Self::new(Code::Cancelled, "The call was cancelled.")
    }
}
