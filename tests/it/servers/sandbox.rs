//! What a server's process can reach, and who can reach its secrets.

use std::fs;
use std::process::Command;

use serde_json::json;

use super::{Calls, SECRET, Servers, UNRULY};
use crate::browser::site::Site;
use crate::shell::rig::{Rig, Shell, admin, holds};
use crate::shell::under_every_runner;
use crate::support::{Client, TestHome, finish, wait_until};

under_every_runner!(a_server_has_only_what_it_was_given);

fn a_server_has_only_what_it_was_given(rig: Rig) {
    let (data, folder) = (rig.file("data/table", "rows"), rig.folder("lab"));
    let rig = rig.with_lab(&[
        "--readable",
        data.parent().unwrap().to_str().unwrap(),
        "--env",
        "API_TOKEN",
        "--set",
        "STAGE=testing",
    ]);
    let (_gateway, mut ann) = rig.start();
    let at = |name: &str| folder.join(name).display().to_string();
    assert_eq!(ann.does("read", data.to_str().unwrap()), "rows");
    assert_eq!(ann.does("write", &at("made")), "15");
    for closed in [
        rig.file("root/own", "x"),
        rig.file("outside/other", "x"),
        rig.home.path().join("servers/secrets/lab.json"),
    ] {
        assert!(ann.does("read", closed.to_str().unwrap()).starts_with("failed"), "{closed:?}");
    }
    finish(Command::new("sh").arg("-c").arg("git init -q . && chmod -R a+rwX .").current_dir(&folder), "")
        .exits(0);
    for closed in [data.display().to_string(), at(".git/hooks/pre-commit"), at(".mcp.json")] {
        assert!(ann.does("write", &closed).starts_with("failed"), "{closed}");
    }
    let variables = ann.does("env", "");
    assert!(
        variables.contains(r#""API_TOKEN": "[masked]""#)
            && variables.contains("testing")
            && !variables.contains("NOT_GIVEN")
    );
    assert!(!ann.bash("env; cat /proc/*/environ").to_string().contains(SECRET));

    rig.file("of-lab/.env", "hidden");
    assert_eq!(ann.does("read", &at(".env")), "hidden");
    rig.give("ann", &["lab"], "shell_config.hide = ['.env']");
    assert!(
        !ann.result("lab__look", json!({"do": "read", "what": at(".env")}))
            .to_string()
            .contains(r#""hidden""#)
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn each_employee_has_its_own_process_and_folders_until_it_is_idle() {
    let rig = Rig::new().with_lab(&[]);
    rig.give("bob", &["lab"], "");
    let (_gateway, mut ann) = rig.start();
    let mut bob = Client::stdio(&mut rig.command(&["mcp", "--agent", "bob"])).initialized();
    let first = ann.does("who", "");
    assert_eq!(rig.connect(&[]).does("who", ""), first);
    assert_ne!(bob.does("who", ""), first);
    ann.does("write", "/tmp/note");
    assert!(bob.does("read", "/tmp/note").starts_with("failed"));
    ann.fails("cat /tmp/note");

    let bobs = bob.does("who", "");
    rig.cli(&["agent", "token", "bob", "--rotate"]).exits(0);
    assert_ne!(
        Client::stdio(&mut rig.command(&["mcp", "--agent", "bob"])).initialized().does("who", ""),
        bobs
    );

    rig.add("lab", &["--idle", "1"]).exits(0);
    let second = ann.does("who", "");
    assert_ne!(second, first);
    let is_running = || {
        finish(Command::new("pgrep").arg("-f").arg(format!("unruly.py {}", rig.folder("lab").display())), "")
            .status
            == 0
    };
    wait_until("the servers to end", || !is_running());
    assert_ne!(ann.does("who", ""), second);
    assert!(
        ann.does("read", "/tmp/note").starts_with("failed") && !ann.does("env", "").contains("cache/python")
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn its_connections_are_its_employees_and_reach_only_its_hosts() {
    let (listed, other) = (Site::serve(&[("/", "hello")]), Site::serve(&[("/", "hello")]));
    let rig = Rig::new().with_lab(&["--host", &listed.endpoint()]);
    rig.give("ann", &["lab"], &format!("shell_config.allowed_domains = ['{}']", other.endpoint()));
    let (_gateway, mut ann) = rig.start();
    let page = ann.does("fetch", &listed.endpoint());
    assert!(page.contains("200"), "{page}");
    let refused = ann.result("lab__look", json!({"do": "fetch", "what": other.endpoint()}));
    assert!(holds(&refused["content"][1]["text"], "host_denied") && other.connections() == 0, "{refused}");
    rig.policy(r#"@id("none") forbid (principal == Employee::"ann", action == Action::"connect", resource) when { context.via == "server" };"#);
    assert!(ann.does("fetch", &listed.endpoint()).starts_with("failed"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_program_that_an_agent_could_rewrite_is_refused_when_it_is_added_and_later() {
    let rig = Rig::new().with_lab(&[]);
    let (script, folder) = (rig.file("root/tool.py", UNRULY), rig.folder("lab"));
    let link = rig.root.join("python");
    std::os::unix::fs::symlink("/usr/bin/python3", &link).unwrap();
    let (own, safe) = (rig.file("of-lab/own.py", UNRULY), rig.file("programs/safe.py", UNRULY));
    let [script, folder, link, own, safe] =
        [&script, &folder, &link, &own, &safe].map(|it| it.to_str().unwrap());
    let path = format!("PYTHONPATH={}", rig.root.display());
    for how in [
        &["--", "python3", "-u", script][..],
        &["--", link, safe],
        &["--", "python3", own],
        &["--set", &path, "--", "python3", safe],
    ] {
        rig.cli(&[&["server", "add", "x", "--readable", folder], how, &[folder]].concat())
            .exits(1)
            .says("could rewrite");
    }
    let (bare, line) = (rig.file("root/tool", UNRULY), format!("exec python3 {script} {folder}"));
    let (index, modules) = (rig.file("package/index.js", ""), rig.home.beside("package/node_modules"));
    let [bare, index, modules] = [&bare, &index, &modules].map(|it| it.to_str().unwrap());
    for how in [
        &["--", "sh", "-c", &line][..],
        &["--", "env", "A=1", link, safe],
        &["--", "env", &path, "python3", safe],
        &["--", "python3", "-W", "ignore", bare],
        &["--writable", modules, "--", "node", index],
    ] {
        rig.cli(&[&["server", "add", "x"], how].concat()).exits(1).says("could rewrite");
    }
    let data = rig.home.beside("root/three.js").display().to_string();
    rig.cli(&[
        "server",
        "add",
        "x",
        "--readable",
        folder,
        "--writable",
        &data,
        "--",
        "python3",
        safe,
        &data,
        folder,
    ])
    .exits(0);
    rig.cli(&["server", "add", "y", "--writable", safe, "--", "true"]).exits(1).says("the server x");
    let (_gateway, mut ann) = rig.start();
    ann.does("say", "");
    rig.give("bob", &[], &format!("shell_config.writable = ['{}']", rig.home.beside("programs").display()));
    wait_until("the server to be refused", || {
        ann.result("lab__look", json!({})).to_string().contains("sandbox_denied")
    });
    rig.cli(&["doctor"]).exits(1).says("agents can write");
}

#[test]
#[ignore = "needs bubblewrap"]
fn what_a_call_has_changed_is_in_the_timeline_and_can_be_undone() {
    let rig = Rig::new().with_lab(&[]);
    rig.policy(r#"@id("all") permit (principal, action in Action::"call_tool", resource);"#);
    let (file, (_gateway, mut ann)) = (rig.file("of-lab/report", "mine"), rig.start());
    ann.text("lab__createIssue", json!({"do": "write", "what": file}));
    let row = rig
        .home
        .rows("security_audit.jsonl")
        .into_iter()
        .find(|row| row["event_type"] == "tool_called")
        .unwrap();
    assert!(row["employee"] == "ann" && row["details"]["paths"].to_string().contains("report"), "{row}");
    let shells = &rig.dashboard().shells;
    let checkpoint =
        shells.checkpoints(&admin(), Some("ann".parse().unwrap())).unwrap().checkpoints.remove(0);
    assert_eq!(checkpoint.command, "lab__createIssue");
    shells
        .restore_checkpoint(&admin(), &serde_json::from_value(json!({"id": checkpoint.id})).unwrap(), false)
        .unwrap();
    assert_eq!(fs::read_to_string(file).unwrap(), "mine");
}

#[test]
#[ignore = "needs bubblewrap"]
fn no_log_or_backup_has_a_secret_and_a_restore_names_it() {
    let rig = Rig::new().with_lab(&["--env", "API_TOKEN"]);
    rig.add("x", &["--set", &format!("API_TOKEN={SECRET}")]).exits(1).says("--env");
    let (gateway, mut ann) = rig.start();
    let crash = ann.refused("lab__look", json!({"do": "crash"}), "server_unavailable");
    assert!(holds(&crash["message"], "dying with [masked]") && !gateway.output().contains(SECRET), "{crash}");
    let holders = |home: &TestHome| {
        finish(Command::new("grep").args(["-rl", SECRET, "."]).current_dir(home.path()), "").stdout
    };
    assert_eq!(holders(&rig.home), "./servers/secrets/lab.json\n");

    let archive = rig.outside.join("backup.tar.gz");
    rig.cli(&["backup", archive.to_str().unwrap()]).exits(0);
    drop((ann, gateway));
    fs::remove_dir_all(rig.home.path()).unwrap();
    rig.cli(&["restore", archive.to_str().unwrap()])
        .exits(0)
        .says("lab needs its secrets entered again: API_TOKEN");
    assert_eq!(holders(&rig.home), "");
    let (_gateway, mut ann) = rig.start();
    assert!(holds(&ann.refused("lab__look", json!({}), "server_unavailable")["message"], "API_TOKEN"));
    rig.cli(&["server", "pin", "lab"]).exits(1).says("API_TOKEN");
    rig.cli(&["server", "pin", "lab", "--env", "API_TOKEN"]).exits(0);
    assert!(ann.does("env", "").contains("[masked]"));
    rig.cli(&["server", "remove", "lab"]).exits(0);
    assert_eq!(holders(&rig.home), "");
}
