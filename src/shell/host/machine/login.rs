//! Learns the environment of the user's login shell. A gateway that a desktop or a service manager started does
//! not have it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

use nix::unistd::{self, getuid};

use super::child;
use super::user::{Environment, User};
use super::view::Untrusted;

const MARK: &str = "cedarchest-environment";
/// The variable under which the shell's umask is reported.
const UMASK: &str = "CEDARCHEST_UMASK";
const LIMIT: Duration = Duration::from_secs(4);
const START_UP: &str = ".profile .bash_profile .bash_login .bashrc .bash_aliases .zshenv .zprofile .zshrc .zlogin \
    .kshrc .config/fish/config.fish .config/fish/conf.d";

/// Asked once for the life of the process.
pub(super) fn environment(user: &User, untrusted: &[PathBuf]) -> Environment {
    static ASKED: OnceLock<Environment> = OnceLock::new();
    let listed = || Some(unistd::User::from_uid(getuid()).ok()??.shell);
    let shell = user.gateway.get("SHELL").map(PathBuf::from).filter(|it| it.is_absolute()).or_else(listed);
    match shell.filter(|shell| is_safe_to_start(shell, &user.home, untrusted)) {
        Some(shell) => ASKED.get_or_init(|| ask(&shell, user, LIMIT)).clone(),
        None => ASKED.get().cloned().unwrap_or_default(),
    }
}

pub(super) fn umask(login: &Environment) -> Option<u32> {
    u32::from_str_radix(login.get(UMASK)?, 8).ok()
}

/// The shell runs unconfined, so it is not started on files that a command may have written.
pub(super) fn is_safe_to_start(shell: &Path, home: &Path, untrusted: &[PathBuf]) -> bool {
    let untrusted = Untrusted::new(untrusted);
    let files = START_UP.split(' ').map(|name| home.join(name));
    files.chain([shell.to_owned()]).all(|file| untrusted.avoided_by(&file).is_some())
}

pub(super) fn ask(shell: &Path, user: &User, limit: Duration) -> Environment {
    let attempt = |flags: &[&str]| {
        let mut command = Command::new(shell);
        let list = format!("/bin/sh -c 'exec /usr/bin/env -0 {UMASK}=$(umask)'");
        command.args(flags).arg(format!("echo {MARK}; {list}; echo {MARK}")).current_dir("/");
        let named =
            ["USER", "LOGNAME", "LANG"].into_iter().filter_map(|name| user.gateway.get_key_value(name));
        command.env_clear().envs(named).env("HOME", &user.home).env("SHELL", shell);
        command.env("PATH", "/usr/local/bin:/usr/bin:/bin").env("TERM", "dumb");
        let printed = child::output(command, limit)?;
        let listing = printed.split_once(&format!("{MARK}\n"))?.1.rsplit_once(&format!("\0{MARK}"))?.0;
        let pairs = listing.split('\0').filter_map(|pair| pair.split_once('='));
        Some(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
    };
    // Version managers live in the interactive files, where some people also start another program for good.
    attempt(&["-l", "-i", "-c"]).or_else(|| attempt(&["-l", "-c"])).unwrap_or_default()
}
