//! Writes the site policy that allows an employee or a team what the log shows it was allowed, and no more.
//!
//! It writes `forbid`s alone, so it can only narrow. A fact that the log does not have whole is left unbound.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use serde_json::Value;

use super::explain::Logged;
use crate::base::{EmployeeName, TeamName};
use crate::home::Preset;
use crate::policy::{Engine, EntityType, Request, Verdict, reference};

/// Beyond this, the files at the top of a workspace are allowed as a kind.
const MAX_LOOSE_FILES: usize = 8;
/// Beyond this, the file tools' folders give way to those above them.
const MAX_FOLDERS: usize = 12;
const LINE_CHARS: usize = 110;

/// Whom a policy is learned for.
pub enum Pupil {
    Employee(EmployeeName),
    Team(TeamName),
}

/// What one rule binds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "kebab-case")]
enum Topic {
    Actions,
    Tools,
    Reads,
    Changes,
    Roots,
    FileReads,
    FileChanges,
    Hosts,
}

pub struct Lesson {
    pupil: Pupil,
    pub calls: u64,
    seen: BTreeMap<Topic, BTreeSet<String>>,
    /// Those of which the log has cut or masked something.
    untold: BTreeSet<Topic>,
    has_left_the_sandbox: bool,
}

impl Pupil {
    /// What the ids of its rules begin with.
    pub fn prefix(&self) -> String {
        match self {
            Self::Employee(name) => format!("learned/{name}/"),
            Self::Team(name) => format!("learned/team:{name}/"),
        }
    }

    fn asks(&self, Request { principal, .. }: &Request) -> bool {
        principal.kind == EmployeeName::NAME
            && match self {
                Self::Employee(name) => principal.id == name.as_str(),
                Self::Team(name) => principal.parents.iter().any(|team| team.id == name.as_str()),
            }
    }

    fn scope(&self) -> String {
        match self {
            Self::Employee(name) => format!("principal == Employee::{}", quoted(name.as_str())),
            Self::Team(name) => format!("principal in Team::{}", quoted(name.as_str())),
        }
    }
}

impl Lesson {
    pub fn new(pupil: Pupil) -> Self {
        Self { pupil, calls: 0, seen: BTreeMap::new(), untold: BTreeSet::new(), has_left_the_sandbox: false }
    }

    /// A tool that `engine` no longer has cannot be named, and is passed over.
    pub fn take(&mut self, row: &Logged, engine: &Engine) {
        let (decision, mut counts) = (&row.record.decision, false);
        let withheld: BTreeSet<&String> = decision.withheld.iter().collect();
        for (at, request) in row.record.requests.iter().enumerate() {
            if decision.verdict != Verdict::Allow
                || !self.pupil.asks(request)
                || !engine.site_binds(&request.action)
            {
                continue;
            }
            counts = true;
            let Request { action, resource, context, paths, .. } = request;
            let mut note = |topic: Topic, places: &[&str], values: Vec<&str>| {
                let is_there = |gap: &str| {
                    places.iter().any(|place| gap.starts_with(&format!("/requests/{at}/{place}")))
                };
                self.untold.extend(row.gaps().any(|gap| is_there(&gap.at)).then_some(topic));
                self.seen.entry(topic).or_default().extend(values.into_iter().map(String::from));
            };
            let fact = |name: &str| Vec::from_iter(context.get(name).and_then(Value::as_str));
            let given = paths.iter().filter(|path| !withheld.contains(path)).map(String::as_str);
            let (files, of_files) = (given.chain(fact("path")).collect(), ["paths", "context/path"]);
            note(Topic::Actions, &[], vec![action]);
            note(Topic::Tools, &["context/tool"], fact("tool"));
            match action.as_str() {
                // What is made today is attached tomorrow.
                "create" => note(Topic::Actions, &[], vec!["attach"]),
                // To refuse the file tools beside a command would bind nothing.
                "exec" => {
                    note(Topic::Actions, &[], vec!["read_file", "write_file"]);
                    note(Topic::Tools, &[], vec!["read", "write", "edit"]);
                }
                "read" => note(Topic::Reads, &of_files, files),
                "write" | "remove" => note(Topic::Changes, &of_files, files),
                "read_file" => note(Topic::FileReads, &of_files, files),
                "write_file" => note(Topic::FileChanges, &of_files, files),
                "connect" => note(Topic::Hosts, &["context/endpoint"], fact("endpoint")),
                _ => {}
            }
            if let Some(root) = resource.attrs.get("root").and_then(Value::as_str) {
                note(Topic::Roots, &["resource/attrs/root"], vec![root]);
            }
            self.has_left_the_sandbox |=
                context.get("mode") == Some(&reference("Preset", Preset::DangerFullAccess.to_string()));
        }
        self.calls += u64::from(counts);
    }

    /// The text of a policy file.
    pub fn policy(&self) -> String {
        let mut text = format!(
            "// Learned from {} allowed decisions. Each rule refuses what those did not need.\n",
            self.calls
        );
        let did = |action: &str| self.seen.get(&Topic::Actions).is_some_and(|all| all.contains(action));
        for (topic, seen) in &self.seen {
            // A command reads and writes past the file tools, so only its root can be bound.
            if did("exec") && matches!(topic, Topic::FileReads | Topic::FileChanges) {
                continue;
            } else if self.untold.contains(topic) {
                let _ = writeln!(text, "\n// No rule for {topic}: the log has cut or masked some of them.");
                continue;
            }
            let among = |fact: &str| format!("{}.contains({fact})", list(seen.iter().map(|it| quoted(it))));
            let (scope, what, allowed) = match topic {
                Topic::Actions => (
                    "action, resource",
                    "action",
                    format!("action in {}", list(seen.iter().map(|it| format!("Action::{}", quoted(it))))),
                ),
                Topic::Tools => ("action, resource", "tool", among("context.tool")),
                Topic::Reads => (r#"action == Action::"read", resource"#, "file", workspace_paths(seen)),
                Topic::Changes => (
                    r#"action in [Action::"write", Action::"remove"], resource"#,
                    "file",
                    workspace_paths(seen),
                ),
                Topic::Roots => ("action, resource is ShellSession", "root", roots(seen)),
                Topic::FileReads => {
                    (r#"action == Action::"read_file", resource"#, "folder", shell_folders(seen))
                }
                Topic::FileChanges => {
                    (r#"action == Action::"write_file", resource"#, "folder", shell_folders(seen))
                }
                Topic::Hosts => {
                    (r#"action == Action::"connect", resource"#, "host", among("context.endpoint"))
                }
            };
            text += &self.rule(&topic.to_string(), what, scope, &format!("unless {{\n  {allowed}\n}}"));
        }
        if self.seen.contains_key(&Topic::Roots) && !self.has_left_the_sandbox {
            let condition = r#"when { context has mode && context.mode == Preset::"danger-full-access" }"#;
            text += &self.rule("sandbox", "mode", "action, resource is ShellSession", condition);
        }
        text
    }

    fn rule(&self, name: &str, what: &str, scope: &str, condition: &str) -> String {
        let (id, who) = (quoted(&(self.pupil.prefix() + name)), self.pupil.scope());
        let reason = format!("This {what} is no part of your usual work. Ask an operator if you need it.");
        format!("\n@id({id})\n@reason(\"{reason}\")\nforbid ({who}, {scope})\n{condition};\n")
    }
}

/// Each folder at the top, as far down as all its files lie together; and the files beside those folders.
fn workspace_paths(paths: &BTreeSet<String>) -> String {
    let (mut folders, mut loose) = (BTreeMap::<&str, &Path>::new(), Vec::new());
    for path in paths {
        let Some(((top, _), folder)) = path.split_once('/').zip(Path::new(path).parent()) else {
            loose.push(quoted(path));
            continue;
        };
        let common = folders.entry(top).or_insert(folder);
        *common = common.ancestors().find(|above| folder.starts_with(above)).unwrap_or(Path::new(top));
    }
    let beneath = |folder: &&Path| lies_beneath("context.path", &folder.to_string_lossy());
    let loose = match loose.len() {
        0 => None,
        1..=MAX_LOOSE_FILES => Some(format!("{}.contains(context.path)", list(loose.into_iter()))),
        _ => Some(r#"!(context.path like "*/*")"#.to_owned()),
    };
    let all: Vec<String> = folders.values().map(beneath).chain(loose).collect();
    if all.is_empty() { "false".to_owned() } else { all.join(" ||\n  ") }
}

/// A client may be opened in any folder of a project.
fn roots(roots: &BTreeSet<String>) -> String {
    let within = |root: &String| {
        format!("resource.root == {} || {}", quoted(root), lies_beneath("resource.root", root))
    };
    roots.iter().map(within).collect::<Vec<_>>().join(" ||\n  ")
}

fn lies_beneath(fact: &str, folder: &str) -> String {
    format!("{fact} like \"{}/*\"", folder.escape_debug().to_string().replace('*', r"\*"))
}

fn shell_folders(paths: &BTreeSet<String>) -> String {
    let mut folders: Vec<&Path> =
        paths.iter().map(|path| Path::new(path).parent().unwrap_or(Path::new("/"))).collect();
    loop {
        folders.sort();
        folders.dedup_by(|folder, above| folder.starts_with(above));
        if folders.len() <= MAX_FOLDERS {
            return format!(
                "context.pathAndAbove.containsAny({})",
                list(folders.iter().map(|it| quoted(&it.to_string_lossy())))
            );
        }
        let deepest = folders.iter().map(|folder| folder.iter().count()).max();
        folders
            .iter_mut()
            .filter(|it| Some(it.iter().count()) == deepest)
            .for_each(|it| *it = it.parent().unwrap_or(it));
    }
}

/// Cedar has Rust's escapes.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.escape_debug())
}

fn list(items: impl Iterator<Item = String>) -> String {
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        match lines.last_mut().filter(|line| line.len() + item.len() < LINE_CHARS - 10) {
            Some(line) => *line += &format!(", {item}"),
            None => lines.push(item),
        }
    }
    match &lines[..] {
        [one] if one.len() < LINE_CHARS - 40 => format!("[{one}]"),
        _ => format!("[\n    {}\n  ]", lines.join(",\n    ")),
    }
}
