//! `fleet init`, and which databases a gateway accepts.

use std::process::Command;

use serde_json::json;

use super::{
    READ, START, WRITE, file, first_home, founded, get, joining, noise, pending_card, put, read, text,
};
use crate::dashboard::Visitor;
use crate::support::postgres::{Database, program};
use crate::support::{TestHome, finish};

#[test]
#[ignore = "needs PostgreSQL"]
fn a_home_moves_in_whole_and_another_machine_serves_it_also_from_a_dump() {
    let (home, database) = (first_home(), Database::new());
    let label = r#"@id("pay") @label("pay") permit (principal, action == Action::"read", resource) when { context.path == "pay.md" };"#;
    home.write("policies/pay.cedar", label);
    let (mut server, token, large) = (home.serve(), home.token("ann"), noise(700_000));
    let (mut ann, admin) = (home.stdio("ann"), Visitor::login(&server.url, "ada"));
    let id = ann.new_workspace();
    for content in ["one", "二"] {
        ann.ok(WRITE, text(&id, "pay.md", content));
    }
    put(&server.url, &token, &id, "big.bin", &large);
    ann.ok(READ, file(&id, "pay.md"));
    ann.ok(WRITE, text(&id, "Notes/copy.md", "labelled"));
    admin.ok("computer_workspaces.share", json!({"workspace_id": id, "employee": "bob", "access": "read"}));
    admin.ok("employees.add", json!({"name": "cy"}));
    admin.ok("employees.suspend", json!({"name": "cy"}));
    home.cli(&["agent", "remove", "cy"]).exits(3);
    let before = admin.ok("employees.list", json!({}));

    let home = home.with_database(&database.url());
    home.cli(&["fleet", "init"]).exits(1).says("Stop it");
    server.terminate();
    home.write(&format!("computer_workspaces/{id}/data/host.md"), "by hand");
    let moved = home.cli(&["fleet", "init", "--json"]).exits(0).json();
    assert_eq!(
        (&moved["employees"], &moved["workspaces"], &moved["files"]),
        (&json!(3), &json!(1), &json!(4))
    );
    home.cli(&["fleet", "init"]).exits(1).says("already");
    finish(&mut home.plain_command(&["agent", "list"]), "").exits(1).says("Set CEDARCHEST_DATABASE_URL");
    home.cli(&["backup", "/var/tmp/never.tar.gz"]).exits(1).says("pg_dump");
    drop(home);

    let (dump, restored) =
        (finish(Command::new(program("pg_dump")).arg(database.url()), "").exits(0), Database::new());
    restored.ask(&dump.stdout);
    for database in [database, restored] {
        let other = joining(&database.url());
        let server = other.serve();
        let admin = Visitor::login(&server.url, "ada");
        assert_eq!(admin.ok("employees.list", json!({}))["employees"], before["employees"]);
        assert_eq!(pending_card(&admin)["action"], "remove_employee");
        let mut ann = crate::support::Client::http(&server.url, &token).initialized();
        assert_eq!(ann.ok(START, json!({"workspace": id}))["data_revision"], 5);
        assert_eq!(read(&mut ann, json!({"workspace_id": id, "path": "pay.md", "revision": 1})), "one");
        assert_eq!(
            (read(&mut ann, file(&id, "host.md")), get(&server.url, &token, &id, "big.bin") == large),
            ("by hand".into(), true)
        );
        let shared =
            other.stdio("bob").ok("computer_workspace_list", json!({}))["workspaces"][0]["files"].take();
        assert_eq!((&shared[0]["path"], &shared[0]["labels"]), (&json!("Notes/copy.md"), &json!(["pay"])));
        other.cli(&["audit", "tail", "--action", "found_fleet"]).exits(0).says("applied");
        other.cli(&["audit", "verify"]).exits(0);
        other.cli(&["doctor"]).says("The database answers");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_that_is_empty_taken_newer_or_anothers_is_left_untouched() {
    let (database, other) = (Database::new(), Database::new());
    joining(&database.url()).cli(&["gateway"]).exits(1).says("fleet init");
    other.ask("CREATE TABLE theirs (n int)");
    let home = TestHome::new().with_employee("ann").with_database(&other.url());
    home.cli(&["fleet", "init"]).exits(1).says("not empty");
    assert_eq!(other.ask("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"), "1");

    other.ask("DROP TABLE theirs");
    founded(TestHome::empty(), &other.url());
    let home = founded(home, &database.url()).with_database(&other.url());
    home.cli(&["agent", "list"]).exits(1).says("another fleet");

    let home = home.with_database(&database.url());
    let mut server = home.serve();
    let mut ann = home.http(&server.url, "ann");
    database.ask("UPDATE fleet SET format = format + 1");
    let refusal = ann.refused(START, json!({"workspace": "new"}), "database_unavailable");
    assert!(refusal["message"].as_str().unwrap().contains("Upgrade"), "{refusal}");
    let dump = || finish(Command::new(program("pg_dump")).arg(database.url()), "").exits(0).stdout;
    let rows = || dump().lines().filter(|line| !line.starts_with('\\')).collect::<String>();
    let before = rows();
    home.cli(&["gateway"]).exits(1).says("Upgrade");
    server.terminate();
    assert!(before == rows());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_clients_bridge_works_without_the_databases_password() {
    let database = Database::new();
    let (first, second) = (first_home(), joining(&database.url()));
    first.token("ann");
    let first = founded(first, &database.url());
    let _servers = [first.serve(), second.serve()];
    let list = |home: &TestHome| {
        finish(&mut home.plain_command(&["call", "--agent", "ann", "computer_workspace_list"]), "")
    };
    list(&first).exits(0);
    list(&second).exits(1).says("cedarchest agent token ann");
    second.cli(&["connect", "cursor", "--agent", "ann"]).exits(0);
    list(&second).exits(0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_home_with_state_of_its_own_does_not_join_and_a_members_commands_say_what_is_true_there() {
    let database = Database::new();
    let (_first, second) = (founded(first_home(), &database.url()), joining(&database.url()));
    first_home().with_database(&database.url()).cli(&["agent", "list"]).exits(1).says("of its own");

    second.cli(&["agent", "add", "cy"]).exits(0).says("fleet apply");
    assert!(second.path().join("agents/cy/agent.toml").exists());
    let connect = second.cli(&["connect", "claude-code", "--agent", "cy"]);
    assert!(!connect.stdout.contains("PreToolUse"));
    connect.exits(0).says("cedarchest run --agent cy");
}
