//! The rows about the files that people edit: the settings, the employees and the site's policies.

use std::path::Path;

use super::exam::{Exam, found, some_of};
use super::host::{is_there, metadata, names_in};
use super::report::Finding;
use crate::analysis::{Checker, Subject, Warning, tool_meant_by};
use crate::base::EmployeeName;
use crate::base::text::is_policy_file;
use crate::home::{AgentConfig, Threat};
use crate::oversight::surroundings;
use crate::policy::{Builtin, Engine, Source};

pub(super) fn site(exam: &Exam) -> Vec<Finding> {
    let (config, root) = (exam.settings.config(), exam.home().root());
    if !is_there(root) {
        return vec![found!(exam, Warn, "no-home", home = root.display().to_string())];
    }
    let sections = [
        config.computer_use.as_ref().err(),
        config.permission.as_ref().err(),
        config.audit.as_ref().err(),
        config.notifications.as_ref().err(),
        config.label_minutes.as_ref().err(),
    ];
    let mut causes: Vec<String> = sections.into_iter().flatten().map(ToString::to_string).collect();
    causes.dedup();
    let mut findings: Vec<_> =
        causes.iter().map(|cause| found!(exam, Fail, "setting-invalid", cause = cause)).collect();
    findings.push(match exam.settings.threat_as_written() {
        Ok(Threat::Green) => found!(exam, Pass, "threat-green"),
        Ok(level) => found!(exam, Warn, "threat-raised", level = level.to_string()),
        Err(invalid) => found!(exam, Fail, "setting-invalid", cause = invalid.to_string()),
    });
    findings.extend(["config.toml", "threat_level"].iter().filter_map(|name| misnamed(exam, root, name)));
    findings
}

pub(super) fn employees(exam: &Exam) -> Vec<Finding> {
    let (names, agents) = (exam.settings.employees(), exam.home().agents_dir());
    let mut findings = vec![found!(exam, Pass, "employee-count", count = names.len())];
    for name in &names {
        match exam.settings.agent(name) {
            Some(Err(invalid)) => {
                findings.push(found!(exam, Fail, "agent-invalid", cause = invalid.to_string()))
            }
            Some(Ok(agent)) => findings.extend(misspelt_tools(exam, name, &agent)),
            None => {}
        }
        if let Err(invalid) = exam.settings.credentials(name) {
            findings.push(found!(exam, Fail, "credentials", cause = invalid.to_string()));
        }
    }
    for file in names_in(&exam.home().teams_dir()) {
        let team = file.strip_suffix(".toml").and_then(|name| name.parse().ok());
        match team.map(|team| exam.settings.team_file(&team)) {
            Some(Some(Err(invalid))) => {
                findings.push(found!(exam, Fail, "agent-invalid", cause = invalid.to_string()))
            }
            None if file.to_lowercase().contains(".toml")
                && !file.starts_with('.')
                && !file.ends_with('~') =>
            {
                findings.push(found!(exam, Warn, "team-name", file = file));
            }
            _ => {}
        }
    }
    // A team's fault is each of its members' too.
    let mut told = std::collections::HashSet::new();
    findings.retain(|finding| told.insert(finding.message.clone()));
    for folder in names_in(&agents) {
        match folder.parse::<EmployeeName>() {
            Err(refusal) if is_there(&agents.join(&folder).join("agent.toml")) => {
                findings.push(found!(exam, Warn, "agent-name", folder = folder, cause = refusal.to_string()));
            }
            _ => findings.extend(misnamed(exam, &agents.join(&folder), "agent.toml")),
        }
    }
    findings
}

/// The lists may name other programs' tools too, so only what is nearly one of ours is reported.
fn misspelt_tools(exam: &Exam, name: &EmployeeName, agent: &AgentConfig) -> Vec<Finding> {
    let slip = |typed: &String| {
        let tool = tool_meant_by(typed, &exam.tools)?;
        Some(found!(exam, Warn, "tool-misspelt", name = name.as_str(), typed = typed, tool = tool))
    };
    agent.denied_tools.iter().chain(&agent.allowed_tools).filter_map(slip).collect()
}

pub(super) fn policies(exam: &Exam) -> Vec<Finding> {
    let loaded = exam.settings.policy_files().map_err(|invalid| invalid.to_string()).and_then(|files| {
        let sources: Vec<_> = files.iter().map(|file| Source::new(&file.name, &file.text)).collect();
        Engine::builtin()
            .and_then(|engine| engine.with_tools(exam.settings.servers().schemas())?.with_site(&sources))
            .map_err(|error| error.to_string())
    });
    let mut findings = vec![match &loaded {
        Err(cause) => found!(exam, Fail, "policies-invalid", cause = cause),
        Ok(engine) => {
            let site = engine.rules().iter().filter(|rule| rule.site).count();
            let shadow = engine.rules().iter().filter(|rule| rule.shadow).count();
            found!(
                exam,
                Pass,
                "policies-loaded",
                builtin = engine.rules().len() - site,
                site = site,
                shadow = shadow
            )
        }
    }];
    findings.extend(loaded.ok().and_then(|engine| undone_by_bash(exam, engine)).into_iter().flatten());
    let folder = exam.home().policies_dir();
    let looks_meant = |name: &String| {
        name.to_lowercase().ends_with(".cedar.txt")
            || name != "properties"
                && metadata(&folder.join(name)).is_some_and(|found| found.file_type().is_dir())
    };
    let ignored: Vec<String> =
        names_in(&folder).filter(|name| !is_policy_file(name) && looks_meant(name)).collect();
    if !ignored.is_empty() {
        findings.push(found!(exam, Warn, "policies-ignored", names = some_of(&ignored)));
    }
    findings
}

/// A site's policy can close that way too, so this needs them loaded.
fn undone_by_bash(exam: &Exam, engine: Engine) -> Option<Vec<Finding>> {
    let subject = Subject::new(&Builtin::embedded().schema, engine.into()).ok()?;
    let warnings =
        Checker::new(&subject, &surroundings(&exam.settings), exam.language).ok()?.undone_by_bash();
    let finding = |it: Warning| found!(exam, Warn, "tool-undone", file = it.file, cause = it.message);
    Some(warnings.into_iter().map(finding).collect())
}

/// A file that was meant to be `name` but is not read, since an editor added `.txt` or its case is off.
fn misnamed(exam: &Exam, folder: &Path, name: &str) -> Option<Finding> {
    let is_near = |near: &String| near.to_lowercase().trim_end_matches(".txt") == name;
    let near = names_in(folder).find(is_near).filter(|_| !is_there(&folder.join(name)))?;
    Some(found!(exam, Warn, "misnamed", path = folder.join(near).display().to_string(), name = name))
}
