//! Says a [`Confinement`] as a macOS Seatbelt profile.
//!
//! Paths travel as parameters and never as profile text. The last matching rule wins, and the zones are in order of
//! their paths. Seatbelt can neither hold the network to the gateway nor look at a file's text, so a command has no
//! network, and changes none of git's files that can run something.

use std::ffi::OsString;
use std::path::Path;

use crate::shell::confinement::{Confinement, Openness};
use crate::shell::host::protection::ANYWHERE;

const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork file-read-metadata ipc-posix-sem pseudo-tty)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow file-read* (literal "/") (regex #"^/dev/(u?random|fd)$"))
(allow file-read* file-write-data file-ioctl (regex #"^/dev/(null|zero|tty|ptmx|dtracehelper|fd/[0-9]+|ttys[0-9]+)$"))
(deny file-ioctl (ioctl-command TIOCSTI))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.bsd.dirhelper"))
"#;

/// As regular expressions for the end of a path.
const GITS: [&str; 3] = [
    r"/\.git$",
    r"/\.git/(.*/)?(hooks/.*|config|config\.worktree|commondir|git-rebase-todo|strategy|opts)$",
    "/head$",
];

/// The command line, up to the arguments of `keeper`, which no command may replace.
pub(super) fn arguments(confinement: &Confinement, keeper: &Path) -> Vec<OsString> {
    let mut arguments = vec![OsString::from("/usr/bin/sandbox-exec")];
    let mut profile = BASE.to_owned();
    let mut rule = |effect: &str, filter: &str, path: &Path, and: &str| {
        let name = format!("P{}", arguments.len());
        profile.push_str(&format!("({effect} (require-all ({filter} (param \"{name}\")){and}))\n"));
        let mut parameter = OsString::from(format!("-D{name}="));
        parameter.push(path);
        arguments.push(parameter);
    };
    let names = ANYWHERE.map(|name| format!("/{}(/|$)", name.replace('.', r"\.")));
    let names =
        names.iter().map(String::as_str).chain(GITS).map(|pattern| format!(" #\"{}\"", in_any_case(pattern)));
    let protected_names = format!(" (regex{})", names.collect::<String>());
    for (path, zone) in &confinement.zones {
        match zone.openness {
            Openness::Hidden => rule("deny file-read* file-write*", "subpath", path, ""),
            Openness::Readable => rule("allow file-read*", "subpath", path, ""),
            Openness::Free => rule("allow file-read* file-write*", "subpath", path, ""),
            Openness::Guarded => {
                rule("allow file-read* file-write*", "subpath", path, "");
                rule("deny file-write*", "subpath", path, &protected_names);
                rule("allow file-write*", "subpath", path, r#" (regex #"/\.git/(.*/)?HEAD$")"#);
                // A second name for a protected file would be a second way to write it.
                rule("deny file-link", "subpath", path, "");
            }
        }
    }
    confinement.protected.iter().for_each(|path| rule("deny file-write*", "subpath", path, ""));
    confinement.unlocked.iter().for_each(|path| rule("allow file-write*", "subpath", path, ""));
    rule("allow file-read*", "literal", keeper, "");
    rule("deny file-write*", "literal", keeper, "");
    // Rules follow names, so the folders above a covered path must keep theirs.
    let hidden =
        confinement.zones.iter().filter(|(_, zone)| zone.openness == Openness::Hidden).map(|(path, _)| path);
    let above = hidden.chain(&confinement.protected).flat_map(|path| path.ancestors().skip(1));
    above
        .filter(|path| confinement.admits(path))
        .for_each(|path| rule("deny file-write-unlink", "literal", path, ""));
    arguments.extend(["-p".into(), profile.into(), "--".into(), keeper.into()]);
    arguments
}

fn in_any_case(pattern: &str) -> String {
    let either =
        |c: char| if c.is_ascii_lowercase() { format!("[{c}{}]", c.to_ascii_uppercase()) } else { c.into() };
    pattern.chars().map(either).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::confinement::Zone;

    #[test]
    fn only_zones_are_shown_paths_stay_out_of_the_profile_and_denials_follow_grants() {
        let (root, mut confinement) = (Path::new("/work/\")) (allow default)"), Confinement::default());
        confinement.show(root, Openness::Guarded);
        confinement.zones.insert(root.join(".env"), Zone { openness: Openness::Hidden, source: None });
        let arguments = arguments(&confinement, Path::new("/bin/cedarchest"));
        let profile = arguments[arguments.len() - 3].to_str().unwrap();
        let rules: Vec<&str> = profile.strip_prefix(BASE).unwrap().lines().collect();

        assert_eq!(arguments[1].to_str().unwrap(), format!("-DP1={}", root.display()));
        assert!(!profile.contains("network") && !profile.contains("/work"));
        assert_eq!(rules[0], "(allow file-read* file-write* (require-all (subpath (param \"P1\"))))");
        assert!(
            rules[1].starts_with("(deny file-write*") && rules[1].contains(r"/\.[eE][nN][vV][rR][cC](/|$)")
        );
        assert_eq!(rules[4], "(deny file-read* file-write* (require-all (subpath (param \"P5\"))))");
        assert_eq!(rules[7], "(deny file-write-unlink (require-all (literal (param \"P8\"))))");
    }
}
