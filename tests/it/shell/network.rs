//! What a command reaches, connection by connection.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};

use super::rig::{Rig, Runner, Shell, User, holds};
use super::working_day::Servers;
use crate::browser::site::Site;
use crate::support::{finish, wait_for, wait_until};

under_every_runner!(nothing_is_reached_that_nobody_allowed);

fn rows(rig: &Rig, event_type: &str) -> Vec<Value> {
    let rows = rig.home.rows("security_audit.jsonl").into_iter();
    rows.filter(|row| row["event_type"] == event_type).map(|mut row| row["details"].take()).collect()
}

fn listing(site: &Site) -> String {
    format!("allowed_domains = [\"{}\"]", site.endpoint())
}

fn nothing_is_reached_that_nobody_allowed(rig: Rig) {
    let site = Site::serve(&[("/", "hello")]);
    let datagrams = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let (server, mut ann) = rig.start();
    let refused = ann.fails(&format!("curl -sS -d dummy {}", site.url("/")));
    let code = if rig.runner == Runner::Landlock { "sandbox_unavailable" } else { "host_denied" };
    assert_eq!(refused["blocked"], json!([{"host": "127.0.0.1", "port": site.port, "code": code}]));
    ann.fails(&format!("curl -sS -d 'name=ada&password=x' {}/login", server.url));
    let python = |code: String| format!("python3 -c 'from socket import *; {code}'");
    ann.fails(&python(format!("socket().sendto(b\"x\", MSG_FASTOPEN, (\"127.0.0.1\", {}))", site.port)));
    ann.bash(&python(format!(
        "socket(type=SOCK_DGRAM).sendto(b\"x\", (\"127.0.0.1\", {}))",
        datagrams.local_addr().unwrap().port()
    )));
    datagrams.set_nonblocking(true).unwrap();
    assert!(datagrams.recv(&mut [0]).is_err());

    if rig.runner == Runner::Landlock {
        rig.configure(&listing(&site));
        assert!(holds(&ann.fails(&format!("curl -sS {}", site.url("/")))["hint"], "no network"));
        ann.fails(&python("socket().listen()".to_owned()));
    } else {
        let refused = ann.fails("curl -sS https://dummy-secret.unlisted.test/");
        assert_eq!(
            refused["blocked"],
            json!([{"host": "dummy-secret.unlisted.test", "port": 443, "code": "host_denied"}])
        );
        assert!(holds(&refused["hint"], r#"`hosts`: ["dummy-secret.unlisted.test:443"]"#), "{refused}");
        assert!(rig.home.read("decisions.jsonl").contains("dummy-secret.unlisted.test"));
        rig.configure(&format!("allowed_domains = [\"{}\"]", server.address()));
        assert!(ann.succeeds(&format!("curl -s -d '{{}}' {}/api/login", server.url)).contains("only /mcp"));
    }
    assert_eq!(site.connections(), 0);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_listed_host_answers_is_logged_with_its_bytes_and_is_cut_when_it_would_be_refused() {
    let rig = Rig::new();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    rig.configure(&format!("allowed_domains = [\"localhost:{port}\"]"));
    let (_server, mut ann) = rig.start();
    let mut job = ann.job(&format!("exec 3<>/dev/tcp/127.0.0.1/{port}; echo -n 12345 >&3; cat <&3"));
    let (mut stream, mut heard) = (listener.accept().unwrap().0, [0; 5]);
    stream.read_exact(&mut heard).and_then(|()| stream.write_all(b"abc")).unwrap();
    wait_until("the answer", || ann.ok("job_output", job.clone())["stdout"] == "abc");

    rig.configure("");
    assert_eq!(stream.read(&mut heard).unwrap_or(0), 0);
    job["wait"] = true.into();
    assert_eq!(ann.ok("job_output", job)["blocked"][0]["code"], "host_denied");
    let row = wait_for("the row", || rows(&rig, "connection_closed").pop());
    let told = ["via", "endpoint", "bytes_sent", "bytes_received"].map(|name| row[name].clone());
    assert_eq!(json!(told), json!(["shell", format!("localhost:{port}"), 5, 3]));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_site_s_forbid_binds_a_command_and_its_permit_does_only_if_it_says_so() {
    let (rig, site) = (Rig::new(), Site::serve(&[("/", "hello")]));
    rig.configure(&listing(&site));
    let (_server, mut ann) = (rig.serve_knowing("127.0.0.1 docs.test", &[]), rig.connect(&[]));
    let mut code_under = |effect: &str, condition: &str, url: &str| {
        let rule = format!(
            "@id(\"ours\") {effect} (principal, action == Action::\"connect\", resource) when {{ {condition} }};"
        );
        rig.home.write("policies/site.cedar", rule);
        ann.fails(&format!("curl -sS {url}"))["blocked"][0]["code"].take()
    };
    assert_eq!(code_under("forbid", "resource.name == \"127.0.0.1\"", &site.url("/")), "policy_denied");
    let named = format!("http://docs.test:{}/", site.port);
    let asked = || rig.home.read("decisions.jsonl").contains("private-addresses-need-listing");
    assert_eq!(code_under("permit", "resource.name == \"docs.test\"", &named), "host_denied");
    assert!(!asked(), "the name was looked up");
    assert_eq!(code_under("permit", "context.via == \"shell\"", &named), "host_denied");
    assert!(asked());
    assert_eq!(site.connections(), 0);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_job_s_server_answers_its_session_and_nothing_else_on_the_machine() {
    let rig = Rig::with(Runner::Bubblewrap, User::Ordinary);
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    rig.file("root/index.html", "served");
    let (_server, mut ann) = rig.start();
    ann.job(&format!("python3 -m http.server {port}"));
    ann.job("socat UNIX-LISTEN:db.sock,fork 'SYSTEM:echo -n local'");
    let get = format!("curl -s localhost:{port}");
    wait_until("the server", || ann.bash(&get)["stdout"] == "served");
    wait_until("the socket", || ann.bash("socat -u UNIX:db.sock -")["stdout"] == "local");
    // Other limits mean another sandbox, in the same network.
    rig.configure("readable = [\"~\"]");
    assert_eq!(ann.succeeds(&get), "served");
    rig.connect(&[]).fails(&get);
    assert!(TcpStream::connect(("127.0.0.1", port)).is_err());
}

#[test]
#[ignore = "needs bubblewrap"]
fn asking_for_a_host_that_no_yes_could_give_is_refused_with_the_sites_reason() {
    let rig = Rig::new();
    let rule = r#"@id("offline") @reason("Nothing goes out.") forbid (principal, action == Action::"connect", resource);"#;
    rig.home.write("policies/offline.cedar", rule);
    let (_server, mut ann) = rig.start();
    let asking = json!({"command": "true", "hosts": ["a.test"], "justification": "j"});
    assert!(holds(&ann.refused("bash", asking, "policy_denied")["message"], "Nothing goes out."));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_host_that_one_call_was_given_is_shared_by_no_job_and_no_later_call() {
    let (rig, site) = (Rig::new(), Site::serve(&[("/", "hello")]));
    rig.add_admin();
    let (_server, mut ann) = rig.start();
    let get = format!("curl -s {}", site.url("/"));
    ann.job(&format!("until [ -e during ]; do sleep 0.05; done; {get} > stolen; touch tried"));
    let command = format!("{get}; touch during; until [ -e tried ]; do sleep 0.05; done; cat stolen");
    let call = ann.begin(
        "bash",
        json!({"command": command, "hosts": [site.endpoint()], "justification": "to fetch it"}),
    );
    assert!(rig.answer_card(true).to_string().contains(&site.endpoint()));
    assert_eq!(ann.answer(call).value["stdout"], "hello");
    ann.fails(&get);
    assert_eq!(site.connections(), 1);

    for hosts in [json!(["https://a.test/"]), json!(["*"]), json!([1])] {
        ann.refused(
            "bash",
            json!({"command": "true", "hosts": hosts, "justification": "j"}),
            "invalid_arguments",
        );
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_whole_agent_reaches_the_hosts_that_its_command_line_names() {
    let (rig, site) = (Rig::new(), Site::serve(&[("/", "hello")]));
    let get = |flags: &[&str]| {
        finish(
            rig.command(&["run", "--agent", "ann"]).args(flags).args(["--", "curl", "-s", &site.url("/")]),
            "",
        )
    };
    get(&[]).exits(7).says("--host");
    assert_eq!(get(&["--host", &site.endpoint()]).exits(0).stdout, "hello");
    get(&["--host", "https://a.test"]).exits(2).says("host:port");
}

#[test]
#[ignore = "needs bubblewrap and tests/setup/python"]
fn the_gateway_goes_through_the_company_s_proxy_whose_login_no_command_sees() {
    let rig = Rig::new();
    let servers = Servers::start(&rig);
    rig.configure("allowed_domains = [\"*.test\"]");
    let proxy = format!("http://ann:dummy@127.0.0.1:{}", servers.http);
    let _server = rig.serve_knowing("203.0.113.5 index.test\n127.0.0.1 inner.test", &[("ALL_PROXY", &proxy)]);
    let mut ann = rig.connect(&[]);
    assert_eq!(ann.succeeds("curl -sS http://index.test/asked"), "index.test:80");
    assert_eq!(ann.fails("curl -sS http://inner.test/asked")["blocked"][0]["code"], "host_denied");
    assert!(!ann.succeeds("env").to_lowercase().contains("proxy"));
}
