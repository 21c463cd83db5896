//! Turns what a solver found into a request that a person can read.
//!
//! A solver likes empty names and numbers near 2^63. Each is exchanged for a plainer value, and an exchange
//! is kept only if every policy concerned still evaluates as it did, so the example stays a true one.

use std::collections::BTreeSet;

use cedar_policy::{EntityUid, Expression};
use serde::Serialize;
use serde_json::{Value, json};

use super::error::Error;
use super::kind::Subject;
use super::scene::{Scene, condition};
use super::words::Words;
use crate::base::locale::Language;
use crate::base::text::folded;
use crate::policy::{Request, Rule};

const PEOPLE: [&str; 4] = ["ann", "bob", "cy", "dee"];

/// A concrete request, in words and as facts.
#[derive(Clone, Debug, Serialize)]
pub struct Example {
    /// Who does what to which resource.
    pub call: String,
    /// The facts that matter.
    pub circumstances: Vec<String>,
    pub request: Request,
}

impl Example {
    /// Keeps the outcome of all of `rules`, and gives the circumstances that settle those in `telling`.
    pub(super) fn new(
        subject: &Subject,
        found: Scene,
        rules: &[&Rule],
        telling: &[&Rule],
        language: Language,
    ) -> Result<Self, Error> {
        let parse = |rule: &&Rule| {
            condition(rule)?.to_string().parse::<Expression>().map_err(|e| Error::Facts(e.to_string()))
        };
        let conditions = rules.iter().chain(telling).map(parse).collect::<Result<Vec<_>, _>>()?;
        let outcomes = |scene: &Scene| conditions.iter().map(|one| scene.evaluate(one)).collect::<Vec<_>>();
        let (kind, wanted) = (found.kind, outcomes(&found));
        let alike = |facts: &Value| {
            let request: Request = serde_json::from_value(facts.clone()).ok()?;
            let is_its_own = |(server, _): (&str, &str)| {
                request.resource.id == server && request.context["tool"] == kind.action
            };
            kind.action.split_once("__").is_none_or(is_its_own).then_some(())?;
            let scene = Scene::new(kind, subject.engine.translator(), &request).ok()?;
            (outcomes(&scene) == wanted).then_some(scene)
        };
        let mut facts =
            as_json(&found).ok_or_else(|| Error::Facts("the solver's example is incomplete".into()))?;
        refill_path(&mut facts, |facts| alike(facts).is_some());
        make_plain(&mut facts, |facts| alike(facts).is_some());
        let scene = alike(&facts).unwrap_or(found);
        let request = serde_json::from_value(facts).map_err(|cause| Error::Facts(cause.to_string()))?;
        let words = Words::new(&scene, language);
        let mut circumstances = Vec::new();
        for rule in telling {
            for ground in words.grounds(&condition(rule)?) {
                if !circumstances.contains(&ground) {
                    circumstances.push(ground);
                }
            }
        }
        Ok(Self { call: words.call(), circumstances, request })
    }
}

fn as_json(scene: &Scene) -> Option<Value> {
    let entity = |uid: &EntityUid| {
        let named =
            |uid: &EntityUid| json!({ "type": uid.type_name().to_string(), "id": uid.id().unescaped() });
        let (mut entity, parents) = (named(uid), BTreeSet::from_iter(scene.entities.ancestors(uid)?));
        entity["attrs"] = scene.entities.get(uid)?.to_json_value().ok()?["attrs"].take();
        entity["parents"] = parents.into_iter().map(named).collect();
        Some(entity)
    };
    let mut facts = json!({
        "principal": entity(scene.request.principal()?)?,
        "action": scene.kind.action,
        "resource": entity(scene.request.resource()?)?,
        "context": scene.request.context()?.to_json_value().ok()?,
    });
    facts.sort_all_objects();
    Some(facts)
}

/// A solver may fill a path with capitals, which no folded pattern has. The engine would fold them, perhaps into a
/// letter that one has, so they are exchanged for a character that is as foreign to the patterns.
fn refill_path(facts: &mut Value, still_true: impl Fn(&Value) -> bool) {
    let Some(path) = facts["context"]["path"].as_str().filter(|_| !still_true(facts)) else { return };
    let refilled = |filler: char| {
        let is_folded = |c: &char| folded(&c.to_string()).chars().eq([*c]);
        let path: String = path.chars().map(|c| if is_folded(&c) { c } else { filler }).collect();
        let mut changed = facts.clone();
        changed["context"]["path"] = path.into();
        changed
    };
    if let Some(changed) = ('a'..='z').chain('0'..='9').chain(['〇']).map(refilled).find(&still_true) {
        *facts = changed;
    }
}

/// Where a value stands, and what kind of value belongs there.
struct Leaf {
    pointer: String,
    /// The type of the entity that it names, or the name of its attribute.
    sort: String,
    names_entity: bool,
    value: Value,
}

fn make_plain(facts: &mut Value, still_true: impl Fn(&Value) -> bool) {
    let mut leaves = Vec::new();
    for part in ["principal", "resource", "context"] {
        collect(&facts[part], format!("/{part}"), part, &mut leaves);
    }
    let mut attempt = |changes: Vec<(&Leaf, Value)>| {
        let mut changed = facts.clone();
        for (leaf, value) in changes {
            changed.pointer_mut(&leaf.pointer).into_iter().for_each(|place| *place = value.clone());
        }
        still_true(&changed).then(|| *facts = changed).is_some()
    };

    // Ranks keep every comparison between two facts. Where a policy names a number, the values stay.
    let numbers: BTreeSet<i64> = leaves.iter().filter_map(|leaf| leaf.value.as_i64()).collect();
    let ranked = || {
        leaves
            .iter()
            .filter_map(|leaf| Some((leaf, json!(numbers.range(..leaf.value.as_i64()?).count() + 1))))
    };
    if !attempt(ranked().collect()) {
        for change in ranked() {
            attempt(vec![change]);
        }
    }

    let mut done: Vec<&Leaf> = Vec::new();
    for leaf in leaves.iter().filter(|leaf| leaf.value.is_string() && leaf.sort != "Action") {
        let twin = |other: &&Leaf| other.sort == leaf.sort && other.value == leaf.value;
        if !done.iter().any(twin) {
            let nth = done.iter().filter(|other| other.sort == leaf.sort).count();
            let plain = json!(plain_text(leaf, nth));
            // Text can also be tied to equal text under another name, as a path is to a list of folders.
            let tied = |other: &&Leaf| !other.names_entity && !leaf.names_entity && other.value == leaf.value;
            let rename = |same| (same, plain.clone());
            let renamed = attempt(leaves.iter().filter(twin).map(rename).collect())
                || attempt(leaves.iter().filter(tied).map(rename).collect());
            // For `like "drafts/*"` a solver gives "drafts/", which is no file's path.
            if let Some(folder) = leaf.value.as_str().filter(|text| !renamed && text.ends_with('/')) {
                attempt(vec![(leaf, json!(format!("{folder}{}", plain_text(leaf, nth))))]);
            }
            done.push(leaf);
        }
    }
}

fn plain_text(leaf: &Leaf, nth: usize) -> String {
    match (leaf.sort.as_str(), PEOPLE.get(nth)) {
        ("Employee", Some(name)) => (*name).to_owned(),
        ("Operator", _) if nth == 0 => "olive".to_owned(),
        ("ShellSession", _) => format!("shell-{}", nth + 1),
        ("path", _) if nth == 0 => "notes.md".to_owned(),
        (sort, _) if leaf.names_entity => format!("{}-{}", sort.to_lowercase(), nth + 1),
        (sort, _) => format!("{sort}-{}", nth + 1),
    }
}

fn collect(value: &Value, pointer: String, name: &str, leaves: &mut Vec<Leaf>) {
    match value {
        Value::Object(fields) => {
            let entity = value["type"].as_str().filter(|_| value["id"].is_string());
            for (key, field) in fields {
                let pointer = format!("{pointer}/{key}");
                match (entity, key.as_str()) {
                    (Some(_), "type") => {}
                    (Some(kind), "id") => {
                        leaves.push(Leaf {
                            pointer,
                            sort: kind.into(),
                            names_entity: true,
                            value: field.clone(),
                        });
                    }
                    _ => collect(field, pointer, key, leaves),
                }
            }
        }
        Value::Array(items) => {
            for (at, item) in items.iter().enumerate() {
                collect(item, format!("{pointer}/{at}"), name, leaves);
            }
        }
        _ => leaves.push(Leaf { pointer, sort: name.to_owned(), names_entity: false, value: value.clone() }),
    }
}
