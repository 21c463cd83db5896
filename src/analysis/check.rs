//! Finds site policies, properties and tool lists that are valid but cannot do what their author meant. A forbid that
//! never matches protects nothing, and nothing else would ever say so.

use cedar_policy::pst::Expr;
use cedar_policy::{ActionConstraint, PolicySet, ValidationMode};
use serde::Serialize;
use unicode_normalization::is_nfc;

use super::compared::{Text, texts};
use super::error::Error;
use super::kind::{Kind, Subject};
use super::other_ways::{OtherWay, Ways};
use super::property::Property;
use super::scene::{condition, condition_of, reads_a_third_entity};
use super::sketch::Sketch;
use super::surroundings::{Surroundings, tool_meant_by};
use super::ways_out::labels_in;
use crate::base::UNTRUSTED;
use crate::base::locale::{Language, say};
use crate::base::masking::SECRET_KINDS;
use crate::home::Preset::{self, DangerFullAccess, ReadOnly, WorkspaceWrite};
use crate::home::{AgentConfig, NO_TOOL};
use crate::policy::{CALL_TOOL, Rule, is_in_group};

const ANNOTATIONS: [&str; 4] = ["id", "reason", "shadow", "label"];
/// Beside `context.path`.
const SHELL_PATHS: [&str; 4] =
    ["context.canRead", "context.pathAndAbove", "context.workdir", "resource.root"];
/// The shell's file tools, each with the modes in which a command does the same.
const FILE_TOOLS: [(&str, &[Preset]); 2] =
    [("read", &[ReadOnly, WorkspaceWrite, DangerFullAccess]), ("write", &[WorkspaceWrite, DangerFullAccess])];

#[derive(Debug, Serialize)]
pub struct Warning {
    /// The id of a policy or a property, or the name of a tool list.
    pub policy: String,
    pub file: String,
    /// A tool list has none.
    pub line: Option<usize>,
    pub message: String,
}

pub struct Checker<'a> {
    subject: &'a Subject,
    surroundings: &'a Surroundings,
    language: Language,
    ways: Ways<'a>,
}

impl<'a> Checker<'a> {
    pub fn new(
        subject: &'a Subject,
        surroundings: &'a Surroundings,
        language: Language,
    ) -> Result<Self, Error> {
        Ok(Self { subject, surroundings, language, ways: Ways::new(subject, surroundings, language)? })
    }

    /// The warnings about the site's policies, those of `properties` that are its own, and its employees' tool lists.
    pub fn warnings(&self, properties: &[Property]) -> Result<Vec<Warning>, Error> {
        let mut warnings = Vec::new();
        let policies = self.subject.engine.rules().iter().filter(|rule| rule.site).map(|rule| (rule, true));
        let claims = properties.iter().filter(|one| one.is_the_sites).map(|one| (&one.rule, false));
        for (rule, decides) in policies.chain(claims) {
            let condition = condition_of(&rule.written)?;
            let mut messages = if decides { self.of_a_policy(rule, &condition)? } else { Vec::new() };
            messages.extend(self.of_names(rule, &condition));
            messages.extend(self.of_paths(rule, &condition));
            let ways = self.ways.around(rule, &condition).into_iter();
            messages.extend(ways.filter(|way| way.defeats).map(|way| way.message));
            messages.dedup();
            let warning = |message| Warning {
                policy: rule.id.clone(),
                file: rule.file.clone(),
                line: Some(rule.line),
                message,
            };
            warnings.extend(messages.into_iter().map(warning));
        }
        warnings.extend(self.misspelt_in_lists());
        warnings.extend(self.undone_by_bash());
        for (name, agent) in &self.surroundings.employees {
            let unknown =
                agent.servers.iter().filter(|server| !self.surroundings.servers.contains_key(server));
            let messages =
                unknown.map(|server| say!(self.language, "check-no-server", name = server.as_str()));
            warnings.extend(messages.map(|message| about_a_list(name.as_str(), "servers", message)));
        }
        Ok(warnings)
    }

    /// What a proof of a site's `property` leaves open.
    pub fn other_ways(&self, property: &Property) -> Result<Vec<OtherWay>, Error> {
        if !property.is_the_sites {
            return Ok(Vec::new());
        }
        Ok(self.ways.around(&property.rule, &condition_of(&property.rule.written)?))
    }

    /// The file tools that are denied to an employee whose commands do the same.
    pub fn undone_by_bash(&self) -> Vec<Warning> {
        let mut warnings = Vec::new();
        for (name, agent) in &self.surroundings.employees {
            for (tool, modes) in FILE_TOOLS {
                if agent.denied_tools.iter().any(|denied| denied == tool)
                    && self.ways.runs_commands(name.as_str(), agent, modes)
                {
                    let message = say!(self.language, &format!("check-bash-can-{tool}"));
                    warnings.push(about_a_list(name.as_str(), "denied_tools", message));
                }
            }
        }
        warnings
    }

    /// The lists may name other programs' tools too, so only what is nearly one of ours is reported.
    fn misspelt_in_lists(&self) -> Vec<Warning> {
        type ToolList = fn(&AgentConfig) -> &[String];
        let (mut warnings, teams) = (Vec::new(), &self.surroundings.team_files);
        let lists: [(&str, ToolList); 2] =
            [("denied_tools", |file| &file.denied_tools), ("allowed_tools", |file| &file.allowed_tools)];
        for (list, tools) in lists {
            for (team, file) in teams {
                let slips = tools(file).iter().filter_map(|typed| self.tool_slip(typed));
                let file = format!("teams/{team}.toml");
                warnings.extend(
                    slips.map(|message| Warning { file: file.clone(), ..about_a_list("", list, message) }),
                );
            }
            for (name, agent) in &self.surroundings.employees {
                let is_a_teams = |tool: &String| {
                    teams.iter().any(|(team, file)| agent.teams.contains(team) && tools(file).contains(tool))
                };
                let complaint = |typed: &String| match typed.as_str() {
                    NO_TOOL => Some(say!(self.language, "check-no-tool-in-common")),
                    _ => self.tool_slip(typed).filter(|_| !is_a_teams(typed)),
                };
                let messages = tools(agent).iter().filter_map(complaint);
                warnings.extend(messages.map(|message| about_a_list(name.as_str(), list, message)));
            }
        }
        warnings
    }

    fn tool_slip(&self, typed: &str) -> Option<String> {
        let tool = tool_meant_by(typed, &self.surroundings.tools)?;
        Some(say!(self.language, "check-tool-misspelt", name = typed, tool = tool))
    }

    fn of_a_policy(&self, rule: &Rule, condition: &Expr) -> Result<Vec<String>, Error> {
        let alone =
            PolicySet::from_policies([rule.written.clone()]).map_err(|e| Error::Facts(e.to_string()))?;
        let validation = self.subject.engine.site_validator().validate(&alone, ValidationMode::Strict);
        let mut messages: Vec<String> = validation.validation_warnings().map(ToString::to_string).collect();
        let unknown = rule.written.annotations().filter(|(name, _)| !ANNOTATIONS.contains(name));
        messages.extend(unknown.map(|(name, _)| say!(self.language, "check-annotation", name = name)));
        if self.kinds_of(rule).any(|kind| reads_a_third_entity(kind, condition)) {
            messages.push(say!(self.language, "check-third-entity"));
        }
        // One in shadow is there to be counted.
        if !rule.forbids && !rule.shadow && rule.label.is_none() {
            messages.extend(self.of_a_permit(rule)?);
        }
        Ok(messages)
    }

    /// The built-in grants give every other action as far as the guardrails let it go.
    fn of_a_permit(&self, rule: &Rule) -> Result<Option<String>, Error> {
        let condition = condition(rule)?;
        let is_a_call = |kind: &Kind| is_in_group(&kind.action, CALL_TOOL);
        if self
            .kinds_of(rule)
            .any(|kind| is_a_call(kind) && Sketch::of(kind).truth(&condition) != Some(false))
        {
            return Ok(None);
        }
        let connect = self.kinds_of(rule).find(|kind| kind.action == "connect");
        let Some(connect) = connect.filter(|kind| Sketch::of(kind).truth(&condition) != Some(false)) else {
            return Ok(Some(say!(self.language, "check-permit-grants-nothing")));
        };
        let forbid = self.ways.refusing(&Sketch::of(connect).alongside(connect, &condition));
        Ok(forbid.map(|forbid| say!(self.language, "check-permit-overruled", policy = forbid.id.as_str())))
    }

    fn of_names(&self, rule: &Rule, condition: &Expr) -> Vec<String> {
        let (language, mut messages) = (self.language, Vec::new());
        for uid in rule.written.entity_literals() {
            let (kind, id) = (uid.type_name().basename(), uid.id().unescaped());
            if kind == "Employee" && !self.surroundings.is_employee(id) {
                messages.push(say!(language, "check-no-employee", name = id));
            } else if kind == "Team" && !self.surroundings.teams.iter().any(|team| team.as_str() == id) {
                messages.push(say!(language, "check-no-team", name = id));
            } else if kind == "Server"
                && !self.surroundings.servers.keys().any(|server| server.as_str() == id)
            {
                messages.push(say!(language, "check-no-server", name = id));
            } else if kind == "Host" && (id.ends_with('.') || !id.is_ascii() || id != id.to_lowercase()) {
                messages.push(say!(language, "check-host-spelling", name = id));
            }
        }
        for tool in texts(condition, &["context.tool", "principal.deniedTools", "principal.allowedTools"]) {
            let name = tool.to_string();
            if tool.has_a_plain_star() {
                messages.push(say!(language, "check-plain-star", text = name));
            } else if !self.surroundings.tools.iter().any(|known| tool.matches(known)) {
                let unknown = || say!(language, "check-no-tool", name = name.as_str());
                messages.push(self.tool_slip(&name).unwrap_or_else(unknown));
            }
        }
        let is_given = |label: &String| {
            label == UNTRUSTED
                || self.subject.engine.rules().iter().any(|it| it.label.as_ref() == Some(label))
        };
        let unknown = labels_in(condition).into_iter().filter(|label| !is_given(label));
        messages.extend(unknown.map(|name| say!(language, "check-no-label", name = name)));
        if rule.label.is_some() && !texts(condition, &["resource.root"]).is_empty() {
            messages.push(say!(language, "check-label-by-root"));
        }
        let unknown = texts(condition, &["context.secrets"]).into_iter().map(|it| it.to_string());
        let unknown = unknown.filter(|kind| !SECRET_KINDS.contains(&kind.as_str()));
        messages.extend(
            unknown
                .map(|name| say!(language, "check-no-secret", name = name, kinds = SECRET_KINDS.join(", "))),
        );
        let unknown = self.subject.engine.unknown_arguments(rule);
        messages.extend(unknown.into_iter().map(|name| say!(language, "check-no-argument", name = name)));
        if !is_nfc(&rule.text) {
            messages.push(say!(language, "check-not-nfc"));
        }
        messages
    }

    /// Each path has to fit one of the rule's actions. Where the rule lists its actions, each of them needs a path too.
    fn of_paths(&self, rule: &Rule, condition: &Expr) -> Vec<String> {
        let mut kinds: Vec<&Kind> = self.kinds_of(rule).filter(|kind| kind.has_path()).collect();
        kinds.retain(|kind| Sketch::of(kind).truth(condition) != Some(false));
        let fits = |path: &Text, kind: &Kind| path.can_be_the_path_of(kind, self.surroundings);
        let complain = |path: &Text, of_a_workspace: bool| {
            let key = match (path.has_a_plain_star(), of_a_workspace) {
                (true, _) => "check-plain-star",
                (_, true) => "check-workspace-path",
                (_, false) => "check-shell-path",
            };
            say!(self.language, key, text = path.to_string())
        };
        let paths = texts(condition, &["context.path"]);
        let lists_its_actions = !matches!(rule.written.action_constraint(), ActionConstraint::Any);
        let mut messages = Vec::new();
        for path in &paths {
            let fits_none = path.has_a_plain_star() || !kinds.iter().any(|kind| fits(path, kind));
            let is_left_out = |kind: &Kind| lists_its_actions && !paths.iter().any(|any| fits(any, kind));
            for of_a_workspace in [true, false] {
                let mut such = kinds.iter().filter(|kind| kind.has_workspace_path() == of_a_workspace);
                if such.any(|kind| fits_none || is_left_out(kind)) {
                    messages.push(complain(path, of_a_workspace));
                }
            }
        }
        let others = texts(condition, &SHELL_PATHS);
        let unfit = others.iter().filter(|path| path.has_a_plain_star() || !path.can_be_a_shell_path());
        messages.extend(unfit.map(|path| complain(path, false)));
        messages
    }

    fn kinds_of<'r>(&'r self, rule: &'r Rule) -> impl Iterator<Item = &'a Kind> {
        self.subject.kinds.iter().filter(|kind| kind.site_binds && kind.is_in_scope(&rule.policy))
    }
}

impl Warning {
    /// The file, with the line if there is one.
    pub fn place(&self) -> String {
        self.line.map_or_else(|| self.file.clone(), |line| format!("{}:{line}", self.file))
    }
}

fn about_a_list(employee: &str, list: &str, message: String) -> Warning {
    Warning { policy: list.to_owned(), file: format!("agents/{employee}/agent.toml"), line: None, message }
}
