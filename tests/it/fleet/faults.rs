//! Gateways that are killed or cut off, a database that restarts, and answers that never come.

use std::process::{Child, Command, Stdio};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use serde_json::json;

use super::network::{Agent, MARK, Relay, Site};
use super::{START, first_home, founded, joining, sessions};
use crate::dashboard::Visitor;
use crate::support::postgres::{Database, free_port};
use crate::support::{finish, rounds, wait_until};

/// Has each agent write, attaching again whenever it must, for as long as `meanwhile` takes. That is given a function
/// that waits until every agent has had some more writes acknowledged.
fn under_load(agents: &mut [Agent], meanwhile: impl FnOnce(&dyn Fn())) {
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, SeqCst);
        }
    }
    let (is_over, counts) =
        (&AtomicBool::new(false), &Vec::from_iter(agents.iter().map(|_| AtomicUsize::new(0))));
    std::thread::scope(|scope| {
        for (agent, count) in agents.iter_mut().zip(counts) {
            scope.spawn(move || {
                while !is_over.load(SeqCst) {
                    let Some(code) = agent.write("load") else {
                        count.fetch_add(1, SeqCst);
                        std::thread::sleep(Duration::from_millis(20));
                        continue;
                    };
                    assert!(
                        ["unanswered", "database_unavailable", "no_session", "lease_lost"].contains(&&*code),
                        "{code}"
                    );
                    std::thread::sleep(Duration::from_millis(400));
                    agent.attach();
                }
            });
        }
        let _stop = Stop(is_over);
        meanwhile(&|| {
            let (before, began) = (Vec::from_iter(counts.iter().map(|it| it.load(SeqCst))), Instant::now());
            while counts.iter().zip(&before).any(|(now, before)| now.load(SeqCst) < before + 3) {
                assert!(began.elapsed() < Duration::from_mins(3), "an agent has not written again");
                std::thread::sleep(Duration::from_millis(5));
            }
        });
    });
}

struct Nginx(Child);

impl Nginx {
    /// With the configuration that the manual gives.
    fn before(site: &Site) -> (Self, String) {
        let (folder, port) = (site.homes[0].beside("nginx"), free_port());
        let manual = include_str!("../../../docs/fleet/nginx.conf")
            .replace("gateway-1:7878", site.servers[0].address())
            .replace("gateway-2:7878", site.servers[1].address())
            .replace("listen 7878", &format!("listen 127.0.0.1:{port}"));
        let own = "daemon off; master_process off; pid pid; error_log log; events {}";
        std::fs::write(folder.join("nginx.conf"), format!("{own}\nhttp {{ access_log off; {manual} }}"))
            .unwrap();
        let mut nginx = Command::new("/usr/sbin/nginx");
        let nginx = Self(
            nginx
                .env_clear()
                .arg("-p")
                .arg(&folder)
                .args(["-c", "nginx.conf"])
                .stdin(Stdio::null())
                .spawn()
                .unwrap(),
        );
        wait_until("nginx", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
        (nginx, format!("http://127.0.0.1:{port}"))
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
#[ignore = "needs PostgreSQL, nginx and root, for network namespaces; waits for a lease to run out"]
fn behind_nginx_a_killed_gateways_agents_go_on_at_the_other_and_red_stops_both() {
    let mut site = Site::new();
    let (_nginx, url) = Nginx::before(&site);
    let (admin, mut agents) = (Visitor::login(&url, "ada"), Vec::new());
    let holders = || site.database.ask("SELECT count(DISTINCT lease_holder) FROM workspaces");
    while agents.len() < 3 || holders() != "2" {
        let name = format!("agent{}", agents.len());
        site.homes[0].cli(&["agent", "add", &name, "--workspaces"]).exits(0);
        agents.push(Agent::new(&url, site.homes[0].token(&name)));
    }
    under_load(&mut agents, |all_write| {
        all_write();
        site.servers[0].kill();
        let left = "SELECT max(lease_until_ms) - now_us() / 1000 BETWEEN 1 AND 90000 FROM workspaces";
        assert_eq!(site.database.ask(left), "t");
        all_write();
    });
    agents.iter().for_each(|agent| agent.assert_nothing_lost_or_doubled(&site.database, 1));
    assert_eq!(holders(), "1");

    site.servers[0].restart();
    for (at, name) in ["ann", "bob"].into_iter().enumerate() {
        let mut here_and_there = [0, 1].map(|machine| site.homes[0].http(&site.servers[machine].url, name));
        here_and_there.iter_mut().for_each(|client| drop(client.ok(START, json!({}))));
        admin.at(&site.servers[at].url).ok("threat.set", json!({"level": "RED"}));
        here_and_there
            .iter_mut()
            .for_each(|client| drop(client.refused(START, json!({"workspace": "new"}), "threat_level")));
        wait_until("every session to end", || sessions(&admin).iter().all(|it| it["kind"] != "computer"));
        admin.ok("threat.set", json!({"level": "GREEN"}));
    }
    site.homes[1].cli(&["audit", "verify"]).exits(0);
}

#[test]
#[ignore = "needs PostgreSQL and root, for network namespaces"]
fn gateways_that_are_killed_in_mid_write_and_a_database_that_crashes_lose_and_double_nothing() {
    let (mut site, turns) = (Site::new(), rounds(2, 60));
    let urls = site.servers.each_ref().map(|it| it.url.clone());
    let mut agents =
        [(0, "ann"), (1, "bob")].map(|(at, name)| Agent::new(&urls[at], site.homes[0].token(name)));
    under_load(&mut agents, |all_write| {
        for mode in ["fast", "immediate"].into_iter().cycle().take(turns) {
            all_write();
            site.database.cluster.control(&["restart", "-m", mode]);
        }
        all_write();
    });
    agents.iter().for_each(|agent| agent.assert_nothing_lost_or_doubled(&site.database, 0));
    for _ in 0..turns {
        under_load(&mut agents, |all_write| {
            all_write();
            site.servers.iter_mut().for_each(|server| server.kill());
        });
        // Its own machine knows that a holder is dead, so nobody waits for its leases.
        for (agent, server) in agents.iter_mut().zip(&mut site.servers) {
            server.restart();
            agent.url.clone_from(&server.url);
            assert_eq!(agent.attach()["workspace_id"], agent.id);
        }
    }
    agents.iter().for_each(|agent| agent.assert_nothing_lost_or_doubled(&site.database, turns));
    site.servers.iter_mut().for_each(|server| assert!(server.terminate().success()));
    site.homes[0].cli(&["audit", "verify"]).exits(0);
    crate::support::count(format_args!(
        "{turns} restarts of the database and {} kills, under load",
        2 * turns
    ));
}

#[test]
#[ignore = "needs PostgreSQL, bubblewrap and root, for network namespaces; waits 20 s"]
fn a_gateway_that_is_cut_off_refuses_and_ends_its_sessions_before_another_can_take_their_leases() {
    let site = Site::new();
    let mut agent = Agent::new(&site.servers[0].url, site.homes[0].token("ann"));
    let mut shell = site.homes[0].http(&site.servers[0].url, "ann");
    let command = shell.begin("bash", json!({"command": "touch begun; sleep 500", "timeout_ms": 600_000}));
    wait_until("the command", || site.homes[0].beside("project").join("begun").exists());
    assert_eq!(agent.write("before"), None);

    let (_nginx, url) = Nginx::before(&site);
    site.hosts[0].set_database_cable("down");
    assert_eq!(agent.write("cut off").unwrap(), "database_unavailable");
    assert_eq!(shell.answer(command).code(), "database_unavailable");
    let has_ended = || {
        site.homes[0]
            .rows("security_audit.jsonl")
            .iter()
            .any(|row| row["event_type"] == "computer_session_ended")
    };
    wait_until("the session to end", has_ended);
    // Whichever gateway a token belongs to, the proxy now takes it to the one that knows that it is void.
    for number in 0..20 {
        let call = crate::support::http_agent().post(format!("{url}/mcp"));
        assert_eq!(
            call.header("authorization", format!("Bearer ann.{number}")).send("{}").unwrap().status(),
            401
        );
    }
    agent.url.clone_from(&url);
    assert_eq!(agent.attach()["code"], "lease_held");

    site.database.ask("UPDATE workspaces SET lease_until_ms = now_us() / 1000");
    agent.attach();
    assert_eq!(agent.write("elsewhere"), None);
    site.hosts[0].set_database_cable("up");
    agent.url.clone_from(&site.servers[0].url);
    wait_until("it to be back", || agent.write("stale").unwrap() == "no_session");
    agent.url.clone_from(&site.servers[1].url);
    assert_eq!(agent.write("still here"), None);
    agent.assert_nothing_lost_or_doubled(&site.database, 0);
    wait_until("its rows", || {
        site.homes[1]
            .cli(&["audit", "tail", "-n", "200", "--json"])
            .stdout
            .contains("could not reach its database")
    });
}

#[test]
#[ignore = "needs PostgreSQL and root, for network namespaces"]
fn a_database_on_another_machine_must_prove_who_it_is() {
    let site = Site::new();
    let status = |options: &str| {
        let mut command = site.homes[1].plain_command(&["fleet", "status"]);
        finish(command.env("CEDARCHEST_DATABASE_URL", format!("{}?{options}", site.bare_url())), "")
    };
    let trusting = |file: &str| format!("sslrootcert={}", site.certificates.join(file).display());
    status(&trusting("ca.pem")).exits(0);
    status("").exits(1).says("certificate");
    status(&format!("sslmode=require&{}", trusting("unrelated.pem"))).exits(1).says("certificate");
    status("sslmode=disable").exits(1).says("verified TLS");
    site.database.cluster.append("postgresql.conf", "ssl = off");
    site.database.cluster.control(&["restart"]);
    status(&format!("sslmode=prefer&{}", trusting("ca.pem"))).exits(1).says("TLS");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_write_whose_commit_or_its_answer_is_lost_is_acknowledged_exactly_if_it_is_stored() {
    let database = Database::new();
    let (first, relay) = (founded(first_home(), &database.url()), Relay::to(database.cluster.port));
    let home = joining(&database.url_at(&relay.address));
    let server = home.serve();
    let mut agent = Agent::new(&server.url, first.token("ann"));
    let mut outcomes = std::collections::BTreeSet::new();
    let sweep = Vec::from_iter((0..20).flat_map(|sends| [(sends, false), (sends, true)]));
    // Only one cut of a sweep falls on the commit, and a busy disk can make that one miss.
    for (turn, &fuse) in sweep.iter().cycle().take(4 * sweep.len()).enumerate() {
        if turn >= sweep.len() && outcomes.contains(&None) {
            break;
        }
        wait_until("a write", || agent.write("plain").is_none());
        let cuts = relay.cuts.load(SeqCst);
        *relay.armed.lock() = Some(fuse);
        let code = agent.write(MARK);
        outcomes.extend((relay.cuts.load(SeqCst) > cuts).then_some(code));
        agent.assert_nothing_lost_or_doubled(&database, 0);
    }
    assert_eq!(outcomes, [None, Some("database_unavailable".to_owned())].into());
    assert_ne!(database.ask("SELECT count(*) FROM commits WHERE NOT committed"), "0");
}

#[test]
#[ignore = "needs PostgreSQL; waits 10 s"]
fn a_gateway_that_is_frozen_with_a_workspaces_lock_keeps_no_fence_away() {
    let mut pair = super::Pair::new();
    let (admin, mut ann) = (pair.admin(0), pair.client(1, "ann"));
    let id = ann.new_workspace();
    let mut ann = pair.homes[1].stdio("ann");
    // With the log locked, its write waits inside the transaction.
    let log = std::fs::File::open(pair.homes[1].path().join("decisions.jsonl")).unwrap();
    log.lock().unwrap();
    let write = ann.begin(super::WRITE, super::text(&id, "a.md", "late"));
    wait_until("the row's lock", || {
        pair.database.ask("SELECT count(*) FROM (SELECT FROM workspaces FOR UPDATE SKIP LOCKED) AS free")
            == "0"
    });
    pair.servers[1].signal(Signal::SIGSTOP);
    log.unlock().unwrap();
    admin.ok("computer_workspaces.fence", json!({"workspace_id": id}));
    wait_until("the fence", || pair.database.ask("SELECT lease_holder IS NULL FROM workspaces") == "t");
    pair.servers[1].signal(Signal::SIGCONT);
    assert!(ann.answer(write).is_error);
    assert_eq!(pair.database.ask("SELECT data_revision FROM workspaces"), "0");
}
