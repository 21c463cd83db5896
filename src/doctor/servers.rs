//! Whether each other MCP server could be started, and is as it was pinned. None is started for this.

use std::path::Path;

use super::exam::{Exam, found, some_of};
use super::report::Finding;
use crate::servers::Hindrances;
use crate::shell::rewritable_parts;

pub(super) fn check(exam: &Exam) -> Vec<Finding> {
    let servers = exam.settings.servers();
    let mut findings: Vec<Finding> = servers
        .invalid
        .iter()
        .map(|(_, cause)| found!(exam, Fail, "server-invalid", cause = cause.to_string()))
        .collect();
    for server in servers.all() {
        let (name, launch, before) = (server.name.as_str(), &server.record.launch, findings.len());
        let paths = launch
            .command
            .first()
            .map(Path::new)
            .into_iter()
            .chain(launch.readable.iter().chain(&launch.writable).map(Path::new));
        let gone: Vec<String> =
            paths.filter(|path| !path.exists()).map(|path| path.display().to_string()).collect();
        findings.extend(
            (!gone.is_empty())
                .then(|| found!(exam, Fail, "server-gone", name = name, paths = some_of(&gone))),
        );
        let Hindrances { missing_secrets: missing, changed } = Hindrances::of(exam.home(), server);
        findings.extend(
            (!missing.is_empty())
                .then(|| found!(exam, Fail, "server-secrets", name = name, names = missing.join(", "))),
        );
        let open = rewritable_parts(&exam.settings, launch);
        findings.extend(
            (!open.is_empty())
                .then(|| found!(exam, Fail, "server-rewritable", name = name, paths = some_of(&open))),
        );
        if let Some(tools) = changed {
            findings.push(found!(exam, Warn, "server-changed", name = name, tools = some_of(&tools)));
        }
        if findings.len() == before {
            findings.push(found!(exam, Pass, "server-pinned", name = name, count = server.tools.len()));
        }
    }
    for employee in exam.settings.employees() {
        let agent = exam.settings.agent(&employee).and_then(Result::ok).unwrap_or_default();
        let unknown = agent.servers.iter().filter(|name| servers.get(name.as_str()).is_none());
        findings.extend(unknown.map(|name| {
            found!(exam, Warn, "server-unknown", employee = employee.as_str(), name = name.as_str())
        }));
    }
    findings
}
