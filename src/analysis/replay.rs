//! Decides the logged calls again under other policies. Rows are handed to every core a few at a time, so memory
//! grows with the number of employees and policies and not with the log.
//!
//! Each call is replayed on the facts that it had. What a refusal would have done to later calls is unknown.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZero;
use std::sync::{Arc, mpsc};
use std::{io, thread};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::Serialize;

use super::error::Error;
use super::explain::{Logged, telling_question};
use super::gaps::Readers;
use crate::base::Code;
use crate::base::masking::mask;
use crate::base::moment::is_between;
use crate::base::text::excerpt;
use crate::policy::{Decision, Engine, Request, Verdict, is_a_tool};

/// How many ids of rows that cannot be judged are listed for each policy.
const LISTED_IDS: usize = 100;
const ROWS_AT_ONCE: usize = 128;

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
    /// How many calls each `@label` policy would have given a label that their employee did not have.
    pub labelled: BTreeMap<String, u64>,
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

/// What one thread has found. Each row is known by its place among all of them.
#[derive(Default)]
struct Findings {
    counts: Replay,
    turns: BTreeMap<Turn, (u64, (usize, Sample))>,
    unjudged: BTreeMap<String, (u64, Vec<(usize, String)>)>,
}

/// `rows` come oldest first, and `parse` gives `None` for one that is damaged. The result is the same on any number
/// of cores.
pub fn replay<R: Send>(
    rows: impl Iterator<Item = io::Result<R>>,
    parse: impl Fn(&R) -> Option<Logged> + Sync,
    candidate: &Engine,
    window: Window,
) -> Result<Replay, Error> {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let (sender, batches) = mpsc::sync_channel::<Vec<(usize, R)>>(2 * cores);
    // Shared by the workers alone, so that the reader stops if they all have.
    let (batches, parse) = (Arc::new(Mutex::new(batches)), &parse);
    let work = move || {
        let (readers, mut found) = (Readers::of(candidate), Findings::default());
        let next = || batches.lock().recv().ok();
        for (place, row) in std::iter::from_fn(next).flatten() {
            match parse(&row) {
                Some(logged) if is_between(logged.timestamp, window.since, window.until) => {
                    found.judge(place, &logged, candidate, &readers)
                }
                Some(_) => {}
                None => found.counts.unreadable += 1,
            }
        }
        found
    };
    thread::scope(|scope| {
        let workers: Vec<_> = std::iter::repeat_n(work, cores).map(|work| scope.spawn(work)).collect();
        let mut rows = rows.enumerate().map(|(place, row)| row.map(|row| (place, row)));
        loop {
            let batch: Vec<_> = rows.by_ref().take(ROWS_AT_ONCE).collect::<io::Result<_>>()?;
            if batch.is_empty() || sender.send(batch).is_err() {
                break;
            }
        }
        drop(sender);
        let found =
            workers.into_iter().map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        Ok(found.fold(Findings::default(), Findings::with).into_replay())
    })
}

impl Findings {
    fn judge(&mut self, place: usize, logged: &Logged, candidate: &Engine, readers: &Readers) {
        let (then, now) = (&logged.record.decision, candidate.decide(&logged.record.requests));
        // Of two lists that are not whole, nobody can say whether they are the same.
        let lacks_paths = || logged.gaps().any(|gap| gap.at == "/withheld" || gap.at.ends_with("/paths"));
        let is_incomparable = !then.withheld.is_empty() && !now.withheld.is_empty() && lacks_paths();
        // The tool has been removed since, or pinned in another form.
        let is_outdated =
            now.code == Some(Code::Internal) && logged.record.requests.iter().any(|it| is_a_tool(&it.action));
        let misled = logged.misleads(readers).or_else(|| readers.asking_anew(&logged.record.requests));
        if let Some(policy) = misled.or((is_incomparable || is_outdated).then_some("")) {
            let (calls, ids) = self.unjudged.entry(policy.to_owned()).or_default();
            ids.extend((ids.len() < LISTED_IDS).then(|| (place, logged.id.clone())));
            *calls += 1;
            return;
        }
        let Some(first) = logged.record.requests.first().filter(|_| now.code != Some(Code::Internal)) else {
            self.counts.unreadable += 1;
            return;
        };
        self.counts.replayed += 1;
        for id in &now.shadow {
            *self.counts.shadow.entry(id.clone()).or_default() += 1;
        }
        let allowed = logged.record.requests.iter().filter(|it| now.verdict == Verdict::Allow && !it.sift);
        let due = allowed.flat_map(|request| candidate.labels_due(request, &[]));
        for id in BTreeSet::from_iter(
            due.filter(|one| first.labels().all(|had| had != one.label)).flat_map(|one| one.policy),
        ) {
            *self.counts.labelled.entry(id).or_default() += 1;
        }
        if (then.verdict, &then.withheld) == (now.verdict, &now.withheld) {
            return;
        }
        // Most calls are one question, which has just been answered.
        let is_single = logged.record.requests.len() == 1 && first.paths.is_empty();
        let question = (!is_single)
            .then(|| telling_question(candidate, &logged.record.requests, &now.policies))
            .flatten();
        let alone = question.as_ref().map(|question| candidate.decide(std::slice::from_ref(question)));
        let (question, alone) = (question.as_ref().unwrap_or(first), alone.as_ref().unwrap_or(&now));
        let blamed = [alone, then].into_iter().find(|one| one.verdict != Verdict::Allow).unwrap_or(&now);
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
        let (id, at) = (logged.id.clone(), logged.timestamp);
        let sample = || Sample { id, at, action: question.action.clone(), target: target(question) };
        self.turns.entry(turn).or_insert_with(|| (0, (place, sample()))).0 += 1;
    }

    fn with(mut self, other: Self) -> Self {
        self.counts.replayed += other.counts.replayed;
        self.counts.unreadable += other.counts.unreadable;
        for (id, calls) in other.counts.shadow {
            *self.counts.shadow.entry(id).or_default() += calls;
        }
        for (id, calls) in other.counts.labelled {
            *self.counts.labelled.entry(id).or_default() += calls;
        }
        for (turn, (calls, first)) in other.turns {
            let (more, other) = self.turns.remove(&turn).unzip();
            let first = other.filter(|other| other.0 < first.0).unwrap_or(first);
            self.turns.insert(turn, (calls + more.unwrap_or(0), first));
        }
        for (policy, (calls, ids)) in other.unjudged {
            let all = self.unjudged.entry(policy).or_default();
            all.0 += calls;
            all.1.extend(ids);
        }
        self
    }

    fn into_replay(self) -> Replay {
        let mut replay = self.counts;
        for (policy, (calls, mut ids)) in self.unjudged {
            ids.sort();
            replay.unjudged += calls;
            let ids = ids.into_iter().take(LISTED_IDS).map(|(_, id)| id).collect();
            replay.unjudged_by.insert(policy, Unjudged { calls, ids });
        }
        let difference = |(turn, (calls, (_, first)))| Difference { turn, calls, first };
        replay.differences = self.turns.into_iter().map(difference).collect();
        replay.differences.sort_by_key(|difference| std::cmp::Reverse(difference.calls));
        replay.changed = replay.differences.iter().map(|difference| difference.calls).sum();
        replay
    }
}

fn target(question: &Request) -> String {
    let fact = |name| question.context.get(name).and_then(|fact| fact.as_str());
    let target = fact("path").map(|path| mask(path).into_owned()).or(fact("command").map(excerpt));
    target.unwrap_or_else(|| question.resource.id.clone())
}

fn outcome(decision: &Decision) -> &'static str {
    if decision.withheld.is_empty() { decision.verdict.into() } else { "withhold" }
}
