//! Explains one decision: its facts, the policies that made it, and what would have to change.
//!
//! A logged decision is reported as it was logged. Where today's policies differ, a note says so.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::error::Error;
use super::gaps::{Gap, Readers};
use super::kind::Subject;
use super::listing::Listed;
use super::scene::{Scene, condition};
use super::words::Words;
use crate::base::Code;
use crate::base::locale::{Language, say};
use crate::base::text::folded;
use crate::policy::{Engine, Entity, Facts, Parent, Record, Request, Rule, Verdict, reference};

/// Which decision to explain.
#[derive(Clone, Debug)]
pub enum Question {
    /// The row of the decision log with this id.
    Logged { id: String },
    /// The latest logged refusal of one employee, or of any.
    LastRefusal { agent: Option<String> },
    /// A call that has not been made, on the home as it is now.
    Live { agent: String, action: String, workspace: Option<String>, path: Option<String> },
}

/// A row of the decision log.
#[derive(Debug, Deserialize)]
pub struct Logged {
    pub id: String,
    pub timestamp: Timestamp,
    #[serde(default)]
    cut: Vec<Gap>,
    #[serde(default)]
    masked: Vec<Gap>,
    #[serde(flatten)]
    pub record: Record,
}

impl Logged {
    pub(super) fn gaps(&self) -> impl Iterator<Item = &Gap> {
        self.cut.iter().chain(&self.masked)
    }

    /// The id of a policy that cannot be judged on what this row has left.
    pub(super) fn misleads<'a>(&self, readers: &Readers<'a>) -> Option<&'a str> {
        self.gaps().find_map(|gap| readers.misled_by(gap, &self.record.requests))
    }

    /// How long the list at this place was, if it was cut.
    fn length_at(&self, at: &str) -> Option<usize> {
        self.cut.iter().find(|gap| gap.at == at)?.length
    }
}

#[derive(Debug, Serialize)]
pub struct Explanation {
    pub summary: String,
    pub outcome: Verdict,
    pub code: Option<Code>,
    pub facts: Vec<Fact>,
    pub policies: Vec<Listed>,
    /// What would lift each obstacle. All of them have to go.
    pub changes: Vec<String>,
    pub notes: Vec<String>,
}

/// A fact, named and written as a policy would.
#[derive(Debug, Serialize)]
pub struct Fact {
    pub name: String,
    pub value: String,
}

/// Explains `requests`, which are those of `logged` if that is given.
pub fn explain(
    subject: &Subject,
    requests: &[Request],
    logged: Option<&Logged>,
    language: Language,
) -> Result<Explanation, Error> {
    let engine = &*subject.engine;
    let today = engine.decide(requests);
    let decision = logged.map_or(&today, |row| &row.record.decision);
    let request = telling_question(engine, requests, &decision.policies)
        .ok_or_else(|| Error::Facts(say!(language, "explain-no-request")))?;
    let kind = subject.kind_of(&request).ok_or_else(|| {
        Error::Facts(say!(language, "explain-unknown-action", action = request.action.as_str()))
    })?;
    let scene = Scene::new(kind, engine.translator(), &request)?;
    let words = Words::new(&scene, language);

    let mut notes = Vec::new();
    if let Some(row) = logged {
        notes.push(say!(
            language,
            "explain-logged",
            id = row.id.as_str(),
            at = format!("{:.0}", row.timestamp)
        ));
    }
    let whole = |at: &str, kept: usize| logged.and_then(|row| row.length_at(at)).unwrap_or(kept);
    let paths = |(n, request): (usize, &Request)| whole(&format!("/requests/{n}/paths"), request.paths.len());
    let questions: usize = requests.iter().enumerate().map(|request| paths(request).max(1)).sum();
    if questions > 1 {
        notes.push(say!(language, "explain-batch", count = questions.max(whole("/requests", 0))));
    }
    if !decision.withheld.is_empty() {
        notes.push(say!(language, "explain-withheld", count = whole("/withheld", decision.withheld.len())));
    }
    let spelt = request.context.get("path").and_then(Value::as_str);
    if let Some(path) = spelt.filter(|path| kind.has_workspace_path() && folded(path) != *path) {
        notes.push(say!(language, "explain-spelling", path = path, folded = folded(path)));
    }
    if let Some(names) = request.context.get("inexact") {
        notes.push(say!(language, "explain-inexact", names = names.to_string()));
    }
    let gaps: Vec<&str> = logged.iter().flat_map(|row| row.gaps()).map(|gap| gap.at.as_str()).collect();
    if !gaps.is_empty() {
        notes.push(say!(language, "explain-gaps", places = gaps.join(", ")));
    }
    let can_judge = logged.and_then(|row| row.misleads(&Readers::of(engine))).is_none();
    if !can_judge {
        notes.push(say!(language, "explain-unjudged"));
    } else if today.verdict != decision.verdict {
        notes.push(say!(language, "explain-differs-today", verdict = today.verdict.to_string()));
    }
    let gone = decision.policies.iter().filter(|id| engine.rule(id).is_none());
    notes.extend(gone.map(|id| say!(language, "explain-policy-gone", policy = id.as_str())));
    notes.extend(decision.shadow.iter().map(|id| say!(language, "explain-shadow", policy = id.as_str())));
    notes.extend(decision.errors.iter().cloned());

    let rules: Vec<&Rule> = engine.rules().iter().filter(|rule| kind.is_bound_by(rule)).collect();
    let mut changes = if can_judge { obstacles(&scene, &words, &rules, language)? } else { Vec::new() };
    if let Some(cause) = engine.site_failure().filter(|_| kind.site_binds) {
        changes.push(say!(language, "explain-mend-site", cause = cause));
    }
    if can_judge && today.verdict == Verdict::Ask {
        notes.push(say!(language, "explain-approval-suffices"));
    }

    let key = format!("explain-{}", decision.verdict);
    let mut reason = language.refusal(&decision.policies, decision.reason.as_deref().unwrap_or_default());
    if request.resource.attrs.get("owner") == Some(&reference("Employee", "")) {
        // An id that names nothing is decided as a stranger's workspace, but no fact of it could be changed.
        reason = say!(language, "explain-no-workspace");
        changes.clear();
    }
    Ok(Explanation {
        summary: say!(language, &key, call = words.call(), reason = reason).trim_end().to_owned(),
        outcome: decision.verdict,
        code: decision.code,
        facts: facts(&request),
        policies: decision.policies.iter().filter_map(|id| engine.rule(id)).map(Listed::from).collect(),
        changes,
        notes,
    })
}

/// The one question of a batch that is worth showing: the first that `policies` refuse, else the first
/// that is refused at all, else the first.
pub(super) fn telling_question(
    engine: &Engine,
    requests: &[Request],
    policies: &[String],
) -> Option<Request> {
    let mut best: Option<(bool, Request)> = None;
    for question in requests.iter().flat_map(Request::questions) {
        let decision = engine.decide(std::slice::from_ref(&question));
        let refused = decision.verdict != Verdict::Allow;
        if refused && decision.policies == policies {
            return Some(question);
        }
        if best.as_ref().is_none_or(|(earlier_refused, _)| refused && !earlier_refused) {
            best = Some((refused, question));
        }
    }
    best.map(|(_, question)| question)
}

fn obstacles(
    scene: &Scene,
    words: &Words,
    rules: &[&Rule],
    language: Language,
) -> Result<Vec<String>, Error> {
    let mut changes = Vec::new();
    for rule in scene.deciding(rules, false) {
        let policy = rule.id.as_str();
        changes.push(match (scene.matches(rule), words.change(&condition(rule)?, false)) {
            (None, _) => say!(language, "explain-mend-policy", policy = policy),
            (_, Some(change)) => say!(language, "explain-lifted-once", policy = policy, change = change),
            (_, None) => say!(language, "explain-never-lifted", policy = policy),
        });
    }
    if scene.deciding(rules, true).is_empty() {
        let mut ways = Vec::new();
        for rule in rules.iter().filter(|rule| !rule.forbids) {
            let change = words.change(&condition(rule)?, true);
            ways.extend(change.map(|change| {
                say!(language, "explain-granted-once", policy = rule.id.as_str(), change = change)
            }));
        }
        changes.push(say!(language, "explain-ungranted", ways = ways.join(" ")).trim_end().to_owned());
    }
    Ok(changes)
}

fn facts(request: &Request) -> Vec<Fact> {
    let mut facts = vec![Fact { name: "action".to_owned(), value: format!("Action::{:?}", request.action) }];
    for (name, Entity { kind, id, attrs, parents }) in
        [("principal", &request.principal), ("resource", &request.resource)]
    {
        facts.push(Fact { name: name.to_owned(), value: format!("{kind}::{id:?}") });
        let membership = |Parent { kind, id }: &Parent| Fact {
            name: format!("{name} in"),
            value: format!("{kind}::{id:?}"),
        };
        facts.extend(parents.iter().map(membership));
        flatten(name, attrs, &mut facts);
    }
    flatten("context", &request.context, &mut facts);
    facts
}

fn flatten(prefix: &str, fields: &Facts, facts: &mut Vec<Fact>) {
    for (name, value) in fields {
        let name = format!("{prefix}.{name}");
        match value {
            Value::Object(inner) if !inner.keys().any(|key| key.starts_with("__")) => {
                flatten(&name, inner, facts)
            }
            _ => facts.push(Fact { name, value: in_cedar(value) }),
        }
    }
}

fn in_cedar(value: &Value) -> String {
    match (value, value["__entity"]["type"].as_str()) {
        (_, Some(kind)) => format!("{kind}::{}", value["__entity"]["id"]),
        (Value::Object(call), _) if call.contains_key("__extn") => {
            format!("{}({})", call["__extn"]["fn"].as_str().unwrap_or_default(), call["__extn"]["arg"])
        }
        (Value::Array(items), _) => {
            format!("[{}]", items.iter().map(in_cedar).collect::<Vec<_>>().join(", "))
        }
        _ => value.to_string(),
    }
}
