//! Requests whose action and facts have Rust types. The gateway builds no other kind.
//!
//! A fact is a field of a struct that derives `Serialize` and `JsonSchema`, and `None` leaves it out.
//! [`signatures!`] ties such structs to an action, and brings with it the test that they fit the schema.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::net::IpAddr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::request::{Entity, Facts, Parent, Request};
use super::tools::INPUT;
use crate::base::{EmployeeName, ServerName, TeamName, WorkspaceId};

/// Declares actions of the schema, each with the types of its principal, resource and context.
macro_rules! signatures {
    ($($(#[$doc:meta])* $visibility:vis const $name:ident = $action:literal: $p:ty, $r:ty, $c:ty;)+) => {
        $($(#[$doc])* $visibility const $name: $crate::policy::Signature<$p, $r, $c> = $crate::policy::Signature::declared($action);)+

        #[test]
        fn every_signature_fits_the_schema() {
            $($crate::analysis::assert_fits_the_schema(&$name);)+
        }
    };
}
pub(crate) use signatures;

/// An action with the types of its request.
pub struct Signature<P, R, C> {
    pub name: &'static str,
    types: PhantomData<fn(P, R, C)>,
}

impl<P: EntityType + Serialize, R: EntityType + Serialize, C: Serialize> Signature<P, R, C> {
    /// For [`signatures!`] alone.
    pub const fn declared(name: &'static str) -> Self {
        Self { name, types: PhantomData }
    }

    pub fn request(&self, principal: TypedEntity<P>, resource: TypedEntity<R>, context: C) -> TypedRequest {
        TypedRequest(Request::new(principal.into(), self.name, resource.into(), facts_of(&context)))
    }
}

/// A request that a [`Signature`] made.
pub struct TypedRequest(Request);

impl TypedRequest {
    /// See [`Request::for_paths`].
    pub fn for_paths(self, paths: Vec<String>) -> Option<Self> {
        self.0.for_paths(paths).map(Self)
    }

    /// As [`Request::for_paths`], and each path's size, if it has one, is its `context.size`.
    pub fn for_files(self, files: Vec<(String, Option<i64>)>) -> Option<Self> {
        let (paths, sizes) = files.into_iter().unzip();
        self.0.for_paths(paths).map(|request| Self(request.sized(sizes)))
    }

    /// As [`Request::sifting`], with sizes.
    pub fn sifting_files(self, files: Vec<(String, Option<i64>)>) -> Option<Self> {
        let (paths, sizes) = files.into_iter().unzip();
        self.0.sifting(paths).map(|request| Self(request.sized(sizes)))
    }

    /// A `call_tool` as the action of one tool, with its arguments.
    pub fn of_tool(mut self, action: &str, input: Value) -> Self {
        action.clone_into(&mut self.0.action);
        self.0.context.insert(INPUT.to_owned(), input);
        self
    }

    /// See [`Request::sifting`].
    pub fn sifting(self, paths: Vec<String>) -> Option<Self> {
        self.0.sifting(paths).map(Self)
    }
}

impl From<TypedRequest> for Request {
    fn from(typed: TypedRequest) -> Self {
        typed.0
    }
}

/// Stands for an entity type of the schema: as its attributes, its id, or the members of an enumeration.
pub trait EntityType {
    const NAME: &'static str;
    /// Empty unless the type is an enumeration.
    const MEMBERS: &'static [&'static str] = &[];
}

/// A principal or a resource.
pub struct TypedEntity<T> {
    id: String,
    attributes: T,
    parents: Vec<Parent>,
}

impl<T> TypedEntity<T> {
    pub fn new(id: impl ToString, attributes: T) -> Self {
        Self { id: id.to_string(), attributes, parents: Vec::new() }
    }

    pub fn within<P: EntityType + ToString>(self, parents: &[P]) -> Self {
        let parent = |id: &P| Parent { kind: P::NAME.to_owned(), id: id.to_string() };
        Self { parents: parents.iter().map(parent).collect(), ..self }
    }
}

impl<T: EntityType + Serialize> From<TypedEntity<T>> for Entity {
    fn from(typed: TypedEntity<T>) -> Self {
        Self { parents: typed.parents, ..Self::new(T::NAME, typed.id, facts_of(&typed.attributes)) }
    }
}

/// A fact that names an entity, such as `Threat::"GREEN"`.
pub struct Reference<T>(String, PhantomData<fn() -> T>);

impl<T> Reference<T> {
    pub fn named(id: impl ToString) -> Self {
        Self(id.to_string(), PhantomData)
    }

    pub fn to(id: &T) -> Self
    where
        T: ToString,
    {
        Self(id.to_string(), PhantomData)
    }

    pub fn to_each(ids: &[T]) -> Vec<Self>
    where
        T: ToString,
    {
        ids.iter().map(Self::to).collect()
    }
}

impl<T: EntityType> Serialize for Reference<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        enum Fact<'a> {
            #[serde(rename = "__entity")]
            Entity { r#type: &'a str, id: &'a str },
        }
        Fact::Entity { r#type: T::NAME, id: &self.0 }.serialize(serializer)
    }
}

impl<T: EntityType> JsonSchema for Reference<T> {
    fn schema_name() -> Cow<'static, str> {
        T::NAME.into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "object", "entity": T::NAME, "members": T::MEMBERS })
    }
}

/// Cedar's `ipaddr`.
#[derive(JsonSchema)]
#[schemars(extend("extension" = "ipaddr"))]
pub struct Address(pub IpAddr);

impl Serialize for Address {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        json!({ "__extn": { "fn": "ip", "arg": self.0 } }).serialize(serializer)
    }
}

/// A `context.path` that [`TypedRequest::for_paths`] or [`TypedRequest::sifting`] fills in.
#[derive(Serialize)]
pub struct EachPath;

impl JsonSchema for EachPath {
    fn schema_name() -> Cow<'static, str> {
        "EachPath".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}

/// The context of an action that has none.
#[derive(Serialize, JsonSchema)]
pub struct NoFacts {}

/// The resource of an action that is about no one thing.
#[derive(Serialize, JsonSchema)]
pub struct TheGateway {}

impl TheGateway {
    pub fn entity() -> TypedEntity<Self> {
        TypedEntity::new("this", Self {})
    }
}

impl EntityType for TheGateway {
    const NAME: &'static str = "Gateway";
}

impl EntityType for EmployeeName {
    const NAME: &'static str = "Employee";
}

impl EntityType for TeamName {
    const NAME: &'static str = "Team";
}

impl EntityType for ServerName {
    const NAME: &'static str = "Server";
}

impl EntityType for WorkspaceId {
    const NAME: &'static str = "Workspace";
}

/// Cedar has no null. What cannot be written as facts gives none, which fits no action that needs any.
pub fn facts_of(typed: &impl Serialize) -> Facts {
    fn drop_absent(facts: &mut Facts) {
        facts.retain(|_, fact| !fact.is_null());
        facts.values_mut().filter_map(Value::as_object_mut).for_each(drop_absent);
    }
    let Ok(Value::Object(mut facts)) = serde_json::to_value(typed) else { return Facts::new() };
    drop_absent(&mut facts);
    facts
}
