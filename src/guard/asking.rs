//! What a person's yes to a batch would be a yes to. It is read off the very requests that were decided, so a card
//! cannot show one thing and approve another.

use serde_json::Value;

use super::action::Action;
use crate::base::text::folded;
use crate::base::{Asking, Needs};
use crate::home::Preset;
use crate::policy::{Engine, Request, reference};

/// More than a person reads. A yes is then to the whole call.
const MAX_TARGETS: usize = 20;

/// What the action says that it needs, and what its requests show: their session, and a mode other than its preset, and
/// the labels.
pub(super) fn needs_of(action: &dyn Action, engine: &Engine, requests: &[Request]) -> Needs {
    let mut needs = action.needs().unwrap_or_default();
    let labels = requests.iter().flat_map(Request::labels);
    needs.labels = labels.filter(|label| engine.interests().minds(label)).map(String::from).collect();
    for Request { resource, context, .. } in requests {
        let Some(preset) = resource.attrs.get("preset") else { continue };
        needs.session.get_or_insert_with(|| resource.id.clone());
        if let Some(mode) = context.get("mode").filter(|mode| *mode != preset) {
            needs.once_only = true;
            needs.full_access |= *mode == reference("Preset", Preset::DangerFullAccess.to_string());
        }
    }
    needs
}

/// Looks at every question of the batch, where a decision stops at the first that is refused.
pub(super) fn asking(engine: &Engine, needs: Needs, requests: &[Request]) -> Asking {
    let mut asking = Asking { needs, ..Asking::default() };
    for question in requests.iter().flat_map(Request::questions) {
        let Some(askers) = engine.askers(&question) else { continue };
        asking.policies.extend(askers.iter().map(|rule| rule.id.clone()));
        // The built-in policies ask about nothing but the needs, and about a server's tool whatever its arguments.
        if askers.iter().any(|rule| rule.site) {
            match target(&question) {
                Some(target) => drop(asking.targets.insert(target)),
                None => asking.whole_call = true,
            }
        } else if let Some(pin) = question.context.get("pin").and_then(Value::as_str) {
            asking.targets.insert(format!("{} @{pin}", question.action));
        }
    }
    if asking.targets.len() > MAX_TARGETS {
        asking.targets.clear();
        asking.whole_call = true;
    }
    asking.whole_call |= asking.targets.is_empty() && asking.needs.reach.is_empty();
    asking
}

/// The action with its host or its path. A relative path is its resource's.
fn target(Request { action, resource, context, .. }: &Request) -> Option<String> {
    let fact = |name| context.get(name).and_then(Value::as_str);
    Some(match (fact("endpoint"), fact("path")) {
        (Some(endpoint), _) => format!("{action} {} {endpoint}", fact("via").unwrap_or("browser")),
        (None, Some(path)) if path.starts_with('/') => format!("{action} {path}"),
        (None, path) => format!("{action} {} {}", resource.id, path?),
    })
}

/// A target as Cedar compares it with a grant's. A workspace path is one path in every spelling, as it is to the rule
/// that asked, and the machine's paths are not.
pub(super) fn folded_target(target: &str) -> String {
    let is_the_machines = target.split_once(' ').is_some_and(|(_, rest)| rest.starts_with('/'));
    if is_the_machines { target.to_owned() } else { folded(target) }
}
