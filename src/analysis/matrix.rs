//! The allow/deny matrix: the cases in `matrix.toml`, each decided by the real engine.
//!
//! A case states only how it differs from the usual request, and is put to every action of its table that
//! has the facts that it changes. No case says what the answer should be.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::crossing::cross;
use super::error::Error;
use super::kind::{Kind, Shape, Subject};
use crate::base::Code;
use crate::policy::{Decision, Entity, Facts, Request, Verdict, reference};

const CASES: &str = include_str!("matrix.toml");
/// The value that takes an optional fact away.
const ABSENT: &str = "-";
/// The label that stands for all the cases of a column.
const ANY: &str = "any";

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
    /// Whether each case has one column, and all their combinations are decided.
    #[serde(default)]
    crossed: bool,
    cases: Vec<Case>,
}

#[derive(Default, Deserialize)]
struct Case {
    #[serde(default)]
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
    pub rows: Vec<MatrixRow>,
}

/// One case, and the actions that get the same answer to it.
#[derive(Debug, Serialize)]
pub struct MatrixRow {
    /// How the case differs from the usual request, by column.
    pub case: BTreeMap<String, String>,
    pub actions: Vec<String>,
    pub verdict: Verdict,
    pub code: Option<Code>,
    pub policies: Vec<String>,
    /// The request that was decided for each of the actions. A row that gathers combinations has none.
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
    // An earlier schema may not know the sort of principal that a table is about.
    let who: Facts = table.usual.clone().into_iter().filter(|(part, _)| part == "principal").collect();
    let kinds: Vec<&Kind> =
        kinds.filter(|kind| kind.principal() == table.principal && fits(&kind.facts, &who)).collect();
    let ask = |kind: &Kind, cases: &[&Case]| {
        let mut facts = json!({
            "principal": usual[kind.principal()], "resource": usual[kind.resource()], "context": usual["context"],
        });
        // The usual approval is one for the very action that is asked.
        facts["context"]["approval"]["action"] = json!(kind.action);
        let own = table.usual_for.get(&kind.action).and_then(Value::as_object);
        for layer in [&table.usual].into_iter().chain(own).chain(cases.iter().map(|case| &case.set)) {
            overlay(&mut facts, layer);
        }
        let request = request(kind, &facts);
        let decision = subject.engine.decide(std::slice::from_ref(&request));
        if decision.code == Some(Code::Internal) && decision.policies.is_empty() {
            return Err(Error::Facts(format!("{}: {}", kind.action, decision.errors.join("; "))));
        }
        Ok((request, decision))
    };
    let rows = if table.crossed { crossed(&table, &kinds, ask)? } else { one_by_one(&table, &kinds, ask)? };
    Ok(Table { title: table.title, about: table.about, columns: table.columns, rows })
}

fn one_by_one(
    table: &TableCases,
    kinds: &[&Kind],
    ask: impl Fn(&Kind, &[&Case]) -> Result<(Request, Decision), Error>,
) -> Result<Vec<MatrixRow>, Error> {
    let mut rows: Vec<MatrixRow> = Vec::new();
    for case in [&Case::default()].into_iter().chain(&table.cases) {
        let first_of_case = rows.len();
        for kind in kinds.iter().filter(|kind| case.is_put_to(kind)) {
            let (request, Decision { verdict, code, policies, .. }) = ask(kind, &[case])?;
            let alike =
                |row: &&mut MatrixRow| (row.verdict, row.code, &row.policies) == (verdict, code, &policies);
            if let Some(row) = rows[first_of_case..].iter_mut().find(alike) {
                row.actions.push(kind.action.clone());
                row.requests.push(request);
            } else {
                let (case, actions) = (case.labels.clone(), vec![kind.action.clone()]);
                rows.push(MatrixRow { case, actions, verdict, code, policies, requests: vec![request] });
            }
        }
    }
    Ok(rows)
}

/// Every combination of one case from each column, and of an action. A row names only the weightiest policy.
fn crossed(
    table: &TableCases,
    kinds: &[&Kind],
    ask: impl Fn(&Kind, &[&Case]) -> Result<(Request, Decision), Error>,
) -> Result<Vec<MatrixRow>, Error> {
    let of_column =
        |column: &String| table.cases.iter().filter(|case| case.labels.contains_key(column)).collect();
    let axes: Vec<Vec<&Case>> = table.columns.iter().map(of_column).collect();
    let sizes: Vec<usize> = axes.iter().map(Vec::len).chain([kinds.len()]).collect();
    let blocks = cross(&sizes, |choices| {
        let cases: Vec<&Case> = axes.iter().zip(choices).map(|(axis, at)| axis[*at]).collect();
        let (_, decision) = ask(kinds[choices[axes.len()]], &cases)?;
        Ok::<_, Error>((
            decision.code,
            decision.policies.into_iter().next(),
            decision.verdict == Verdict::Ask,
        ))
    })?;
    let mut rows = Vec::new();
    for ((code, policy, asks), block) in blocks {
        let mut case = BTreeMap::new();
        for ((column, axis), chosen) in table.columns.iter().zip(&axes).zip(&block) {
            let labels: Vec<&str> = chosen.iter().map(|at| axis[*at].labels[column].as_str()).collect();
            case.insert(
                column.clone(),
                if chosen.len() == axis.len() { ANY.to_owned() } else { labels.join(", ") },
            );
        }
        let verdict = match code {
            None => Verdict::Allow,
            Some(_) if asks => Verdict::Ask,
            Some(_) => Verdict::Deny,
        };
        let actions = block[axes.len()].iter().map(|at| kinds[*at].action.clone()).collect();
        rows.push(MatrixRow {
            case,
            actions,
            verdict,
            code,
            policies: Vec::from_iter(policy),
            requests: Vec::new(),
        });
    }
    Ok(rows)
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
        (field, _) => field.is_some() || name == "id" || name == "in",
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
    let entity = |ty: String, name: &str| {
        let teams = given[name]["in"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let entity = Entity::new(&ty, given[name]["id"].as_str().unwrap_or("this"), part(name));
        teams.fold(entity, |entity, team| entity.within("Team", team))
    };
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
        Shape::Decimal => json!({ "__extn": { "fn": "decimal", "arg": given } }),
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
