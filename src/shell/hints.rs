//! Tells a model what kept its command from working, and the narrowest way to ask for it. Nothing is decided by this.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;

use super::confinement::{Confinement, SETTINGS};
use super::host::sandbox::{Obstacle, RefusedChange};
use crate::base::{Code, fit};
use crate::network::Blocked;

/// For the paths that one hint names.
const MAX_LIST_BYTES: usize = 1000;

pub(super) const CUT: &str = "The middle of the output was left out. To get it, narrow the output with grep or sed, or \
     end the command with `> $TMPDIR/out.log 2>&1` and `read` /tmp/out.log.";
pub(super) const FROZEN: &str =
    "It has no sandbox, so it is frozen while the session is paused or the threat level is not GREEN.";

#[derive(Debug, Serialize)]
pub(super) struct BlockedHost {
    host: String,
    port: u16,
    code: Code,
}

impl From<&Blocked> for BlockedHost {
    fn from(Blocked { endpoint, refusal }: &Blocked) -> Self {
        Self { host: endpoint.host(), port: endpoint.port(), code: refusal.code }
    }
}

pub(super) fn about_hosts<'a>(blocked: impl Iterator<Item = &'a Blocked>) -> Vec<String> {
    let (askable, others): (Vec<&Blocked>, Vec<_>) =
        blocked.partition(|it| it.refusal.code == Code::HostDenied || it.refusal.ask);
    let mut hints: Vec<String> =
        others.iter().map(|it| format!("{}: {}", it.endpoint, it.refusal.message)).collect();
    if !askable.is_empty() {
        // `localhost` is tried under both of its addresses.
        let hosts: BTreeSet<String> =
            askable.iter().map(|it| it.endpoint.to_string().replace("[::1]", "127.0.0.1")).collect();
        let hosts = json!(hosts);
        hints.push(format!(
            "A connection was refused. If it is needed, ask a person by repeating the call with `hosts`: {hosts} and a \
             `justification`."
        ));
    }
    if askable.iter().any(|it| it.endpoint.is_loopback()) {
        hints.push(
            "No job of this session listened on that port, and the machine's own servers are outside."
                .to_owned(),
        );
    }
    hints
}

pub(super) fn about_files(
    refused: Vec<RefusedChange>,
    confinement: &Confinement,
    has_succeeded: bool,
    may_write: bool,
) -> Vec<String> {
    let places = [SETTINGS.into(), confinement.outside(Path::new(SETTINGS))];
    let (settings, refused): (Vec<_>, Vec<_>) =
        refused.into_iter().partition(|it| places.iter().any(|place| Path::new(&it.path).starts_with(place)));
    let settings = (!settings.is_empty()).then(|| {
        "The user's own settings cannot change from here. Set it for the project, as with `git config` without \
         `--global`, or in a variable."
            .to_owned()
    });
    let paths = |why| {
        let paths: Vec<&str> = refused.iter().filter(|it| it.why == why).map(|it| it.path.as_str()).collect();
        let named = fit::count(paths.iter().map(fit::size), MAX_LIST_BYTES).max(1);
        paths.get(..named).map(|paths| json!(paths))
    };
    // Repeating a checkout that has skipped a file does nothing.
    let way_on = match has_succeeded {
        true => {
            "The command went on, so its work is incomplete. To finish it (after a checkout: `git restore` or \
             `git clean -f` on those paths), ask a person by making that call"
        }
        false => "If it is needed, ask a person by repeating the call",
    };
    let advice = match may_write {
        true => format!(
            "{way_on} with a `justification` and, in `write_paths`, those or the folder that they are in."
        ),
        false => "Your `max_preset` allows no more, so do without it or tell the user.".to_owned(),
    };
    let protected = paths(Obstacle::Protected).map(|paths| {
        format!(
            "{paths} stayed unchanged, because other programs would run that outside the sandbox. {way_on} with a \
             `justification` and those in `write_paths`."
        )
    });
    let closed = paths(Obstacle::Closed).map(|paths| {
        format!("The sandbox does not let {paths} change. {advice} Use `sandbox_permissions` only if no list of paths will do.")
    });
    let hidden = paths(Obstacle::Hidden).map(about_hidden);
    let full = paths(Obstacle::Full).map(|_| {
        "Your /tmp and caches are past `max_scratch_mib`. Delete files in /tmp and $XDG_CACHE_HOME."
            .to_owned()
    });
    let pinned = paths(Obstacle::Pinned).map(|paths| format!("{paths} holds something hidden or protected, so it keeps its name. Move the other files in it instead."));
    let unclear = paths(Obstacle::Unclear).map(|paths| {
        format!("{paths} stayed unchanged, because a folder or a git configuration above it cannot be read. Tell the user.")
    });
    [protected, closed, settings, hidden, pinned, unclear, full].into_iter().flatten().collect()
}

fn about_hidden(paths: serde_json::Value) -> String {
    format!("{paths} is hidden from the sandbox. Do without it, or ask the user.")
}

pub(super) fn about_missed((path, is_hidden): (PathBuf, bool)) -> String {
    let path = json!(path.to_string_lossy());
    match is_hidden {
        true => about_hidden(path),
        false => format!(
            "The sandbox does not see {path}. If it is needed, ask a person by repeating the call with it in \
             `read_paths`, and a `justification`."
        ),
    }
}

pub(super) fn about_repository(top: &Path) -> String {
    format!(
        "Your root lies in the repository {}, which is not within your `roots`, so git cannot see it. Do not make \
         another: ask the user to add that folder to `roots`.",
        json!(top.to_string_lossy())
    )
}

pub(super) fn about_limits([out_of_memory, no_fork]: [bool; 2]) -> Vec<String> {
    let memory = out_of_memory
        .then_some("A process was killed, because your commands together reached `max_memory_mib`.");
    let processes = no_fork.then_some("Your commands together seem to have reached `max_processes`.");
    [memory, processes]
        .into_iter()
        .flatten()
        .map(|hint| format!("{hint} Run less at a time, or ask an operator."))
        .collect()
}

pub(super) const TIMED_OUT: &str = "It ran out of time and was killed. Raise `timeout_ms`, or use `run_in_background`. If it waited for \
     keys, as an editor does, nobody is there to press them.";
pub(super) const UNCLEAR: &str = "The sandbox seems to have refused something. A command sees only the system, the toolchains and its \
    root. To ask a person for more, repeat the call with a `justification` and `read_paths`, `write_paths` or `hosts`.";
pub(super) const NO_NETWORK: &str = "This machine's sandbox cannot hold connections to the gateway, so commands have no network. An \
    operator can look into it with `cedarchest doctor`.";
