//! What an operator asks for when adding a server, checked and made independent of their terminal.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use url::Url;

use super::actions::endpoint_of;
use super::host::{find_program, is_there, real_path};
use crate::base::masking::find_secrets;
use crate::base::text::excerpt;
use crate::base::{Refusal, refusal};
use crate::home::{Home, ServerLaunch};
use crate::network::pattern;
use crate::shell::is_a_script;

/// A [`ServerLaunch`] as it was typed, with the values of its secrets.
pub struct LaunchOrder {
    pub launch: ServerLaunch,
    pub secrets: BTreeMap<String, String>,
}

impl LaunchOrder {
    pub(super) fn checked(self, home: &Home) -> Result<Self, Refusal> {
        let Self { mut launch, secrets } = self;
        // All of these are stored, backed up and shown.
        let variables = launch.variables.iter().map(|(name, value)| format!("{name}={value}"));
        let shown = [launch.command_line()].into_iter().chain(launch.url.clone()).chain(variables);
        let has_login = launch
            .url
            .as_deref()
            .and_then(|url| Url::parse(url).ok())
            .is_some_and(|url| !url.username().is_empty());
        if has_login || shown.into_iter().any(|text| !find_secrets(&text).is_empty()) {
            return Err(refusal!(InvalidArguments, "server-secret-in-the-open"));
        }
        if let Some((program, arguments)) = launch.command.split_first_mut() {
            let found = find_program(program)
                .ok_or_else(|| refusal!(NotFound, "server-no-program", name = excerpt(program)))?;
            *program = found.display().to_string();
            arguments.iter_mut().for_each(make_whole);
        }
        for path in launch.readable.iter_mut().chain(&mut launch.writable) {
            let unfit = |cause: String| {
                refusal!(InvalidPath, "server-bad-path", path = path.display().to_string(), cause = &cause)
            };
            let real: PathBuf = real_path(path).map_err(|cause| unfit(cause.to_string()))?;
            if real_path(home.root()).is_ok_and(|home| real.starts_with(home)) {
                return Err(refusal!(InvalidPath, "server-path-in-home", path = real.display().to_string()));
            }
            *path = real.to_str().ok_or_else(|| unfit("not UTF-8".to_owned()))?.into();
        }
        for host in &mut launch.hosts {
            *host = pattern(host)
                .ok_or_else(|| refusal!(InvalidArguments, "server-bad-host", host = excerpt(host)))?;
        }
        launch.secrets = secrets.keys().cloned().collect();
        check_names(&launch, &secrets)?;
        Ok(Self { launch, secrets })
    }
}

pub(super) fn check_names(launch: &ServerLaunch, secrets: &BTreeMap<String, String>) -> Result<(), Refusal> {
    let is_a_header = launch.url.is_some();
    for (name, value) in launch.variables.iter().chain(secrets) {
        let is_sound = !name.is_empty()
            && name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_' || (is_a_header && it == b'-'))
            && !name.starts_with("CEDARCHEST_")
            && !value.contains(|c: char| c == '\0' || (is_a_header && c.is_control()));
        if !is_sound {
            return Err(refusal!(InvalidArguments, "server-bad-variable"));
        }
    }
    let Some(url) = &launch.url else { return Ok(()) };
    let scheme = Url::parse(url).map(|url| url.scheme().to_owned()).unwrap_or_default();
    match (scheme.as_str(), endpoint_of(launch)) {
        ("http", Some(endpoint)) if !endpoint.is_loopback() && !secrets.is_empty() => {
            Err(refusal!(InvalidArguments, "server-needs-https"))
        }
        ("http" | "https", Some(_)) => Ok(()),
        _ => Err(refusal!(InvalidArguments, "server-bad-url", url = excerpt(url))),
    }
}

/// A server starts in `/`, so an argument that names a file from here is given its whole path.
fn make_whole(argument: &mut String) {
    let path = Path::new(argument);
    let is_a_path = argument.contains('/') || [".", ".."].contains(&argument.as_str()) || is_a_script(path);
    if path.is_relative()
        && is_a_path
        && is_there(path)
        && let Ok(whole) = real_path(path)
    {
        *argument = whole.display().to_string();
    }
}
