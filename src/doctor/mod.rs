//! Checks an installation and says how to mend what is wrong.
//!
//! It only looks: nothing in the home is created or changed, and no row depends on another being sound.

mod permissions;
mod runtimes;
mod settings;
mod stores;
mod workspaces;

use std::sync::Arc;

use serde::Serialize;

use crate::config::{AgentConfig, Home, Settings};
use crate::domain::WorkspaceId;
use crate::domain::locale::{Language, Value};

/// How a check went; the worst finding decides a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Pass,
    Warn,
    Fail,
}

/// One thing that was found.
#[derive(Debug, Serialize)]
pub struct Finding {
    /// The same in every language.
    pub code: &'static str,
    pub status: Status,
    pub message: String,
    /// What to do about it. Every warning and failure has this.
    pub mend: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub workspace_ids: Vec<WorkspaceId>,
}

/// The findings about one topic.
#[derive(Debug, Serialize)]
pub struct Row {
    pub id: &'static str,
    pub title: String,
    pub status: Status,
    pub findings: Vec<Finding>,
}

/// Everything that was checked.
#[derive(Debug, Serialize)]
pub struct Report {
    pub status: Status,
    pub rows: Vec<Row>,
}

/// Runs every check. `tools` are the names that an employee's lists can mean.
pub async fn examine(home: Home, language: Language, tools: Vec<&'static str>) -> Report {
    let exam = Exam { settings: Arc::new(Settings::new(home)), language, tools };
    let topics = match permissions::inaccessible(&exam) {
        // Every other row would only repeat this.
        Some(finding) => vec![("permissions", vec![finding])],
        None => topics(&exam).await,
    };
    let row = |(id, findings): (&'static str, Vec<Finding>)| {
        let status = findings.iter().map(|finding| finding.status).max()?;
        Some(Row { id, title: language.format(&format!("doctor-row-{id}"), &[]), status, findings })
    };
    let rows: Vec<Row> = topics.into_iter().filter_map(row).collect();
    Report { status: rows.iter().map(|row| row.status).max().unwrap_or(Status::Pass), rows }
}

async fn topics(exam: &Exam) -> Vec<(&'static str, Vec<Finding>)> {
    let docker = runtimes::probe_docker(exam).await;
    vec![
        ("workspaces", workspaces::feature(exam, docker.as_ref())),
        ("stored", workspaces::while_off(exam)),
        ("settings", settings::site(exam)),
        ("employees", settings::employees(exam)),
        ("policies", settings::policies(exam)),
        ("docker", runtimes::docker(exam, docker.as_ref())),
        ("sandbox", runtimes::sandbox(exam)),
        ("permissions", permissions::check(exam)),
        ("logs", stores::logs(exam)),
        ("gateway", stores::gateway(exam)),
    ]
}

struct Exam {
    settings: Arc<Settings>,
    language: Language,
    tools: Vec<&'static str>,
}

impl Exam {
    fn home(&self) -> &Home {
        self.settings.home()
    }

    fn any_employee(&self, has: impl Fn(&AgentConfig) -> bool) -> bool {
        let mut agents =
            self.settings.employees().into_iter().filter_map(|name| self.settings.agent(&name)?.ok());
        agents.any(|agent| has(&agent))
    }

    /// The message is `doctor-<code>` and the way to mend it `doctor-<code>-mend`.
    fn finding(&self, status: Status, code: &'static str, values: &[(&str, Value)]) -> Finding {
        let say = |suffix| self.language.format(&format!("doctor-{code}{suffix}"), values);
        let mend = (status != Status::Pass).then(|| say("-mend"));
        Finding { code, status, message: say(""), mend, workspace_ids: Vec::new() }
    }
}

/// `found!(exam, Warn, "disk-low", free = 3)`.
macro_rules! found {
    ($exam:expr, $status:ident, $code:expr $(, $name:ident = $value:expr)* $(,)?) => {
        $exam.finding($crate::doctor::Status::$status, $code, &[$((stringify!($name), $value.into())),*])
    };
}
use found;

/// A few of `paths`, for a sentence.
fn some_of(paths: &[String]) -> String {
    const SHOWN: usize = 5;
    let shown = paths[..paths.len().min(SHOWN)].join(", ");
    if paths.len() > SHOWN { format!("{shown} (+{})", paths.len() - SHOWN) } else { shown }
}

/// A path as one word of a command that the operator may paste.
fn quoted(path: &std::path::Path) -> String {
    let path = path.to_string_lossy();
    shlex::try_quote(&path).map_or_else(|_| path.to_string(), String::from)
}
