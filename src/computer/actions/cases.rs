//! The browser's policies on their own: each refusal beside a nearly identical case that is allowed.
//! Nothing here connects anywhere.

use jiff::Timestamp;

use super::browser::{Browse, Look};
use super::containers::{Leftover, Sweep};
use crate::computer::step::{Step, parse_url};
use crate::guard::{Action, Approved, Call, Employee, Maintenance, batch_of};
use crate::home::Threat;
use crate::network::{Connect, Egress, Endpoint};
use crate::policy::{Engine, Source, Verdict};
use crate::sessions::SessionFacts;

fn network(allowed: &[&str]) -> Egress {
    let employee = Employee {
        servers: Vec::new(),
        teams: Vec::new(),
        name: "ann".parse().unwrap(),
        computer_use: true,
        workspaces: false,
        shell: false,
        restraints: Default::default(),
        allowed_tools: Vec::new(),
        denied_tools: Vec::new(),
        credentials: Default::default(),
        removed_at_ms: 0,
        labels: Default::default(),
        usage: Default::default(),
    };
    let (tool, now) = ("computer_navigate", Timestamp::UNIX_EPOCH);
    Egress {
        call: Call {
            employee,
            tool,
            approved: Approved::default(),
            threat: Threat::Green,
            now,
            problems: Vec::new(),
        },
        session: SessionFacts { running: true, ..SessionFacts::default() },
        allowed_domains: allowed.iter().map(|&entry| entry.to_owned()).collect(),
        approved: Default::default(),
        via: crate::network::Via::Browser { own_server: false },
    }
}

fn connect(network: Egress, addresses: &[&str]) -> Connect {
    let addresses = addresses.iter().map(|address| address.parse().unwrap()).collect();
    Connect { egress: network, endpoint: Endpoint::new("a.example.test", 443).unwrap(), addresses }
}

/// "allow", or the ids of the policies that refuse.
fn decide(action: &impl Action) -> String {
    static ENGINE: std::sync::LazyLock<Engine> = std::sync::LazyLock::new(|| Engine::builtin().unwrap());
    let decision = ENGINE.decide(&batch_of(action));
    assert_eq!(decision.errors, [""; 0]);
    if decision.verdict == Verdict::Allow { "allow".into() } else { decision.policies.join(" ") }
}

#[test]
fn a_public_address_needs_any_entry_that_covers_its_host() {
    for entry in
        ["a.example.test", "A.Example.test.", "*.example.test", "*.test:443", "*", "a.example.test:443"]
    {
        assert_eq!(decide(&connect(network(&[entry]), &["192.0.2.1", "2001:db8::1"])), "allow", "{entry}");
    }
    for entry in
        ["example.test", "*.a.example.test", "a.example.test:80", "192.0.2.1", "https://a.example.test"]
    {
        assert_eq!(decide(&connect(network(&[entry]), &["192.0.2.1"])), "", "{entry}");
    }
}

#[test]
fn a_private_address_needs_its_very_host_and_port() {
    let loose = ["*", "*:443", "*.example.test:443", "a.example.test", "a.example.test:80"];
    for address in [
        "0.0.0.0",
        "10.255.0.1",
        "100.64.0.1",
        "127.0.0.2",
        "169.254.0.1",
        "172.31.255.255",
        "192.0.0.1",
        "192.168.0.1",
        "198.19.0.1",
        "224.0.0.1",
        "255.255.255.255",
        "::",
        "::1",
        "fe80::1",
        "fd00::1",
        "ff02::1",
        "::ffff:127.0.0.1",
        "::10.0.0.1",
        "64:ff9b::10.0.0.1",
        "2002:a00:1::",
        "2001::1",
    ] {
        let refused = decide(&connect(network(&loose), &["192.0.2.1", address]));
        assert_eq!(refused, "private-addresses-need-listing", "{address}");
        assert_eq!(decide(&connect(network(&["a.example.test:443"]), &[address])), "allow", "{address}");
    }
    for neighbour in ["11.0.0.0", "100.128.0.0", "172.32.0.0", "223.255.255.255", "64:ff9b::192.0.2.1"] {
        assert_eq!(decide(&connect(network(&loose), &[neighbour])), "allow", "{neighbour}");
    }
}

#[test]
fn a_host_that_a_site_permits_once_approved_is_asked_for_and_then_reached() {
    let rule =
        r#"@id("ask") permit (principal, action == Action::"connect", resource) when { context.approved };"#;

    let engine = Engine::builtin().unwrap().with_site(&[Source::new("ask.cedar", rule)]).unwrap();
    let verdict = |approved_port, address| {
        let mut network = network(&[]);
        network
            .approved
            .insert(Endpoint::new("a.example.test", approved_port).unwrap(), Approved::in_a_test());
        engine.decide(&batch_of(&connect(network, &[address]))).verdict
    };
    assert_eq!(verdict(80, "192.0.2.1"), Verdict::Ask);
    assert_eq!(verdict(443, "192.0.2.1"), Verdict::Allow);
    assert_eq!(verdict(443, "10.0.0.1"), Verdict::Deny);
}

#[test]
fn what_stops_steps_and_connections_still_lets_the_page_be_seen() {
    let verdicts = |change: fn(&mut Egress), url: &str, actions| {
        let mut network = network(&["*"]);
        change(&mut network);
        let step = Step::Navigate { url: parse_url(url).unwrap(), wait: Default::default() };
        [
            decide(&Browse { egress: network.clone(), step, actions, max_actions: 5 }),
            decide(&connect(network.clone(), &["192.0.2.1"])),
            decide(&Look { call: network.call, session: network.session }),
        ]
    };
    let url = "HTTPS://example.test/";
    assert_eq!(verdicts(|_| (), url, 4), ["allow"; 3]);
    assert_eq!(verdicts(|_| (), url, 5), ["action-budget", "allow", "allow"]);
    assert_eq!(verdicts(|_| (), "ftp://example.test/", 0), ["only-http-and-https", "allow", "allow"]);
    let yellow = verdicts(|network| network.call.threat = Threat::Yellow, url, 0);
    assert_eq!(yellow, ["browsing-needs-green", "browsing-needs-green", "allow"]);
    let paused = verdicts(|network| network.session.paused = true, url, 0);
    assert_eq!(paused, ["no-browsing-while-paused", "connections-need-an-active-session", "allow"]);
    let off = verdicts(|network| network.call.employee.computer_use = false, url, 0);
    assert_eq!(off, ["employee-has-computer-use"; 3]);
}

#[test]
fn only_leftovers_of_this_home_are_swept() {
    let by_first_and_second = |change: fn(&mut Leftover)| {
        let (id, home) = ("c".to_owned(), "/home".to_owned());
        let mut container =
            Leftover { id, home, exited: false, deadline_ms: 1, abandoned: false, epochs: Some((3, 3)) };
        change(&mut container);
        [true, false].map(|holds_instance_lock| {
            let by = Maintenance { holds_instance_lock };
            decide(&Sweep {
                by,
                container: container.clone(),
                home: "/home".into(),
                now: Timestamp::UNIX_EPOCH,
            })
        })
    };
    let kept = "sweep-leftovers-only";
    assert_eq!(by_first_and_second(|_| ()), [kept, kept]);
    assert_eq!(by_first_and_second(|it| it.epochs = None), [kept, kept]);
    assert_eq!(by_first_and_second(|it| it.exited = true), ["allow"; 2]);
    assert_eq!(by_first_and_second(|it| it.deadline_ms = 0), ["allow"; 2]);
    assert_eq!(by_first_and_second(|it| it.abandoned = true), ["allow", kept]);
    assert_eq!(by_first_and_second(|it| it.epochs = Some((3, 4))), ["allow", kept]);
    assert_eq!(by_first_and_second(|it| (it.abandoned, it.epochs) = (true, None)), ["allow"; 2]);
    assert_eq!(
        by_first_and_second(|it| (it.exited, it.home) = (true, "/other".into())),
        ["sweep-own-home-only"; 2]
    );
}
