//! The facts that several of the shell's actions share.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::{Code, Needs, Reach};
use crate::guard::{ClientApproved, EmployeeAttributes, InCall};
use crate::home::Preset;
use crate::network::{Egress, GivenHosts, Via};
use crate::policy::{Reference, Signature, TypedRequest};
use crate::sessions::SessionFacts;
use crate::shell::confinement::Openness;
use crate::shell::session::{ShellSession, ShellSessionAttributes};
use crate::shell::setting::Setting;
use crate::shell::view::View;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Places {
    root_and_above: Vec<String>,
    roots: Vec<String>,
    hidden: Vec<String>,
}

/// The context of a call that may ask for more than the preset.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Acting<C> {
    #[serde(flatten)]
    own: C,
    mode: Reference<Preset>,
    places: Places,
    ask_client: bool,
    client_approved: ClientApproved,
    beyond: Option<BeyondFacts>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct BeyondFacts {
    wanted: Reach,
    granted: Reach,
    protected: Vec<String>,
    and_above: Vec<String>,
}

impl Setting {
    pub(super) fn request<C: Serialize>(
        &self,
        action: Signature<EmployeeAttributes, ShellSessionAttributes, C>,
        context: C,
    ) -> TypedRequest {
        action.request(self.call.employee.entity(), self.session.entity(self.max_preset), context)
    }

    pub(super) fn places(&self) -> Places {
        Places {
            root_and_above: and_above(&self.session.root),
            roots: texts(&self.roots),
            hidden: texts(&self.hidden),
        }
    }

    /// `file` is the one that the call is about, if it is about one.
    pub(super) fn acting<C>(
        &self,
        mode: Preset,
        view: Option<&View>,
        file: Option<&Path>,
        own: C,
    ) -> InCall<Acting<C>> {
        let (mut places, mut beyond) = (self.places(), None);
        if let Some(view) = view {
            let wanted = view.wanted.read.iter().chain(&view.wanted.write).map(Path::new);
            let named = view.named.read.iter().chain(&view.named.write).map(Path::new);
            let about: Vec<&Path> = named.chain(file).chain([self.session.root.as_path()]).collect();
            let covered = file
                .and_then(|file| view.confinement.zone(file))
                .filter(|(_, zone)| zone.openness == Openness::Hidden);
            let hidden = view.hidden_above(&about).map(PathBuf::as_path).chain(covered.map(|(top, _)| top));
            places.hidden.extend(hidden.map(|path| path.to_string_lossy().into_owned()));
            beyond = (!view.wanted.is_empty()).then(|| BeyondFacts {
                wanted: view.wanted.clone(),
                granted: self.granted.clone(),
                protected: texts(&view.confinement.unlocked),
                and_above: wanted.flat_map(and_above).collect::<BTreeSet<_>>().into_iter().collect(),
            });
        }
        let (ask_client, client_approved) = (self.config.ask_client, self.client_approved);
        self.call.context(Acting {
            own,
            mode: Reference::to(&mode),
            places,
            ask_client,
            client_approved,
            beyond,
        })
    }

    pub(super) fn needs(&self, mode: Preset, view: Option<&View>) -> Needs {
        let writes_once = |view: &View| {
            !view.confinement.unlocked.is_empty() || mode == Preset::ReadOnly && !view.wanted.write.is_empty()
        };
        Needs {
            reach: view.map(|view| view.named.clone()).unwrap_or_default(),
            session: Some(self.session.tenure()),
            full_access: mode == Preset::DangerFullAccess && mode > self.preset(),
            once_only: mode > self.preset() || view.is_some_and(writes_once),
            ..Needs::default()
        }
    }

    /// What a grant gives is left to that grant, so that revoking it takes it away.
    pub fn given_hosts(&self, view: &View) -> GivenHosts {
        let asked = view.wanted.hosts.difference(&self.granted.hosts).cloned().collect();
        GivenHosts { asked, named: view.named.hosts.clone(), approved: self.call.approved }
    }

    pub fn egress(&self, given: GivenHosts) -> Egress {
        let ShellSession { id, stopped, paused, started_at, .. } = &self.session;
        let running = !stopped && self.call.employee.removed_at_ms <= started_at.as_millisecond();
        Egress {
            call: self.call.clone(),
            session: SessionFacts { id: id.to_string(), running, paused: *paused, lease: None },
            allowed_domains: self.config.shell_domains.clone(),
            approved: Default::default(),
            via: Via::Shell { granted: self.granted.hosts.clone(), given },
        }
    }

    pub(super) fn detail(&self, code: Code) -> Option<String> {
        let figures = || {
            let (root, preset, roots) = (self.session.root.display(), self.preset(), texts(&self.roots));
            format!("(Root: {root}. Preset: {preset}, at most {}. Your roots: {roots:?}.)", self.max_preset)
        };
        self.call.detail(code).or_else(|| (code == Code::SandboxDenied).then(figures))
    }
}

pub(super) fn texts(paths: &[PathBuf]) -> Vec<String> {
    paths.iter().map(|path| path.to_string_lossy().into_owned()).collect()
}

pub(super) fn and_above(path: &Path) -> Vec<String> {
    path.ancestors().map(|path| path.to_string_lossy().into_owned()).collect()
}
