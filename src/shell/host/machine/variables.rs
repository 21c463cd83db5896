//! Chooses the user's variables that say where toolchains, certificates and mirrors are, and their locale.
//!
//! The lists name what is kept, because a secret can have any name.

use std::path::Path;

use super::toolchains::HOMES;
use super::urls::without_logins;
use super::user::{Environment, User};
use super::view::View;

const CHOICES: &str = "RUSTUP_TOOLCHAIN PYENV_VERSION RBENV_VERSION NODENV_VERSION CONDA_DEFAULT_ENV CC CXX";
const PERSONAL: &str =
    "LANG LANGUAGE TZ GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL";
/// A service often has no locale, and then programs garble every name that is not ASCII.
const USUAL_LOCALE: &str = if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" };
const CERTIFICATES: &str = "SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS \
    PIP_CERT CARGO_HTTP_CAINFO GIT_SSL_CAINFO GIT_SSL_CAPATH NPM_CONFIG_CAFILE npm_config_cafile NIX_SSL_CERT_FILE";
/// Lists of folders. They show nothing, since people put their projects on them.
const LISTS: &str = "LD_LIBRARY_PATH LIBRARY_PATH CPATH PKG_CONFIG_PATH PYTHONPATH NODE_PATH GEM_PATH";
pub(super) const MIRRORS: &str = "PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_TRUSTED_HOST UV_INDEX UV_INDEX_URL \
    UV_DEFAULT_INDEX UV_EXTRA_INDEX_URL UV_INSECURE_HOST UV_NATIVE_TLS UV_PYTHON_INSTALL_MIRROR NPM_CONFIG_REGISTRY \
    npm_config_registry YARN_REGISTRY COREPACK_NPM_REGISTRY GOPROXY GONOPROXY GOSUMDB GONOSUMDB GOPRIVATE \
    GOINSECURE GOTOOLCHAIN RUSTUP_DIST_SERVER CARGO_REGISTRY_DEFAULT CARGO_REGISTRIES_CRATES_IO_PROTOCOL";

pub(super) fn carry_over(view: &mut View, user: &User) -> Environment {
    let mut kept = Environment::new();
    let mut keep = |names: &str, value: &mut dyn FnMut(&str) -> Option<String>| {
        let named = names
            .split(' ')
            .filter_map(|name| Some((name.to_owned(), user.values(name).find_map(&mut *value)?)));
        kept.extend(named);
    };
    let names = || user.login.keys().chain(user.gateway.keys()).map(String::as_str);
    let is_version =
        |name: &str| (name.starts_with("ASDF_") || name.starts_with("MISE_")) && name.ends_with("_VERSION");
    let plain = names().filter(|name| name.starts_with("LC_") || is_version(name));
    plain.chain([CHOICES, PERSONAL]).for_each(|names| keep(names, &mut |value| Some(value.to_owned())));
    keep(CERTIFICATES, &mut |value| view.show_certificates(Path::new(value)).then(|| value.to_owned()));
    keep(HOMES, &mut |value| leads_into(view, Path::new(value)).then(|| value.to_owned()));
    keep(LISTS, &mut |value| {
        let seen: Vec<&str> = value.split(':').filter(|entry| leads_into(view, Path::new(entry))).collect();
        (!seen.is_empty()).then(|| seen.join(":"))
    });
    keep(MIRRORS, &mut without_logins);
    for name in names().filter(|name| name.starts_with("CARGO_REGISTRIES_") && name.ends_with("_INDEX")) {
        keep(name, &mut without_logins);
    }
    kept.entry("LANG".to_owned()).or_insert_with(|| USUAL_LOCALE.to_owned());
    // Said even where it is the usual place, so that it holds whatever a command's `HOME` is.
    let rustup = user.place("RUSTUP_HOME", ".rustup");
    if leads_into(view, &rustup) {
        kept.insert("RUSTUP_HOME".to_owned(), rustup.display().to_string());
    }
    kept
}

fn leads_into(view: &mut View, path: &Path) -> bool {
    let is_seen = view.find(path).is_some_and(|it| view.has_part_of(&it.real) && !view.is_too_wide(&it.real));
    if is_seen {
        view.keep_spelling(path);
    }
    is_seen
}
