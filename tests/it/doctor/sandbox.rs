//! What `doctor` and `agent add --shell` say where bubblewrap does not work, and which limits hold.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::{command, doctor};
use crate::support::{TestHome, finish};

/// What `agent add --shell` and then `doctor` print when bubblewrap fails with `complaint`.
fn told(complaint: &str, locale: &str) -> [String; 2] {
    let home = TestHome::new();
    let (bwrap, root) = (home.path().with_file_name("bwrap"), home.path().with_file_name("project"));
    fs::create_dir(&root).unwrap();
    fs::write(&bwrap, format!("#!/bin/sh\necho 'bwrap: {complaint}' >&2\nexit 1\n")).unwrap();
    fs::set_permissions(&bwrap, fs::Permissions::from_mode(0o755)).unwrap();
    let add = home.command(&["agent", "add", "ann", "--shell", root.to_str().unwrap()]);
    [add, command(&home, &[])]
        .map(|mut command| finish(command.env("CEDARCHEST_BWRAP", &bwrap).env("LC_ALL", locale), "").stdout)
}

#[test]
#[cfg(target_os = "linux")]
fn ubuntus_restriction_is_named_with_the_profile_that_lifts_it() {
    for (complaint, locale, advice) in [
        ("setting up uid map: Permission denied", "C", "Install this profile"),
        ("loopback: Failed RTM_NEWADDR: Operation not permitted", "zh_TW.UTF-8", "請安裝這份設定檔"),
    ] {
        for shown in told(complaint, locale) {
            for part in [complaint, advice, "/bwrap\" flags=(unconfined)", "userns,", "apparmor_parser -r"] {
                assert!(shown.contains(part), "no {part:?} in {shown}");
            }
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn another_failure_is_told_without_blaming_apparmor() {
    for shown in told("Unknown option --bind-fd", "C") {
        assert!(shown.contains("have no network") || shown.contains("No sandbox works"), "{shown}");
        assert!(shown.contains("Unknown option") && !shown.contains("AppArmor"), "{shown}");
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn with_a_runner_nothing_is_warned_of_and_each_limit_is_accounted_for() {
    let home = TestHome::new();
    let root = home.path().with_file_name("project");
    fs::create_dir(&root).unwrap();
    assert!(
        !home.cli(&["agent", "add", "ann", "--shell", root.to_str().unwrap()]).exits(0).stdout.contains('→')
    );
    let report = doctor(&home);
    for limit in ["memory-", "processes-"] {
        assert!(report.findings().any(|(_, it)| it["code"].as_str().unwrap().starts_with(limit)));
    }
}
