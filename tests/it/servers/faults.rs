//! A server that misbehaves costs a clear, bounded result, and nothing else.

use serde_json::json;

use super::{Calls, Servers, tool};
use crate::shell::rig::{Rig, holds};
use crate::support::wait_until;

#[test]
#[ignore = "needs bubblewrap"]
fn a_server_that_hangs_crashes_or_floods_is_answered_for_and_is_sent_nothing_twice() {
    let rig = Rig::new().with_lab(&["--timeout", "8"]);
    let (_gateway, mut ann) = rig.start();
    let faults =
        [("crash", "status 7"), ("huge", "8 MiB"), ("hang", "no answer within 8 s"), ("flood", "no answer")];
    for (fault, cause) in faults {
        let refusal = ann.refused("lab__look", json!({"do": fault}), "server_unavailable");
        assert!(holds(&refusal["message"], cause), "{refusal}");
        assert_eq!(rig.calls("lab").iter().filter(|call| call["do"] == fault).count(), 1);
        assert!(fault == "flood" || ann.does("noise", "").contains("noise"));
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_hanging_server_holds_up_no_other_and_hears_of_a_cancellation() {
    let rig = Rig::new().with_lab(&["--timeout", "600"]);
    rig.add("other", &[]).exits(0);
    rig.give("ann", &["lab", "other"], "");
    let (_gateway, mut ann) = rig.start();
    let calls: Vec<u64> = (0..16).map(|_| ann.begin("lab__look", json!({"do": "hang"}))).collect();
    wait_until("the calls to arrive", || rig.calls("lab").len() == 16);
    ann.refused("lab__look", json!({}), "busy");
    ann.text("other__look", json!({}));
    ann.cancel(calls[0]);
    wait_until("the server to hear of it", || rig.folder("lab").join("cancelled").exists());
}

#[test]
#[ignore = "needs bubblewrap"]
fn blocks_and_progress_pass_through_and_the_servers_own_requests_do_not() {
    let rig = Rig::new().with_lab(&[]);
    let (_gateway, mut ann) = rig.start();
    let picture = ann.result("lab__look", json!({"do": "picture"}));
    assert_eq!(picture["content"], json!([{"type": "image", "data": "AAAA", "mimeType": "image/png"}]));
    assert_eq!(picture["structuredContent"], json!({"a": 1}));
    let arguments = json!({"do": "progress", "what": "working"});
    ann.request(
        "tools/call",
        json!({"name": "lab__look", "arguments": arguments, "_meta": {"progressToken": "mine"}}),
    );
    for step in [1.0, 2.0, 3.0] {
        let told = ann.receive(|message| message["method"] == "notifications/progress")["params"].take();
        assert_eq!(
            told,
            json!({"progressToken": "mine", "progress": step, "total": 3.0, "message": "working"})
        );
    }
    for method in ["sampling/createMessage", "roots/list", "elicitation/create"] {
        assert!(ann.does("ask", method).contains(r#""error""#), "{method}");
    }
    assert_eq!(ann.request("prompts/list", json!({}))["result"]["prompts"], json!([]));
}

#[test]
#[ignore = "needs bubblewrap"]
fn what_cannot_be_added_is_told_with_its_cause() {
    let rig = Rig::new();
    rig.cli(&["server", "add", "x", "--", "no-such-program"]).exits(1).says("no program");
    rig.cli(&["server", "add", "x", "--", "sh", "-c", "echo no config >&2; exit 3"])
        .exits(1)
        .says("no config")
        .says("status 3");
    rig.cli(&["server", "add", "x", "--timeout", "1", "--", "sleep", "600"]).exits(1).says("within 1 s");
    rig.cli(&["server", "add", "x__y", "--", "true"]).exits(2).says("server's name");
    rig.add("x", &["--readable", "/no/such/folder"]).exits(1).says("/no/such/folder");
    rig.offer("x", json!([tool("a", true), tool("a", false)]));
    rig.add("x", &[]).exits(1).says("twice");
    rig.offer("x", json!([]));
    rig.file("of-x/endless", "");
    rig.add("x", &[]).exits(1).says("goes on past");
    assert!(!rig.home.path().join("servers/x.json").exists());

    let mut remote = tool("remote", true);
    remote["inputSchema"]["properties"]["what"] = json!({"$ref": "file:///etc/passwd"});
    rig.offer("y", json!([remote, tool("a name", true), tool("fine", true)]));
    rig.add("y", &[]).exits(0).says("Not offered");
    rig.give("ann", &["y"], "");
    let (_gateway, mut ann) = rig.start();
    assert_eq!(super::of_servers(&mut ann), ["y__fine"]);
}
