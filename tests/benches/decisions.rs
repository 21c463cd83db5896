//! Times one decision three ways, in turns, and prints the samples in milliseconds for `tests/benches/run`.
#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;

use cedar_policy::{Authorizer, Decision, PolicySet};
use cedarchest::internals::{
    Call, Employee, Footprint, InstanceId, Lease, Limits, Moment, Namesake, SessionFacts, State, Threat,
    Workspace, WorkspaceId, read_request, write_request,
};
use cedarchest::policy::{Engine, Request, Source, Verdict};
use serde_json::{Value, json};

fn main() {
    let rounds =
        std::env::args().skip_while(|arg| arg != "--rounds").nth(1).map_or(10, |n| n.parse().unwrap());
    let id = WorkspaceId::random();
    let credential = "c".repeat(64);
    let employee = Employee {
        servers: Vec::new(),
        teams: Vec::new(),
        name: "ann".parse().unwrap(),
        computer_use: true,
        workspaces: true,
        shell: false,
        restraints: Default::default(),
        allowed_tools: Vec::new(),
        denied_tools: Vec::new(),
        credentials: Arc::new([(id.clone(), credential.clone())].into()),
        removed_at_ms: 0,
        labels: Default::default(),
        usage: Default::default(),
    };
    let now = jiff::Timestamp::now();
    let call = Call {
        employee,
        tool: "bench",
        approved: Default::default(),
        threat: Threat::Green,
        now,
        problems: Vec::new(),
    };
    let workspace = Workspace {
        owner: "ann".to_owned(),
        credential: credential.clone(),
        stored_state: State::Ready,
        owned_since_ms: 1,
        lease_epoch: 1,
        lease_holder: Some(InstanceId::random()),
        lease_until_ms: 2,
        ..Workspace::absent(id.clone())
    };
    let owner = Some(Namesake { credential, removed_at: 0 });
    let workspace =
        workspace.at(Moment { now_ms: 1, holder_dead: false, owner, teams: Vec::new() }, Some(now));
    let session =
        SessionFacts { running: true, lease: Some(Lease { workspace: id, epoch: 1 }), ..Default::default() };
    let limits = Limits { enabled: true, max_bytes: 1 << 26, max_files: 1000, ..Limits::default() };
    let room = Footprint { free_bytes_after: 1 << 30, ..Footprint::default() };

    let path = || vec!["notes/plan.md".to_owned()];
    let read = || read_request(&call, &workspace).for_paths(path()).unwrap().into();
    let write = || write_request(&call, &workspace, limits, &session, room).for_paths(path()).unwrap().into();
    println!("{}", json!({"read": measure(rounds, read), "write": measure(rounds, write)}));
}

fn measure(rounds: usize, request: impl Fn() -> Request) -> Value {
    let about_another = |n| {
        format!(
            r#"@id("other-{n}") forbid (principal == Employee::"other-{n}", action in [Action::"read", Action::"write"], resource)
               when {{ context.path like "drafts/*" }};"#
        )
    };
    let engine = Engine::builtin().unwrap();
    let crowded = engine
        .with_site(&[Source::new("site.cedar", (0..1000).map(about_another).collect::<String>())])
        .unwrap();

    let ready = request();
    let whole_set = PolicySet::from_policies(engine.rules().iter().map(|rule| rule.policy.clone())).unwrap();
    let entities = engine.translator().entities(&ready.action, [&ready.principal, &ready.resource]).unwrap();
    let (question, stock) = (engine.translator().request(&ready, &[]).unwrap(), Authorizer::new());

    let contenders: [&dyn Fn() -> bool; 3] = [
        &|| engine.decide(&[request()]).verdict == Verdict::Allow,
        &|| crowded.decide(&[request()]).verdict == Verdict::Allow,
        &|| stock.is_authorized(&question, &whole_set, &entities).decision() == Decision::Allow,
    ];
    let mut samples = [const { Vec::new() }; 3];
    for round in 0..rounds {
        for which in (0..3).map(|offset| (round + offset) % 3) {
            let started = Instant::now();
            assert!(black_box(contenders[which]()), "only allowed requests are timed");
            samples[which].push(started.elapsed().as_secs_f64() * 1000.0);
        }
    }
    json!({"ours": samples[0], "crowded": samples[1], "stock": samples[2]})
}
