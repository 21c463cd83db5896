//! Turns a [`Request`] into Cedar's own types, checking every fact against the schema on the way.

use std::collections::{HashMap, HashSet};

use cedar_policy::{Context, Entities, EntityId, EntityTypeName, EntityUid, RestrictedExpression, Schema};
use serde_json::Value;

use super::defaults::DefaultFact;
use super::empty::EmptyFacts;
use super::request::{Entity, Facts, Request};
use super::spelling::Spellings;
use super::tools::{CALL_TOOL, is_a_tool};
use crate::base::with_causes;

#[doc(hidden)]
pub struct Translator {
    schema: Schema,
    /// Parsing a type's name costs more than deciding a request, so each is parsed once.
    types: HashMap<String, EntityTypeName>,
    pub(super) defaults: Vec<DefaultFact>,
    empties: EmptyFacts,
    pub(super) spellings: Spellings,
}

fn explain(error: impl std::error::Error) -> String {
    with_causes(&error)
}

impl Translator {
    /// `declared` is the same schema in Cedar's JSON form.
    pub(super) fn new(schema: Schema, declared: &Value, spellings: Spellings) -> Self {
        let names = schema.entity_types().chain(schema.actions().map(EntityUid::type_name));
        let types = names.map(|name| (name.to_string(), name.clone())).collect();
        Self {
            schema,
            types,
            defaults: DefaultFact::all_of(declared),
            empties: EmptyFacts::of(declared),
            spellings,
        }
    }

    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    pub fn uid(&self, kind: &str, id: &str) -> Result<EntityUid, String> {
        let name = self.types.get(kind).ok_or_else(|| format!("the schema has no type {kind}"))?;
        Ok(EntityUid::from_type_name_and_id(name.clone(), EntityId::new(id)))
    }

    /// A tool's `action` is among them, so that it is `in` its group.
    pub fn entities<'a>(
        &self,
        action: &str,
        entities: impl IntoIterator<Item = &'a Entity>,
    ) -> Result<Entities, String> {
        self.some_of_entities(action, entities, None)
    }

    /// With `only`, the other facts are left out and nothing is checked.
    pub(super) fn some_of_entities<'a>(
        &self,
        action: &str,
        entities: impl IntoIterator<Item = &'a Entity>,
        only: Option<&HashSet<String>>,
    ) -> Result<Entities, String> {
        let entity = |entity: &Entity| {
            let facts = self.empties.complete(&entity.kind, &entity.attrs);
            let attrs = self.pairs(facts.filter(|(name, _)| only.is_none_or(|only| only.contains(*name))))?;
            let uid = self.uid(&entity.kind, &entity.id)?;
            let parents = entity.parents.iter().map(|parent| self.uid(&parent.kind, &parent.id));
            let parents: HashSet<EntityUid> = parents.collect::<Result<_, _>>()?;
            cedar_policy::Entity::new_with_tags(uid, attrs, parents, []).map_err(explain)
        };
        let mut entities = entities.into_iter().map(entity).collect::<Result<Vec<_>, _>>()?;
        if is_a_tool(action) {
            let group = HashSet::from([self.uid("Action", CALL_TOOL)?]);
            entities.push(cedar_policy::Entity::new_no_attrs(self.uid("Action", action)?, group));
        }
        Entities::empty().add_entities(entities, only.is_none().then_some(&self.schema)).map_err(explain)
    }

    /// `overrides` replace or add facts in the request's context.
    pub fn request(
        &self,
        request: &Request,
        overrides: &[(&str, Value)],
    ) -> Result<cedar_policy::Request, String> {
        self.some_of_request(request, overrides, None)
    }

    /// As [`Self::some_of_entities`].
    pub(super) fn some_of_request(
        &self,
        request: &Request,
        overrides: &[(&str, Value)],
        only: Option<&HashSet<String>>,
    ) -> Result<cedar_policy::Request, String> {
        let given = self.empties.complete(&request.action, &request.context);
        let kept = given.filter(|(name, _)| overrides.iter().all(|(other, _)| other != name));
        let left_out = self
            .defaults
            .iter()
            .filter(|fact| fact.action == request.action && !request.context.contains_key(&fact.name));
        let facts = kept
            .map(|(name, fact)| (name.as_str(), fact))
            .chain(left_out.map(|fact| (fact.name.as_str(), &fact.value)))
            .chain(overrides.iter().map(|(name, fact)| (*name, fact)))
            .filter(|(name, _)| only.is_none_or(|only| only.contains(*name)));
        let pairs = facts.map(|(name, fact)| {
            let folded = self.spellings.fold_fact(&request.action, name, fact);
            Ok((name.to_owned(), self.expression(folded.as_ref().unwrap_or(fact))?))
        });
        cedar_policy::Request::new(
            self.uid(&request.principal.kind, &request.principal.id)?,
            self.uid("Action", &request.action)?,
            self.uid(&request.resource.kind, &request.resource.id)?,
            Context::from_pairs(pairs.collect::<Result<Vec<_>, String>>()?).map_err(explain)?,
            only.is_none().then_some(&self.schema),
        )
        .map_err(explain)
    }

    /// A request about an unknown resource, of whose context only `known` is given.
    pub(super) fn partial(
        &self,
        principal: &Entity,
        action: &str,
        known: &Facts,
    ) -> Result<cedar_policy::Request, String> {
        let context = Context::from_pairs(self.pairs(known)?).map_err(explain)?;
        let builder = cedar_policy::Request::builder().principal(self.uid(&principal.kind, &principal.id)?);
        Ok(builder.action(self.uid("Action", action)?).context(context).build())
    }

    /// `request`, with these facts of its context left open.
    pub(super) fn leaving_open(
        &self,
        request: &Request,
        open: &[&str],
    ) -> Result<cedar_policy::Request, String> {
        let mut known = request.context.clone();
        known.retain(|name, _| !open.contains(&name.as_str()));
        let mut pairs = self.pairs(&known)?;
        pairs.extend(open.iter().map(|name| ((*name).to_owned(), RestrictedExpression::new_unknown(name))));
        let Request { principal, action, resource, .. } = request;
        let builder = cedar_policy::Request::builder().principal(self.uid(&principal.kind, &principal.id)?);
        let builder =
            builder.action(self.uid("Action", action)?).resource(self.uid(&resource.kind, &resource.id)?);
        Ok(builder.context(Context::from_pairs(pairs).map_err(explain)?).build())
    }

    fn pairs<'a>(
        &self,
        facts: impl IntoIterator<Item = (&'a String, &'a Value)>,
    ) -> Result<Vec<(String, RestrictedExpression)>, String> {
        facts.into_iter().map(|(name, fact)| Ok((name.clone(), self.expression(fact)?))).collect()
    }

    fn expression(&self, fact: &Value) -> Result<RestrictedExpression, String> {
        Ok(match fact {
            Value::Bool(flag) => RestrictedExpression::new_bool(*flag),
            Value::String(text) => RestrictedExpression::new_string(text.clone()),
            Value::Array(items) => RestrictedExpression::new_set(
                items.iter().map(|item| self.expression(item)).collect::<Result<Vec<_>, _>>()?,
            ),
            Value::Object(fields) if fields.get("__extn").is_some_and(|call| call["fn"] == "ip") => {
                RestrictedExpression::new_ip(fields["__extn"]["arg"].as_str().unwrap_or_default())
            }
            Value::Object(fields) if fields.get("__extn").is_some_and(|call| call["fn"] == "decimal") => {
                RestrictedExpression::new_decimal(fields["__extn"]["arg"].as_str().unwrap_or_default())
            }
            Value::Object(fields) => {
                match fields.get("__entity").map(|to| (to["type"].as_str(), to["id"].as_str())) {
                    Some((Some(kind), Some(id))) => RestrictedExpression::new_entity_uid(self.uid(kind, id)?),
                    _ => RestrictedExpression::new_record(self.pairs(fields)?).map_err(explain)?,
                }
            }
            other => RestrictedExpression::new_long(
                other.as_i64().ok_or_else(|| format!("Cedar has no value {other}"))?,
            ),
        })
    }
}
