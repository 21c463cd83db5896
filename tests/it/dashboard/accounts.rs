//! Who gets in, and for how long.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{PASSWORD, Reply, Visitor, home};
use crate::support::{Finished, Server, TestHome, finish, http_agent, wait_for};

fn user(home: &TestHome, verb: &str, name: &str, input: &str) -> Finished {
    finish(&mut home.command(&["user", verb, name, "--password-stdin"]), input)
}

#[test]
fn of_several_terminals_only_one_makes_the_first_admin() {
    let home = &TestHome::new();
    let runs: Vec<_> = std::thread::scope(|scope| {
        let runs = ["a", "b", "c", "d"].map(|name| scope.spawn(move || user(home, "add", name, PASSWORD)));
        runs.map(|run| run.join().unwrap()).into()
    });
    assert_eq!(runs.iter().filter(|run| run.status == 0).count(), 1, "{runs:?}");
    user(home, "add", "late", PASSWORD).exits(1).says("Only the first Admin");
    let stored = home.read("accounts.json");
    assert_eq!(stored.matches("$argon2id$").count(), 1);
    assert!(!stored.contains("horse") && !home.read("decisions.jsonl").contains("argon2"));
    assert_eq!(home.path().join("accounts.json").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn an_agent_cannot_make_the_first_admin_and_bad_input_makes_none() {
    let home = TestHome::new();
    let mut command = home.command(&["user", "add", "ada", "--password-stdin"]);
    finish(command.env("CEDARCHEST_AGENT_ID", "ann"), PASSWORD).exits(1).says("agent's identity");
    user(&home, "add", "ada", "short\n").exits(1).says("at least 8");
    user(&home, "add", "ada", &"x".repeat(1 << 20)).exits(1).says("at most 1024");
    user(&home, "add", "a\u{202e}da", PASSWORD).exits(1).says("not an account name");
    assert!(!home.path().join("accounts.json").exists());
}

#[test]
fn refusals_about_accounts_come_in_the_readers_language() {
    let home = home();
    let mut command = home.command(&["user", "reset-password", "ada", "--password-stdin"]);
    finish(command.env("LANG", "zh_TW.UTF-8"), "short").exits(1).says("密碼至少要 8 個字元");
    let server = home.serve();
    let login = http_agent().post(format!("{}/login", server.url)).header("accept-language", "zh-TW");
    let page = Reply::of(login.send_form([("name", "ada"), ("password", "wrong")])).is(401).text();
    assert!(page.contains(">名稱或密碼不正確。<"), "{page}");
}

#[test]
fn resetting_a_password_in_a_mistyped_home_creates_nothing() {
    let home = TestHome::empty();
    user(&home, "reset-password", "ada", PASSWORD).exits(1).says("no home at");
    assert!(!home.path().exists());
}

#[test]
fn a_password_from_a_file_and_a_name_in_another_case_still_sign_in() {
    let home = TestHome::new();
    user(&home, "add", "Ada", "\u{feff}gru\u{308}n und blau\r\n").exits(0);
    let server = home.serve();
    Visitor::try_login(&server.url, " aDA", "gr\u{fc}n und blau").is(200);
    Visitor::try_login(&server.url, "Ada", "Gr\u{fc}n und blau").is(401);
}

#[test]
fn the_link_that_up_prints_makes_one_admin() {
    let home = TestHome::empty();
    let server = Server::start(home.command(&["up", "--runtime", "none"]));
    let token =
        wait_for("the link", || Some(server.output().split_once("/setup?token=")?.1[..64].to_owned()));
    let stranger = Visitor::stranger(&server.url);
    let claim = |token, name, password| {
        stranger.post("/setup", &[("token", token), ("name", name), ("password", password)])
    };
    claim("guess", "eve", PASSWORD).is(401);
    claim("", "eve", PASSWORD).is(401);
    assert!(claim(&token, "ada", "short").is(400).text().contains(&token), "a slip does not use the link up");
    assert!(claim(&token, "ada", PASSWORD).is(200).header("set-cookie").contains("HttpOnly; SameSite=Lax"));
    claim(&token, "eve", PASSWORD).is(401);
    let accounts = Visitor::login(&server.url, "ada").ok("users.list", json!({}))["accounts"].clone();
    assert_eq!(accounts.as_array().unwrap().len(), 1);
    assert_eq!(accounts[0]["role"], "admin");
}

#[test]
fn guessing_is_throttled_alike_for_real_and_unknown_names() {
    let home = home();
    let embedded = home.embed();
    let guess = |name, password| Visitor::try_login(&embedded.url, name, password).is(401).json();
    for _ in 0..5 {
        assert_eq!(guess("ada", "wrong"), guess("hunter2", "wrong"));
    }
    assert_eq!(guess("ADA", PASSWORD)["code"], "throttled");
    assert_eq!(guess("ada", PASSWORD), guess("hunter2", "wrong"));
    embedded.clock.advance_seconds(15);
    Visitor::login(&embedded.url, "ada");
    let log = home.read("security_audit.jsonl");
    assert_eq!(log.matches(r#""event_type":"dashboard_sign_in_failed""#).count(), 10);
    assert!(!log.contains("hunter2"));
}

#[test]
fn a_sign_in_ends_with_its_time_its_account_or_its_password() {
    let home = home();
    let embedded = home.embed();
    let works = |visitor: &Visitor| visitor.call("approvals.list", json!({})).status == 200;
    let ada = Visitor::login(&embedded.url, "ada");
    embedded.clock.advance_seconds(12 * 3600 - 1);
    assert!(works(&ada));
    embedded.clock.advance_seconds(1);
    assert!(!works(&ada));

    let ada = Visitor::login(&embedded.url, "ada");
    let vic = ada.viewer();
    vic.refused(
        "users.set_password",
        json!({"current": "no", "password": "another one"}),
        401,
        "unauthorized",
    );
    vic.ok("users.set_password", json!({"current": PASSWORD, "password": PASSWORD}));
    assert!(!works(&vic));

    let vic = Visitor::login(&embedded.url, "vic");
    ada.ok("users.remove", json!({"name": "vic"}));
    ada.ok("users.add", json!({"name": "vic", "password": PASSWORD, "role": "admin"}));
    assert!(!works(&vic));

    ada.post("/logout", &[]).is(303);
    assert!(!works(&ada));
}

#[test]
fn the_last_admin_stays_and_names_are_unique() {
    let home = home();
    let server = home.serve();
    let ada = Visitor::login(&server.url, "ada");
    ada.refused("users.remove", json!({"name": "ADA"}), 409, "conflict");
    ada.refused("users.remove", json!({"name": "nobody"}), 404, "not_found");
    ada.refused("users.add", json!({"name": "Ada", "password": PASSWORD, "role": "viewer"}), 409, "conflict");
    let odd_role = json!({"name": "bo", "password": PASSWORD, "role": "unverified"});
    ada.refused("users.add", odd_role, 400, "invalid_arguments");
    ada.ok("users.add", json!({"name": "小明", "password": PASSWORD, "role": "admin"}));
    ada.ok("users.remove", json!({"name": "ada"}));
    Visitor::login(&server.url, "小明");
}

#[test]
fn a_lost_password_is_reset_only_while_no_gateway_runs() {
    let home = home();
    let mut server = home.serve();
    user(&home, "reset-password", "ada", "a new password").exits(1).says("Stop the gateway");
    server.terminate();
    user(&home, "reset-password", "adam", "a new password").exits(1).says("no account");
    user(&home, "reset-password", "ada", "a new password").exits(0);
    server.restart();
    Visitor::try_login(&server.url, "ada", PASSWORD).is(401);
    Visitor::try_login(&server.url, "ada", "a new password").is(200);
    let rows = home.rows("security_audit.jsonl");
    let resets: Vec<_> = rows.iter().filter(|row| row["details"]["action"] == "reset_password").collect();
    assert!(matches!(resets[..], [row] if row["severity"] == "critical"), "{resets:?}");
    assert_eq!(resets[0]["agent_id"], "本機指令列（身分未驗證）");
}

#[test]
fn a_damaged_or_newer_store_lets_nobody_in_and_is_left_alone() {
    for (stored, cause) in [("{", "EOF"), (r#"{"version":1}"#, "accounts"), (r#"{"version":3}"#, "newer")] {
        let home = TestHome::new();
        home.write("accounts.json", stored);
        user(&home, "add", "eve", PASSWORD).exits(1).says(cause);
        assert_eq!(home.read("accounts.json"), stored);
    }
}

#[test]
fn the_scrape_token_outlives_a_restart_and_opens_only_the_metrics() {
    let home = home();
    let mut server = home.serve();
    let scrape = |url: &str, token: &str| {
        let request = http_agent().get(format!("{url}/metrics"));
        Reply::of(request.header("authorization", format!("Bearer {token}")).call())
    };
    let ada = Visitor::login(&server.url, "ada");
    let issue = || ada.ok("metrics.issue_token", json!({}))["token"].as_str().unwrap().to_owned();
    let (replaced, token) = (issue(), issue());
    assert!(scrape(&server.url, &ada.token).is(200).text().contains("cedarchest_decisions_total"));
    server.restart();
    scrape(&server.url, &token).is(200);
    for wrong in [&replaced, &home.token("ann"), ""] {
        scrape(&server.url, wrong).is(401);
    }
    assert!(!home.read("accounts.json").contains(&token));
    Visitor { url: server.url.clone(), token }.refused("sessions.list", json!({}), 401, "unauthorized");
}
