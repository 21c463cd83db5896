//! Checks an installation and says how to mend what is wrong.
//!
//! It only looks: nothing in the home is created or changed, and no row depends on another being sound.

mod exam;
mod host;
mod permissions;
mod report;
mod runtimes;
mod servers;
mod settings;
mod stores;
mod workspaces;

use std::sync::Arc;

pub use report::{Report, Status};

use self::exam::Exam;
use self::report::{Finding, ReportRow};
use crate::base::locale::Language;
use crate::home::{Home, Settings};

/// Runs every check. `tools` are the names that an employee's lists can mean.
pub async fn examine(home: Home, language: Language, mut tools: Vec<&'static str>) -> Report {
    let settings = Arc::new(Settings::new(home));
    tools.extend(settings.servers().schemas().map(|(action, _)| action));
    let exam = Exam { settings, language, tools };
    let topics = match permissions::inaccessible(&exam) {
        // Every other row would only repeat this.
        Some(finding) => vec![("permissions", vec![finding])],
        None => topics(&exam).await,
    };
    let row = |(id, findings): (&'static str, Vec<Finding>)| {
        let status = findings.iter().map(|finding| finding.status).max()?;
        Some(ReportRow { id, title: language.format(&format!("doctor-row-{id}"), &[]), status, findings })
    };
    let rows: Vec<ReportRow> = topics.into_iter().filter_map(row).collect();
    Report { status: rows.iter().map(|row| row.status).max().unwrap_or(Status::Pass), rows }
}

/// What stands between an employee and a whole shell on this machine.
pub fn shell_faults(home: Home, language: Language) -> Vec<Finding> {
    let exam = Exam { settings: Arc::new(Settings::new(home)), language, tools: Vec::new() };
    runtimes::runner(&exam, true).into_iter().filter(|finding| finding.status != Status::Pass).collect()
}

async fn topics(exam: &Exam) -> Vec<(&'static str, Vec<Finding>)> {
    let docker = runtimes::docker_if_used(exam).await;
    vec![
        ("workspaces", workspaces::feature(exam, docker.as_ref())),
        ("stored", workspaces::while_off(exam)),
        ("settings", settings::site(exam)),
        ("employees", settings::employees(exam)),
        ("policies", settings::policies(exam)),
        ("servers", servers::check(exam)),
        ("docker", runtimes::docker(exam, docker.as_ref()).await),
        ("sandbox", runtimes::sandbox(exam)),
        ("permissions", permissions::check(exam)),
        ("logs", stores::logs(exam)),
        ("gateway", stores::gateway(exam)),
        ("fleet", stores::fleet(exam)),
    ]
}
