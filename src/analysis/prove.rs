//! Proves properties of the policies for every request that the schema allows.
//!
//! A site can add to what is allowed only by permits, and take from it only by forbids. So a claim holds for
//! every site if it holds beside the worst one: a policy that permits everything for a claim of "never", and
//! one that forbids all that a site may for a claim of "always".

use std::collections::BTreeMap;

use cedar_policy_symcc::CompiledPolicySet;
use serde::Serialize;

use super::check::Checker;
use super::error::Error;
use super::example::Example;
use super::host::{Solver, everything, solve_each};
use super::kind::{Kind, Subject};
use super::other_ways::OtherWay;
use super::property::{Claim, Property, Sites};
use super::scene::Scene;
use crate::base::locale::{Language, say};
use crate::policy::Rule;

/// What failures are filed under that concern a policy or property itself.
const NEVER_FAILS: &str = "nothing-fails-to-evaluate";
const NOT_DEAD: &str = "nothing-is-dead";

pub struct Prover<'a> {
    subject: &'a Subject,
    rules: Vec<&'a Rule>,
    properties: &'a [Property],
    language: Language,
}

#[derive(Debug, Serialize)]
pub struct Proof {
    pub proved: bool,
    pub actions: usize,
    /// How many built-in policies were examined.
    pub policies: usize,
    pub properties: Vec<PropertyResult>,
    pub counterexamples: Vec<Counterexample>,
}

#[derive(Debug, Serialize)]
pub struct PropertyResult {
    #[serde(flatten)]
    pub property: Property,
    pub proved: bool,
    /// What leads to the same effect, and is not bound. [`Proof::qualify`] finds these.
    pub other_ways: Vec<OtherWay>,
}

#[derive(Debug, Serialize)]
pub struct Counterexample {
    /// The id of the property that does not hold.
    pub property: String,
    pub says: String,
    /// What goes wrong, as a sentence that the example's circumstances complete.
    pub finding: String,
    /// Every action on which it goes wrong. The example shows the first.
    pub actions: Vec<String>,
    /// The policies that decide the example, or the one that is at fault.
    pub policies: Vec<String>,
    /// A dead policy has none, since no request matches it.
    #[serde(flatten)]
    pub example: Option<Example>,
}

impl Proof {
    /// A proof is about the actions that a property names, and its sentence may promise more.
    pub fn qualify(&mut self, checker: &Checker) -> Result<(), Error> {
        for outcome in &mut self.properties {
            outcome.other_ways = checker.other_ways(&outcome.property)?;
        }
        Ok(())
    }
}

impl PropertyResult {
    /// Whether it is proved, and another way undoes it all the same.
    pub fn is_defeated(&self) -> bool {
        self.proved && self.other_ways.iter().any(|way| way.defeats)
    }
}

enum Job<'a> {
    Claims(&'a Kind),
    Health { rule: &'a Rule, is_grant: bool },
}

impl<'a> Prover<'a> {
    pub fn new(subject: &'a Subject, properties: &'a [Property], language: Language) -> Self {
        Self { subject, rules: subject.engine.rules().iter().collect(), properties, language }
    }

    /// Proves as if the policy `id` did not exist.
    #[cfg(feature = "internals")]
    pub fn without(mut self, id: &str) -> Self {
        self.rules.retain(|rule| rule.id != id);
        self
    }

    /// Proves every property, and that no built-in policy and no property can fail to evaluate or is dead.
    pub fn prove(&self) -> Result<Proof, Error> {
        if self.properties.is_empty() {
            return Err(Error::Facts(say!(self.language, "prove-no-properties")));
        }
        let builtin: Vec<&Rule> = self.rules.iter().copied().filter(|rule| !rule.site).collect();
        let jobs = (self.subject.kinds.iter().map(Job::Claims))
            .chain(builtin.iter().map(|rule| Job::Health { rule, is_grant: !rule.forbids }))
            .chain(
                self.properties.iter().map(|property| Job::Health { rule: &property.rule, is_grant: false }),
            );
        let counterexamples = self.run(&jobs.collect::<Vec<_>>())?;
        let outcome = |property: &Property| {
            let blames = |found: &Counterexample| match found.property.as_str() {
                NEVER_FAILS | NOT_DEAD => found.policies.contains(&property.id),
                other => other == property.id,
            };
            let proved = !counterexamples.iter().any(blames);
            PropertyResult { proved, property: property.clone(), other_ways: Vec::new() }
        };
        Ok(Proof {
            proved: counterexamples.is_empty(),
            actions: self.subject.actions().len(),
            policies: builtin.len(),
            properties: self.properties.iter().map(outcome).collect(),
            counterexamples,
        })
    }

    /// The properties that do not hold of one action.
    #[cfg(feature = "internals")]
    pub fn refute(&self, action: &str) -> Result<Vec<Counterexample>, Error> {
        let kinds = self.subject.kinds.iter().filter(|kind| kind.action == action);
        self.run(&kinds.map(Job::Claims).collect::<Vec<_>>())
    }

    fn run(&self, jobs: &[Job]) -> Result<Vec<Counterexample>, Error> {
        let found = solve_each(self.subject, jobs, |solver, job| match job {
            Job::Claims(kind) => self.claims(solver, kind),
            Job::Health { rule, is_grant } => Ok(Vec::from_iter(self.health(solver, rule, *is_grant)?)),
        })?;
        let mut merged: Vec<Counterexample> = Vec::new();
        for found in found.into_iter().flatten() {
            let about_a_claim = ![NEVER_FAILS, NOT_DEAD].contains(&found.property.as_str());
            match merged.iter_mut().find(|earlier| about_a_claim && earlier.property == found.property) {
                Some(earlier) => {
                    earlier.actions.extend(found.actions);
                    earlier.actions.dedup();
                }
                None => merged.push(found),
            }
        }
        Ok(merged)
    }

    /// Claims of one sort go to the solver together, so a kind of which all hold costs a few questions.
    fn claims(&self, solver: &mut Solver, kind: &Kind) -> Result<Vec<Counterexample>, Error> {
        let mut groups: BTreeMap<(Claim, Sites), Vec<&Property>> = BTreeMap::new();
        for property in
            self.properties.iter().filter(|property| is_examined(kind, &property.rule, property.is_the_sites))
        {
            groups.entry((property.claim, property.sites)).or_default().push(property);
        }
        let mut counterexamples = Vec::new();
        for ((claim, sites), mut open) in groups {
            let rules = self.bearing_on(kind, sites);
            let allowed = allowed(solver, kind, &rules, claim, sites)?;
            while let Some(mut scene) = breach(solver, kind, &allowed, &rules, claim, &open)? {
                let Some(at) = open.iter().position(|property| scene.matches(&property.rule) == Some(true))
                else {
                    let cause = "its example breaks no property".to_owned();
                    return Err(Error::Undecided { action: kind.action.clone(), cause });
                };
                let property = open.remove(at);
                if sites == Sites::Any {
                    // A breach that needs no site's help is the graver one to show.
                    let unaided = solver.compile_enforced(kind, &rules)?;
                    scene = breach(solver, kind, &unaided, &rules, claim, &[property])?.unwrap_or(scene);
                }
                counterexamples.push(self.counterexample(property, scene, &rules)?);
            }
        }
        Ok(counterexamples)
    }

    fn counterexample(
        &self,
        property: &Property,
        scene: Scene,
        rules: &[&Rule],
    ) -> Result<Counterexample, Error> {
        let (kind, never) = (scene.kind, property.claim == Claim::Never);
        let deciding = scene.deciding(rules, never);
        let finding = match (never, deciding.is_empty()) {
            (true, false) => "prove-allowed",
            (true, true) => "prove-site-could-allow",
            (false, false) => "prove-refused",
            (false, true) if scene.deciding(rules, true).is_empty() => "prove-ungranted",
            (false, true) => "prove-site-could-refuse",
        };
        let telling = if never || deciding.is_empty() { vec![&property.rule] } else { deciding.clone() };
        let kept = [rules, &[&property.rule]].concat();
        let example = Example::new(self.subject, scene, &kept, &telling, self.language)?;
        let policies: Vec<String> = deciding.iter().map(|rule| rule.id.clone()).collect();
        Ok(Counterexample {
            property: property.id.clone(),
            says: property.says.clone(),
            finding: say!(
                self.language,
                finding,
                call = example.call.as_str(),
                policies = policies.join(", ")
            ),
            actions: vec![kind.action.clone()],
            policies,
            example: Some(example),
        })
    }

    /// A property that fails to evaluate or matches nothing would pass while saying nothing, so properties
    /// are held to this too. A grant is dead as well if guardrails forbid all that it matches.
    fn health(
        &self,
        solver: &mut Solver,
        rule: &Rule,
        is_grant: bool,
    ) -> Result<Option<Counterexample>, Error> {
        let place = format!("{}:{}", rule.file, rule.line);
        let mut alive = false;
        let is_the_sites = self.properties.iter().any(|it| it.is_the_sites && it.id == rule.id);
        for kind in self.subject.kinds.iter().filter(|kind| is_examined(kind, rule, is_the_sites)) {
            let compiled = solver.compile(kind, rule)?;
            if let Some(scene) = solver.failure(kind, &compiled)? {
                let example = Example::new(self.subject, scene, &[], &[rule], self.language)?;
                let call = example.call.as_str();
                return Ok(Some(Counterexample {
                    property: NEVER_FAILS.to_owned(),
                    says: say!(self.language, "prove-never-fails"),
                    finding: say!(
                        self.language,
                        "prove-fails",
                        policy = rule.id.as_str(),
                        place = place,
                        call = call
                    ),
                    actions: vec![kind.action.clone()],
                    policies: vec![rule.id.clone()],
                    example: Some(example),
                }));
            }
            if !alive && is_grant {
                let guardrails = self.bearing_on(kind, Sites::None).into_iter().filter(|other| other.forbids);
                let alone =
                    solver.compile_set(kind, guardrails.chain([rule]).map(|rule| rule.policy.clone()))?;
                alive = solver.can_allow(kind, &alone)?;
            } else if !alive {
                alive = solver.can_match(kind, &compiled)?;
            }
        }
        Ok((!alive).then(|| Counterexample {
            property: NOT_DEAD.to_owned(),
            says: say!(self.language, "prove-not-dead"),
            finding: say!(self.language, "prove-dead", policy = rule.id.as_str(), place = place),
            actions: Vec::new(),
            policies: vec![rule.id.clone()],
            example: None,
        }))
    }

    fn bearing_on(&self, kind: &Kind, sites: Sites) -> Vec<&'a Rule> {
        let rules = self.rules.iter().copied();
        rules.filter(|rule| (sites == Sites::Installed || !rule.site) && kind.is_bound_by(rule)).collect()
    }
}

/// What is built in reads no tool's arguments, so for that `call_tool` stands for every tool.
fn is_examined(kind: &Kind, rule: &Rule, is_the_sites: bool) -> bool {
    (is_the_sites || !kind.is_a_tool()) && kind.is_in_scope(&rule.policy)
}

/// A request on which one of `properties`, which all make `claim`, is false of what is `allowed`.
fn breach<'k>(
    solver: &mut Solver,
    kind: &'k Kind,
    allowed: &CompiledPolicySet,
    rules: &[&Rule],
    claim: Claim,
    properties: &[&Property],
) -> Result<Option<Scene<'k>>, Error> {
    let claims = properties.iter().map(|property| property.rule.policy.clone());
    if claim == Claim::Never {
        let tolerated = solver.compile_set(kind, claims.chain([everything("permit")?]))?;
        solver.gap(kind, allowed, &tolerated)
    } else {
        // Nothing is promised of facts that contradict a definition.
        let definitions = rules.iter().filter(|rule| rule.defines).map(|rule| rule.policy.clone());
        let promised = solver.compile_set(kind, claims.chain(definitions))?;
        solver.gap(kind, &promised, allowed)
    }
}

/// What `rules` allow, beside the site policy that is worst for the claim. "Never" is given a permit even
/// where sites have no say, which shows that it rests on guardrails and that no new grant can undo it.
fn allowed(
    solver: &mut Solver,
    kind: &Kind,
    rules: &[&Rule],
    claim: Claim,
    sites: Sites,
) -> Result<CompiledPolicySet, Error> {
    let worst = match (sites, claim) {
        (Sites::Any, Claim::Never) => everything("permit")?,
        (Sites::Any, Claim::Always) if kind.site_binds => everything("forbid")?,
        _ => return solver.compile_enforced(kind, rules),
    };
    solver.compile_set(kind, rules.iter().map(|rule| rule.policy.clone()).chain([worst]))
}
