//! What is done at one gateway to what runs at another.

use serde_json::json;

use super::{Pair, READ, START, WRITE, file, sessions, text};
use crate::support::{wait_for, wait_until};

#[test]
#[ignore = "needs PostgreSQL"]
fn each_brake_binds_the_next_call_elsewhere_and_ends_a_session_that_makes_none() {
    let pair = Pair::new();
    let (here, mut ann) = (pair.admin(0), pair.client(1, "ann"));
    let (there, id) = (here.at(&pair.servers[1].url), ann.new_workspace());
    let (workspace, employee) = (json!({"workspace_id": id}), json!({"name": "ann"}));
    for (brake, given, code, release, released) in [
        ("threat.set", json!({"level": "RED"}), "threat_level", "threat.set", json!({"level": "GREEN"})),
        ("employees.suspend", employee.clone(), "suspended", "employees.resume", employee.clone()),
        (
            "computer_workspaces.revoke",
            workspace.clone(),
            "revoked",
            "computer_workspaces.regrant",
            workspace.clone(),
        ),
    ] {
        for is_called in [true, false] {
            ann.ok(START, json!({"workspace": id}));
            here.ok(brake, given.clone());
            if is_called {
                ann.refused(WRITE, text(&id, "a.md", "late"), code);
            }
            wait_until(brake, || sessions(&there).is_empty());
            here.ok(release, released.clone());
        }
    }
    here.ok("employees.rotate_token", employee);
    let list = crate::support::http_agent().post(format!("{}/mcp", pair.servers[1].url));
    assert_eq!(list.header("authorization", "Bearer ann.old").send("{}").unwrap().status(), 401);
    pair.client(1, "ann").refused(READ, file(&id, "a.md"), "not_found");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_token_that_is_replaced_elsewhere_is_void_at_its_connections_next_call() {
    let pair = Pair::new();
    let (admin, mut ann) = (pair.admin(0), pair.homes[1].stdio("ann"));
    let id = ann.new_workspace();
    admin.ok("employees.rotate_token", json!({"name": "ann"}));
    assert!(ann.call(WRITE, text(&id, "a.md", "late")).is_error);
}

#[test]
#[ignore = "needs PostgreSQL and bubblewrap"]
fn any_dashboard_lists_pauses_and_stops_any_session() {
    let pair = Pair::new();
    let (admin, mut ann) = (pair.admin(0), pair.client(1, "ann"));
    let id = ann.new_workspace();
    let job = ann.ok("bash", json!({"command": "sleep 600", "run_in_background": true}))["job_id"].take();
    let [computer, shell] = wait_for("both sessions", || <[_; 2]>::try_from(sessions(&admin)).ok());
    assert_eq!(
        (&computer["workspace_id"], &computer["gateway"]["url"]),
        (&json!(id), &json!(pair.servers[1].url))
    );
    assert!(admin.page("/sessions").contains(computer["gateway"]["host"].as_str().unwrap()));

    let mut astray = pair.client(0, "ann");
    for refusal in [
        astray.refused(WRITE, text(&id, "a.md", "x"), "no_session"),
        astray.refused("job_output", json!({"job_id": job}), "not_found"),
    ] {
        assert!(refusal["message"].as_str().unwrap().contains("is on another gateway"), "{refusal}");
    }
    astray.refused(START, json!({"workspace": id}), "lease_held");

    let named = |session: &serde_json::Value| json!({"session_id": session["session_id"]});
    let preset = json!({"session_id": shell["session_id"], "preset": "read-only"});
    assert!(
        admin
            .refused("permission.set", preset, 404, "not_found")
            .to_string()
            .contains("that gateway's dashboard")
    );
    admin.ok("sessions.pause", named(&computer));
    ann.refused(WRITE, text(&id, "a.md", "x"), "session_paused");
    admin.ok("sessions.resume", named(&computer));
    ann.ok(WRITE, text(&id, "a.md", "x"));
    admin.viewer().refused("sessions.stop", named(&computer), 403, "forbidden");
    admin.ok("sessions.stop", named(&computer));
    let refusal = ann.refused(WRITE, text(&id, "a.md", "y"), "no_session");
    assert!(refusal["message"].as_str().unwrap().contains("The operator ada stopped it"), "{refusal}");
    admin.ok("sessions.stop", named(&shell));
    assert!(
        sessions(&admin.at(&pair.servers[1].url)).iter().all(|it| it["session_id"] != shell["session_id"])
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_machines_own_threat_level_stops_that_machine_alone_and_no_dashboard_lifts_it() {
    let pair = Pair::new();
    pair.homes[1].write("threat_level", "RED\n");
    pair.admin(1).ok("threat.set", json!({"level": "GREEN"}));
    pair.client(1, "ann").refused(START, json!({}), "threat_level");
    pair.client(0, "ann").ok(START, json!({}));
    pair.homes[1].cli(&["doctor"]).says("own threat level");
    pair.homes[1].cli(&["fleet", "status"]).says("Threat level: GREEN").says("On this machine: RED");

    // Raising the fleet's is not taken for lowering the machine's.
    pair.admin(1).ok("threat.set", json!({"level": "RED"}));
    pair.client(0, "bob").refused(START, json!({}), "threat_level");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_machines_own_suspension_file_holds_on_that_machine() {
    let pair = Pair::new();
    pair.homes[1].write("agents/ann/state/suspended.json", "");
    pair.client(1, "ann").refused(START, json!({}), "suspended");
    pair.client(0, "ann").ok(START, json!({}));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_write_that_has_waited_for_its_lock_is_bound_by_a_brake_pulled_meanwhile() {
    let pair = Pair::new();
    let (admin, mut ann) = (pair.admin(0), pair.client(1, "ann"));
    let id = ann.new_workspace();
    let sleepers = "FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
    let waiters = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
    std::thread::scope(|scope| {
        let hold = "DO $$ BEGIN PERFORM FROM workspaces FOR UPDATE; PERFORM pg_sleep(60); EXCEPTION WHEN query_canceled THEN END $$";
        scope.spawn(|| pair.database.ask(hold));
        wait_until("the lock", || pair.database.ask(&format!("SELECT count(*) {sleepers}")) == "1");
        let write = ann.begin(WRITE, text(&id, "a.md", "late"));
        wait_until("the write", || pair.database.ask(waiters) != "0");
        admin.ok("threat.set", json!({"level": "RED"}));
        pair.database.ask(&format!("SELECT pg_cancel_backend(pid) {sleepers}"));
        assert!(ann.answer(write).is_error);
    });
    assert_eq!(pair.database.ask("SELECT count(*) FROM files"), "0");
}

#[test]
#[ignore = "needs PostgreSQL and bubblewrap"]
fn a_new_forbid_ends_what_it_would_not_have_let_begin_and_nothing_else() {
    let pair = Pair::new();
    let (admin, mut clients) = (pair.admin(0), ["ann", "bob"].map(|name| pair.client(1, name)));
    let jobs = clients.each_mut().map(|client| {
        client.new_workspace();
        json!({"job_id": client.ok("bash", json!({"command": "sleep 600", "run_in_background": true}))["job_id"]})
    });
    wait_until("the sessions", || sessions(&admin).len() == 4);
    pair.homes[0].write(
        "policies/new.cedar",
        r#"@id("not-ann") forbid (principal == Employee::"ann", action in [Action::"exec", Action::"start"], resource);
        @id("ask") forbid (principal, action in [Action::"exec", Action::"start"], resource) unless { context.approved };"#,
    );
    pair.approved(&["fleet", "apply"]).exits(0);
    wait_until("her session to end", || {
        sessions(&admin).iter().filter(|it| it["kind"] == "computer").count() == 1
    });
    let [ann, bob] = &mut clients;
    wait_until("her job to end", || {
        format!("{:?}", ann.call("job_output", jobs[0].clone())).contains("The command was stopped")
    });
    assert_eq!(bob.ok("job_output", jobs[1].clone())["status"], "running");
    bob.ok("computer_session_stop", json!({}));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_agent_that_the_proxy_has_moved_ends_its_session_on_the_other_gateway_and_goes_on() {
    let pair = Pair::new();
    let id = pair.client(1, "ann").new_workspace();
    let mut moved = pair.client(0, "ann");
    wait_until("the advice", || {
        moved
            .refused(START, json!({"workspace": id}), "lease_held")
            .to_string()
            .contains("computer_session_stop")
    });
    pair.client(0, "bob").refused("computer_session_stop", json!({}), "no_session");
    moved.ok("computer_session_stop", json!({}));
    moved.ok(START, json!({"workspace": id}));
    moved.ok(WRITE, text(&id, "a.md", "x"));
}
