//! Draws up a call's [`View`]: the system, the toolchains, the root, and what was listed, granted or named.
//!
//! This proposes. Whether a mode may have what is proposed for it is for Cedar to say.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;

use super::confinement::{CACHES, Confinement, Openness, SETTINGS, TEMPORARY, Zone, is_within};
use super::escalation::Asked;
use super::host::lookout::{Lookout, Purpose, Sighting, Territory};
use super::host::protection::{ANYWHERE, Protection, Standing};
use super::host::scratch::Scratch;
use super::host::{link_target, repository};
use super::places;
use super::setting::Setting;
use super::view::View;
use crate::base::{Code, Refusal};
use crate::home::{Preset, Resolved, resolve};
use crate::network::is_listed;

/// Each is a mount, and bubblewrap takes no more arguments.
const MAX_HIDDEN: usize = 1500;

static THIS_PROGRAM: LazyLock<Option<PathBuf>> = LazyLock::new(|| std::env::current_exe().ok());

/// Remembers what it has seen of the folders, from one call to the next.
#[derive(Default)]
pub(super) struct Viewer(Mutex<Lookout>);

impl Viewer {
    /// Full access has none. `state` is what `cedarchest run` adds.
    pub(super) fn view(
        &self,
        setting: &Setting,
        mode: Preset,
        asked: &Asked,
        state: &[PathBuf],
        purpose: Purpose,
    ) -> Result<Option<View>, Refusal> {
        if mode == Preset::DangerFullAccess {
            return Ok(None);
        }
        let mut view = usual(setting, mode);
        let mut listed: Vec<(PathBuf, Openness)> =
            state.iter().map(|path| (path.clone(), Openness::Free)).collect();
        let own = if mode == Preset::WorkspaceWrite { Openness::Guarded } else { Openness::Readable };
        listed.extend(setting.readable.iter().map(|path| (path.clone(), Openness::Readable)));
        listed.extend(setting.writable.iter().map(|path| (path.clone(), own)));

        // A grant is for the very place that a person saw, so it is void while a link has taken that name.
        let is_void = |path: &&String| {
            setting.hidden.iter().any(|hidden| Path::new(path).starts_with(hidden))
                || !resolve(Path::new(path)).is_ok_and(|it| it.links.is_empty())
        };
        view.wanted.read.extend(setting.granted.read.iter().filter(|path| !is_void(path)).cloned());
        for path in setting.granted.write.iter().filter(|path| !is_void(path)) {
            if mode == Preset::WorkspaceWrite {
                view.wanted.write.insert(path.clone());
            } else {
                listed.push((path.into(), Openness::Readable));
            }
        }
        listed.extend(view.wanted.read.iter().map(|path| (path.into(), Openness::Readable)));
        listed.extend(view.wanted.write.iter().map(|path| (path.into(), Openness::Guarded)));
        listed.iter().for_each(|(path, openness)| view.confinement.show(path, *openness));

        let named = find_asked(&mut view.confinement, setting, asked)?;
        let sighting = self.look(&view.confinement, setting, &named, purpose)?;
        view.confinement.protected = protected(setting, &sighting.protected);
        view.confinement.pinned.clone_from(&sighting.pinned);
        view.hidden.clone_from(&sighting.hidden);
        if !asked.is_empty() {
            let more = add_asked(&mut view, setting, named, asked.host_patterns()?, &listed);
            more.iter().for_each(|(path, openness)| view.confinement.show(path, *openness));
            listed.extend(more);
        }
        hide(&mut view, setting, &listed);

        let confinement = &mut view.confinement;
        let guarded = confinement.zones.iter().filter(|(_, zone)| zone.openness == Openness::Guarded);
        let guarded: Vec<&PathBuf> = guarded.map(|(top, _)| top).collect();
        confinement
            .protected
            .retain(|path| guarded.iter().any(|top| is_within(path, top) || is_within(top, path)));
        Ok(Some(view))
    }

    /// What is hidden by now, and that a command which started with `confinement` can still read.
    pub(super) fn uncovered(
        &self,
        setting: &Setting,
        confinement: &Confinement,
        purpose: Purpose,
    ) -> Result<Vec<PathBuf>, Refusal> {
        let sighting = match setting.hidden_patterns.is_empty() {
            true => Arc::default(),
            false => self.look(confinement, setting, &[], purpose)?,
        };
        Ok(sighting
            .hidden
            .iter()
            .chain(&setting.hidden)
            .filter(|path| confinement.shows(path))
            .cloned()
            .collect())
    }

    fn look(
        &self,
        confinement: &Confinement,
        setting: &Setting,
        named: &[(PathBuf, Openness)],
        purpose: Purpose,
    ) -> Result<Arc<Sighting>, Refusal> {
        let machine = &setting.machine;
        let is_machines = |path: &PathBuf| {
            machine.system.iter().chain(&machine.toolchains).any(|it| it.as_os_str() == path.as_os_str())
        };
        let zones =
            confinement.zones.iter().filter(|(path, zone)| zone.source.is_none() && !is_machines(path));
        let mut zones: Vec<(&PathBuf, Openness)> = zones.map(|(path, zone)| (path, zone.openness)).collect();
        let mut territory = Territory { patterns: setting.hidden_patterns.clone(), ..Territory::default() };
        if setting.call.approved.is_given() || setting.client_approved.is_given() {
            zones.extend(named.iter().map(|(path, openness)| (path, *openness)));
        } else {
            territory.asked.extend(named.iter().map(|(path, _)| path.clone()));
        }
        territory
            .seen
            .extend(zones.iter().filter(|(_, it)| *it > Openness::Hidden).map(|(path, _)| (*path).clone()));
        territory
            .guarded
            .extend(zones.iter().filter(|(_, it)| *it == Openness::Guarded).map(|(path, _)| (*path).clone()));
        let unavailable = |why: String| {
            Refusal::new(Code::SandboxUnavailable, format!("Nothing ran, because `hide` {why}."))
        };
        let sighting = self.0.lock().look(territory, machine, purpose);
        let sighting = sighting.map_err(|error| unavailable(format!("is unclear: {error}")))?;
        if sighting.hidden.len() > MAX_HIDDEN {
            return Err(unavailable(format!(
                "matches more than {MAX_HIDDEN} files. An operator can list their folders instead"
            )));
        }
        Ok(sighting)
    }
}

/// The home and `hide` win over everything. A credential is hidden unless it, or a part of it, was named.
fn hide(View { confinement, hidden, .. }: &mut View, setting: &Setting, listed: &[(PathBuf, Openness)]) {
    let covered = Zone { openness: Openness::Hidden, source: None };
    let is_state =
        |path: &Path| listed.iter().any(|(state, it)| *it == Openness::Free && path.starts_with(state));
    let tops: Vec<PathBuf> = confinement.zones.keys().cloned().collect();
    for credential in
        setting.machine.credentials.iter().filter(|it| tops.iter().any(|top| is_within(it, top)))
    {
        if confinement.shows(credential)
            && !setting.session.root.starts_with(credential)
            && !is_state(credential)
        {
            confinement.zones.insert(credential.clone(), covered.clone());
            let within = listed.iter().filter(|(path, _)| path.starts_with(credential));
            within.for_each(|(path, openness)| confinement.show(path, *openness));
        }
    }
    for path in hidden.iter().chain(&setting.hidden) {
        confinement.zones.retain(|inner, zone| !is_within(inner, path) || zone.source.is_some());
        if confinement.shows(path) {
            confinement.zones.insert(path.clone(), covered.clone());
        }
    }
}

/// What every call of the session has in this mode, before its settings add to it.
fn usual(setting: &Setting, mode: Preset) -> View {
    let (machine, root, writes) = (&setting.machine, &setting.session.root, mode == Preset::WorkspaceWrite);
    let mut confinement = Confinement {
        user_home: machine.user_home.clone(),
        relative_hooks: machine.relative_hooks.clone(),
        links: machine.links.clone(),
        hidden_patterns: setting.hidden_patterns.clone(),
        cleared_ms: setting.call.employee.labels.cleared_ms,
        ..Confinement::default()
    };
    let shown = machine.system.iter().chain(&machine.toolchains);
    confinement
        .zones
        .extend(shown.map(|path| (path.clone(), Zone { openness: Openness::Readable, source: None })));
    // A colleague's root may lie among the system's folders, as /usr/src/app does.
    for other in &setting.untrusted.roots {
        if confinement.shows(other) && !confinement.zones.contains_key(other) {
            confinement.zones.insert(other.clone(), Zone { openness: Openness::Hidden, source: None });
        }
    }
    let [own, free] = if writes { [Openness::Guarded, Openness::Free] } else { [Openness::Readable; 2] };
    for (path, name, openness) in [
        (TEMPORARY, Scratch::TEMPORARY, free),
        (CACHES, Scratch::CACHES, free),
        (SETTINGS, "settings", Openness::Readable),
    ] {
        confinement.zones.insert(path.into(), Zone { openness, source: Some(setting.scratch.join(name)) });
    }
    for stand_in in machine.settings.iter().filter(|it| it.name != "known_hosts") {
        // cargo looks in every folder above the one that it runs in, and its own home is the employee's cache.
        let above = if stand_in.name == "cargo.toml" { Path::new("/") } else { &machine.user_home };
        confinement
            .links
            .push((above.join(stand_in.usual_place()), Path::new(SETTINGS).join(&stand_in.name)));
    }
    confinement
        .links
        .extend(setting.links.iter().filter_map(|link| Some((link.clone(), link_target(link)?))));
    THIS_PROGRAM.iter().for_each(|program| confinement.show(program, Openness::Readable));

    // A server has no root.
    let mut writable = Vec::from_iter(root.is_absolute().then(|| root.clone()));
    if let Some(repository) = repository(root, &setting.roots) {
        confinement.show(&repository.work_tree, Openness::Readable);
        writable.extend((!repository.git.starts_with(root)).then_some(repository.git));
    }
    writable.iter().for_each(|path| confinement.show(path, own));
    writable.extend([TEMPORARY.into(), CACHES.into()].into_iter().chain(setting.writable.iter().cloned()));
    let changing =
        confinement.zones.iter().filter(|(_, zone)| zone.openness >= Openness::Guarded).map(|(path, _)| path);
    let writes = changing.chain(setting.writable.iter().filter(|_| writes)).cloned().collect();
    View { confinement, writes, writable, ..View::default() }
}

/// An operator who lists a folder in one of these means it. A client that picks its root there gains nothing.
fn protected(setting: &Setting, picked_up: &[PathBuf]) -> Vec<PathBuf> {
    let root = &setting.session.root;
    let entry = setting
        .roots
        .iter()
        .filter(|entry| root.starts_with(entry))
        .max_by_key(|entry| entry.as_os_str().len());
    let is_meant =
        |path: &&PathBuf| entry.into_iter().chain(&setting.writable).any(|listed| is_within(listed, path));
    let mut chosen = entry.and_then(|entry| root.strip_prefix(entry).ok()).into_iter().flatten();
    let lies_in_one = chosen.any(|part| ANYWHERE.iter().any(|name| part.eq_ignore_ascii_case(name)));
    let all = picked_up.iter().filter(|path| !is_meant(path)).chain(&setting.links_to_hidden);
    all.chain(lies_in_one.then_some(root)).cloned().collect()
}

/// The paths that the call names, each with what it would do there.
fn find_asked(
    confinement: &mut Confinement,
    setting: &Setting,
    asked: &Asked,
) -> Result<Vec<(PathBuf, Openness)>, Refusal> {
    let read = asked.read_paths.iter().map(|given| (given, Openness::Readable));
    let find = |(given, openness): (&String, Openness)| {
        let Resolved { real, links } = places::asked(setting, given)?;
        confinement
            .links
            .extend(links.into_iter().filter_map(|link| Some((link.clone(), link_target(&link)?))));
        Ok((real, openness))
    };
    read.chain(asked.write_paths.iter().map(|given| (given, Openness::Guarded))).map(find).collect()
}

/// Returns the zones to add. What the call has already, by its settings or by a grant, is not wanted a second time.
fn add_asked(
    view: &mut View,
    setting: &Setting,
    named: Vec<(PathBuf, Openness)>,
    hosts: BTreeSet<String>,
    listed: &[(PathBuf, Openness)],
) -> Vec<(PathBuf, Openness)> {
    let (has, mut more) = (view.confinement.clone(), Vec::new());
    let mut everywhere = Confinement { zones: Default::default(), ..has.clone() };
    everywhere.show(Path::new("/"), Openness::Guarded);
    for (path, openness) in named {
        let secret = setting.machine.credentials.iter().find(|credential| path.starts_with(credential));
        let is_named =
            |secret| listed.iter().any(|(given, _)| given.starts_with(secret) && path.starts_with(given));
        let is_given =
            has.shows(&path) && has.openness(&path) >= Some(openness) && secret.is_none_or(is_named);
        let standing = (openness == Openness::Guarded)
            .then(|| Protection::new(if is_given { &has } else { &everywhere }.clone()).standing(&path));
        let is_protected = standing.is_some_and(|it| it.is_protected() || it == Standing::InGit);
        // A repository's layout is of no use piece by piece.
        let paths = match standing {
            Some(Standing::Layout) if is_given => {
                ["HEAD", "objects", "refs"].map(|name| path.with_file_name(name)).into()
            }
            _ => vec![path],
        };
        for path in paths {
            let (text, is_wanted) = (path.to_string_lossy().into_owned(), is_protected || !is_given);
            let [named, wanted] = [&mut view.named, &mut view.wanted]
                .map(|it| if standing.is_some() { &mut it.write } else { &mut it.read });
            wanted.extend(is_wanted.then(|| text.clone()));
            named.insert(text);
            view.confinement.unlocked.extend(is_protected.then(|| path.clone()));
            more.extend(is_wanted.then_some((path, openness)));
        }
    }
    view.wanted.hosts =
        hosts.iter().filter(|host| !is_listed(host, &setting.config.shell_domains)).cloned().collect();
    view.named.hosts = hosts;
    view.is_for_once = !more.is_empty() || !view.wanted.hosts.is_subset(&setting.granted.hosts);
    more
}
