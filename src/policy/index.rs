//! Finds the policies whose scope can match a request. Leaving the others out never changes a decision,
//! because a policy whose scope is false is false without evaluating anything else.

use std::collections::HashMap;
use std::sync::OnceLock;

use cedar_policy::{ActionConstraint, PolicySet, PrincipalConstraint};

use super::load::Rule;
use super::memo::Memo;

/// The policies to evaluate for one action and principal.
#[derive(Default)]
pub(super) struct Slice {
    pub enforced: PolicySet,
    pub shadow: PolicySet,
    /// When false, every path gets the same answer, so one evaluation serves a whole batch.
    pub mentions_path: bool,
    pub memo: Memo,
}

/// Positions in the list of rules, and their slice once it has been needed.
#[derive(Default)]
struct Members {
    rules: Vec<usize>,
    slice: OnceLock<Slice>,
}

#[derive(Default)]
struct ForAction {
    anyone: Members,
    by_principal_id: HashMap<String, Members>,
}

pub(super) struct Index(HashMap<String, ForAction>);

impl Index {
    /// `actions` gives each action's name and whether site policies bind it.
    pub fn new<'a>(rules: &[Rule], actions: impl Iterator<Item = (&'a str, bool)>) -> Self {
        let scopes: Vec<_> =
            rules.iter().map(|rule| (rule.policy.action_constraint(), principal_id(rule))).collect();
        let for_action = |(action, site_binds): (&str, bool)| {
            let mut entry = ForAction::default();
            for (at, (actions, principal)) in scopes.iter().enumerate() {
                if (site_binds || !rules[at].site) && covers(actions, action) {
                    let members = match principal {
                        Some(id) => entry.by_principal_id.entry(id.clone()).or_default(),
                        None => &mut entry.anyone,
                    };
                    members.rules.push(at);
                }
            }
            (action.to_owned(), entry)
        };
        Self(actions.map(for_action).collect())
    }

    pub fn slice(&self, rules: &[Rule], action: &str, principal_id: &str) -> Option<&Slice> {
        let entry = self.0.get(action)?;
        let own = entry.by_principal_id.get(principal_id);
        Some(own.unwrap_or(&entry.anyone).slice.get_or_init(|| {
            let members = entry.anyone.rules.iter().chain(own.iter().flat_map(|own| &own.rules));
            let members: Vec<&Rule> = members.map(|at| &rules[*at]).collect();
            let set = |shadow: bool| {
                let policies =
                    members.iter().filter(|rule| rule.shadow == shadow).map(|rule| rule.policy.clone());
                // Only a repeated id fails here, and the loader refuses those. An empty set would deny.
                PolicySet::from_policies(policies).unwrap_or_default()
            };
            Slice {
                enforced: set(false),
                shadow: set(true),
                mentions_path: members.iter().any(|rule| mentions(rule, &["path", "pathAndAbove", "size"])),
                memo: Memo::default(),
            }
        }))
    }
}

/// The engine refuses a schema with action groups, so `in` is equality.
pub(super) fn covers(constraint: &ActionConstraint, action: &str) -> bool {
    match constraint {
        ActionConstraint::Any => true,
        ActionConstraint::Eq(one) => one.id().unescaped() == action,
        ActionConstraint::In(many) => many.iter().any(|one| one.id().unescaped() == action),
    }
}

/// No entity is given parents, so here too `in` is equality.
fn principal_id(rule: &Rule) -> Option<String> {
    match rule.policy.principal_constraint() {
        PrincipalConstraint::Eq(uid) | PrincipalConstraint::In(uid) | PrincipalConstraint::IsIn(_, uid) => {
            Some(uid.id().unescaped().to_owned())
        }
        PrincipalConstraint::Any | PrincipalConstraint::Is(_) => None,
    }
}

/// Looks at the JSON form, in which escapes are resolved and every attribute's name is a string of its own.
pub(super) fn mentions(rule: &Rule, facts: &[&str]) -> bool {
    rule.policy.to_json().map_or(true, |json| {
        let conditions = json["conditions"].to_string();
        facts.iter().any(|fact| conditions.contains(&format!("\"{fact}\"")))
    })
}
