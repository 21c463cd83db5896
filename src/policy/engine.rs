//! Decides batches of requests. Doubt denies: facts that do not fit the schema, a policy that fails to
//! evaluate and site policies that do not load each refuse the request.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use cedar_policy::{AuthorizationError, Authorizer, Entities, PolicySet, Validator};
use serde_json::Value;

use super::base::{Base, ungranted};
use super::builtin::Builtin;
use super::decision::{Decision, Verdict};
use super::index::{Index, Slice};
use super::input::InputType;
use super::labelling::{Interests, Labellers};
use super::load::{self, LoadError, Rule, Source};
use super::logging::LogException;
use super::names::mentions;
use super::request::{Entity, Facts, Request};
use super::tools::{self, INEXACT, INPUT, is_a_tool};
use super::translate::Translator;
use super::unknown::unknown_arguments;
use crate::base::{Code, LabelDue};

/// A schema, the built-in policies and a site's own, validated and indexed.
pub struct Engine {
    base: Arc<Base>,
    rules: Vec<Rule>,
    by_id: HashMap<String, usize>,
    index: Index,
    site_failure: Option<String>,
    interests: OnceLock<Interests>,
}

/// Cedar's answer to one question.
struct Evaluation {
    allowed: bool,
    policies: Vec<String>,
    errors: Vec<String>,
}

impl Engine {
    /// The policies that ship with this build, and no site policies.
    pub fn builtin() -> Result<Self, LoadError> {
        Self::new(&Builtin::embedded())
    }

    /// An engine over another set of built-in policies.
    pub fn new(builtin: &Builtin) -> Result<Self, LoadError> {
        let base = Base::new(&builtin.schema, Vec::new())?;
        let rules =
            load::rules(&builtin.policies, &Validator::new(base.translator.schema().clone()), false, &[])?;
        let rules = base.folded(rules)?;
        Ok(Self::assemble(Arc::new(base), rules, None))
    }

    /// The same built-in policies, with `site` in place of any earlier site policies.
    pub fn with_site(&self, site: &[Source]) -> Result<Self, LoadError> {
        let mut rules = self.builtin_rules();
        rules.extend(self.narrowed(load::rules(site, &self.base.site_validator, true, &rules)?)?);
        Ok(Self::assemble(self.base.clone(), rules, None))
    }

    /// The same built-in policies and no site policies, with `tools` in place of any earlier ones. Each is its name as an
    /// action, and the JSON Schema of its arguments.
    pub fn with_tools<'a>(
        &self,
        tools: impl IntoIterator<Item = (impl AsRef<str>, &'a Value)>,
    ) -> Result<Self, LoadError> {
        let tools = tools.into_iter().filter(|(name, _)| is_a_tool(name.as_ref()));
        let tools: Vec<_> =
            tools.map(|(name, schema)| (name.as_ref().to_owned(), InputType::of(schema))).collect();
        let base = if tools == self.base.tools {
            self.base.clone()
        } else {
            Arc::new(Base::new(&self.base.schema, tools)?)
        };
        Ok(Self::assemble(base, self.builtin_rules(), None))
    }

    /// The arguments that `rule` tests for and that none of its tools takes.
    pub(crate) fn unknown_arguments(&self, rule: &Rule) -> Vec<String> {
        unknown_arguments(rule, &self.base.tools)
    }

    /// Adds the tools to the schema that it was built from, given in Cedar's JSON form.
    pub(crate) fn declare_tools(&self, schema: &mut Value) {
        tools::declare(schema, &self.base.tools);
    }

    /// An engine that answers `policy_invalid` to every action that site policies bind.
    pub(crate) fn with_broken_site(&self, cause: String) -> Self {
        Self::assemble(self.base.clone(), self.builtin_rules(), Some(cause))
    }

    /// Every policy, the built-in ones first.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// The policy with this `@id`.
    pub fn rule(&self, id: &str) -> Option<&Rule> {
        self.by_id.get(id).map(|at| &self.rules[*at])
    }

    #[doc(hidden)]
    pub fn translator(&self) -> &Translator {
        &self.base.translator
    }

    /// Parses and validates policies against the whole schema, without deciding anything by them.
    #[doc(hidden)]
    pub fn read_properties(&self, sources: &[Source]) -> Result<Vec<Rule>, LoadError> {
        self.narrowed(load::rules(sources, &Validator::new(self.translator().schema().clone()), true, &[])?)
    }

    pub(crate) fn site_validator(&self) -> &Validator {
        &self.base.site_validator
    }

    #[doc(hidden)]
    pub fn site_binds(&self, action: &str) -> bool {
        self.base.actions.get(action).is_some_and(|notes| notes.site_binds)
    }

    /// Whether a policy may depend on this fact. It reads every policy.
    pub(crate) fn mentions(&self, fact: &str) -> bool {
        self.rules.iter().any(|rule| mentions(rule, &[fact]))
    }

    pub(crate) fn interests(&self) -> &Interests {
        self.interests.get_or_init(|| Interests::of(&self.rules))
    }

    /// All that [`Self::labels_due`] could give for `request`, without evaluating anything.
    pub(crate) fn labels_at_stake(&self, request: &Request) -> Vec<String> {
        let slice = self.index.slice(&self.rules, &request.action, &request.principal);
        slice.map(|slice| slice.labellers.labels.clone()).unwrap_or_default()
    }

    /// The labels that `@label` policies give for `request`, but for its paths that are `withheld`.
    pub(crate) fn labels_due(&self, request: &Request, withheld: &[String]) -> Vec<LabelDue> {
        let slice = self.index.slice(&self.rules, &request.action, &request.principal);
        let Some(slice) = slice.filter(|slice| !slice.labellers.policies.is_empty()) else {
            return Vec::new();
        };
        let (Labellers { policies, facts, .. }, translator) = (&slice.labellers, self.translator());
        let entities = translator.some_of_entities(
            &request.action,
            [&request.principal, &request.resource],
            facts.as_ref(),
        );
        let (withheld, mut due): (HashSet<&String>, Vec<LabelDue>) = (withheld.iter().collect(), Vec::new());
        for at in (0..request.paths.len().max(1))
            .filter(|at| request.paths.get(*at).is_none_or(|it| !withheld.contains(it)))
        {
            let question = translator.some_of_request(
                request,
                &Vec::from_iter(request.facts_of_path(at)),
                facts.as_ref(),
            );
            let matching = match (&question, &entities) {
                (Ok(question), Ok(entities)) => matching(question, policies, entities),
                _ => policies.policies().map(|policy| AsRef::<str>::as_ref(policy.id()).to_owned()).collect(),
            };
            for id in matching {
                let is_new = |label: &String| due.iter().all(|earlier| earlier.label != *label);
                let label = self.rule(&id).and_then(|rule| rule.label.clone()).filter(is_new);
                due.extend(label.map(|label| LabelDue {
                    label,
                    target: request.source(at),
                    policy: Some(id),
                }));
            }
        }
        due
    }

    pub(crate) fn site_failure(&self) -> Option<&str> {
        self.site_failure.as_deref()
    }

    /// Decides a batch: it is allowed only if it has requests and each of them is.
    pub fn decide(&self, requests: &[Request]) -> Decision {
        let decision = self.decide_assuming(requests, None);
        let wants_a_yes = |decision: &Decision| decision.code == Some(Code::ApprovalRequired);
        let has_several = requests.iter().map(|request| request.paths.len().max(1)).sum::<usize>() > 1;
        match (decision.verdict == Verdict::Deny).then(|| self.decide_with("approved", requests)).flatten() {
            Some(approved) if approved.verdict == Verdict::Allow => {
                Decision { verdict: Verdict::Ask, ..decision }
            }
            // No yes would help, so the answer is that of a later question.
            Some(approved) if has_several && wants_a_yes(&decision) && !wants_a_yes(&approved) => approved,
            _ => decision,
        }
    }

    /// Whether the batch has the fact `yes` false, and would be allowed if that were true.
    pub(crate) fn would_allow_with(&self, yes: &str, requests: &[Request]) -> bool {
        self.decide_with(yes, requests).is_some_and(|decision| decision.verdict == Verdict::Allow)
    }

    fn decide_with(&self, yes: &str, requests: &[Request]) -> Option<Decision> {
        let lacks_it = requests.iter().any(|request| request.context.get(yes) == Some(&Value::Bool(false)));
        lacks_it.then(|| self.decide_assuming(requests, Some(yes)))
    }

    /// The policies that ask for a person, if only an approval would allow this single question: the forbids that
    /// refuse it, or else the permits that wait for one.
    pub(crate) fn askers(&self, question: &Request) -> Option<Vec<&Rule>> {
        let decide = |assumed| self.decide_assuming(std::slice::from_ref(question), assumed);
        let now = Some(decide(None)).filter(|now| now.verdict != Verdict::Allow)?;
        let approved = Some(decide(Some("approved"))).filter(|then| then.verdict == Verdict::Allow)?;
        let ids = if now.policies.is_empty() { approved.policies } else { now.policies };
        Some(ids.iter().filter_map(|id| self.rule(id)).collect())
    }

    /// As [`Engine::decide`], but a single request that repeats the last allowed one is not evaluated again.
    #[doc(hidden)]
    pub fn decide_or_recall(&self, requests: &[Request]) -> Decision {
        if let [request] = requests
            && let Some(slice) = self.index.slice(&self.rules, &request.action, &request.principal)
        {
            return slice
                .memo
                .recall_or(request, (slice.mentions_path, slice.mentions_usage), || self.decide(requests));
        }
        self.decide(requests)
    }

    /// Whether the schema makes this exception for each of `requests`.
    pub(crate) fn excepts(&self, exception: LogException, requests: &[Request]) -> bool {
        self.base.log_exceptions.cover(exception, requests, self.translator())
    }

    /// False only if some forbid refuses `action` whatever the resource and the facts beyond `known` are.
    pub(crate) fn could_allow(&self, principal: &Entity, action: &str, known: &Facts) -> bool {
        let translator = self.translator();
        let (Some(slice), Ok(request), Ok(entities)) = (
            self.index.slice(&self.rules, action, principal),
            translator.partial(principal, action, known),
            translator.entities(action, [principal]),
        ) else {
            return false;
        };
        nothing_forbids(&request, &slice, &entities)
    }

    /// False only if some forbid refuses this call of a tool whatever its arguments, its approval and its moment are.
    pub(crate) fn could_call(&self, call: &Request) -> bool {
        let translator = self.translator();
        let (Some(slice), Ok(request), Ok(entities)) = (
            self.index.slice(&self.rules, &call.action, &call.principal),
            translator.leaving_open(call, &[INPUT, "approved", "threat", "hour", "weekday", "secrets"]),
            translator.entities(&call.action, [&call.principal, &call.resource]),
        ) else {
            return false;
        };
        nothing_forbids(&request, &slice, &entities)
    }

    /// Done once, so that deciding, proving and explaining all see the same policies.
    fn narrowed(&self, mut rules: Vec<Rule>) -> Result<Vec<Rule>, LoadError> {
        for rule in &mut rules {
            // A rule about every tool may be written before the servers that it is for.
            let names_a_tool = || {
                rule.written
                    .entity_literals()
                    .iter()
                    .any(|it| it.type_name().basename() == "Action" && is_a_tool(it.id().unescaped()))
            };
            if let Some(name) = self.unknown_arguments(rule).first().filter(|_| names_a_tool()) {
                return Err(LoadError::in_rule(
                    rule,
                    format!("none of this policy's tools has an argument `{name}`"),
                ));
            }
            let mut facts = self.translator().defaults.iter();
            facts
                .try_for_each(|fact| fact.narrow(rule))
                .map_err(|message| LoadError::in_rule(rule, message))?;
        }
        self.base.folded(rules)
    }

    fn builtin_rules(&self) -> Vec<Rule> {
        self.rules.iter().filter(|rule| !rule.site).cloned().collect()
    }

    fn assemble(base: Arc<Base>, rules: Vec<Rule>, site_failure: Option<String>) -> Self {
        let index =
            Index::new(&rules, base.actions.iter().map(|(name, notes)| (name.as_str(), notes.site_binds)));
        let by_id = rules.iter().enumerate().map(|(at, rule)| (rule.id.clone(), at)).collect();
        Self { base, rules, by_id, index, site_failure, interests: OnceLock::new() }
    }

    fn decide_assuming(&self, requests: &[Request], assumed: Option<&str>) -> Decision {
        if requests.is_empty() {
            return Decision::deny(Code::Internal, "Nothing was asked, so nothing is allowed.".to_owned());
        }
        let mut allowed = Decision::new(Verdict::Allow);
        for request in requests {
            let refused = self.decide_one(request, assumed, &mut allowed).unwrap_or_else(|cause| {
                let reason =
                    format!("The facts of this request do not fit the schema, so it is refused: {cause}");
                Some(Decision { errors: vec![cause], ..Decision::deny(Code::Internal, reason) })
            });
            if let Some(refused) = refused {
                return Decision { shadow: allowed.shadow, ..refused };
            }
        }
        allowed
    }

    /// The refusal, if there is one. Otherwise the request's grounds are added to `allowed`.
    fn decide_one(
        &self,
        request: &Request,
        assumed: Option<&str>,
        allowed: &mut Decision,
    ) -> Result<Option<Decision>, String> {
        if let Some(cause) = self.site_failure.as_ref().filter(|_| self.site_binds(&request.action)) {
            let reason = format!(
                "The site's policies do not load, so nothing is allowed until an operator mends them: {cause}"
            );
            return Ok(Some(Decision::deny(Code::PolicyInvalid, reason)));
        }
        let slice = self.index.slice(&self.rules, &request.action, &request.principal);
        let slice = slice.ok_or_else(|| format!("the schema has no action {:?}", request.action))?;
        let entities =
            self.translator().entities(&request.action, [&request.principal, &request.resource])?;
        let assumed = assumed.filter(|yes| request.context.contains_key(*yes));
        let groups: Vec<&[String]> = if slice.mentions_path && !request.paths.is_empty() {
            request.paths.chunks(1).collect()
        } else {
            vec![&request.paths]
        };
        for (at, paths) in groups.into_iter().enumerate() {
            let overrides: Vec<_> =
                request.facts_of_path(at).chain(assumed.map(|yes| (yes, true.into()))).collect();
            let question = self.translator().request(request, &overrides)?;
            let answer = evaluate(&question, &slice, &entities, &mut allowed.shadow);
            let is_a_guardrail = |id: &String| self.rule(id).is_some_and(|rule| rule.forbids && !rule.site);
            if let Some(refused) =
                misled(request, &slice).filter(|_| !answer.policies.iter().any(is_a_guardrail))
            {
                return Ok(Some(refused));
            } else if answer.allowed {
                add_new(&mut allowed.policies, answer.policies);
            } else if request.sift {
                allowed.withheld.extend_from_slice(paths);
                add_new(&mut allowed.errors, answer.errors);
            } else {
                return Ok(Some(self.refuse(&request.action, answer)));
            }
        }
        Ok(None)
    }

    fn refuse(&self, action: &str, answer: Evaluation) -> Decision {
        let mut rules: Vec<&Rule> = answer.policies.iter().filter_map(|id| self.rule(id)).collect();
        rules.sort_by_key(|rule| (rule.code, self.by_id.get(&rule.id)));
        let (code, reason) = match (rules.first(), answer.errors.first()) {
            (Some(rule), _) if !rule.site && rule.forbids => {
                (rule.code, rule.reason.clone().unwrap_or_default())
            }
            (_, Some(error)) => (
                Code::PolicyDenied,
                format!(
                    "A policy failed, which refuses the request: {error}. Ask an operator to correct it."
                ),
            ),
            (Some(rule), None) => {
                let plain =
                    || format!("The site policy {:?} forbids this. Ask an operator if you need it.", rule.id);
                (rule.code, rule.reason.clone().unwrap_or_else(plain))
            }
            (None, None) => {
                self.base.actions.get(action).map_or_else(ungranted, |notes| notes.ungranted.clone())
            }
        };
        let policies = rules.iter().map(|rule| rule.id.clone()).collect();
        Decision { policies, errors: answer.errors, ..Decision::deny(code, reason) }
    }
}

fn nothing_forbids(question: &cedar_policy::Request, slice: &Slice, entities: &Entities) -> bool {
    let response = Authorizer::new().is_authorized_partial(question, &slice.enforced, entities);
    response.definitely_satisfied().all(|policy| policy.effect() == cedar_policy::Effect::Permit)
}

/// The refusal of a call that a policy may have judged by the stand-in for an inexact value.
fn misled(request: &Request, slice: &Slice) -> Option<Decision> {
    let names: Vec<&str> =
        request.context.get(INEXACT)?.as_array()?.iter().filter_map(Value::as_str).collect();
    let reads_one =
        |used: &HashSet<String>| names.iter().chain(&["context"]).any(|name| used.contains(*name));
    let (id, _) = slice.input_readers.iter().find(|(_, used)| used.as_ref().is_none_or(reads_one))?;
    let names: Vec<&str> = names.iter().copied().filter(|name| *name != INPUT).collect();
    let reason = format!(
        "The site policy {id:?} reads an argument that it cannot be given exactly (among {names:?}), which refuses the \
         call. Use whole numbers below 2^53, and other numbers below 10^11 with at most four decimal places."
    );
    Some(Decision { policies: vec![id.clone()], ..Decision::deny(Code::PolicyDenied, reason) })
}

fn evaluate(
    question: &cedar_policy::Request,
    slice: &Slice,
    entities: &Entities,
    shadow: &mut Vec<String>,
) -> Evaluation {
    if !slice.shadow.is_empty() {
        add_new(shadow, ask_cedar(question, &slice.shadow, entities).policies);
    }
    ask_cedar(question, &slice.enforced, entities)
}

/// The ids of the permits that match, or that fail to evaluate.
fn matching(question: &cedar_policy::Request, permits: &PolicySet, entities: &Entities) -> Vec<String> {
    let response = Authorizer::new().is_authorized(question, permits, entities);
    let failed = response
        .diagnostics()
        .errors()
        .map(|AuthorizationError::PolicyEvaluationError(error)| error.policy_id());
    let mut ids: Vec<String> =
        response.diagnostics().reason().chain(failed).map(|id| AsRef::<str>::as_ref(id).to_owned()).collect();
    ids.sort();
    ids
}

/// Cedar skips a policy that fails, even a forbid. Here such a policy refuses, and is named.
fn ask_cedar(question: &cedar_policy::Request, policies: &PolicySet, entities: &Entities) -> Evaluation {
    let response = Authorizer::new().is_authorized(question, policies, entities);
    let permitted = response.decision() == cedar_policy::Decision::Allow;
    let (mut policies, mut errors) = (Vec::new(), Vec::new());
    for AuthorizationError::PolicyEvaluationError(error) in response.diagnostics().errors() {
        policies.push(AsRef::<str>::as_ref(error.policy_id()).to_owned());
        errors.push(error.to_string());
    }
    if errors.is_empty() || !permitted {
        policies.extend(response.diagnostics().reason().map(|id| AsRef::<str>::as_ref(id).to_owned()));
    }
    policies.sort();
    errors.sort();
    Evaluation { allowed: permitted && errors.is_empty(), policies, errors }
}

fn add_new(list: &mut Vec<String>, items: Vec<String>) {
    for item in items {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}
