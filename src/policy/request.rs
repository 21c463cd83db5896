//! A question for Cedar, as plain data. It is logged exactly as it is decided, so it can be replayed.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// Attributes in Cedar's JSON form: booleans, integers, strings, sets, records and [`reference()`]s.
pub type Facts = Map<String, Value>;

const AND_ABOVE: &str = "pathAndAbove";

/// A fact that names an entity, such as `Threat::"GREEN"`.
pub fn reference(kind: &str, id: impl AsRef<str>) -> Value {
    json!({ "__entity": { "type": kind, "id": id.as_ref() } })
}

/// A principal or a resource, with its attributes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Entity {
    /// The entity type in the schema.
    #[serde(rename = "type")]
    pub kind: String,
    /// The id within that type.
    pub id: String,
    /// Every attribute that the schema gives the type.
    #[serde(default)]
    pub attrs: Facts,
    /// What it is `in`: an employee's teams.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parents: Vec<Parent>,
}

/// An entity that another is `in`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parent {
    /// The entity type in the schema.
    #[serde(rename = "type")]
    pub kind: String,
    /// The id within that type.
    pub id: String,
}

impl Entity {
    /// `kind::"id"` with the given attributes.
    pub fn new(kind: &str, id: impl Into<String>, attrs: Facts) -> Self {
        Self { kind: kind.to_owned(), id: id.into(), attrs, parents: Vec::new() }
    }

    /// The same entity, which is also `in kind::"id"`.
    pub fn within(mut self, kind: &str, id: impl Into<String>) -> Self {
        self.parents.push(Parent { kind: kind.to_owned(), id: id.into() });
        self
    }

    /// The resource of an action that is about no one thing.
    pub fn gateway() -> Self {
        Self::new("Gateway", "this", Facts::new())
    }
}

/// May this principal take this action on this resource?
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Request {
    /// Who asks.
    pub principal: Entity,
    /// The action's name in the schema.
    pub action: String,
    /// What is acted on.
    pub resource: Entity,
    /// The circumstances.
    pub context: Facts,
    /// When not empty, the question is put once for each of these as `context.path`. A `context.pathAndAbove`
    /// follows it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    /// For each of `paths`, its `context.size`, if it has one. Empty if none has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sizes: Vec<Option<i64>>,
    /// Whether a refused path is only withheld, instead of refusing the whole batch.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sift: bool,
}

impl Request {
    /// One question.
    pub fn new(principal: Entity, action: &str, resource: Entity, context: Facts) -> Self {
        Self {
            principal,
            action: action.to_owned(),
            resource,
            context,
            paths: Vec::new(),
            sizes: Vec::new(),
            sift: false,
        }
    }

    /// The same question for each of `paths`, or no question at all when there are none.
    pub fn for_paths(mut self, mut paths: Vec<String>) -> Option<Self> {
        if paths.len() > 1 || self.context.contains_key(AND_ABOVE) && !paths.is_empty() {
            self.paths = paths;
        } else {
            self.context.insert("path".to_owned(), paths.pop()?.into());
        }
        Some(self)
    }

    /// As [`Request::for_paths`], but the paths that are refused are withheld and the rest go ahead.
    pub fn sifting(self, paths: Vec<String>) -> Option<Self> {
        (!paths.is_empty()).then_some(Self { paths, sift: true, ..self })
    }

    /// Gives the paths that it has been given their sizes.
    pub(crate) fn sized(mut self, sizes: Vec<Option<i64>>) -> Self {
        match (self.paths.is_empty(), sizes.iter().flatten().next().copied()) {
            (true, size) => self.context.extend(size.map(|size| ("size".to_owned(), size.into()))),
            (false, Some(_)) => self.sizes = sizes,
            (false, None) => {}
        }
        self
    }

    /// The facts that the question about `paths[at]` adds to `context`.
    pub(crate) fn facts_of_path(&self, at: usize) -> impl Iterator<Item = (&str, Value)> {
        let path = self.paths.get(at).map(|path| ("path", path.as_str().into()));
        let above = self
            .paths
            .get(at)
            .filter(|_| self.context.contains_key(AND_ABOVE))
            .map(|path| (AND_ABOVE, Path::new(path).ancestors().map(Path::to_string_lossy).collect()));
        path.into_iter()
            .chain(above)
            .chain(self.sizes.get(at).copied().flatten().map(|size| ("size", size.into())))
    }

    /// The request as single questions, one for each of its paths.
    pub(crate) fn questions(&self) -> impl Iterator<Item = Self> {
        (0..self.paths.len().max(1)).map(|at| {
            let mut context = self.context.clone();
            context.extend(self.facts_of_path(at).map(|(name, fact)| (name.to_owned(), fact)));
            Self::new(self.principal.clone(), &self.action, self.resource.clone(), context)
        })
    }
}
