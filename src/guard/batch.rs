//! An action's requests as Cedar gets them and as the log keeps them: with each yes in them weighed.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::action::Action;
use super::asking::{asking, needs_of};
use super::gate::{Grant, Yes};
use crate::base::LabelDue;
use crate::policy::{Engine, LABELS, Request};

/// A yes counts for the needs that were shown. One that rests on a grant counts while that is among `grants_of` the
/// employee, and only before the policies that it was given for. The employee is presented with the labels that are `due`.
pub fn weighed(
    action: &dyn Action,
    engine: &Engine,
    grants_of: &dyn Fn(&str) -> Vec<Arc<Grant>>,
    due: &[LabelDue],
) -> Vec<Request> {
    let mut requests: Vec<Request> = action.requests().into_iter().map(Request::from).collect();
    for request in requests.iter_mut().filter(|_| !due.is_empty()) {
        let labels: BTreeSet<&str> =
            request.labels().chain(due.iter().map(|one| one.label.as_str())).collect();
        let labels = labels.into_iter().collect();
        request.principal.attrs.insert(LABELS.to_owned(), labels);
    }
    let yeses = Yes::take_from(&mut requests);
    if yeses.is_empty() {
        return requests;
    }
    let needs = needs_of(action, engine, &requests);
    for (yes, at, fact) in yeses {
        let stands = |grant: &Arc<Grant>| {
            yes.rests_on(&grant.id)
                && grant.cover.includes(&needs.labels)
                && asking(engine, needs.clone(), &requests[at..=at]).policies.is_subset(&grant.cover.policies)
        };
        let counts = yes.covers(&needs)
            && ((yes.is_for_once() && yes.knew_of(&needs.labels))
                || grants_of(&requests[at].principal.id).iter().any(stands));
        requests[at].context[fact] = counts.into();
    }
    requests
}

#[cfg(test)]
pub fn batch_of(action: &dyn Action) -> Vec<Request> {
    static ENGINE: std::sync::LazyLock<Engine> = std::sync::LazyLock::new(|| Engine::builtin().unwrap());
    weighed(action, &ENGINE, &|_| Vec::new(), &[])
}
