//! A host that only a person's yes opens, from the tool call to the dashboard's inbox and back.

use std::net::Ipv4Addr;

use serde_json::{Value, json};

use super::{Site, assert_mentions, docker_home};
use crate::support::{Client, finish, http_agent, wait_for};

const PASSWORD: &str = "correct horse battery";
const ASK_FOR_ANY_HOST: &str =
    r#"@id("ask") permit (principal, action == Action::"connect", resource) when { context.approved };"#;
const ASK_FOR_THE_BANK: &str = r#"@id("ask-bank")
    forbid (principal, action == Action::"connect", resource == Host::"bank.test") unless { context.approved };"#;

#[test]
#[ignore = "needs Docker and the browser's image"]
fn an_approval_opens_one_host_and_port_for_one_session() {
    let (bank, other) =
        (Site::serve(&[("/", "<title>Bank</title><a href=/next>Next</a>")]), Site::serve(&[]));
    let home = docker_home(&[&format!("bank.test:{}", bank.port)]);
    home.write("policies/ask.cedar", [ASK_FOR_ANY_HOST, ASK_FOR_THE_BANK].concat());
    finish(&mut home.command(&["user", "add", "ada", "--password-stdin"]), PASSWORD).exits(0);
    let gateway =
        home.embed_with(|it| it.resolver = std::sync::Arc::new(|_| Ok(vec![Ipv4Addr::LOCALHOST.into()])));
    let api = |method: &str, token: &str, body: Value| -> Value {
        let request = http_agent().post(format!("{}/api/{method}", gateway.url));
        let answer = request.header("authorization", format!("Bearer {token}")).send_json(body).unwrap();
        answer.into_body().read_json().unwrap()
    };
    let login = api("login", "", json!({"name": "ada", "password": PASSWORD}));
    let token = login["token"].as_str().unwrap();
    let asking = |ann: &mut Client, url: &str, approve: bool| {
        let call = ann.begin("computer_navigate", json!({"url": url}));
        let card = wait_for("a card", || {
            let inbox = api("approvals.list", token, json!({}));
            inbox["approvals"].as_array().unwrap().iter().find(|card| card["state"] == "pending").cloned()
        });
        assert_mentions(&card, url);
        api("approvals.decide", token, json!({"id": card["id"], "approve": approve}));
        ann.answer(call)
    };
    let at_the_bank = |path: &str| format!("http://bank.test:{}{path}", bank.port);
    let mut ann = home.stdio("ann");
    ann.ok("computer_session_start", json!({}));

    assert_eq!(asking(&mut ann, &at_the_bank("/no"), false).code(), "approval_rejected");
    assert_eq!(bank.connections(), 0);
    assert_eq!(asking(&mut ann, &at_the_bank("/"), true).value["title"], "Bank");
    assert_eq!(ann.ok("computer_navigate", json!({"url": at_the_bank("/next")}))["status"], 404);

    // The permit lets an unlisted name through once it is approved, but no yes reaches a private address.
    for host in ["unlisted.test", "bank.test"] {
        let refused = asking(&mut ann, &format!("http://{host}:{}/", other.port), true);
        assert_eq!(refused.value["policies"], json!(["private-addresses-need-listing"]), "{}", refused.value);
    }
    assert_eq!(other.connections(), 0);

    ann.ok("computer_session_stop", json!({}));
    ann.ok("computer_session_start", json!({}));
    assert_eq!(asking(&mut ann, &at_the_bank("/again"), false).code(), "approval_rejected");
}
