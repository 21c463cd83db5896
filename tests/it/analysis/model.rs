//! Proofs take the facts on trust. Here random histories drive the real gateway, with its registry and its
//! files, beside a small model of the workspace rules that knows nothing of Cedar.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use cedarchest::internals::{Attempt, Code, Operator, Order, Refusal, Role, WorkspaceId};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::seeded;
use crate::support::{Embedded, TestHome, caller, unfence};

const EMPLOYEES: [&str; 2] = ["ann", "bob"];
const MAX_PER_AGENT: usize = 2;
const MAX_FILES: usize = 2;

/// Employees and workspaces are given by number.
#[derive(Clone, Debug)]
enum Step {
    Create(usize),
    Attach(usize, Pick),
    Stop(usize),
    Write(usize, Pick, &'static str),
    Remove(usize, Pick, &'static str),
    Read(usize, Pick, &'static str),
    List(usize),
    Pause(usize, bool),
    Order(usize, Order),
    Enable(bool),
    Switch(usize, bool),
    Threat(&'static str),
    /// The name is given to a new employee, who has none of the old one's credentials.
    Recreate(usize),
    /// The 15-second timer fires.
    Tick,
    /// The gateway stands still for longer than a lease lasts, or than retention does.
    Sleep {
        past_retention: bool,
    },
}

/// Mostly the employee's latest workspace, since most mistakes would hide behind a stranger's refusal.
#[derive(Clone, Copy, Debug)]
enum Pick {
    Latest,
    Any(usize),
}

fn step() -> impl Strategy<Value = Step> {
    let (who, path) = (|| 0..2_usize, || select(&["a.md", "b.md", "筆記/c.md"][..]));
    let pick = || prop_oneof![3 => Just(Pick::Latest), 1 => (0..8_usize).prop_map(Pick::Any)];
    let mostly = || prop::bool::weighted(0.75);
    let orders =
        vec![Order::Fence, Order::Revoke, Order::Regrant, Order::Regrant, Order::Renew, Order::Delete];
    prop_oneof![
        6 => who().prop_map(Step::Create),
        10 => (who(), pick()).prop_map(|(who, pick)| Step::Attach(who, pick)),
        4 => who().prop_map(Step::Stop),
        24 => (who(), pick(), path()).prop_map(|(who, pick, path)| Step::Write(who, pick, path)),
        4 => (who(), pick(), path()).prop_map(|(who, pick, path)| Step::Remove(who, pick, path)),
        10 => (who(), pick(), path()).prop_map(|(who, pick, path)| Step::Read(who, pick, path)),
        4 => who().prop_map(Step::List),
        7 => (who(), any::<bool>()).prop_map(|(who, paused)| Step::Pause(who, paused)),
        6 => (0..8_usize, select(orders)).prop_map(|(at, order)| Step::Order(at, order)),
        4 => mostly().prop_map(Step::Enable),
        4 => (who(), mostly()).prop_map(|(who, on)| Step::Switch(who, on)),
        5 => select(&["GREEN", "GREEN", "GREEN", "GREEN", "GREEN", "YELLOW", "RED"][..]).prop_map(Step::Threat),
        1 => who().prop_map(Step::Recreate),
        2 => Just(Step::Tick),
        2 => any::<bool>().prop_map(|past_retention| Step::Sleep { past_retention }),
    ]
}

#[derive(Default)]
struct Workspace {
    /// `None` once it is ownerless or deleted.
    owner: Option<usize>,
    deleted: bool,
    revoked: bool,
    unused_too_long: bool,
    files: BTreeMap<&'static str, String>,
}

#[derive(Clone, Copy)]
struct Session {
    workspace: usize,
    has_lease: bool,
}

struct Model {
    enabled: bool,
    switches: [bool; 2],
    paused: [bool; 2],
    threat: &'static str,
    workspaces: Vec<Workspace>,
    sessions: [Option<Session>; 2],
}

/// Every code that would be a true reason to refuse. None means that the call must succeed.
type Reasons = Vec<Code>;

fn reasons<const N: usize>(rules: [(bool, Code); N]) -> Reasons {
    rules.into_iter().filter(|(broken, _)| *broken).map(|(_, code)| code).collect()
}

impl Workspace {
    /// Nothing expires while workspaces are switched off.
    fn state(&self, enabled: bool) -> &'static str {
        if self.revoked {
            "revoked"
        } else if self.unused_too_long && enabled {
            "expired"
        } else {
            "ready"
        }
    }
}

impl Model {
    fn against_changes(&self, who: usize) -> Reasons {
        reasons([
            (!self.enabled || !self.switches[who], Code::Disabled),
            (self.threat != "GREEN", Code::ThreatLevel),
        ])
    }

    /// A stranger is told `not_found`, whatever else is wrong.
    fn against_using(&self, who: usize, at: usize, more: Reasons) -> Reasons {
        let workspace = &self.workspaces[at];
        if workspace.owner != Some(who) {
            return vec![Code::NotFound];
        }
        let state = reasons([
            (workspace.revoked, Code::Revoked),
            (workspace.state(self.enabled) == "expired", Code::Expired),
        ]);
        [state, self.against_changes(who), more].concat()
    }

    fn against_writing(&self, who: usize, at: usize, adds_a_file: bool) -> Reasons {
        let session = self.sessions[who];
        let more = reasons([
            (session.is_none_or(|session| session.workspace != at), Code::NoSession),
            (self.paused[who], Code::SessionPaused),
            (session.is_some_and(|session| !session.has_lease), Code::LeaseLost),
            (adds_a_file && self.workspaces[at].files.len() >= MAX_FILES, Code::QuotaExceeded),
        ]);
        self.against_using(who, at, more)
    }

    /// A session that may not go on ends at its next operation, or at the next tick.
    fn tend(&mut self, who: usize) {
        let may_go_on = self.enabled && self.switches[who] && self.threat != "RED";
        let is_sound =
            |session: &Session| session.has_lease && self.workspaces[session.workspace].owner == Some(who);
        self.sessions[who] = self.sessions[who].filter(|session| may_go_on && is_sound(session));
    }

    fn take_lease(&mut self, at: usize) {
        self.sessions
            .iter_mut()
            .flatten()
            .filter(|session| session.workspace == at)
            .for_each(|session| session.has_lease = false);
    }
}

struct Run {
    real: Embedded,
    home: TestHome,
    model: Model,
    ids: Vec<WorkspaceId>,
    /// Which steps were allowed, and with which codes the others were refused.
    seen: BTreeSet<String>,
}

fn arguments<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

impl Run {
    fn new() -> Self {
        let limits = format!("max_per_agent = {MAX_PER_AGENT}\nmax_files = {MAX_FILES}\nmin_free_bytes = 0");
        let home = TestHome::empty().with_workspaces(&limits).with_employee("ann").with_employee("bob");
        let model = Model {
            paused: [false; 2],
            enabled: true,
            switches: [true; 2],
            threat: "GREEN",
            workspaces: Vec::new(),
            sessions: [None; 2],
        };
        Self { real: home.embed(), home, model, ids: Vec::new(), seen: BTreeSet::new() }
    }

    #[track_caller]
    fn agree<T>(&mut self, what: &str, real: Result<T, Refusal>, expected: &Reasons) -> Option<T> {
        match &real {
            Ok(_) => assert!(expected.is_empty(), "{what} was allowed despite {expected:?}"),
            Err(refusal) => assert!(
                expected.contains(&refusal.code),
                "{what}: {refusal:?}, but the model has {expected:?}"
            ),
        }
        self.seen.insert(real.as_ref().map_or_else(|refusal| refusal.code.to_string(), |_| what.to_owned()));
        real.ok()
    }

    fn pick(&self, who: usize, pick: Pick) -> usize {
        match pick {
            Pick::Latest => (self.model.sessions[who].map(|session| session.workspace))
                .or_else(|| self.model.workspaces.iter().rposition(|workspace| workspace.owner == Some(who)))
                .unwrap_or(0),
            Pick::Any(at) => at % self.ids.len(),
        }
    }

    fn start(&mut self, who: usize, at: Option<usize>) {
        let wanted = at.map_or("new".to_owned(), |at| self.ids[at].to_string());
        let employee = caller(EMPLOYEES[who], "computer_session_start");
        let real = self.real.block_on(
            self.real.gateway.computers.start_session(&employee, arguments(json!({ "workspace": wanted }))),
        );
        self.model.tend(who);
        let model = &self.model;
        let busy = reasons([(
            model.sessions[who].is_some_and(|session| Some(session.workspace) != at),
            Code::SessionActive,
        )]);
        let counted = model
            .workspaces
            .iter()
            .filter(|one| one.owner == Some(who) && one.state(model.enabled) != "expired")
            .count();
        let expected = match at {
            Some(at) => model.against_using(who, at, busy),
            None => [
                model.against_changes(who),
                busy,
                reasons([(counted >= MAX_PER_AGENT, Code::WorkspaceLimit)]),
            ]
            .concat(),
        };
        let Some(started) = self.agree(if at.is_some() { "attach" } else { "create" }, real, &expected)
        else {
            return;
        };
        if at.is_none() {
            self.ids.push(started.attached.unwrap().status.workspace_id);
            self.model.workspaces.push(Workspace { owner: Some(who), ..Workspace::default() });
        }
        let workspace = at.unwrap_or(self.ids.len() - 1);
        self.model.sessions[who].get_or_insert(Session { workspace, has_lease: true });
    }

    /// Writes `content`, or removes the file if there is none.
    fn change(&mut self, who: usize, at: usize, path: &'static str, content: Option<String>) {
        let (gateway, employee) = (&self.real.gateway, caller(EMPLOYEES[who], "computer_workspace_write"));
        let given = json!({ "workspace_id": self.ids[at], "path": path, "content": content });
        let (what, real) = match content {
            Some(_) => ("write", gateway.workspaces.write_file(&employee, arguments(given)).map(drop)),
            None => ("remove", gateway.workspaces.remove_file(&employee, arguments(given)).map(drop)),
        };
        let exists = self.model.workspaces[at].files.contains_key(path);
        let mut expected = self.model.against_writing(who, at, content.is_some() && !exists);
        if !expected.is_empty() {
            self.model.tend(who);
        } else if content.is_none() && !exists {
            expected.push(Code::NotFound);
        }
        if self.agree(what, real, &expected).is_some() {
            let files = &mut self.model.workspaces[at].files;
            files.remove(path);
            files.extend(content.map(|content| (path, content)));
        }
    }

    fn read(&mut self, who: usize, at: usize, path: &str) {
        let given = arguments(json!({ "workspace_id": self.ids[at], "path": path }));
        let real =
            self.real.gateway.workspaces.read_file(&caller(EMPLOYEES[who], "computer_workspace_read"), given);
        let workspace = &self.model.workspaces[at];
        let (mine, content) = (workspace.owner == Some(who), workspace.files.get(path).cloned());
        let expected = reasons([
            (mine && workspace.revoked, Code::Revoked),
            (!mine || (!workspace.revoked && content.is_none()), Code::NotFound),
        ]);
        if let Some(file) = self.agree("read", real, &expected) {
            assert_eq!(Some(unfence(&json!(file.content))), content.as_deref());
        }
    }

    fn list(&self, who: usize) {
        let employee = caller(EMPLOYEES[who], "computer_workspace_list");
        let listed =
            self.real.gateway.workspaces.list_workspaces(&employee, arguments(json!({}))).unwrap().workspaces;
        let real = listed.iter().map(|one| {
            let paths: Vec<String> = one.files.iter().map(|file| file.path.to_string()).collect();
            (&one.status.workspace_id, (<&str>::from(one.status.state), paths))
        });
        let own = self.ids.iter().zip(&self.model.workspaces).filter(|(_, one)| one.owner == Some(who));
        let expected = own.map(|(id, one)| {
            (
                id,
                (
                    one.state(self.model.enabled),
                    one.files.keys().filter(|_| !one.revoked).map(ToString::to_string).collect(),
                ),
            )
        });
        assert_eq!(real.collect::<BTreeMap<_, _>>(), expected.collect());
    }

    fn order(&mut self, at: usize, order: Order) {
        let real =
            self.real.gateway.workspaces.order(&Attempt::new(admin()), &self.ids[at], order.clone(), "");
        let workspace = &self.model.workspaces[at];
        let fits = match order {
            Order::Revoke => workspace.owner.is_some(),
            Order::Regrant => workspace.owner.is_some() && workspace.revoked,
            Order::Renew => workspace.owner.is_some() && !workspace.revoked,
            _ => true,
        };
        let expected = reasons([(workspace.deleted, Code::NotFound), (!fits, Code::WrongState)]);
        if self.agree(order.name(), real, &expected).is_none() {
            return;
        }
        let workspace = &mut self.model.workspaces[at];
        match order {
            Order::Revoke | Order::Regrant => workspace.revoked = order == Order::Revoke,
            Order::Renew => workspace.unused_too_long = false,
            Order::Delete => (workspace.owner, workspace.deleted) = (None, true),
            _ => {}
        }
        if matches!(order, Order::Fence | Order::Revoke | Order::Delete) {
            self.model.take_lease(at);
        }
        // In the dashboard an order takes effect at once.
        for who in 0..2 {
            if self.model.sessions[who].is_some_and(|session| session.workspace == at) {
                self.model.tend(who);
            }
        }
    }

    fn take(&mut self, number: usize, step: Step) {
        match step {
            Step::Create(who) => self.start(who, None),
            Step::Attach(who, pick) => self.start(who, Some(self.pick(who, pick))),
            Step::Stop(who) => {
                let real = self.real.block_on(
                    self.real
                        .gateway
                        .computers
                        .stop_session(&caller(EMPLOYEES[who], "computer_session_stop")),
                );
                let expected = reasons([(self.model.sessions[who].take().is_none(), Code::NoSession)]);
                self.agree("stop", real, &expected);
            }
            Step::Write(who, pick, path) => {
                self.change(who, self.pick(who, pick), path, Some(format!("step {number}")))
            }
            Step::Remove(who, pick, path) => self.change(who, self.pick(who, pick), path, None),
            Step::Read(who, pick, path) => self.read(who, self.pick(who, pick), path),
            Step::List(who) => self.list(who),
            Step::Pause(who, paused) => {
                let sessions = self.real.gateway.sessions.list(&admin()).unwrap();
                let real = sessions.iter().find(|session| session.employee.as_str() == EMPLOYEES[who]);
                assert_eq!(real.is_some(), self.model.sessions[who].is_some());
                if let Some(real) = real {
                    self.real.gateway.sessions.pause(&admin(), &real.session_id, paused).unwrap();
                    self.model.paused[who] = paused;
                }
            }
            Step::Order(at, order) => self.order(at % self.ids.len(), order),
            Step::Enable(on) => {
                let was = std::mem::replace(&mut self.model.enabled, on);
                self.home.edit("config.toml", &format!("enabled = {was}"), &format!("enabled = {on}"));
            }
            Step::Switch(who, on) => {
                let (was, file) = (
                    std::mem::replace(&mut self.model.switches[who], on),
                    format!("agents/{}/agent.toml", EMPLOYEES[who]),
                );
                self.home.edit(&file, &format!("workspace = {was}"), &format!("workspace = {on}"));
            }
            Step::Threat(level) => {
                self.model.threat = level;
                self.home.write("threat_level", level);
            }
            Step::Recreate(who) => {
                let _ = std::fs::remove_file(
                    self.home
                        .path()
                        .join(format!("agents/{}/state/computer_workspaces.json", EMPLOYEES[who])),
                );
                self.model
                    .workspaces
                    .iter_mut()
                    .filter(|one| one.owner == Some(who))
                    .for_each(|one| one.owner = None);
            }
            Step::Tick => {
                self.real.block_on(self.real.gateway.computers.tend_sessions());
                (0..2).for_each(|who| self.model.tend(who));
            }
            Step::Sleep { past_retention } => {
                self.real.clock.advance_seconds(if past_retention { 31 * 86_400 } else { 91 });
                for at in 0..self.ids.len() {
                    self.model.take_lease(at);
                    self.model.workspaces[at].unused_too_long |= past_retention;
                }
            }
        }
    }
}

fn admin() -> Operator {
    Operator::dashboard("olive", Role::Admin)
}

#[test]
fn the_gateway_behaves_as_the_model_of_the_rules_does() {
    let seen = RefCell::new(BTreeSet::new());
    let outcome = seeded(24).run(&vec(step(), 0..160), |steps| {
        let mut run = Run::new();
        let (opening, closing) = ([Step::Create(0), Step::Create(1)], [Step::List(0), Step::List(1)]);
        for (number, step) in opening.into_iter().chain(steps).chain(closing).enumerate() {
            run.take(number, step);
        }
        seen.borrow_mut().append(&mut run.seen);
        Ok(())
    });
    outcome.unwrap();
    let allowed = "create attach stop write remove read fence revoke regrant renew delete";
    let refused = "not_found disabled threat_level revoked expired no_session session_active session_paused \
                   lease_lost quota_exceeded workspace_limit wrong_state";
    let missed: Vec<&str> =
        allowed.split(' ').chain(refused.split(' ')).filter(|one| !seen.borrow().contains(*one)).collect();
    assert!(missed.is_empty(), "no history reached {missed:?}");
}
