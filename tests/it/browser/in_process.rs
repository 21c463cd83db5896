//! What needs an injected resolver or clock, or an operator: names, approvals, pausing and running out of time.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use cedarchest::internals::{
    BrowserReport, Code, Operator, Picture, Refusal, Role, SessionId, StartArguments, Step, parse_url,
};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{AGENT_TOML, Site, containers, docker_home};
use crate::support::{Embedded, TestHome, caller, finish, wait_for, wait_until};

/// A gateway in this process, for which every name but `nowhere.test` resolves to loopback.
struct Local {
    embedded: Embedded,
    looked_up: Arc<Mutex<Vec<String>>>,
    home: TestHome,
}

impl std::ops::Deref for Local {
    type Target = Embedded;

    fn deref(&self) -> &Embedded {
        &self.embedded
    }
}

impl Local {
    fn open(allowed: &[&str]) -> Self {
        let (home, looked_up) = (docker_home(allowed), Arc::new(Mutex::new(Vec::new())));
        let names = looked_up.clone();
        let resolver = Arc::new(move |name: &str| {
            names.lock().push(name.to_owned());
            Ok(if name == "nowhere.test" { vec![] } else { vec![Ipv4Addr::LOCALHOST.into()] })
        });
        Self { embedded: home.embed_with(|options| options.resolver = resolver), looked_up, home }
    }

    fn start(&self, workspace: Option<&str>) -> SessionId {
        let arguments =
            StartArguments { workspace: workspace.map(String::from), ..StartArguments::default() };
        let caller = caller("ann", "computer_session_start");
        self.block_on(self.gateway.computers.start_session(&caller, arguments)).unwrap().session_id
    }

    fn navigate(&self, url: &str) -> Result<BrowserReport, Refusal> {
        let step = Step::Navigate { url: parse_url(url).unwrap(), wait: Duration::from_secs(45) };
        let caller = caller("ann", "computer_navigate");
        self.block_on(self.gateway.computers.browse(&caller, step, &Default::default()))
    }

    fn navigate_with_a_yes(&self, url: &str) -> Value {
        let add_admin = ["user", "add", "root", "--password-stdin"];
        finish(&mut self.home.command(&add_admin), "a long enough password").exits(0);
        let (mut ann, admin) = (self.home.http(&self.url, "ann"), Operator::dashboard("root", Role::Admin));
        let call = ann.begin("computer_navigate", json!({ "url": url }));
        let card = wait_for("a card", || self.gateway.gate.cards(&admin).unwrap().pop());
        self.gateway.gate.decide(&admin, &card.id, true).unwrap();
        ann.answer(call).value
    }
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn names_are_decided_before_they_are_looked_up_and_addresses_before_they_are_dialled() {
    let (listed, other) = (Site::serve(&[("/", "<title>App</title>")]), Site::serve(&[]));
    let (app, bank) = (format!("app.test:{}", listed.port), format!("bank.test:{}", listed.port));
    let local = Local::open(&[&app.to_uppercase(), &bank, "*.wild.test", "nowhere.test"]);
    local.start(None);

    // The name exists only in the injected resolver, so the page came from the address that it gave.
    assert_eq!(local.navigate(&format!("http://App.Test.:{}/", listed.port)).unwrap().place.title, "App");
    wait_until("one look-up a connection", || local.looked_up.lock().len() == listed.connections());
    let rebound = local.navigate(&format!("http://a.wild.test:{}/", other.port)).unwrap_err();
    assert_eq!((rebound.code, &*rebound.policies[0]), (Code::HostDenied, "private-addresses-need-listing"));
    let unknown = local.navigate("http://nowhere.test/").unwrap_err();
    assert!(
        unknown.code == Code::NavigationFailed && unknown.message.contains("look up nowhere.test"),
        "{unknown}"
    );

    let detour = |to: &str| format!("http://{app}/redirect?http://{to}/");
    for name in ["secret.leak.test", "localhost"] {
        let refused = local.navigate(&detour(&format!("{name}:{}", other.port))).unwrap_err();
        assert_eq!(refused.code, Code::HostDenied);
        assert!(!local.looked_up.lock().contains(&name.to_owned()));
    }

    let rules = r#"
        @id("no-wild") forbid (principal, action == Action::"connect", resource == Host::"b.wild.test");
        @id("extra") permit (principal, action == Action::"connect", resource == Host::"extra.test");
        @id("ask") forbid (principal, action == Action::"connect", resource == Host::"bank.test") unless { context.approved };"#;
    local.home.write("policies/hosts.cedar", rules);
    for spelling in ["b.wild.test", "B.WILD.test."] {
        assert_eq!(local.navigate(&detour(spelling)).unwrap_err().policies, ["no-wild"]);
    }
    let granted = local.navigate(&format!("http://extra.test:{}/", other.port)).unwrap_err();
    assert_eq!(
        granted.policies,
        ["private-addresses-need-listing"],
        "the name passed, and only its address did not"
    );
    assert_eq!(other.connections(), 0);

    let bank_url = format!("http://{bank}/");
    assert!(!local.navigate(&detour(&bank)).unwrap_err().ask, "a call that has acted must not be run again");
    assert!(local.navigate(&bank_url).unwrap_err().ask);
    assert_eq!(local.navigate_with_a_yes(&bank_url)["title"], "App");
    assert_eq!(local.navigate(&detour(&bank)).unwrap().place.url, bank_url);
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn an_operator_watches_and_pauses_a_session() {
    let site = Site::serve(&[("/a", "<title>A</title>a"), ("/b", "<title>B</title>b")]);
    let local = Local::open(&[&site.endpoint()]);
    let (session, admin) = (local.start(None), Operator::dashboard("root", Role::Admin));
    let watch = |operator| local.block_on(local.gateway.computers.latest_screenshot(operator, &session));
    for path in ["/a", "/b"] {
        local.navigate(&site.url(path)).unwrap();
        let shows = |shot: Picture| shot.url == site.url(path) && shot.png.starts_with(b"\x89PNG");
        wait_until("a picture of the new page", || watch(&admin).unwrap().is_some_and(shows));
    }
    let at_a_terminal = Operator::terminal(false);
    assert_eq!(watch(&at_a_terminal).unwrap_err().code, Code::Forbidden);

    local.gateway.sessions.pause(&admin, session.as_str(), true).unwrap();
    assert_eq!(local.navigate(&site.url("/a")).unwrap_err().code, Code::SessionPaused);
    local.gateway.sessions.pause(&admin, session.as_str(), false).unwrap();
    local.navigate(&site.url("/a")).unwrap();
    local.block_on(local.gateway.sessions.stop(&admin, session.as_str())).unwrap();
    assert_eq!(containers(&local.home), [""; 0]);
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn idleness_the_deadline_and_a_lost_lease_each_remove_the_container() {
    let site = Site::serve(&[("/", "hello")]);
    let local = Local::open(&[&site.endpoint()]);
    local.home.edit(
        AGENT_TOML,
        "workspace = true",
        "workspace = true\nidle_minutes = 2\nmax_session_minutes = 4",
    );
    for (workspace, pauses, why) in [
        (None, &[119, 120][..], "idle_minutes"),
        (None, &[100, 100, 40], "max_session_minutes"),
        (Some("new"), &[91], "lease"),
    ] {
        local.start(workspace);
        let results: Vec<_> = pauses
            .iter()
            .map(|&seconds| {
                local.clock.advance_seconds(seconds);
                local.navigate(&site.url("/")).err()
            })
            .collect();
        let [earlier @ .., Some(ended)] = &results[..] else { panic!("{why}: {results:?}") };
        assert!(earlier.iter().all(Option::is_none) && ended.message.contains(why), "{why}: {results:?}");
        wait_until("the container to go", || containers(&local.home).is_empty());
    }
}
