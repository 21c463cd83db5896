//! The exceptions to "logged, then done", as the schema marks them on its actions.
//!
//! A mark is `@name` for every request of the action, or `@name("condition")` for those of which the Cedar
//! condition holds. A condition that fails to evaluate does not hold.

use std::collections::HashMap;

use cedar_policy::{Authorizer, Decision, PolicySet, SchemaFragment, Validator};
use strum::{Display, EnumIter, IntoEnumIterator};

use super::load::{self, LoadError, Source};
use super::request::Request;
use super::translate::Translator;

/// How an allowed request may depart from being logged before it goes ahead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumIter)]
#[strum(serialize_all = "snake_case")]
pub enum LogException {
    /// It goes ahead even if its row cannot be written.
    MayGoUnlogged,
    /// It gets no row.
    NeverLogged,
    /// It gets its row once it is done.
    LoggedAfterwards,
}

/// For each marked action, a `permit` that matches the requests that the mark covers.
pub(super) struct LogExceptions(HashMap<LogException, HashMap<String, PolicySet>>);

impl LogExceptions {
    pub fn read(
        source: &Source,
        fragment: &SchemaFragment,
        translator: &Translator,
    ) -> Result<Self, LoadError> {
        let validator = Validator::new(translator.schema().clone());
        let mut marks: HashMap<_, HashMap<_, _>> = HashMap::new();
        for action in translator.schema().actions() {
            for mark in LogException::iter() {
                let Some(condition) = fragment.action_annotation(None, action.id(), mark.to_string()) else {
                    continue;
                };
                let condition = if condition.is_empty() { "true" } else { condition };
                let text = format!(
                    "@id(\"{mark}\") permit (principal, action == {action}, resource) when {{ {condition} }};"
                );
                let flawed =
                    |cause: String| LoadError::at(source, None, format!("@{mark} of {action}: {cause}"));
                let rules = load::rules(&[Source::new(&source.name, text)], &validator, false, &[]);
                let rules = rules.map_err(|error| flawed(error.message))?;
                let set = PolicySet::from_policies(rules.into_iter().map(|rule| rule.policy));
                let set = set.map_err(|error| flawed(error.to_string()))?;
                marks.entry(mark).or_default().insert(action.id().unescaped().to_owned(), set);
            }
        }
        Ok(Self(marks))
    }

    /// Whether `mark` covers every one of `requests`.
    pub fn cover(&self, mark: LogException, requests: &[Request], translator: &Translator) -> bool {
        let covers = |request: &Request| {
            let marked = self.0.get(&mark)?.get(&request.action)?;
            let entities =
                translator.entities(&request.action, [&request.principal, &request.resource]).ok()?;
            let question = translator.request(request, &[]).ok()?;
            Some(Authorizer::new().is_authorized(&question, marked, &entities).decision() == Decision::Allow)
        };
        requests.iter().all(|request| covers(request) == Some(true))
    }
}
