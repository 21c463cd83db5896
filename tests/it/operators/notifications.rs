//! The webhook, against a receiver of the test's own on the loopback interface.

use std::sync::{Arc, Mutex};

use axum::Json;
use axum::http::StatusCode;
use cedarchest::internals::Order;
use serde_json::{Value, json};

use super::{Site, add_admin};
use crate::support::{SecureSite, finish, wait_until};

/// Points the site's webhook at a receiver that answers `status` and claims to approve. Gives what it receives.
fn receive(site: &Site, status: StatusCode) -> impl Fn() -> Vec<Value> + use<> {
    let bodies = Arc::new(Mutex::new(Vec::new()));
    let kept = Arc::clone(&bodies);
    let hook = axum::routing::post(move |Json(body): Json<Value>| async move {
        kept.lock().unwrap().push(body);
        (status, [("location", "/secret-path")], Json(json!({ "approve": true })))
    });
    let address = site.server.block_on(async {
        let socket = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = socket.local_addr().unwrap();
        tokio::spawn(axum::serve(socket, axum::Router::new().route("/secret-path", hook)).into_future());
        address
    });
    let config = site.home.read("config.toml");
    site.home.write(
        "config.toml",
        format!("{config}\n[notifications]\nwebhook_url = \"http://{address}/secret-path\"\n"),
    );
    move || bodies.lock().unwrap().clone()
}

#[test]
fn a_notice_carries_the_id_owner_action_counts_and_warning_and_nothing_else() {
    let site = Site::new();
    let received = receive(&site, StatusCode::OK);
    site.ops("fence", &["--reason", "<!channel> private"]).exits(3);
    site.ops("fence", &["--reason", "<!channel> private"]).exits(3);
    let text = format!(
        "Approval needed: fence {}\nOwner: ann; files: 1; bytes: 5\nThis request came from the local command line; \
         the system cannot confirm who typed it. 「這筆請求由本機指令列建立，系統無法確認下指令的人是誰」",
        site.id
    );
    assert_eq!(received(), [json!({ "text": text })]);
    assert_eq!(site.card_states(), ["pending"], "a reply approves nothing");
}

#[test]
fn a_workspace_gets_two_notices_an_hour_and_the_rest_are_audited() {
    let site = Site::new();
    let received = receive(&site, StatusCode::OK);
    for reason in ["a", "b", "c"] {
        site.ask(Order::Fence, reason);
    }
    site.server.clock.advance_seconds(3599);
    site.ask(Order::Revoke, "");
    assert_eq!((received().len(), site.events("approval_notification_suppressed").len()), (2, 2));
    site.server.clock.advance_seconds(1);
    site.ask(Order::Renew, "");
    assert_eq!((received().len(), site.cards().len()), (3, 5));
}

#[test]
fn cards_beyond_the_ration_go_out_as_one_digest() {
    let site = Site::new();
    let received = receive(&site, StatusCode::OK);
    let after = |seconds| {
        site.server.clock.advance_seconds(seconds);
        site.server.gateway.gate.send_digest().unwrap();
        received().len()
    };
    for reason in ["a", "b", "c", "private", "e"] {
        site.ask(Order::Fence, reason);
    }
    assert_eq!([after(0), after(15), after(0)], [2, 3, 3]);
    let text = received()[2]["text"].as_str().unwrap().to_owned();
    assert!(text.contains('3') && text.contains('5') && !text.contains("private"), "{text}");
    site.ask(Order::Fence, "f");
    assert_eq!([after(60), after(60), after(600)], [3, 4, 4]);
}

#[test]
fn a_failing_receiver_loses_no_request_and_its_url_stays_secret() {
    for status in [StatusCode::INTERNAL_SERVER_ERROR, StatusCode::TEMPORARY_REDIRECT] {
        let site = Site::new();
        let received = receive(&site, status);
        let first = site.ops("revoke", &[]).exits(3).says("notification was not sent");
        site.home.edit("config.toml", "http://", "http ://");
        let second = site.ops("renew", &[]).exits(3).says("not an http or https URL");
        assert_eq!((received().len(), site.events("approval_notification_failed").len()), (1, 2));
        assert_eq!(site.card_states(), ["pending", "pending"]);
        assert!(
            ![first.stderr, second.stderr, site.home.read("security_audit.jsonl")]
                .concat()
                .contains("secret-path")
        );
    }
}

#[test]
fn an_agents_card_is_announced_without_its_arguments() {
    let mut site = Site::new();
    add_admin(&site.home);
    site.home.write("policies/reports.cedar", super::calls::REPORTS_NEED_A_PERSON);
    let received = receive(&site, StatusCode::OK);
    let arguments = site.writing("reports/q1.md", "private");
    let call = site.ann.begin("computer_workspace_write", arguments);
    wait_until("the notice", || !received().is_empty());
    assert_eq!(received(), [json!({ "text": "Approval needed: ann asks to call computer_workspace_write" })]);
    site.answer(false);
    assert_eq!(site.ann.answer(call).code(), "approval_rejected");
}

#[test]
#[ignore = "needs openssl"]
fn a_receiver_behind_one_of_the_systems_authorities_gets_its_notice() {
    let site = Site::new();
    let folder = site.home.beside("keys");
    let receiver = SecureSite::serve(&folder, "");
    let config = site.home.read("config.toml");
    let url = format!("https://127.0.0.1:{}/", receiver.port);
    site.home.write("config.toml", format!("{config}\n[notifications]\nwebhook_url = {url:?}\n"));
    let ask = |reason: &str, authority: &str| {
        let mut command = site.ops_command("fence", &["--reason", reason]);
        finish(command.env("SSL_CERT_FILE", folder.join(authority)), "").exits(3);
    };
    ask("a", "unrelated.pem");
    let failed = site.events("approval_notification_failed");
    assert!(json!(failed).to_string().contains("UnknownIssuer"), "{failed:?}");
    receiver.answer("HTTP/1.1 204 No Content\r\n\r\n");
    ask("b", "ca.pem");
    assert_eq!(site.events("approval_notification_failed"), failed);
}

#[test]
fn a_receiver_on_this_machine_is_not_reached_through_a_proxy() {
    let site = Site::new();
    let received = receive(&site, StatusCode::OK);
    let proxy = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut command = site.ops_command("fence", &["--reason", "a"]);
    finish(command.env("HTTP_PROXY", format!("http://{}", proxy.local_addr().unwrap())), "").exits(3);
    assert_eq!(received().len(), 1);
}
