//! Decides the logged calls again under other policies. Rows are read one at a time, so memory grows with
//! the number of employees and policies and not with the log.
//!
//! Each call is replayed on the facts that it had. What a refusal would have done to later calls is unknown.

use std::collections::BTreeMap;
use std::io;

use jiff::Timestamp;
use serde::Serialize;

use super::error::Error;
use super::explain::{Logged, telling_question};
use super::gaps::Readers;
use crate::base::Code;
use crate::base::masking::mask;
use crate::base::text::excerpt;
use crate::policy::{Decision, Engine, Request, Verdict};

/// How many ids of rows that cannot be judged are listed for each policy.
const LISTED_IDS: usize = 100;

/// Which rows to replay, by the time at which they were logged.
#[derive(Clone, Copy, Debug, Default)]
pub struct Window {
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

#[derive(Debug, Default, Serialize)]
pub struct Replay {
    pub replayed: u64,
    pub changed: u64,
    /// Rows that are damaged, or whose facts do not fit the schema. Nothing is known of them.
    pub unreadable: u64,
    /// Rows in which a fact that a policy reads was cut or masked. They count as neither replayed nor changed.
    pub unjudged: u64,
    /// Those rows, by that policy. Its id is empty where no one policy is the cause.
    pub unjudged_by: BTreeMap<String, Unjudged>,
    /// The most frequent first.
    pub differences: Vec<Difference>,
    /// How many calls each `@shadow` policy of the candidate would have matched.
    pub shadow: BTreeMap<String, u64>,
}

#[derive(Debug, Default, Serialize)]
pub struct Unjudged {
    pub calls: u64,
    /// The first rows' ids.
    pub ids: Vec<String>,
}

/// The calls of one employee that one policy turns the same way.
#[derive(Debug, Serialize)]
pub struct Difference {
    #[serde(flatten)]
    pub turn: Turn,
    pub calls: u64,
    pub first: Sample,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Turn {
    /// The principal's name.
    pub employee: String,
    /// The policy that would refuse the calls, the one that refused them then, or `policy_invalid`.
    pub policy: String,
    /// `allow`, `ask`, `deny`, or `withhold` for a call that goes ahead without some of its paths.
    pub was: &'static str,
    pub would_be: &'static str,
}

#[derive(Debug, Serialize)]
pub struct Sample {
    /// The row's id in the decision log.
    pub id: String,
    pub at: Timestamp,
    pub action: String,
    /// The path or command, if the call has one; else the resource.
    pub target: String,
}

/// `rows` come oldest first, with `None` for one that is damaged.
pub fn replay(
    rows: impl Iterator<Item = io::Result<Option<Logged>>>,
    candidate: &Engine,
    window: Window,
) -> Result<Replay, Error> {
    let mut replay = Replay::default();
    let mut turns: BTreeMap<Turn, (u64, Sample)> = BTreeMap::new();
    let readers = Readers::of(candidate);
    for row in rows {
        let Some(logged) = row? else {
            replay.unreadable += 1;
            continue;
        };
        let at = logged.timestamp;
        if window.since.is_some_and(|since| at < since) || window.until.is_some_and(|until| at >= until) {
            continue;
        }
        let (then, now) = (&logged.record.decision, candidate.decide(&logged.record.requests));
        // Of two lists that are not whole, nobody can say whether they are the same.
        let lacks_paths = || logged.gaps().any(|gap| gap.at == "/withheld" || gap.at.ends_with("/paths"));
        let is_incomparable = !then.withheld.is_empty() && !now.withheld.is_empty() && lacks_paths();
        if let Some(policy) = logged.misleads(&readers).or(is_incomparable.then_some("")) {
            let rows = replay.unjudged_by.entry(policy.to_owned()).or_default();
            rows.ids.extend((rows.ids.len() < LISTED_IDS).then(|| logged.id.clone()));
            rows.calls += 1;
            replay.unjudged += 1;
            continue;
        }
        let Some(first) = logged.record.requests.first().filter(|_| now.code != Some(Code::Internal)) else {
            replay.unreadable += 1;
            continue;
        };
        replay.replayed += 1;
        for id in &now.shadow {
            *replay.shadow.entry(id.clone()).or_default() += 1;
        }
        if (then.verdict, &then.withheld) == (now.verdict, &now.withheld) {
            continue;
        }
        replay.changed += 1;
        let question = telling_question(candidate, &logged.record.requests, &now.policies);
        let question = question.as_ref().unwrap_or(first);
        let alone = candidate.decide(std::slice::from_ref(question));
        let blamed = [&alone, then].into_iter().find(|one| one.verdict != Verdict::Allow).unwrap_or(&now);
        // Where nothing forbade the call, the permit that it lacked or gains makes the difference.
        let newcomer = blamed.policies.iter().find(|id| !then.policies.contains(id));
        let policy = newcomer.or([blamed, &now, then].into_iter().find_map(|one| one.policies.first()));
        let was_broken = then.code == Some(Code::PolicyInvalid) && now.verdict == Verdict::Allow;
        let turn = Turn {
            employee: question.principal.id.clone(),
            policy: if was_broken {
                Code::PolicyInvalid.to_string()
            } else {
                policy.cloned().unwrap_or_default()
            },
            was: outcome(then),
            would_be: outcome(&now),
        };
        let sample =
            Sample { id: logged.id.clone(), at, action: question.action.clone(), target: target(question) };
        turns.entry(turn).or_insert((0, sample)).0 += 1;
    }
    replay.differences =
        turns.into_iter().map(|(turn, (calls, first))| Difference { turn, calls, first }).collect();
    replay.differences.sort_by_key(|difference| std::cmp::Reverse(difference.calls));
    Ok(replay)
}

fn target(question: &Request) -> String {
    let fact = |name| question.context.get(name).and_then(|fact| fact.as_str());
    let target = fact("path").map(|path| mask(path).into_owned()).or(fact("command").map(excerpt));
    target.unwrap_or_else(|| question.resource.id.clone())
}

fn outcome(decision: &Decision) -> &'static str {
    if decision.withheld.is_empty() { decision.verdict.into() } else { "withhold" }
}
