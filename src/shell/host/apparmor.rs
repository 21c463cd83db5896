//! Recognises Ubuntu's AppArmor restriction on user namespaces, and words the profile that lifts it for bubblewrap.

use std::fs;
use std::path::Path;

const SWITCH: &str = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
const PROFILE: &str = "/etc/apparmor.d/cedarchest-bwrap";

/// Ubuntu lets the namespace be made and denies every capability in it, so the first use of one fails.
const SYMPTOMS: [&str; 2] =
    ["setting up uid map: Permission denied", "loopback: Failed RTM_NEWADDR: Operation not permitted"];
/// These have other causes too, so they count only where the restriction is on.
const REFUSALS: [&str; 3] = ["Permission denied", "Operation not permitted", "No permissions"];

/// One line for a shell that installs and loads the profile, if that would mend `failure`.
pub fn remedy(bwrap: &Path, failure: &str) -> Option<String> {
    let is_on = fs::read_to_string(SWITCH).is_ok_and(|value| value.trim() == "1");
    if !is_restriction(failure, is_on) {
        return None;
    }
    // A profile attaches to the real path.
    let program = bwrap.canonicalize().unwrap_or_else(|_| bwrap.to_owned());
    let head = format!("profile cedarchest-bwrap \"{}\" flags=(unconfined) {{", program.display());
    let lines = ["abi <abi/4.0>,", "include <tunables/global>", &head, "  userns,", "}"];
    let words = lines.map(|line| format!("'{}'", line.replace('\'', r"'\''"))).join(" ");
    Some(format!(r"printf '%s\n' {words} | sudo tee {PROFILE} && sudo apparmor_parser -r {PROFILE}"))
}

/// The [`remedy`] for the bubblewrap that a sandbox would use.
pub fn apparmor_remedy(failure: &str) -> Option<String> {
    remedy(&super::sandbox::bubblewrap_program().ok()?, failure)
}

fn is_restriction(failure: &str, is_on: bool) -> bool {
    let shows = |texts: &[&str]| texts.iter().any(|text| failure.contains(text));
    shows(&SYMPTOMS) || is_on && shows(&REFUSALS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_with_other_causes_counts_only_where_the_restriction_is_on() {
        let failure = "bwrap: Creating new namespace failed: Permission denied";
        assert!(is_restriction(failure, true) && !is_restriction(failure, false));
        assert!(!is_restriction("bwrap: Unknown option --bind-fd", true));
    }

    #[test]
    fn the_programs_path_stays_one_word() {
        let words = shlex::split(&remedy(Path::new("/ann's tools/bwrap"), SYMPTOMS[0]).unwrap()).unwrap();
        assert_eq!(words[4], "profile cedarchest-bwrap \"/ann's tools/bwrap\" flags=(unconfined) {");
    }
}
