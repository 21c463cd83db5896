//! Chooses the variables of a command.
//!
//! The lists name what is kept, because a secret can have any name.

use std::collections::BTreeMap;
use std::path::Path;

use crate::shell::confinement::{CACHES, SETTINGS, TEMPORARY};
use crate::shell::host::machine::Machine;

pub(super) type Variables = BTreeMap<String, String>;

/// Who the user is.
const KEPT: &str = "HOME USER LOGNAME SHELL LANG LANGUAGE TZ TERM COLORTERM NO_COLOR XDG_DATA_HOME SDKROOT \
    DEVELOPER_DIR GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL";

/// The user's own folders and services, which only an unconfined command can reach.
const UNCONFINED: &str = "TMPDIR XDG_CACHE_HOME XDG_CONFIG_HOME XDG_STATE_HOME XDG_RUNTIME_DIR PKG_CONFIG_PATH \
    LD_LIBRARY_PATH CARGO_HOME GOPATH GOCACHE PYTHONPATH VIRTUAL_ENV CONDA_PREFIX NODE_PATH SSH_AUTH_SOCK DOCKER_HOST \
    DBUS_SESSION_BUS_ADDRESS DISPLAY WAYLAND_DISPLAY NO_PROXY no_proxy";

/// Likewise, unless the address carries a password.
const PROXIES: &str = "HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy";

/// The tools that do not go by `XDG_CACHE_HOME`, with their folders in it.
const CACHE_VARIABLES: [(&str, &str); 11] = [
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
    ("PYTHONUSERBASE", "python"),
];
/// Where those tools install programs.
const INSTALLED: [&str; 3] = ["cargo/bin", "go/bin", "python/bin"];
const SETTING_VARIABLES: [(&str, &str); 2] =
    [("PIP_CONFIG_FILE", "pip.conf"), ("NPM_CONFIG_USERCONFIG", "npmrc")];

pub(super) fn unconfined(machine: &Machine) -> Variables {
    let mut variables = machine.variables.clone();
    variables.extend(inherited(&[KEPT, UNCONFINED, PROXIES]));
    variables.insert("PATH".to_owned(), machine.path.clone());
    variables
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
    for (name, file) in
        SETTING_VARIABLES.into_iter().filter(|(_, file)| machine.settings.iter().any(|it| it.name == *file))
    {
        set(name, format!("{settings}/{file}"));
    }
    set("XDG_CACHE_HOME", caches);
    variables
}

fn inherited(lists: &[&str]) -> Variables {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .filter(|(name, value)| {
            let among = |list: &str| list.split(' ').any(|listed| listed == name);
            (lists.iter().copied().any(among) || name.starts_with("LC_"))
                && !(among(PROXIES) && value.contains('@'))
        })
        .collect()
}
