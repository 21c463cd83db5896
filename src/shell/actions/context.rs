//! The facts that several of the shell's actions share.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::Code;
use crate::guard::{ClientApproved, EmployeeAttributes, InCall};
use crate::home::Preset;
use crate::policy::{Reference, Signature, TypedRequest};
use crate::shell::session::ShellSessionAttributes;
use crate::shell::setting::Setting;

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

    pub(super) fn acting<C>(&self, mode: Preset, own: C) -> InCall<Acting<C>> {
        let Self { ask_client, client_approved, .. } = *self;
        self.call.context(Acting {
            own,
            mode: Reference::to(&mode),
            places: self.places(),
            ask_client,
            client_approved,
        })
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
