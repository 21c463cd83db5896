//! The facts that a row of the log does not have whole, and the policies that read them.
//!
//! A policy counts as reading a fact if it uses the value of any attribute of that name, or of a record around it. That
//! may take a row for undecidable that is not, and never the reverse.

use std::cell::OnceCell;
use std::collections::HashSet;

use cedar_policy::PrincipalConstraint;
use serde::Deserialize;

use crate::policy::{CAN_READ, Engine, Request, Rule, covers, names_used_by};

/// The log's note of something that it cut or masked.
#[derive(Debug, Deserialize)]
pub struct Gap {
    /// A JSON pointer into the row.
    pub at: String,
    /// Before it was cut.
    pub length: Option<usize>,
}

/// Which attributes each policy of an engine uses.
pub(super) struct Readers<'a> {
    engine: &'a Engine,
    names: Vec<OnceCell<Option<HashSet<String>>>>,
}

impl<'a> Readers<'a> {
    pub fn of(engine: &'a Engine) -> Self {
        Self { engine, names: vec![OnceCell::new(); engine.rules().len()] }
    }

    /// The id of a policy whose answer may depend on what is missing; an empty one if a request itself is.
    pub fn misled_by(&self, gap: &Gap, requests: &[Request]) -> Option<&'a str> {
        let steps: Vec<&str> = gap.at.split('/').skip(1).collect();
        let (index, names) = match steps.as_slice() {
            ["requests", index, "paths"] => (index, &["context", "path", "pathAndAbove", "size"][..]),
            ["requests", index, "sizes"] => (index, &["size"][..]),
            ["requests", index, "context", _, ..] => (index, &steps[2..]),
            ["requests", index, "principal" | "resource", "attrs", _, ..] => (index, &steps[4..]),
            [] | ["requests", ..] | ["masked", ..] => return Some(""),
            _ => return None,
        };
        let Some(request) = index.parse().ok().and_then(|index: usize| requests.get(index)) else {
            return Some("");
        };
        let reads = |rule, used: &OnceCell<Option<HashSet<String>>>| {
            let used = used.get_or_init(|| names_used_by(rule)).as_ref();
            used.is_none_or(|used| names.iter().any(|name| used.contains(*name)))
        };
        let mut rules = self.engine.rules().iter().zip(&self.names);
        rules
            .find(|(rule, used)| self.may_bind(rule, request) && reads(rule, used))
            .map(|(rule, _)| rule.id.as_str())
    }

    /// The id of a policy that decides a command by what it can read. The log has that only for the paths that were
    /// asked about at the time.
    pub fn asking_anew(&self, requests: &[Request]) -> Option<&'a str> {
        let command = requests.iter().find(|request| request.action == "exec")?;
        let asks = |rule, used: &OnceCell<Option<HashSet<String>>>| {
            used.get_or_init(|| names_used_by(rule)).as_ref().is_some_and(|used| used.contains(CAN_READ))
        };
        let mut rules = self.engine.rules().iter().zip(&self.names);
        rules
            .find(|(rule, used)| {
                rule.site && rule.label.is_none() && self.may_bind(rule, command) && asks(rule, used)
            })
            .map(|(rule, _)| rule.id.as_str())
    }

    fn may_bind(&self, rule: &Rule, request: &Request) -> bool {
        let action = covers(&rule.policy.action_constraint(), &request.action);
        let is_for_another = matches!(
            rule.policy.principal_constraint(),
            PrincipalConstraint::Eq(one) if one.id().unescaped() != request.principal.id
        );
        action && !is_for_another && (!rule.site || self.engine.site_binds(&request.action))
    }
}
