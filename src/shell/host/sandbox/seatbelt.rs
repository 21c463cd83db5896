//! Says a [`Confinement`] as a macOS Seatbelt profile.
//!
//! Paths travel as parameters and never as profile text. The last matching rule wins, so the
//! denials come last.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::shell::confinement::Confinement;

const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork file-read* ipc-posix-sem pseudo-tty system-socket)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow file-write-data file-ioctl (regex #"^/dev/(null|zero|tty|ptmx|dtracehelper|fd/[0-9]+|ttys[0-9]+)$"))
(deny file-ioctl (ioctl-command TIOCSTI))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip "*:*"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.trustd.agent"
  "com.apple.SystemConfiguration.configd" "com.apple.SystemConfiguration.DNSConfiguration"
  "com.apple.bsd.dirhelper"))
"#;

/// The command line, up to `supervisor`, which no command may replace.
pub(super) fn arguments(confinement: &Confinement, supervisor: &Path) -> Vec<OsString> {
    let mut arguments = vec![OsString::from("/usr/bin/sandbox-exec")];
    let mut profile = BASE.to_owned();
    let mut rule = |effect: &str, filter: &str, path: &Path| {
        let name = format!("P{}", arguments.len());
        profile.push_str(&format!("({effect} ({filter} (param \"{name}\")))\n"));
        let mut parameter = OsString::from(format!("-D{name}="));
        parameter.push(path);
        arguments.push(parameter);
    };
    let hidden = confinement.hidden.iter().map(PathBuf::as_path);
    let protected = confinement.protected.iter().map(PathBuf::as_path).chain([supervisor]);
    confinement.writable.iter().for_each(|path| rule("allow file-write*", "subpath", path));
    protected.clone().for_each(|path| rule("deny file-write*", "subpath", path));
    hidden.clone().for_each(|path| rule("deny file-read* file-write*", "subpath", path));
    // Rules follow names, so the folders above a covered path must keep theirs.
    let above = hidden.chain(protected).flat_map(|path| path.ancestors().skip(1));
    above
        .filter(|path| confinement.admits(path))
        .for_each(|path| rule("deny file-write-unlink", "literal", path));
    arguments.extend(["-p".into(), profile.into(), "--".into()]);
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_stay_out_of_the_profile_and_denials_follow_grants() {
        let root = PathBuf::from("/work/\")) (allow default)");
        let confinement =
            Confinement { writable: vec![root.clone()], hidden: vec![root.join(".env")], protected: vec![] };
        let arguments = arguments(&confinement, Path::new("/bin/cedarchest"));
        let profile = arguments[arguments.len() - 2].to_str().unwrap();

        assert_eq!(arguments[1].to_str().unwrap(), format!("-DP1={}", root.display()));
        assert_eq!(
            profile.strip_prefix(BASE).unwrap(),
            "(allow file-write* (subpath (param \"P1\")))\n\
             (deny file-write* (subpath (param \"P2\")))\n\
             (deny file-read* file-write* (subpath (param \"P3\")))\n\
             (deny file-write-unlink (literal (param \"P4\")))\n"
        );
    }
}
