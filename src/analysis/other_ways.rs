//! Finds the other ways to an effect that a site's rule or property binds, and whether each is closed too.
//!
//! A way is closed for an employee by its settings, or by a `forbid` that refuses it wherever the rule applies. Nothing
//! here decides a request, and a way that cannot be shown closed is reported.

use std::path::{Path, PathBuf};

use cedar_policy::pst::Expr;
use serde::Serialize;

use super::compared::{Text, alternatives, texts};
use super::error::Error;
use super::kind::{Kind, Subject};
use super::scene::{anywhere, condition_of, path};
use super::sketch::{Sketch, conjuncts};
use super::surroundings::Surroundings;
use super::ways_out::forgotten;
use crate::base::TeamName;
use crate::base::locale::{Language, say};
use crate::home::Preset::{DangerFullAccess, ReadOnly, WorkspaceWrite};
use crate::home::{AgentConfig, Preset, ServerLaunch};
use crate::policy::{CALL_TOOL, Rule, is_in_group};

const MAX_NAMES_SHOWN: usize = 5;
const FILE: [&str; 2] = ["context.path", "context.pathAndAbove"];

#[derive(Clone, Debug, Serialize)]
pub struct OtherWay {
    /// The action that is not bound, unless it is the same one by another tool or in other words.
    pub action: Option<&'static str>,
    /// Whether it undoes the rule. Otherwise it only marks where the rule ends.
    pub defeats: bool,
    /// Those to whom it is open; empty where that does not depend on the home's employees.
    pub employees: Vec<String>,
    /// What it does, and what would close it.
    pub message: String,
}

struct Way {
    /// The action that a rule binds, and a tool that asks for it.
    bound: (&'static str, &'static str),
    through: Through,
    defeats: bool,
    message: &'static str,
}

#[derive(Clone, Copy)]
enum Through {
    /// `exec`, in any of these modes.
    Command(&'static [Preset]),
    Action(&'static str),
    /// Another MCP server that was given these files.
    Server(fn(&ServerLaunch) -> Vec<PathBuf>),
}

const FULL_ACCESS: Through = Through::Command(&[DangerFullAccess]);
const READ_FILE: (&str, &str) = ("read_file", "read");
const WRITE_FILE: (&str, &str) = ("write_file", "write");
const READ: (&str, &str) = ("read", "computer_workspace_read");
const WRITE: (&str, &str) = ("write", "computer_workspace_write");
const REMOVE: (&str, &str) = ("remove", "computer_workspace_remove");

/// Of two ways through the same action, the first that is open is told. A workspace's mount is none: no tool reads it,
/// and the browser can neither enter its folder nor open a `file:` URL.
const WAYS: [Way; 13] = [
    Way::defeating(READ_FILE, Through::Command(&[ReadOnly, WorkspaceWrite]), "way-command-reads"),
    Way::defeating(WRITE_FILE, Through::Command(&[WorkspaceWrite]), "way-command-writes"),
    Way::defeating(READ_FILE, FULL_ACCESS, "way-full-access-files"),
    Way::defeating(WRITE_FILE, FULL_ACCESS, "way-full-access-files"),
    Way::defeating(("connect", "bash"), FULL_ACCESS, "way-full-access-connects"),
    Way::defeating(
        READ_FILE,
        Through::Server(|it| [&it.readable[..], &it.writable].concat()),
        "way-server-files",
    ),
    Way::defeating(WRITE_FILE, Through::Server(|it| it.writable.clone()), "way-server-files"),
    Way::bounding(READ, FULL_ACCESS, "way-full-access-home"),
    Way::bounding(WRITE, FULL_ACCESS, "way-full-access-home"),
    Way::bounding(REMOVE, FULL_ACCESS, "way-full-access-home"),
    Way::bounding(READ, Through::Action("list"), "way-list"),
    Way::bounding(WRITE, Through::Action("remove"), "way-remove"),
    Way::bounding(REMOVE, Through::Action("write"), "way-write"),
];

/// What reads a file without the `read_file` that a `@label` policy waits for.
const PAST_A_LABEL: [Way; 2] = [
    Way::defeating(
        READ_FILE,
        Through::Command(&[ReadOnly, WorkspaceWrite, DangerFullAccess]),
        "way-label-command",
    ),
    Way::defeating(
        READ_FILE,
        Through::Server(|it| [&it.readable[..], &it.writable].concat()),
        "way-label-server",
    ),
];

/// The facts that tell how something is asked for, and not what it does.
const WORDINGS: [(&str, &str); 2] = [("command", "way-other-words"), ("tool", "way-other-tool")];

impl Way {
    const fn defeating(bound: (&'static str, &'static str), through: Through, message: &'static str) -> Self {
        Self { bound, through, defeats: true, message }
    }

    const fn bounding(bound: (&'static str, &'static str), through: Through, message: &'static str) -> Self {
        Self { bound, through, defeats: false, message }
    }

    fn action(&self) -> &'static str {
        match self.through {
            Through::Command(_) => "exec",
            Through::Action(action) => action,
            Through::Server(_) => CALL_TOOL,
        }
    }
}

/// A `forbid`, with its condition as it was written.
struct Forbid<'a> {
    rule: &'a Rule,
    condition: Expr,
}

pub(super) struct Ways<'a> {
    subject: &'a Subject,
    surroundings: &'a Surroundings,
    language: Language,
    /// The site's, but for those in shadow.
    forbids: Vec<Forbid<'a>>,
}

impl<'a> Ways<'a> {
    pub fn new(
        subject: &'a Subject,
        surroundings: &'a Surroundings,
        language: Language,
    ) -> Result<Self, Error> {
        let rules = subject.engine.rules().iter().filter(|rule| rule.site && rule.forbids && !rule.shadow);
        let forbids = rules.map(|rule| Ok(Forbid { rule, condition: condition_of(&rule.written)? }));
        Ok(Self { subject, surroundings, language, forbids: forbids.collect::<Result<_, Error>>()? })
    }

    /// The ways around `rule`, whose condition is `condition`, that are open.
    pub fn around(&self, rule: &Rule, condition: &Expr) -> Vec<OtherWay> {
        let own = Forbid { rule, condition: condition.clone() };
        if let Some(label) = &rule.label {
            let labels_it = |way: &&Way| {
                let mut alike = self
                    .subject
                    .engine
                    .rules()
                    .iter()
                    .filter(|it| !it.shadow && it.label.as_ref() == Some(label));
                alike.any(|it| {
                    self.subject
                        .kinds
                        .iter()
                        .any(|kind| is_in_group(&kind.action, way.action()) && self.can_label(kind, it))
                })
            };
            return PAST_A_LABEL
                .iter()
                .filter(|way| !labels_it(way))
                .filter_map(|way| self.if_open(way, &own))
                .collect();
        } else if !rule.forbids {
            return Vec::new();
        }
        let mut open: Vec<(&Way, OtherWay)> = Vec::new();
        for way in &WAYS {
            let tells_it = |(told, _): &(&Way, OtherWay)| {
                told.message == way.message || (told.bound, told.action()) == (way.bound, way.action())
            };
            if !open.iter().any(tells_it) {
                open.extend(self.if_open(way, &own).map(|found| (way, found)));
            }
        }
        let reads =
            |fact| anywhere(condition, |part| path(part).is_some_and(|path| path == ["context", fact]));
        let wordings = WORDINGS.iter().filter(|(fact, _)| reads(*fact)).map(|(fact, message)| OtherWay {
            action: None,
            // Whoever names a path means the file, which other tools reach.
            defeats: *fact == "tool" && reads("path"),
            employees: Vec::new(),
            message: say!(self.language, message),
        });
        let others: Vec<_> = self.forbids.iter().map(|it| (it.rule, &it.condition)).collect();
        let out = forgotten(self.subject, self.surroundings, (rule, condition), &others).into_iter().map(
            |(way, defeats)| OtherWay {
                action: Some(way.action),
                defeats,
                employees: Vec::new(),
                message: say!(self.language, way.message),
            },
        );
        // A rule on labels is told of Full access once, among the ways out.
        open.retain(|(way, _)| !rule.reads_labels() || way.bound.0 != "connect");
        open.into_iter().map(|(_, found)| found).chain(out).chain(wordings).collect()
    }

    fn can_label(&self, kind: &Kind, rule: &Rule) -> bool {
        kind.is_in_scope(&rule.policy)
            && condition_of(&rule.written).is_ok_and(|it| Sketch::of(kind).truth(&it) != Some(false))
    }

    /// Whether the employee can run a command in one of `modes`, under some circumstances.
    pub fn runs_commands(&self, name: &str, agent: &AgentConfig, modes: &[Preset]) -> bool {
        let Some(exec) = self.subject.kind_named("exec") else { return false };
        modes.iter().filter(|mode| has_bash(agent, **mode)).any(|mode| {
            let mode = mode.to_string();
            let known = known(Some(name), Some("bash"), Some(&mode));
            self.refusing(&Sketch { known, teams: Some(&agent.teams), ..Sketch::of(exec) }).is_none()
        })
    }

    /// A site's `forbid` that is sure to refuse the request.
    pub fn refusing(&self, sketch: &Sketch) -> Option<&Rule> {
        self.forbids.iter().find(|forbid| forbid.refuses(sketch)).map(|forbid| forbid.rule)
    }

    fn if_open(&self, way: &Way, own: &Forbid) -> Option<OtherWay> {
        let (bound, other) = (self.subject.kind_named(way.bound.0)?, self.subject.kind_named(way.action())?);
        if !bound.is_in_scope(&own.rule.policy) || !self.can_match_a_path(bound, &own.condition) {
            return None;
        }
        let is_open = |who: Option<(&str, &[TeamName])>, mode: Option<Preset>| {
            let (name, teams) = who.unzip();
            let mode = mode.map(|mode| mode.to_string());
            let facts = |tool| known(name, tool, mode.as_deref());
            let applies =
                Sketch { known: facts(Some(way.bound.1)), teams, ..Sketch::of(bound) }.truth(&own.condition);
            let sketch = Sketch { known: facts(mode.as_ref().and(Some("bash"))), teams, ..Sketch::of(other) };
            let sketch = sketch.alongside(bound, &own.condition);
            applies != Some(false) && !own.refuses(&sketch) && self.refusing(&sketch).is_none()
        };
        let hide = bound.has_path().then(|| hide_entries(&own.condition)).flatten();
        let staff = &self.surroundings.employees;
        // A rule may be written before those whom it is for.
        let is_for_the_future = way.defeats
            && (staff.is_empty() || bound.has_path() && !staff.iter().any(|(_, agent)| agent.shell));
        let employees: Vec<String> = match way.through {
            Through::Action(_) => is_open(None, None).then(Vec::new)?,
            Through::Server(given) => {
                // A pattern can match in any folder.
                let meets = |folder: &PathBuf, entry: &String| {
                    let plain = entry.split('*').next().unwrap_or_default();
                    Path::new(entry).starts_with(folder) || folder.to_string_lossy().starts_with(plain)
                };
                let reaches = |agent: &AgentConfig, folder: &PathBuf| {
                    hide.as_ref()
                        .is_none_or(|all| all.iter().any(|one| meets(folder, one) && !hides(agent, one)))
                };
                let gets_by = |agent: &AgentConfig| {
                    let mut servers =
                        agent.servers.iter().filter_map(|name| self.surroundings.servers.get(name));
                    servers.any(|launch| given(launch).iter().any(|folder| reaches(agent, folder)))
                };
                let open = staff.iter().filter(|(name, agent)| {
                    gets_by(agent) && is_open(Some((name.as_str(), &agent.teams)), None)
                });
                Some(open.map(|(name, _)| name.to_string()).collect::<Vec<_>>())
                    .filter(|open| !open.is_empty())?
            }
            Through::Command(modes) if is_for_the_future => {
                modes.iter().any(|mode| is_open(None, Some(*mode))).then(Vec::new)?
            }
            Through::Command(modes) => {
                let gets_by = |name: &str, agent: &AgentConfig, mode: Preset| {
                    let is_hidden = hide.as_ref().is_some_and(|all| all.iter().all(|one| hides(agent, one)));
                    has_bash(agent, mode)
                        && (mode == DangerFullAccess || !is_hidden)
                        && is_open(Some((name, &agent.teams)), Some(mode))
                };
                let open = staff
                    .iter()
                    .filter(|(name, agent)| modes.iter().any(|mode| gets_by(name.as_str(), agent, *mode)));
                Some(open.map(|(name, _)| name.to_string()).collect::<Vec<_>>())
                    .filter(|open| !open.is_empty())?
            }
        };
        let hide = hide.map_or_else(|| "hide".to_owned(), |entries| format!("hide = {entries:?}"));
        let mut message = say!(self.language, way.message, hide = hide);
        if !employees.is_empty() {
            let mut names = employees[..employees.len().min(MAX_NAMES_SHOWN)].join(", ");
            names.extend((employees.len() > MAX_NAMES_SHOWN).then_some(", …"));
            message = say!(self.language, "way-open-to", way = message, names = names);
        }
        Some(OtherWay { action: Some(way.action()), defeats: way.defeats, employees, message })
    }

    /// A rule that leaves its action open is about the kind of path that it spells.
    fn can_match_a_path(&self, kind: &Kind, condition: &Expr) -> bool {
        let paths = texts(condition, &["context.path"]);
        !kind.has_path()
            || paths.is_empty()
            || paths.iter().any(|path| path.can_be_the_path_of(kind, self.surroundings))
    }
}

impl Forbid<'_> {
    fn refuses(&self, sketch: &Sketch) -> bool {
        sketch.kind.is_in_scope(&self.rule.policy) && sketch.truth(&self.condition) == Some(true)
    }
}

fn known<'a>(
    name: Option<&'a str>,
    tool: Option<&'a str>,
    mode: Option<&'a str>,
) -> Vec<(&'static str, &'a str)> {
    let facts =
        [("principal", name), ("context.tool", tool), ("context.mode", mode), ("context.via", Some("shell"))];
    facts.into_iter().filter_map(|(fact, value)| Some((fact, value?))).collect()
}

fn has_bash(agent: &AgentConfig, mode: Preset) -> bool {
    let names_it = |list: &[String]| list.iter().any(|tool| tool == "bash");
    let is_listed = agent.allowed_tools.is_empty() || names_it(&agent.allowed_tools);
    agent.shell && is_listed && !names_it(&agent.denied_tools) && mode <= agent.widest_preset()
}

/// What `hide` would have to list to cover every file that `condition` is about.
fn hide_entries(condition: &Expr) -> Option<Vec<String>> {
    let entries = |part| alternatives(part, &FILE)?.iter().map(Text::as_hidden).collect();
    conjuncts(condition).into_iter().find_map(entries)
}

fn hides(agent: &AgentConfig, entry: &str) -> bool {
    agent.hide.iter().any(|hidden| {
        let is_above = hidden.starts_with('/') && Path::new(entry).starts_with(hidden);
        is_above || hidden == entry || (entry.starts_with('*') && hidden.strip_prefix("**/") == Some(entry))
    })
}
