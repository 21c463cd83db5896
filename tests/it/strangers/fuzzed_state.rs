//! Seeded damage to the small files that decisions read: teams, tokens, usage, grants and servers. None may give more
//! than it says.

use std::cell::Cell;
use std::fs;

use cedarchest::internals::{
    EmployeeName, Gateway, Operator, Options, Preset, Role, Settings, Spending, Tokens, sha256_hex,
};
use jiff::Timestamp;
use proptest::prelude::*;
use serde_json::json;

use crate::support::{TestHome, cases, damaged, damaged_bytes};

fn ann() -> EmployeeName {
    "ann".parse().unwrap()
}

#[test]
fn a_damaged_team_switches_its_members_off_or_leaves_them_their_own_restrictions() {
    let own = "[capabilities]\nteams = ['ops']\nswitched_off = ['shell']\ndenied_tools = ['edit']\nallowed_tools = ['read']\n\
               shell_config = { max_preset = 'read-only', max_processes = 50 }";
    let team = "[capabilities]\nshell = true\nallowed_tools = ['bash', 'read']\n[capabilities.shell_config]\n\
                max_processes = 900\nmax_preset = 'workspace-write'\nhide = ['**/.env']\nenv = { A = 'b' }";
    let home = TestHome::new().with_agent_toml("ann", own);
    proptest!(cases(300, 30_000), |(team in damaged(team))| {
        home.write("teams/ops.toml", team);
        match Settings::new(home.opened()).agent(&ann()).unwrap() {
            Err(invalid) => prop_assert!(invalid.0.contains("teams/ops.toml"), "{}", invalid.0),
            Ok(all) => {
                prop_assert!(!all.shell && all.max_processes <= 50 && all.max_preset == Some(Preset::ReadOnly));
                prop_assert!(all.denied_tools.contains(&"edit".to_owned()));
                prop_assert!(all.allowed_tools.len() == 1 && all.allowed_tools[0] != "bash");
            }
        }
    });
}

#[test]
fn a_damaged_token_file_accepts_only_whole_tokens_of_its_own_employee() {
    let [earlier, own, bobs] =
        [("ann", "1"), ("ann", "2"), ("bob", "3")].map(|(of, it)| format!("{of}.{}", it.repeat(64)));
    let digest = format!("sha256:{}", sha256_hex(&earlier));
    proptest!(cases(1000, 100_000), |(text in damaged(&format!("{digest}\n{own}\r\n{bobs}\n")))| {
        let (tokens, has) = (Tokens::parse(&ann(), &text), |line: &str| text.lines().any(|it| it.trim() == line));
        let (another, more) = tokens.with_another(&ann());
        for tokens in [&tokens, &Tokens::parse(&ann(), &more)] {
            prop_assert_eq!([tokens.accepts(&earlier), tokens.accepts(&own)], [has(&digest), has(&own)]);
            prop_assert!(["", "ann.", &digest, &digest[7..], &bobs].iter().all(|it| !tokens.accepts(it)));
        }
        prop_assert!(!tokens.accepts(&another) && Tokens::parse(&ann(), &more).accepts(&another));
    });
}

#[test]
fn a_damaged_usage_file_gives_no_credit_and_stops_no_counting() {
    let home = TestHome::new().with_employee("ann");
    let (opened, now) = (home.opened(), Timestamp::from_second(1_800_000_000).unwrap());
    let spent = Spending { calls_this_hour: 1, bytes_written_today: 20, bytes_sent_today: 300 };
    let counters = |it: Spending| [it.calls_this_hour, it.bytes_written_today, it.bytes_sent_today];
    spent.count(&opened, &ann(), now);
    let file = opened.usage_file(&ann());
    proptest!(cases(500, 100_000), |(bytes in damaged_bytes(&fs::read(&file).unwrap()))| {
        fs::write(&file, bytes).unwrap();
        let before = Spending::of(&opened, &ann(), now);
        prop_assert_eq!(spent.count(&opened, &ann(), now), before);
        let (before, more, after) = (counters(before), counters(spent), counters(Spending::of(&opened, &ann(), now)));
        for at in 0..3 {
            prop_assert!(before[at] >= 0 && after[at] >= before[at].saturating_add(more[at]).min(1 << 53));
        }
    });
}

#[test]
fn a_damaged_grant_is_its_own_employees_under_its_own_name_or_is_named_as_unreadable() {
    let home = TestHome::new().with_employee("ann").with_employee("ane");
    let gateway = Gateway::open(home.opened(), Options::default()).unwrap();
    let reach = json!({"read": ["/srv/a"], "write": [], "hosts": ["a.test:443"]});
    let grant = json!({"version": 1, "grant": {
        "id": "gr-NUMBER", "employee": "ann", "removed_at_ms": 0, "scope": "always", "call": [], "given_by": "ada",
        "given_at": "2020-01-01T00:00:00Z", "cover": {"reach": reach, "targets": [], "calls": [], "policies": []},
    }});
    let made = Cell::new(0);
    // A grant's file never changes, so each has a name of its own.
    let listed = |text: &str| {
        let id = format!("gr-{:032}", made.replace(made.get() + 1));
        let file = format!("agents/ann/state/grants/{id}.json");
        home.write(&file, text.replace("gr-NUMBER", &id));
        let listed = gateway.gate.grants(&Operator::dashboard("ada", Role::Admin)).unwrap();
        fs::remove_file(home.path().join(file)).unwrap();
        (id, listed)
    };
    assert_eq!(listed(&grant.to_string()).1.grants.len(), 1);
    proptest!(cases(200, 10_000), |(text in damaged(&grant.to_string()))| {
        let (id, listed) = listed(&text);
        prop_assert!(listed.grants.iter().all(|it| it.id == id && it.employee == ann()));
        prop_assert!(listed.unreadable.iter().all(|it| it.contains(&id)));
        let is_json = serde_json::from_str::<serde_json::Value>(&text).is_ok();
        prop_assert!(is_json || (listed.grants.len(), listed.unreadable.len()) == (0, 1));
    });
}

#[test]
fn a_damaged_servers_file_is_named_as_invalid_or_has_a_new_pin_for_whatever_it_changed() {
    let launch = json!({
        "command": ["/srv/lab", "-v"], "url": null, "readable": [], "writable": ["/srv/a"], "hosts": ["a.test"],
        "variables": {"A": "b"}, "secrets": ["KEY"], "timeout_seconds": 50, "idle_seconds": 600,
    });
    let look = json!({"name": "look", "description": "Looks.", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}});
    let sound =
        json!({"version": 1, "revision": "r2", "origin": "r1", "launch": launch, "tools": {"look": look}})
            .to_string();
    let home = TestHome::new();
    let read = |text: &str| (home.write("servers/lab.json", text), Settings::new(home.opened()).servers()).1;
    let before = read(&sound).get("lab").unwrap().clone();
    proptest!(cases(300, 30_000), |(text in damaged(&sound))| {
        let files = read(&text);
        prop_assert_eq!(files.all().count() + files.invalid.len(), 1);
        prop_assert!(files.invalid.iter().all(|(_, invalid)| invalid.0.contains("lab.json")));
        for (server, (name, tool)) in files.all().flat_map(|server| server.tools.iter().map(move |it| (server, it))) {
            prop_assert!(tool.action.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-.".contains(&it)));
            let (now, then) = (&server.record, &before.record);
            // As text, since `//srv` and `/srv` are equal paths and have two pins.
            let is_the_same = json!([now.origin, now.launch, now.tools[name]]) == json!([then.origin, then.launch, look]);
            prop_assert_eq!(tool.pin == before.tools["look"].pin, is_the_same);
        }
    });
}
