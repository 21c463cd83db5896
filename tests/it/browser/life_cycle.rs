//! How a session with a container ends, and that nothing of it stays.

use std::sync::mpsc;

use serde_json::json;

use super::engine_proxy::EngineProxy;
use super::{
    AGENT_TOML, Browsing, Site, assert_mentions, containers, docker, docker_home, inside, only_container,
};
use crate::support::{Client, PATIENCE, wait_until};

fn workspaces(ann: &mut Client) -> Vec<serde_json::Value> {
    ann.ok("computer_workspace_list", json!({}))["workspaces"].as_array().unwrap().clone()
}

#[test]
fn without_docker_there_is_no_session_and_no_workspace() {
    let home = docker_home(&[]);
    let mut command = home.command(&["gateway"]);
    command.env("DOCKER_HOST", format!("unix://{}/absent.sock", home.path().display()));
    let _server = crate::support::Server::start(command);
    let mut ann = home.stdio("ann");
    let refusal = ann.refused("computer_session_start", json!({"workspace": "new"}), "runtime_unavailable");
    assert_mentions(&refusal, "DOCKER_HOST");
    assert_eq!(workspaces(&mut ann), [json!(null); 0]);
    ann.refused("computer_screenshot", json!({}), "no_session");
}

#[test]
fn without_a_runtime_the_browsers_tools_are_hidden_and_say_how_to_get_one() {
    let home = crate::support::TestHome::new().with_employee("ann");
    let _server = home.serve();
    let mut ann = home.stdio("ann");
    ann.ok("computer_session_start", json!({}));
    assert_mentions(&ann.refused("computer_screenshot", json!({}), "runtime_unavailable"), "image build");

    let without = ann.tools();
    home.edit("config.toml", "\"none\"", "\"docker\"");
    let gained: Vec<_> = ann.tools().into_iter().filter(|tool| !without.contains(tool)).collect();
    let browsing = ["navigate", "page", "screenshot", "click", "type", "key", "scroll", "upload"];
    assert_eq!(gained, browsing.map(|tool| format!("computer_{tool}")));
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn a_missing_or_unfit_image_is_named_with_the_fix() {
    let home = docker_home(&[]);
    let _server = home.serve();
    let mut ann = home.stdio("ann");
    for image in ["cedarchest-test-absent:latest", "cedarchest-test-base:latest"] {
        let config = format!("[computer_use]\nimage = {image:?}\n[computer_use.workspaces]\nenabled = true");
        home.write("config.toml", config);
        let refusal =
            ann.refused("computer_session_start", json!({"workspace": "new"}), "runtime_unavailable");
        assert_mentions(&refusal, "cedarchest image build");
        assert_mentions(
            &ann.refused("computer_session_start", json!({}), "runtime_unavailable"),
            "cedarchest image build",
        );
        assert!(workspaces(&mut ann).is_empty() && containers(&home).is_empty());
    }
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn a_cancelled_start_leaves_nothing() {
    let home = docker_home(&[]);
    let proxy = EngineProxy::beside(&home);
    let _server = proxy.serve(&home);
    let mut ann = home.stdio("ann");
    for request in ["/containers/create", "/start HTTP"] {
        let ((arrived, arrival), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
        proxy.before(request, move || {
            arrived.send(()).unwrap();
            let _ = released.recv();
        });
        let call = ann.begin("computer_session_start", json!({"workspace": "new"}));
        arrival.recv_timeout(PATIENCE).unwrap();
        ann.cancel(call);
        wait_until("the new workspace to go", || workspaces(&mut ann).is_empty());
        let (removing, removal) = mpsc::channel();
        proxy.before("DELETE /", move || {
            let _ = removing.send(());
        });
        drop(release);
        if request == "/containers/create" {
            removal.recv_timeout(PATIENCE).unwrap();
        }
        wait_until("the container to go", || containers(&home).is_empty());
    }
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn docker_going_away_ends_the_session_and_loses_no_file() {
    let site = Site::serve(&[]);
    let home = docker_home(&[&site.endpoint()]);
    let proxy = EngineProxy::beside(&home);
    let _server = proxy.serve(&home);
    let mut ann = home.stdio("ann");
    let id = ann.new_workspace();
    ann.ok("computer_workspace_write", json!({"workspace_id": id, "path": "a.md", "content": "kept"}));

    let waiting = ann.begin("computer_navigate", json!({"url": site.url("/silent"), "wait_seconds": 45}));
    wait_until("the request", || site.saw("/silent"));
    proxy.go_down();
    assert_eq!(ann.answer(waiting).code(), "runtime_unavailable");
    ann.refused("computer_session_start", json!({"workspace": id}), "runtime_unavailable");
    assert_eq!(workspaces(&mut ann)[0]["leased"], false);
    wait_until("the container to end by itself", || {
        containers(&home).is_empty() && site.open_connections() == 0
    });

    proxy.come_back();
    ann.ok("computer_session_start", json!({"workspace": id}));
    assert_eq!(inside(&only_container(&home), "root", "cat /workspace/files/a.md").unwrap(), "kept");
    ann.ok("computer_session_stop", json!({}));
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn a_stop_does_not_wait_for_an_engine_that_hangs() {
    let home = docker_home(&[]);
    let proxy = EngineProxy::beside(&home);
    let _server = proxy.serve(&home);
    let mut ann = home.stdio("ann");
    ann.new_workspace();
    let (_hanging, hang) = mpsc::channel::<()>();
    proxy.before("DELETE /", move || {
        let _ = hang.recv();
    });
    ann.ok("computer_session_stop", json!({}));
    assert_eq!(workspaces(&mut ann)[0]["leased"], false);
    wait_until("the container to end by itself", || containers(&home).is_empty());
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn a_crash_red_a_switch_and_sigterm_each_remove_the_container() {
    let mut run = Browsing::start(Site::serve(&[]), json!({"workspace": "new"}));
    let again = json!({"workspace": workspaces(&mut run.ann)[0]["workspace_id"]});
    let ended = |run: &mut Browsing| {
        wait_until("the session to end", || run.ann.call("computer_screenshot", json!({})).is_error);
        wait_until("the container to go", || containers(&run.home).is_empty());
    };

    let browser =
        "for p in /proc/[0-9]*; do grep -q '^chromium' $p/comm && echo ${p#/proc/}; done | sort -n | head -1";
    let _ = inside(&only_container(&run.home), "sandbox", &format!("kill -KILL $({browser})"));
    ended(&mut run);

    run.ann.ok("computer_session_start", again.clone());
    run.home.write("threat_level", "RED");
    ended(&mut run);
    run.home.write("threat_level", "GREEN");

    run.ann.ok("computer_session_start", again.clone());
    run.home.edit(AGENT_TOML, "workspace = true", "workspace = false");
    ended(&mut run);
    run.home.edit(AGENT_TOML, "workspace = false", "workspace = true");

    run.ann.ok("computer_session_start", again);
    assert!(run.server.terminate().success());
    assert_eq!(containers(&run.home), [""; 0]);
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn twenty_sessions_leave_no_process_behind() {
    let home = docker_home(&[]);
    let server = home.serve();
    let mut ann = home.stdio("ann");
    let mut processes = Vec::new();
    for _ in 0..20 {
        ann.ok("computer_session_start", json!({"width": 640, "height": 480}));
        let table = docker(&["top", &only_container(&home), "-o", "pid,stat"]);
        processes.extend(table.lines().skip(1).map(|row| row.split(' ').next().unwrap().to_owned()));
        ann.ok("computer_session_stop", json!({}));
    }
    assert!(processes.len() >= 60 && containers(&home).is_empty());
    let left = || {
        let table =
            std::process::Command::new("ps").args(["-A", "-o", "pid=,ppid=,comm="]).output().unwrap().stdout;
        String::from_utf8_lossy(&table).lines().any(|row| {
            match row.split_whitespace().collect::<Vec<_>>()[..] {
                [_, parent, ..] if parent == server.pid().to_string() => true,
                // Process ids are reused, so the name must fit too.
                [pid, _, name, ..] => {
                    processes.iter().any(|ours| ours == pid)
                        && ["tini", "chromium", "cedarchest-rel"].iter().any(|ours| name.starts_with(ours))
                }
                _ => false,
            }
        })
    };
    wait_until("every process to be reaped", || !left());
}
