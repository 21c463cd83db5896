//! `agent`, tokens and switches.

use std::os::unix::fs::PermissionsExt;

use cedarchest::internals::{Attempt, Code, Gated, Gateway, Identity, NewEmployees, Switch};
use serde_json::json;

use super::{GO_TO_THE_INBOX, Site, add_admin, admin, terminal, viewer};
use crate::support::{TestHome, finish};

fn plain(name: &str) -> NewEmployees {
    NewEmployees {
        names: vec![name.parse().unwrap()],
        teams: Vec::new(),
        workspaces: true,
        shell_roots: Vec::new(),
    }
}

fn identify(gateway: &Gateway, token: &str) -> Option<Identity> {
    gateway.people.authenticate(token).unwrap()
}

#[test]
fn adding_makes_a_private_home_and_never_overwrites() {
    let home = TestHome::empty();
    let root = home.beside("it's a \"專案\"\\");
    home.cli(&["agent", "add", "ann", "--workspaces", "--shell", root.to_str().unwrap()])
        .exits(0)
        .says("Workspaces are off");
    let written = home.read("agents/ann/agent.toml");
    home.cli(&["agent", "add", "ANN"]).exits(1).says("already an employee");
    home.cli(&["agent", "add", "bob", "--shell", "no/such/folder"]).exits(1).says("no/such/folder");
    home.cli(&["agent", "add", "../bob"]).exits(2).says("not an employee name");
    assert_eq!(home.read("agents/ann/agent.toml"), written);

    home.write("agents/typo/agent.toml", "[capabilities]\nshell = \"yes\"\n");
    let listed = home.cli(&["agent", "list", "--json"]).exits(0).json();
    let [ann, typo] = listed["employees"].as_array().unwrap().as_slice() else { panic!("{listed}") };
    assert_eq!(
        (&ann["workspace"], &ann["shell"], &ann["roots"]),
        (&json!(true), &json!(true), &json!([root]))
    );
    assert!(typo["shell"] == false && typo["problem"].as_str().unwrap().contains("shell"));

    home.token("ann");
    for (path, mode) in [("", 0o700), ("agents/ann/agent.toml", 0o600), ("agents/ann/state/token", 0o600)] {
        assert_eq!(home.path().join(path).metadata().unwrap().permissions().mode() & 0o777, mode, "{path}");
    }
}

#[test]
fn a_token_is_stable_never_logged_and_only_its_employees() {
    let site = Site::new();
    let (gateway, token) = (&site.server.gateway, site.home.token("ann"));
    assert_eq!(site.home.cli(&["agent", "token", "ann"]).stdout, format!("{token}\n"));
    let identity = identify(gateway, &token);
    assert!(matches!(identity, Some(Identity::Employee { name, run: None, .. }) if name.as_str() == "ann"));
    assert!(
        !(site.home.read("security_audit.jsonl") + &site.home.read("decisions.jsonl")).contains(&token[4..])
    );
    site.home.cli(&["agent", "token", "bob"]).exits(1).says("no employee bob");

    // A folder that was copied by hand brings the token along.
    for file in ["agent.toml", "state/token"] {
        site.home.write(&format!("agents/bob/{file}"), site.home.read(&format!("agents/ann/{file}")));
    }
    for wrong in ["", "ann", "ann.", &token[..token.len() - 1], &token.replace("ann", "bob"), "../ann.x"] {
        assert_eq!(identify(gateway, wrong), None, "{wrong}");
    }
    assert!(!site.home.token("bob").contains(&token[4..]));

    std::fs::remove_file(site.home.path().join("agents/ann/state/token")).unwrap();
    assert_eq!(identify(gateway, &token), None);
    assert_ne!(site.home.token("ann"), token);
}

#[test]
fn a_recreated_employee_inherits_neither_token_nor_workspace() {
    for by_hand in [false, true] {
        let site = Site::new();
        let token = site.home.token("ann");
        if by_hand {
            std::fs::remove_file(site.home.path().join("agents/ann/agent.toml")).unwrap();
        } else {
            site.home.cli(&["agent", "remove", "ann"]).exits(0).says("_trash/ann_");
        }
        assert_eq!(identify(&site.server.gateway, &token), None);
        site.home.cli(&["agent", "add", "ann", "--workspaces"]).exits(0);
        assert_eq!(identify(&site.server.gateway, &token), None);
        assert_eq!(site.row()["state"], "ownerless");
        let mut successor = site.home.http(&site.server.url, "ann");
        successor.refused(
            "computer_workspace_read",
            json!({ "workspace_id": site.id, "path": "note.md" }),
            "not_found",
        );
    }
}

#[test]
fn removals_within_one_second_are_all_kept() {
    let home = TestHome::new();
    let server = home.embed();
    for _ in 0..3 {
        server.gateway.people.add_employees(&Attempt::new(admin()), &plain("ann")).unwrap();
        let removed = server.gateway.people.remove_employee(&terminal(), &"ann".parse().unwrap()).unwrap();
        assert!(matches!(removed, Gated::Done(folder) if folder.join("agent.toml").is_file()));
    }
    assert_eq!(home.path().join("agents/_trash").read_dir().unwrap().count(), 3);
}

#[test]
fn once_an_admin_exists_removing_goes_through_the_gate() {
    let site = Site::new();
    add_admin(&site.home);
    site.home.cli(&["agent", "add", "bob"]).exits(0);
    site.home.cli(&["agent", "remove", "nobody"]).exits(1).says("no employee nobody");
    site.home.cli(&["agent", "remove", "bob"]).exits(3).says(GO_TO_THE_INBOX);
    assert_eq!(site.pending().title, "Remove the employee bob");
    site.answer(true);
    site.home.cli(&["agent", "remove", "ann"]).exits(3);
    site.home.cli(&["agent", "remove", "bob"]).exits(0);
    assert!(site.home.path().join("agents/ann").exists() && !site.home.path().join("agents/bob").exists());
}

#[test]
fn an_approved_removal_does_not_reach_a_successor() {
    let site = Site::new();
    add_admin(&site.home);
    let (gateway, ann) = (&site.server.gateway, "ann".parse().unwrap());
    gateway.people.remove_employee(&terminal(), &ann).unwrap();
    site.answer(true);
    gateway.people.remove_employee(&Attempt::new(admin()), &ann).unwrap();
    gateway.people.add_employees(&Attempt::new(admin()), &plain("ann")).unwrap();
    assert!(matches!(gateway.people.remove_employee(&terminal(), &ann), Ok(Gated::Waiting { .. })));
    assert_eq!(site.card_states(), ["pending", "withdrawn"]);
}

#[test]
fn neither_an_agent_nor_a_viewer_manages_employees() {
    let site = Site::new();
    for args in [&["add", "bob"][..], &["list"], &["token", "ann"], &["remove", "ann"]] {
        let mut command = site.home.command(&[&["agent"], args].concat());
        assert_eq!(
            finish(command.env("CEDARCHEST_AGENT_ID", "ann"), "").exits(1).says("agent's identity").stdout,
            ""
        );
    }
    let refused =
        site.events("operator_action").into_iter().filter(|row| row["details"]["phase"] == "refused");
    assert_eq!(refused.count(), 4);

    let (gateway, ann) = (&site.server.gateway, "ann".parse().unwrap());
    let refusals = [
        gateway.people.add_employees(&Attempt::new(viewer()), &plain("bob")).err(),
        gateway.people.employee_token(&viewer(), &ann).err(),
        gateway.people.remove_employee(&Attempt::new(viewer()), &ann).err(),
        gateway.people.set_switch(&viewer(), &ann, Switch::Shell, true).err(),
    ];
    assert_eq!(refusals.map(|refusal| refusal.unwrap().code), [Code::Forbidden; 4]);
    assert_eq!(gateway.people.employee_rows(&viewer()).unwrap().len(), 1);
}

#[test]
fn a_switch_changes_one_key_however_the_file_is_written() {
    let home = TestHome::new();
    let (server, ann) = (home.embed(), "ann".parse().unwrap());
    let set = |text: &str| {
        home.write("agents/ann/agent.toml", text);
        server
            .gateway
            .people
            .set_switch(&admin(), &ann, Switch::Workspace, true)
            .map(|()| home.read("agents/ann/agent.toml"))
    };
    let commented =
        "# ours\n[other]\nkey = 1\n\n[capabilities.computer_use_config]\nworkspace = false # for now\n";
    assert_eq!(set(commented).unwrap(), commented.replace("false", "true"));
    for text in [
        "",
        "\u{feff}[capabilities]\r\nshell = true",
        "capabilities = { shell = true }\n",
        "capabilities.computer_use_config.idle_minutes = 5\n",
    ] {
        set(text).unwrap();
        let row = server.gateway.people.employee_rows(&admin()).unwrap().remove(0);
        assert!(row.in_force.workspace && row.in_force.shell == text.contains("shell"), "{text:?}: {row:?}");
    }
    for broken in ["[capabilities", "capabilities = 3"] {
        assert!(set(broken).is_err());
        assert_eq!(home.read("agents/ann/agent.toml"), broken);
    }
}
