//! What a call can read and change of the machine's files, in the terms that labels follow.
//!
//! An employee's `/tmp` is not among them: nobody else sees it, and it is emptied when a label goes.

use std::path::{Path, PathBuf};

use super::confinement::{Openness, TEMPORARY};
use super::host::scratch::Scratch;
use super::setting::Setting;
use super::view::View;
use crate::guard::{Audience, Outlook};

impl Setting {
    /// Full access has no view, and counts as seeing what a sandbox would.
    pub fn outlook(&self, view: Option<&View>) -> Outlook {
        let Some(View { confinement, .. }) = view else {
            let own = [self.session.root.clone(), self.scratch.join(Scratch::CACHES)];
            return Outlook::on(own.into_iter().chain(self.readable.clone()).chain(self.writable.clone()));
        };
        let mut outlook = Outlook::default();
        for (top, zone) in confinement
            .zones
            .iter()
            .filter(|(top, zone)| zone.source.is_none() || *top != Path::new(TEMPORARY))
        {
            let list =
                if zone.openness == Openness::Hidden { &mut outlook.hidden } else { &mut outlook.shown };
            list.push(zone.source.as_ref().unwrap_or(top).clone());
        }
        outlook
    }

    /// The folders and files that it can change, but for the employee's own.
    pub fn changeable(&self, view: Option<&View>) -> Vec<PathBuf> {
        let Some(View { confinement, .. }) = view else {
            return [self.session.root.clone()].into_iter().chain(self.writable.clone()).collect();
        };
        let zones = confinement
            .zones
            .iter()
            .filter(|(_, zone)| zone.source.is_none() && zone.openness >= Openness::Guarded);
        zones.map(|(top, _)| top.clone()).collect()
    }

    pub fn audience(&self, written: &[impl AsRef<Path>]) -> Option<Audience> {
        self.untrusted.audience(&self.call.employee.name, written)
    }

    /// The machine's name for the file that a call names `path`, unless it lies in the employee's `/tmp`.
    pub fn followed(&self, view: Option<&View>, path: &Path) -> Option<PathBuf> {
        let real = view.map_or_else(|| path.to_owned(), |view| view.confinement.outside(path));
        (!real.starts_with(self.scratch.join(Scratch::TEMPORARY))).then_some(real)
    }
}
