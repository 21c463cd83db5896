//! A start that takes long, and a workspace that comes after the browser.

use std::sync::mpsc::channel;

use serde_json::json;

use super::engine_proxy::EngineProxy;
use super::site::Site;
use super::{Browsing, docker_home, only_container};

const START: &str = "computer_session_start";

#[test]
#[ignore = "needs Docker and the browser's image"]
fn a_workspace_attaches_to_a_running_browser_which_keeps_its_page() {
    let mut run = Browsing::start(Site::serve(&[("/", "<p>order 4711")]), json!({}));
    run.open("/");
    let container = only_container(&run.home);
    let attached = run.home.stdio("ann").ok(START, json!({"workspace": "new"}));
    assert!(attached["mount_path"].is_null(), "{attached}");
    run.ann.ok("computer_page", json!({"save_to": "order.txt"}));
    let saved = json!({"workspace_id": attached["workspace_id"], "path": "order.txt"});
    assert!(run.ann.ok("computer_workspace_read", saved)["content"].as_str().unwrap().contains("order 4711"));
    assert_eq!(only_container(&run.home), container);
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn a_slow_start_sends_progress_and_takes_no_workspace_until_it_is_done() {
    let home = docker_home(&[]);
    let (proxy, (go_on, held_up)) = (EngineProxy::beside(&home), channel());
    proxy.before("/containers/create", move || held_up.recv().unwrap());
    let _server = proxy.serve(&home);
    let mut ann = home.stdio("ann");
    let call = ann.ask("tools/call", json!({"name": START, "_meta": {"progressToken": 1}}));
    ann.receive(|message| message["method"] == "notifications/progress");
    let refusal = home.stdio("ann").refused(START, json!({"workspace": "new"}), "session_active");
    assert!(refusal.to_string().contains("still starting"), "{refusal}");
    go_on.send(()).unwrap();
    assert!(!ann.answer(call).is_error);
}
