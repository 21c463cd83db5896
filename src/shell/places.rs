//! Finds where a path in a call's arguments leads.
//!
//! The gateway follows links from outside the sandbox, so it follows none that would mean something
//! else to a command, or to the person who approves the call.

use std::path::{Path, PathBuf};

use super::confinement::{CACHES, Confinement, Openness, TEMPORARY};
use super::host::link_target;
use super::host::scratch::Scratch;
use super::setting::Setting;
use super::view::View;
use crate::base::text::excerpt;
use crate::base::{Code, Refusal};
use crate::home::{Preset, Resolved, resolve_by};

const MAX_BYTES: usize = 4096;
const MAX_PARTS: usize = 128;

/// Puts the user's home folder for a leading `~`.
pub(super) fn expand(text: &str) -> PathBuf {
    let in_home = Path::new(text).strip_prefix("~").ok().zip(std::env::home_dir());
    in_home.map_or_else(|| text.into(), |(rest, home)| home.join(rest))
}

/// Where `given` leads, starting from `base`.
pub(super) fn locate(base: &Path, given: &str) -> Result<Resolved, Refusal> {
    locate_in(&Confinement::default(), base, given)
}

fn locate_in(confinement: &Confinement, base: &Path, given: &str) -> Result<Resolved, Refusal> {
    if given.is_empty() || given.contains('\0') {
        return Err(invalid(given, "is empty or holds U+0000"));
    }
    let too_long = || invalid(given, "is longer than 4096 bytes or deeper than 128 folders");
    if given.len() > MAX_BYTES {
        return Err(too_long());
    }
    let place = resolve_by(&base.join(expand(given)), &|link| link_target(&confinement.outside(link)))
        .map_err(|_| invalid(given, "leads through a loop of links"))?;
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

/// The file or working folder of a call that is to run in `mode`, as a command in `view` would name it.
pub(super) fn argument(
    setting: &Setting,
    mode: Preset,
    view: Option<&View>,
    given: &str,
) -> Result<PathBuf, Refusal> {
    let unconfined = Confinement::default();
    let confinement = view.map_or(&unconfined, |view| &view.confinement);
    let place = locate_in(confinement, &setting.session.root, given)?;
    setting.followed_links.lock().extend(place.links.iter().map(|link| confinement.outside(link)));
    // The way ends at a hidden link, as it does for a command.
    let is_hidden = |link: &&PathBuf| {
        setting.hidden.iter().any(|hidden| link.starts_with(hidden))
            || confinement.openness(link) == Some(Openness::Hidden)
    };
    let real = match place.links.iter().find(is_hidden) {
        Some(link) if view.is_some() => return Ok(link.clone()),
        // A card shows the path as it was given.
        _ if mode > setting.preset() || setting.call.approved.is_given() => {
            as_named(setting, given, place)?.real
        }
        _ => place.real,
    };
    // Where a runner cannot move the employee's own folders, commands know them by their real names.
    let own =
        [(Scratch::TEMPORARY, TEMPORARY), (Scratch::CACHES, CACHES)].into_iter().filter(|_| view.is_some());
    let mut own = own.filter_map(|(name, usual)| {
        Some(Path::new(usual).iter().chain(real.strip_prefix(setting.scratch.join(name)).ok()?).collect())
    });
    Ok(own.next().unwrap_or(real.clone()))
}

/// A place on this machine that a call, or `cedarchest run`, asks for.
pub(super) fn asked(setting: &Setting, given: &str) -> Result<Resolved, Refusal> {
    let place = locate(&setting.session.root, given)?;
    setting.followed_links.lock().extend(place.links.iter().cloned());
    as_named(setting, given, place)
}

/// Where a person named, unless a command could have chosen that by leaving a link.
fn as_named(setting: &Setting, given: &str, place: Resolved) -> Result<Resolved, Refusal> {
    let listed = setting.roots.iter().chain(&setting.writable).map(PathBuf::as_path);
    let writable: Vec<&Path> =
        listed.chain(setting.granted.write.iter().map(Path::new)).chain([Path::new(TEMPORARY)]).collect();
    let Some(link) = place.links.iter().find(|link| writable.iter().any(|folder| link.starts_with(folder)))
    else {
        return Ok(place);
    };
    let (link, real) = (link.display(), place.real.display());
    Err(invalid(
        given,
        &format!("leads to {real}, but a command could have made the link {link}. Name the real path"),
    ))
}

fn invalid(given: &str, why: &str) -> Refusal {
    Refusal::new(Code::InvalidPath, format!("The path {} {why}.", excerpt(given)))
}
