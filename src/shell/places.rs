//! Finds where a path in a call's arguments leads.
//!
//! The gateway follows links from outside the sandbox, so it follows none that would mean something
//! else to a command, or to the person who approves the call.

use std::path::{Path, PathBuf};

use super::setting::Setting;
use crate::base::text::excerpt;
use crate::base::{Code, Refusal};
use crate::home::{Preset, Resolved, resolve};

const MAX_BYTES: usize = 4096;
const MAX_PARTS: usize = 128;

/// Puts the user's home folder for a leading `~`.
pub(super) fn expand(text: &str) -> PathBuf {
    let in_home = Path::new(text).strip_prefix("~").ok().zip(std::env::home_dir());
    in_home.map_or_else(|| text.into(), |(rest, home)| home.join(rest))
}

/// Where `given` leads, starting from `base`.
pub(super) fn locate(base: &Path, given: &str) -> Result<Resolved, Refusal> {
    if given.is_empty() || given.contains('\0') {
        return Err(invalid(given, "is empty or holds U+0000"));
    }
    let too_long = || invalid(given, "is longer than 4096 bytes or deeper than 128 folders");
    if given.len() > MAX_BYTES {
        return Err(too_long());
    }
    let place =
        resolve(&base.join(expand(given))).map_err(|_| invalid(given, "leads through a loop of links"))?;
    if place.links.iter().any(|link| link.starts_with("/proc")) {
        return Err(invalid(
            given,
            "leads through a link in /proc, which differs by process. Use it in bash",
        ));
    }
    if place.real.to_str().is_none() {
        return Err(invalid(given, "leads to a name that is not UTF-8"));
    }
    if place.real.components().count() > MAX_PARTS { Err(too_long()) } else { Ok(place) }
}

/// The file or working folder of a call that is to run in `mode`.
pub(super) fn argument(setting: &Setting, mode: Preset, given: &str) -> Result<PathBuf, Refusal> {
    let place = locate(&setting.session.root, given)?;
    // The way ends at a hidden link, as it does for a command.
    let hidden = place.links.iter().find(|link| setting.hidden.iter().any(|hidden| link.starts_with(hidden)));
    match hidden {
        Some(link) if mode != Preset::DangerFullAccess => Ok(link.clone()),
        // A card shows the path as it was given.
        _ if mode > setting.preset() || setting.call.approved.is_given() => as_named(setting, given, place),
        _ => Ok(place.real),
    }
}

/// A place that `cedarchest run` is to make writable.
pub(super) fn state(setting: &Setting, given: &Path) -> Result<PathBuf, Refusal> {
    let given = given.to_string_lossy();
    as_named(setting, &given, locate(Path::new("/"), &given)?)
}

/// Where a person named, unless a command could have chosen that by leaving a link.
fn as_named(setting: &Setting, given: &str, place: Resolved) -> Result<PathBuf, Refusal> {
    let usual = setting.confinement(Preset::WorkspaceWrite).unwrap_or_default();
    let Some(link) = place.links.iter().find(|link| usual.admits(link)) else { return Ok(place.real) };
    let (link, real) = (link.display(), place.real.display());
    Err(invalid(
        given,
        &format!("leads to {real}, but a command could have made the link {link}. Name the real path"),
    ))
}

fn invalid(given: &str, why: &str) -> Refusal {
    Refusal::new(Code::InvalidPath, format!("The path {} {why}.", excerpt(given)))
}
