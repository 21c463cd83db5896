//! The rows about settings, policies, Docker, the sandbox, permissions and logs.

use std::fs;

use super::{chmod, command, doctor, used_home};
use crate::support::{TestHome, finish};

fn roomy_home() -> TestHome {
    TestHome::new().with_workspaces("min_free_bytes = 0")
}

#[test]
fn the_folder_of_a_sites_properties_is_not_taken_for_a_slip() {
    let home = roomy_home();
    home.write("policies/properties/a.cedar", "");
    assert!(!home.cli(&["doctor"]).stdout.contains("not read"));
    home.write("policies/more/a.cedar", "");
    assert!(home.cli(&["doctor"]).stdout.contains("not read: more."));
}

#[test]
fn each_file_that_is_wrong_or_not_read_is_named() {
    for (file, content, problem, cause) in [
        ("threat_level", "red", "warn settings/threat-raised", "RED"),
        ("threat_level", "purple", "fail settings/setting-invalid", "purple"),
        ("threat_level.txt", "RED", "warn settings/misnamed", "threat_level.txt"),
        (
            "config.toml",
            "[permission]\napproval_seconds = 0",
            "fail settings/setting-invalid",
            "approval_seconds",
        ),
        ("agents/ann/agent.toml", "[capabilities]\nshel = true", "fail employees/agent-invalid", "shel"),
        (
            "agents/ann/agent.toml",
            "capabilities.denied_tools = [\"computer_workspace_serach\", \"WebFetch\"]",
            "warn employees/tool-misspelt",
            "serach",
        ),
        (
            "config.toml",
            "notifications.webhook_url = \"nope\"",
            "fail settings/setting-invalid",
            "webhook_url",
        ),
        ("agents/ann/agent.toml.txt", "", "warn employees/misnamed", "agent.toml.txt"),
        ("agents/a b/agent.toml", "", "warn employees/agent-name", "a b"),
        ("policies/a.cedar", "\nforbid (", "fail policies/policies-invalid", "policies/a.cedar:2"),
        ("policies/a.cedar.txt", "", "warn policies/policies-ignored", "a.cedar.txt"),
        ("approvals.db", "not a database at all", "fail gateway/inbox", "not a database"),
        ("accounts.json", "{", "fail gateway/accounts", "accounts.json"),
        (".restoring/config.toml", "", "fail gateway/restore-cut-off", "cut off"),
    ] {
        let home = roomy_home();
        home.write(file, content);
        let report = doctor(&home);
        assert_eq!(report.problems(), [problem]);
        report.says(problem.split_once('/').unwrap().1, cause);
    }
}

#[test]
fn a_home_that_is_no_folder_is_one_finding() {
    let home = TestHome::empty();
    fs::write(home.path(), "").unwrap();
    assert_eq!(doctor(&home).problems(), ["fail permissions/unreadable"]);
}

#[test]
fn a_files_name_reaches_the_terminal_as_text() {
    let home = roomy_home();
    home.write("policies/\u{1b}[2J.cedar.txt", "");
    let shown = finish(&mut command(&home, &[]), "").exits(0).says("[2J.cedar.txt").stdout;
    assert!(!shown.contains('\u{1b}'));
}

#[test]
fn loose_modes_warn_inside_a_private_home_and_fail_once_a_secret_can_be_reached() {
    let (home, _) = used_home();
    chmod(&home, "config.toml", 0o644);
    assert_eq!(doctor(&home).problems(), ["warn permissions/loose"]);
    chmod(&home, "", 0o755);
    chmod(&home, "agents/ann/state/token", 0o644);
    assert_eq!(doctor(&home).problems(), ["warn permissions/home-open"]);
    ["agents", "agents/ann", "agents/ann/state"].iter().for_each(|folder| chmod(&home, folder, 0o755));
    let report = doctor(&home);
    assert_eq!(report.problems(), ["fail permissions/exposed"]);
    report.says("exposed", ": agents/ann/state/token.");
    chmod(&home, "", 0o777);
    assert_eq!(doctor(&home).problems(), ["fail permissions/home-writable"]);
}

#[test]
fn a_torn_log_passes_and_a_changed_or_unwritable_one_fails() {
    let (home, _) = used_home();
    home.write("decisions.jsonl", home.read("decisions.jsonl") + "{\"v\":1,\"s");
    assert_eq!(doctor(&home).problems(), [""; 0]);
    chmod(&home, "decisions.jsonl", 0o400);
    assert_eq!(doctor(&home).problems(), ["fail logs/log-read-only"]);
    home.edit("decisions.jsonl", "a.md", "b.md");
    assert_eq!(doctor(&home).problems(), ["fail logs/log-broken"]);
    let log = home.path().join("decisions.jsonl");
    fs::remove_file(&log).and_then(|()| fs::create_dir(&log)).unwrap();
    doctor(&home).says("log-unusable", "not a regular file");
}

#[test]
fn docker_that_does_not_answer_is_a_warning() {
    let home = roomy_home();
    home.edit("config.toml", "\"none\"", "\"docker\"");
    assert_eq!(doctor(&home).problems(), ["warn workspaces/no-daemon-id", "warn docker/docker-down"]);
}

#[test]
#[ignore = "needs Docker"]
fn a_missing_image_is_a_warning_that_says_how_to_build_it() {
    let home = roomy_home();
    home.edit("config.toml", "\"none\"", "\"docker\"\nimage = \"cedarchest-never-built:test\"");
    let shown =
        home.cli(&["doctor"]).exits(0).says("no image cedarchest-never-built:test").says("image build");
    assert!(!shown.stdout.contains("daemon id"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_sandbox_row_names_the_runner_that_a_shell_would_get() {
    let home = roomy_home().with_agent_toml("ann", "[capabilities]\nshell = true\n");
    doctor(&home).says("sandbox-ready", "bubblewrap");
}
