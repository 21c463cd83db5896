//! What goes ahead while the decision log cannot be written: what the schema marks as a brake, and nothing else.

use std::fs;

use cedarchest::internals::{Attempt, Code, Order, Preset, Refusal, Switch, Threat};
use serde_json::json;

use super::admin;
use crate::support::TestHome;

#[track_caller]
fn went_ahead<T>(result: Result<T, Refusal>) -> bool {
    result.map_err(|refusal| assert_eq!(refusal.code, Code::LogUnavailable, "{refusal}")).is_ok()
}

#[test]
fn only_brakes_work_without_a_log() {
    let home = TestHome::new().with_employee("ann");
    let roots = json!([home.beside("root")]);
    home.write(
        "agents/bob/agent.toml",
        format!("[capabilities]\nshell = true\nshell_config.roots = {roots}\n"),
    );
    let server = home.embed();
    let (gateway, admin) = (&server.gateway, admin());
    let (mut ann, mut bob) = (home.stdio("ann"), home.stdio("bob"));
    let workspace = ann.new_workspace().parse().unwrap();
    let shell = bob.ok("permission", json!({}))["session_id"].as_str().unwrap().to_owned();
    let sessions = gateway.sessions.list(&admin).unwrap();
    assert_eq!(sessions.len(), 2);
    fs::remove_file(home.path().join("decisions.jsonl")).unwrap();
    fs::create_dir(home.path().join("decisions.jsonl")).unwrap();

    let presets = [Preset::DangerFullAccess, Preset::WorkspaceWrite, Preset::ReadOnly, Preset::ReadOnly];
    let set = presets.map(|preset| went_ahead(gateway.shells.set_preset(&admin, &shell, preset, true)));
    assert_eq!(set, [false, false, true, false]);

    for session in &sessions {
        assert!(went_ahead(gateway.sessions.pause(&admin, &session.session_id, true)));
        assert!(!went_ahead(gateway.sessions.pause(&admin, &session.session_id, false)));
        assert!(went_ahead(server.block_on(gateway.sessions.stop(&admin, &session.session_id))));
    }

    let orders = [Order::Renew, Order::Delete, Order::Fence, Order::Revoke, Order::Regrant];
    let given = orders.map(|order| {
        went_ahead(gateway.workspaces.order(&Attempt::new(admin.clone()), &workspace, order, ""))
    });
    assert_eq!(given, [false, false, true, true, false]);

    let switch =
        |on| went_ahead(gateway.people.set_switch(&admin, &"ann".parse().unwrap(), Switch::Workspace, on));
    assert_eq!([false, true].map(switch), [true, false]);

    let levels = [Threat::Green, Threat::Yellow, Threat::Red];
    for (from, level) in levels.into_iter().flat_map(|from| levels.map(|level| (from, level))) {
        home.write("threat_level", from.to_string());
        assert_eq!(
            went_ahead(gateway.oversight.set_threat(&admin, level)),
            level > from,
            "{from} to {level}"
        );
    }
}
