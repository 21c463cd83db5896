//! Counters that nothing but time resets, and the kinds of secret in a text.

use std::io::Read;
use std::net::TcpListener;
use std::sync::Arc;

use cedarchest::internals::Clock;
use serde_json::json;

use super::Office;
use crate::browser::site::Site;
use crate::servers::{Calls, Servers};
use crate::shell::rig::{Rig, Shell};
use crate::support::{ManualClock, TestHome, http_agent};

const BUDGETS: &str = include_str!("../../../policies/examples/budgets.cedar");
const NO_KEYS: &str = include_str!("../../../policies/examples/no-private-keys.cedar");
const BODY: &str = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUdummydummy";

fn key() -> String {
    format!("-----BEGIN OPENSSH PRIVATE KEY-----\n{BODY}\n-----END OPENSSH PRIVATE KEY-----\n")
}

#[test]
fn calls_are_counted_exactly_across_connections_and_gateways_until_the_hour_ends() {
    let home = TestHome::new().with_employee("ann").with_employee("bob");
    home.write("policies/site.cedar", BUDGETS.replace(">= 500", ">= 20"));
    let clock = Arc::new(ManualClock::starting_at("2031-03-03T10:00:00Z".parse().unwrap()));
    let embed = || home.embed_with(|options| options.clock = clock.clone() as Arc<dyn Clock>);
    let gateways = [embed(), embed()];
    let mut clients: Vec<_> = gateways.iter().chain(&gateways).map(|it| home.http(&it.url, "ann")).collect();
    let begun: Vec<Vec<u64>> = clients
        .iter_mut()
        .map(|it| (0..8).map(|_| it.begin("computer_workspace_list", json!({}))).collect())
        .collect();
    let answers = clients
        .iter_mut()
        .zip(begun)
        .flat_map(|(client, calls)| calls.into_iter().map(move |it| client.answer(it)));
    assert_eq!(answers.filter(|answer| !answer.is_error).count(), 20);
    drop((clients, gateways));

    let again = embed();
    let mut ann = home.http(&again.url, "ann");
    assert!(ann.tools().contains(&"computer_workspace_list".to_owned()));
    assert_eq!(
        ann.refused("computer_workspace_list", json!({}), "policy_denied")["policies"],
        json!(["500-calls-an-hour"])
    );
    home.http(&again.url, "bob").ok("computer_workspace_list", json!({}));
    clock.advance_seconds(3600);
    ann.ok("computer_workspace_list", json!({}));
    home.write("agents/ann/state/usage", "damaged");
    ann.refused("computer_workspace_list", json!({}), "policy_denied");
    clock.advance_seconds(3600);
    ann.ok("computer_workspace_list", json!({}));
}

#[test]
fn bytes_written_outlast_a_crash_and_a_budget_can_be_replayed() {
    let mut office = Office::new("");
    let mut ann = office.desk("ann");
    ann.write("a.md", &"x".repeat(1000));
    ann.does("move", json!({"from": "a.md", "to": "b.md"}));
    office.crash();
    assert_eq!(office.row("ann")["usage"]["bytesWrittenToday"], 1019);
    let rule = r#"@id("few") forbid (principal, action == Action::"write", resource) when { principal.usage.bytesWrittenToday > 1000 };"#;
    let draft = office.rig.file("draft.cedar", rule).display().to_string();
    assert_eq!(office.rig.home.cli(&["policy", "replay", "--json", &draft]).json()["changed"], 1);
    office.desk("bob").read("payroll/june.csv");
    let draft = office.rig.file("draft.cedar", super::PAYROLL).display().to_string();
    office.rig.home.cli(&["policy", "replay", &draft]).says("would have given its label in 1 call");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_connection_is_cut_soon_after_the_days_bytes_are_sent() {
    let (office, listener) =
        (Office::new(&BUDGETS.replace("50 * 1024", "1024")), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = listener.local_addr().unwrap().port();
    office.rig.home.edit(
        "agents/ann/agent.toml",
        "]\nallowed_domains = [",
        &format!("]\nallowed_domains = ['127.0.0.1:{port}', "),
    );
    let sink = std::thread::spawn(move || {
        let mut all = Vec::new();
        listener.accept().unwrap().0.read_to_end(&mut all).ok();
        all.len()
    });
    let mut ann = office.client("ann");
    ann.bash(&format!("head -c 20000000 /dev/zero > /dev/tcp/127.0.0.1/{port}"));
    let sent = sink.join().unwrap();
    assert!((1 << 20..(1 << 20) + (130 << 10)).contains(&sent), "{sent}");
    assert_eq!(office.row("ann")["usage"]["bytesSentToday"], sent);
    assert!(!office.reaches(&mut ann) && office.reaches(&mut office.client("bob")));
}

#[test]
fn no_private_key_gets_into_a_workspace_or_into_the_log() {
    let office = Office::new(NO_KEYS);
    let mut ann = office.desk("ann");
    let write = json!({"workspace_id": ann.id, "path": "id.txt", "content": key()});
    ann.client.refused("computer_workspace_write", write, "policy_denied");
    ann.write("half.txt", &key().replace("PRIVATE", "HALF"));
    let edit = json!({"workspace_id": ann.id, "path": "half.txt", "old_string": "HALF", "new_string": "PRIVATE", "replace_all": true});
    ann.client.refused("computer_workspace_edit", edit, "policy_denied");
    for (padding, text, status) in
        [((1 << 20) - 20, key(), 403), (3 << 20, key(), 403), (3 << 20, String::new(), 200)]
    {
        let put = http_agent().put(format!("{}/files/{}/large.bin", office.server.url, ann.id));
        let body = [&[0xff].repeat(padding), &b"\n"[..], text.as_bytes()].concat();
        let answer =
            put.header("authorization", format!("Bearer {}", office.rig.home.token("ann"))).send(body);
        assert_eq!(answer.unwrap().status(), status, "after {padding} bytes");
    }
    let logs = office.rig.home.read("decisions.jsonl") + &office.rig.home.read("security_audit.jsonl");
    assert!(logs.contains(r#""secrets":["private_key"]"#) && !logs.contains(BODY));
}

#[test]
#[ignore = "needs bubblewrap"]
fn commands_file_tools_and_servers_tools_have_their_secrets_as_facts() {
    let office = Office::on(Rig::new().with_lab(&[]), Site::serve(&[]), "");
    office.employ("ann", "ann", "servers = ['lab']");
    let mut ann = office.desk("ann");
    ann.write("id.txt", &key());
    office.policy(&NO_KEYS.replace(r#"Action::"write","#, r#"Action::"exec", Action::"write_file","#));
    let calls = [
        ("bash", json!({"command": format!("echo '{}'", key())})),
        ("write", json!({"file_path": "id", "content": key()})),
        ("computer_workspace_export", json!({"workspace_id": ann.id, "path": "id.txt", "file_path": "id"})),
        ("lab__look", json!({"tags": ["a", key()]})),
    ];
    calls
        .into_iter()
        .for_each(|(tool, arguments)| drop(ann.client.refused(tool, arguments, "policy_denied")));
    ann.client.does("say", "no key");
    ann.does("export", json!({"path": "notes/plan.md", "file_path": "plan"}));
    assert!(
        !(office.rig.home.read("decisions.jsonl") + &office.rig.home.read("security_audit.jsonl"))
            .contains(BODY)
    );
}
