//! Draws up a call's [`View`]: the system, the toolchains, the root, and what was listed, granted or named.
//!
//! This proposes. Whether a mode may have what is proposed for it is for Cedar to say.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::confinement::{CACHES, Confinement, Openness, SETTINGS, TEMPORARY, Zone};
use super::escalation::Asked;
use super::host::protection::{ANYWHERE, Protection, Standing};
use super::host::scratch::Scratch;
use super::host::{link_target, repository};
use super::live::Live;
use super::places;
use super::setting::Setting;
use super::view::View;
use crate::base::{Code, Refusal};
use crate::home::{Preset, Resolved, resolve};

/// Each is a mount, and bubblewrap takes no more arguments.
const MAX_HIDDEN: usize = 1500;

static THIS_PROGRAM: LazyLock<Option<PathBuf>> = LazyLock::new(|| std::env::current_exe().ok());

impl Live {
    /// Full access has none. `state` is what `cedarchest run` adds.
    pub(super) fn view(
        &self,
        setting: &Setting,
        mode: Preset,
        asked: &Asked,
        state: &[PathBuf],
    ) -> Result<Option<View>, Refusal> {
        if mode == Preset::DangerFullAccess {
            return Ok(None);
        }
        let mut view = usual(setting, mode);
        let picked_up = self.picked_up(setting);
        view.confinement.protected = protected(setting, &picked_up);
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
        add_asked(&mut view, setting, asked, &listed)?;
        listed.extend(view.wanted.read.iter().map(|path| (path.into(), Openness::Readable)));
        listed.extend(view.wanted.write.iter().map(|path| (path.into(), Openness::Guarded)));
        listed.iter().for_each(|(path, openness)| view.confinement.show(path, *openness));
        self.hide(&mut view, setting, &listed)?;

        let confinement = &mut view.confinement;
        let guarded = confinement.zones.iter().filter(|(_, zone)| zone.openness == Openness::Guarded);
        let guarded: Vec<&PathBuf> = guarded.map(|(top, _)| top).collect();
        confinement
            .protected
            .retain(|path| guarded.iter().any(|top| path.starts_with(top) || top.starts_with(path)));
        Ok(Some(view))
    }

    /// The home and `hide` win over everything. A credential is hidden unless it, or a part of it, was named.
    fn hide(
        &self,
        view: &mut View,
        setting: &Setting,
        listed: &[(PathBuf, Openness)],
    ) -> Result<(), Refusal> {
        let View { confinement, hidden, .. } = view;
        let covered = Zone { openness: Openness::Hidden, source: None };
        let is_state =
            |path: &Path| listed.iter().any(|(state, it)| *it == Openness::Free && path.starts_with(state));
        for credential in &setting.machine.credentials {
            let is_around_root = setting.session.root.starts_with(credential);
            if confinement.shows(credential) && !is_around_root && !is_state(credential) {
                confinement.zones.insert(credential.clone(), covered.clone());
                let within = listed.iter().filter(|(path, _)| path.starts_with(credential));
                within.for_each(|(path, openness)| confinement.show(path, *openness));
            }
        }
        let is_machines = |path: &PathBuf| {
            setting.machine.system.contains(path) || setting.machine.toolchains.contains(path)
        };
        let tops = confinement.zones.iter().filter(|(path, zone)| {
            zone.source.is_none() && zone.openness > Openness::Hidden && !is_machines(path)
        });
        let tops: Vec<&Path> = tops.map(|(path, _)| path.as_path()).collect();
        let unavailable = |why: String| {
            Refusal::new(Code::SandboxUnavailable, format!("Nothing ran, because `hide` {why}."))
        };
        *hidden = self
            .hiding
            .lock()
            .matches(&setting.hidden_patterns, &tops)
            .map_err(|error| unavailable(format!("is unclear: {error}")))?;
        if hidden.len() > MAX_HIDDEN {
            return Err(unavailable(format!(
                "matches more than {MAX_HIDDEN} files. An operator can list their folders instead"
            )));
        }
        for path in hidden.iter().chain(&setting.hidden) {
            confinement.zones.retain(|inner, zone| !inner.starts_with(path) || zone.source.is_some());
            if confinement.shows(path) {
                confinement.zones.insert(path.clone(), covered.clone());
            }
        }
        Ok(())
    }
}

/// What every call of the session has in this mode, before its settings add to it.
fn usual(setting: &Setting, mode: Preset) -> View {
    let (machine, root, writes) = (&setting.machine, &setting.session.root, mode == Preset::WorkspaceWrite);
    let mut confinement = Confinement {
        user_home: machine.user_home.clone(),
        relative_hooks: machine.relative_hooks.clone(),
        links: machine.links.clone(),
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
        confinement.links.push((above.join(stand_in.usual_place()), Path::new(SETTINGS).join(stand_in.name)));
    }
    confinement
        .links
        .extend(setting.links.iter().filter_map(|link| Some((link.clone(), link_target(link)?))));
    THIS_PROGRAM.iter().for_each(|program| confinement.show(program, Openness::Readable));

    let mut writable = vec![root.clone()];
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
        |path: &&PathBuf| entry.into_iter().chain(&setting.writable).any(|listed| listed.starts_with(path));
    let mut chosen = entry.and_then(|entry| root.strip_prefix(entry).ok()).into_iter().flatten();
    let lies_in_one = chosen.any(|part| ANYWHERE.iter().any(|name| part.eq_ignore_ascii_case(name)));
    let all = picked_up.iter().filter(|path| !is_meant(path)).chain(&setting.links_to_hidden);
    all.chain(lies_in_one.then_some(root)).cloned().collect()
}

/// What the call has already, by its settings or by a grant, is not wanted a second time.
fn add_asked(
    view: &mut View,
    setting: &Setting,
    asked: &Asked,
    listed: &[(PathBuf, Openness)],
) -> Result<(), Refusal> {
    if asked.is_empty() {
        return Ok(());
    }
    let mut has = view.confinement.clone();
    listed.iter().for_each(|(path, openness)| has.show(path, *openness));
    view.wanted.read.iter().for_each(|path| has.show(Path::new(path), Openness::Readable));
    view.wanted.write.iter().for_each(|path| has.show(Path::new(path), Openness::Guarded));
    let mut find = |given: &String| {
        let Resolved { real, links } = places::asked(setting, given)?;
        view.confinement
            .links
            .extend(links.into_iter().filter_map(|link| Some((link.clone(), link_target(&link)?))));
        Ok::<_, Refusal>(real)
    };
    let read: Vec<_> = asked.read_paths.iter().map(&mut find).collect::<Result<_, _>>()?;
    let write: Vec<_> = asked.write_paths.iter().map(&mut find).collect::<Result<_, _>>()?;
    let is_given = |path: &Path| {
        let secret = setting.machine.credentials.iter().find(|credential| path.starts_with(credential));
        let granted = view.wanted.read.iter().chain(&view.wanted.write).map(Path::new);
        let mut given = listed.iter().map(|(path, _)| path.as_path()).chain(granted);
        has.shows(path)
            && secret
                .is_none_or(|secret| given.any(|given| given.starts_with(secret) && path.starts_with(given)))
    };
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let (mut more_read, mut more_write) = (BTreeSet::new(), BTreeSet::new());
    for path in read {
        more_read.extend((!is_given(&path)).then(|| text(&path)));
        view.named.read.insert(text(&path));
    }
    let mut everywhere = Confinement { zones: Default::default(), ..has.clone() };
    everywhere.show(Path::new("/"), Openness::Guarded);
    for mut path in write {
        let is_writable = is_given(&path) && has.admits(&path);
        let standing =
            Protection::new(if is_writable { has.clone() } else { everywhere.clone() }).standing(&path);
        // A repository's layout is of no use piece by piece.
        if standing == Standing::Layout {
            path.pop();
        }
        let is_protected = standing.is_protected() || standing == Standing::InGit;
        view.confinement.unlocked.extend(is_protected.then(|| path.clone()));
        more_write.extend((is_protected || !is_writable).then(|| text(&path)));
        view.named.write.insert(text(&path));
    }
    view.named.hosts = asked.host_patterns()?;
    let is_listed = |host: &&String| crate::network::is_listed(host, &setting.config.shell_domains);
    view.wanted.hosts = view.named.hosts.iter().filter(|host| !is_listed(host)).cloned().collect();
    view.is_for_once = !more_read.is_empty()
        || !more_write.is_empty()
        || !view.wanted.hosts.is_subset(&setting.granted.hosts);
    view.wanted.read.extend(more_read);
    view.wanted.write.extend(more_write);
    Ok(())
}
