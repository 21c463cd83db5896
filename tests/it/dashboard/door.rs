//! What someone who is not signed in can learn, and whom they can keep out.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::Command;

use serde_json::json;

use super::in_chromium::signed_in;
use super::pages::SECTIONS;
use super::{PASSWORD, Reply, Visitor, home, write};
use crate::support::{BINARY, PATIENCE, Server, http_agent};

/// Sends `request` from this loopback address, and gives the whole answer.
fn send_from(source: &str, server: &Server, request: &str) -> String {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
    let mut stream = runtime.block_on(async {
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.bind(SocketAddr::new(source.parse().unwrap(), 0)).unwrap();
        socket.connect(server.address().parse().unwrap()).await.unwrap().into_std().unwrap()
    });
    stream.set_nonblocking(false).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    let _ = stream.write_all(request.as_bytes());
    let mut answer = Vec::new();
    let _ = stream.read_to_end(&mut answer);
    String::from_utf8(answer).unwrap()
}

fn login_request(password: &str, headers: &str) -> String {
    let body = json!({"name": "ada", "password": password}).to_string();
    let head = format!("host: localhost\r\nconnection: close\r\ncontent-length: {}\r\n{headers}", body.len());
    format!("POST /api/login HTTP/1.1\r\n{head}\r\n{body}")
}

#[test]
fn the_cookies_of_a_sign_in_show_nothing_and_do_nothing() {
    let home = home();
    let server = home.serve();
    let mut ann = home.stdio("ann");
    let id = ann.new_workspace();
    write(&mut ann, &id, "payroll.md", "a million");
    let entered =
        Visitor::stranger(&server.url).post("/login", &[("name", "ada"), ("password", PASSWORD)]).is(200);
    let cookie = entered.header("set-cookie").split(';').next().unwrap();
    let get = |path: &str| {
        Reply::of(http_agent().get(format!("{}{path}", server.url)).header("cookie", cookie).call())
    };
    let blank = get("/").is(200).text();
    assert!(blank.len() < 300 && !blank.contains("ada"), "{blank}");
    let tabs =
        ["", "/file?path=payroll.md", "/history", "/archive"].map(|tab| format!("/workspaces/{id}{tab}"));
    for path in SECTIONS.into_iter().chain(["/pulse", "/nowhere"]).chain(tabs.iter().map(String::as_str)) {
        assert_eq!(get(path).text(), blank, "{path}");
    }
    for path in ["/api/threat.set", "/do/threat.set", "/logout", &tabs[3]] {
        let request = http_agent().post(format!("{}{path}", server.url)).header("cookie", cookie);
        Reply::of(request.send("level=RED")).is(401);
    }
}

#[test]
#[ignore = "needs chromium-headless-shell"]
fn a_server_on_another_port_gets_no_secret_from_an_admins_browser() {
    let home = home();
    let server = home.serve();
    let mut browser = signed_in(&server.url, "ada", "/employees");
    browser.sees("ann");
    let other = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", other.local_addr().unwrap());
    let heard = std::thread::spawn(move || {
        let (mut stream, _) = other.accept().unwrap();
        let lines = BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let cookies: Vec<String> = lines.filter(|line| line.starts_with("Cookie")).collect();
        stream
            .write_all(b"HTTP/1.1 200 OK\r\ncontent-type: text/html\r\ncontent-length: 2\r\n\r\nhi")
            .unwrap();
        cookies
    });
    browser.open(&url);
    assert_eq!(heard.join().unwrap(), ["Cookie: cedarchest=1"]);
    assert_eq!(browser.evaluate("localStorage.length"), 0);

    // Links, the back button and an address that is typed all open signed in, until the sign-in ends.
    browser.evaluate("history.back()");
    browser.sees("Employees");
    browser.open(&format!("{}/nowhere", server.url));
    browser.sees("There is no page at this address");
    Visitor::login(&server.url, "ada")
        .ok("users.set_password", json!({"current": PASSWORD, "password": PASSWORD}));
    browser.open(&format!("{}/inbox", server.url));
    browser.until("location.pathname + location.search == '/login?back=%2Finbox'");
    assert_eq!(browser.complaints, [""; 0]);
}

#[test]
fn wrong_passwords_keep_only_their_own_address_waiting() {
    let home = home();
    let server = Server::start(home.command(&["gateway", "--allow-host", "agents.test"]));
    for (source, headers) in [("127.0.0.2", ""), ("127.0.0.1", "x-forwarded-for: 127.0.0.1, 192.0.2.7\r\n")] {
        for _ in 0..5 {
            assert!(send_from(source, &server, &login_request("wrong", headers)).contains("unauthorized"));
        }
        assert!(send_from(source, &server, &login_request(PASSWORD, headers)).contains("throttled"));
        Visitor::login(&server.url, "ada");
    }
    let log = home.read("security_audit.jsonl");
    assert!(log.contains("127.0.0.2") && log.contains("192.0.2.7"), "{log}");
}

#[test]
fn without_a_proxy_a_forwarded_address_buys_no_guess() {
    let home = home();
    let embedded = home.embed();
    let guess = |n| {
        let request = http_agent().post(format!("{}/api/login", embedded.url));
        let body = json!({"name": "ada", "password": "wrong"});
        Reply::of(request.header("x-forwarded-for", format!("192.0.2.{n}")).send_json(body)).json()["code"]
            .clone()
    };
    assert_eq!([0, 1, 2, 3, 4, 5].map(guess)[4..], ["unauthorized", "throttled"]);
}

#[test]
fn a_device_that_has_signed_in_is_not_kept_waiting_by_its_neighbours() {
    let home = home();
    let mut server = home.serve();
    let device =
        Visitor::try_login(&server.url, "ada", PASSWORD).json()["device"].as_str().unwrap().to_owned();
    server.terminate();
    let embedded = home.embed();
    let login = |password: &str, device: &str| {
        let body = json!({"name": "ada", "password": password, "device": device});
        Visitor::stranger(&embedded.url).call("login", body).json()
    };
    (0..5).for_each(|n| assert_eq!(login("wrong", &format!("{n}.forged"))["code"], "unauthorized"));
    assert_eq!(login(PASSWORD, "")["code"], "throttled");
    assert!(login(PASSWORD, &device)["token"].is_string());
    (0..5).for_each(|_| assert_eq!(login("wrong", &device)["code"], "unauthorized"));
    assert_eq!(login(PASSWORD, &device)["code"], "throttled");
}

#[test]
fn idle_connections_give_way_to_an_admin_and_cut_no_call_of_an_employee() {
    let home = home();
    let mut command = Command::new("sh");
    command
        .args(["-c", r#"ulimit -n 256 && exec "$@""#, "sh", BINARY, "--home"])
        .arg(home.path())
        .arg("gateway");
    let server = Server::start(command);
    home.write("policies/ask.cedar", r#"@id("ask") forbid (principal, action == Action::"enumerate", resource) unless { context.approved };"#);
    let mut ann = home.http(&server.url, "ann");
    let waiting = ann.begin("computer_workspace_list", json!({}));
    let ada = Visitor::login(&server.url, "ada");
    let card = crate::support::wait_for("the card", || {
        ada.ok("approvals.list", json!({}))["approvals"].get(0).cloned()
    });

    let starts = ["", "GET /", "POST /login HTTP/1.1\r\nhost: localhost\r\ncontent-length: 99\r\n\r\nname="];
    let hold = |start: &&str| {
        let mut stream = TcpStream::connect(server.address()).unwrap();
        stream.write_all(start.as_bytes()).unwrap();
        stream
    };
    let idle: Vec<TcpStream> = starts.iter().cycle().take(300).map(hold).collect();
    Visitor::login(&server.url, "ada").ok("approvals.decide", json!({"id": card["id"], "approve": true}));
    assert!(!ann.answer(waiting).is_error);
    let is_open = |stream: &&TcpStream| {
        stream.set_nonblocking(true).unwrap();
        stream.peek(&mut [0]).is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock)
    };
    assert!((1..=128).contains(&idle.iter().filter(is_open).count()));
}

#[test]
fn a_body_that_never_ends_is_given_up_on_every_route() {
    let home = home();
    let server = &home.serve();
    std::thread::scope(|scope| {
        for path in ["/login", "/api/login", "/setup", "/do/threat.set", "/nowhere"] {
            let request =
                format!("POST {path} HTTP/1.1\r\nhost: localhost\r\ncontent-length: 99\r\n\r\nname=");
            scope.spawn(move || {
                assert!(send_from("127.0.0.1", server, &request).starts_with("HTTP/1.1 408"), "{path}")
            });
        }
    });
}

#[test]
fn headers_past_64_kib_are_refused() {
    let home = home();
    let server = home.serve();
    for (bytes, status) in [(65_000, "200"), (66_000, "431"), (100_000, "431")] {
        let pad = "x".repeat(bytes);
        let request =
            format!("GET /healthz HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\nx-pad: {pad}\r\n\r\n");
        assert_eq!(send_from("127.0.0.1", &server, &request).split(' ').nth(1), Some(status), "{bytes}");
    }
}
