//! A schema with its pinned tools, read into all that an engine needs of it.

use std::collections::HashMap;

use cedar_policy::{EntityId, Schema, SchemaFragment, Validator};

use super::input::InputType;
use super::load::{LoadError, Rule, Source};
use super::logging::LogExceptions;
use super::spelling::Spellings;
use super::tools::{self, CALL_TOOL, is_a_tool};
use super::translate::Translator;
use crate::base::Code;

/// What the schema's annotations say of an action.
pub(super) struct ActionNotes {
    /// `@site`.
    pub site_binds: bool,
    /// `@code` and `@reason`: the answer when nothing permits the action.
    pub ungranted: (Code, String),
}

/// The part of an engine that site policies do not change.
pub(super) struct Base {
    pub schema: Source,
    pub tools: Vec<(String, InputType)>,
    pub translator: Translator,
    /// Knows only the actions that site policies bind, so `action` left open means just those.
    pub site_validator: Validator,
    pub actions: HashMap<String, ActionNotes>,
    pub log_exceptions: LogExceptions,
}

pub(super) fn ungranted() -> (Code, String) {
    (Code::PolicyDenied, "No policy allows this. Ask an operator if you need it.".to_owned())
}

impl Base {
    pub fn new(source: &Source, tools: Vec<(String, InputType)>) -> Result<Self, LoadError> {
        let (fragment, _) = SchemaFragment::from_cedarschema_str(&source.text)
            .map_err(|error| LoadError::from_cedar(source, &error))?;
        let invalid = |error: cedar_policy::SchemaError| LoadError::from_cedar(source, &error);
        let mut site_schema = fragment.clone().to_json_value().map_err(invalid)?;
        tools::declare(&mut site_schema, &tools);
        let schema = Schema::from_json_value(site_schema.clone()).map_err(invalid)?;
        if schema.action_groups().any(|group| group.id().unescaped() != CALL_TOOL) {
            return Err(LoadError::at(
                source,
                None,
                "action groups are not supported; list the actions".to_owned(),
            ));
        }
        let notes = |action: &cedar_policy::EntityUid| {
            let noted =
                if is_a_tool(action.id().unescaped()) { &EntityId::new(CALL_TOOL) } else { action.id() };
            let note = |key: &str| fragment.action_annotation(None, noted, key);
            let own = note("code").and_then(|code| code.parse().ok()).zip(note("reason").map(String::from));
            let notes =
                ActionNotes { site_binds: note("site").is_some(), ungranted: own.unwrap_or_else(ungranted) };
            (action.id().unescaped().to_owned(), notes)
        };
        let actions: HashMap<String, ActionNotes> = schema.actions().map(notes).collect();
        let is_marked =
            |name: &String| fragment.action_annotation(None, &EntityId::new(name), "any_spelling").is_some();
        let (mut any, exact): (Vec<_>, Vec<_>) = actions.keys().cloned().partition(is_marked);
        any.sort();
        let translator = Translator::new(schema, &site_schema, Spellings { any, exact });
        let log_exceptions = LogExceptions::read(source, &fragment, &translator)?;
        if let Some(declared) = site_schema[""]["actions"].as_object_mut() {
            declared.retain(|name, _| actions.get(name).is_some_and(|notes| notes.site_binds));
        }
        let site_validator = Validator::new(Schema::from_json_value(site_schema).map_err(invalid)?);
        Ok(Self { schema: source.clone(), tools, translator, site_validator, actions, log_exceptions })
    }

    pub fn folded(&self, mut rules: Vec<Rule>) -> Result<Vec<Rule>, LoadError> {
        for rule in &mut rules {
            let folded = self.translator.spellings.fold_rule(rule);
            folded.map_err(|error| LoadError::in_rule(rule, error.to_string()))?;
        }
        Ok(rules)
    }
}
