//! `check` and `prove` say where another action has the effect that a rule binds, and are silent once that is closed.

use serde_json::json;

use super::{file, forbid, in_repository, warnings_of};
use crate::support::TestHome;

const FULL_ACCESS: &str = r#"when { context.mode == Preset::"danger-full-access" }"#;
const CAPPED: &str = "shell_config.max_preset = 'workspace-write'";

fn no_env() -> String {
    forbid("rule", &["read_file"], r#"when { context.path like "*/.env" }"#)
}

/// Ann has a shell, and `more` in her capabilities. Bob has none.
fn site(policies: &str, more: &str) -> TestHome {
    let ann = format!("[capabilities]\nshell = true\n{more}\n");
    let home = TestHome::new().with_employee("bob").with_agent_toml("ann", &ann);
    home.write("policies/a.cedar", policies);
    home
}

/// `None` for no warning.
#[track_caller]
fn assert_warns(of: &str, policies: &str, more: &str, expected: Option<&str>) {
    let warnings = warnings_of(&site(policies, more), of);
    let is_right =
        expected.map_or(warnings.is_empty(), |text| warnings.len() == 1 && warnings[0].contains(text));
    assert!(is_right, "{policies} with {more}: wanted {expected:?}, got {warnings:?}");
}

#[test]
fn a_rule_on_the_file_tools_is_warned_of_until_commands_are_bound_too() {
    let and = |other: String| no_env() + &other;
    let hidden = "shell_config.hide = ['**/.env']";
    for (policies, more, expected) in [
        (no_env(), "", Some(r#"`hide = ["**/.env"]`"#)),
        (no_env(), CAPPED, Some("Open to: ann.")),
        (no_env(), hidden, Some("under Full access")),
        (no_env(), &format!("{hidden}\n{CAPPED}"), None),
        (and(forbid("b", &["exec"], FULL_ACCESS)), hidden, None),
        (no_env(), "denied_tools = ['bash']", None),
        (no_env(), "allowed_tools = ['read']", None),
        (and(forbid("b", &["exec"], "")), "", None),
        (and(forbid("b", &["exec"], r#"when { principal == Employee::"ann" }"#)), "", None),
        (and(forbid("b", &["exec"], r#"when { principal == Employee::"bob" }"#)), "", Some("`cat`")),
        (and(forbid("b", &["exec"], r#"when { context.command like "*.env*" }"#)), "", Some("`cat`")),
        (and(format!("@shadow {}", forbid("b", &["exec"], ""))), "", Some("`cat`")),
        (
            forbid(
                "rule",
                &["read_file", "exec"],
                r#"when { context has path && context.path like "*/.env" }"#,
            ),
            "",
            Some("`cat`"),
        ),
        (forbid("rule", &["write_file"], "when { context.hour > 17 }"), "", Some("changes the same files")),
        (forbid("rule", &["write_file"], ""), "shell_config.max_preset = 'read-only'", None),
        (forbid("rule", &["write_file", "exec"], "when { context.hour > 17 }"), "", None),
    ] {
        assert_warns("rule", &policies, more, expected);
    }
}

#[test]
fn a_rule_on_hosts_is_warned_of_while_full_access_is_possible() {
    let blocked = forbid("rule", &["connect"], r#"when { resource.name == "tracker.example" }"#);
    assert_warns("rule", &blocked, "", Some("connects without asking"));
    assert_warns("rule", &blocked, CAPPED, None);
    assert_warns("rule", &(blocked + &forbid("b", &["exec"], FULL_ACCESS)), "", None);
    assert_warns("rule", &forbid("rule", &["connect"], r#"when { context.via == "browser" }"#), "", None);
}

#[test]
fn check_and_doctor_say_that_bash_undoes_a_denied_file_tool() {
    let (read, write) = ("denied_tools = ['read']", "denied_tools = ['write']");
    assert_warns("denied_tools", "", read, Some("reads the same files"));
    assert_warns("denied_tools", "", write, Some("changes the same files"));
    assert_warns("denied_tools", "", "denied_tools = ['read', 'write', 'bash']", None);
    assert_warns("denied_tools", "", &format!("{write}\nshell_config.max_preset = 'read-only'"), None);
    assert_warns("denied_tools", &forbid("b", &["exec"], ""), read, None);
    site("", read).cli(&["doctor"]).says("agents/ann/agent.toml: `read` is denied");
}

#[test]
fn install_warns_as_check_does_and_no_shipped_example_gets_a_warning() {
    let home = site("", "").with_employee("auditor").with_agent_toml("intern", "capabilities.shell = true");
    home.write("teams/finance.toml", "");
    for example in std::fs::read_dir(in_repository("policies/examples")).unwrap() {
        let example = example.unwrap().path().display().to_string();
        assert_eq!(
            home.cli(&["policy", "check", "--json", &example]).json()["warnings"],
            json!([]),
            "{example}"
        );
    }
    home.cli(&["policy", "install", &file(&home, "env.cedar", &no_env())]).exits(0).says("such as `cat`");
}

#[test]
#[ignore = "needs cvc5"]
fn a_property_that_a_command_undoes_gets_no_tick() {
    let home = site(&no_env(), "");
    let claim = format!(r#"@says("No agent reads .env.") {}"#, no_env().replace("rule", "env"));
    home.write("policies/properties/ours.cedar", claim);
    assert!(warnings_of(&home, "env")[0].contains("`cat`"));
    (home.cli(&["policy", "prove"]).exits(0))
        .says("! env: No agent reads .env.\n      But it binds the file tools alone")
        .says("policies/a.cedar:1: warning: rule:")
        .says("The property marked !");
    let proof = home.cli(&["policy", "prove", "--json"]).exits(0).json();
    let way = &proof["properties"].as_array().unwrap().last().unwrap()["other_ways"][0];
    assert_eq!(json!([way["action"], way["defeats"], way["employees"]]), json!(["exec", true, ["ann"]]));

    home.write("policies/b.cedar", forbid("b", &["exec"], ""));
    let closed = home.cli(&["policy", "prove"]).exits(0).says("✓ env: No agent reads .env.\n\n");
    assert!(!closed.stdout.contains("warning"));
}
