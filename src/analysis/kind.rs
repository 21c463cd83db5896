//! The kinds of request that the schema allows, and the facts that each kind has.
//!
//! Which policies bear on a kind is worked out here from their scopes, apart from the engine's index, so a
//! fault in the index cannot hide in a proof.

use std::sync::Arc;

use cedar_policy::{
    ActionConstraint, EntityTypeName, Policy, PrincipalConstraint, RequestEnv, ResourceConstraint,
    SchemaFragment,
};
use serde_json::Value;

use super::error::Error;
use crate::policy::{Engine, Request, Rule, Source, is_a_tool, is_in_group};

/// The policies under examination.
pub struct Subject {
    pub engine: Arc<Engine>,
    pub(super) kinds: Vec<Kind>,
}

/// One action, with one type of principal and one of resource.
pub(super) struct Kind {
    pub action: String,
    pub env: RequestEnv,
    pub site_binds: bool,
    /// The types of what its principal can be in.
    groups: Vec<String>,
    /// A record of `principal`, `resource` and `context`.
    pub facts: Shape,
}

/// The type of a fact.
pub(super) enum Shape {
    Bool,
    Long,
    Text,
    Address,
    Decimal,
    Set(Box<Shape>),
    Record(Vec<Field>),
    /// `members` is empty unless the type is an enumeration.
    Entity {
        kind: String,
        members: Vec<String>,
    },
}

pub(super) struct Field {
    pub name: String,
    pub shape: Shape,
    pub required: bool,
}

impl Subject {
    /// `schema` is the text that `engine` was built from.
    pub fn new(schema: &Source, engine: Arc<Engine>) -> Result<Self, Error> {
        let unreadable = |cause: String| Error::Facts(format!("{}: {cause}", schema.name));
        let (fragment, _) =
            SchemaFragment::from_cedarschema_str(&schema.text).map_err(|e| unreadable(e.to_string()))?;
        let mut whole = fragment.to_json_value().map_err(|e| unreadable(e.to_string()))?;
        engine.declare_tools(&mut whole);
        let declared = &whole[""];
        let kind = |env: RequestEnv| {
            let action = env.action().id().unescaped().to_owned();
            let attributes = |of: &EntityTypeName| &declared["entityTypes"][of.to_string()]["shape"];
            let parts = [
                ("principal", attributes(env.principal())),
                ("resource", attributes(env.resource())),
                ("context", &declared["actions"][&action]["appliesTo"]["context"]),
            ];
            let field = |(name, ty): (&str, &Value)| Field::new(name, ty, declared);
            let facts = Shape::Record(parts.map(field).into());
            let groups = &declared["entityTypes"][env.principal().to_string()]["memberOfTypes"];
            let groups =
                groups.as_array().into_iter().flatten().filter_map(Value::as_str).map(String::from).collect();
            Kind { groups, site_binds: engine.site_binds(&action), action, env, facts }
        };
        let mut kinds: Vec<Kind> = engine.translator().schema().request_envs().map(kind).collect();
        kinds.sort_by_cached_key(|kind| (kind.action.clone(), kind.principal(), kind.resource()));
        Ok(Self { engine, kinds })
    }

    /// The name of every action, in order.
    pub fn actions(&self) -> Vec<&str> {
        let mut actions: Vec<&str> = self.kinds.iter().map(|kind| kind.action.as_str()).collect();
        actions.dedup();
        actions
    }

    /// The actions that a policy's scope takes in.
    #[cfg(feature = "internals")]
    pub fn actions_of(&self, rule: &Rule) -> Vec<&str> {
        let kinds = self.kinds.iter().filter(|kind| kind.is_bound_by(rule));
        let mut actions: Vec<&str> = kinds.map(|kind| kind.action.as_str()).collect();
        actions.dedup();
        actions
    }

    /// The kind of an action that only employees take.
    pub(super) fn kind_named(&self, action: &str) -> Option<&Kind> {
        self.kinds.iter().find(|kind| kind.action == action)
    }

    pub(super) fn kind_of(&self, request: &Request) -> Option<&Kind> {
        self.kinds.iter().find(|kind| {
            kind.action == request.action
                && kind.principal() == request.principal.kind
                && kind.resource() == request.resource.kind
        })
    }
}

impl Kind {
    pub fn principal(&self) -> String {
        self.env.principal().to_string()
    }

    pub fn resource(&self) -> String {
        self.env.resource().to_string()
    }

    /// Whether it is one pinned tool of another server.
    pub fn is_a_tool(&self) -> bool {
        is_a_tool(&self.action)
    }

    pub fn has_path(&self) -> bool {
        self.facts.field(&["context", "path"]).is_some()
    }

    /// Any other path is the machine's.
    pub fn has_workspace_path(&self) -> bool {
        self.has_path() && self.resource() == "Workspace"
    }

    /// Whether `rule` takes part in deciding requests of this kind.
    pub fn is_bound_by(&self, rule: &Rule) -> bool {
        !rule.shadow
            && rule.label.is_none()
            && (self.site_binds || !rule.site)
            && self.is_in_scope(&rule.policy)
    }

    /// No resource has parents, so of one `in` is equality.
    pub fn is_in_scope(&self, policy: &Policy) -> bool {
        let action = match policy.action_constraint() {
            ActionConstraint::Any => true,
            ActionConstraint::Eq(one) => one == *self.env.action(),
            ActionConstraint::In(many) => {
                many.iter().any(|one| is_in_group(&self.action, one.id().unescaped()))
            }
        };
        let principal = match policy.principal_constraint() {
            PrincipalConstraint::Any => true,
            PrincipalConstraint::Eq(one) => one.type_name() == self.env.principal(),
            PrincipalConstraint::In(one) => {
                one.type_name() == self.env.principal() || self.groups.contains(&one.type_name().to_string())
            }
            PrincipalConstraint::Is(ty) | PrincipalConstraint::IsIn(ty, _) => ty == *self.env.principal(),
        };
        let resource = match policy.resource_constraint() {
            ResourceConstraint::Any => true,
            ResourceConstraint::Eq(one) | ResourceConstraint::In(one) => {
                one.type_name() == self.env.resource()
            }
            ResourceConstraint::Is(ty) | ResourceConstraint::IsIn(ty, _) => ty == *self.env.resource(),
        };
        action && principal && resource
    }
}

impl Field {
    fn new(name: &str, ty: &Value, declared: &Value) -> Self {
        Self { name: name.to_owned(), shape: Shape::new(ty, declared), required: ty["required"] != false }
    }
}

impl Shape {
    /// Reads a type in the JSON form of a schema that Cedar has accepted, so no common type is cyclic.
    fn new(ty: &Value, declared: &Value) -> Self {
        match ty["name"].as_str().or(ty["type"].as_str()).unwrap_or("Record") {
            "Bool" | "Boolean" => Self::Bool,
            "Long" => Self::Long,
            "String" => Self::Text,
            "ipaddr" => Self::Address,
            "decimal" => Self::Decimal,
            "Set" => Self::Set(Box::new(Self::new(&ty["element"], declared))),
            "Record" => {
                let attributes = ty["attributes"].as_object().into_iter().flatten();
                Self::Record(attributes.map(|(name, ty)| Field::new(name, ty, declared)).collect())
            }
            name if declared["commonTypes"][name].is_object() => {
                Self::new(&declared["commonTypes"][name], declared)
            }
            name => {
                let members = declared["entityTypes"][name]["enum"].as_array().into_iter().flatten();
                let members = members.filter_map(Value::as_str).map(String::from).collect();
                Self::Entity { kind: name.to_owned(), members }
            }
        }
    }

    /// Whether it is an entity of this type, or a set of them.
    pub fn names(&self, wanted: &str) -> bool {
        match self {
            Self::Entity { kind, .. } => kind == wanted,
            Self::Set(item) => item.names(wanted),
            _ => false,
        }
    }

    /// The fact at a path such as `context`, `session`, `paused`.
    pub fn field(&self, path: &[impl AsRef<str>]) -> Option<&Field> {
        let (Self::Record(fields), [first, rest @ ..]) = (self, path) else { return None };
        let field = fields.iter().find(|field| field.name == first.as_ref())?;
        if rest.is_empty() { Some(field) } else { field.shape.field(rest) }
    }
}
