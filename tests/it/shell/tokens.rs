//! What a token started ends with it.

use std::io::Read;

use serde_json::json;

use super::escalation::escalated;
use super::rig::{Rig, Shell, admin};
use crate::support::{finish, http_agent, wait_until};

#[test]
#[ignore = "needs bubblewrap"]
fn replacing_or_deleting_a_token_ends_its_commands_sessions_and_streams_on_every_gateway() {
    for by_hand in [false, true] {
        let rig = Rig::new();
        let (_first, second) = (rig.serve(), rig.serve());
        let (mut bridged, mut remote) = (rig.connect(&[]), rig.home.http(&second.url, "ann"));
        let locks = ["job", "foreground", "remote-job", "remote-foreground"];
        bridged.job("flock job sleep 600");
        let call =
            bridged.begin("bash", json!({"command": "flock foreground sleep 600", "timeout_ms": 600_000}));
        remote.job("flock remote-job sleep 600");
        remote.begin("bash", json!({"command": "flock remote-foreground sleep 600", "timeout_ms": 600_000}));
        let stream = http_agent()
            .get(format!("{}/mcp", second.url))
            .header("Authorization", format!("Bearer {}", rig.home.token("ann")))
            .header("Accept", "text/event-stream")
            .header("Mcp-Session-Id", remote.session_id());
        let stream = stream.call().unwrap();
        assert_eq!(stream.status(), 200);
        wait_until("the commands", || locks.iter().all(|lock| rig.is_locked(lock)));

        if by_hand {
            std::fs::remove_file(rig.home.path().join("agents/ann/state/token")).unwrap();
        } else {
            finish(&mut rig.command(&["agent", "token", "ann", "--rotate"]), "").exits(0);
        }
        wait_until("their end", || !locks.iter().any(|lock| rig.is_locked(lock)));
        assert!(bridged.answer(call).is_error);
        stream.into_body().into_reader().read_to_end(&mut Vec::new()).unwrap();
        let dashboard = rig.dashboard();
        wait_until("the sessions' end", || dashboard.sessions.list(&admin()).unwrap().is_empty());
        // A bridge can read the home, so it comes back with the new token.
        wait_until("the bridge", || !bridged.call("job_list", json!({})).is_error);
        assert_eq!(bridged.succeeds("echo back"), "back\n");
    }
}

#[test]
fn a_waiting_call_and_its_card_end_with_their_token_and_a_yes_does_not_pass_to_the_next() {
    let rig = Rig::new();
    rig.add_admin();
    let server = rig.serve();
    let delete = || std::fs::remove_file(rig.home.path().join("agents/ann/state/token")).unwrap();
    let mut thief = rig.home.http(&server.url, "ann");
    thief.begin("bash", escalated("touch ran"));
    let card = rig.card("pending");
    delete();
    let withdrawn = rig.card("withdrawn");
    assert_eq!((&withdrawn["id"], &withdrawn["note"]), (&card["id"], &json!("token_replaced")));

    let mut ann = rig.home.http(&server.url, "ann");
    let call = ann.begin("bash", escalated("touch ran"));
    rig.card("pending");
    ann.cancel(call);
    ann.request("ping", json!({}));
    rig.answer_card(true);
    delete();
    let mut ann = rig.home.http(&server.url, "ann");
    let call = ann.begin("bash", escalated("touch ran"));
    rig.answer_card(false);
    assert_eq!(ann.answer(call).code(), "approval_rejected");
    assert!(!rig.root.join("ran").exists());
}
