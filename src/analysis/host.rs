//! Puts questions about every request of a kind to cvc5, through Cedar's symbolic compiler.
//!
//! A question that the solver cannot answer is an error, never a pass.

use std::fmt::Display;
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use cedar_policy::{Policy, PolicyId, PolicySet};
use cedar_policy_symcc::solver::LocalSolver;
use cedar_policy_symcc::{CedarSymCompiler, CompiledPolicy, CompiledPolicySet, CompiledSchema, Env};
use tokio::runtime::Runtime;

use super::error::Error;
use super::kind::{Kind, Subject};
use super::scene::{Scene, condition, reads_a_third_entity};
use crate::policy::Rule;

const MAX_SOLVERS: usize = 4;
/// A question that one order of search is lost in for minutes can take another a moment, so each is tried in turn.
const ATTEMPTS: [&[&str]; 3] =
    [&["--tlimit-per=3000"], &["--tlimit-per=30000", "--decision=internal"], &["--tlimit-per=30000"]];
/// cvc5 1.0 refuses a pattern such as `*secret*` without it.
const ALL_STRING_FUNCTIONS: &str = "--strings-exp";
/// A set compiles to a term that nests once for each policy, and terms are walked by recursion.
const STACK_BYTES: usize = 256 << 20;

type Compiler = CedarSymCompiler<LocalSolver>;

pub(super) struct Solver<'a> {
    schema: &'a CompiledSchema,
    /// One for each of the attempts that have been needed.
    compilers: Vec<Compiler>,
    runtime: Runtime,
}

/// Does `work` for each job on a few solvers at once. The answers keep the order of the jobs.
pub(super) fn solve_each<J: Sync, A: Send>(
    subject: &Subject,
    jobs: &[J],
    work: impl Fn(&mut Solver, &J) -> Result<A, Error> + Sync,
) -> Result<Vec<A>, Error> {
    let schema = CompiledSchema::new(subject.engine.translator().schema())
        .map_err(|cause| Error::Facts(cause.to_string()))?;
    let next = AtomicUsize::new(0);
    let worker = || -> Result<Vec<(usize, A)>, Error> {
        let mut solver = Solver::start(&schema)?;
        let mine = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let mine = mine.map_while(|at| Some((at, jobs.get(at)?)));
        mine.map(|(at, job)| Ok((at, work(&mut solver, job)?))).collect()
    };
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let mut answers = thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, worker);
        let workers = (0..jobs.len().clamp(1, cores.min(MAX_SOLVERS))).map(spawn);
        let mut answers = Vec::new();
        for worker in workers.collect::<Result<Vec<_>, _>>()? {
            answers.extend(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok::<_, Error>(answers)
    })?;
    answers.sort_by_key(|(at, _)| *at);
    Ok(answers.into_iter().map(|(_, answer)| answer).collect())
}

/// A policy that matches every request. `effect` is `permit` or `forbid`.
pub(super) fn everything(effect: &str) -> Result<Policy, Error> {
    parse(&format!("{effect} (principal, action, resource);"))
}

impl<'a> Solver<'a> {
    fn start(schema: &'a CompiledSchema) -> Result<Self, Error> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { schema, compilers: vec![start_cvc5(&runtime, ATTEMPTS[0])?], runtime })
    }

    fn ask<A, E: Display>(
        &mut self,
        kind: &Kind,
        question: impl AsyncFn(&mut Compiler) -> Result<A, E>,
    ) -> Result<A, Error> {
        let mut answer = self.runtime.block_on(question(&mut self.compilers[0]));
        for (at, options) in ATTEMPTS.into_iter().enumerate().skip(1) {
            if answer.is_ok() {
                break;
            }
            if self.compilers.len() == at {
                self.compilers.push(start_cvc5(&self.runtime, options)?);
            }
            answer = self.runtime.block_on(question(&mut self.compilers[at]));
        }
        answer.map_err(undecided(kind))
    }

    /// The solver takes every entity to be there, so its answers about a third one would not be the engine's.
    pub fn compile(&self, kind: &Kind, rule: &Rule) -> Result<CompiledPolicy, Error> {
        if reads_a_third_entity(kind, &condition(rule)?) {
            return Err(Error::ThirdEntity {
                policy: rule.id.clone(),
                place: format!("{}:{}", rule.file, rule.line),
            });
        }
        CompiledPolicy::compile(&rule.policy, &kind.env, self.schema).map_err(undecided(kind))
    }

    /// What Cedar allows under `policies`.
    pub fn compile_set(
        &self,
        kind: &Kind,
        policies: impl IntoIterator<Item = Policy>,
    ) -> Result<CompiledPolicySet, Error> {
        // The schema cannot say that a tool is only ever asked of its own server, and under its own name.
        let its_own = kind.action.split_once("__").map(|(server, _)| {
            let holds = format!("resource == Server::{server:?} && context.tool == {:?}", kind.action);
            parse(&format!("forbid (principal, action, resource) unless {{ {holds} }};"))
        });
        let numbered = policies.into_iter().chain(its_own.transpose()?).enumerate();
        let set = numbered.map(|(at, policy)| policy.new_id(PolicyId::new(at.to_string())));
        let set = PolicySet::from_policies(set).map_err(undecided(kind))?;
        CompiledPolicySet::compile(&set, &kind.env, self.schema).map_err(undecided(kind))
    }

    /// What the engine allows under `rules`. Cedar skips a site policy that fails to evaluate, whereas the
    /// engine refuses the request, so every permit is made to evaluate those policies first and fail with them.
    pub fn compile_enforced(&mut self, kind: &Kind, rules: &[&Rule]) -> Result<CompiledPolicySet, Error> {
        let mut fallible = Vec::new();
        for rule in rules.iter().filter(|rule| rule.site) {
            if self.failure(kind, &self.compile(kind, rule)?)?.is_some() {
                fallible.push(condition(rule)?.to_string());
            }
        }
        let guarded = |rule: &&Rule| {
            if rule.forbids || fallible.is_empty() {
                return Ok(rule.policy.clone());
            }
            let (first, own) = (fallible.join(", "), condition(rule)?);
            parse(&format!(
                "permit (principal, action, resource) when {{ ![{first}].isEmpty() && ({own}) }};"
            ))
        };
        self.compile_set(kind, rules.iter().map(guarded).collect::<Result<Vec<_>, _>>()?)
    }

    /// A request that `allowing` allows and `refusing` does not, if there is any.
    pub fn gap<'k>(
        &mut self,
        kind: &'k Kind,
        allowing: &CompiledPolicySet,
        refusing: &CompiledPolicySet,
    ) -> Result<Option<Scene<'k>>, Error> {
        let found =
            self.ask(kind, async |it| it.check_implies_with_counterexample_opt(allowing, refusing).await)?;
        Ok(found.map(|env| scene(kind, env)))
    }

    /// A request on which `policy` fails to evaluate, if there is any.
    pub fn failure<'k>(
        &mut self,
        kind: &'k Kind,
        policy: &CompiledPolicy,
    ) -> Result<Option<Scene<'k>>, Error> {
        let found = self.ask(kind, async |it| it.check_never_errors_with_counterexample_opt(policy).await)?;
        Ok(found.map(|env| scene(kind, env)))
    }

    pub fn can_match(&mut self, kind: &Kind, policy: &CompiledPolicy) -> Result<bool, Error> {
        Ok(!self.ask(kind, async |it| it.check_never_matches_opt(policy).await)?)
    }

    pub fn can_allow(&mut self, kind: &Kind, set: &CompiledPolicySet) -> Result<bool, Error> {
        Ok(!self.ask(kind, async |it| it.check_always_denies_opt(set).await)?)
    }
}

impl Drop for Solver<'_> {
    fn drop(&mut self) {
        for compiler in &mut self.compilers {
            // This fails only for a process that has already ended.
            let _ = self.runtime.block_on(compiler.solver_mut().clean_up());
        }
    }
}

fn start_cvc5(runtime: &Runtime, options: &[&str]) -> Result<Compiler, Error> {
    let process =
        runtime.block_on(async { LocalSolver::cvc5_with_args([options, &[ALL_STRING_FUNCTIONS]].concat()) });
    let process = process
        .map_err(|error| Error::NoSolver(std::error::Error::source(&error).unwrap_or(&error).to_string()))?;
    CedarSymCompiler::new(process).map_err(|cause| Error::NoSolver(cause.to_string()))
}

fn parse(text: &str) -> Result<Policy, Error> {
    Policy::parse(None, text).map_err(|cause| Error::Facts(cause.to_string()))
}

fn scene(kind: &Kind, env: Env) -> Scene<'_> {
    Scene { kind, request: env.request, entities: env.entities }
}

fn undecided<E: Display>(kind: &Kind) -> impl Fn(E) -> Error {
    |cause| Error::Undecided { action: kind.action.clone(), cause: cause.to_string() }
}
