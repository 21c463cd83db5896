//! The mirrors, indexes and certificates that the user's package managers are set to.

use std::collections::BTreeMap;
use std::path::PathBuf;

use toml::{Table, Value};

use super::maven;
use super::sources::Sources;
use super::stand_in::StandIn;
use crate::shell::host::machine::urls::without_logins;
use crate::shell::host::machine::variables::MIRRORS;

const PIP: &str = "index-url extra-index-url index trusted-host find-links no-index cert timeout retries \
    disable-pip-version-check require-virtualenv break-system-packages";
const NPM: &str = "registry cafile strict-ssl ignore-scripts save-exact fund audit update-notifier";
/// `*` stands for any one name.
const CARGO: &str = "source.*.registry source.*.replace-with registries.*.index registries.*.protocol \
    registry.default http.cainfo http.check-revoke http.multiplexing http.timeout net.retry net.git-fetch-with-cli";
const UV: &str = "index-url extra-index-url index-strategy native-tls allow-insecure-host python-install-mirror \
    exclude-newer index.name index.url index.default index.explicit index.format pip.index-url pip.extra-index-url";
const MISE: &str = "tools.* tools.*.version";
const CERTIFICATES: [&str; 3] = ["cert", "cafile", "cainfo"];

pub(in super::super) fn packages(sources: &mut Sources) -> Vec<StandIn> {
    let (user, home) = (sources.user, &sources.user.home);
    let cargo = user.place("CARGO_HOME", ".cargo");
    let texts = [
        ("pip.conf", pip(sources)),
        ("npmrc", npm(sources)),
        ("cargo.toml", first_table(sources, &[cargo.join("config"), cargo.join("config.toml")], CARGO)),
        ("uv.toml", first_table(sources, &[user.config("uv/uv.toml"), "/etc/uv/uv.toml".into()], UV)),
        ("mise.toml", first_table(sources, &[user.config("mise/config.toml")], MISE)),
        ("maven.xml", maven::mirrors(&sources.text(&home.join(".m2/settings.xml")))),
    ];
    texts.into_iter().filter_map(|(name, text)| StandIn::of(name, text)).collect()
}

/// What `go env -w` stored, as variables.
pub(in super::super) fn go(sources: &mut Sources) -> Vec<(String, String)> {
    let usual = if cfg!(target_os = "macos") {
        sources.user.home.join("Library/Application Support/go/env")
    } else {
        sources.user.config("go/env")
    };
    let text = sources.text(&usual);
    let pairs = text.lines().filter_map(|line| line.split_once('='));
    let mirrors = pairs.filter(|(name, _)| name.starts_with("GO") && is_among(name, MIRRORS));
    mirrors.filter_map(|(name, value)| Some((name.to_owned(), without_logins(value)?))).collect()
}

/// The system's files count too, since one that holds a secret is hidden.
fn pip(sources: &mut Sources) -> String {
    let user = sources.user;
    let mut files =
        vec!["/etc/pip.conf".into(), user.home.join(".pip/pip.conf"), user.config("pip/pip.conf")];
    files.extend(
        cfg!(target_os = "macos").then(|| user.home.join("Library/Application Support/pip/pip.conf")),
    );
    let mut sections = BTreeMap::<String, BTreeMap<String, String>>::new();
    for file in files.into_iter().chain(user.places("PIP_CONFIG_FILE").take(1)) {
        for (section, key, value) in ini(&sources.text(&file)) {
            if let Some(value) = is_among(&key, PIP).then(|| harmless(sources, &key, &value)).flatten() {
                sections.entry(section).or_default().insert(key, value);
            }
        }
    }
    sections.iter().map(|(section, pairs)| format!("[{section}]\n{}", lines(pairs, " = "))).collect()
}

/// Section, key and value as Python reads them: a line that is indented further continues a value.
fn ini(text: &str) -> Vec<(String, String, String)> {
    let (mut all, mut section, mut indent) = (Vec::<(String, String, String)>::new(), "global", usize::MAX);
    for line in text.lines().filter(|line| !line.trim().is_empty() && !line.trim().starts_with(['#', ';'])) {
        let (depth, line) = (line.len() - line.trim_start().len(), line.trim());
        if let Some((_, _, value)) = all.last_mut().filter(|_| depth > indent) {
            *value = format!("{value} {line}").trim().to_owned();
        } else if let Some(name) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            (section, indent) = (name, usize::MAX);
        } else if let Some((key, value)) = line.split_once(['=', ':']) {
            all.push((
                section.to_owned(),
                key.trim().to_lowercase().replace('_', "-"),
                value.trim().to_owned(),
            ));
            indent = depth;
        }
    }
    all
}

fn npm(sources: &mut Sources) -> String {
    let own = sources.user.places("npm_config_userconfig").next();
    let own = own.unwrap_or_else(|| sources.user.place("NPM_CONFIG_USERCONFIG", ".npmrc"));
    let mut pairs = BTreeMap::new();
    for file in ["/etc/npmrc".into(), "/usr/etc/npmrc".into(), "/usr/local/etc/npmrc".into(), own] {
        for (key, value) in sources.text(&file).lines().filter_map(|line| line.split_once('=')) {
            let value = value.split([';', '#']).next().unwrap_or_default();
            let (key, value) = (key.trim(), value.trim().trim_matches(['"', '\'']));
            let is_kept = is_among(key, NPM) || key.starts_with('@') && key.ends_with(":registry");
            // npm stops at a variable that is not set.
            if is_kept && !value.contains("${") {
                pairs.extend(harmless(sources, key, value).map(|value| (key.to_owned(), value)));
            }
        }
    }
    lines(&pairs, "=")
}

fn first_table(sources: &mut Sources, files: &[PathBuf], kept: &str) -> String {
    let text = files.iter().map(|file| sources.text(file)).find(|text| !text.is_empty()).unwrap_or_default();
    let mut table = text.parse::<Table>().ok().and_then(|table| sift(sources, &[], table.into(), kept));
    table.iter_mut().for_each(drop_loose_ends);
    table.and_then(|table| toml::to_string(&table).ok()).unwrap_or_default()
}

/// The part of `value`, which lies at the keys `at`, that `kept` lists.
fn sift(sources: &mut Sources, at: &[&str], value: Value, kept: &str) -> Option<Value> {
    let fits = |listed: &str| {
        listed.split('.').count() == at.len()
            && listed.split('.').zip(at).all(|(it, key)| it == "*" || it == *key)
    };
    match value {
        Value::Table(table) => {
            let entry = |(key, value): (String, Value)| {
                let value = sift(sources, &[at, &[&key]].concat(), value, kept)?;
                Some((key, value))
            };
            Some(table.into_iter().filter_map(entry).collect::<Table>())
                .filter(|it| !it.is_empty())
                .map(Value::Table)
        }
        Value::Array(items) => {
            let items: Vec<Value> =
                items.into_iter().filter_map(|item| sift(sources, at, item, kept)).collect();
            (!items.is_empty()).then_some(Value::Array(items))
        }
        _ if !kept.split(' ').any(fits) => None,
        Value::String(text) => harmless(sources, at.last()?, &text).map(Value::String),
        other => Some(other),
    }
}

/// A cargo source that is replaced by one that was dropped, such as a folder, would stop every build.
fn drop_loose_ends(settings: &mut Value) {
    let names = |kind| {
        settings.get(kind).and_then(Value::as_table).into_iter().flatten().map(|(name, _)| name.clone())
    };
    let known: Vec<String> =
        names("source").chain(names("registries")).chain(["crates-io".to_owned()]).collect();
    if let Some(sources) = settings.get_mut("source").and_then(Value::as_table_mut) {
        sources.retain(|_, source| {
            source
                .get("replace-with")
                .and_then(Value::as_str)
                .is_none_or(|name| known.iter().any(|it| it == name))
        });
    }
}

fn harmless(sources: &mut Sources, key: &str, value: &str) -> Option<String> {
    if CERTIFICATES.contains(&key) { sources.certificates(value) } else { without_logins(value) }
}

fn is_among(key: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == key)
}

fn lines(pairs: &BTreeMap<String, String>, between: &str) -> String {
    pairs.iter().map(|(key, value)| format!("{key}{between}{value}\n")).collect()
}

#[cfg(test)]
mod fuzzed {
    use std::fs;

    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;
    use crate::base::{cases, damaged};
    use crate::shell::host::machine::user::User;
    use crate::shell::host::machine::view::View;

    /// The lines that hold `SECRET` are not damaged, so it is always plain whose value that is.
    const FILES: [(&str, &str); 6] = [
        (
            ".config/pip/pip.conf",
            "[global]\nindex-url = https://a:pw@kept.test/s\n  https://b:pw@b.test\npassword = SECRET\n[install]\nproxy: SECRET",
        ),
        (
            ".npmrc",
            "registry=https://a:pw@kept.test/\n//kept.test/:_authToken=SECRET\n@a:registry='https://b.test' ; c\n_auth=SECRET",
        ),
        (
            ".cargo/config.toml",
            "[registries.a]\nindex = 'sparse+https://a:pw@kept.test/'\ntoken = 'SECRET'\n[registry]\ndefault = 'a'\ntoken = 'SECRET'",
        ),
        (
            ".config/uv/uv.toml",
            "native-tls = true\n[[index]]\nurl = 'https://a:pw@kept.test/s'\npassword = 'SECRET'",
        ),
        (
            ".m2/settings.xml",
            "<!-- old -->\n<server><password>SECRET</password></server>\n<mirror><id>a</id><mirrorOf>*</mirrorOf>\n\
             <url>https://a:pw@kept.test/m</url>\n<password>SECRET</password>\n</mirror>",
        ),
        (".config/go/env", "GOPROXY=https://a:pw@kept.test,direct\nGOAUTH=SECRET\nGOFLAGS=-mod=mod"),
    ];

    /// What a command gets of a home that has this one file.
    fn handed_on(name: &str, text: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        let (home, file) = (folder.path().canonicalize().unwrap(), folder.path().join(name));
        fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, text)).unwrap();
        let mut view = View::new(&home, &[], Vec::new());
        let user = User { home, login: BTreeMap::new(), gateway: BTreeMap::new() };
        let mut sources = Sources::new(&mut view, &user);
        let files =
            packages(&mut sources).into_iter().filter(|it| it.usual_place() == name).map(|it| it.text);
        files.chain(go(&mut sources).into_iter().map(|(_, value)| value)).collect()
    }

    #[test]
    fn no_damage_around_a_secret_lets_it_or_a_login_through() {
        FILES
            .iter()
            .for_each(|(name, text)| assert!(handed_on(name, text).contains("//kept.test"), "{name}"));
        let file = |(name, text): (&'static str, &'static str)| {
            let line = |line: &str| match line.contains("SECRET") {
                true => Just(line.to_owned()).boxed(),
                false => prop_oneof![Just(line.to_owned()), damaged(line)].boxed(),
            };
            (Just(name), text.lines().map(line).collect::<Vec<_>>(), select(&["\n", "\r\n"][..]))
        };
        proptest!(cases(300, 30_000), |((name, lines, end) in prop::strategy::Union::new(FILES.map(file)))| {
            let handed = handed_on(name, &lines.join(end));
            prop_assert!(!handed.contains("SECRET") && !handed.contains("://a:pw@"), "{}", handed);
            prop_assert!(!name.ends_with(".toml") || handed.parse::<Table>().is_ok(), "{}", handed);
        });
    }
}
