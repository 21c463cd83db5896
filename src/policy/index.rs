//! Finds the policies whose scope can match a request. Leaving the others out never changes a decision,
//! because a policy whose scope is false is false without evaluating anything else.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use cedar_policy::{ActionConstraint, PolicySet, PrincipalConstraint};
use parking_lot::RwLock;

use super::labelling::Labellers;
use super::load::Rule;
use super::memo::Memo;
use super::names::{mentions, names_used_by};
use super::request::Entity;
use super::tools::{INPUT, is_a_tool, is_in_group};

/// The policies to evaluate for one action and principal.
#[derive(Default)]
pub(super) struct Slice {
    pub enforced: PolicySet,
    pub shadow: PolicySet,
    /// When false, every path gets the same answer, so one evaluation serves a whole batch.
    pub mentions_path: bool,
    /// An employee's counters differ in every call.
    pub mentions_usage: bool,
    pub labellers: Labellers,
    pub memo: Memo,
    /// The enforced policies that may read a tool's arguments, each with the names that it uses.
    pub input_readers: Vec<(String, Option<HashSet<String>>)>,
}

#[derive(Default)]
struct ForAction {
    /// Positions in the list of rules, as are the others.
    anyone: Vec<usize>,
    /// By the id that the scope names: a principal's own, or that of something which it is in.
    by_scope: HashMap<String, Vec<usize>>,
    /// Those that have been needed, each by the first rule of every list in `by_scope` that it takes in.
    slices: RwLock<HashMap<Vec<usize>, Arc<Slice>>>,
}

pub(super) struct Index(HashMap<String, ForAction>);

impl Index {
    /// `actions` gives each action's name and whether site policies bind it.
    pub fn new<'a>(rules: &[Rule], actions: impl Iterator<Item = (&'a str, bool)>) -> Self {
        let scopes: Vec<_> =
            rules.iter().map(|rule| (rule.policy.action_constraint(), id_in_scope(rule))).collect();
        let for_action = |(action, site_binds): (&str, bool)| {
            let mut entry = ForAction::default();
            for (at, (actions, id)) in scopes.iter().enumerate() {
                if (site_binds || !rules[at].site) && covers(actions, action) {
                    match id {
                        Some(id) => entry.by_scope.entry(id.clone()).or_default().push(at),
                        None => entry.anyone.push(at),
                    }
                }
            }
            (action.to_owned(), entry)
        };
        Self(actions.map(for_action).collect())
    }

    pub fn slice(&self, rules: &[Rule], action: &str, principal: &Entity) -> Option<Arc<Slice>> {
        let entry = self.0.get(action)?;
        let ids = principal.parents.iter().map(|parent| &parent.id).chain([&principal.id]);
        let mut lists: Vec<&Vec<usize>> = ids.filter_map(|id| entry.by_scope.get(id)).collect();
        lists.sort_by_key(|list| list[0]);
        // A team and an employee can have one name.
        lists.dedup_by_key(|list| list[0]);
        let key: Vec<usize> = lists.iter().map(|list| list[0]).collect();
        if let Some(slice) = entry.slices.read().get(&key) {
            return Some(slice.clone());
        }
        let members = entry.anyone.iter().chain(lists.into_iter().flatten());
        let slice = Slice::of(&members.map(|at| &rules[*at]).collect::<Vec<_>>(), is_a_tool(action));
        Some(entry.slices.write().entry(key).or_insert_with(|| Arc::new(slice)).clone())
    }
}

impl Slice {
    fn of(members: &[&Rule], has_input: bool) -> Self {
        let labellers = Labellers::among(members);
        let members: Vec<&Rule> =
            members.iter().copied().filter(|rule| rule.label.is_none() || rule.shadow).collect();
        let reader = |rule: &&Rule| {
            let used = names_used_by(rule);
            let may_read =
                used.as_ref().is_none_or(|used| used.contains("context")) || mentions(rule, &[INPUT]);
            may_read.then(|| (rule.id.clone(), used))
        };
        let set = |shadow: bool| {
            let policies =
                members.iter().filter(|rule| rule.shadow == shadow).map(|rule| rule.policy.clone());
            // Only a repeated id fails here, and the loader refuses those. An empty set would deny.
            PolicySet::from_policies(policies).unwrap_or_default()
        };
        Self {
            enforced: set(false),
            shadow: set(true),
            mentions_path: !has_input
                && members.iter().any(|rule| mentions(rule, &["path", "pathAndAbove", "size"])),
            mentions_usage: members.iter().any(|rule| rule.site && mentions(rule, &["usage"])),
            labellers,
            memo: Memo::default(),
            input_readers: members
                .iter()
                .filter(|rule| has_input && rule.site && !rule.shadow)
                .filter_map(reader)
                .collect(),
        }
    }
}

/// The engine refuses a schema with action groups of its own, so the tools' is the only one.
pub(crate) fn covers(constraint: &ActionConstraint, action: &str) -> bool {
    match constraint {
        ActionConstraint::Any => true,
        ActionConstraint::Eq(one) => one.id().unescaped() == action,
        ActionConstraint::In(many) => many.iter().any(|one| is_in_group(action, one.id().unescaped())),
    }
}

/// A request carries no entity but its principal and its resource, so a parent is in nothing further.
fn id_in_scope(rule: &Rule) -> Option<String> {
    match rule.policy.principal_constraint() {
        PrincipalConstraint::Eq(uid) | PrincipalConstraint::In(uid) | PrincipalConstraint::IsIn(_, uid) => {
            Some(uid.id().unescaped().to_owned())
        }
        PrincipalConstraint::Any | PrincipalConstraint::Is(_) => None,
    }
}
