//! Chooses the variables that a command inherits.
//!
//! The list names what is kept, because a secret can have any name.

use std::collections::BTreeMap;

/// Who the user is, and where their tools and certificates are.
const KEPT: &str = "PATH HOME USER LOGNAME SHELL LANG LANGUAGE TZ TERM COLORTERM NO_COLOR TMPDIR \
    XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME CC CXX PKG_CONFIG_PATH LD_LIBRARY_PATH \
    SDKROOT DEVELOPER_DIR CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN GOPATH GOROOT GOCACHE JAVA_HOME \
    PYTHONPATH PYENV_ROOT PYENV_VERSION VIRTUAL_ENV CONDA_PREFIX NVM_DIR NODE_PATH \
    GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL \
    SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS NO_PROXY no_proxy";

/// Kept unless the address carries a password.
const PROXIES: &str = "HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy";

/// Addresses of the user's services, which only an unconfined command can reach.
const SERVICES: &str =
    "SSH_AUTH_SOCK DOCKER_HOST XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS DISPLAY WAYLAND_DISPLAY";

/// The part of this process's environment that a command may have.
pub(super) fn inherited(confined: bool) -> BTreeMap<String, String> {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .filter(|(name, value)| {
            let among = |list: &str| list.split(' ').any(|listed| listed == name);
            among(KEPT)
                || name.starts_with("LC_")
                || (among(PROXIES) && !value.contains('@'))
                || (among(SERVICES) && !confined)
        })
        .collect()
}
