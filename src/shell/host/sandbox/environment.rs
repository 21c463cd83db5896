//! Chooses the variables of a command.
//!
//! The lists name what is kept, because a secret can have any name.

use std::collections::BTreeMap;
use std::path::Path;

use crate::shell::confinement::{CACHES, SETTINGS, TEMPORARY};
use crate::shell::host::machine::Machine;
use crate::shell::host::scratch::Scratch;

pub(super) type Variables = BTreeMap<String, String>;

/// Who the user is.
const KEPT: &str = "HOME USER LOGNAME SHELL TERM COLORTERM NO_COLOR XDG_DATA_HOME SDKROOT DEVELOPER_DIR";

/// The user's own folders and services, which only an unconfined command can reach.
const UNCONFINED: &str = "TMPDIR XDG_CACHE_HOME XDG_CONFIG_HOME XDG_STATE_HOME XDG_RUNTIME_DIR PKG_CONFIG_PATH \
    LD_LIBRARY_PATH CARGO_HOME GOPATH GOCACHE PYTHONPATH VIRTUAL_ENV CONDA_PREFIX NODE_PATH SSH_AUTH_SOCK DOCKER_HOST \
    DBUS_SESSION_BUS_ADDRESS DISPLAY WAYLAND_DISPLAY NO_PROXY no_proxy";

/// Likewise, unless the address carries a password.
const PROXIES: &str = "HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy";

/// Nothing waits for a person. Python would keep a server's first words in its buffer, which it does on no terminal.
const UNATTENDED: [(&str, &str); 10] = [
    ("EDITOR", "true"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("npm_config_update_notifier", "false"),
    ("PYTHONUNBUFFERED", "1"),
    // A service has none, and then `tput` fails a script.
    ("TERM", "xterm-256color"),
];

/// The tools that do not go by `XDG_CACHE_HOME`, with their folders in it.
const CACHE_VARIABLES: [(&str, &str); 18] = [
    ("XDG_STATE_HOME", "state"),
    ("CARGO_HOME", "cargo"),
    ("GOPATH", "go"),
    ("GRADLE_USER_HOME", "gradle"),
    ("npm_config_cache", "npm"),
    ("npm_config_devdir", "node-gyp"),
    ("npm_config_store_dir", "pnpm"),
    ("YARN_GLOBAL_FOLDER", "yarn-berry"),
    ("BUN_INSTALL_CACHE_DIR", "bun"),
    ("UV_TOOL_DIR", "uv-tools"),
    ("UV_TOOL_BIN_DIR", "bin"),
    ("PIPX_HOME", "pipx"),
    ("PIPX_BIN_DIR", "bin"),
    ("MAVEN_USER_HOME", "maven-wrapper"),
    ("DOTNET_CLI_HOME", "dotnet"),
    ("NUGET_PACKAGES", "nuget"),
    ("PUB_CACHE", "pub"),
    ("PYTHONUSERBASE", "python"),
];
/// Where those tools install programs.
const INSTALLED: [&str; 4] = ["bin", "cargo/bin", "go/bin", "python/bin"];

pub(super) fn unconfined(machine: &Machine) -> Variables {
    let mut variables = machine.variables.clone();
    variables.extend(inherited(&[KEPT, UNCONFINED, PROXIES]));
    variables.insert("PATH".to_owned(), machine.path.clone());
    variables
}

/// For a command whose output is captured. `settings` is the folder of the employee's, as the command names it.
pub(super) fn unattended(settings: &Path) -> Variables {
    let script = settings.join(Scratch::EDITOR).to_string_lossy().replace('\'', r"'\''");
    let editors = [("GIT_EDITOR", "core.editor"), ("GIT_SEQUENCE_EDITOR", "sequence.editor")];
    let editors = editors.map(|(name, setting)| (name.to_owned(), format!("sh '{script}' {setting}")));
    UNATTENDED.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())).chain(editors).collect()
}

/// `named` gives the path by which a command reaches one of its employee's own folders.
pub(super) fn confined(machine: &Machine, named: impl Fn(&Path) -> String) -> Variables {
    let [temporary, caches, settings] = [TEMPORARY, CACHES, SETTINGS].map(|path| named(Path::new(path)));
    let mut variables = inherited(&[KEPT]);
    variables.extend(machine.variables.clone());
    // Without it, every bash would first look the user up.
    variables.entry("SHELL".to_owned()).or_insert_with(|| "/bin/sh".to_owned());
    let mut set = |name: &str, value: String| drop(variables.insert(name.to_owned(), value));
    let installed = INSTALLED.map(|folder| format!("{caches}/{folder}")).join(":");
    set("PATH", format!("{}:{installed}", machine.path));
    set("TMPDIR", temporary);
    set("MAVEN_OPTS", format!("-Dmaven.repo.local={caches}/maven"));
    // The caches and the root are two mounts, between which there are no hard links.
    set("UV_LINK_MODE", "copy".to_owned());
    set("GIT_CONFIG_GLOBAL", format!("{settings}/gitconfig"));
    // Python has one folder for a user's packages, and the user's own programs may need theirs.
    let has_user_packages =
        machine.toolchains.iter().any(|it| it.starts_with(machine.user_home.join(".local/lib")));
    for (name, folder) in
        CACHE_VARIABLES.into_iter().filter(|(_, folder)| *folder != "python" || !has_user_packages)
    {
        set(name, format!("{caches}/{folder}"));
    }
    if machine.settings.iter().any(|it| it.name == "pip.conf") {
        set("PIP_CONFIG_FILE", format!("{settings}/pip.conf"));
    }
    set("NPM_CONFIG_USERCONFIG", format!("{settings}/{}", Scratch::NPM_SETTINGS));
    // mise asks whether a project may run code as the user, which in here none does.
    set("MISE_TRUSTED_CONFIG_PATHS", "/".to_owned());
    set("XDG_CACHE_HOME", caches);
    variables
}

fn inherited(lists: &[&str]) -> Variables {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .filter(|(name, value)| {
            let among = |list: &str| list.split(' ').any(|listed| listed == name);
            lists.iter().copied().any(among) && !(among(PROXIES) && value.contains('@'))
        })
        .collect()
}
