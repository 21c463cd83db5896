//! What every check has to hand, and how it words a finding.

use std::sync::Arc;

use crate::base::locale::Value;

use super::report::{Finding, Status};
use crate::base::Refusal;
use crate::base::locale::Language;
use crate::home::{AgentConfig, Home, Settings};

pub(super) struct Exam {
    pub settings: Arc<Settings>,
    pub language: Language,
    pub tools: Vec<&'static str>,
}

impl Exam {
    pub(super) fn home(&self) -> &Home {
        self.settings.home()
    }

    pub(super) fn any_employee(&self, has: impl Fn(&AgentConfig) -> bool) -> bool {
        let mut agents =
            self.settings.employees().into_iter().filter_map(|name| self.settings.agent(&name)?.ok());
        agents.any(|agent| has(&agent))
    }

    /// The message is `doctor-<code>` and the way to mend it `doctor-<code>-mend`.
    pub(super) fn finding(&self, status: Status, code: &'static str, values: &[(&str, Value)]) -> Finding {
        let say = |suffix| self.language.format(&format!("doctor-{code}{suffix}"), values);
        let mend = (status != Status::Pass).then(|| say("-mend"));
        Finding { code, status, message: say(""), mend, workspace_ids: Vec::new() }
    }
}

/// `found!(exam, Warn, "disk-low", free = 3)`.
macro_rules! found {
    ($exam:expr, $status:ident, $code:expr $(, $name:ident = $value:expr)* $(,)?) => {
        $exam.finding($crate::doctor::report::Status::$status, $code, &[$((stringify!($name), $value.into())),*])
    };
}

pub(crate) use found;

/// A few of `paths`, for a sentence.
pub(super) fn some_of(paths: &[String]) -> String {
    const SHOWN: usize = 5;
    let shown = paths[..paths.len().min(SHOWN)].join(", ");
    if paths.len() > SHOWN { format!("{shown} (+{})", paths.len() - SHOWN) } else { shown }
}

/// A path as one word of a command that the operator may paste.
pub(super) fn quoted(path: &std::path::Path) -> String {
    let path = path.to_string_lossy();
    shlex::try_quote(&path).map_or_else(|_| path.to_string(), String::from)
}

/// A refusal's message without its advice to run the command that is running.
pub(super) fn cause(refusal: &Refusal) -> String {
    let sentences = refusal.message.split_inclusive(". ").filter(|it| !it.contains("`cedarchest doctor`"));
    Some(sentences.collect::<String>().trim_end().to_owned())
        .filter(|cause| !cause.is_empty())
        .unwrap_or_else(|| refusal.message.clone())
}
