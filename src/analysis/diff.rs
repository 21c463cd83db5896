//! Compares two sets of site policies by what they allow, over every request that the schema allows.

use serde::Serialize;

use super::error::Error;
use super::example::Example;
use super::host::{Solver, solve_each};
use super::kind::{Kind, Subject};
use super::scene::Scene;
use crate::base::locale::Language;
use crate::policy::{Engine, Rule};

/// What the new policies allow, against the old.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Change {
    Same,
    More,
    Less,
    Both,
}

#[derive(Debug, Serialize)]
pub struct ActionDiff {
    pub action: String,
    pub change: Change,
    /// A request that only the new policies allow.
    pub more: Option<Witness>,
    /// A request that only the old policies allow.
    pub less: Option<Witness>,
}

#[derive(Debug, Serialize)]
pub struct Witness {
    /// The policies that make the difference.
    pub policies: Vec<String>,
    #[serde(flatten)]
    pub example: Example,
}

/// One entry for each action that site policies bind. `new` has the same built-in policies as `old`.
pub fn diff(old: &Subject, new: &Engine, language: Language) -> Result<Vec<ActionDiff>, Error> {
    let kinds: Vec<&Kind> = old.kinds.iter().filter(|kind| kind.site_binds).collect();
    let gaps = solve_each(old, &kinds, |solver, kind| compare(solver, old, new, kind, language))?;
    let mut diffs: Vec<ActionDiff> = Vec::new();
    for (kind, (mut more, mut less)) in kinds.into_iter().zip(gaps) {
        if let Some(earlier) = diffs.pop_if(|earlier| earlier.action == kind.action) {
            (more, less) = (earlier.more.or(more), earlier.less.or(less));
        }
        let change = match (&more, &less) {
            (None, None) => Change::Same,
            (Some(_), None) => Change::More,
            (None, Some(_)) => Change::Less,
            (Some(_), Some(_)) => Change::Both,
        };
        diffs.push(ActionDiff { action: kind.action.clone(), change, more, less });
    }
    Ok(diffs)
}

fn compare(
    solver: &mut Solver,
    subject: &Subject,
    new: &Engine,
    kind: &Kind,
    language: Language,
) -> Result<(Option<Witness>, Option<Witness>), Error> {
    let [old, new] = [&*subject.engine, new]
        .map(|engine| engine.rules().iter().filter(|rule| kind.is_bound_by(rule)).collect::<Vec<_>>());
    if old.iter().map(|rule| &rule.text).eq(new.iter().map(|rule| &rule.text)) {
        return Ok((None, None));
    }
    let (before, after) = (solver.compile_enforced(kind, &old)?, solver.compile_enforced(kind, &new)?);
    let witness = |scene: Scene, allowing: &[&Rule], refusing: &[&Rule]| {
        let mut telling = scene.deciding(refusing, false);
        if telling.is_empty() {
            telling = scene.deciding(allowing, true);
        }
        let policies = telling.iter().map(|rule| rule.id.clone()).collect();
        let example = Example::new(subject, scene, &[allowing, refusing].concat(), &telling, language)?;
        Ok::<_, Error>(Witness { policies, example })
    };
    let more = solver.gap(kind, &after, &before)?.map(|scene| witness(scene, &new, &old)).transpose()?;
    let less = solver.gap(kind, &before, &after)?.map(|scene| witness(scene, &old, &new)).transpose()?;
    Ok((more, less))
}
