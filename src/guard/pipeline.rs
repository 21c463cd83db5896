//! Decides, logs, and mints the [`Permit`]. No other file can make one.
//!
//! A permit stands for an allow that is in the decision log. The schema marks every exception to that.

#[cfg(test)]
mod tests;

use std::io;
use std::sync::{Arc, Weak};
use std::time::Instant;

use jiff::Timestamp;

use super::action::{Action, Seeing};
use super::asking::{asking, needs_of};
use super::batch::weighed;
use super::callers::{Caller, Gathered};
use super::counters::DecisionCounters;
use super::gate::GrantFiles;
use super::labels::{LabelStore, Reviewers, due_for};
use super::operators::Maintenance;
use super::pacing::Pacing;
use super::security_rows::{AnonymousRation, Recorded, RefusalRation};
use super::site_policies::SitePolicies;
use super::warrant::Warrant;
use crate::audit::{Courier, DecisionRow, Log, Logs, SecurityEvent};
use crate::base::masking::mask;
use crate::base::{Clock, Code, EmployeeName, Refusal};
use crate::home::{Home, LoadedFiles, Presence, Settings, Spending};
use crate::policy::{Engine, LogException, Record, Request, Rule, Verdict};

/// Proof that Cedar allowed `A`, and the only key to a host module. It owns the action, and cannot be built,
/// copied, parsed or altered.
#[derive(Debug)]
#[must_use = "nothing happens until the permit is handed to the host"]
pub struct Permit<A> {
    action: A,
    requests: Arc<Vec<Request>>,
    engine: Weak<Engine>,
}

impl<A> Permit<A> {
    pub fn action(&self) -> &A {
        &self.action
    }

    /// Those that its employee was presented with.
    pub fn labels(&self) -> Vec<String> {
        self.requests.iter().take(1).flat_map(Request::labels).map(String::from).collect()
    }

    /// For what stays after the call, by leave of these `actions`.
    pub fn warrant(&self, actions: &[&str]) -> Warrant {
        let requests = self.requests.iter().filter(|it| actions.contains(&&*it.action));
        Warrant::new(requests.cloned().collect(), self.engine.clone())
    }

    /// Uses the permit up.
    pub fn into_action(self) -> A {
        self.action
    }
}

impl<A, B> Permit<(A, B)> {
    pub fn split(self) -> (Permit<A>, Permit<B>) {
        (
            Permit {
                action: self.action.0,
                requests: Arc::clone(&self.requests),
                engine: self.engine.clone(),
            },
            Permit { action: self.action.1, requests: self.requests, engine: self.engine },
        )
    }
}

pub struct Guard {
    pub settings: Arc<Settings>,
    pub clock: Arc<dyn Clock>,
    pub presence: Arc<Presence>,
    pub counters: DecisionCounters,
    pub labels: LabelStore,
    pub(super) reviewers: Reviewers,
    pub(super) grants: GrantFiles,
    pub(super) loaded: LoadedFiles,
    policies: SitePolicies,
    pub(super) logs: Logs,
    pub(super) courier: Arc<Courier>,
    pub(super) pacing: Pacing,
    pub(super) anonymous: AnonymousRation,
    refusals: RefusalRation,
}

impl Guard {
    /// Creates nothing in the home.
    pub fn open(home: Home, clock: Arc<dyn Clock>) -> Result<Self, Refusal> {
        let guard = Self::open_any_format(home, clock)?;
        guard.logs.check_versions().map_err(|error| Refusal::storage("open the logs", error))?;
        guard.labels.refuse_newer()?;
        Ok(guard)
    }

    /// Opens even a home whose logs end in a newer row. Nothing is appended to such a log, so what needs a row
    /// is refused.
    pub fn open_any_format(home: Home, clock: Arc<dyn Clock>) -> Result<Self, Refusal> {
        let (logs, courier) = (Logs::new(home.root()), Arc::new(Courier::new(home.root())));
        if let Some((fleet, courier)) = home.fleet().map(|fleet| (fleet, Arc::clone(&courier))) {
            // A brake is stored even if the logs cannot be read, and a database that is away fails the commit itself.
            fleet.before_commits(move |fleet| drop(courier.deliver(fleet)));
        }
        let (grants, labels) = (GrantFiles::new(home.clone()), LabelStore::new(home.clone()));
        let (settings, policies) = (Arc::new(Settings::new(home)), SitePolicies::new()?);
        let (presence, counters, loaded, pacing, anonymous, refusals, reviewers) = Default::default();
        Ok(Self {
            settings,
            clock,
            presence,
            counters,
            labels,
            reviewers,
            grants,
            policies,
            logs,
            courier,
            loaded,
            pacing,
            anonymous,
            refusals,
        })
    }

    /// The facts about an employee and the moment of its call, read afresh.
    pub fn gather(&self, caller: &Caller) -> Result<Gathered, Refusal> {
        self.home().fleet().map_or(Ok(()), |fleet| fleet.catch_up_since(caller.began))?;
        self.home().changes.at_one_moment(|| Gathered::read(&self.settings, &self.labels, caller, self.now()))
    }

    /// Adds to an employee's counters, and gives them as they were.
    pub fn count(&self, employee: &EmployeeName, more: Spending) -> Spending {
        more.count(self.home(), employee, self.now())
    }

    /// For an entrance, once for each call.
    pub fn counted(&self, caller: Caller) -> Caller {
        let spent = self.count(&caller.employee, Spending { calls_this_hour: 1, ..Spending::default() });
        Caller { spent: Some(spent), ..caller }
    }

    /// Decides `action`, logs the decision, stores the labels that come with it, and gives the permit if all went well.
    pub fn authorize<A: Action>(&self, mut action: A) -> Result<Permit<A>, Refusal> {
        self.admit(&mut action).map(|(requests, engine)| Permit { action, requests, engine })
    }

    fn admit(&self, action: &mut dyn Action) -> Result<(Arc<Vec<Request>>, Weak<Engine>), Refusal> {
        let (engine, record) = self.decide(action);
        if let Some(call) = record.requests.first().filter(|first| engine.site_binds(&first.action)) {
            self.settings.require_saved(&call.principal.id)?;
            self.log_changed_settings();
        }
        let excepted = |exception| engine.excepts(exception, &record.requests);
        let is_allowed = record.decision.verdict == Verdict::Allow;
        if !(is_allowed && excepted(LogException::NeverLogged)) {
            // A refusal waits for nothing either: it is how a brake reaches what is running.
            self.log(&record, || is_allowed && !excepted(LogException::MayGoUnlogged))?;
        }
        let look = record.requests.get(..1).filter(|_| !is_allowed && action.has_looked());
        if let Some(look) = look.filter(|look| engine.decide(look).verdict == Verdict::Allow) {
            self.take_for(action, &engine, look, &[])?;
        }
        allowed(action, &record, &engine)?;
        if action.seeing() != Seeing::Later {
            self.take_for(action, &engine, &record.requests, &record.decision.withheld)?;
        }
        Ok((Arc::new(record.requests), Arc::downgrade(&engine)))
    }

    /// The one permit that comes before its row, for an action that the schema marks `@logged_afterwards`: a
    /// restore brings the very logs that its decision belongs in.
    pub fn authorize_then_log<A: Action, T>(
        &self,
        mut action: A,
        act: impl FnOnce(Permit<A>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let (engine, record) = self.decide(&action);
        if !engine.excepts(LogException::LoggedAfterwards, &record.requests) {
            return act(self.authorize(action)?);
        }
        let (requests, decided_by) = (Arc::new(record.requests.clone()), Arc::downgrade(&engine));
        let done = allowed(&mut action, &record, &engine)
            .and_then(|()| act(Permit { action, requests, engine: decided_by }));
        // A refusal starts no log in a folder that is no home.
        if let Some(Err(cause)) = self.logs.has(Log::Decisions).then(|| self.log(&record, || true)) {
            tracing::error!("{cause}");
        }
        done
    }

    /// Whether Cedar would allow `action` now. Nothing is logged, and nothing may be done on the answer.
    pub fn would_allow(&self, action: &dyn Action) -> bool {
        let engine = self.engine();
        engine.decide(&self.batch(action, &engine)).verdict == Verdict::Allow
    }

    /// Asks whether something that had its permit may go on. That is no new act, so only a refusal is logged.
    pub fn recheck(&self, action: impl Action) -> Result<(), Refusal> {
        if self.would_allow(&action) { Ok(()) } else { self.authorize(action).map(drop) }
    }

    /// As [`Guard::recheck`] for what has been decided once and for all, but for its employee's labels.
    pub fn recheck_labels(&self, action: impl Action) -> Result<(), Refusal> {
        let engine = self.engine();
        let decision = engine.decide(&self.batch(&action, &engine));
        let turns_on_them =
            decision.policies.iter().any(|id| engine.rule(id).is_some_and(Rule::reads_labels));
        if decision.verdict == Verdict::Allow || !turns_on_them {
            Ok(())
        } else {
            self.authorize(action).map(drop)
        }
    }

    /// Refuses if a site's `forbid` has come since, under which the same requests would not even be put to a person.
    pub fn recheck_policies(&self, warrant: &Warrant) -> Result<(), Refusal> {
        let engine = self.engine();
        let Some(record) = warrant.objection(&engine) else { return Ok(()) };
        self.log(&record, || false)?;
        record.decision.refusal().map_or(Ok(()), Err)
    }

    /// Whether the caller's tool is worth listing: false if `action` would be refused whatever its arguments.
    pub fn could_allow(&self, caller: &Caller, action: &str) -> bool {
        self.gather(caller).is_ok_and(|gathered| {
            self.engine().could_allow(
                &gathered.call.employee.entity().into(),
                action,
                &gathered.lasting_facts(),
            )
        })
    }

    /// Adds a row to the security log. `who` is its `agent_id`.
    pub fn record(&self, who: &str, event: &impl SecurityEvent) -> Recorded {
        let now = self.now();
        if event.is_anonymous() && !self.anonymous.admits(who, event.heading().0, now) {
            return Recorded::default();
        }
        let teams = event.employee(who).map(|employee| self.settings.teams_of(employee)).unwrap_or_default();
        let row = self.logs.security(now, who, &teams, event);
        // A stranger must not spend the allowance of the name that it gave.
        self.pacing.charge(if event.is_anonymous() { "" } else { who }, row.bytes(), now);
        Recorded::of(who, row)
    }

    /// The built-in policies and the site's, as the home has them now.
    pub fn engine(&self) -> Arc<Engine> {
        self.policies.current(&self.settings)
    }

    pub fn maintenance(&self) -> Maintenance {
        Maintenance { holds_instance_lock: self.presence.holds_instance_lock() }
    }

    /// For a chore on what a fleet has in common.
    pub fn maintenance_of_stores(&self) -> Maintenance {
        Maintenance { holds_instance_lock: self.presence.maintains_the_stores() }
    }

    pub fn home(&self) -> &Home {
        self.settings.home()
    }

    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    fn decide(&self, action: &dyn Action) -> (Arc<Engine>, Record) {
        let (began, engine) = (Instant::now(), self.engine());
        let requests = self.batch(action, &engine);
        let record = Record { decision: engine.decide_or_recall(&requests), requests };
        self.counters.observe(&record, began.elapsed());
        (engine, record)
    }

    fn batch(&self, action: &dyn Action, engine: &Engine) -> Vec<Request> {
        let grants_of = |employee: &str| {
            let mut grants = employee.parse().and_then(|name| self.grants.of(&name)).unwrap_or_default();
            grants.retain(|grant| grant.is_current(self.now()));
            grants
        };
        let requests = weighed(action, engine, &grants_of, &[]);
        let due = if action.seeing() == Seeing::AndActing {
            due_for(action, engine, &requests, &[])
        } else {
            Vec::new()
        };
        if due.is_empty() { requests } else { weighed(action, engine, &grants_of, &due) }
    }

    /// If the log does not take the row at once, `must_wait` chooses between waiting for it and writing it later.
    fn log(&self, record: &Record, must_wait: impl FnOnce() -> bool) -> Result<(), Refusal> {
        let who = record.requests.first().map_or("", |request| &request.principal.id);
        let now = self.now();
        let row = self.logs.decision(now, &DecisionRow::from(record));
        self.pacing.charge(who, row.bytes(), now);
        let mut id = row.id().map(str::to_owned);
        if id.is_none() && must_wait() {
            id = Some(row.written().map_err(|cause| unlogged(&cause))?);
        } else {
            row.or_later(who);
        }
        if let Some((who, refused)) = self.refusals.row_for(record, id.as_deref(), now) {
            self.record(who, &refused);
        }
        Ok(())
    }
}

fn allowed(action: &mut dyn Action, record: &Record, engine: &Engine) -> Result<(), Refusal> {
    let Some(mut refusal) = record.decision.refusal() else {
        action.withhold(&record.decision.withheld);
        return Ok(());
    };
    if let Some(detail) = action.detail(refusal.code).filter(|_| refusal.code != Code::NotFound) {
        refusal.message = format!("{} {}", refusal.message, mask(&detail));
    }
    if refusal.ask {
        let Record { requests, .. } = record;
        refusal.client_may_answer = engine.would_allow_with("clientApproved", requests);
        refusal.asking = Some(Box::new(asking(engine, needs_of(action, engine, requests), requests)));
    }
    Err(refusal)
}

fn unlogged(cause: &io::Error) -> Refusal {
    let message = format!(
        "The decision could not be written to decisions.jsonl, so nothing was done: {cause}. An operator can \
         look into it with `cedarchest doctor`."
    );
    Refusal::new(Code::LogUnavailable, message)
}
