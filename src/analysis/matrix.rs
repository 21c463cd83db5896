//! The allow/deny matrix: the cases in `matrix.toml`, each decided by the real engine.
//!
//! A case states only how it differs from the usual request, and is put to every action of its table that
//! has the facts that it changes. No case says what the answer should be.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::kind::{Kind, Shape};
use super::{Error, Subject};
use crate::domain::{Code, Entity, Facts, Request, reference};
use crate::policy::Verdict;

const CASES: &str = include_str!("matrix.toml");
/// The value that takes an optional fact away.
const ABSENT: &str = "-";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Cases {
    /// The usual facts of each entity type, and of `context`.
    usual: Value,
    table: Vec<TableCases>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TableCases {
    title: String,
    /// The usual request, in words.
    about: String,
    principal: String,
    actions: Vec<String>,
    columns: Vec<String>,
    /// What is usual in this table, and for single actions of it.
    #[serde(default)]
    usual: Facts,
    #[serde(default)]
    usual_for: Facts,
    cases: Vec<Case>,
}

#[derive(Default, Deserialize)]
struct Case {
    set: Facts,
    /// The actions to put it to, instead of all that have the facts in `set`.
    #[serde(default)]
    only: Vec<String>,
    /// The actions that could never meet it.
    #[serde(default)]
    except: Vec<String>,
    /// What to show, by column.
    #[serde(flatten)]
    labels: BTreeMap<String, String>,
}

#[derive(Debug, Serialize)]
pub struct Matrix {
    pub tables: Vec<Table>,
}

#[derive(Debug, Serialize)]
pub struct Table {
    pub title: String,
    pub about: String,
    pub columns: Vec<String>,
    pub rows: Vec<Row>,
}

/// One case, and the actions that get the same answer to it.
#[derive(Debug, Serialize)]
pub struct Row {
    /// How the case differs from the usual request, by column.
    pub case: BTreeMap<String, String>,
    pub actions: Vec<String>,
    pub verdict: Verdict,
    pub code: Option<Code>,
    pub policies: Vec<String>,
    /// The request that was decided for each of the actions.
    #[serde(skip)]
    pub requests: Vec<Request>,
}

pub fn matrix(subject: &Subject) -> Result<Matrix, Error> {
    let cases: Cases = toml::from_str(CASES).map_err(|cause| Error::Facts(cause.to_string()))?;
    let tables = cases.table.into_iter().map(|table| decide(subject, &cases.usual, table));
    Ok(Matrix { tables: tables.collect::<Result<_, _>>()? })
}

fn decide(subject: &Subject, usual: &Value, table: TableCases) -> Result<Table, Error> {
    let kinds = table
        .actions
        .iter()
        .flat_map(|action| subject.kinds.iter().filter(move |kind| kind.action == *action));
    let kinds: Vec<&Kind> = kinds.filter(|kind| kind.principal() == table.principal).collect();
    let mut rows: Vec<Row> = Vec::new();
    for case in [&Case::default()].into_iter().chain(&table.cases) {
        let first_of_case = rows.len();
        for kind in kinds.iter().filter(|kind| case.is_put_to(kind)) {
            let mut facts = json!({
                "principal": usual[kind.principal()], "resource": usual[kind.resource()], "context": usual["context"],
            });
            // The usual approval is one for the very action that is asked.
            facts["context"]["approval"]["action"] = json!(kind.action);
            let own = table.usual_for.get(&kind.action).and_then(Value::as_object);
            for layer in [Some(&table.usual), own, Some(&case.set)].into_iter().flatten() {
                overlay(&mut facts, layer);
            }
            let request = request(kind, &facts);
            let decision = subject.engine.decide(std::slice::from_ref(&request));
            if decision.code == Some(Code::Internal) {
                return Err(Error::Facts(format!("{}: {}", kind.action, decision.errors.join("; "))));
            }
            let (verdict, code, policies) = (decision.verdict, decision.code, decision.policies);
            let alike = |row: &&mut Row| (row.verdict, row.code, &row.policies) == (verdict, code, &policies);
            if let Some(row) = rows[first_of_case..].iter_mut().find(alike) {
                row.actions.push(kind.action.clone());
                row.requests.push(request);
            } else {
                let (case, actions) = (case.labels.clone(), vec![kind.action.clone()]);
                rows.push(Row { case, actions, verdict, code, policies, requests: vec![request] });
            }
        }
    }
    Ok(Table { title: table.title, about: table.about, columns: table.columns, rows })
}

impl Case {
    fn is_put_to(&self, kind: &Kind) -> bool {
        if self.only.is_empty() {
            fits(&kind.facts, &self.set) && !self.except.contains(&kind.action)
        } else {
            self.only.contains(&kind.action)
        }
    }
}

fn fits(shape: &Shape, changes: &Facts) -> bool {
    changes.iter().all(|(name, change)| match (shape.field(&[name]), change) {
        (Some(field), Value::Object(inner)) => fits(&field.shape, inner),
        (field, _) => field.is_some() || name == "id",
    })
}

fn overlay(facts: &mut Value, changes: &Facts) {
    if !facts.is_object() {
        *facts = json!({});
    }
    for (name, change) in changes {
        match change {
            Value::Object(inner) => overlay(&mut facts[name], inner),
            _ => facts[name] = change.clone(),
        }
    }
}

fn request(kind: &Kind, given: &Value) -> Request {
    let facts = fill(&kind.facts, given);
    let part = |name: &str| facts[name].as_object().cloned().unwrap_or_default();
    let entity =
        |ty: String, name: &str| Entity::new(&ty, given[name]["id"].as_str().unwrap_or("this"), part(name));
    Request::new(
        entity(kind.principal(), "principal"),
        &kind.action,
        entity(kind.resource(), "resource"),
        part("context"),
    )
}

/// Takes from `given` the facts that `shape` has. A required fact that is not given is its type's least value.
fn fill(shape: &Shape, given: &Value) -> Value {
    match shape {
        Shape::Bool => json!(given.as_bool().unwrap_or_default()),
        Shape::Long => json!(given.as_i64().unwrap_or_default()),
        Shape::Text => json!(given.as_str().unwrap_or_default()),
        Shape::Address => json!({ "__extn": { "fn": "ip", "arg": given } }),
        Shape::Set(item) => given.as_array().into_iter().flatten().map(|one| fill(item, one)).collect(),
        Shape::Entity { kind, members } => {
            reference(kind, given.as_str().or(members.first().map(String::as_str)).unwrap_or_default())
        }
        Shape::Record(fields) => {
            let is_given = |name: &str| !given[name].is_null() && given[name] != ABSENT;
            let present = fields.iter().filter(|field| field.required || is_given(&field.name));
            present.map(|field| (field.name.clone(), fill(&field.shape, &given[&field.name]))).collect()
        }
    }
}
